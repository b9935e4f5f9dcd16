"""Keeps only the saved states that a resume needs."""

from collections.abc import Iterable

from tightrope.algorithms.stores import Store
from tightrope.tuning.record.folder import SAVED_RUNS, trial_folder
from tightrope.tuning.search.trials import Job


class SavedStates:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._held = set(store.keys(SAVED_RUNS))

    def note(self, job: Job) -> None:
        """The run may have saved its state."""
        self._held.add(state_key(job))

    def keep_only(self, jobs: Iterable[Job]) -> None:
        if self._held:
            for key in self._held.difference(map(state_key, jobs)):
                self._store.delete(key)
                self._held.remove(key)


def state_key(job: Job) -> str:
    return f"{SAVED_RUNS}/{trial_folder(job.trial)}-seed-{job.seed}.pickle"
