"""Ways to patrol that need no training. None of them heeds a no-fly zone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tightrope.envs.baselines import Rule
from tightrope.envs.surveillance.hexes import BEARINGS
from tightrope.envs.surveillance.task import Surveillance


def random(task: Surveillance, rng: np.random.Generator) -> Rule:
    return lambda _: rng.uniform(-np.pi, np.pi, task.places.shape)


def greedy(task: Surveillance, rng: np.random.Generator) -> Rule:
    """Towards the neighbour that reads lowest."""

    def lowest(observations: NDArray[Any]) -> NDArray[Any]:
        neighbours = observations.reshape(*task.places.shape, -1)[..., 1:7]
        return BEARINGS[neighbours.argmin(axis=2)]

    return lowest


def tour(task: Surveillance, rng: np.random.Generator) -> Rule:
    """At the centre of the next hex on a round of them all. It knows where it is."""
    hexes, order = task.hexes, task.hexes.tour()
    following = np.empty_like(hexes.centres)
    following[order] = hexes.centres[np.roll(order, -1)]
    return lambda _: np.angle(following[hexes.at(task.places)] - task.places)
