"""Named files in a folder or in an S3 bucket."""

from pathlib import Path

from tightrope.algorithms.stores.base import Store, StoreError
from tightrope.algorithms.stores.folder import FolderStore

__all__ = ["S3", "Store", "StoreError", "located", "open_store"]

S3 = "s3://"


def located(location: str, start: str | Path) -> str:
    """`location` with a relative path taken from the folder `start`."""
    if location.startswith(S3):
        return location
    return str(Path(start, Path(location).expanduser() if location[:1] == "~" else location))


def open_store(location: str) -> Store:
    """`location` is a path, or `s3://bucket/prefix`."""
    if not location.startswith(S3):
        return FolderStore(location)
    from tightrope.algorithms.stores.bucket import BucketStore

    return BucketStore(location)
