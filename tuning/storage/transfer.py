"""Brings a study folder and its copy in storage level, and keeps them so."""

import warnings
from collections.abc import Iterator
from pathlib import Path

from tightrope.algorithms.stores import open_store
from tightrope.tuning.archives import pack_folder
from tightrope.tuning.errors import InputError
from tightrope.tuning.record.contents import Contents, ScoreRow
from tightrope.tuning.record.folder import FLOWS, SAVED_RUNS, StudyFolder
from tightrope.tuning.record.manifest import Manifest
from tightrope.tuning.record.record import Record
from tightrope.tuning.search.trials import State, Trial
from tightrope.tuning.storage.copy import POLICIES, StoredCopy, policy_key


def _keeps_policies(phase: str, state: str = State.RUNNING) -> bool:
    """Whether an export might choose one of such a trial's policies."""
    return phase != "test" and state not in (State.PRUNED, State.FAILED)


class CopiedRecord(Record):
    """Writes each change to the copy before the folder, so a lost head loses no result."""

    def __init__(self, path: Path, copy: StoredCopy) -> None:
        super().__init__(path)
        self._copy = copy

    def add_policy(self, row: ScoreRow, policy: bytes) -> None:
        if _keeps_policies(row.phase):
            self._copy.store.put(policy_key(row), policy)
        super().add_policy(row, policy)

    def end_trial(self, phase: str, trial: Trial) -> None:
        super().end_trial(phase, trial)
        if _keeps_policies(phase) and not _keeps_policies(phase, trial.state):
            for row in self.last_scores(phase, trial.number):
                self._copy.store.delete(policy_key(row))

    def _before_writing(self, change: Contents) -> None:
        self._copy.append(change)


def pull(copy: StoredCopy, folder: StudyFolder) -> Contents:
    """Add to a held folder what its copy holds beyond it. Returns what the copy lacks.

    Raises, with nothing changed, if each has gone on without the other.
    """
    theirs, manifest, own = copy.read(), copy.manifest(), folder.stored()
    if theirs and not manifest:
        raise InputError(f"{copy.store.location} holds a study's journal, but not its study.json")
    ours = Record(folder.path).contents() if own else Contents()
    new, ahead = theirs.beyond(ours), ours.beyond(theirs)
    if (own and manifest and own["id"] != manifest["id"]) or (new and ahead):
        raise InputError(
            f"{folder.path} and {copy.store.location} hold different studies, or different runs "
            "of one. Give another --out folder to get the stored one, or another name to store "
            "this one"
        )
    if manifest and not ahead:
        folder.write_manifest(_seen_from(folder, manifest))
        record = Record(folder.path)
        record.create_tables()
        # That may have dropped scores that an interrupted pull left.
        new = theirs.beyond(record.contents()) if new and own else new
        _pull_policies(copy, record, theirs, new)
        record.take_in(new)
    return ahead


def push(copy: StoredCopy, record: Record, ahead: Contents) -> None:
    """Become the copy's writer, and send what the folder gained while it ran without it."""
    store = copy.store
    wanted = {policy_key(row): row for row in _exportable(record, record.contents())}
    held = set(store.keys(POLICIES))
    for key in wanted.keys() - held:
        if (policy := record.folder.policy(wanted[key].trial, wanted[key].seed)).is_dir():
            store.put(key, pack_folder(policy))
    copy.take_over(record.manifest, ahead)
    # A driver that died may have left a policy with no score, or of a trial that it pruned.
    for key in held - wanted.keys():
        store.delete(key)
    if ahead:
        own = open_store(str(record.folder.path))
        for key in (*own.keys(FLOWS), *own.keys(SAVED_RUNS)):
            store.put(key, own.get(key) or b"")


def _pull_policies(copy: StoredCopy, record: Record, theirs: Contents, new: Contents) -> None:
    rows = [
        row
        for row in _exportable(record, theirs)
        if row[:4] in new.scores or not record.folder.policy(row.trial, row.seed).is_dir()
    ]
    for row, policy in zip(rows, copy.files(map(policy_key, rows)), strict=True):
        if policy:
            record.add_policy(row, policy)
        # A trial that was running may have been pruned since.
        elif theirs.trials[row.phase, row.trial]["state"] == State.COMPLETE:
            missing = f"{copy.store.location}/{policy_key(row)}"
            warnings.warn(f"{missing} is missing, so it cannot be exported", stacklevel=1)


def _exportable(record: Record, contents: Contents) -> Iterator[ScoreRow]:
    """The last score of each run whose policy may be exported."""
    for row in contents.scores.values():
        state = contents.trials[row.phase, row.trial]["state"]
        if _keeps_policies(row.phase, state) and row.step == record.rules.checkpoints[-1]:
            yield row


def _seen_from(folder: StudyFolder, manifest: Manifest) -> Manifest:
    project = manifest["base_dir"]["absolute"]
    return manifest | {"base_dir": folder.way_to(Path(project))}
