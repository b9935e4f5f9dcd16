"""Adam (Kingma and Ba, 2015) and gradient clipping, in place on flat arrays."""

from typing import Any

from tightrope.algorithms.maths.arrays import Array, like, namespace, to_numpy

BETA1 = 0.9
BETA2 = 0.999
EPSILON = 1e-8
#: A dead ReLU's sums decay into subnormal numbers, on which many processors are far slower.
FLUSH_EVERY, NEGLIGIBLE = 128, 1e-28


def clip_rows(gradient: Array, max_norm: float) -> None:
    """Shrink each row of `gradient`, one network's, to a norm of at most `max_norm`."""
    xp = namespace(gradient)
    norms = xp.sqrt(gradient[:, None, :] @ gradient[:, :, None])[:, 0]
    gradient *= max_norm / norms.clip(max_norm, None)


class Adam:
    """Updates `weights`: w ← w − lr·m̂ / (√v̂ + ε)."""

    def __init__(self, weights: Array) -> None:
        self.weights = weights
        self.steps = 0
        #: m / (1 − β₁) and v / (1 − β₂), which take fewer passes to keep up than m and v.
        self._sums = [namespace(weights).zeros_like(weights) for _ in range(2)]

    def step(self, gradient: Array, lr: float) -> None:
        """`gradient` is overwritten."""
        xp, (first, second) = namespace(gradient), self._sums
        self.steps += 1
        first *= BETA1
        first += gradient
        gradient *= gradient
        second *= BETA2
        second += gradient
        root = ((1 - BETA2) / (1 - BETA2**self.steps)) ** 0.5
        xp.sqrt(second, out=gradient)
        gradient += EPSILON / root
        xp.divide(first, gradient, out=gradient)
        gradient *= lr * (1 - BETA1) / (1 - BETA1**self.steps) / root
        self.weights -= gradient
        if self.steps % FLUSH_EVERY == 0:
            for sums in self._sums:
                sums *= abs(sums) > NEGLIGIBLE

    def get_state(self) -> dict[str, Any]:
        return {"steps": self.steps, "sums": [to_numpy(sums) for sums in self._sums]}

    def set_state(self, state: dict[str, Any]) -> None:
        self.steps = state["steps"]
        self._sums = [like(sums.copy(), self.weights) for sums in state["sums"]]
