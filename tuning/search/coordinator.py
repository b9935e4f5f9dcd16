"""Hands out runs, takes in their scores, and decides how each trial ends."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from tightrope.tuning.search.pruning import PROTECTED_TRIALS, should_prune
from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.trials import Failure, Score, State, Trial

#: A study gives up when this many trials fail before any gets through.
FAILURES_TO_GIVE_UP = 5


class Job(NamedTuple):
    """The unit of work: one config on one seed."""

    trial: int
    seed: int


class Ledger(Protocol):
    """Where trials are stored as they start and end."""

    def add_trial(self, trial: Trial) -> None: ...

    def end_trial(self, trial: Trial) -> None: ...


class Coordinator:
    """Continues from any `trials`, so a new study and a resumed one are the same case.

    At a rung, a trial is judged once all its seeds are there. If runs can pause, those that
    arrive first give up their worker until then.
    """

    def __init__(
        self,
        trials: list[Trial],
        *,
        wanted: int,
        rules: Rules,
        rungs: Sequence[int],
        can_pause: bool,
        propose: Callable[[Sequence[Trial]], dict[str, Any]],
        ledger: Ledger,
    ) -> None:
        self.trials = trials
        self.wanted = max(wanted, len(trials))
        self.rules = rules
        self.active: set[Job] = set()
        self._rungs = rungs
        self._can_pause = can_pause
        self._propose = propose
        self._ledger = ledger
        self._failures = 0
        self._open = [trial for trial in trials if trial.state is State.RUNNING]
        for trial in list(self._open):
            # A stop may have come between storing the last score and acting on it. At a rung the
            # trial goes on, since it may already have been judged fit to.
            if trial.mean(rules.checkpoints[-1], rules.seeds):
                self._end(trial, State.COMPLETE)

    @property
    def gave_up(self) -> bool:
        """Whether the first trials all failed."""
        got_through = (trial.state in (State.COMPLETE, State.PRUNED) for trial in self.trials)
        return self._failures >= FAILURES_TO_GIVE_UP and not any(got_through)

    @property
    def finished(self) -> bool:
        return self.gave_up or (not self._open and len(self.trials) >= self.wanted)

    def next_job(self) -> Job | None:
        """A run that can go on now. Open trials come before a new one."""
        if self.gave_up:
            return None
        jobs = (Job(trial.number, seed) for trial in self._open for seed in self.rules.seeds)
        job = next((job for job in jobs if job not in self.active and self.may_go_on(job)), None)
        if job is None and len(self.trials) < self.wanted:
            trial = Trial(len(self.trials), self._propose(self.trials))
            self._ledger.add_trial(trial)
            self.trials.append(trial)
            self._open.append(trial)
            job = Job(trial.number, self.rules.seeds[0])
        if job is not None:
            self.active.add(job)
        return job

    def scored(self, job: Job) -> list[int]:
        """The checkpoints at which the run has a score."""
        scores = self.trials[job.trial].scores
        return [step for step in self.rules.checkpoints if job.seed in scores.get(step, ())]

    def may_go_on(self, job: Job) -> bool:
        """Whether the run has a checkpoint left, and no decision to wait for."""
        trial, scored = self.trials[job.trial], self.scored(job)
        if trial.state is not State.RUNNING or self.gave_up:
            return False
        if len(scored) == len(self.rules.checkpoints):
            return False
        waits = self._can_pause and scored and self._is_rung(trial, scored[-1])
        return not waits or trial.mean(scored[-1], self.rules.seeds) is not None

    def report(self, job: Job, step: int, score: Score) -> None:
        """Take in a score that is already stored."""
        trial = self.trials[job.trial]
        trial.scores.setdefault(step, {})[job.seed] = score
        if trial.state is State.RUNNING and trial.mean(step, self.rules.seeds):
            self._judge(trial, step)

    def fail(self, job: Job, reason: str, traceback: str = "") -> None:
        """One failed seed fails its trial."""
        trial = self.trials[job.trial]
        if trial.state is State.RUNNING:
            step = self.rules.checkpoints[len(self.scored(job))]
            trial.failure = Failure(job.seed, step, reason, traceback)
            self._failures += 1
            self._end(trial, State.FAILED)

    def release(self, job: Job) -> None:
        """The run has left its worker."""
        self.active.discard(job)

    def _is_rung(self, trial: Trial, step: int) -> bool:
        return step in self._rungs and trial.number >= PROTECTED_TRIALS

    def _judge(self, trial: Trial, step: int) -> None:
        if step == self.rules.checkpoints[-1]:
            self._end(trial, State.COMPLETE)
        elif self._is_rung(trial, step) and should_prune(trial, step, self.trials, self.rules):
            self._end(trial, State.PRUNED)

    def _end(self, trial: Trial, state: State) -> None:
        trial.state = state
        self._ledger.end_trial(trial)
        self._open.remove(trial)
