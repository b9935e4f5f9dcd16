"""Sets with flat sides."""

from functools import cached_property
from typing import Any

import numpy as np

from tightrope.envs.constraints.base import Constraint, Floats
from tightrope.envs.constraints.numerical import NO_ROOM, box_gauge
from tightrope.envs.constraints.values import Value, numbers
from tightrope.envs.errors import ConstraintError

#: A centre is the largest ball's, but for a pull to the middle that is this many times weaker.
#: The second serves where the first draws it out of a narrow set.
CENTRING = (1e3, 1e6)


class Box(Constraint):
    """low ≤ a ≤ high. A side that is not given stays the action space's."""

    def __init__(self, low: Any = None, high: Any = None) -> None:
        self._sides = Value("low", _side(low, -1), self), Value("high", _side(high, 1), self)

    def prepare(self) -> None:
        for side in self._sides:
            side.require_size(self.size)

    def bounds(self, states: Floats) -> tuple[Floats, Floats]:
        low, high = super().bounds(states)
        own_low, own_high = (side.of(states) for side in self._sides)
        return np.maximum(low, own_low), np.minimum(high, own_high)

    def excess(self, actions: Floats, states: Floats) -> Floats:
        low, high = self.bounds(states)
        return np.maximum(low - actions, actions - high)

    def project(self, actions: Floats, states: Floats) -> Floats:
        return np.clip(actions, *self.bounds(states))

    def centre(self, states: Floats) -> Floats:
        low, high = self.bounds(states)
        return (low + high) / 2

    def gauge(self, directions: Floats, centres: Floats, states: Floats) -> Floats:
        low, high = self.bounds(states)
        return box_gauge(directions, centres - low, high - centres)


def _side(given: Any, sign: int) -> Any:
    """`given`, with a far number wherever it leaves that side open."""
    if isinstance(given, list | tuple):
        return [_side(own, sign) for own in given]
    is_open = given is None or (isinstance(given, float) and given == sign * np.inf)
    return sign * 1e300 if is_open else given


class Linear(Constraint):
    """A·a ≤ b."""

    def __init__(self, A: Any, b: Any) -> None:
        self._matrix = numbers("A", A, dimensions=2)
        self._bound = Value("b", b, self)

    def prepare(self) -> None:
        rows, columns = self._matrix.shape
        if columns != self.size:
            raise ConstraintError(f"A has {columns} columns, but the action has {self.size} values")
        self._bound.require_size(rows, "A's list of rows")
        sides = np.concatenate([self._matrix, np.eye(self.size), -np.eye(self.size)])
        self._lengths = np.linalg.norm(sides, axis=1)
        if not self._lengths.all():
            raise ConstraintError(f"row {self._lengths.argmin()} of A is all zeros")
        self._normals = sides / self._lengths[:, None]

    def excess(self, actions: Floats, states: Floats) -> Floats:
        return actions @ self._matrix.T - self._bound.of(states)

    def project(self, actions: Floats, states: Floats) -> Floats:
        return nearest_within(self._normals, self._offsets(states), actions)

    def centre(self, states: Floats) -> Floats:
        return self._centres(states) if self.observed else self._fixed[0].repeat(len(states), 0)

    def bounds(self, states: Floats) -> tuple[Floats, Floats]:
        if not self.observed:
            return self._fixed[1].repeat(len(states), 0), self._fixed[2].repeat(len(states), 0)
        # Each entry can use what a row has to spare while all the others use the least they can.
        low, high = (bound.copy() for bound in super().bounds(states))
        least = np.minimum(self._matrix * self.low, self._matrix * self.high).sum(axis=1)
        for row, spare in zip(self._matrix, (self._bound.of(states) - least).T, strict=True):
            up, down = row > 0, row < 0
            high[:, up] = np.minimum(high[:, up], self.low[up] + spare[:, None] / row[up])
            low[:, down] = np.maximum(low[:, down], self.high[down] + spare[:, None] / row[down])
        return low, high

    def gauge(self, directions: Floats, centres: Floats, states: Floats) -> Floats:
        room = np.maximum(self._offsets(states) - centres @ self._normals.T, NO_ROOM)
        return np.maximum((directions @ self._normals.T / room).max(axis=1), 1e-100)

    @cached_property
    def _fixed(self) -> tuple[Floats, Floats, Floats]:
        """The centre and bounds, each (1, size), of a set that is the same in every state."""
        axes, states = np.eye(self.size), np.empty((self.size, 0))
        low, high = (self.maximise(sign * axes, states).diagonal()[None] for sign in (-1, 1))
        return self._centres(states[:1]), low, high

    def _centres(self, states: Floats) -> Floats:
        """Maximise r, the distance to every side, by projecting a far point onto the (a, r).

        Distances are in widths of the action space, from its middle.
        """
        middle, widths = (self.low + self.high) / 2, np.maximum(self.high - self.low, NO_ROOM)
        lengths = np.linalg.norm(self._normals * widths, axis=1)
        lifted = np.column_stack([self._normals * widths / lengths[:, None], np.ones(len(lengths))])
        offsets = (self._offsets(states) - self._normals @ middle) / lengths
        found = np.zeros((len(states), self.size + 1))
        for pull in CENTRING:
            rows = found[:, -1] <= 0
            far = np.append(np.zeros(self.size), pull * np.sqrt(self.size))
            found[rows] = nearest_within(lifted, offsets[rows], np.tile(far, (rows.sum(), 1)))
        return middle + widths * found[:, :-1]

    def _offsets(self, states: Floats) -> Floats:
        """Shape (batch, sides): the set is normals·a ≤ offsets."""
        own = np.broadcast_to(self._bound.of(states), (len(states), len(self._matrix)))
        low, high = super().bounds(states)
        return np.concatenate([own, high, -low], axis=1) / self._lengths


def nearest_within(normals: Floats, offsets: Floats, points: Floats) -> Floats:
    """The nearest x with normals·x ≤ offsets, row by row. It is arbitrary where there is none.

    This is Lawson and Hanson's least-distance programme: one non-negative least-squares problem.
    """
    from scipy.optimize import nnls

    over = points @ normals.T - offsets
    scales = over.max(axis=1)
    system = np.concatenate([-normals.T, np.empty((1, len(normals)))])
    target = np.eye(len(system))[-1]
    nearest = points.copy()
    for row in (scales > 0).nonzero()[0]:
        system[-1] = over[row] / scales[row]
        residual = system @ nnls(system, target, maxiter=30 * len(normals))[0] - target
        if residual[-1] < 0:
            nearest[row] -= scales[row] / residual[-1] * residual[:-1]
    return nearest
