"""Makes this process a driver of a cluster that is already running."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import ray
from ray.exceptions import AuthenticationError

from tightrope.algorithms.rllib.local_ray import quiet_ray
from tightrope.tuning.credentials import without_secrets
from tightrope.tuning.errors import InputError, TightropeError, one_line

CONNECT_TIMEOUT = 10


def refused(address: str) -> TightropeError:
    """Ray's own words for it are long, and differ with the call."""
    return TightropeError(
        f"the cluster at {address} did not accept this machine's token, or there is none. Copy "
        "the output of `ray get-auth-token` on the head to ~/.ray/auth_token, or to the file that "
        "RAY_AUTH_TOKEN_PATH names"
    )


@contextmanager
def joined(address: str) -> Iterator[None]:
    """`address` is the head's `host:port`, or `auto`. This machine must be one of its nodes."""
    if ray.is_initialized():
        raise InputError("address: Ray is already running in this process, so leave it out")
    _require_reachable(os.environ.get("RAY_ADDRESS", address) if address == "auto" else address)
    with quiet_ray():
        try:
            ray.init(address=address, log_to_driver=False, logging_level=logging.CRITICAL)
        except AuthenticationError:
            raise refused(address) from None
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise TightropeError(
                f"cannot join the cluster at {address}. `--address` works on one of its nodes, and "
                f"`tightrope submit` from anywhere. {without_secrets(one_line(error))}"
            ) from None
        yield


def _require_reachable(address: str) -> None:
    """Ray would keep trying for minutes."""
    if address == "auto":
        return
    try:
        head = urlsplit(f"//{address}")
        where = head.hostname, head.port
    except ValueError:
        where = None, None
    if "/" in address or "@" in address or None in where:
        raise InputError(
            f"--address: give the head's host:port, such as 10.0.0.1:6379, or auto, not "
            f"{without_secrets(address)}. For an http:// address, use `tightrope submit`"
        )
    try:
        with socket.create_connection(where, CONNECT_TIMEOUT) as connection:
            connection.sendall(b"HEAD / HTTP/1.0\r\n\r\n")
            answer = connection.recv(5)
    except OSError as error:
        raise TightropeError(f"no Ray cluster answers at {address}: {error}") from None
    if answer == b"HTTP/":
        raise InputError(
            f"--address: {address} is a web server, such as the dashboard that `tightrope submit` "
            "takes. Give the head's own port, usually 6379"
        )
