"""The interface that a task implements once, for any number of copies."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from tightrope.envs.constraints.base import Constraint
from tightrope.envs.metrics import Reduction

if TYPE_CHECKING:
    from tightrope.envs.pictures.canvas import Canvas


class Outcome(NamedTuple):
    """One step's result for every copy. Each array has shape (size,)."""

    reward: NDArray[np.float64]
    cost: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_] | bool = False
    #: More for the step's info, with one row for each copy.
    info: Mapping[str, NDArray[Any]] = MappingProxyType({})


class Task(ABC):
    """`size` independent copies of an environment. The caller counts steps and resets them."""

    observation_space: gym.spaces.Box
    action_space: gym.Space[Any]
    max_episode_steps: int | None
    size: int
    #: Whether `get_state` captures everything that decides the future.
    can_save = True
    constraint: Constraint | None = None
    #: How long a step lasts in a video.
    step_seconds = 0.04
    #: The entries of a step's info that are scored, each with how an episode's values combine.
    metrics: Mapping[str, Reduction] = MappingProxyType({})

    @property
    def unconstrained(self) -> Task:
        """The task behind any action constraint."""
        return self

    @property
    def reports_cost(self) -> bool:
        """Whether the costs so far came from the environment, and were not filled in as 0."""
        return True

    @property
    def simulator(self) -> dict[str, str]:
        """Versions of the libraries that decide the dynamics."""
        return {}

    @property
    def exposed(self) -> dict[str, Any]:
        """Attributes for the `Env` of a single copy, such as MuJoCo's `data`."""
        return {}

    @abstractmethod
    def reset(self, index: int, seed: int | None) -> None:
        """Start an episode in one copy. Without a seed, the copy's random stream continues."""

    @abstractmethod
    def step(self, actions: NDArray[Any]) -> Outcome:
        """Advance every copy."""

    @abstractmethod
    def observe(self) -> NDArray[Any]:
        """A new array of every copy's observation."""

    @abstractmethod
    def get_state(self) -> Any:
        """A snapshot that shares no memory with the task."""

    @abstractmethod
    def set_state(self, state: Any) -> None:
        """Continue exactly from a snapshot."""

    def draw(self, canvas: Canvas) -> bool:
        """Draw the first copy, and change nothing. False if the task has no picture."""
        return False

    def close(self) -> None:
        """Release whatever the copies hold outside Python."""
        return


class RandomStreams:
    """One generator per copy, seeded as Gymnasium seeds an `Env`."""

    def __init__(self, size: int) -> None:
        self._generators = [np.random.default_rng() for _ in range(size)]

    def of(self, index: int, seed: int | None) -> np.random.Generator:
        """The copy's generator, started afresh if a seed is given."""
        if seed is not None:
            self._generators[index] = np.random.default_rng(seed)
        return self._generators[index]

    def get_state(self) -> list[Any]:
        return [generator.bit_generator.state for generator in self._generators]

    def set_state(self, states: list[Any]) -> None:
        for generator, state in zip(self._generators, states, strict=True):
            generator.bit_generator.state = state
