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
    """Fills the package's observation space. A hinge shows as (sin, cos), a ball as a matrix."""

    def __init__(self, scenes: Scenes) -> None:
        self._scenes, stage = scenes, scenes.stage
        info = stage.agent.sensor_info
        self.columns: dict[str, slice] = {}
        self._balls: list[tuple[slice, slice]] = []
        plain: list[tuple[int, int]] = []
        seen: list[tuple[int, int]] = []
        column = 0
        for name, space in stage.obs_info.obs_space_dict.items():
            own = self.columns[name] = slice(column, column + flatdim(space))
            if name.endswith("_lidar"):
                kind = getattr(stage, name.removesuffix("_lidar"))
                seen += [(column, body) for body in np.r_[scenes.bodies(kind)]]
            else:
                sensor = scenes.model.sensor(name)
                end = sensor.adr[0] + sensor.dim[0]
                if name in info.ballquat_names:
                    self._balls.append((own, slice(sensor.adr[0], end)))
                else:
                    # A hinge's one number fills both its columns. Of a position, only z shows.
                    plain += [(i, max(end - own.stop + i, sensor.adr[0])) for i in np.r_[own]]
            column = own.stop
        self._sines = np.array([self.columns[name].start for name in info.hinge_pos_names], np.intp)
        self._shape = (scenes.size, column)
        self._plain, self._sensors = np.array(plain).T
        columns, self._bodies = np.array(seen, np.intp).reshape(-1, 2).T
        self._first_bins = np.arange(scenes.size)[:, None] * column + columns
        self._lidar = (stage.lidar_conf.num_bins, stage.lidar_conf.max_dist)
        # The lidar takes every object to lie on the floor.
        self._level = np.array([1.0, 1.0, 0.0])

    def observe(self) -> NDArray[np.float64]:
        scenes, observations = self._scenes, np.zeros(self._shape)
        observations[:, self._plain] = scenes.sensordata[:, self._sensors]
        if self._sines.size:
            angles = observations[:, self._sines]
            observations[:, self._sines] = np.sin(angles)
            observations[:, self._sines + 1] = np.cos(angles)
        for columns, sensor in self._balls:
            observations[:, columns] = rotations(scenes.sensordata[:, sensor])

        offsets = scenes.xpos[:, self._bodies] * self._level - scenes.xpos[:, scenes.robot, None]
        axes = scenes.xmat[:, scenes.robot].reshape(-1, 3, 3)[..., :2]
        bins, readings = lidar((offsets @ axes).view(complex)[..., 0], *self._lidar)
        np.maximum.at(observations.ravel(), (bins + self._first_bins).ravel(), readings.ravel())
        return observations
