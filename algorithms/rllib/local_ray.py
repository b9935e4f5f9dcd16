"""Starts a private Ray that connects to, and listens on, nothing but loopback."""

import logging
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import ray
from ray._private import ray_constants, services, utils, worker
from ray._raylet import AuthenticationTokenLoader

SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
PRIVATE = {
    # Despite its name, 0 keeps every Ray process on 127.0.0.1 on any system.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Ray's default gives workers so low a priority that any other busy process starves them.
    "RAY_worker_niceness": "0",
    # Workers that are started ahead have the wrong HOME, and would never be used.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_enable_metrics_collection": "0",
}


@contextmanager
def local_ray() -> Iterator[None]:
    """Run Ray on this machine for the length of the block, unless it is running already."""
    if ray.is_initialized():
        yield
        return
    with ExitStack() as stack:
        private = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tightrope-")))
        (private / "token").write_text(secrets.token_hex(32))
        # Without this file in HOME, Ray asks cloud metadata addresses where it is running.
        (private / "ray_bootstrap_config.yaml").write_text("{}")
        stack.enter_context(environment(PRIVATE | {"RAY_AUTH_TOKEN_PATH": str(private / "token")}))
        stack.enter_context(_switched_off(ray_constants, "ENABLE_RAY_CLUSTER"))
        stack.enter_context(quiet_ray())
        for_workers = {"HOME": str(Path.home())}
        # With the dashboard's packages at hand, Ray would start all its agents even so.
        bare = patch.object(utils, "get_dashboard_dependency_error", ImportError)
        # A signal to the driver's whole group, as from `timeout`, must leave Ray up for the runs
        # to save. On Linux, Ray's processes still end with the driver.
        popen = partial(services.ConsolePopen, start_new_session=sys.platform == "linux")
        with (
            environment({"HOME": str(private)}),
            bare,
            patch.object(services, "ConsolePopen", popen),
        ):
            ray.init(
                address="local",
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.ERROR,
                runtime_env={"env_vars": for_workers},
            )
        yield


@contextmanager
def quiet_ray() -> Iterator[None]:
    """For a block that calls `ray.init`: no reports and no notices, and a shutdown at its end."""
    with ExitStack() as stack:
        stack.enter_context(environment(SETTINGS))
        stack.enter_context(_switched_off(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV"))
        # Without this, notices about workers are printed whatever `log_to_driver` says.
        stack.enter_context(_switched_off(worker, "_worker_logs_enabled"))
        # Ray remembers the first token that it reads in a process.
        forget_token = AuthenticationTokenLoader.instance().reset_cache
        forget_token()
        stack.callback(forget_token)
        stack.callback(ray.shutdown)
        yield


def _switched_off(module: ModuleType, name: str) -> AbstractContextManager[Any]:
    """Ray read some of its settings into constants when it was imported."""
    return patch.object(module, name, False)


@contextmanager
def environment(settings: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables for the length of the block."""
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            os.environ.pop(name, None)
        os.environ.update(before)
