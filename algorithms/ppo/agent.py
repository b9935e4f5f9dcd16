"""Everything that PPO has learned."""

from typing import Any

import gymnasium as gym
import numpy as np

from tightrope.algorithms.maths.arrays import to_numpy
from tightrope.algorithms.maths.seeding import Stream, generator
from tightrope.algorithms.policy.agent import Agent
from tightrope.algorithms.policy.edges import Edges
from tightrope.algorithms.policy.policy import Policy
from tightrope.algorithms.ppo.networks import Networks, initial_weights
from tightrope.algorithms.ppo.params import PPOParams
from tightrope.envs import Constraint


class PPOAgent(Agent):
    """A stochastic actor, and critics of the reward and the cost."""

    networks: Networks

    def __init__(
        self,
        observation_space: gym.spaces.Box,
        action_space: gym.Space[Any],
        params: PPOParams,
        seed: int,
        constraint: Constraint | None = None,
    ) -> None:
        edges = Edges.of(observation_space, params.sharpen)
        super().__init__(observation_space, action_space, constraint, edges)
        self._deterministic = params.deterministic
        sizes = [self.features, *params.hidden, self.actions.size]
        weights = initial_weights(sizes, params.initial_log_std, generator(seed, Stream.WEIGHTS))
        self.networks = Networks(weights, sizes)

    def policy(self) -> Policy:
        return self._frozen(
            relu=False,
            distribution=self.actions.distribution,
            std=np.exp(to_numpy(self.networks.log_std)),
            deterministic=self._deterministic,
        )
