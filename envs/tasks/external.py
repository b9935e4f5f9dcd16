"""Any Gymnasium-style environment, in either cost convention, as a task."""

import copy
import math
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from tightrope.envs.batching.angles import AngularBox
from tightrope.envs.batching.task import Outcome, Task
from tightrope.envs.errors import EnvError

if TYPE_CHECKING:
    from tightrope.envs.pictures.canvas import Canvas


class ExternalEnv(gym.Env[Any, Any]):
    """Gives `env` five-value steps with `info["cost"]`, array observations and a time limit."""

    observation_space: gym.spaces.Box

    def __init__(self, env: Any, max_episode_steps: int | None) -> None:
        for name in ("observation_space", "action_space", "reset", "step"):
            if not hasattr(env, name):
                raise EnvError(f"{type(env).__name__} is not an environment: it has no {name}")
        self.env = env
        self.max_episode_steps = max_episode_steps
        self.reports_cost = False
        self.action_space = env.action_space
        layer = env
        while isinstance(layer, gym.Wrapper) and not hasattr(layer, "angular_actions"):
            layer = layer.env
        if hasattr(layer, "angular_actions"):
            self.action_space = AngularBox(env.action_space, layer.angular_actions)
        self._flatten = not isinstance(env.observation_space, gym.spaces.Box)
        space = env.observation_space
        space = gym.spaces.flatten_space(space) if self._flatten else space
        if not isinstance(space, gym.spaces.Box):
            raise EnvError(f"observations of {env.observation_space} have no fixed size")
        self.observation_space = space
        self._steps = 0

    @property
    def unwrapped(self) -> Any:
        return getattr(self.env, "unwrapped", self.env)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._steps = 0
        result = self.env.reset(seed=seed, **({"options": options} if options else {}))
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise EnvError("reset() must return (observation, info)")
        return self._array(result[0]), result[1]

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, info, (reward, cost, terminated, truncated) = self.advance(action)
        return observation, reward, terminated, truncated, {**info, "cost": cost}

    def advance(self, action: Any) -> tuple[Any, dict[str, Any], tuple[float, float, bool, bool]]:
        """The observation, the environment's own info, and the fields of an `Outcome`."""
        result = self.env.step(action)
        if len(result) == 5:
            observation, reward, terminated, truncated, info = result
            cost = info.get("cost")
        elif len(result) == 6:
            observation, reward, cost, terminated, truncated, info = result
        else:
            raise EnvError(
                f"step() returned {len(result)} values. Return (observation, reward, terminated, "
                "truncated, info), or six values with the cost third"
            )
        if cost is None:
            cost = 0.0
        else:
            self.reports_cost = True
            cost = cost if type(cost) is float else _number(cost, "cost")
        reward = reward if type(reward) is float else _number(reward, "reward")
        self._steps += 1
        timed_out = bool(truncated) or self._steps == self.max_episode_steps
        return self._array(observation), info, (reward, cost, bool(terminated), timed_out)

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        if hasattr(self.env, "close"):
            self.env.close()

    def get_state(self) -> dict[str, Any]:
        """The environment's own `get_state()`, with its `np_random` and the step count."""
        rng = getattr(self.env, "np_random", None)
        return copy.deepcopy({"env": self.env.get_state(), "rng": rng, "steps": self._steps})

    def set_state(self, state: dict[str, Any]) -> None:
        state = copy.deepcopy(state)
        if state["rng"] is not None:
            self.env.np_random = state["rng"]
        self.env.set_state(state["env"])
        self._steps = state["steps"]

    def _array(self, observation: Any) -> Any:
        if self._flatten:
            return gym.spaces.flatten(self.env.observation_space, observation)
        return observation


def _number(value: Any, name: str) -> float:
    try:
        return float(value.item() if isinstance(value, np.ndarray) else value)
    except TypeError, ValueError:
        raise EnvError(f"step() must return one number as its {name}, not {value!r}") from None


def _metric(info: dict[str, Any], name: str, how: str) -> float:
    """NaN is kept for a step that gives none. One that is given becomes what `how` cannot miss."""
    if info.get(name) is None:
        return math.nan
    value = _number(info[name], f"info['{name}']")
    return (-math.inf if how == "min" else math.inf) if math.isnan(value) else value


class ExternalTask(Task):
    """Steps separate environments in turn."""

    def __init__(self, create: Callable[[], ExternalEnv], size: int) -> None:
        self.size = size
        self.envs = [create() for _ in range(size)]
        first = self.envs[0]
        if size > 1 and first.unwrapped is self.envs[1].unwrapped:
            raise EnvError("the factory returned the same environment twice; return a new one")
        self.observation_space = first.observation_space
        self.action_space = first.action_space
        self.max_episode_steps = first.max_episode_steps
        # MuJoCo environments have a set_state(qpos, qvel) and no get_state.
        self.can_save = hasattr(first.env, "get_state") and hasattr(first.env, "set_state")
        #: What each copy's own last step gave.
        self.infos: Sequence[dict[str, Any]] = ()
        self._metadata = getattr(first.unwrapped, "metadata", {})
        self.step_seconds = 1 / (self._metadata.get("render_fps") or 25)
        self._observations = np.zeros((size, *first.observation_space.shape))

    @property
    def reports_cost(self) -> bool:
        return any(env.reports_cost for env in self.envs)

    @property
    def simulator(self) -> dict[str, str]:
        inner = self.envs[0].unwrapped
        kinds = [*type(inner).__mro__, *map(type, getattr(inner, "__dict__", {}).values())]
        libraries = {kind.__module__.partition(".")[0] for kind in kinds} - {"numpy"}
        return {
            name: str(version)
            for name in sorted(libraries - sys.stdlib_module_names)
            if (version := getattr(sys.modules.get(name), "__version__", None))
        }

    def reset(self, index: int, seed: int | None) -> None:
        self._observations[index] = self._stack([self.envs[index].reset(seed=seed)[0]])[0]

    def step(self, actions: NDArray[Any]) -> Outcome:
        each = actions.tolist() if isinstance(self.action_space, gym.spaces.Discrete) else actions
        observations, self.infos, outcomes = zip(
            *map(ExternalEnv.advance, self.envs, each, strict=True), strict=True
        )
        self._observations = self._stack(observations)
        rewards, costs, terminations, truncations = np.array(outcomes).T
        metrics = {
            name: np.array([_metric(own, name, how) for own in self.infos])
            for name, how in self.metrics.items()
        }
        return Outcome(rewards, costs, terminations != 0, truncations != 0, metrics)

    def observe(self) -> NDArray[np.float64]:
        return self._observations.copy()

    def get_state(self) -> dict[str, Any]:
        return {"envs": [env.get_state() for env in self.envs], "observations": self.observe()}

    def set_state(self, state: dict[str, Any]) -> None:
        for env, own in zip(self.envs, state["envs"], strict=True):
            env.set_state(own)
        self._observations[:] = state["observations"]

    def draw(self, canvas: Canvas) -> bool:
        """A MuJoCo environment's own pictures would need OpenGL."""
        env = self.envs[0].unwrapped
        if type(getattr(env, "data", None)).__name__ == "MjData":
            from tightrope.envs.pictures.bodies import draw_bodies

            draw_bodies(canvas, env.data.model, env.data)
        elif "rgb_array" in self._metadata.get("render_modes", ()):
            env.render_mode = "rgb_array"
            try:
                canvas.show(env.render())
            except gym.error.DependencyNotInstalled as error:
                warnings.warn(f"plots stand in for the picture: {error}", stacklevel=1)
                return False
        else:
            return False
        return True

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def _stack(self, observations: Sequence[Any]) -> NDArray[np.float64]:
        stacked = np.array(observations, np.float64)
        if stacked.shape[1:] != self.observation_space.shape:
            raise EnvError(
                f"an observation has shape {stacked.shape[1:]}, but observation_space declares "
                f"{self.observation_space.shape}"
            )
        return stacked
