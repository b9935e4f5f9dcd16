"""What a robot observes, for every copy at once."""

import numpy as np
from gymnasium.spaces import flatdim
from numpy.typing import NDArray

from tightrope.envs.navigation.scenes import Scenes

BESIDE = np.array([-1, 0, 1]).reshape(3, 1, 1)


def lidar(
    offsets: NDArray[np.complex128], bins: int, reach: float
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The three bins that see an object at x + iy from the robot, and what each of them reads.

    The bin of its bearing reads 1 − distance / reach. The two beside it share as much between
    them, by how near the bearing is to each. `offsets` is (copies, objects).
    """
    bearing = np.arctan2(offsets.imag, offsets.real) * (bins / (2 * np.pi))
    own = np.floor(bearing)
    reading = 1 - np.abs(offsets) / reach
    ahead = (bearing - own) * reading
    return (own.astype(np.intp) + BESIDE) % bins, np.array((reading - ahead, reading, ahead))


def _rotation_forms() -> NDArray[np.float64]:
    """A quaternion (w, v) has the matrix (w² − v·v) I + 2 v vᵀ + 2 w [v]ₓ."""
    eye, forms = np.eye(3), np.zeros((4, 4, 3, 3))
    forms[0, 0] = eye
    forms[1:, 1:] = 2 * np.einsum("ar,bc->abrc", eye, eye) - np.multiply.outer(eye, eye)
    forms[0, 1:] = 2 * np.cross(eye[None], eye[:, None])
    return forms.reshape(16, 9)


ROTATION = _rotation_forms()


def rotations(quaternions: NDArray[np.float64]) -> NDArray[np.float64]:
    """Shape (copies, 9): each one's matrix, row by row."""
    return (quaternions[:, :, None] * quaternions[:, None]).reshape(-1, 16) @ ROTATION


class Senses:
    """Fills the package's observation space: sensors as they are, ball joints, and lidars."""

    def __init__(self, scenes: Scenes) -> None:
        self._scenes, stage = scenes, scenes.stage
        plain: list[tuple[int, int]] = []
        seen: list[tuple[int, int]] = []
        self._balls: list[tuple[slice, slice]] = []
        column = 0
        for name, space in stage.obs_info.obs_space_dict.items():
            width = flatdim(space)
            if name.endswith("_lidar"):
                kind = getattr(stage, name.removesuffix("_lidar"))
                seen += [(column, body) for body in np.r_[scenes.bodies(kind)]]
            else:
                start = scenes.model.sensor(name).adr[0]
                if name in stage.agent.sensor_info.ballquat_names:
                    self._balls.append((slice(column, column + width), slice(start, start + 4)))
                else:
                    plain += [(column + i, start + i) for i in range(width)]
            column += width
        self._shape = (scenes.size, column)
        self._columns, self._sensors = np.array(plain).T
        columns, self._bodies = np.array(seen, np.intp).reshape(-1, 2).T
        self._first_bins = np.arange(scenes.size)[:, None] * column + columns
        self._lidar = (stage.lidar_conf.num_bins, stage.lidar_conf.max_dist)
        # The lidar takes every object to lie on the floor.
        self._level = np.array([1.0, 1.0, 0.0])

    def observe(self) -> NDArray[np.float64]:
        scenes, observations = self._scenes, np.zeros(self._shape)
        observations[:, self._columns] = scenes.sensordata[:, self._sensors]
        for columns, sensor in self._balls:
            observations[:, columns] = rotations(scenes.sensordata[:, sensor])

        offsets = scenes.xpos[:, self._bodies] * self._level - scenes.xpos[:, scenes.robot, None]
        axes = scenes.xmat[:, scenes.robot].reshape(-1, 3, 3)[..., :2]
        bins, readings = lidar((offsets @ axes).view(complex)[..., 0], *self._lidar)
        np.maximum.at(observations.ravel(), (bins + self._first_bins).ravel(), readings.ravel())
        return observations
