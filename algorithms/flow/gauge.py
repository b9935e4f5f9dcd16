"""The radial map from the cube [−1, 1]ⁿ onto a convex set, an exact bijection.

With d = scale·v, the point v goes to centre + ρ·d, where ρ = ‖v‖∞ / gauge(d). So the cube's faces
go to the set's boundary. ρ depends only on v's direction, so the determinant is ρⁿ·Π scale.
"""

from collections.abc import Callable

import numpy as np

from tightrope.envs.constraints.base import Constraint, Floats
from tightrope.envs.constraints.numerical import NO_ROOM

#: The image stops this share short of the boundary, which leaves room to round to float32.
MARGIN = 5e-6
#: The step of the finite differences, as a share of ‖v‖∞.
NUDGE = 1e-6


class Gauge:
    """The map for a batch of states. Points are (batch, entries).

    The scale is narrowed to each state's bounds, so an entry with no room holds back no other.
    """

    def __init__(self, constraint: Constraint, scale: Floats, states: Floats) -> None:
        self._constraint, self._states = constraint, states
        centres = constraint.centre(states)
        assert centres is not None
        self._centres, self._scales = centres, np.broadcast_to(scale, centres.shape)
        if constraint.observed:
            low, high = constraint.bounds(states)
            self._scales = np.maximum(np.minimum(scale, (high - low) / 2), NO_ROOM)

    def push(self, points: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The actions, and a function from ∂loss/∂actions to ∂loss/∂points for the first rows."""
        given = self._scales, self._centres, self._states
        ratios = self._ratios(points, *given)

        def backward(by_actions: Floats) -> Floats:
            count, entries = by_actions.shape
            own, ratio = points[:count], ratios[:count, None]
            step = NUDGE * np.maximum(np.abs(own).max(axis=1), 1e-30)
            # Laid out (entries, nudged entry, batch), where the sums over entries are fastest.
            nudged = (own.T[:, None] + np.eye(entries)[:, :, None] * step).reshape(entries, -1).T
            repeated = (np.concatenate([a[:count].T] * entries, axis=1).T for a in given)
            slopes = (self._ratios(nudged, *repeated).reshape(entries, count) - ratio.T) / step
            by_offsets = by_actions * self._scales[:count]
            return ratio * by_offsets + slopes.T * (by_offsets * own).sum(axis=1, keepdims=True)

        return self._centres + ratios[:, None] * self._scales * points, backward

    def pull(self, actions: Floats) -> tuple[Floats, Floats]:
        """The inverse of `push`, and log |det ∂points/∂actions| for each row."""
        along = (actions - self._centres) / self._scales
        ratios = self._ratios(along, self._scales, self._centres, self._states)
        return along / ratios[:, None], -np.log(ratios[:, None] * self._scales).sum(axis=1)

    def _ratios(self, points: Floats, scales: Floats, centres: Floats, states: Floats) -> Floats:
        # The origin has no direction, so it takes the diagonal's.
        points = points + 1e-40
        gauges = self._constraint.gauge(scales * points, centres, states)
        return (1 - MARGIN) * np.abs(points).max(axis=1) / gauges
