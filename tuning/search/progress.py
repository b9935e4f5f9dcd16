"""How far a study has come, and how long it still needs."""

import time
from collections import Counter
from dataclasses import dataclass
from statistics import fmean

from tightrope.tuning.search.coordinator import Coordinator, Job
from tightrope.tuning.search.pruning import PROTECTED_TRIALS
from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.trials import State, Trial


@dataclass(frozen=True)
class Progress:
    """A view of a running study."""

    trials: list[Trial]
    wanted: int
    rules: Rules
    steps_done: int
    #: An estimate, since it depends on what will be pruned.
    steps_left: int
    seconds_left: float | None

    @property
    def states(self) -> Counter[State]:
        return Counter(trial.state for trial in self.trials)


class ProgressMeter:
    """Follows the steps of each run."""

    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator
        self._steps: dict[Job, int] = {
            Job(trial.number, seed): step
            for trial in coordinator.trials
            for step, by_seed in sorted(trial.scores.items())
            for seed in by_seed
        }
        #: The time and total steps at the first report, which leaves start-up out of the rate.
        self._origin: tuple[float, int] | None = None

    def note(self, job: Job, steps: int) -> None:
        self._steps[job] = max(steps, self._steps.get(job, 0))
        self._origin = self._origin or (time.monotonic(), sum(self._steps.values()))

    def read(self) -> Progress:
        trials, rules = self._coordinator.trials, self._coordinator.rules
        full = len(rules.seeds) * rules.checkpoints[-1]
        spent = [sum(self._steps.get(Job(t.number, s), 0) for s in rules.seeds) for t in trials]
        ended = [own for t, own in zip(trials, spent, strict=True) if t.state is not State.RUNNING]
        # One imagined full trial keeps the first pruned ones from setting the estimate alone.
        typical = fmean([full, *ended[PROTECTED_TRIALS:]])
        left = typical * (self._coordinator.wanted - len(trials))
        left += sum(
            full - own for t, own in zip(trials, spent, strict=True) if t.state is State.RUNNING
        )
        done, seconds = sum(spent), None
        if self._origin and done > self._origin[1] and time.monotonic() > self._origin[0] + 3:
            seconds = left * (time.monotonic() - self._origin[0]) / (done - self._origin[1])
        return Progress(trials, self._coordinator.wanted, rules, done, round(left), seconds)
