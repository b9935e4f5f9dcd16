"""The radial map from the cube [−1, 1]ⁿ onto a convex set, an exact bijection.

With d = scale·v, the point v goes to centre + ρ·d, where ρ = ‖v‖∞ / gauge(d). So the cube's faces
go to the set's boundary. ρ depends only on v's direction, so the determinant is ρⁿ·Π scale.
"""

from collections.abc import Callable

import numpy as np

from tightrope.envs.constraints.base import Constraint, Floats

#: The image stops this share short of the boundary, which leaves room to round to float32.
MARGIN = 5e-6
#: The step of the finite differences, as a share of ‖v‖∞.
NUDGE = 1e-6


class Gauge:
    """The map for a batch of states. Points are (batch, entries)."""

    def __init__(self, constraint: Constraint, scale: Floats, states: Floats) -> None:
        self._constraint, self._scale, self._states = constraint, scale, states
        centres = constraint.centre(states)
        assert centres is not None
        self._centres = centres

    def push(self, points: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The actions, and a function from ∂loss/∂actions to ∂loss/∂points for the first rows."""
        ratios = self._ratios(points, self._centres, self._states)

        def backward(by_actions: Floats) -> Floats:
            count, entries = by_actions.shape
            own, ratio = points[:count], ratios[:count, None]
            step = NUDGE * np.maximum(np.abs(own).max(axis=1), 1e-30)
            # Laid out (entries, nudged entry, batch), where the sums over entries are fastest.
            nudged = (own.T[:, None] + np.eye(entries)[:, :, None] * step).reshape(entries, -1).T
            centres, states = (
                np.tile(a[:count].T, entries).T for a in (self._centres, self._states)
            )
            slopes = (
                self._ratios(nudged, centres, states).reshape(entries, count) - ratio.T
            ) / step
            by_offsets = by_actions * self._scale
            return ratio * by_offsets + slopes.T * (by_offsets * own).sum(axis=1, keepdims=True)

        return self._centres + ratios[:, None] * self._scale * points, backward

    def pull(self, actions: Floats) -> tuple[Floats, Floats]:
        """The inverse of `push`, and log |det ∂points/∂actions| for each row."""
        along = (actions - self._centres) / self._scale
        ratios = self._ratios(along, self._centres, self._states)
        log_det = -len(self._scale) * np.log(ratios) - np.log(self._scale).sum()
        return along / ratios[:, None], log_det

    def _ratios(self, points: Floats, centres: Floats, states: Floats) -> Floats:
        # The origin has no direction, so it takes the diagonal's.
        points = points + 1e-40
        gauges = self._constraint.gauge(self._scale * points, centres, states)
        return (1 - MARGIN) * np.abs(points).max(axis=1) / gauges
