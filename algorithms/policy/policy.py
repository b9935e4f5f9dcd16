"""A frozen actor with its observation normaliser, on NumPy."""

from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tightrope.algorithms.flow.flows import Flow
from tightrope.algorithms.maths import mlp
from tightrope.algorithms.maths.distributions import Distribution
from tightrope.algorithms.policy.actions import Actions
from tightrope.algorithms.policy.edges import Edges, flattened
from tightrope.envs import Constraint

#: Normalised observations are clipped to this many standard deviations.
OBSERVATION_CLIP = 10.0


def network_inputs(
    rows: NDArray[Any], mean: NDArray[np.float64], scale: NDArray[np.float64]
) -> NDArray[np.float32]:
    """Shape (batch, features + 1): normalised observations, then the one that carries the bias."""
    normalised = (rows - mean) * scale
    inputs = np.empty((len(rows), len(mean) + 1), np.float32)
    np.minimum(np.maximum(normalised, -OBSERVATION_CLIP), OBSERVATION_CLIP, out=inputs[:, :-1])
    inputs[:, -1] = 1
    return inputs


@dataclass(kw_only=True, eq=False)
class Policy:
    """Maps raw observations to actions that the environment accepts."""

    layers: list[NDArray[np.float32]]
    relu: bool
    distribution: Distribution
    std: NDArray[np.float32]
    observation_mean: NDArray[np.float64]
    observation_scale: NDArray[np.float64]
    observation_shape: tuple[int, ...]
    actions: Actions
    #: The action mode that the policy is scored in: the most likely action, or a sample.
    deterministic: bool
    edges: Edges | None = None
    constraint: Constraint | None = None
    #: With a flow, the distribution's samples are its latents.
    flow: Flow | None = None
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    @property
    def width(self) -> int:
        """How many numbers of noise a sample takes."""
        return self.actions.size if self.actions.angles else len(self.layers[-1])

    def act(self, observations: ArrayLike, *, deterministic: bool | None = None) -> NDArray[Any]:
        """Actions for a batch of observations, or one action for one observation.

        By default they are chosen as they were when the policy was scored. With an action
        constraint they are always feasible.
        """
        batch, rows = self._as_batch(observations)
        actions = self.proposals(self.choose(batch, deterministic), batch)
        if self.constraint:
            actions = self.constraint.enforce(actions, self.constraint.states_of(batch))[0]
        return actions[rows]

    def propose(
        self, observations: ArrayLike, *, deterministic: bool | None = None
    ) -> NDArray[Any]:
        """As `act`, but with no projection onto an action constraint. This is what is scored."""
        batch, rows = self._as_batch(observations)
        return self.proposals(self.choose(batch, deterministic), batch)[rows]

    def choose(self, observations: NDArray[Any], deterministic: bool | None = None) -> NDArray[Any]:
        """`sample` with the policy's own noise, or with none."""
        deterministic = self.deterministic if deterministic is None else deterministic
        noise = 0.0 if deterministic else self.noise(self.rng, 1, len(observations))[0]
        return self.sample(observations, noise)

    def noise(self, rng: np.random.Generator, steps: int, batch: int) -> NDArray[np.float32]:
        """The randomness for `steps` calls of `sample`."""
        return self.distribution.noise(rng, (steps, self.width, batch))

    def sample(self, observations: NDArray[Any], noise: NDArray[Any] | float) -> NDArray[Any]:
        """The distribution's samples, before they are mapped onto the action space."""
        return self.distribution.sample(self.outputs(observations), self.std, noise)

    def outputs(self, observations: NDArray[Any]) -> NDArray[Any]:
        """Those of the actor's last layer, as columns."""
        rows = flattened(observations, self.edges)
        inputs = network_inputs(rows, self.observation_mean, self.observation_scale)
        return mlp.forward(self.layers, inputs.T, relu=self.relu)[-1]

    def proposals(self, samples: NDArray[Any], observations: NDArray[Any]) -> NDArray[Any]:
        """What is sent to the environment for those samples. It is within the action space."""
        constraint, space = self.constraint, cast(Any, self.actions.space)
        if not (constraint and (self.flow or constraint.integer)):
            return self.actions.to_env(samples)
        states = constraint.states_of(observations)
        if self.flow:
            actions = self.flow.actions(samples.T, states).clip(
                space.low.ravel(), space.high.ravel()
            )
        else:
            actions = self.actions.to_env(samples).reshape(len(samples), constraint.size)
        if constraint.integer:
            actions = constraint.whole(actions.astype(np.float64), states)
        return actions.astype(space.dtype).reshape(-1, *space.shape)

    def _as_batch(self, observations: ArrayLike) -> tuple[NDArray[Any], Any]:
        """The observations as a batch, and the index that gives its actions their shape."""
        given = np.asarray(observations)
        single = given.shape == self.observation_shape
        if not single and (given.shape[1:] != self.observation_shape or not given.ndim):
            raise ValueError(
                f"observations have shape {given.shape}; this policy takes one of shape "
                f"{self.observation_shape}, or a batch of them"
            )
        if not np.isfinite(given).all():
            raise ValueError("the observations hold a NaN or an infinity")
        return (given[None], 0) if single else (given, slice(None))
