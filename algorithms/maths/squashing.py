"""From a deterministic actor's outputs u to the cube [−1, 1]ⁿ. Arrays are (..., rows, batch).

An entry of the cube is tanh(u), unless it is an angle, as a share of π, under one of these:

    sincos    atan2(tanh u, tanh u′) / π
    vector    atan2(u, u′) / π

Each such angle's u′ is a further output, after the first n.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tightrope.algorithms.maths.arrays import Array, namespace
from tightrope.algorithms.maths.distributions import Gaussian

Heading = Literal["angle", "sincos", "vector"]
#: Beyond this, the slope of tanh is under 2% of its slope at 0.
SATURATED = 0.99
#: Keeps the slope of atan2 finite at the origin.
TINY = 1e-12


def wrapped(shares: Array) -> Array:
    """Shares of π, brought into [−1, 1] by whole turns."""
    return shares - 2 * namespace(shares).round(shares / 2)


class Squashed:
    """The cube's point, plus normal noise. Paired angles wrap round, and the rest is clipped."""

    noise = staticmethod(Gaussian.noise)

    def __init__(self, angles: Sequence[int] = (), heading: Heading = "angle") -> None:
        self.heading = heading
        #: The angles that take two outputs.
        self.paired = [] if heading == "angle" else list(angles)

    def sample(self, outputs: Array, std: Array, noise: Array) -> Array:
        """Shape (batch, n)."""
        return self.bounded(self.cube(outputs) + std * noise).T

    def cube(self, outputs: Array) -> Array:
        xp = namespace(outputs)
        squashed = xp.tanh(outputs)
        if not self.paired:
            return squashed
        sines, cosines = self._pairs(squashed if self.heading == "sincos" else outputs)
        squashed[..., self.paired, :] = xp.arctan2(sines, cosines) / math.pi
        return squashed[..., : -len(self.paired), :]

    def bounded(self, points: Array) -> Array:
        if self.paired:
            points[self.paired] = wrapped(points[self.paired])
        return points.clip(-1, 1)

    def backward(self, outputs: Array, by_cube: Array) -> Array:
        """∂loss/∂outputs, given ∂loss/∂cube. Both are (rows, batch)."""
        xp = namespace(outputs)
        squashed = xp.tanh(outputs)
        slopes = 1 - squashed**2
        if not self.paired:
            return by_cube * slopes
        if self.heading == "vector":
            squashed = outputs
            slopes[self.paired] = slopes[len(by_cube) :] = 1
        sines, cosines = self._pairs(squashed)
        by_angle = by_cube[self.paired] / (math.pi * (sines**2 + cosines**2 + TINY))
        by_squashed = xp.concatenate([by_cube, -sines * by_angle])
        by_squashed[self.paired] = cosines * by_angle
        return by_squashed * slopes

    def saturation(self, outputs: NDArray[Any]) -> NDArray[np.float64]:
        """Shape (batch,): the share of the cube's entries at which tanh has all but lost its slope.

        Each output of a sincos pair is half of its entry. A vector has no tanh, and counts if the
        tanh of its length would.
        """
        flat = 1.0 * (np.abs(np.tanh(outputs)) > SATURATED)
        if not self.paired:
            return flat.mean(axis=0)
        if self.heading == "vector":
            flat[self.paired] = np.tanh(np.hypot(*self._pairs(outputs))) > SATURATED
        else:
            flat[self.paired] = np.mean(self._pairs(flat), axis=0)
        return flat[: -len(self.paired)].mean(axis=0)

    def _pairs(self, rows: Array) -> tuple[Array, Array]:
        return rows[..., self.paired, :], rows[..., -len(self.paired) :, :]
