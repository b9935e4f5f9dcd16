"""Steps an environment with random actions to learn what a study can rely on."""

import pickle
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from numbers import Real
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from tightrope.envs.batching.task import Task
from tightrope.envs.batching.vector import BatchedEnv
from tightrope.envs.constraints.base import Constraint
from tightrope.envs.constraints.checks import check_constraint
from tightrope.envs.errors import UNDECLARED_EPISODE_STEPS, EndlessEpisodeError, EnvError
from tightrope.envs.metrics import Reduction
from tightrope.envs.tasks.external import ExternalTask

COMPARED_STEPS = 100
#: An action constraint is tried on this many actions in each first state.
CHECKED_ACTIONS = 32
#: An environment may give `info["cost"]` only on unsafe steps, so look for it this long.
COST_SEARCH_STEPS = 2_000


@dataclass(frozen=True)
class Probe:
    """What stepping an environment showed."""

    max_episode_steps: int | None
    #: That limit, or else the step at which the environment was seen to time out by itself.
    horizon: int | None
    simulator: dict[str, str]
    #: The same seed and actions gave the same steps, in a new copy and in a used one.
    follows_seed: bool
    #: It offers `get_state` and `set_state`.
    offers_state: bool
    #: A new copy continued exactly from its saved state.
    restores_state: bool
    observations: gym.spaces.Box
    actions: gym.Space[Any]
    constraint: Constraint | None
    metrics: dict[str, Reduction]
    #: The entries of `info` that were seen to hold a number.
    reported: set[str]


def probe(make_batch: Callable[[int], BatchedEnv], *, needs_cost: bool) -> Probe:
    """Try out the environment that `make_batch(n)` builds. Raises if it cannot be trained on."""
    with ExitStack() as stack:
        env, twin, restored = (stack.enter_context(closing(make_batch(2))) for _ in range(3))
        _check_actions(env.single_action_space)
        if constraint := env.task.constraint:
            first_states = constraint.states_of(env.reset(seed=0)[0])
            check_constraint(constraint, first_states.repeat(CHECKED_ACTIONS, axis=0))
        env.action_space.seed(0)
        actions = [env.action_space.sample() for _ in range(COMPARED_STEPS)]
        first, *again = ([own.reset(seed=0)[0], *_play(own, actions)] for own in (env, twin, env))
        follows_seed = all(_same(first, steps) for steps in again)

        # Save in mid-episode. Once, force an early reset too, since that draws random numbers.
        restores_state = env.task.can_save and all(
            _continues_exactly(twin, restored, actions, options)
            for options in ({}, {"first_episode_steps": 10})
        )
        timed_out_at, reported = _explore(env, needs_cost)
        task = env.task
        return Probe(
            max_episode_steps=task.max_episode_steps,
            horizon=task.max_episode_steps or timed_out_at,
            simulator=task.simulator,
            follows_seed=follows_seed,
            offers_state=task.can_save,
            restores_state=restores_state,
            observations=task.observation_space,
            actions=task.action_space,
            constraint=task.constraint,
            metrics=dict(task.metrics),
            reported=reported,
        )


def _check_actions(space: gym.Space[Any]) -> None:
    floats = isinstance(space, gym.spaces.Box) and np.issubdtype(space.low.dtype, np.floating)
    if not (floats or isinstance(space, gym.spaces.Discrete)):
        raise EnvError(f"the action space must be Discrete or a Box of floats, not {space}")


def _continues_exactly(
    original: BatchedEnv, restored: BatchedEnv, actions: list[NDArray[Any]], options: dict[str, int]
) -> bool:
    original.reset(seed=2, options=options)
    _play(original, actions[:3])
    restored.reset(seed=4)
    restored.set_state(pickle.loads(pickle.dumps(original.get_state())))
    return _same(_play(original, actions), _play(restored, actions))


def _explore(env: BatchedEnv, needs_cost: bool) -> tuple[int | None, set[str]]:
    """Step until episodes are known to end, and the metrics and any needed cost have shown up.

    Returns the length of the first episode to end if it timed out, and what `info` reported.
    """
    ended, timed_out_at, reported = False, None, set[str]()
    env.reset(seed=0)
    for step in range(UNDECLARED_EPISODE_STEPS):
        ends = ended or env.task.max_episode_steps is not None
        found = (env.task.reports_cost or not needs_cost) and reported.issuperset(env.task.metrics)
        if ends and (found or (ended and step >= COST_SEARCH_STEPS)):
            break
        *_, truncated, info = env.step(env.action_space.sample())
        if not ended and truncated.any():
            timed_out_at = step + 1
        ended |= "final_obs" in info
        reported |= _numbers_in(info, env.task.unconstrained)
    if not ended and env.task.max_episode_steps is None:
        raise EndlessEpisodeError
    if needs_cost and not env.task.reports_cost:
        raise EnvError(
            "the environment reports no cost, so a cost_limit cannot apply. Return the cost as "
            'info["cost"] (0 on safe steps) or as the third of six values from step(), or remove '
            "cost_limit"
        )
    return timed_out_at, reported


def _numbers_in(info: dict[str, Any], task: Task) -> set[str]:
    """A batch's info passes on only the metrics of an external environment's own."""
    rows = [{name: own[0] for name, own in info.items() if name not in ("final_obs", "_final_obs")}]
    if isinstance(task, ExternalTask):
        rows = [
            {name: own for name, own in rows[0].items() if name not in task.metrics},
            *task.infos,
        ]
    return {str(name) for row in rows for name, own in row.items() if _is_a_number(own)}


def _is_a_number(value: Any) -> bool:
    return isinstance(value, Real | np.bool_) or (isinstance(value, np.ndarray) and value.size == 1)


def _play(env: BatchedEnv, actions: list[NDArray[Any]]) -> list[NDArray[Any]]:
    seen = []
    for action in actions:
        *arrays, info = env.step(action.copy())
        seen += [*arrays, info["cost"]]
    return seen


def _same(one: list[NDArray[Any]], other: list[NDArray[Any]]) -> bool:
    return all(np.array_equal(a, b, equal_nan=True) for a, b in zip(one, other, strict=True))
