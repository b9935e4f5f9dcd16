"""The time that a program spends inside some of a library's functions."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock


@contextmanager
def time_in(owner: Any, names: list[str]) -> Iterator[list[float]]:
    """Yields a list that holds the seconds so far."""
    spent = [0.0]

    def timed(call: Callable[..., Any]) -> Callable[..., Any]:
        def wrapped(*arguments: Any) -> Any:
            start = time.perf_counter()
            result = call(*arguments)
            spent[0] += time.perf_counter() - start
            return result

        return wrapped

    with mock.patch.multiple(owner, **{name: timed(getattr(owner, name)) for name in names}):
        yield spent
