"""A store in a folder, on a local disk or a shared one."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from tightrope.algorithms.folders import PARTIAL, write_atomically
from tightrope.algorithms.stores.base import StoreError


class FolderStore:
    def __init__(self, location: str) -> None:
        self.location = location
        self._root = Path(location)

    def get(self, key: str) -> bytes | None:
        with self._trying("read"), suppress(FileNotFoundError):
            return (self._root / key).read_bytes()
        return None

    def put(self, key: str, content: bytes) -> None:
        with self._trying("write to"):
            write_atomically(self._root / key, content)

    def create(self, key: str, content: bytes) -> bool:
        with self._trying("write to"), suppress(FileExistsError):
            write_atomically(self._root / key, content, replace=False)
            return True
        return self.get(key) == content

    def keys(self, folder: str) -> list[str]:
        with self._trying("read"):
            whole = (path for path in (self._root / folder).rglob("*") if path.suffix != PARTIAL)
            return sorted(own.relative_to(self._root).as_posix() for own in whole if own.is_file())

    def delete(self, key: str) -> None:
        with self._trying("write to"):
            (self._root / key).unlink(missing_ok=True)

    def clear(self, folder: str) -> None:
        shutil.rmtree(self._root / folder, ignore_errors=True)

    @contextmanager
    def lock(self, key: str) -> Iterator[None]:
        with self._trying("write to"):
            held = FileLock(self._root / f".{key}.lock").acquire()
        with held:
            yield

    @contextmanager
    def _trying(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"cannot {action} {self.location}: {error.strerror}") from error
