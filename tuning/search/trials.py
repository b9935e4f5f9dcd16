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
    """What a run had reached at a checkpoint, under the names that users see.

    A policy has "return", "cost" and "cost_regret", which is None while it is unknown. An action
    constraint and a flow each add their own.
    """

    metrics: dict[str, Any]
    steps_trained: int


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
        metrics, trained = zip(*(by_seed[seed] for seed in seeds), strict=True)
        columns = {name: [own[name] for own in metrics] for name in metrics[0]}
        means = {name: None if None in own else fmean(own) for name, own in columns.items()}
        return Score(means, max(trained))

    def means(self, seeds: Sequence[int]) -> dict[int, Score]:
        """The mean at each checkpoint that all of `seeds` have reached, earliest first."""
        found = ((step, self.mean(step, seeds)) for step in sorted(self.scores))
        return {step: mean for step, mean in found if mean is not None}
