"""Takes a study from what its record holds to its end."""

from functools import partial

from tightrope.algorithms.rllib.local_ray import local_ray
from tightrope.algorithms.stores import Store
from tightrope.tuning.cluster.project import Project, Shipped
from tightrope.tuning.errors import TightropeError
from tightrope.tuning.record.folder import SAVED_RUNS
from tightrope.tuning.record.record import Record
from tightrope.tuning.running.dispatch import Dispatcher
from tightrope.tuning.running.interrupts import stopping_gently
from tightrope.tuning.running.messages import Assignment
from tightrope.tuning.running.on_tune import run_on_tune
from tightrope.tuning.running.resources import Capacity
from tightrope.tuning.running.states import SavedStates, state_key
from tightrope.tuning.search.coordinator import Coordinator
from tightrope.tuning.search.searcher import Searcher
from tightrope.tuning.search.trials import Job
from tightrope.tuning.study_file.plan import Plan
from tightrope.tuning.watcher import Watcher


def coordinator_for(plan: Plan, record: Record) -> Coordinator:
    """The search as the record leaves it, ready to go on."""
    sizes = record.manifest["sizes"]
    searcher = Searcher(plan.space, plan.file.search, record.rules, plan.trials, plan.rungs, sizes)
    return Coordinator(record.standings(), searcher=searcher, defaults=plan.defaults, ledger=record)


def drive(
    plan: Plan,
    record: Record,
    store: Store,
    *,
    project: Project | Shipped,
    capacity: Capacity,
    watcher: Watcher,
) -> None:
    """Run every trial that is missing. Raises if all of them fail."""
    coordinator = coordinator_for(plan, record)
    if not coordinator.finished:
        dispatcher = Dispatcher(
            coordinator,
            record,
            assign=partial(_assignment, plan, coordinator, project, store),
            states=SavedStates(store),
            capacity=capacity,
            watcher=watcher,
        )
        with local_ray(), stopping_gently(dispatcher.stop):
            run_on_tune(dispatcher, capacity.bundles)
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
    store.clear(SAVED_RUNS)


def _assignment(
    plan: Plan, coordinator: Coordinator, project: Project | Shipped, store: Store, job: Job
) -> Assignment:
    return Assignment(
        file=plan.file,
        project=project,
        code=plan.code,
        plays=plan.plays,
        horizon=plan.env.horizon,
        params=plan.space.fixed | coordinator.trial(job).params,
        seed=job.seed,
        scored=len(coordinator.scored(job)),
        store=store.location,
        state_key=state_key(job) if plan.can_pause else None,
    )
