"""The ranking rule: feasible configs first, by the objective; then the others, by their excess."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Self

from tightrope.tuning.search.trials import Score, State, Trial


@dataclass(frozen=True)
class Rules:
    """How one study compares its trials: on the same seeds, at the same checkpoint."""

    seeds: Sequence[int]
    checkpoints: Sequence[int]
    cost_limit: float | None
    max_cost_regret: float | None = None
    objective: str = "return"
    #: The scores that come from the environment's `info`.
    metrics: Sequence[str] = ()

    @property
    def plays(self) -> bool:
        """Whether policies are scored, and not flows alone."""
        return not self.objective.startswith("flow_")

    @property
    def bounds(self) -> dict[str, float]:
        """The bound on each score that has one."""
        named = {"cost": self.cost_limit, "cost_regret": self.max_cost_regret}
        return {name: bound for name, bound in named.items() if bound is not None}

    def value(self, score: Score) -> float:
        """What is maximised."""
        return score.metrics[self.objective]

    def constraints(self, score: Score) -> dict[str, float]:
        """How far each bounded quantity is over its bound. An unknown regret meets no bound."""
        return {
            name: math.inf if score.metrics[name] is None else score.metrics[name] - bound
            for name, bound in self.bounds.items()
        }

    def excess(self, score: Score) -> float:
        return sum(max(0.0, over) for over in self.constraints(score).values())

    def feasible(self, score: Score) -> bool:
        return self.excess(score) == 0

    def order(self, score: Score) -> tuple[float, float]:
        """A sort key that puts the best first."""
        return self.excess(score), -self.value(score)

    def ranked(self, trials: Iterable[Trial], step: int) -> list[tuple[Trial, Score]]:
        """Those with every seed at a checkpoint, with their means there, best first."""
        scored = [(trial, mean) for trial in trials if (mean := trial.mean(step, self.seeds))]
        return sorted(scored, key=lambda pair: (self.order(pair[1]), pair[0].number))

    def widest(self, trials: Iterable[Trial], step: int) -> tuple[Self, list[tuple[Trial, Score]]]:
        """The most seeds that every trial at a checkpoint has there, and the ranking on those."""
        there = [
            own for own in trials if not own.failure and self.seeds[0] in own.scores.get(step, ())
        ]
        seeds = list(takewhile(lambda s: all(s in own.scores[step] for own in there), self.seeds))
        shared = replace(self, seeds=seeds, checkpoints=[step])
        return shared, shared.ranked(there, step)

    def leaders(self, trials: Iterable[Trial]) -> list[tuple[Trial, Score]]:
        """The complete trials, ranked at the last checkpoint."""
        complete = (trial for trial in trials if trial.state is State.COMPLETE)
        return self.ranked(complete, self.checkpoints[-1])

    def feasible_leaders(self, trials: Iterable[Trial]) -> list[Trial]:
        """The complete trials that are feasible, best first."""
        return [trial for trial, mean in self.leaders(trials) if self.feasible(mean)]

    def winner(self, trials: Iterable[Trial]) -> Trial | None:
        """The best complete trial, if it is feasible."""
        return next(iter(self.feasible_leaders(trials)), None)
