"""One phase of a study: hands out its runs, takes in their scores, and ends its trials."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Protocol

from tightrope.tuning.search.pruning import Cohort, Rung, cohorts
from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.searcher import Searcher
from tightrope.tuning.search.standings import Choice
from tightrope.tuning.search.trials import Failure, Job, Score, State, Trial


class Ledger(Protocol):
    """Where trials and choices are stored as they are made."""

    def add_trial(self, phase: str, trial: Trial) -> None: ...

    def promote(self, trial: Trial) -> None: ...

    def end_trial(self, phase: str, trial: Trial) -> None: ...

    def add_choice(self, choice: Choice) -> None: ...


class Phase:
    """A trial climbs a ladder of rungs. At each it gives up its worker, and waits for a place.

    With no `searcher`, the ladder is just its top: every seed at the last checkpoint.
    """

    def __init__(
        self,
        name: str,
        trials: dict[int, Trial],
        rules: Rules,
        ledger: Ledger,
        searcher: Searcher | None = None,
    ) -> None:
        self.name = name
        self.trials = trials
        self.rules = rules
        self.open = [trial for trial in trials.values() if trial.state is State.RUNNING]
        top = Rung(len(rules.seeds), rules.checkpoints[-1])
        self.ladder = [*(searcher.rungs if searcher else ()), top]
        self.cohorts: list[Cohort] = []
        if searcher:
            wanted = max(searcher.trials, len(trials))
            ends = [*(size for size in searcher.sizes if size < wanted), wanted]
            self.cohorts += cohorts(ends, searcher.settings.finalists, self.ladder)
        self._searcher = searcher
        self._ledger = ledger
        #: The place in the ladder of the rung that each trial climbs to, or waits at.
        self._level = {number: self._level_shown(trial) for number, trial in trials.items()}
        # A stop may have come between storing a score and acting on it.
        for trial in [own for own in self.open if top.reached(own, rules)]:
            self._end(trial, State.COMPLETE)
        for trial in list(self.open):
            self._act_on(trial)

    def add(self, trial: Trial) -> None:
        self._ledger.add_trial(self.name, trial)
        self.trials[trial.number] = trial
        self._level[trial.number] = 0
        self.open.append(trial)

    def jobs(self) -> Iterator[Job]:
        """The runs that can go on now, those of older trials first."""
        for trial in self.open:
            seeds = self.rules.seeds[: self._rung(trial).seeds]
            yield from filter(self.may_go_on, (Job(self.name, trial.number, s) for s in seeds))

    def scored(self, job: Job) -> list[int]:
        """The checkpoints at which the run has a score."""
        scores = self.trials[job.trial].scores
        return [step for step in self.rules.checkpoints if job.seed in scores.get(step, ())]

    def may_go_on(self, job: Job) -> bool:
        """Whether the run has a checkpoint left, and no decision to wait for."""
        trial = self.trials[job.trial]
        reached = job.seed in trial.scores.get(self._rung(trial).step, ())
        return trial.state is State.RUNNING and not reached

    def report(self, job: Job, step: int, score: Score) -> None:
        """Take in a score that is already stored."""
        trial = self.trials[job.trial]
        trial.scores.setdefault(step, {})[job.seed] = score
        self._act_on(trial)

    def fail(self, job: Job, reason: str, traceback: str) -> None:
        """One failed seed fails its trial."""
        trial = self.trials[job.trial]
        if trial.state is State.RUNNING:
            step = self.rules.checkpoints[len(self.scored(job))]
            trial.failure = Failure(job.seed, step, reason, traceback)
            self._end(trial, State.FAILED)
            self._act_on(trial)

    def cohort_of(self, number: int) -> Cohort:
        return self.cohorts[bisect_right(self.cohorts, number, key=lambda own: own.numbers.stop)]

    def _rung(self, trial: Trial) -> Rung:
        return self.ladder[self._level[trial.number]]

    def _level_shown(self, trial: Trial) -> int:
        """The first rung that holds all of the trial's scores, and its last promotion."""
        seeds = self.rules.seeds
        used = (seeds.index(seed) + 1 for by_seed in trial.scores.values() for seed in by_seed)
        count, step = (
            max(trial.promoted_to[0], *used, 0),
            max(trial.promoted_to[1], *trial.scores, 0),
        )
        return next(
            i for i, own in enumerate(self.ladder) if own.seeds >= count and own.step >= step
        )

    def _act_on(self, trial: Trial) -> None:
        if trial.state is State.RUNNING and self.ladder[-1].reached(trial, self.rules):
            self._end(trial, State.COMPLETE)
        if self._searcher and self._searcher.rungs:
            cohort = self.cohort_of(trial.number)
            if cohort.numbers[-1] in self.trials:
                self._judge(cohort, self._searcher)

    def _judge(self, cohort: Cohort, searcher: Searcher) -> None:
        """When all that are left wait, the best fill the free places. With none, they are pruned.

        A trial that fails, or ends up infeasible, frees its places for the next best.
        """
        members = [self.trials[number] for number in cohort.numbers]
        waiting = [trial for trial in members if trial.state is State.RUNNING]
        if not all(self._rung(trial).reached(trial, self.rules) for trial in waiting):
            return
        for level, places in enumerate(cohort.places):
            there = [trial for trial in waiting if self._level[trial.number] == level]
            if level < len(cohort.places) - 1:
                places *= 1 + self._none_ends_feasible(members)
            free = places - sum(self._holds_a_place(trial, level) for trial in members)
            if there and free > 0:
                for trial in searcher.rank(there, list(self.trials.values()))[:free]:
                    self._level[trial.number] += 1
                    trial.promoted_to = self._rung(trial)
                    self._ledger.promote(trial)
                return
        # The lowest go first, so that after a stop half-way the places are still taken.
        for trial in sorted(waiting, key=lambda own: self._level[own.number]):
            self._end(trial, State.PRUNED)

    def _none_ends_feasible(self, members: list[Trial]) -> bool:
        """Then the early rung's choice was a bad one, and as many again go on from it."""
        end = Rung(1, self.ladder[-1].step)
        means = [mean for trial in members if (mean := end.mean(trial, self.rules))]
        return bool(means) and not any(map(self.rules.feasible, means))

    def _holds_a_place(self, trial: Trial, level: int) -> bool:
        """Only the last rung is run again for an infeasible trial, which bounds what that costs."""
        if trial.state is State.COMPLETE and level == len(self.ladder) - 2:
            return self.rules.winner([trial]) is not None
        return self._level[trial.number] > level and trial.state in (State.RUNNING, State.COMPLETE)

    def _end(self, trial: Trial, state: State) -> None:
        trial.state = state
        self._ledger.end_trial(self.name, trial)
        self.open.remove(trial)
