"""Everything that DDPG has learned."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from tightrope.algorithms.ddpg.networks import Networks, Sizes, initial_weights
from tightrope.algorithms.ddpg.params import DDPGParams
from tightrope.algorithms.flow.files import put_together, taken_apart
from tightrope.algorithms.flow.flows import Flow
from tightrope.algorithms.maths.seeding import Stream, generator
from tightrope.algorithms.maths.squashing import Squashed
from tightrope.algorithms.policy.actions import BoxActions
from tightrope.algorithms.policy.agent import Agent
from tightrope.algorithms.policy.policy import Policy
from tightrope.envs import Constraint


class DDPGAgent(Agent):
    """A tanh actor, and critics of its actions. `get_flow` gives a flow to put after the actor."""

    actions: BoxActions
    networks: Networks

    def __init__(
        self,
        observation_space: gym.spaces.Box,
        action_space: gym.Space[Any],
        params: DDPGParams,
        seed: int,
        constraint: Constraint | None = None,
        get_flow: Callable[[], Flow] | None = None,
    ) -> None:
        super().__init__(observation_space, action_space, constraint)
        self._noise, self._get_flow = params.noise, get_flow
        self._flow: Flow | None = None
        outputs = constraint.free if constraint and get_flow else self.actions.size
        #: The angles that the critics see as a sine and a cosine.
        self.periodic = Squashed(self.actions.angles, params.heading).paired
        # A flow takes the two ends of a latent to opposite sides of its set, so none may wrap.
        self.squashed = Squashed() if get_flow else Squashed(self.actions.angles, params.heading)
        sizes = Sizes(
            actor=[self.features, *params.hidden, outputs + len(self.squashed.paired)],
            critic=[self.actions.size + len(self.periodic) + self.features, *params.hidden, 1],
            critics=2 if params.twin_critics else 1,
        )
        self.networks = Networks(initial_weights(sizes, generator(seed, Stream.WEIGHTS)), sizes)

    @property
    def flow(self) -> Flow | None:
        """Got at its first use, so that an agent which is restored does not train it again."""
        if self._flow is None and self._get_flow:
            self._flow = self._get_flow()
        return self._flow

    def policy(self) -> Policy:
        return self._frozen(
            relu=True,
            distribution=self.squashed,
            std=np.full((1, 1), self._noise, np.float32),
            deterministic=True,
            flow=self.flow,
        )

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"flow": self._flow and taken_apart(self._flow)}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        if state["flow"] and self.constraint:
            description, arrays = state["flow"]
            self._flow = put_together(description, arrays, self.constraint)
