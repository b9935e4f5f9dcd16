"""Gymnasium's Reacher-v4: move a two-jointed arm's tip to a target."""

import mujoco
import numpy as np
from numpy.typing import NDArray

from tightrope.envs.batching.task import Outcome
from tightrope.envs.tasks.physics import MujocoTask

FRAMES = 2
TARGET_RADIUS = 0.2
FINGERTIP, TARGET = 3, 4


class Reacher(MujocoTask):
    """Reward is −distance − ‖action‖², with the distance taken before the step."""

    max_episode_steps = 50

    def __init__(self, size: int) -> None:
        super().__init__("reacher.xml", size, FRAMES, ("xpos",))

    def reset(self, index: int, seed: int | None) -> None:
        model, data, rng = self.model, self.datas[index], self._streams.of(index, seed)
        mujoco.mj_resetData(model, data)
        data.qpos += rng.uniform(-0.1, 0.1, model.nq)
        data.qpos[2:] = TARGET_RADIUS
        while np.hypot(*data.qpos[2:]) >= TARGET_RADIUS:
            data.qpos[2:] = rng.uniform(-TARGET_RADIUS, TARGET_RADIUS, 2)
        data.qvel[:2] = rng.uniform(-0.005, 0.005, model.nv)[:2]
        mujoco.mj_forward(model, data)

    def step(self, actions: NDArray[np.floating]) -> Outcome:
        distance = np.linalg.norm(self._from_target(), axis=1)
        effort = self._simulate(actions)
        return Outcome(-distance - effort, np.zeros(self.size), np.zeros(self.size, bool))

    def observe(self) -> NDArray[np.float64]:
        qpos, speeds = self._gather("qpos"), self._gather("qvel")[:, :2]
        angles, target = qpos[:, :2], qpos[:, 2:]
        parts = [np.cos(angles), np.sin(angles), target, speeds, self._from_target()]
        return np.concatenate(parts, axis=1)

    def _from_target(self) -> NDArray[np.float64]:
        positions = self._gather("xpos")
        return positions[:, FINGERTIP] - positions[:, TARGET]
