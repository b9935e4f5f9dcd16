"""Ray's jobs API, with time limits and with errors that say what to do."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from aiohttp import ClientError
from ray.exceptions import AuthenticationError
from ray.job_submission import JobSubmissionClient
from requests import RequestException

from tightrope.algorithms.rllib.local_ray import environment
from tightrope.tuning.cluster.joining import refused
from tightrope.tuning.errors import InputError, TightropeError

DEFAULT_ADDRESS = "http://127.0.0.1:8265"
#: Seconds to connect, and to wait for an answer.
TIMEOUT = (10, 120)

for _chatty in (
    "dashboard.modules.dashboard_sdk",
    "dashboard.modules.job.sdk",
    "_private.runtime_env.packaging",
):
    logging.getLogger(f"ray.{_chatty}").setLevel(logging.ERROR)


class Client(JobSubmissionClient):
    def _do_request(self, *args: Any, **kwargs: Any) -> Any:
        return super()._do_request(*args, **{"timeout": TIMEOUT} | kwargs)


def jobs_address(given: str | None) -> str:
    """RAY_ADDRESS counts only as an http address, since it may also name a head's GCS."""
    shared = os.environ.get("RAY_ADDRESS", "")
    address = given or os.environ.get("RAY_API_SERVER_ADDRESS")
    address = address or (shared if shared.startswith("http") else DEFAULT_ADDRESS)
    address = address if "://" in address else f"http://{address}"
    if not address.startswith(("http://", "https://")) or "@" in address:
        raise InputError(
            f"--address: give the head's dashboard with no login, such as {DEFAULT_ADDRESS}"
        )
    return address.rstrip("/")


def connect(address: str) -> Any:
    # Ray lets these variables override the address that it is given.
    with talking_to(address), environment({"RAY_API_SERVER_ADDRESS": address}):
        return Client(address)


@contextmanager
def talking_to(address: str) -> Iterator[None]:
    try:
        yield
    except AuthenticationError:
        raise refused(address) from None
    except UnicodeError:
        raise InputError(
            "the cluster's token is not plain ASCII. Save its file with no byte-order mark"
        ) from None
    except (ConnectionError, RequestException, ClientError) as error:
        if isinstance(error, BrokenPipeError):
            raise
        raise TightropeError(
            f"no Ray cluster answers at {address}. Is it up, and the tunnel to its dashboard open?"
        ) from None
    except RuntimeError as error:
        last = str(error).strip().rstrip(".").strip().rpartition("\n")[2]
        raise TightropeError(f"the cluster at {address} refused: {last[:500]}") from None
