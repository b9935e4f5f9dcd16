"""Real servers on loopback, started as the deployment files start them.

`ray start` listens on every interface, so these need a network that has nothing but loopback, and
mounts of their own. `tests/cluster/isolated` gives a command both.
"""

import os
import secrets
import shlex
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import boto3
import psutil

ROOT = Path(__file__).parents[2]
START = ROOT / "docker/start.sh"
BIN = Path(sys.executable).parent
#: The second decides how matrix products round.
INHERITED = ("PYTHON", "OPENBLAS")
#: What every process of a test gets.
BASE = {
    "PATH": f"{BIN}:{os.environ['PATH']}",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1",
    "RAY_worker_niceness": "0",
    # These would only take the tests' time.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_enable_metrics_collection": "0",
    "REPORTER_UPDATE_INTERVAL_MS": "60000",
    # A lost node is noticed in seconds, and not in half a minute.
    "RAY_health_check_initial_delay_ms": "1000",
    "RAY_health_check_period_ms": "1000",
    **{name: value for name, value in os.environ.items() if name.startswith(INHERITED)},
}


def require_isolation():
    found = [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup]
    assert found == ["lo"], "run this through tests/cluster/isolated, as `make test` does"


def free_port():
    """From below the range that the system hands out, so that nothing else takes it meanwhile."""
    while True:
        port = 20_000 + secrets.randbelow(12_000)
        with suppress(OSError), socket.create_server(("", port)):
            return port


def until(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.3)
    return found


def listens(port, host="127.0.0.1"):
    with suppress(OSError), socket.create_connection((host, port), 1):
        return True
    return False


class Server:
    """A process that this test started, with all that it starts in turn."""

    def __init__(self, command, home, settings=None):
        self.command, self.home = list(map(str, command)), home
        home.mkdir(parents=True, exist_ok=True)
        self._mark = secrets.token_hex(8)
        self.env = BASE | {"HOME": str(home), "STARTED_BY_TEST": self._mark} | (settings or {})
        self.log = home.with_suffix(".log")
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                env=self.env,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait_for(self, condition):
        def ready():
            assert self.process.poll() is None, self.log.read_text()[-3000:]
            return condition()

        until(ready, self.log.stem)
        return self

    def processes(self, containing=""):
        """They are told by a mark in their environment, since some leave their parents."""
        found = {}
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("STARTED_BY_TEST") == self._mark:
                    found |= {own.pid: own for own in (process, *process.children(recursive=True))}
        return [own for own in found.values() if containing in _command_of(own)]

    def kill(self):
        """All at once, as when the machine goes."""
        while doomed := [own for own in self.processes() if _command_of(own)]:
            for number in (signal.SIGSTOP, signal.SIGKILL):
                for process in doomed:
                    with suppress(psutil.Error):
                        process.send_signal(number)
        self.process.wait()


def _command_of(process):
    with suppress(psutil.Error):
        return " ".join(process.cmdline())
    return ""


class S3(Server):
    """moto's server, with a bucket named `bucket`."""

    def __init__(self, home):
        self.port = free_port()
        super().__init__(["moto_server", "--host", "127.0.0.1", "--port", self.port], home)
        self.settings = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(20),
        }
        self.wait_for(lambda: listens(self.port))
        keys = {name.lower().replace("aws_end", "end"): own for name, own in self.settings.items()}
        self.client = boto3.client("s3", **keys)
        self.client.create_bucket(Bucket="bucket")

    def listed(self, prefix=""):
        pages = self.client.get_paginator("list_objects_v2").paginate(
            Bucket="bucket", Prefix=prefix
        )
        return [own["Key"] for page in pages for own in page.get("Contents", ())]

    def read(self, key):
        return self.client.get_object(Bucket="bucket", Key=key)["Body"].read()


class Postgres(Server):
    def __init__(self, home):
        self.port, self.password = free_port(), secrets.token_hex(12)
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
        assert programs, "these tests need PostgreSQL: apt-get install postgresql"
        script = (
            f"echo $PASSWORD > password && {programs}/initdb -E UTF8 --no-sync --username mlflow "
            f"--auth scram-sha-256 --pwfile password data && exec {programs}/postgres -D data -F "
            f"-h 127.0.0.1 -p {self.port} -k ''"
        )
        # PostgreSQL refuses to be root.
        command = ["unshare", "--user", "--map-user=1000", "sh", "-c", script]
        super().__init__(command, home, {"PASSWORD": self.password})
        self.wait_for(lambda: "ready to accept" in self.log.read_text())


class Mlflow(Server):
    """On PostgreSQL. It is started at once, and `up` waits for it."""

    def __init__(self, home, postgres):
        self.port = free_port()
        self.uri = f"http://127.0.0.1:{self.port}"
        store = f"postgresql+psycopg2://mlflow@127.0.0.1:{postgres.port}/postgres"
        command = [START, "mlflow", "--host=127.0.0.1", f"--port={self.port}"]
        settings = {"PGPASSWORD": postgres.password}
        super().__init__([*command, f"--backend-store-uri={store}"], home, settings)

    def up(self):
        return self.wait_for(lambda: listens(self.port))


class Gateway(ThreadingHTTPServer):
    """Lets requests through to MLflow only with its token, as is usual for a shared server."""

    def __init__(self, mlflow):
        super().__init__(("127.0.0.1", 0), _Checking)
        self.behind, self.token = mlflow.port, secrets.token_hex(16)
        self.uri = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Checking(BaseHTTPRequestHandler):
    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, content = 401, f"Unauthorized: {self.headers['Authorization']}".encode()
        if self.headers["Authorization"] == f"Bearer {self.server.token}":
            with closing(HTTPConnection("127.0.0.1", self.server.behind)) as behind:
                behind.request(self.command, self.path, body, dict(self.headers))
                answer = behind.getresponse()
                status, content = answer.status, answer.read()
        self.send_response(status)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

    def log_message(self, *_):
        pass


class RayCluster:
    """A head and its workers. A worker sees an empty disk where the test keeps its files."""

    def __init__(self, base, name, *options, settings=None, port=None):
        self.base, self.name, self.token = base, name, secrets.token_hex(32)
        self.port, self.dashboard, self.nodes = port or free_port(), free_port(), []
        self.address, self.url = f"127.0.0.2:{self.port}", f"http://127.0.0.1:{self.dashboard}"
        self.settings = {"RAY_AUTH_TOKEN": self.token, "RAY_TMPDIR": str(base / name)}
        self.settings |= settings or {}
        own = [f"--port={self.port}", f"--dashboard-port={self.dashboard}", *options]
        self.head = self._node([START, "head", f"--ray-client-server-port={free_port()}", *own])

    def user(self, **settings):
        """The environment of someone who holds the token and the storage's keys."""
        own = {name: value for name, value in self.settings.items() if "MLFLOW" not in name}
        home = {"HOME": str(self.head.home), "RAY_API_SERVER_ADDRESS": self.url}
        return BASE | own | home | settings

    def processes(self, containing):
        return [own for node in self.nodes for own in node.processes(containing)]

    def add_worker(self, *options):
        hide = f'mount -t tmpfs none {shlex.quote(str(self.base))} && mkdir -p "$HOME" && exec "$@"'
        command = [START, "worker", f"--address={self.address}", *options]
        return self._node(["unshare", "--mount", "sh", "-c", hide, "sh", *command])

    def kill(self):
        for node in self.nodes:
            node.kill()

    def _node(self, command):
        number = len(self.nodes)
        options = [
            "--block",
            f"--node-ip-address=127.0.0.{2 + number}",
            "--object-store-memory=200000000",
            f"--dashboard-agent-listen-port={free_port()}",
            # The system picks the workers' ports.
            *("--min-worker-port=0", "--max-worker-port=0"),
        ]
        home = self.base / f"{self.name}-{number}"
        node = Server([*command, *options], home, self.settings | {"TMPDIR": str(home)})
        self.nodes.append(node)
        return node.wait_for(lambda: "Ray runtime started" in node.log.read_text())
