"""Named files in a folder or in an S3 bucket."""

from pathlib import Path

from tightrope.algorithms.stores.base import Store, StoreError
from tightrope.algorithms.stores.folder import FolderStore
from tightrope.envs.paths import user_path

__all__ = ["S3", "Store", "StoreError", "located", "open_store"]

S3 = "s3://"


def located(location: str, start: str | Path) -> str:
    """`location` with a relative path taken from the folder `start`."""
    return location if location.startswith(S3) else str(Path(start, user_path(location)))


def open_store(location: str) -> Store:
    """`location` is a path, or `s3://bucket/prefix`."""
    if not location.startswith(S3):
        return FolderStore(location)
    from tightrope.algorithms.stores.bucket import BucketStore

    return BucketStore(location)
