"""A quicker start for the processes that Tightrope owns."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Keep the collector off the objects that large libraries make, which are never garbage.

    Whatever is alive at the end is spared for good, so a process does this before its work.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
