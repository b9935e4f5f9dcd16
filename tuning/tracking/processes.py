"""MLflow runs in processes of its own, so it can neither slow a study nor stop it."""

import json
import os
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from tightrope.algorithms.folders import write_atomically
from tightrope.tuning.record.folder import StudyFolder
from tightrope.tuning.record.record import Record
from tightrope.tuning.tracking.servers import Server, server_for

#: Relative to the study folder, in which the processes of its own MLflow run.
TRACKING_URI = "sqlite:///mlflow.db"
NO_OUTSIDE_CALLS = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
#: A write whose answer was lost must not be sent again unseen. The next copy makes up for it.
NO_RETRIES = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "30"}
FOLLOW = "tightrope.tuning.tracking.follow"
#: Holds the server, which may have a password and so is no argument.
SERVER_VARIABLE = "TIGHTROPE_MLFLOW_SERVER"
#: A study that is over waits this long for a server that is down (seconds).
PATIENCE = 120


def start_python(
    folder: StudyFolder,
    arguments: list[str],
    settings: dict[str, str] | None = None,
    **options: Any,
) -> subprocess.Popen[bytes]:
    """Run a module in the study folder, with its output going to the folder's MLflow log."""
    own = {key: value for key, value in os.environ.items() if not key.startswith("MLFLOW_")}
    with folder.mlflow_log.open("ab") as log:
        options = {"cwd": folder.path, "stdout": log, "stderr": log} | options
        return _start(arguments, own | (settings or {}), **options)


class Mirror:
    """What came of a copy, once it is over."""

    #: Whether MLflow ended up with everything in the record.
    complete = False
    #: The last thing that went wrong.
    problem: str | None = None
    #: The study's page on the server.
    page: str | None = None


@contextmanager
def mirrored(
    folder: StudyFolder,
    server: Server | None = None,
    warn: Callable[[str], None] | None = None,
    *,
    patience: float = 0,
) -> Iterator[Mirror]:
    """Copy the record to a server, or else to the folder's own MLflow, while the block runs.

    The last copy begins when the copier's input closes, so it is also made if this process is
    killed. Unless the block raises, it is tried for `patience` seconds.
    """
    mirror, arguments = Mirror(), [FOLLOW, str(folder.path)]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    if server:
        settings = NO_RETRIES | os.environ | {SERVER_VARIABLE: json.dumps(server)}
        # MLflow's own messages may show a password.
        process = _start(arguments, settings, stderr=subprocess.DEVNULL, **pipes)
    else:
        process = start_python(folder, arguments, **pipes)
    assert process.stdin
    early = warn if patience else None
    listening = threading.Thread(target=_listen, args=(process, mirror, early), daemon=True)
    listening.start()
    try:
        yield mirror
    except BaseException:
        patience = 0
        raise
    finally:
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(str(patience).encode())
        listening.join()
        mirror.complete = process.wait() == 0
        if warn and not mirror.complete:
            warn(_behind(folder, server, None if early else mirror.problem))


def publish(record: Record, file: Path, content: bytes) -> None:
    """Put a file into the study folder, and bring MLflow up to date with it."""
    folder = record.folder
    try:
        write_atomically(file, content)
        if folder.in_use():
            return  # The running study's own copiers find it.
        with ExitStack() as mirrors:
            for server in {None, server_for(record.file, folder)}:
                mirrors.enter_context(mirrored(folder, server, warnings.warn))
    except OSError as error:
        warnings.warn(f"nothing was logged to MLflow: {error}", stacklevel=2)


def _start(
    arguments: list[str], settings: dict[str, str], **options: Any
) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", *arguments],
        env=settings | NO_OUTSIDE_CALLS | {"PYTHONSAFEPATH": "1"},
        start_new_session=True,
        **options,
    )


def _listen(
    process: subprocess.Popen[bytes], mirror: Mirror, warn: Callable[[str], None] | None
) -> None:
    assert process.stdout
    with process.stdout:
        for line in process.stdout:
            vars(mirror).update(news := json.loads(line))
            if warn and (text := news.get("problem") or news.get("notice")):
                warn(text)


def _behind(folder: StudyFolder, server: Server | None, problem: str | None) -> str:
    if server is None:
        return f"MLflow is behind; `tightrope ui` catches it up. See {folder.mlflow_log}"
    cause = f"{problem}. " if problem else ""
    return (
        f"{cause}MLflow at {server} is behind; `tightrope sync` on the study folder catches it up"
    )
