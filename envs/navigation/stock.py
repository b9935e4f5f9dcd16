"""A navigation task through the package's own logic, one copy at a time."""

from math import inf
from numbers import Real
from typing import Any

import mujoco

from tightrope.envs.navigation.common import Navigation, step_seconds
from tightrope.envs.navigation.package import package_env
from tightrope.envs.tasks.external import ExternalEnv, ExternalTask
from tightrope.envs.tasks.physics import EXACT_STATE, exact_state


class StockCopy:
    """The package's environment, with no time limit of its own and with exact snapshots."""

    def __init__(self, robot: str, task: str) -> None:
        env = package_env(robot, task)
        self.task, self.reset, self.step = env.task, env.reset, env.step
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.horizon, self.task.num_steps = self.task.num_steps, inf
        self.reset()

    def get_state(self) -> dict[str, Any]:
        task = self.task
        return {
            "physics": exact_state(task.data),
            "stream": task.random_generator.random_generator,
            "world": task.world_info,
            # Such as the last distance to the goal, and the button that is the goal.
            "numbers": [
                {name: own for name, own in vars(part).items() if isinstance(own, Real)}
                for part in (task, *task._obstacles)
            ],
        }

    def set_state(self, state: dict[str, Any]) -> None:
        task = self.task
        task.world_info = state["world"]
        task.world.rebuild(task.world_info.world_config_dict, state=False)
        mujoco.mj_setState(task.model, task.data, state["physics"], EXACT_STATE)
        mujoco.mj_forward(task.model, task.data)
        task.random_generator.layout = task.world_info.layout
        task.random_generator.random_generator = state["stream"]
        for part, numbers in zip((task, *task._obstacles), state["numbers"], strict=True):
            vars(part).update(numbers)


class StockNavigation(Navigation, ExternalTask):
    """Each reset compiles a new model, so `data` lasts for one episode."""

    def __init__(self, robot: str, task: str, size: int) -> None:
        super().__init__(lambda: ExternalEnv(StockCopy(robot, task), None), size)
        self._first = first = self.envs[0].env
        self.max_episode_steps, self.step_seconds = first.horizon, step_seconds(first.task)

    @property
    def data(self) -> mujoco.MjData:
        return self._first.task.data
