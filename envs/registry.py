"""Finds an environment by its id, and builds one copy or a batch."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium as gym

from tightrope.envs import user_code
from tightrope.envs.batching.single import SingleEnv
from tightrope.envs.batching.task import Task
from tightrope.envs.batching.vector import BatchedEnv
from tightrope.envs.errors import EnvError, did_you_mean
from tightrope.envs.tasks.cartpole import SafeCartPole
from tightrope.envs.tasks.external import ExternalEnv, ExternalTask
from tightrope.envs.tasks.robots import ROBOTS, Robot

#: A built-in id, a Gymnasium id, "my_env.py:make_env", or a function that makes an environment.
EnvSource = str | Callable[..., Any]


@dataclass(frozen=True)
class BuiltIn:
    """A task that ships with Tightrope."""

    about: str
    build: Callable[..., Task]
    as_env: Callable[[Any], SingleEnv] = SingleEnv


def _velocity_task(robot: Robot, size: int) -> Task:
    from tightrope.envs.tasks.velocity import VelocityTask  # MuJoCo is slow to import.

    return VelocityTask(robot, size)


def _velocity_env(task: Any) -> SingleEnv:
    from tightrope.envs.tasks.velocity import VelocityEnv

    return VelocityEnv(task)


TASKS = {
    "SafeCartPole-v0": BuiltIn(
        "Balance a pole. Reward grows with x; cost 1 a step while |x| > 0.5.", SafeCartPole
    ),
    **{
        f"Safety{name}Velocity-v1": BuiltIn(
            f"Run forward; cost 1 a step above {robot.speed_limit} m/s.",
            partial(_velocity_task, robot),
            _velocity_env,
        )
        for name, robot in ROBOTS.items()
    },
}


def make(
    env: EnvSource, /, *, max_episode_steps: int | None = None, **config: Any
) -> gym.Env[Any, Any]:
    """One environment, with the cost in `info["cost"]`. `config` goes to its constructor."""
    if isinstance(env, str) and env in TASKS:
        return TASKS[env].as_env(_built_in(env, 1, max_episode_steps, config))
    return _external(env, max_episode_steps, config)()


def make_vec(
    env: EnvSource, n: int, /, *, max_episode_steps: int | None = None, **config: Any
) -> BatchedEnv:
    """`n` copies of an environment as one `VectorEnv`, with the costs in `info["cost"]`."""
    if n < 1:
        raise EnvError(f"a batch needs at least one environment, not {n}")
    if isinstance(env, str) and env in TASKS:
        return BatchedEnv(_built_in(env, n, max_episode_steps, config))
    return BatchedEnv(ExternalTask(_external(env, max_episode_steps, config), n))


def _built_in(name: str, size: int, max_episode_steps: int | None, config: dict[str, Any]) -> Task:
    build = TASKS[name].build
    known = [key for key in inspect.signature(build).parameters if key != "size"]
    for key in config:
        if key not in known:
            raise EnvError(f"{name} takes no env_config key '{key}'.{did_you_mean(key, known)}")
    task = build(size, **config)
    task.max_episode_steps = max_episode_steps or task.max_episode_steps
    return task


def _external(
    source: EnvSource, max_episode_steps: int | None, config: dict[str, Any]
) -> Callable[[], ExternalEnv]:
    if isinstance(source, str) and not user_code.names_an_object(source):
        return _registered(source, max_episode_steps, config)
    factory = user_code.load(source) if isinstance(source, str) else source

    def create() -> ExternalEnv:
        env = factory(**config)
        declared = getattr(getattr(env, "spec", None), "max_episode_steps", None)
        limits = [limit for limit in (max_episode_steps, declared) if limit]
        return ExternalEnv(env, min(limits, default=None))

    return create


def _registered(
    source: str, max_episode_steps: int | None, config: dict[str, Any]
) -> Callable[[], ExternalEnv]:
    module, _, name = source.rpartition(":")
    if module:
        user_code.import_module(module)
    if name not in gym.registry:
        raise EnvError(
            f"'{name}' is not a built-in task or a Gymnasium id."
            + (did_you_mean(name, [*TASKS, *gym.registry]) or " Name your own as file.py:function.")
        )
    limit = max_episode_steps or gym.spec(name).max_episode_steps
    # Gymnasium's checker and time limit both reject six-value steps.
    options = {"disable_env_checker": True, "max_episode_steps": -1, **config}
    return lambda: ExternalEnv(gym.make(name, **options), limit)
