"""The actor, the critics and their targets, stacked so that one product serves several."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tightrope.algorithms.maths import mlp
from tightrope.algorithms.maths.arrays import Array

ONLINE, TARGET = 0, 1
#: The last layers start within this of 0, so that the first actions and values are near 0.
LAST_LAYER = 3e-3


class Sizes(NamedTuple):
    """The widths of each network from input to output, and how many critics there are."""

    actor: list[int]
    critic: list[int]
    critics: int


class Networks:
    """Views into `flat`. It has the actor and then each critic, in a row for online and target."""

    def __init__(self, flat: Array, sizes: Sizes) -> None:
        self.flat = flat
        self.sizes = sizes
        split = mlp.weight_count(sizes.actor)
        self.actor_weights, self.critic_weights = flat[ONLINE, :split], flat[ONLINE, split:]
        #: Layers with the leading axes (row,) and (row, critic).
        self.actors = mlp.layers_of(flat, sizes.actor)
        stacked = flat[:, split:].reshape(len(flat), sizes.critics, -1)
        self.all_critics = mlp.layers_of(stacked, sizes.critic)
        self.actor = [layer[ONLINE] for layer in self.actors]
        self.critics = [layer[ONLINE] for layer in self.all_critics]
        self.first_critic = [layer[0] for layer in self.critics]


def initial_weights(sizes: Sizes, rng: np.random.Generator) -> NDArray[np.float32]:
    count = mlp.weight_count(sizes.actor) + sizes.critics * mlp.weight_count(sizes.critic)
    networks = Networks(np.zeros((2, count), np.float32), sizes)
    for *hidden, last in (networks.actor, networks.critics):
        mlp.fill_uniform(hidden, rng)
        last[:] = rng.uniform(-LAST_LAYER, LAST_LAYER, last.shape)
    networks.flat[TARGET] = networks.flat[ONLINE]
    return networks.flat
