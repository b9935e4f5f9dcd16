"""How far a study has come, and how long it still needs."""

import time
from collections import Counter
from dataclasses import dataclass

from tightrope.tuning.search.coordinator import Coordinator
from tightrope.tuning.search.phase import Phase
from tightrope.tuning.search.standings import Standings
from tightrope.tuning.search.trials import DEFAULTS, Job


@dataclass(frozen=True)
class Progress:
    """A view of a running study."""

    standings: Standings
    wanted: int
    steps_done: int
    #: An estimate, since trials may fail, and the first finalists may not hold up.
    steps_left: int
    seconds_left: float | None
    #: The runs that are on a worker now.
    running: int


class ProgressMeter:
    """Follows the steps of each run."""

    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator
        self._steps: dict[Job, int] = {}
        #: By phase, then by trial.
        self._spent: dict[str, Counter[int]] = {name: Counter() for name in coordinator.phases}
        for name, phase in coordinator.phases.items():
            for trial in phase.trials.values():
                for step, by_seed in trial.scores.items():
                    for seed in by_seed:
                        self._count(Job(name, trial.number, seed), step)
        #: The time and total steps at the first report, which leaves start-up out of the rate.
        self._origin: tuple[float, int] | None = None

    def note(self, job: Job, steps: int) -> None:
        self._count(job, steps)
        self._origin = self._origin or (time.monotonic(), self._done())

    def read(self) -> Progress:
        coordinator, done, seconds = self._coordinator, self._done(), None
        left = sum(map(self._left, coordinator.phases.values()))
        if self._origin and done > self._origin[1] and time.monotonic() > self._origin[0] + 3:
            seconds = left * (time.monotonic() - self._origin[0]) / (done - self._origin[1])
        running = len(coordinator.active)
        return Progress(coordinator.standings, coordinator.wanted, done, left, seconds, running)

    def _count(self, job: Job, steps: int) -> None:
        gained = max(0, steps - self._steps.get(job, 0))
        self._steps[job] = self._steps.get(job, 0) + gained
        self._spent[job.phase][job.trial] += gained

    def _done(self) -> int:
        return sum(spent.total() for spent in self._spent.values())

    def _search_left(self, phase: Phase) -> int:
        """What the cohorts that are not over have yet to train."""
        spent, unstarted = self._spent[phase.name], len(phase.trials)
        begun = {phase.cohort_of(trial.number) for trial in phase.open}
        return sum(
            max(0, cohort.steps(phase.ladder) - sum(spent[number] for number in cohort.numbers))
            for cohort in phase.cohorts
            if cohort in begun or cohort.numbers.stop > unstarted
        )

    def _left(self, phase: Phase) -> int:
        coordinator, spent = self._coordinator, self._spent[phase.name]
        full = len(phase.rules.seeds) * phase.rules.checkpoints[-1]
        left = sum(full - spent[trial.number] for trial in phase.open)
        if phase is coordinator.search:
            return self._search_left(phase)
        if coordinator.chosen:
            return left
        if phase.name == "confirm":
            return left or full * min(coordinator.finalists, coordinator.wanted)
        defaults = coordinator.defaults is not None and DEFAULTS not in phase.trials
        return left + full * (1 + defaults)
