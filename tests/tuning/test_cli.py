"""The command line in processes of its own, each with its own Ray."""

import csv
import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from studies import (
    SMALL_DDPG,
    SMALL_FLOW,
    TIGHTROPE,
    only_tune,
    rows_of,
    scores,
    tightrope,
    write_study,
)
from tightrope.tuning import InputError, Result

ROOT = Path(__file__).parents[2]


def test_help_imports_nothing_heavy():
    code = "import sys, tightrope.tuning.cli.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pydantic", "ray", "torch", "optuna", "mlflow"} & set(loaded)


def test_init_check_and_list_agree(tmp_path):
    tightrope("init", cwd=tmp_path)
    assert "24 trials × 3 seeds" in tightrope("check", "study.yaml", cwd=tmp_path).stdout
    (tmp_path / "study.yaml").write_text("mine")
    assert "exists" in tightrope("init", cwd=tmp_path, code=2).stderr
    assert (tmp_path / "study.yaml").read_text() == "mine"
    listed = tightrope("list").stdout
    assert all(name in listed for name in ("SafetyAntVelocity-v1", "pid_lagrangian_ppo", "kp"))


def test_bad_input_exits_2_with_one_line(tmp_path):
    study, out = write_study(tmp_path), tmp_path / "out"
    failed = tightrope("run", study, "--out", out, "--set", "params.kpp=1", code=2)
    assert failed.stderr == "Error: params.kpp: unknown parameter. Did you mean 'kp'?\n"
    assert "params.kp" in tightrope("train", study, "--seed", 1, "--out", out, code=2).stderr
    assert "not a study folder" in tightrope("results", out, code=2).stderr
    assert not out.exists()


def stop_part_way(study, out, number, after_rows):
    """Start a study, and signal its whole process group once it has stored that many scores."""
    command = [TIGHTROPE, "run", study, "--out", out]
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, process_group=0, **streams) as process:
        while process.poll() is None:
            time.sleep(0.1)
            if (out / "scores.db").exists() and len(Result(out).rows()) >= after_rows:
                break
        os.killpg(process.pid, number)
        assert b"Traceback" not in process.communicate(timeout=120)[1]
    return process.returncode


@pytest.mark.long
@pytest.mark.parametrize("env", ["SafeCartPole-v0", "my_envs.py:Pick"])
def test_a_killed_study_resumes_to_the_same_numbers(tmp_path, env):
    study = write_study(
        tmp_path,
        env=env,
        cost_limit=3,
        checkpoints=[2000, 20_000, 40_000],
        trials=2,
        search={"sampler": "random"},
        resources={},
    )
    out = tmp_path / "out"
    if env == "SafeCartPole-v0":
        assert stop_part_way(study, out, signal.SIGKILL, after_rows=2) == -signal.SIGKILL
    else:
        assert stop_part_way(study, out, signal.SIGTERM, after_rows=2) == 130
    stored = rows_of(out)
    assert 2 <= len(stored) < 12

    tightrope("run", study, "--out", out)
    rows = rows_of(out)
    assert [row["state"] for row in rows] == ["complete"] * 12
    assert scores(stored, trial=0).items() <= scores(rows, trial=0).items()
    kp = f"params.kp={rows[0]['params']['kp']}"
    alone = ["--set", kp, "--set", "resources.max_concurrent=1"]
    tightrope("train", study, *alone, "--seed", 0, "--seed", 1, "--out", tmp_path / "whole")
    assert scores(rows_of(tmp_path / "whole")) == scores(rows, trial=0)


@pytest.mark.long
def test_a_killed_flowpg_study_resumes_to_the_same_numbers(tmp_path):
    study, out = tmp_path / "study.yaml", tmp_path / "out"
    settings = {"env": "ConstrainedHopper-v0", "algorithm": "flowpg_ddpg", "eval_episodes": 2}
    params = SMALL_DDPG | SMALL_FLOW | {"flow_type": "learned", "buffer_size": 700}
    sizes = {"checkpoints": [1000, 4000], "seeds": only_tune(1)}
    study.write_text(json.dumps(settings | sizes | {"params": params}))
    assert stop_part_way(study, out, signal.SIGKILL, after_rows=1) == -signal.SIGKILL
    assert len(rows_of(out)) == len(list(out.glob("saved-runs/*.pickle"))) == 1
    tightrope("run", study, "--out", out)
    tightrope("train", study, "--seed", 0, "--out", tmp_path / "whole")
    assert [row | {"phase": "train"} for row in rows_of(out)] == rows_of(tmp_path / "whole")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The wheel, unpacked where it takes precedence over the checkout."""
    folder = tmp_path_factory.mktemp("wheel")
    for name in ("envs", "algorithms", "tuning"):
        shutil.copytree(ROOT / name, folder / "source" / name)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder / "source")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder]
    subprocess.run([*build, folder / "source"], check=True, capture_output=True)
    shutil.unpack_archive(next(folder.glob("*.whl")), folder / "site", "zip")
    return folder / "site"


def test_the_wheel_holds_every_module_under_one_name(installed):
    assert {path.name.partition("-")[0] for path in installed.iterdir()} == {"tightrope"}
    for name in ("envs", "algorithms", "tuning"):
        packed, source = installed / "tightrope" / name, ROOT / name
        assert {path.relative_to(packed) for path in packed.rglob("*.py")} == {
            path.relative_to(source) for path in source.rglob("*.py")
        }


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A finished study in a project with its own `envs` package, traced if strace is there."""
    folder = tmp_path_factory.mktemp("my project")
    write_study(folder, env="envs/task.py:make_env", cost_limit=15, trials=2)
    (folder / "envs").mkdir()
    (folder / "envs" / "__init__.py").touch()
    (folder / "my_envs.py").rename(folder / "envs" / "toys.py")
    (folder / "scale.txt").write_text("0.5")
    (folder / "envs" / "task.py").write_text(
        "from envs.toys import Saved\n"
        "def make_env(): return Saved(cost_scale=float(open('scale.txt').read()))\n"
    )
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,bind,sendto", "-o", "trace"]
    command = [*(trace if shutil.which("strace") else []), TIGHTROPE, "run", "study.yaml"]
    done = subprocess.run([*command, "--out", "out"], cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return folder


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_study_uses_nothing_but_loopback(project):
    text = (project / "trace").read_text(errors="replace")
    addresses = set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', text))
    assert addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_results_agree_in_every_format(project):
    rows = rows_of(project / "out")
    text = tightrope("results", project / "out", "--format", "csv").stdout
    from_csv = list(csv.DictReader(io.StringIO(text)))
    assert [float(row["return"]) for row in from_csv] == [row["return"] for row in rows]
    assert json.loads(from_csv[0]["params"]) == rows[0]["params"]
    assert len(tightrope("results", project / "out").stdout.splitlines()) == len(rows) + 1 == 13


@pytest.mark.long
def test_an_exported_config_finds_the_users_code_and_notices_a_change(project, tmp_path):
    moved = shutil.copytree(project / "out", tmp_path / "archive" / "moved")
    tightrope("export", moved, "--out", tmp_path / "best")
    trial = json.loads((tmp_path / "best" / "summary.json").read_text())["trial"]
    train = ["train", "best/best.yaml", "--seed", 1, "--out"]
    tightrope(*train, "again", cwd=tmp_path)
    assert scores(rows_of(tmp_path / "again")) == scores(
        rows_of(project / "out"), trial=trial, seed=1
    )

    source = project / "envs" / "toys.py"
    text = source.read_text()
    source.write_text(text.replace("self.steps == 20", "self.steps == 21"))
    assert "code.env" in tightrope(*train, "changed", cwd=tmp_path, code=2).stderr
    source.write_text(text)


@pytest.mark.long
def test_the_report_and_a_comparison_are_written_where_they_are_asked_for(project, tmp_path):
    other = shutil.copytree(project / "out", tmp_path / "other")
    printed = tightrope("compare", project / "out", other, cwd=tmp_path).stdout
    assert re.search(r"other − out +0 \(0 to 0\)", printed)
    assert "so expect less on new ones" in (tmp_path / "comparison.html").read_text()
    tightrope("report", other, "--out", "a page.html", cwd=tmp_path)
    assert "Verdict: undecided" in (tmp_path / "a page.html").read_text()
    assert "no trial 9" in tightrope("export", other, "--out", other, "--trial", 9, code=2).stderr


def test_a_folder_takes_one_run_at_a_time(project):
    folder = Result(project / "out").record.folder
    with folder.held(), pytest.raises(InputError, match="in use"), folder.held():
        pass


def test_ui_serves_the_studys_runs_until_it_is_stopped(project):
    with subprocess.Popen(
        [TIGHTROPE, "ui", project / "out"], stdout=subprocess.PIPE, text=True
    ) as ui:
        try:
            root, experiment = re.search(
                r"(http://127.0.0.1:\d+)/#/experiments/(\d+)", ui.stdout.readline()
            ).groups()
            url = f"{root}/api/2.0/mlflow/experiments/get?experiment_id={experiment}"
            fetch = build_opener(ProxyHandler({})).open
            assert json.load(fetch(url))["experiment"]["name"] == "study"
        finally:
            ui.terminate()
    with pytest.raises(OSError, match="refused"):
        fetch(url)
