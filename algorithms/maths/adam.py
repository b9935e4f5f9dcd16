"""Adam (Kingma and Ba, 2015) and gradient clipping, in place on flat arrays."""

from tightrope.algorithms.maths.arrays import Array, namespace

BETA1 = 0.9
BETA2 = 0.999
EPSILON = 1e-8


def clip_rows(gradient: Array, max_norm: float) -> None:
    """Shrink each row of `gradient`, one network's, to a norm of at most `max_norm`."""
    xp = namespace(gradient)
    norms = xp.sqrt(gradient[:, None, :] @ gradient[:, :, None])[:, 0]
    gradient *= max_norm / norms.clip(max_norm, None)


def adam_step(
    weights: Array, gradient: Array, mean: Array, square: Array, *, count: int, lr: float
) -> None:
    """The `count`-th update: w ← w − lr·m̂ / (√v̂ + ε). `mean` and `square` are m and v."""
    xp = namespace(weights)
    mean += (1 - BETA1) * (gradient - mean)
    square += (1 - BETA2) * (gradient * gradient - square)
    correction = (1 - BETA2**count) ** 0.5
    step_size = lr * correction / (1 - BETA1**count)
    weights -= step_size * mean / (xp.sqrt(square) + EPSILON * correction)
