"""Whole numbers with a fixed sum."""

from typing import Any

import numpy as np

from tightrope.envs.constraints.base import Constraint, Floats
from tightrope.envs.constraints.multiplier import first_within
from tightrope.envs.constraints.values import require_size, whole_numbers
from tightrope.envs.errors import ConstraintError


class Allocation(Constraint):
    """Σ aᵢ = total, with each aᵢ a whole number from `low` to `high`, within the action space."""

    integer = True

    def __init__(self, total: Any, low: Any = -(2**53), high: Any = 2**53) -> None:
        totals = whole_numbers("total", total)
        if len(totals) != 1:
            raise ConstraintError(f"total takes one value, not {len(totals)}")
        self.total = int(totals[0])
        self._sides = whole_numbers("low", low), whole_numbers("high", high)

    def prepare(self) -> None:
        for name, side in zip(("low", "high"), self._sides, strict=True):
            require_size(name, len(side), self.size)
        if self.size < 2:
            raise ConstraintError("an allocation needs an action with at least 2 values")
        self.low = np.ceil(np.maximum(self.low, self._sides[0]))
        self.high = np.floor(np.minimum(self.high, self._sides[1]))
        if (self.low > self.high).any() or not self.low.sum() <= self.total <= self.high.sum():
            raise ConstraintError(
                f"the feasible set is empty: whole numbers from {self.low.astype(int).tolist()} to "
                f"{self.high.astype(int).tolist()} cannot sum to {self.total}"
            )

    def excess(self, actions: Floats, states: Floats) -> Floats:
        fraction = np.abs(actions - np.rint(actions)).max(axis=1)
        return np.maximum(np.abs(actions.sum(axis=1) - self.total), fraction)

    def project_relaxed(self, actions: Floats, states: Floats) -> Floats:
        """clip(a − t), at the t that gives the total."""

        def at(knots: Floats) -> Floats:
            return np.minimum(np.maximum(actions[:, None] - knots[:, :, None], self.low), self.high)

        knots = np.concatenate([actions - self.high, actions - self.low], axis=1)
        return at(first_within(lambda t: at(t).sum(axis=2), knots, self.total))[:, 0]

    def project(self, actions: Floats, states: Floats) -> Floats:
        return apportion(self.project_relaxed(actions, states), self.total)

    def inner_points(self, near: Floats, states: Floats) -> Floats:
        return self.project(near.clip(self.low, self.high), states)

    def bounds(self, states: Floats) -> tuple[Floats, Floats]:
        low, high = super().bounds(states)
        return (
            np.maximum(low, high + self.total - self.high.sum()),
            np.minimum(high, low + self.total - self.low.sum()),
        )

    @property
    def free(self) -> int:
        return self.size - 1

    def complete(self, leading: Floats) -> Floats:
        return np.column_stack([leading, self.total - leading.sum(axis=1)])


def apportion(shares: Floats, totals: Floats | int) -> Floats:
    """The nearest whole numbers with the same sums on the last axis: the largest remainders win."""
    whole = np.floor(shares)
    spare = totals - whole.sum(axis=-1, keepdims=True)
    places = (whole - shares).argsort(axis=-1, kind="stable").argsort(axis=-1, kind="stable")
    return whole + (places < spare)
