"""A trial is one config. Its runs, one for each seed, give it a score at each checkpoint."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from statistics import fmean
from typing import Any, NamedTuple


class State(StrEnum):
    """Only a complete trial, with every seed scored at the last checkpoint, can win."""

    RUNNING = "running"
    COMPLETE = "complete"
    PRUNED = "pruned"
    FAILED = "failed"


class Score(NamedTuple):
    """A policy's mean return and cost in evaluation, and the regret of its training."""

    mean_return: float
    cost: float
    cost_regret: float | None
    steps_trained: int

    def metrics(self) -> dict[str, float | None]:
        """The scores under the names that users see."""
        return {"return": self.mean_return, "cost": self.cost, "cost_regret": self.cost_regret}


class Failure(NamedTuple):
    """Why the run on `seed` did not reach the checkpoint `step`."""

    seed: int
    step: int
    reason: str
    traceback: str = ""


@dataclass
class Trial:
    """`params` holds the searched parameters alone."""

    number: int
    params: dict[str, Any]
    state: State = State.RUNNING
    #: By checkpoint, then by seed.
    scores: dict[int, dict[int, Score]] = field(default_factory=dict)
    failure: Failure | None = None

    def mean(self, step: int, seeds: Sequence[int]) -> Score | None:
        """The mean over all of `seeds` at a checkpoint, or None if one of them has no score."""
        by_seed = self.scores.get(step, {})
        if not all(seed in by_seed for seed in seeds):
            return None
        returns, costs, regrets, trained = zip(*(by_seed[seed] for seed in seeds), strict=True)
        regret = None if None in regrets else fmean(regrets)
        return Score(fmean(returns), fmean(costs), regret, max(trained))

    def means(self, seeds: Sequence[int]) -> dict[int, Score]:
        """The mean at each checkpoint that all of `seeds` have reached, earliest first."""
        found = ((step, self.mean(step, seeds)) for step in sorted(self.scores))
        return {step: mean for step, mean in found if mean is not None}
