"""The layout of a study folder, and its one writer."""

import errno
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tightrope.algorithms.folders import write_atomically
from tightrope.algorithms.stores import StoreError
from tightrope.envs.paths import PathLike, user_path
from tightrope.tuning.errors import InputError, TightropeError, causes
from tightrope.tuning.record.manifest import MANIFEST, Manifest, parse_manifest, require_same
from tightrope.tuning.search.trials import DEFAULTS

RUN_LOCK = ".run.lock"
#: What workers write, into the study's storage if it has one.
FLOWS, SAVED_RUNS = "flows", "saved-runs"
FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


class StudyFolder:
    """Where each part of the record lives."""

    def __init__(self, path: PathLike) -> None:
        self.path = user_path(path).resolve()
        self.manifest_file = self.path / MANIFEST
        self.trials_db = self.path / "optuna.db"
        self.scores_db = self.path / "scores.db"
        self.mlflow_db = self.path / "mlflow.db"
        self.mlflow_log = self.path / "mlflow.log"
        self.policies = self.path / "policies"
        self.flows = self.path / FLOWS
        self.mlflow_artifacts = self.path / "mlflow-artifacts"
        #: The summary of each export, whose policy MLflow holds as a model.
        self.mlflow_exports = self.path / "mlflow-exports"
        self.report = self.path / "report.html"
        self.saved_runs = self.path / SAVED_RUNS

    def policy(self, trial: int, seed: int) -> Path:
        """A run's policy at the last checkpoint."""
        return self.policies / trial_folder(trial) / f"seed-{seed}"

    def way_to(self, project: Path) -> dict[str, str]:
        """The manifest's `base_dir`: the folder may move away from its project, or with it."""
        return {"absolute": str(project), "relative": os.path.relpath(project, self.path)}

    def manifest(self) -> Manifest:
        """What the study is. Raises unless this is a study folder that can be read."""
        if not self.manifest_file.is_file():
            raise InputError(f"{self.path} is not a study folder: it has no {MANIFEST}")
        return parse_manifest(self.manifest_file.read_bytes(), self.path)

    def stored(self) -> Manifest | None:
        """The manifest, or None if the folder is free for a study. Raises if it is neither."""
        if self.manifest_file.exists():
            return self.manifest()
        for part in vars(self).values():
            if part != self.path and part.exists():
                raise InputError(
                    f"{part} is in the way, and is no study's. Give another --out folder"
                )
        return None

    def require_whole(self) -> None:
        """Raise if a part is missing that a later one shows to have been written."""
        for part, later in ((self.trials_db, self.scores_db), (self.scores_db, self.policies)):
            if later.exists() and not part.exists():
                raise InputError(f"{part} is missing. Put it back, or use another folder")

    def write_manifest(self, manifest: Manifest) -> None:
        write_atomically(self.manifest_file, json.dumps(manifest, indent=2).encode())

    def check_usable(self, identity: dict[str, Any]) -> None:
        """Raise unless the folder is free, or holds the study that `identity` describes."""
        if stored := self.stored():
            self.require_whole()
            require_same(stored, identity, self.path, "another --out folder")

    def in_use(self) -> bool:
        """Whether a study is running in the folder now."""
        try:
            # Another process that asks the same holds the lock for a moment.
            with FileLock(self.path / RUN_LOCK, timeout=0.3):
                return False
        except Timeout:
            return True

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other writers out, and name the cause of any write that fails in the block."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path / RUN_LOCK).acquire(timeout=1)
        except Timeout:
            raise InputError(f"{self.path} is in use by another run") from None
        except OSError as error:
            raise InputError(f"--out: cannot write to {self.path}: {error.strerror}") from None
        with lock:
            try:
                yield
            except TightropeError:
                raise
            except Exception as error:
                if problem := next(filter(None, map(self._write_failure, causes(error))), None):
                    raise TightropeError(
                        f"{problem}. All results so far are kept, and the same command resumes"
                    ) from error
                raise

    def _write_failure(self, error: BaseException) -> str | None:
        if isinstance(error, StoreError):
            return str(error)
        if isinstance(error, sqlite3.OperationalError):
            return f"cannot write to {self.path}: {error}"
        if isinstance(error, OSError) and error.errno in FULL:
            return f"cannot write to {error.filename or self.path}: {error.strerror}"
        return None


def trial_folder(trial: int) -> str:
    return "defaults" if trial == DEFAULTS else f"trial-{trial}"
