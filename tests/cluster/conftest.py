"""The servers that these tests share. Run them with `make test-cluster`."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from servers import S3, Gateway, Mlflow, Postgres, RayCluster, require_isolation


@pytest.fixture(scope="session")
def stack():
    require_isolation()
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="session")
def base(stack):
    """Short, since Ray's sockets lie under it. No worker node can see into it."""
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tr", dir="/tmp")))


@pytest.fixture
def folder(base):
    return Path(tempfile.mkdtemp(prefix="my project ", dir=base))


@pytest.fixture(scope="session")
def s3(stack, base):
    stack.callback((server := S3(base / "s3")).kill)
    patch = stack.enter_context(pytest.MonkeyPatch.context())
    for name, value in server.settings.items():
        patch.setenv(name, value)
    return server


@pytest.fixture(scope="session")
def postgres(stack, base):
    stack.callback((server := Postgres(base / "postgres")).kill)
    return server


@pytest.fixture(scope="session")
def mlflow_server(stack, base, postgres):
    stack.callback((server := Mlflow(base / "mlflow", postgres)).kill)
    return server.up()


@pytest.fixture(scope="session")
def gateway(stack, mlflow_server):
    stack.callback((gate := Gateway(mlflow_server)).shutdown)
    return gate


@pytest.fixture(scope="session")
def cluster(stack, base, s3, gateway):
    """Two nodes, each with 3 CPUs and a GPU that is only declared."""
    settings = s3.settings | {
        "MLFLOW_TRACKING_URI": gateway.uri,
        "MLFLOW_TRACKING_TOKEN": gateway.token,
    }
    own = RayCluster(base, "shared", "--num-cpus=3", "--num-gpus=1", settings=settings)
    stack.callback(own.kill)
    own.add_worker("--num-cpus=3", "--num-gpus=1")
    return own
