"""The uniform distribution on [−1, 1], softened at its edge so that it has a gradient.

It is convolved with a logistic of scale s: p(z) = ½·[σ((z + 1) / s) − σ((z − 1) / s)].
"""

import numpy as np
from numpy.typing import NDArray

from tightrope.algorithms.maths.arrays import Array, namespace


def log_density(latents: NDArray[np.floating], softening: float) -> NDArray[np.float64]:
    """log p(z), for each entry."""
    beyond = np.logaddexp(0, (latents - 1) / softening) + np.logaddexp(
        0, (-latents - 1) / softening
    )
    return np.log(-np.expm1(-2 / softening) / 2) - beyond


def log_density_slope(latents: Array, softening: float) -> Array:
    """d log p(z) / dz."""
    xp, rate = namespace(latents), 0.5 / softening
    return -rate * (xp.tanh(rate * (latents + 1)) + xp.tanh(rate * (latents - 1)))
