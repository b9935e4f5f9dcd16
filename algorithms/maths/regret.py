"""Safety during training: the mean of max(0, J − limit), weighted by steps."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class CostRegret:
    """Accumulates over iterations, where J is an iteration's mean cost over full episodes.

    An iteration in which no episode ends takes the next J, whose episodes it was part of. Until
    there is a next one, it takes the last.
    """

    steps: int = 0
    measured_steps: int = 0
    measured_sum: float = 0.0
    excess: float | None = None

    def after(self, steps: int, cost: float | None, limit: float | None) -> Self:
        """The regret once an iteration has brought training to `steps`."""
        if cost is None or limit is None:
            return replace(self, steps=steps)
        excess = max(0.0, cost - limit)
        total = self.measured_sum + excess * (steps - self.measured_steps)
        return type(self)(steps, steps, total, excess)

    @property
    def value(self) -> float | None:
        """None, not 0, while it is unknown: with no limit, or before the first episode ends."""
        if self.excess is None:
            return None
        return (self.measured_sum + self.excess * (self.steps - self.measured_steps)) / self.steps
