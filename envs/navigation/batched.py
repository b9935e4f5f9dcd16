"""The fast path: a navigation task whose reward, cost and lidar cover all its copies at once."""

from math import inf
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from tightrope.envs.batching.task import Outcome
from tightrope.envs.errors import EnvError
from tightrope.envs.navigation.common import Navigation, step_seconds
from tightrope.envs.navigation.families import FAMILIES
from tightrope.envs.navigation.scenes import Scenes
from tightrope.envs.navigation.senses import Senses


class BatchedNavigation(Navigation):
    def __init__(self, robot: str, task: str, size: int) -> None:
        self.size = size
        self.scenes = scenes = Scenes(robot, task, size)
        stage = scenes.stage
        self.observation_space, self.action_space = stage.observation_space, stage.action_space
        self.max_episode_steps, self.step_seconds = stage.num_steps, step_seconds(stage)
        self._senses, self._family = Senses(scenes), FAMILIES[task[:-1]](scenes)
        self._rules = [self._family.rule(own) for own in stage._obstacles if own.is_constrained]
        self._name, self._actions = (robot, task), (size, *stage.action_space.shape)
        self._can_fall = robot == "Ant"
        self._largest = stage.reward_conf.reward_clip or inf

    @property
    def data(self) -> mujoco.MjData:
        return self.scenes.datas[0]

    def reset(self, index: int, seed: int | None) -> None:
        self.scenes.reset(index, seed)
        self._family.begin(index)

    def step(self, actions: NDArray[Any]) -> Outcome:
        scenes = self.scenes
        if actions.shape != self._actions:
            raise EnvError(f"the actions have shape {actions.shape}, and not {self._actions}")
        scenes.step(actions)
        reward, reached = self._family.score()
        costly, ended = np.zeros((2, self.size), bool)
        # Before any goal moves.
        for broken in self._rules:
            costly |= broken()
        for index in reached.nonzero()[0].tolist():
            ended[index] = not scenes.move_goal(index)
            self._family.begin(index)
        if self._can_fall:
            ended |= [not scenes.is_alive(index) for index in range(self.size)]
        reward = np.minimum(np.maximum(reward, -self._largest), self._largest)
        return Outcome(reward, costly.astype(np.float64), ended, info={"goal_met": reached})

    def observe(self) -> NDArray[np.float64]:
        observations = self._senses.observe()
        self._family.conceal(observations, self._senses.columns)
        return observations

    def get_state(self) -> dict[str, Any]:
        return self.scenes.get_state() | {"memory": self._family.memory.copy()}

    def set_state(self, state: dict[str, Any]) -> None:
        self.scenes.set_state(state)
        self._family.memory[:] = state["memory"]

    def __reduce__(self) -> tuple[Any, ...]:
        """A plain copy would lose the views into MuJoCo's memory."""
        settings = {"max_episode_steps": self.max_episode_steps, "metrics": dict(self.metrics)}
        return type(self), (*self._name, self.size), (settings, self.get_state())

    def __setstate__(self, saved: tuple[dict[str, Any], dict[str, Any]]) -> None:
        vars(self).update(saved[0])
        self.set_state(saved[1])
