"""Small studies, and the command line as a user runs it."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest

from tightrope.tuning.study_file.yaml_io import to_yaml
from tightrope.tuning.tracking.processes import mirrored

TIGHTROPE = str(Path(sys.executable).with_name("tightrope"))
SMALL_PPO = {"num_envs": 4, "batch_size": 400, "minibatch_size": 200, "epochs": 2, "hidden": [8]}
SMALL_DDPG = {"num_envs": 4, "batch_size": 100, "warmup_steps": 100, "hidden": [8]}
SMALL_FLOW = {"flow_steps": 50, "flow_samples": 1000, "flow_couplings": 2, "flow_width": 8}


def only_tune(seeds):
    return {"tune": seeds, "confirm": 0, "test": 0}


def small_study(**changes):
    params = {"kp": {"low": 0.1, "high": 5, "log": True}, **SMALL_PPO, **changes.pop("params", {})}
    return {
        "env": "SafeCartPole-v0",
        "algorithm": "pid_lagrangian_ppo",
        "cost_limit": 25,
        "checkpoints": [1000, 2000, 4000],
        "eval_episodes": 4,
        "seeds": only_tune(2),
        "trials": 3,
        "params": params,
        # A second worker takes longer to start than these runs do.
        "resources": {"max_concurrent": 1},
    } | changes


def write_study(folder, **changes):
    """A study file with the toy environments beside it, as `my_envs.py`."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("toys.py"), folder / "my_envs.py")
    (folder / "study.yaml").write_text(to_yaml(small_study(**changes)))
    return folder / "study.yaml"


def tightrope(*arguments, code=0, **options):
    done = subprocess.run(
        [TIGHTROPE, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done


@contextmanager
def mirroring(*, on=True):
    """Each visit to MLflow takes seconds, so the API makes one only where a test reads it."""
    visit = mirrored if on else lambda *_, **__: nullcontext()
    with pytest.MonkeyPatch.context() as patch:
        for module in ("running.session", "tracking.processes"):
            patch.setattr(f"tightrope.tuning.{module}.mirrored", visit)
        yield


def rows_of(folder):
    return json.loads(tightrope("results", folder, "--format", "json").stdout)


def scores(rows, **where):
    """The numbers of the matching rows, by seed and checkpoint."""
    names = ("steps_trained", "return", "cost", "cost_regret")
    return {
        (row["seed"], row["step"]): [row[name] for name in names]
        for row in rows
        if all(row[key] == value for key, value in where.items())
    }
