"""Turns Ctrl-C and SIGTERM into a request to stop, so that runs can save their state first."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

#: The seconds that runs have to save. A second signal ends the wait.
GRACE = 20


@contextmanager
def stopping_gently(stop: Callable[[], None]) -> Iterator[None]:
    """A signal calls `stop`, and raises `KeyboardInterrupt` when the block has ended."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    main = threading.get_ident()
    deadline = threading.Timer(GRACE, signal.pthread_kill, (main, signal.SIGTERM))
    signalled = False

    def on_signal(*_: Any) -> None:
        nonlocal signalled
        if signalled:
            raise KeyboardInterrupt
        signalled = True
        deadline.start()
        stop()

    before = {own: signal.signal(own, on_signal) for own in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        deadline.cancel()
        for number, handler in before.items():
            signal.signal(number, handler)
    if signalled:
        raise KeyboardInterrupt
