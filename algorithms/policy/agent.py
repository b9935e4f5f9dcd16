"""What every algorithm learns: one array of weights, and the observation normaliser."""

from abc import ABC, abstractmethod
from dataclasses import asdict
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from tightrope.algorithms.maths.arrays import Array, like, to_numpy
from tightrope.algorithms.maths.moments import Moments
from tightrope.algorithms.policy.actions import actions_for
from tightrope.algorithms.policy.edges import Edges, flattened
from tightrope.algorithms.policy.policy import Policy, network_inputs
from tightrope.envs import Constraint


class Agent(ABC):
    """Starts on NumPy. `move_to` puts the networks on another array, such as a GPU tensor."""

    #: Views into one array, `networks.flat`, whose layout `networks.sizes` decides.
    networks: Any

    def __init__(
        self,
        observation_space: gym.spaces.Box,
        action_space: gym.Space[Any],
        constraint: Constraint | None,
        edges: Edges | None = None,
    ) -> None:
        self.actions = actions_for(action_space)
        self.constraint = constraint
        self.features = observation_space.low.size + (len(edges.entries) if edges else 0)
        self._observation_shape, self._edges = observation_space.shape, edges
        self._moments = Moments(np.zeros(self.features), np.ones(self.features))

    @abstractmethod
    def policy(self) -> Policy:
        """A frozen copy of the actor."""

    def move_to(self, flat: Array) -> None:
        """Keep the weights in `flat` from now on. It must already hold them."""
        self.networks = type(self.networks)(flat, self.networks.sizes)

    def observe(self, observations: NDArray[Any]) -> None:
        """Add a batch of raw observations to the normaliser's statistics."""
        self._moments = self._moments.including(flattened(observations, self._edges))

    def inputs(self, observations: NDArray[Any]) -> Array:
        """Raw observations as the networks take them."""
        rows = flattened(observations, self._edges)
        return like(network_inputs(rows, self._moments.mean, self._scale()), self.networks.flat)

    def get_state(self) -> dict[str, Any]:
        return {"weights": to_numpy(self.networks.flat), "moments": asdict(self._moments)}

    def set_state(self, state: dict[str, Any]) -> None:
        self.networks.flat[:] = like(state["weights"].copy(), self.networks.flat)
        self._moments = Moments(**state["moments"])

    def _frozen(self, **fields: Any) -> Policy:
        return Policy(
            layers=[to_numpy(layer) for layer in self.networks.actor],
            observation_mean=self._moments.mean,
            observation_scale=self._scale(),
            observation_shape=self._observation_shape,
            edges=self._edges,
            actions=self.actions,
            constraint=self.constraint,
            **fields,
        )

    def _scale(self) -> NDArray[np.float64]:
        return 1 / np.sqrt(self._moments.variance + 1e-8)
