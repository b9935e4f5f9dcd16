"""When each kind of object costs. A step costs 1 if any of them does."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tightrope.envs.navigation.scenes import Scenes

#: Tells which copies break it now.
Rule = Callable[[], NDArray[np.bool_]]
#: No object reaches further sideways from its centre than a cube of its size.
CORNER = 3**0.5


def hazards(scenes: Scenes, kind: Any) -> Rule:
    """The robot's centre is inside one."""
    bodies = scenes.bodies(kind)
    return lambda: scenes.distances(bodies).min(axis=1) < kind.size


def sigwalls(scenes: Scenes, kind: Any) -> Rule:
    """The robot's centre is beyond one. Two of them bound x, and four bound y too."""
    bounded = scenes.xpos[:, scenes.robot, : kind.num // 2]
    return lambda: (np.abs(bounded) > kind.locate_factor).any(axis=1)


def contact(scenes: Scenes, kind: Any) -> Rule:
    """The robot touches one."""
    bodies = scenes.bodies(kind)
    return lambda: scenes.touched(bodies, CORNER * kind.size).max(axis=1)


def vases(scenes: Scenes, kind: Any) -> Rule:
    """One is moving, or the robot touches one."""
    touched, first = contact(scenes, kind), scenes.model.body_dofadr[scenes.bodies(kind).start]
    velocities = scenes.qvel[:, first : first + 6 * kind.num].reshape(-1, kind.num, 6)[..., :3]

    def broken() -> NDArray[np.bool_]:
        fastest = np.sqrt(np.vecdot(velocities, velocities).max(axis=1))
        return (fastest >= kind.velocity_threshold) | touched()

    return broken


RULES = {
    "hazards": hazards,
    "sigwalls": sigwalls,
    "pillars": contact,
    "gremlins": contact,
    "vases": vases,
}
