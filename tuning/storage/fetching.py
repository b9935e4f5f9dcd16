"""Brings a study from storage into a folder."""

import tempfile
from pathlib import Path

from tightrope.algorithms.stores import S3, StoreError, open_store
from tightrope.envs.paths import PathLike
from tightrope.tuning.credentials import without_secrets
from tightrope.tuning.errors import InputError, TightropeError
from tightrope.tuning.record.folder import StudyFolder
from tightrope.tuning.results.result import Result
from tightrope.tuning.storage.copy import JOURNAL, StoredCopy
from tightrope.tuning.storage.transfer import pull


def fetch(place: str, out: PathLike, *, address: str | None = None) -> Result:
    """Write the study at `place` into the folder `out`, or bring an earlier fetch up to date.

    A path that is not on this machine is read through the cluster at `address`.
    """
    if "://" in place and not place.startswith(S3):
        raise InputError(
            f"give a place as {S3}bucket/prefix/name or a path, not {without_secrets(place)}"
        )
    folder = StudyFolder(out)
    folder.stored()
    with tempfile.TemporaryDirectory(prefix="tightrope-") as scratch:
        source = place
        if not (place.startswith(S3) or Path(place).is_dir()):
            source = scratch
            _bring(place, Path(scratch), address)
        copy = StoredCopy(open_store(source))
        try:
            there = copy.manifest() and copy.store.keys(JOURNAL)
        except StoreError as error:
            raise TightropeError(f"storage: {error}") from None
        if not there:
            raise InputError(
                f"{place} holds no stored study. Has it been submitted under that name?"
            )
        if Path(source).resolve() == folder.path:
            raise InputError(f"--out: {place} is the stored copy itself. Give another folder")
        with folder.held():
            pull(copy, folder)
    return Result(folder.path)


def _bring(place: str, to: Path, address: str | None) -> None:
    from tightrope.tuning.cluster.jobs import Cluster

    try:
        Cluster(address).bring(place, to)
    except TightropeError as error:
        raise type(error)(f"{place} is not on this machine, and {error}") from None
