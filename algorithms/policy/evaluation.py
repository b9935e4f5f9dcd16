"""Scores a policy on a fixed set of whole episodes."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tightrope.algorithms.errors import require_finite
from tightrope.algorithms.maths.distributions import Squashed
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
#: A policy that is a plain function from a batch of observations to their actions.
Rule = Callable[[NDArray[Any]], NDArray[Any]]


class Episodes(NamedTuple):
    """The undiscounted return, cost and length of each episode."""

    returns: NDArray[np.float64]
    costs: NDArray[np.float64]
    lengths: NDArray[np.float64]
    #: With an action constraint: how many proposals broke it, and the sum of their overshoots.
    violations: NDArray[np.float64] | None = None
    violation_sizes: NDArray[np.float64] | None = None
    #: For an actor that ends in tanh: the share of its outputs that were saturated.
    saturations: NDArray[np.float64] | None = None

    def scores(self) -> dict[str, NDArray[np.float64]]:
        """Those that apply, under the names that a study reports."""
        named = {
            "return": self.returns,
            "cost": self.costs,
            "violations": self.violations,
            "violation_size": self.violation_sizes,
            "saturation": self.saturations,
        }
        return {name: values for name, values in named.items() if values is not None}


def evaluate(
    policy: Policy | Rule,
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
    parts = []
    for first in range(0, episodes, MAX_BATCH):
        rng = generator(seed, Stream.HELD_OUT if held_out else Stream.EVALUATION, first)
        seeds = env_seeds(rng, min(MAX_BATCH, episodes - first))
        own = replace(policy, rng=rng) if isinstance(policy, Policy) else policy
        with global_generators_seeded(seeds[0]), closing(make_batch(len(seeds))) as env:
            parts.append(_first_episodes(own, env, seeds))
    totals = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if "saturations" in totals:
        totals["saturations"] /= totals["lengths"]
    require_finite(evaluation_rewards=totals["returns"], evaluation_costs=totals["costs"])
    return Episodes(**totals)


def _first_episodes(
    policy: Policy | Rule, env: BatchedEnv, seeds: list[int]
) -> dict[str, NDArray[np.float64]]:
    """The sum of each field of `Episodes` over each copy's first episode."""
    totals = np.zeros((len(Episodes._fields), env.num_envs))
    playing = np.ones(env.num_envs, bool)
    observations, _ = env.reset(seed=seeds)
    for step in count(1):
        actions, seen = _act(policy, observations)
        observations, rewards, terminated, truncated, info = env.step(actions)
        seen |= {"returns": rewards, "costs": info["cost"], "lengths": playing}
        if env.task.constraint:
            seen |= {"violations": info["violation"] > 0, "violation_sizes": info["violation"]}
        sums = totals[: len(seen)]
        np.add(sums, list(seen.values()), out=sums, where=playing)
        playing &= ~(terminated | truncated)
        if not playing.any():
            break
        if step == UNDECLARED_EPISODE_STEPS and env.task.max_episode_steps is None:
            raise EndlessEpisodeError
    return dict(zip(seen, sums, strict=True))


def _act(policy: Policy | Rule, observations: NDArray[Any]) -> tuple[NDArray[Any], dict[str, Any]]:
    if not isinstance(policy, Policy):
        return policy(observations), {}
    require_finite(evaluation_observations=observations)
    samples = policy.choose(observations)
    seen = {"saturations": Squashed.saturation(samples)} if policy.distribution is Squashed else {}
    return policy.proposals(samples, observations), seen
