"""The layout of a study folder, and its manifest."""

import json
import os
import platform
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tightrope.algorithms.folders import write_atomically
from tightrope.tuning.errors import InputError
from tightrope.tuning.record.conditions import differences
from tightrope.tuning.search.trials import DEFAULTS

FORMAT = 2
RUN_LOCK = ".run.lock"
LIBRARIES = ("tightrope", "ray", "torch", "numpy", "gymnasium", "mujoco", "optuna", "mlflow")


class StudyFolder:
    """Where each part of the record lives."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().resolve()
        self.manifest_file = self.path / "study.json"
        self.trials_db = self.path / "optuna.db"
        self.scores_db = self.path / "scores.db"
        self.mlflow_db = self.path / "mlflow.db"
        self.mlflow_log = self.path / "mlflow.log"
        self.policies = self.path / "policies"
        self.flows = self.path / "flows"
        self.mlflow_artifacts = self.path / "mlflow-artifacts"
        #: The summary of each export, whose policy MLflow holds as a model.
        self.mlflow_exports = self.path / "mlflow-exports"
        self.report = self.path / "report.html"
        self.saved_runs = self.path / "saved-runs"

    def policy(self, trial: int, seed: int) -> Path:
        """A run's policy at the last checkpoint."""
        return self.policies / _name(trial) / f"seed-{seed}"

    def saved_run(self, trial: int, seed: int) -> Path:
        """An unfinished run's state. Losing it costs time, never a result."""
        return self.saved_runs / _name(trial) / f"seed-{seed}.pickle"

    def manifest(self) -> dict[str, Any]:
        """What the study is. Raises unless this is a study folder that can be read."""
        if not self.manifest_file.is_file():
            raise InputError(f"{self.path} is not a study folder: it has no study.json")
        try:
            manifest = json.loads(self.manifest_file.read_bytes())
            newer = manifest["format"] > FORMAT
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.manifest_file} is not a Tightrope study's manifest") from None
        if newer:
            raise InputError(f"{self.path} was written by a newer Tightrope; upgrade to open it")
        return manifest

    def in_use(self) -> bool:
        """Whether a study is running in the folder now."""
        try:
            with FileLock(self.path / RUN_LOCK, timeout=0):
                return False
        except Timeout:
            return True

    def check_usable(self, identity: dict[str, Any]) -> None:
        """Raise unless the folder is free, or holds the study that `identity` describes."""
        if self.manifest_file.exists():
            stored = self.manifest()
            for field, was, now in differences({k: stored[k] for k in identity}, identity):
                change = "has changed" if field.endswith(" code") else f"was {was} and is now {now}"
                raise InputError(
                    f"{self.path} holds a different study: {field} {change}. Restore it to "
                    "resume, or give another --out folder"
                )
            return
        for part in vars(self).values():
            if part != self.path and part.exists():
                raise InputError(
                    f"{part} is in the way, and is no study's. Give another --out folder"
                )

    @contextmanager
    def claimed(self, identity: dict[str, Any], details: dict[str, Any]) -> Iterator[None]:
        """Hold the folder for one writer, and create or update its manifest."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path / RUN_LOCK).acquire(timeout=1)
        except Timeout:
            raise InputError(f"{self.path} is in use by another run") from None
        except OSError as error:
            raise InputError(f"--out: cannot write to {self.path}: {error.strerror}") from None
        with lock:
            self.check_usable(identity)
            first = self.manifest() if self.manifest_file.exists() else _new_manifest(details)
            manifest = first | identity | details
            sizes = {*first.get("sizes", ()), first["trials"], manifest["trials"]}
            manifest.update(name=first["name"], format=FORMAT, sizes=sorted(sizes))
            if _versions() not in manifest["versions"]:
                manifest["versions"].append(_versions())
            write_atomically(self.manifest_file, json.dumps(manifest, indent=2).encode())
            yield


def _name(trial: int) -> str:
    return "defaults" if trial == DEFAULTS else f"trial-{trial}"


def _new_manifest(details: dict[str, Any]) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "id": uuid.uuid4().hex,
        "name": details["name"],
        "trials": details["trials"],
        "created": time.time(),
        "versions": [],
    }


def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
