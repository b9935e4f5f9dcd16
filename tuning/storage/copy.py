"""The files of a study's copy: its manifest, a journal of its record, and its policies."""

import json
import re
import uuid
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from tightrope.algorithms.stores import Store
from tightrope.tuning.errors import InputError, TightropeError
from tightrope.tuning.record.contents import Contents, ScoreRow
from tightrope.tuning.record.folder import trial_folder
from tightrope.tuning.record.manifest import MANIFEST, Manifest, parse_manifest
from tightrope.tuning.storage.places import digest

JOURNAL, POLICIES = "journal", "policies"
READERS = 16


class StoredCopy:
    """The journal's entries are numbered, and each is written once. So of two drivers, only one
    can add the next, and whatever a reader finds is the record as it once was.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self._entries = 0
        self._writer = uuid.uuid4().hex

    def manifest(self) -> Manifest | None:
        content = self.store.get(MANIFEST)
        return None if content is None else parse_manifest(content, self.store.location)

    def take_over(self, manifest: Manifest, change: Contents) -> None:
        """Even an empty `change` shuts out any other driver, which then cannot set the manifest."""
        content = json.dumps(manifest, indent=2).encode()
        first = self.store.create(MANIFEST, content)
        if not first and (self.manifest() or manifest)["id"] != manifest["id"]:
            raise InputError(f"{self.store.location} is in use by another run")
        self.append(change)
        if not first:
            self.store.put(MANIFEST, content)

    def read(self) -> Contents:
        """The whole record. `append` goes on from here."""
        listed, contents = self.store.keys(JOURNAL), Contents()
        keys = [_entry(number) for number in range(1 + _last(listed))]
        for key, packed in zip(keys, self.files(keys), strict=True):
            try:
                contents.add(Contents.from_bytes(packed or b""))
            except ValueError, KeyError, OSError, EOFError, zlib.error:
                raise TightropeError(f"{self.store.location}/{key} is missing or damaged") from None
        self._entries = len(keys)
        return contents

    def append(self, change: Contents) -> None:
        if not self.store.create(_entry(self._entries), change.to_bytes(self._writer)):
            raise TightropeError(f"another run has taken over the study in {self.store.location}")
        self._entries += 1

    def files(self, keys: Iterable[str]) -> Iterator[bytes | None]:
        with ThreadPoolExecutor(READERS) as pool:
            yield from pool.map(self.store.get, keys)


def policy_key(row: ScoreRow) -> str:
    """Named after its score too, so a driver that has been replaced cannot overwrite it."""
    return f"{POLICIES}/{trial_folder(row.trial)}-seed-{row.seed}-{digest(repr(row.stored_at))}.zip"


def _entry(number: int) -> str:
    return f"{JOURNAL}/{number:09}.json.gz"


def _last(keys: Iterable[str]) -> int:
    matches = (re.fullmatch(rf"{JOURNAL}/(\d+)\.json\.gz", key) for key in keys)
    return max((int(match[1]) for match in matches if match), default=-1)
