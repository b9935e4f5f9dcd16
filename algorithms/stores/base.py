"""What every store does."""

from contextlib import AbstractContextManager
from typing import Any, Protocol


class StoreError(OSError):
    """A store cannot be read or written. The message names it, and the cause."""


class Store(Protocol):
    """Keys are relative paths with slashes. A reader never sees part of a write."""

    location: str

    def get(self, key: str) -> bytes | None:
        """None if there is no such file."""

    def put(self, key: str, content: bytes) -> None: ...

    def create(self, key: str, content: bytes) -> bool:
        """Write a file unless it exists. False if it did, with other content."""

    def keys(self, folder: str) -> list[str]:
        """Of all the files under `folder`, sorted."""

    def delete(self, key: str) -> None:
        """A file, if it exists."""

    def clear(self, folder: str) -> None:
        """Delete all that is under `folder`."""

    def lock(self, key: str) -> AbstractContextManager[Any]:
        """Keeps out this machine's other processes, at least. It is freed if its holder dies."""
