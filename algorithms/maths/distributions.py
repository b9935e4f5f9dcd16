"""Action distributions. `outputs` are the actor's, of shape (actions, batch).

`log_std` has shape (actions, 1). A categorical distribution ignores it.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tightrope.algorithms.maths.arrays import Array, namespace


class Differentiated(NamedTuple):
    """A value for each sample, with its gradients by the outputs and by `log_std`."""

    value: Array
    by_outputs: Array
    by_log_std: Array | float


class Categorical:
    """A softmax over the outputs."""

    @staticmethod
    def noise(rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.float32]:
        return rng.gumbel(size=shape).astype(np.float32)

    @staticmethod
    def sample(outputs: Array, std: Array, noise: Array) -> Array:
        """Shape (batch,): the largest logit after adding Gumbel noise."""
        return (outputs + noise).argmax(0)

    @staticmethod
    def encode(actions: NDArray[Any], size: int) -> NDArray[Any]:
        """Samples as `log_prob` takes them: one-hot columns."""
        return np.arange(size)[:, None] == actions

    @staticmethod
    def log_prob(outputs: Array, log_std: Array, actions: Array) -> Differentiated:
        log_p, p = _softmax(outputs)
        return Differentiated((actions * log_p).sum(0), actions - p, 0.0)

    @staticmethod
    def entropy(outputs: Array, log_std: Array) -> Differentiated:
        log_p, p = _softmax(outputs)
        entropy = -(p * log_p).sum(0)
        return Differentiated(entropy, -p * (log_p + entropy), 0.0)


class Gaussian:
    """Independent normals around the outputs. Constant terms are left out of the densities."""

    @staticmethod
    def noise(rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.float32]:
        return rng.standard_normal(shape, np.float32)

    @staticmethod
    def sample(outputs: Array, std: Array, noise: Array) -> Array:
        """Shape (batch, actions)."""
        return (outputs + std * noise).T

    @staticmethod
    def encode(actions: NDArray[Any], size: int) -> NDArray[Any]:
        """Samples as `log_prob` takes them: columns."""
        return actions.T

    @staticmethod
    def log_prob(outputs: Array, log_std: Array, actions: Array) -> Differentiated:
        precision = namespace(outputs).exp(-log_std)
        z = (actions - outputs) * precision
        square = z * z
        return Differentiated(-0.5 * square.sum(0) - log_std.sum(), z * precision, square - 1)

    @staticmethod
    def entropy(outputs: Array, log_std: Array) -> Differentiated:
        return Differentiated(log_std.sum(), 0.0, 1.0)


class Uniform:
    """Any point of the cube, whatever the outputs."""

    @staticmethod
    def noise(rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.float32]:
        return 2 * rng.random(shape, np.float32) - 1

    @staticmethod
    def sample(outputs: Array, std: Array, noise: Array) -> Array:
        return noise.T


class Distribution(Protocol):
    """What a policy needs of one."""

    def noise(self, rng: np.random.Generator, shape: tuple[int, ...], /) -> NDArray[np.float32]: ...

    def sample(self, outputs: Array, std: Array, noise: Array, /) -> Array: ...


def _softmax(logits: Array) -> tuple[Array, Array]:
    xp = namespace(logits)
    shifted = logits - xp.amax(logits, 0)
    weights = xp.exp(shifted)
    total = weights.sum(0)
    return shifted - xp.log(total), weights / total
