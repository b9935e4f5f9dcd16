"""Any task with an action constraint in front of it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from tightrope.envs.batching.task import Outcome, Task
from tightrope.envs.constraints.base import Constraint
from tightrope.envs.constraints.building import attach

if TYPE_CHECKING:
    from tightrope.envs.pictures.canvas import Canvas


class ConstrainedTask(Task):
    """Takes a proposed action, adds 1 to the cost if it is infeasible, and executes its projection.

    The step's info has the `executed` action, and the `violation`: 0 for a feasible one.
    """

    constraint: Constraint

    def __init__(self, inner: Task, settings: Mapping[str, Any]) -> None:
        self.inner = inner
        self.constraint = attach(settings, inner.action_space, inner.observation_space)
        self.size, self.can_save, self.metrics = inner.size, inner.can_save, inner.metrics
        self.max_episode_steps, self.step_seconds = inner.max_episode_steps, inner.step_seconds
        self.observation_space = inner.observation_space
        self.action_space = inner.action_space
        if not np.issubdtype(self.constraint.description["dtype"], np.floating):
            shape = self.constraint.description["shape"]
            bounds = (self.constraint.low, self.constraint.high)
            self.action_space = gym.spaces.Box(*np.array(bounds, np.float32).reshape(2, *shape))
        self._no_states = np.empty((self.size, 0))

    @property
    def unconstrained(self) -> Task:
        return self.inner

    @property
    def simulator(self) -> dict[str, str]:
        return self.inner.simulator

    @property
    def exposed(self) -> dict[str, Any]:
        return self.inner.exposed | {"constraint": self.constraint}

    def reset(self, index: int, seed: int | None) -> None:
        self.inner.reset(index, seed)

    def step(self, actions: NDArray[Any]) -> Outcome:
        constraint = self.constraint
        states = constraint.states_of(self.observe()) if constraint.observed else self._no_states
        executed, violation = constraint.enforce(actions, states)
        outcome = self.inner.step(executed.copy())
        info = {"violation": violation, "executed": executed}
        return outcome._replace(cost=outcome.cost + (violation > 0), info={**outcome.info, **info})

    def observe(self) -> NDArray[Any]:
        return self.inner.observe()

    def get_state(self) -> Any:
        return self.inner.get_state()

    def set_state(self, state: Any) -> None:
        self.inner.set_state(state)

    def draw(self, canvas: Canvas) -> bool:
        return self.inner.draw(canvas)

    def close(self) -> None:
        self.inner.close()
