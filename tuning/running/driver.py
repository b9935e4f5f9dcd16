"""Takes a study from what its folder holds to its end."""

import shutil
from collections.abc import Callable

from tightrope.algorithms.rllib.local_ray import local_ray
from tightrope.tuning.errors import TightropeError
from tightrope.tuning.record.folder import StudyFolder
from tightrope.tuning.record.record import Record
from tightrope.tuning.running.on_tune import JobSearcher, run_on_tune
from tightrope.tuning.search.coordinator import Coordinator
from tightrope.tuning.search.progress import Progress
from tightrope.tuning.search.searcher import Searcher
from tightrope.tuning.study_file.plan import Plan


def coordinator_for(plan: Plan, record: Record) -> Coordinator:
    """The search as the record leaves it, ready to go on."""
    record.create_tables()
    sizes = record.manifest["sizes"]
    searcher = Searcher(plan.space, plan.file.search, record.rules, plan.trials, plan.rungs, sizes)
    return Coordinator(record.standings(), searcher=searcher, defaults=plan.defaults, ledger=record)


def drive(
    plan: Plan, folder: StudyFolder, slots: int, on_progress: Callable[[Progress], None]
) -> None:
    """Run every trial that is missing, `slots` runs at a time. Raises if all of them fail."""
    record = Record(folder.path)
    coordinator = coordinator_for(plan, record)
    if not coordinator.finished:
        with local_ray():
            run_on_tune(plan, JobSearcher(plan, record, coordinator, slots, on_progress))
    if not coordinator.finished:
        raise TightropeError("Ray Tune stopped before the study's end. Run it again to resume")

    tried = coordinator.standings.tried
    failures = {trial.number: trial.failure for trial in tried if trial.failure}
    if coordinator.gave_up or len(failures) == len(tried):
        number, failure = next(iter(failures.items()))
        which = f"the first {len(failures)} trials all" if len(failures) > 1 else "training"
        raise TightropeError(
            f"{which} failed. Trial {number}, seed {failure.seed}: {failure.reason}\n"
            f"{failure.traceback}".rstrip()
        )
    shutil.rmtree(folder.saved_runs, ignore_errors=True)
