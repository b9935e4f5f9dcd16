"""The actor and the two critics, stacked so that one matrix product serves all three."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tightrope.algorithms.maths import mlp
from tightrope.algorithms.maths.arrays import Array

ACTOR = 0
#: The reward critic, then the cost critic. A critic's value is its first output.
CRITICS = slice(1, 3)


class Networks:
    """Views into `flat`, which has one row for each network, and `log_std` at the end of a row."""

    def __init__(self, flat: Array, sizes: Sequence[int]) -> None:
        self.flat = flat
        self.sizes = sizes
        self.layers = mlp.layers_of(flat, sizes)
        self.actor = [layer[ACTOR] for layer in self.layers]
        self.critics = [layer[CRITICS] for layer in self.layers]
        self.log_std = flat[ACTOR, mlp.weight_count(sizes) :, None]


def initial_weights(
    sizes: Sequence[int], log_std: float, rng: np.random.Generator
) -> NDArray[np.float32]:
    """Orthogonal layers and zero biases. The small last layer starts the policy near uniform."""
    networks = Networks(np.zeros((3, mlp.weight_count(sizes) + sizes[-1]), np.float32), sizes)
    *hidden, last = networks.layers
    for layer in hidden:
        for weights in layer[..., :-1]:
            weights[:] = math.sqrt(2) * mlp.orthogonal(rng, *weights.shape)
    last[ACTOR, :, :-1] = 0.01 * mlp.orthogonal(rng, sizes[-1], sizes[-2])
    for weights in last[CRITICS, :1, :-1]:
        weights[:] = mlp.orthogonal(rng, 1, sizes[-2])
    networks.log_std[:] = log_std
    return networks.flat
