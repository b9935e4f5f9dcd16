"""Brings a study folder and its copy in storage level, and keeps them so."""

from collections.abc import Iterator
from pathlib import Path

from tightrope.algorithms.stores import open_store
from tightrope.tuning.archives import pack_folder
from tightrope.tuning.errors import InputError
from tightrope.tuning.record.contents import Contents
from tightrope.tuning.record.folder import FLOWS, SAVED_RUNS, StudyFolder
from tightrope.tuning.record.manifest import Manifest
from tightrope.tuning.record.record import Record
from tightrope.tuning.search.trials import Job, State, Trial
from tightrope.tuning.storage.copy import StoredCopy, policy_key

#: No policy of such a trial can be exported, and none of a test seed.
DROPPED = (State.PRUNED, State.FAILED)


class CopiedRecord(Record):
    """Writes each change to the copy before the folder, so a lost head loses no result."""

    def __init__(self, path: Path, copy: StoredCopy) -> None:
        super().__init__(path)
        self._copy = copy

    def add_policy(self, job: Job, policy: bytes) -> None:
        if job.phase != "test":
            self._copy.store.put(policy_key(job), policy)
        super().add_policy(job, policy)

    def end_trial(self, phase: str, trial: Trial) -> None:
        super().end_trial(phase, trial)
        if trial.state in DROPPED and phase != "test":
            for seed in trial.scores.get(self.rules.checkpoints[-1], ()):
                self._copy.store.delete(policy_key(Job(phase, trial.number, seed)))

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
            f"{folder.path} and {copy.store.location} hold different runs of the study. Give "
            "another --out folder to get the stored one, or another name to store this one"
        )
    if manifest and not ahead:
        folder.write_manifest(_seen_from(folder, manifest))
        record = Record(folder.path)
        record.create_tables()
        # That may have dropped scores that an interrupted pull left.
        new = theirs.beyond(record.contents()) if new and own else new
        jobs = list(_with_policies(record, new, theirs))
        for job, policy in zip(jobs, copy.files(map(policy_key, jobs)), strict=True):
            # A running study drops a policy when it prunes its trial.
            if policy:
                record.add_policy(job, policy)
        record.take_in(new)
    return ahead


def push(copy: StoredCopy, record: Record, ahead: Contents) -> None:
    """Send the manifest, and what the folder gained while it ran without this copy."""
    copy.write_manifest(record.manifest)
    if ahead:
        for job in _with_policies(record, ahead, record.contents()):
            if (policy := record.folder.policy(job.trial, job.seed)).is_dir():
                copy.store.put(policy_key(job), pack_folder(policy))
        own = open_store(str(record.folder.path))
        for key in (*own.keys(FLOWS), *own.keys(SAVED_RUNS)):
            copy.store.put(key, own.get(key) or b"")
    # Even an empty entry shuts out any earlier driver that is still alive.
    copy.append(ahead)


def _with_policies(record: Record, part: Contents, whole: Contents) -> Iterator[Job]:
    """The runs that end in `part`, and whose policy may be exported."""
    for phase, trial, seed, step in part.scores:
        wanted = phase != "test" and whole.trials[phase, trial]["state"] not in DROPPED
        if wanted and step == record.rules.checkpoints[-1]:
            yield Job(phase, trial, seed)


def _seen_from(folder: StudyFolder, manifest: Manifest) -> Manifest:
    project = manifest["base_dir"]["absolute"]
    return manifest | {"base_dir": folder.way_to(Path(project))}
