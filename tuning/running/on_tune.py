"""Runs a dispatcher's workers as Ray Tune trials.

A Tune trial is a worker, and not a run. Tune ends all but one of its idle actors at once, and keeps
every trial in memory to the end.
"""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from tightrope.algorithms.rllib.local_ray import environment
from tightrope.tuning.running.dispatch import Dispatcher
from tightrope.tuning.running.worker import Worker

TUNE_SETTINGS = {
    # Tune would catch Ctrl-C and return as if the study had finished.
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    # The study folder is the record, so Tune need not keep one.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    "TUNE_RESULT_BUFFER_LENGTH": "1",
    # Otherwise workers start one by one, and an autoscaler sees the demand for only one.
    "TUNE_MAX_PENDING_TRIALS_PG": "1000000",
    # Otherwise Tune restarts a drained node's worker itself, under a name that has been given up.
    "RAY_TRAIN_COUNT_PREEMPTION_AS_FAILURE": "1",
    "RAY_AIR_NEW_OUTPUT": "0",
}


class Hook:
    """Tune pickles its hooks. They keep nothing, since the search is rebuilt from the record."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__()
        self.dispatcher = dispatcher

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def save(self, checkpoint_path: str) -> None:
        return


class Hiring(Hook, Searcher):
    def suggest(self, trial_id: str) -> Any:
        if self.dispatcher.over:
            return Searcher.FINISHED
        return {"worker": trial_id} if self.dispatcher.hire(trial_id) else None

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        return


class Ordering(Hook, FIFOScheduler):
    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        order = self.dispatcher.hear(trial.trial_id, result["sealed"].message)
        if order is not None:
            # An actor takes its calls in order, so this comes before its next step.
            trial.temporary_state.ray_actor.take.remote(order)
        return self.STOP if self.dispatcher.dismisses(trial.trial_id) else self.CONTINUE

    def on_trial_error(self, tune_controller: Any, trial: Any) -> None:
        written = Path(trial.error_file).read_text() if trial.error_file else ""
        self.dispatcher.lose(trial.trial_id, written.strip().rpartition("\n")[2])


class Ending(Hook, tune.Stopper):
    """Tune asks it at every turn of its loop, even while no worker is up."""

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        self.dispatcher.tell()
        return self.dispatcher.over


def run_on_tune(dispatcher: Dispatcher, bundles: list[dict[str, float]]) -> None:
    """Run until the dispatcher is done. Ray must be up."""
    # A run's env runners share its node, which holds the user's files.
    resources = tune.PlacementGroupFactory(bundles, strategy="STRICT_PACK")
    with tempfile.TemporaryDirectory(prefix="tightrope-") as scratch, _quiet_tune():
        tune.Tuner(
            tune.with_resources(Worker, resources),
            tune_config=tune.TuneConfig(
                search_alg=Hiring(dispatcher),
                scheduler=Ordering(dispatcher),
                num_samples=-1,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name="study",
                storage_path=scratch,
                verbose=0,
                stop=Ending(dispatcher),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
    dispatcher.tell(now=True)
    if dispatcher.error:
        raise dispatcher.error


@contextmanager
def _quiet_tune() -> Iterator[None]:
    logger = logging.getLogger("ray")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with environment(TUNE_SETTINGS), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
