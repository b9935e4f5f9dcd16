"""A trial is one config. Its runs, one for each seed, give it a score at each checkpoint."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from statistics import fmean
from typing import Any, NamedTuple

#: The number under which the algorithm's defaults are trained on the test seeds.
DEFAULTS = -1


class Job(NamedTuple):
    """The unit of work: one config on one seed."""

    phase: str
    trial: int
    seed: int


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
    """One config in one phase. `params` holds the searched parameters alone."""

    number: int
    params: dict[str, Any]
    state: State = State.RUNNING
    #: By checkpoint, then by seed.
    scores: dict[int, dict[int, Score]] = field(default_factory=dict)
    failure: Failure | None = None
    #: The seeds and the checkpoint that pruning last let it go on to.
    promoted_to: tuple[int, int] = (0, 0)
    #: The study's `search` settings when it was proposed, where those were recorded.
    search: dict[str, Any] | None = None

    def mean(self, step: int, seeds: Sequence[int]) -> Score | None:
        """The mean over all of `seeds` at a checkpoint, or None if one of them has no score."""
        by_seed = self.scores.get(step, {})
        if not all(seed in by_seed for seed in seeds):
            return None
        metrics, trained = zip(*(by_seed[seed] for seed in seeds), strict=True)
        columns = {name: [own.get(name) for own in metrics] for name in metrics[0]}
        means = {name: None if None in own else fmean(own) for name, own in columns.items()}
        return Score(means, max(trained))

    def column(self, name: str, step: int, seeds: Sequence[int]) -> list[Any]:
        """One score of each of `seeds`, which must all have reached the checkpoint."""
        return [self.scores[step][seed].metrics.get(name) for seed in seeds]

    def seeds_used(self, seeds: Sequence[int]) -> Sequence[int]:
        """All of `seeds`, or the first few if the trial was pruned before it began the others."""
        if self.state is not State.PRUNED:
            return seeds
        return [seed for seed in seeds if seed in self.scores[min(self.scores)]]

    @property
    def steps_trained(self) -> int:
        """Over all its runs, up to each one's latest score."""
        latest = {
            seed: own for step in sorted(self.scores) for seed, own in self.scores[step].items()
        }
        return sum(score.steps_trained for score in latest.values())

    def means(self, seeds: Sequence[int]) -> dict[int, Score]:
        """The mean at each checkpoint that all of `seeds` have reached, earliest first."""
        found = ((step, self.mean(step, seeds)) for step in sorted(self.scores))
        return {step: mean for step, mean in found if mean is not None}
