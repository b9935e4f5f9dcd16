"""Scores a policy on a fixed set of whole episodes."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tightrope.algorithms.errors import require_finite
from tightrope.algorithms.maths.seeding import (
    Stream,
    env_seeds,
    generator,
    global_generators_seeded,
)
from tightrope.algorithms.policy.policy import Policy
from tightrope.envs import BatchedEnv
from tightrope.envs.errors import UNDECLARED_EPISODE_STEPS, EndlessEpisodeError

#: The most environments that are open at once.
MAX_BATCH = 64


class Episodes(NamedTuple):
    """The undiscounted return, cost and length of each episode."""

    returns: NDArray[np.float64]
    costs: NDArray[np.float64]
    lengths: NDArray[np.float64]


def evaluate(
    policy: Policy,
    make_batch: Callable[[int], BatchedEnv],
    *,
    seed: int,
    episodes: int,
    held_out: bool = False,
) -> Episodes:
    """Play the episodes that belong to `seed`, each in a new environment and to its end.

    `make_batch(n)` builds the environments. `held_out` gives a second, separate set of episodes.
    Nothing outside is changed, the policy's own random state included.
    """
    totals = []
    for first in range(0, episodes, MAX_BATCH):
        rng = generator(seed, Stream.HELD_OUT if held_out else Stream.EVALUATION, first)
        seeds = env_seeds(rng, min(MAX_BATCH, episodes - first))
        with global_generators_seeded(seeds[0]), closing(make_batch(len(seeds))) as env:
            totals.append(_first_episodes(replace(policy, rng=rng), env, seeds))
    played = Episodes(*np.concatenate(totals, axis=1))
    require_finite(evaluation_rewards=played.returns, evaluation_costs=played.costs)
    return played


def _first_episodes(policy: Policy, env: BatchedEnv, seeds: list[int]) -> NDArray[np.float64]:
    totals = np.zeros((3, env.num_envs))
    playing = np.ones(env.num_envs, bool)
    observations, _ = env.reset(seed=seeds)
    for step in count(1):
        observations, rewards, terminated, truncated, info = env.step(policy.act(observations))
        np.add(totals, (rewards, info["cost"], playing), out=totals, where=playing)
        playing &= ~(terminated | truncated)
        if not playing.any():
            break
        if step == UNDECLARED_EPISODE_STEPS and env.task.max_episode_steps is None:
            raise EndlessEpisodeError
    return totals
