"""Runs a coordinator's jobs as Ray Tune trials."""

import logging
import shutil
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from tightrope.algorithms.rllib.local_ray import environment
from tightrope.tuning.errors import TightropeError
from tightrope.tuning.record.record import Record
from tightrope.tuning.running.assignment import Assignment
from tightrope.tuning.running.resources import bundles
from tightrope.tuning.running.run import Report
from tightrope.tuning.running.worker import Broken, Worker
from tightrope.tuning.search.coordinator import Coordinator
from tightrope.tuning.search.progress import Progress, ProgressMeter
from tightrope.tuning.search.trials import Job
from tightrope.tuning.study_file.plan import Plan

#: A run whose process dies this many times without reaching a checkpoint fails its trial.
MAX_DEATHS = 3
TUNE_SETTINGS = {
    # Tune would catch Ctrl-C and return as if the study had finished.
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    # The study folder is the record, so Tune need not keep one.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    "TUNE_RESULT_BUFFER_LENGTH": "1",
    "RAY_AIR_NEW_OUTPUT": "0",
}


class JobSearcher(Searcher):
    """Makes a Tune trial of each job, and passes what it reports to the record and the search."""

    def __init__(
        self,
        plan: Plan,
        record: Record,
        coordinator: Coordinator,
        slots: int,
        on_progress: Callable[[Progress], None],
    ) -> None:
        super().__init__()
        self._plan = plan
        self._record = record
        self._coordinator = coordinator
        self._slots = slots
        self._on_progress = on_progress
        self._meter = ProgressMeter(coordinator)
        self._jobs: dict[str, Job] = {}
        self._deaths: Counter[Job] = Counter()
        #: What stopped the study. Tune would wrap it, or take it for a trial's own error.
        self.error: Exception | None = None

    def suggest(self, trial_id: str) -> Any:
        if self.error or self._coordinator.finished:
            return Searcher.FINISHED
        job = self._coordinator.next_job() if len(self._jobs) < self._slots else None
        if job is None:
            return None
        self._jobs[trial_id] = job
        self._on_progress(self._meter.read())
        return {"assignment": self._assignment(job)}

    def receive(self, trial_id: str, content: Report | Broken | TightropeError) -> bool:
        """Take in a worker's message, and say whether its run goes on."""
        job = self._jobs[trial_id]
        with self._keeping_errors():
            if isinstance(content, TightropeError):
                raise content
            if isinstance(content, Broken):
                self._coordinator.fail(job, content.reason, content.traceback)
            else:
                self._meter.note(job, content.steps_trained)
                if content.result:
                    step, score, details = content.result
                    self._record.add_score(job, step, score, details)
                    self._coordinator.report(job, step, score)
                    del self._deaths[job]
            self._on_progress(self._meter.read())
        return not self.error and self._coordinator.may_go_on(job)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        job = self._jobs.pop(trial_id)
        self._coordinator.release(job)
        self._deaths[job] += error
        if self._deaths[job] == MAX_DEATHS:
            with self._keeping_errors():
                reason = f"its process died {MAX_DEATHS} times (a crash, or too little memory)"
                self._coordinator.fail(job, reason)
                self._on_progress(self._meter.read())
        self._drop_ended_states()

    def save(self, checkpoint_path: str) -> None:
        """Nothing: the search is rebuilt from the study folder."""

    def __getstate__(self) -> dict[str, Any]:
        """Nothing, for the same reason. Tune pickles its searcher."""
        return {}

    def _drop_ended_states(self) -> None:
        """A cohort is pruned while its trials wait, so this looks at them all."""
        folder, phases = self._record.folder, self._coordinator.phases.values()
        live = {trial.number for phase in phases for trial in phase.open}
        live |= {job.trial for job in self._jobs.values()}
        kept = {folder.saved_run(number, 0).parent for number in live}
        for saved in set(folder.saved_runs.glob("*")) - kept:
            shutil.rmtree(saved, ignore_errors=True)

    def _assignment(self, job: Job) -> Assignment:
        plan, folder = self._plan, self._record.folder
        return Assignment(
            file=plan.file,
            base_dir=plan.base_dir,
            code=plan.code,
            plays=plan.plays,
            horizon=plan.env.horizon,
            params=plan.space.fixed | self._coordinator.trial(job).params,
            seed=job.seed,
            scored=len(self._coordinator.scored(job)),
            state_file=folder.saved_run(job.trial, job.seed) if plan.can_pause else None,
            policy_folder=folder.policy(job.trial, job.seed),
            flow_cache=folder.flows,
        )

    @contextmanager
    def _keeping_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.error = self.error or error


class JobScheduler(FIFOScheduler):
    """Stops a Tune trial when its run has finished, been pruned, or has to wait."""

    def __init__(self, searcher: JobSearcher) -> None:
        super().__init__()
        self._searcher = searcher

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        goes_on = self._searcher.receive(trial.trial_id, result["message"].content)
        return self.CONTINUE if goes_on else self.STOP


def run_on_tune(plan: Plan, searcher: JobSearcher) -> None:
    """Run until the search has no more jobs. Ray must be up."""
    with tempfile.TemporaryDirectory(prefix="tightrope-") as scratch, _quiet_tune():
        tune.Tuner(
            tune.with_resources(Worker, tune.PlacementGroupFactory(bundles(plan))),
            tune_config=tune.TuneConfig(
                search_alg=searcher,
                scheduler=JobScheduler(searcher),
                num_samples=-1,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name="study",
                storage_path=scratch,
                verbose=0,
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
    if searcher.error:
        raise searcher.error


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
