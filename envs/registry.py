"""Finds an environment by its id, and builds one copy or a batch."""

import inspect
import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from numbers import Real
from typing import Any

import gymnasium as gym

from tightrope.envs import user_code
from tightrope.envs.batching.constrained import ConstrainedTask
from tightrope.envs.batching.single import SingleEnv
from tightrope.envs.batching.task import Task
from tightrope.envs.batching.vector import BatchedEnv
from tightrope.envs.catalogue import TASKS, BuiltIn
from tightrope.envs.errors import ConstraintError, EnvError, did_you_mean
from tightrope.envs.metrics import Reduction, check_metrics
from tightrope.envs.tasks.external import ExternalEnv, ExternalTask

#: A built-in id, a Gymnasium id, "my_env.py:make_env", or a function that makes an environment.
EnvSource = str | Callable[..., Any]
#: The `constraint` key of a study file, such as {"type": "ball", "radius": 0.5}.
ConstraintSettings = Mapping[str, Any] | None
LIMIT = "max_episode_steps"


@dataclass(frozen=True)
class Recipe:
    """How to build an environment. `config` goes to its constructor."""

    source: EnvSource
    config: Mapping[str, Any]
    #: A time limit. Under the key of the same name in `config`, it reaches the constructor too.
    max_episode_steps: int | None = None
    constraint: ConstraintSettings = None
    #: Entries of a step's info to score. None takes the task's own way for one, or else "last".
    metrics: Mapping[str, Reduction | None] | None = None

    def single(self) -> gym.Env[Any, Any]:
        if self._built_in or self.constraint is not None:
            return SingleEnv(self._constrained(1))
        return self._external()()

    def batch(self, n: int) -> BatchedEnv:
        if n < 1:
            raise EnvError(f"a batch needs at least one environment, not {n}")
        return BatchedEnv(self._constrained(n))

    def _constrained(self, size: int) -> Task:
        built_in = self._built_in
        task = self._task(built_in, size) if built_in else ExternalTask(self._external(), size)
        named = (self.metrics or {}).items()
        task.metrics = {
            **task.metrics,
            **{name: how or task.metrics.get(name, "last") for name, how in named},
        }
        check_metrics(task.metrics, constrained=self.constraint is not None)
        if built_in and built_in.constraint:
            if self.constraint is not None:
                raise ConstraintError(f"{self.source} has its own, and cannot take another")
            return ConstrainedTask(task, built_in.constraint(task))
        return task if self.constraint is None else ConstrainedTask(task, self.constraint)

    @property
    def _built_in(self) -> BuiltIn | None:
        return TASKS.get(self.source) if isinstance(self.source, str) else None

    @property
    def _limit(self) -> int | None:
        limits = [
            own for own in (self.max_episode_steps, self.config.get(LIMIT)) if own is not None
        ]
        for limit in limits:
            if not isinstance(limit, Real) or limit < 1 or limit % 1:
                raise EnvError(f"{LIMIT} must be a whole number above 0, not {limit!r}")
        return int(min(limits)) if limits else None

    def _arguments(self, *, with_limit: bool = False) -> dict[str, Any]:
        """A copy for each constructor, which may change what it is given."""
        return {k: deepcopy(v) for k, v in self.config.items() if with_limit or k != LIMIT}

    def _task(self, built_in: BuiltIn, size: int) -> Task:
        known = [key for key in inspect.signature(built_in.build).parameters if key != "size"]
        for key in self._arguments():
            if key not in known:
                hint = did_you_mean(key, [*known, LIMIT])
                raise EnvError(f"{self.source} takes no env_config key '{key}'.{hint}")
        task = built_in.build(size, **self._arguments())
        task.max_episode_steps = self._limit or task.max_episode_steps
        return task

    def _external(self) -> Callable[[], ExternalEnv]:
        source = self.source
        if isinstance(source, str) and not user_code.names_an_object(source):
            return self._registered(source)
        factory = user_code.load(source) if isinstance(source, str) else source
        parameters = user_code.signature(factory).parameters.values()
        takes_limit = any(own.name == LIMIT or own.kind is own.VAR_KEYWORD for own in parameters)

        def create() -> ExternalEnv:
            env = factory(**self._arguments(with_limit=takes_limit))
            declared = getattr(getattr(env, "spec", None), LIMIT, None)
            return ExternalEnv(env, min(filter(None, (self._limit, declared)), default=None))

        return create

    def _registered(self, source: str) -> Callable[[], ExternalEnv]:
        module, _, name = source.rpartition(":")
        if module:
            user_code.import_module(module)
        if name not in gym.registry:
            if re.fullmatch(r"Safety\w+(Race\d|Fading|Vision|Debug)\w*-v0", name):
                raise EnvError(
                    f"'{name}' is one of Safety-Gymnasium's vision or debug ids, which are not "
                    "supported"
                )
            hint = (
                did_you_mean(name, [*TASKS, *gym.registry]) or " Name your own as file.py:function."
            )
            raise EnvError(f"'{name}' is not a built-in task or a Gymnasium id.{hint}")

        def create() -> ExternalEnv:
            # Gymnasium's checker and time limit reject six-value steps, and its order check would
            # hide `get_state`.
            env = gym.make(
                name, disable_env_checker=True, max_episode_steps=-1, **self._arguments()
            )
            env = env.env if isinstance(env, gym.wrappers.OrderEnforcing) else env
            return ExternalEnv(env, self._limit or gym.spec(name).max_episode_steps)

        return create


def make(
    env: EnvSource,
    /,
    *,
    max_episode_steps: int | None = None,
    constraint: ConstraintSettings = None,
    **config: Any,
) -> gym.Env[Any, Any]:
    """One environment, with the cost in `info["cost"]`. `config` goes to its constructor."""
    return Recipe(env, config, max_episode_steps, constraint).single()


def make_vec(
    env: EnvSource,
    n: int,
    /,
    *,
    max_episode_steps: int | None = None,
    constraint: ConstraintSettings = None,
    **config: Any,
) -> BatchedEnv:
    """`n` copies of an environment as one `VectorEnv`, with the costs in `info["cost"]`."""
    return Recipe(env, config, max_episode_steps, constraint).batch(n)


def require_known_everywhere(source: str) -> None:
    """Raise for an id that only this process has registered, which a worker would not find."""
    if source in TASKS or source not in gym.registry:
        return
    entry_point = gym.spec(source).entry_point
    if not (isinstance(entry_point, str) and entry_point.startswith("gymnasium.")):
        raise EnvError(
            f"'{source}' was registered by your own code, which workers must import too. Name the "
            f"file or module that registers it: my_envs.py:{source}"
        )
