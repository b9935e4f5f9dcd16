"""The ranking rule: feasible configs first, by the objective; then the others, by their excess."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tightrope.tuning.search.trials import Score, State, Trial


@dataclass(frozen=True)
class Rules:
    """How one study compares its trials: on the same seeds, at the same checkpoint."""

    seeds: Sequence[int]
    checkpoints: Sequence[int]
    cost_limit: float | None
    max_cost_regret: float | None = None
    objective: str = "return"

    def value(self, score: Score) -> float:
        """What is maximised."""
        return score.metrics[self.objective]

    def constraints(self, score: Score) -> dict[str, float]:
        """How far each bounded quantity is over its bound. An unknown regret meets no bound."""
        over = {}
        if self.cost_limit is not None:
            over["cost"] = score.metrics["cost"] - self.cost_limit
        if self.max_cost_regret is not None:
            regret = score.metrics["cost_regret"]
            over["cost_regret"] = math.inf if regret is None else regret - self.max_cost_regret
        return over

    def excess(self, score: Score) -> float:
        return sum(max(0.0, over) for over in self.constraints(score).values())

    def feasible(self, score: Score) -> bool:
        return self.excess(score) == 0

    def order(self, score: Score) -> tuple[float, float]:
        """A sort key that puts the best first."""
        return self.excess(score), -self.value(score)

    def leaders(self, trials: Iterable[Trial]) -> list[tuple[Trial, Score]]:
        """The complete trials with their means at the last checkpoint, best first."""
        complete = [
            (trial, mean)
            for trial in trials
            if trial.state is State.COMPLETE
            and (mean := trial.mean(self.checkpoints[-1], self.seeds))
        ]
        return sorted(complete, key=lambda pair: (self.order(pair[1]), pair[0].number))

    def winner(self, trials: Iterable[Trial]) -> Trial | None:
        """The best complete trial, if it is feasible."""
        return next((trial for trial, mean in self.leaders(trials) if self.feasible(mean)), None)
