"""Successive halving over steps and seeds: who is compared with whom, where, and how many stay."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.trials import Score, Trial

#: This many consecutive trials are judged together, and one of them gets every seed. The last
#: cohort takes any remainder.
COHORT = 12
#: A study with no more trials than this is not pruned.
FEW_TRIALS = 4
#: The first rung lies between these shares of the last checkpoint. Before the first, the cost has
#: hardly begun to rise, and past the second there is little left to save.
EARLY = (0.2, 0.6)


class Rung(NamedTuple):
    """So many of the seeds, taken in order, at a checkpoint."""

    seeds: int
    step: int

    def reached(self, trial: Trial, rules: Rules) -> bool:
        scored = trial.scores.get(self.step, ())
        return all(seed in scored for seed in rules.seeds[: self.seeds])

    def passed(self, trial: Trial, rules: Rules) -> bool:
        """Whether it has its scores here, and has not failed."""
        return not trial.failure and self.reached(trial, rules)

    def mean(self, trial: Trial, rules: Rules) -> Score | None:
        return trial.mean(self.step, rules.seeds[: self.seeds])


def rungs(checkpoints: Sequence[int], seeds: int) -> list[Rung]:
    """The first seed early on, then at the end. The top, with every seed, is not listed."""
    last = checkpoints[-1]
    early = [step for step in checkpoints if EARLY[0] <= step / last <= EARLY[1]][:1]
    return [Rung(1, step) for step in (*early, last) if (1, step) != (seeds, last)]


class Cohort(NamedTuple):
    """Trials that are judged together."""

    numbers: range
    #: How many of them go on from each rung.
    places: tuple[int, ...]

    def steps(self, ladder: Sequence[Rung]) -> int:
        """What they train in all, if those that go on hold up. `ladder` ends with the top."""
        totals = [0, *(rung.seeds * rung.step for rung in ladder)]
        climbing = zip((len(self.numbers), *self.places), pairwise(totals), strict=True)
        return sum(count * (after - before) for count, (before, after) in climbing)


def cohorts(ends: Sequence[int], finalists: int, ladder: Sequence[Rung]) -> Iterator[Cohort]:
    """`ends` are the sizes that the study was given, since each extension is judged by itself.

    The first stretch completes at least `finalists` trials.
    """
    for start, end in pairwise((0, *ends)):
        count = max(1, (end - start) // COHORT)
        each, spare = divmod(max(count, 0 if start else finalists), count)
        for index in range(count):
            first = start + index * COHORT
            numbers = range(first, first + COHORT if index < count - 1 else end)
            completed = each + (index >= count - spare)
            early = max(completed + 1, len(numbers) // 4)
            places = (completed if own.step == ladder[-1].step else early for own in ladder[:-1])
            yield Cohort(numbers, tuple(min(own, len(numbers)) for own in places))
