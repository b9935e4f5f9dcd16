"""MLflow's UI on one study folder."""

import json
import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from tightrope.tuning.errors import InputError, TightropeError
from tightrope.tuning.record.folder import StudyFolder
from tightrope.tuning.tracking.processes import TRACKING_URI, mirrored, start_python
from tightrope.tuning.tracking.view import trials_page

HOST = "127.0.0.1"
DEFAULT_PORT = 5000
START_TIMEOUT = 120


@contextmanager
def serving(folder: StudyFolder, port: int | None) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """Bring MLflow up to date and serve it on loopback. Yields the study's page and the server."""
    name = folder.manifest()["name"]
    port = _free_port(port)
    if not (folder.in_use() and folder.mlflow_db.exists()):
        with mirrored(folder):
            pass
    arguments = ["--backend-store-uri", TRACKING_URI, "--host", HOST, "--port", str(port)]
    server = start_python(
        folder,
        ["mlflow", "server", *arguments, "--workers", "1"],
        {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"},
        stdin=subprocess.DEVNULL,
    )
    try:
        root = f"http://{HOST}:{port}"
        yield trials_page(root, _experiment_id(root, name, server, folder)), server
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGTERM)
        server.wait()


def _free_port(wanted: int | None) -> int:
    """The port asked for; by default MLflow's usual one, or any other if that is taken."""
    for port in (DEFAULT_PORT, 0) if wanted is None else (wanted,):
        with suppress(OSError), socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    raise InputError(f"--port: {wanted} is in use")


def _experiment_id(
    root: str, name: str, server: subprocess.Popen[bytes], folder: StudyFolder
) -> str:
    """Waits for the server to answer."""
    url = f"{root}/api/2.0/mlflow/experiments/get-by-name?{urlencode({'experiment_name': name})}"
    deadline = time.monotonic() + START_TIMEOUT
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), build_opener(ProxyHandler({})).open(url, timeout=10) as answer:
            return json.load(answer)["experiment"]["experiment_id"]
        time.sleep(0.2)
    raise TightropeError(f"MLflow did not start; see {folder.mlflow_log}")
