"""MLflow runs in processes of its own, so it can neither slow a study nor stop it."""

import os
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tightrope.algorithms.folders import write_atomically
from tightrope.tuning.record.folder import StudyFolder

#: Relative to the study folder, in which every MLflow process runs.
TRACKING_URI = "sqlite:///mlflow.db"
NO_OUTSIDE_CALLS = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}


def start_python(
    folder: StudyFolder,
    arguments: list[str],
    settings: dict[str, str] | None = None,
    **options: Any,
) -> "subprocess.Popen[bytes]":
    """Run a module in the study folder, with its output going to the folder's MLflow log."""
    own = {key: value for key, value in os.environ.items() if not key.startswith("MLFLOW_")}
    with folder.mlflow_log.open("ab") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", *arguments],
            cwd=folder.path,
            env=own | NO_OUTSIDE_CALLS | {"PYTHONSAFEPATH": "1"} | (settings or {}),
            stdout=log,
            stderr=log,
            start_new_session=True,
            **options,
        )


class Mirror:
    """Whether MLflow ended up with everything in the record."""

    complete = False


@contextmanager
def mirrored(folder: StudyFolder) -> Iterator[Mirror]:
    """Copy the record to MLflow while the block runs, and once more when it ends.

    The copier stops when its input closes, so it also finishes if this process is killed.
    """
    mirror = Mirror()
    process = start_python(folder, ["tightrope.tuning.tracking.follow"], stdin=subprocess.PIPE)
    try:
        yield mirror
    finally:
        process.communicate()
        mirror.complete = process.returncode == 0


def publish(folder: StudyFolder, file: Path, content: bytes) -> None:
    """Put a file into the study folder, and bring MLflow up to date with it."""
    try:
        write_atomically(file, content)
        if folder.in_use():
            return  # The running study's own copier finds it.
        with mirrored(folder) as mirror:
            pass
    except OSError as error:
        warnings.warn(f"nothing was logged to MLflow: {error}", stacklevel=2)
    else:
        if not mirror.complete:
            warnings.warn(behind(folder), stacklevel=2)


def behind(folder: StudyFolder) -> str:
    return f"MLflow is behind; `tightrope ui` catches it up. See {folder.mlflow_log}"
