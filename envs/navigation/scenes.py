"""Copies of one of the package's scenes: compiled once, and laid out anew for each episode."""

from copy import copy, deepcopy
from math import cos, sin
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from tightrope.envs.navigation.package import package_env, scene_spec
from tightrope.envs.tasks.physics import frozen, thawed

#: A body that stays slower than this is not simulated until something touches it (m/s). A vase
#: costs from ten times this speed.
SLEEP_BELOW = 1e-5
#: The fields of MjData that are read after each step.
READ = ("sensordata", "xpos", "xmat", "qvel")


class Scenes:
    """The package's task, `stage`, draws every layout and goal, from each copy's random stream.

    The arrays named in `READ` have a row for each copy, and are refreshed in place.
    """

    sensordata: NDArray[np.float64]
    xpos: NDArray[np.float64]
    xmat: NDArray[np.float64]
    qvel: NDArray[np.float64]

    def __init__(self, robot: str, task: str, size: int) -> None:
        env = package_env(robot, task)
        env.reset(seed=0)
        self.stage, self.size = env.task, size
        self.model = _lean_model(self.stage)
        self.models = [copy(self.model) for _ in range(size)]
        self.datas = [mujoco.MjData(model) for model in self.models]
        self.robot = self.model.body("agent").id
        self._frames = self.stage.sim_conf.frameskip_binom_n
        self._streams = [np.random.RandomState() for _ in range(size)]
        # The steps taken, and the step up to which each stream has made the package's draws.
        self._steps, self._drawn = 0, [0] * size
        self._copies = [(own.model, own, own.ctrl) for own in self.datas]

        first = [getattr(self.datas[0], field) for field in READ]
        self._sources = [getattr(data, field).ravel() for data in self.datas for field in READ]
        self._read = np.empty((size, sum(own.size for own in first)))
        columns = np.split(self._read, np.cumsum([own.size for own in first[:-1]]), axis=1)
        for field, own, column in zip(READ, first, columns, strict=True):
            setattr(self, field, column.reshape(size, *own.shape))
        self._places = self.xpos[..., :2].view(complex)[..., 0]

        self._owners, built = self.model.body_rootid[self.model.geom_bodyid], self.stage.data
        offsets = np.linalg.norm(built.geom_xpos - built.xpos[self.robot], axis=1)
        # How far the robot extends from its centre. Turning a wheel does not change that.
        self._reach = (offsets + self.model.geom_rbound)[self._owners == self.robot].max()

    def bodies(self, kind: Any) -> slice:
        """The ids of one of the stage's kinds of object, such as `stage.hazards`."""
        first = self.model.body(f"{kind.name[:-1]}0" if hasattr(kind, "num") else kind.name).id
        return slice(first, first + getattr(kind, "num", 1))

    def reset(self, index: int, seed: int | None) -> None:
        if seed is not None:
            self._streams[index], self._drawn[index] = np.random.RandomState(seed), self._steps
        stage = self._staged(index)
        stage.world_info.layout = stage.random_generator.build_layout()
        config = stage._build_world_config(stage.world_info.layout)
        model, data = self.models[index], self.datas[index]
        self._place(
            model, "agent", (*config["agent_xy"], stage.agent.z_height), config["agent_rot"]
        )
        for name, body in (config["geoms"] | config["free_geoms"]).items():
            self._place(model, name, body["pos"], body["rot"])
        mujoco.mj_resetData(model, data)
        mujoco.mj_forward(model, data)
        self._draw_goal(index)

    def move_goal(self, index: int) -> bool:
        """False if there is no room for another."""
        self._staged(index).update_layout()
        try:
            self._draw_goal(index)
        except AssertionError:
            return False
        return True

    def step(self, actions: NDArray[Any]) -> None:
        """MuJoCo's own `Batch` is no faster, and cannot restore which bodies are asleep."""
        frames, step, forward = self._frames, mujoco.mj_step, mujoco.mj_forward
        for (model, data, control), action in zip(self._copies, actions, strict=True):
            control[...] = action
            step(model, data, frames)
            forward(model, data)
        self._steps += 1
        self._refresh()

    def touching(self, bodies: slice, radius: float) -> NDArray[np.bool_]:
        """Where the robot is in contact with one of those bodies, which reach that far sideways."""
        touched = self.nearest(bodies) < radius + self._reach
        for index in touched.nonzero()[0].tolist():
            pairs = self._owners[self.datas[index].contact.geom].tolist()
            others = (sum(pair) - self.robot for pair in pairs if self.robot in pair)
            touched[index] = any(bodies.start <= other < bodies.stop for other in others)
        return touched

    def nearest(self, bodies: slice) -> NDArray[np.float64]:
        """The distance over the floor from the robot's centre to the nearest of theirs."""
        return np.abs(self._places[:, bodies] - self._places[:, self.robot, None]).min(axis=1)

    def get_state(self) -> dict[str, Any]:
        return {
            "physics": [frozen(data) for data in self.datas],
            "streams": deepcopy(self._streams),
            "undrawn": [self._steps - drawn for drawn in self._drawn],
        }

    def set_state(self, state: dict[str, Any]) -> None:
        for model, data, saved in zip(self.models, self.datas, state["physics"], strict=True):
            own = thawed(saved)
            for field in ("body_pos", "body_quat", "qpos0"):
                getattr(model, field)[:] = getattr(own.model, field)
            mujoco.mj_copyData(data, model, own)
        self._streams = deepcopy(state["streams"])
        self._drawn = [self._steps - undrawn for undrawn in state["undrawn"]]
        self._refresh()

    def _staged(self, index: int) -> Any:
        """The stage, turned to one copy."""
        stage, stream = self.stage, self._streams[index]
        # The package draws the number of frames at every step, though it is always the same.
        stream.binomial(self._frames, 1.0, self._steps - self._drawn[index])
        self._drawn[index] = self._steps
        stage.random_generator.random_generator = stream
        stage.world.engine.update(self.models[index], self.datas[index])
        return stage

    def _draw_goal(self, index: int) -> None:
        self.stage.update_world()
        if hasattr(self.stage, "goal"):
            # While sleep is on, MuJoCo places fixed bodies only at a reset.
            data = self.datas[index]
            data.body("goal").xpos = data.geom("goal").xpos = self.models[index].body("goal").pos
        self._refresh()

    def _refresh(self) -> None:
        np.concatenate(self._sources, out=self._read.ravel())

    @staticmethod
    def _place(model: mujoco.MjModel, name: str, position: Any, heading: float) -> None:
        body, turn = model.body(name), (cos(heading / 2), 0, 0, sin(heading / 2))
        body.pos, body.quat = position, turn
        if body.dofnum[0] == 6:
            model.joint(body.jntadr[0]).qpos0 = (*position, *turn)


def _lean_model(stage: Any) -> mujoco.MjModel:
    """The stage's scene, without the work that changes no observation, reward or cost."""
    spec = scene_spec(stage.world.xml_string)
    spec.option.enableflags |= mujoco.mjtEnableBit.mjENBL_SLEEP
    spec.option.sleep_tolerance = SLEEP_BELOW
    for sensor in spec.sensors:
        if sensor.name not in stage.obs_info.obs_space_dict.spaces:
            spec.delete(sensor)
    # A robot on slides stays exactly level with the floor, whose contact never pushes.
    if any(joint.type == mujoco.mjtJoint.mjJNT_SLIDE for joint in spec.joints):
        spec.add_exclude(bodyname1="world", bodyname2="agent")
    return spec.compile()
