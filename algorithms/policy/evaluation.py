"""Scores a policy on a fixed set of whole episodes."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import count
from types import MappingProxyType
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from tightrope.algorithms.errors import require_finite
from tightrope.algorithms.maths.seeding import (
    Stream,
    env_seeds,
    generator,
    global_generators_seeded,
)
from tightrope.algorithms.maths.squashing import Squashed
from tightrope.algorithms.policy.actions import BoxActions
from tightrope.algorithms.policy.histograms import Histograms
from tightrope.algorithms.policy.policy import Policy
from tightrope.envs import BatchedEnv
from tightrope.envs.baselines import Rule, Script
from tightrope.envs.errors import UNDECLARED_EPISODE_STEPS, EndlessEpisodeError
from tightrope.envs.metrics import Tally

#: The most environments that are open at once.
MAX_BATCH = 64
Columns = dict[str, NDArray[np.float64]]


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
    #: The environment's own, by name.
    metrics: Mapping[str, NDArray[np.float64]] = MappingProxyType({})
    #: For such an actor: where its choices lay, over all the episodes.
    histograms: Histograms | None = None

    def scores(self) -> Columns:
        """Those that apply, under the names that a study reports."""
        named = {
            "return": self.returns,
            **self.metrics,
            "cost": self.costs,
            "violations": self.violations,
            "violation_size": self.violation_sizes,
            "saturation": self.saturations,
        }
        return {name: values for name, values in named.items() if values is not None}


def evaluate(
    policy: Policy | Rule | Script,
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
    if episodes < 1:
        raise ValueError(f"episodes must be at least 1, not {episodes}")
    parts, histograms = [], None
    if isinstance(policy, Policy) and isinstance(policy.distribution, Squashed):
        histograms = Histograms.empty(policy.width, policy.actions.angles)
    for first in range(0, episodes, MAX_BATCH):
        rng = generator(seed, Stream.HELD_OUT if held_out else Stream.EVALUATION, first)
        seeds = env_seeds(rng, min(MAX_BATCH, episodes - first))
        with global_generators_seeded(seeds[0]), closing(make_batch(len(seeds))) as env:
            own: Policy | Rule
            if isinstance(policy, Script):
                own = policy.start(env.task.unconstrained, rng)
            else:
                own = replace(policy, rng=rng) if isinstance(policy, Policy) else policy
            parts.append(_first_episodes(own, env, seeds, histograms))
    totals, metrics = (
        {name: np.concatenate([own[name] for own in columns]) for name in columns[0]}
        for columns in zip(*parts, strict=True)
    )
    if "saturations" in totals:
        totals["saturations"] /= totals["lengths"]
    require_finite(evaluation_rewards=totals["returns"], evaluation_costs=totals["costs"])
    return Episodes(**totals, metrics=metrics, histograms=histograms)


def _first_episodes(
    policy: Policy | Rule, env: BatchedEnv, seeds: list[int], histograms: Histograms | None
) -> tuple[Columns, Columns]:
    """Of each copy's first episode: the sums that `Episodes` holds, and the metrics."""
    totals: Columns = defaultdict(lambda: np.zeros(env.num_envs))
    tally, playing = Tally(env.task.metrics, env.num_envs), np.ones(env.num_envs, bool)
    observations, _ = env.reset(seed=seeds)
    for step in count(1):
        seen: dict[str, Any] = {}
        if isinstance(policy, Policy):
            require_finite(evaluation_observations=observations)
            samples = policy.choose(observations)
            actions = policy.proposals(samples, observations)
            if histograms and isinstance(policy.distribution, Squashed):
                seen["saturations"] = policy.distribution.saturation(policy.outputs(observations))
                if policy.flow and (angles := histograms.angles):
                    box = cast(BoxActions, policy.actions)
                    turned = actions.reshape(samples.shape)[:, angles] - box.centre[angles]
                    samples[:, angles] = turned / box.radius[angles]
                histograms.add(samples[playing])
        else:
            actions = policy(observations)
        observations, rewards, terminated, truncated, info = env.step(actions)
        seen |= {"returns": rewards, "costs": info["cost"], "lengths": playing}
        if env.task.constraint:
            seen |= {"violations": info["violation"] > 0, "violation_sizes": info["violation"]}
        for name, values in seen.items():
            np.add(totals[name], values, out=totals[name], where=playing)
        tally.add(info, playing)
        playing &= ~(terminated | truncated)
        if not playing.any():
            break
        if step == UNDECLARED_EPISODE_STEPS and env.task.max_episode_steps is None:
            raise EndlessEpisodeError
    return totals, tally.scores(totals["lengths"])
