"""What the MuJoCo tasks share: the model, the stepping and exact snapshots."""

from collections.abc import Sequence
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import mujoco
import numpy as np
from numpy.typing import NDArray

from tightrope.envs.batching.task import RandomStreams, Task

if TYPE_CHECKING:
    from tightrope.envs.pictures.canvas import Canvas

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


def exact_state(data: mujoco.MjData) -> NDArray[np.float64]:
    """MuJoCo's own state, for `mj_setState` with `EXACT_STATE`."""
    state = np.empty(mujoco.mj_stateSize(data.model, EXACT_STATE))
    mujoco.mj_getState(data.model, data, state, EXACT_STATE)
    return state


class MujocoTask(Task):
    """Copies of one robot. Only the physics call is made copy by copy.

    `derived` names the fields of MjData that a step leaves behind for the next one or for the
    observation, beyond MuJoCo's own state.
    """

    def __init__(self, xml: str, size: int, frames: int, derived: Sequence[str]) -> None:
        self.size, self._frames = size, frames
        self.model = load_model(xml)
        self.step_seconds = self.model.opt.timestep * frames
        self.datas = [mujoco.MjData(self.model) for _ in range(size)]
        self._streams = RandomStreams(size)
        self._derived = derived
        self._attach_views()
        low, high = self.model.actuator_ctrlrange.astype(np.float32).T
        self.action_space = gym.spaces.Box(low, high)
        self.observation_space = gym.spaces.Box(
            -np.inf, np.inf, self.observe().shape[1:], np.float64
        )

    @property
    def simulator(self) -> dict[str, str]:
        return {"mujoco": mujoco.__version__}

    @property
    def exposed(self) -> dict[str, Any]:
        return {"model": self.model, "data": self.datas[0]}

    def get_state(self) -> dict[str, Any]:
        physics = np.array([exact_state(data) for data in self.datas])
        derived = {field: self._gather(field) for field in self._derived}
        return {"physics": physics, "derived": derived, "streams": self._streams.get_state()}

    def set_state(self, state: dict[str, Any]) -> None:
        for data, row in zip(self.datas, state["physics"], strict=True):
            mujoco.mj_setState(self.model, data, row, EXACT_STATE)
        for field, rows in state["derived"].items():
            for view, row in zip(self._views[field], rows, strict=True):
                view[:] = row
        self._streams.set_state(state["streams"])

    def draw(self, canvas: Canvas) -> bool:
        from tightrope.envs.pictures.bodies import draw_bodies

        draw_bodies(canvas, self.model, self.datas[0])
        return True

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """The views of a copy must be into its own memory."""
        vars(self).update(attributes)
        self._attach_views()

    def _attach_views(self) -> None:
        self._views = {
            field: [getattr(data, field) for data in self.datas]
            for field in ("ctrl", "qpos", "qvel", *self._derived)
        }

    def _simulate(self, actions: NDArray[Any]) -> NDArray[np.float64]:
        """Hold the actions for one step's frames. Returns the squared length of each."""
        model, frames = self.model, self._frames
        actions = actions.astype(np.float64).reshape(self.size, model.nu)
        for data, control, action in zip(self.datas, self._views["ctrl"], actions, strict=True):
            control[:] = action
            mujoco.mj_step(model, data, frames)
        return (actions * actions).sum(axis=1)

    def _gather(self, field: str) -> NDArray[np.float64]:
        return np.array(self._views[field])
