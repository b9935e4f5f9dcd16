"""How an environment says that some of its actions are angles."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from tightrope.envs.errors import EnvError


class AngularBox(gym.spaces.Box):
    """A box in which each of `angles`, an index into the flat action, spans one full turn."""

    def __init__(self, box: gym.Space[Any], angles: Sequence[int]) -> None:
        if not isinstance(box, gym.spaces.Box):
            raise EnvError(f"angular_actions needs a Box of actions, not {box}")
        super().__init__(box.low, box.high, dtype=box.low.dtype.type)
        given, width = np.ravel(angles).tolist(), (box.high - box.low).ravel()
        for index in given:
            if not (type(index) is int and 0 <= index < width.size):
                raise EnvError(
                    f"angular_actions takes indices from 0 to {width.size - 1}, not {index!r}"
                )
            if not np.isclose(width[index], [2, 2 * np.pi, 360, 1], rtol=1e-3).any():
                raise EnvError(
                    f"angular_actions: action {index} spans {width[index]:g}, which is no full "
                    "turn. Its bounds must be 2π, 360, 2 or 1 apart, and mean the same direction"
                )
        self.angles = sorted(set(given))


def angles_of(space: gym.Space[Any]) -> list[int]:
    return space.angles if isinstance(space, AngularBox) else []
