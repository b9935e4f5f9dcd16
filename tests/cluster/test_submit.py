"""A study's way from a laptop to a cluster of two nodes, and back."""

import gzip
import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests
from mlflow import MlflowClient

from servers import free_port
from soundness import mlflow_runs, numbers, require_mirrored, require_whole
from studies import tightrope, write_study
from tightrope.algorithms import load_policy
from tightrope.tuning import InputError, Result, Study
from tightrope.tuning.cluster.joining import joined
from tightrope.tuning.search.trials import Job

NAME = "<b>'$(λ) study 1/2"
#: No run goes on until four have begun, so all the workers that fit are used.
TASK = """
import os, time, boto3
from my_envs import Saved

def make_env():
    if "RAY_RAYLET_PID" in os.environ and os.environ.get("CUDA_VISIBLE_DEVICES"):
        s3 = boto3.client("s3")
        s3.put_object(Bucket="bucket", Key=f"met/{os.getpid()}", Body=b"")
        while s3.list_objects_v2(Bucket="bucket", Prefix="met/")["KeyCount"] < 4:
            time.sleep(0.2)
    return Saved(cost_scale=float(open("data/scale.txt").read()))
"""


@pytest.fixture(scope="module")
def done(base, cluster, gateway):
    """A finished job, with what its commands printed."""
    project = Path(tempfile.mkdtemp(prefix="my project ", dir=base))
    study = write_study(
        project,
        name=NAME,
        env="task.py:make_env",
        cost_limit=15,
        trials=8,
        seeds={"tune": 2, "confirm": 1, "test": 1},
        resources={"gpu": 0.4},
        storage="s3://bucket/studies",
    )
    (project / "task.py").write_text(TASK)
    (project / "data").mkdir()
    (project / "data/scale.txt").write_text("0.5")
    (project / "notes.txt").write_text("private")
    # The head's own server and token count. This login is only there not to be sent.
    user = cluster.user(MLFLOW_TRACKING_URI="http://me:laptop-password@127.0.0.1:9")
    printed = {"submit": tightrope("submit", study, env=user)}
    printed["again"] = tightrope("submit", study, env=user, code=2)
    printed["logs"] = tightrope("logs", NAME, "--follow", env=user)
    printed["status"] = tightrope("status", study, env=user)
    user |= {"MLFLOW_TRACKING_URI": gateway.uri, "MLFLOW_TRACKING_TOKEN": gateway.token}
    out = project / "out"
    printed["fetch"] = tightrope("fetch", NAME, "--out", out, env=user)
    printed["export"] = tightrope("export", out, "--out", project / "best", env=user)
    printed["report"] = tightrope("report", out, env=user)
    text = {name: own.stdout + own.stderr for name, own in printed.items()}
    return SimpleNamespace(project=project, study=study, result=Result(out), printed=text)


def test_the_commands_say_how_the_job_stands(done):
    assert "Sending data/scale.txt, my_envs.py, task.py\n" in done.printed["submit"]
    assert "INFO" not in done.printed["submit"]
    assert "4 runs at a time" in done.printed["submit"]
    assert "is already running" in done.printed["again"]
    assert "declares a GPU, but torch finds none" in done.printed["logs"]
    assert all(part in done.printed["status"] for part in (NAME, "finished", "Verdict: undecided"))
    assert "Warning" not in done.printed["export"] + done.printed["report"]


def test_trials_run_on_both_nodes_packed_onto_the_gpus_by_their_fraction(done, s3):
    require_whole(done.result, 8, {})
    origins = [
        done.result.record.details(Job(*key[:3]), key[3])[1].origin for key in numbers(done.result)
    ]
    assert {(own["node"], *own["gpus"]) for own in origins} == {
        ("127.0.0.2", "0"),
        ("127.0.0.3", "0"),
    }
    # Each node has CPUs for three workers, and GPU for two.
    assert len(s3.listed("met/")) == 4


def test_the_export_is_that_of_the_users_own_project(done, folder):
    summary = json.loads((done.project / "best/summary.json").read_text())
    assert load_policy(done.project / "best").act([0.0]) in (0, 1)
    config = Study.from_file(done.project / "best/best.yaml", overrides=["resources.gpu=0"])
    assert (config.base_dir, config.file.storage) == (done.project, None)
    trained = numbers(config.train(folder, seed=0))
    stored = numbers(done.result)
    assert trained == {
        ("train", 0, 0, n): stored["tune", summary["trial"], 0, n] for n in (1000, 2000, 4000)
    }


def test_the_server_has_the_trials_the_report_and_the_model(done, mlflow_server):
    require_mirrored(done.result, mlflow_server.uri, NAME)
    (parent,) = (
        run for run in mlflow_runs(mlflow_server.uri, NAME) if "trial" not in run.data.tags
    )
    assert parent.data.tags["best_trial"] == str(done.result.best.trial)
    assert (
        len(MlflowClient(mlflow_server.uri).search_logged_models([parent.info.experiment_id])) == 1
    )
    assert list(mlflow_server.home.rglob(f"{parent.info.run_id}/artifacts/report.html"))


def test_storage_keeps_no_state_and_only_the_policies_that_can_be_exported(done, s3):
    place = Study.from_file(done.study).place.removeprefix("s3://bucket/")
    kinds = Counter(key.removeprefix(place).split("/")[1] for key in s3.listed(place))
    assert set(kinds) == {"study.json", "journal", "policies"}
    rows = done.result.table().query("state == 'complete' and step == 4000 and phase != 'test'")
    assert kinds["policies"] == len(rows)


def test_no_token_or_password_shows_anywhere(done, cluster, s3, gateway, postgres, mlflow_server):
    asked = {"Authorization": f"Bearer {cluster.token}"}
    files = [*done.project.rglob("*"), *mlflow_server.home.rglob("*")]
    files += (cluster.base / cluster.name).glob("ray/session_2*/runtime_resources/**/*")
    texts = [
        requests.get(f"{cluster.url}/api/jobs/", headers=asked).content,
        *(own.encode() for own in done.printed.values()),
        *(file.read_bytes() for file in files if file.is_file()),
        *(gzip.decompress(s3.read(k)) if k.endswith(".gz") else s3.read(k) for k in s3.listed()),
        repr(mlflow_runs(mlflow_server.uri, NAME)).encode(),
    ]
    assert b"tightrope.storage" in texts[0]
    assert any(file.name == "order.json" for file in files)
    keys = cluster.token, gateway.token, postgres.password, s3.settings["AWS_SECRET_ACCESS_KEY"]
    for secret in (*keys, "laptop-password"):
        assert not any(secret.encode() in text for text in texts)


def test_a_changed_study_is_refused_by_its_field_in_the_users_terminal(done, cluster):
    refusal = tightrope("submit", done.study, "--set", "cost_limit=3", env=cluster.user(), code=2)
    assert "holds a different study: cost_limit was 15.0 and is now 3.0" in refusal.stderr
    assert "Verdict: " in tightrope("status", NAME, env=cluster.user()).stdout


@pytest.mark.parametrize("command", ["status", "run"])
def test_a_wrong_token_and_an_unreachable_cluster_are_named(cluster, folder, command):
    study = write_study(folder, storage="s3://bucket/studies")
    arguments = [command, study, *(["--out", folder / "out"] if command == "run" else [])]
    address = cluster.address if command == "run" else cluster.url
    for user, where, message in (
        (cluster.user(RAY_AUTH_TOKEN="not-the-token"), address, "did not accept this machine's"),
        (cluster.user(), f"127.0.0.1:{free_port()}", "no Ray cluster answers"),
    ):
        said = tightrope(*arguments, "--address", where, env=user, code=1).stderr
        assert message in said.splitlines()[-1]
        assert "not-the-token" not in said
        assert "Traceback" not in said
    assert not (folder / "out").exists()


def test_the_dashboard_is_not_taken_for_the_head(cluster):
    with (
        pytest.raises(InputError, match="is a web server"),
        joined(f"127.0.0.1:{cluster.dashboard}"),
    ):
        pass


def test_a_folder_that_a_worker_cannot_see_stops_the_study_and_fails_no_trial(cluster, folder):
    study = write_study(
        folder, name="unseen", storage="kept", trials=2, checkpoints=[10**7], resources={"cpu": 3}
    )
    said = tightrope("submit", study, "--follow", env=cluster.user(), code=1).stdout
    assert "on node 127.0.0.3" in said
    assert "a `storage` that every node reaches" in said

    # The user's machine cannot see the folder either, so the head sends it.
    hidden = (
        f"mount -t tmpfs none '{folder}/kept' && exec tightrope fetch unseen --out '{folder}/out'"
    )
    subprocess.run(["unshare", "--mount", "sh", "-c", hidden], env=cluster.user(), check=True)
    assert {trial.state for trial in Result(folder / "out").trials} == {"running"}
