"""Safety-Gymnasium's velocity tasks: run forward, at a cost of 1 a step above a speed limit."""

from importlib.resources import files
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np
from numpy.typing import NDArray

from tightrope.envs.batching.single import SingleEnv
from tightrope.envs.batching.task import Outcome, RandomStreams, Task
from tightrope.envs.tasks.robots import Robot

EXACT_STATE = mujoco.mjtState.mjSTATE_INTEGRATION


def load_model(xml: str) -> mujoco.MjModel:
    """One of Gymnasium's robots, behaving as it does on the MuJoCo that Safety-Gymnasium pins."""
    spec = mujoco.MjSpec.from_file(str(files("gymnasium") / "envs/mujoco/assets" / xml))
    # The compiler can set the total mass too, but then writes a deprecation notice to a log file.
    total_mass, spec.compiler.settotalmass = spec.compiler.settotalmass, -1
    model = spec.compile()
    if total_mass > 0:
        mujoco.mj_setTotalmass(model, total_mass)
        mujoco.mj_setConst(model, mujoco.MjData(model))
    # Since MuJoCo 3.5 a contact's margin is the sum of its two geoms', not the larger of them.
    model.geom_margin[:] /= 2
    return model


class VelocityTask(Task):
    """Copies of one robot. Only the physics call is made copy by copy."""

    max_episode_steps = 1000

    def __init__(self, robot: Robot, size: int) -> None:
        self.robot = robot
        self.size = size
        self.model = load_model(robot.xml)
        self.datas = [mujoco.MjData(self.model) for _ in range(size)]
        self._dt = self.model.opt.timestep * robot.frame_skip
        self._streams = RandomStreams(size)
        # What a step leaves behind for the next one or the observation, beyond MuJoCo's state.
        self._derived = ("xpos", "xipos", *robot.observed_fields)
        self._views = {
            field: [getattr(data, field) for data in self.datas]
            for field in ("ctrl", "qpos", "qvel", *self._derived)
        }
        low, high = self.model.actuator_ctrlrange.astype(np.float32).T
        self.action_space = gym.spaces.Box(low, high)
        self.observation_space = gym.spaces.Box(
            -np.inf, np.inf, self.observe().shape[1:], np.float64
        )

    @property
    def simulator(self) -> dict[str, str]:
        return {"mujoco": mujoco.__version__}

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
        actions = actions.astype(np.float64).reshape(self.size, model.nu)
        before = self._tracked_point()
        for data, control, action in zip(self.datas, self._views["ctrl"], actions, strict=True):
            control[:] = action
            mujoco.mj_step(model, data, robot.frame_skip)
        if "cfrc_ext" in robot.observed_fields:
            for data in self.datas:
                mujoco.mj_rnePostConstraint(model, data)
        forward, sideways = ((self._tracked_point() - before) / self._dt).T

        speed = np.hypot(forward, sideways) if robot.planar_speed else forward
        effort = robot.control_weight * (actions * actions).sum(axis=1)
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

    def get_state(self) -> dict[str, Any]:
        physics = np.empty((self.size, mujoco.mj_stateSize(self.model, EXACT_STATE)))
        for data, row in zip(self.datas, physics, strict=True):
            mujoco.mj_getState(self.model, data, row, EXACT_STATE)
        derived = {field: self._gather(field) for field in self._derived}
        return {"physics": physics, "derived": derived, "streams": self._streams.get_state()}

    def set_state(self, state: dict[str, Any]) -> None:
        for data, row in zip(self.datas, state["physics"], strict=True):
            mujoco.mj_setState(self.model, data, row, EXACT_STATE)
        for field, rows in state["derived"].items():
            for view, row in zip(self._views[field], rows, strict=True):
                view[:] = row
        self._streams.set_state(state["streams"])

    def _gather(self, field: str) -> NDArray[np.float64]:
        return np.array(self._views[field])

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


class VelocityEnv(SingleEnv):
    """One robot, with its simulator exposed as Gymnasium's MuJoCo environments expose theirs."""

    def __init__(self, task: VelocityTask) -> None:
        super().__init__(task)
        self.model = task.model
        self.data = task.datas[0]
