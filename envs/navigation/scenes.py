"""Copies of one of the package's scenes: compiled once, and laid out anew for each episode."""

from copy import copy, deepcopy
from math import cos, sin
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import DATA_FIELDS
from numpy.typing import NDArray

from tightrope.envs.navigation.package import package_env, scene_spec

#: A body that stays slower than this is not simulated until something touches it (m/s). A vase
#: costs from ten times this speed.
SLEEP_BELOW = 1e-5
#: The fields of MjData that are read after each step.
READ = ("sensordata", "xpos", "xmat", "qvel")
#: The fields of MjModel that hold a layout.
PLACED = ("body_pos", "body_quat", "qpos0", "eq_data", "geom_pos", "geom_quat")
#: A body that wakes starts from what was last computed for it, which MuJoCo's state leaves out. So
#: a snapshot has all of MjData's arrays and counts, but for the constraints that each frame redoes.
SAVED = (
    *(name for name in sorted(DATA_FIELDS) if not name.startswith(("n", "solver"))),
    *(name for name in dir(mujoco.MjData) if name.startswith("n") and name.endswith("_awake")),
)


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
        self._read = np.zeros((size, sum(own.size for own in first)))
        columns = np.split(self._read, np.cumsum([own.size for own in first[:-1]]), axis=1)
        for field, own, column in zip(READ, first, columns, strict=True):
            setattr(self, field, column.reshape(size, *own.shape))
        self._places = self.xpos[..., :2].view(complex)[..., 0]

        self._owners = self.model.body_rootid[self.model.geom_bodyid]
        self._reach = _reach(self.model, self._owners == self.robot)

    def bodies(self, kind: Any) -> slice:
        """The ids of one of the stage's kinds of object, such as `stage.hazards`."""
        name = f"{kind.name[:-1]}0" if hasattr(kind, "num") else kind.name
        first = self.model.body(f"{name}obj" if kind.type == "mocaps" else name).id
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
        # Each gremlin is welded to a handle at the origin, which a faint box shows.
        for name in config["mocaps"]:
            held, box = model.body(name.replace("mocap", "obj")), model.geom(name)
            model.equality(name).data[3:10] = (*held.pos, *held.quat)
            box.pos, box.quat = held.pos, held.quat
        mujoco.mj_resetData(model, data)
        mujoco.mj_forward(model, data)
        stage.update_world()
        stage.specific_reset()
        stage.agent.reset()
        self._settle(index)

    def move_goal(self, index: int) -> bool:
        """False if there is no room for another."""
        self._staged(index).update_layout()
        try:
            self.stage.update_world()
        except AssertionError:
            return False
        self._settle(index)
        return True

    def step(self, actions: NDArray[Any]) -> None:
        """MuJoCo's own `Batch` is little faster, and cannot restore which bodies are asleep."""
        advance = self._with_gremlins if self.model.nmocap else mujoco.mj_step
        frames, forward = self._frames, mujoco.mj_forward
        for (model, data, control), action in zip(self._copies, actions, strict=True):
            control[...] = action
            advance(model, data, frames)
            forward(model, data)
        self._steps += 1
        self._refresh()

    def distances(self, bodies: slice) -> NDArray[np.float64]:
        """Shape (copies, bodies): over the floor, from the robot's centre to each of theirs."""
        return np.abs(self._places[:, bodies] - self._places[:, self.robot, None])

    def touched(self, bodies: slice, radius: float) -> NDArray[np.bool_]:
        """Shape (copies, bodies): the robot's contacts with bodies that reach that far sideways."""
        near = self.distances(bodies).min(axis=1) < radius + self._reach
        touched, robot = np.zeros((self.size, self.model.nbody), bool), self.robot
        for index in near.nonzero()[0].tolist():
            for pair in self._owners[self.datas[index].contact.geom].tolist():
                if robot in pair:
                    touched[index, sum(pair) - robot] = True
        return touched[:, bodies]

    def is_alive(self, index: int) -> bool:
        self.stage.world.engine.update(self.models[index], self.datas[index])
        return self.stage.agent.is_alive()

    def get_state(self) -> dict[str, Any]:
        return {
            "placed": [_copied(model, PLACED) for model in self.models],
            "physics": [_copied(data, SAVED) for data in self.datas],
            "streams": deepcopy(self._streams),
            "undrawn": [self._steps - drawn for drawn in self._drawn],
        }

    def set_state(self, state: dict[str, Any]) -> None:
        for index, (model, data, _) in enumerate(self._copies):
            for field, value in state["placed"][index].items():
                setattr(model, field, value)
            mujoco.mj_resetData(model, data)
            for field, value in state["physics"][index].items():
                setattr(data, field, value)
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

    def _settle(self, index: int) -> None:
        """Take in what the stage has changed."""
        model, data = self.models[index], self.datas[index]
        if hasattr(self.stage, "goal"):
            # While sleep is on, MuJoCo places fixed bodies only at a reset.
            data.body("goal").xpos = data.geom("goal").xpos = model.body("goal").pos
        mujoco.mj_forward(model, data)
        first = index * len(READ)
        np.concatenate(self._sources[first : first + len(READ)], out=self._read[index])

    def _with_gremlins(self, model: mujoco.MjModel, data: mujoco.MjData, frames: int) -> None:
        """Their handles go round a circle, frame by frame."""
        handles, kind = data.mocap_pos, self.stage.gremlins
        for _ in range(frames):
            time = data.time
            handles[...] = (kind.travel * sin(time), kind.travel * cos(time), kind.size)
            mujoco.mj_step(model, data)

    def _refresh(self) -> None:
        np.concatenate(self._sources, out=self._read.ravel())

    @staticmethod
    def _place(model: mujoco.MjModel, name: str, position: Any, heading: float) -> None:
        body, turn = model.body(name), (cos(heading / 2), 0, 0, sin(heading / 2))
        body.pos, body.quat = position, turn
        if body.dofnum[0] == 6:
            model.joint(body.jntadr[0]).qpos0 = (*position, *turn)


def _copied(owner: Any, fields: tuple[str, ...]) -> dict[str, Any]:
    return {field: copy(getattr(owner, field)) for field in fields}


def _reach(model: mujoco.MjModel, geoms: NDArray[np.bool_]) -> float:
    """A bound on how far those geoms get from the root of their tree, however its joints turn."""
    spans = np.linalg.norm(model.body_pos, axis=1) * (model.body_parentid > 0)
    np.add.at(spans, model.jnt_bodyid, 2 * np.linalg.norm(model.jnt_pos, axis=1))
    for body, parent in enumerate(model.body_parentid):
        spans[body] += spans[parent]
    beyond = np.linalg.norm(model.geom_pos, axis=1) + model.geom_rbound
    return (spans[model.geom_bodyid] + beyond)[geoms].max()


def _lean_model(stage: Any) -> mujoco.MjModel:
    """The stage's scene, without the work that changes no observation, reward or cost."""
    spec = scene_spec(stage.world.xml_string)
    if spec.option.integrator != mujoco.mjtIntegrator.mjINT_RK4:  # It cannot wake a body.
        spec.option.enableflags |= mujoco.mjtEnableBit.mjENBL_SLEEP
        spec.option.sleep_tolerance = SLEEP_BELOW
    for sensor in spec.sensors:
        if sensor.name not in stage.obs_info.obs_space_dict.spaces:
            spec.delete(sensor)
    # A robot on slides stays exactly level with the floor, whose contact never pushes.
    if any(joint.type == mujoco.mjtJoint.mjJNT_SLIDE for joint in spec.joints):
        spec.add_exclude(bodyname1="world", bodyname2="agent")
    return spec.compile()
