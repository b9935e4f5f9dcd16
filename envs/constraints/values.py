"""A built-in constraint's settings: numbers, or entries of the observation."""

from typing import Any

import numpy as np

from tightrope.envs.constraints.base import Constraint, Floats
from tightrope.envs.errors import ConstraintError
from tightrope.envs.settings import as_floats


def numbers(name: str, given: Any, *, dimensions: int = 1) -> Floats:
    """`given` as a finite array with that many dimensions. A single number fills them all."""
    kind = "a number or a list of numbers" if dimensions == 1 else "a list of equally long rows"
    array = np.array(as_floats(given), ndmin=dimensions)
    if array.ndim != dimensions or not array.size or not np.isfinite(array).all():
        raise ConstraintError(f"{name} must be {kind}, not {given!r}")
    return array


def whole_numbers(name: str, given: Any) -> Floats:
    array = numbers(name, given)
    if (array % 1).any():
        raise ConstraintError(f"{name} takes whole numbers, not {given!r}")
    return array


def require_size(name: str, count: int, size: int, of: str = "the action") -> None:
    """One value serves for all, and otherwise there must be one for each."""
    if count not in (1, size):
        raise ConstraintError(f"{name} has {count} values, but {of} has {size}")


class Value:
    """One setting. `{observation: [i, j]}` reads it from those entries of each observation."""

    def __init__(self, name: str, given: Any, owner: Constraint) -> None:
        self.name = name
        self.constant: Floats | None = None
        if not isinstance(given, dict):
            self.constant = numbers(name, given)
            self.count = len(self.constant)
            return
        if list(given) != ["observation"]:
            raise ConstraintError(f"{name} takes numbers or {{observation: indices}}, not {given}")
        indices = whole_numbers(f"{name}.observation", given["observation"]).astype(int).tolist()
        owner.observed = list(dict.fromkeys([*owner.observed, *indices]))
        self._columns = [owner.observed.index(index) for index in indices]
        self.count = len(indices)

    def of(self, states: Floats) -> Floats:
        """Shape (batch or 1, count)."""
        return states[:, self._columns] if self.constant is None else self.constant[None]

    def require_size(self, size: int, of: str = "the action") -> None:
        require_size(self.name, self.count, size, of)

    def require_one(self) -> None:
        if self.count != 1:
            raise ConstraintError(f"{self.name} takes one value, not {self.count}")
