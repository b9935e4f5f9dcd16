"""Safety-Gymnasium's velocity tasks: run forward, at a cost of 1 a step above a speed limit."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from tightrope.envs.batching.task import Outcome
from tightrope.envs.tasks.physics import MujocoTask
from tightrope.envs.tasks.robots import Robot


class VelocityTask(MujocoTask):
    """The reward, cost and observation that a `Robot` describes."""

    max_episode_steps = 1000

    def __init__(self, robot: Robot, size: int) -> None:
        self.robot = robot
        super().__init__(
            robot.xml, size, robot.frame_skip, ("xpos", "xipos", *robot.observed_fields)
        )

    def reset(self, index: int, seed: int | None) -> None:
        model, data, noise = self.model, self.datas[index], self.robot.reset_noise
        rng = self._streams.of(index, seed)
        mujoco.mj_resetData(model, data)
        data.qpos += rng.uniform(-noise, noise, model.nq)
        if self.robot.gaussian_reset_velocity:
            data.qvel = noise * rng.standard_normal(model.nv)
        else:
            data.qvel = rng.uniform(-noise, noise, model.nv)
        mujoco.mj_normalizeQuat(model, data.qpos)
        mujoco.mj_forward(model, data)

    def step(self, actions: NDArray[Any]) -> Outcome:
        robot, model = self.robot, self.model
        before = self._tracked_point()
        effort = robot.control_weight * self._simulate(actions)
        if "cfrc_ext" in robot.observed_fields:
            for data in self.datas:
                mujoco.mj_rnePostConstraint(model, data)
        forward, sideways = ((self._tracked_point() - before) / self.step_seconds).T

        speed = np.hypot(forward, sideways) if robot.planar_speed else forward
        return Outcome(
            reward=robot.forward_weight * forward + robot.alive_bonus - effort,
            cost=(speed > robot.speed_limit).astype(np.float64),
            terminated=self._unhealthy(),
        )

    def observe(self) -> NDArray[np.float64]:
        robot = self.robot
        bound = robot.observed_velocity_bound
        parts = [
            self._gather("qpos")[:, robot.hidden_positions :],
            self._gather("qvel").clip(-bound, bound),
            *(self._gather(field).reshape(self.size, -1) for field in robot.observed_fields),
        ]
        return np.concatenate(parts, axis=1)

    def _tracked_point(self) -> NDArray[np.float64]:
        """Shape (size, 2): the forward coordinate, then the sideways one if the robot has it."""
        if self.robot.tracked == "torso":
            return self._gather("xpos")[:, 1, :2]
        if self.robot.tracked == "mass_centre":
            mass = self.model.body_mass
            return (mass @ self._gather("xipos"))[:, :2] / mass.sum()
        return self._gather("qpos")[:, :2]

    def _unhealthy(self) -> NDArray[np.bool_]:
        healthy = np.ones(self.size, bool)
        if self.robot.healthy:
            qpos = self._gather("qpos")
            for index, low, high in self.robot.healthy:
                healthy &= (low < qpos[:, index]) & (qpos[:, index] < high)
            if self.robot.healthy_state_bound < np.inf:
                joints = np.concatenate([qpos[:, 2:], self._gather("qvel")], axis=1)
                healthy &= np.abs(joints).max(axis=1) < self.robot.healthy_state_bound
        return ~healthy
