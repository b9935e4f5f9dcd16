"""A frozen actor with its observation normaliser, on NumPy."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tightrope.algorithms.maths import mlp
from tightrope.algorithms.policy.actions import Actions

#: Normalised observations are clipped to this many standard deviations.
OBSERVATION_CLIP = 10.0


def network_inputs(
    observations: NDArray[Any], mean: NDArray[np.float64], scale: NDArray[np.float64]
) -> NDArray[np.float32]:
    """Shape (batch, features + 1): normalised observations, then the one that carries the bias."""
    count = len(observations)
    normalised = (observations.reshape(count, len(mean)) - mean) * scale
    inputs = np.empty((count, len(mean) + 1), np.float32)
    np.minimum(np.maximum(normalised, -OBSERVATION_CLIP), OBSERVATION_CLIP, out=inputs[:, :-1])
    inputs[:, -1] = 1
    return inputs


@dataclass(kw_only=True, eq=False)
class Policy:
    """Maps raw observations to actions that the environment accepts."""

    layers: list[NDArray[np.float32]]
    std: NDArray[np.float32]
    observation_mean: NDArray[np.float64]
    observation_scale: NDArray[np.float64]
    observation_shape: tuple[int, ...]
    actions: Actions
    #: The action mode that the policy is scored in: the most likely action, or a sample.
    deterministic: bool
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def act(self, observations: ArrayLike, *, deterministic: bool | None = None) -> NDArray[Any]:
        """Actions for a batch of observations, or one action for one observation.

        By default they are chosen as they were when the policy was scored.
        """
        batch = np.asarray(observations)
        if batch.shape == self.observation_shape:
            return self.act(batch[None], deterministic=deterministic)[0]
        if batch.shape[1:] != self.observation_shape or not batch.ndim:
            raise ValueError(
                f"observations have shape {batch.shape}; this policy takes one of shape "
                f"{self.observation_shape}, or a batch of them"
            )
        if not np.isfinite(batch).all():
            raise ValueError("the observations hold a NaN or an infinity")
        deterministic = self.deterministic if deterministic is None else deterministic
        noise = 0.0 if deterministic else self.noise(self.rng, 1, len(batch))[0]
        return self.actions.to_env(self.sample(batch, noise))

    def noise(self, rng: np.random.Generator, steps: int, batch: int) -> NDArray[np.float32]:
        """The randomness for `steps` calls of `sample`."""
        return self.actions.distribution.noise(rng, (steps, self.actions.size, batch))

    def sample(self, observations: NDArray[Any], noise: NDArray[Any] | float) -> NDArray[Any]:
        """The distribution's samples, before they are mapped onto the action space."""
        inputs = network_inputs(observations, self.observation_mean, self.observation_scale)
        outputs = mlp.forward(self.layers, inputs.T)[-1]
        return self.actions.distribution.sample(outputs, self.std, noise)
