"""Fits a flow to uniform samples of the feasible set, by maximum likelihood."""

import math
from typing import Any

import numpy as np

from tightrope.algorithms.errors import require_finite
from tightrope.algorithms.flow.couplings import Couplings, at_rest
from tightrope.algorithms.flow.flows import KINDS, Flow
from tightrope.algorithms.flow.params import FlowSettings, kind_for
from tightrope.algorithms.flow.quality import dequantised
from tightrope.algorithms.flow.samplers.choice import sample_pairs
from tightrope.algorithms.maths.adam import Adam, clip_rows
from tightrope.algorithms.maths.arrays import Array, keep_freed_memory, like, namespace, to_numpy
from tightrope.algorithms.maths.seeding import Stream, generator
from tightrope.envs.constraints.base import Constraint

#: The edge starts this soft, so that far samples are drawn in gently, and sharpens geometrically.
FIRST_SOFTENING = 0.1
#: The learning rate rises for this share of the steps, and then falls to 0 along a cosine.
WARM_UP = 0.05
MAX_GRADIENT_NORM = 1.0
ON_CPU: Array = np.empty(0, np.float32)


class FlowTrainer:
    """Trains `flow` in place, on the device of `reference`. The seed decides everything."""

    def __init__(
        self, constraint: Constraint, settings: FlowSettings, seed: int, reference: Array = ON_CPU
    ) -> None:
        keep_freed_memory()
        self.settings = settings
        self._seed = seed
        rng = generator(seed, Stream.FLOW_SAMPLES)
        states, actions = sample_pairs(
            constraint, settings.flow_samples, rng, settings.flow_sampler
        )
        actions = dequantised(actions, constraint, rng)
        low, high = (end(actions[:, : constraint.free], axis=0) for end in (np.min, np.max))
        kind = KINDS[kind_for(constraint, settings.flow_type)]
        start = at_rest(
            settings.flow_couplings,
            constraint.free,
            states.shape[1],
            [settings.flow_width] * settings.flow_depth,
            generator(seed, Stream.FLOW_WEIGHTS),
        )
        self.flow: Flow = kind(
            constraint,
            Couplings(*start, bounded=kind.bounded),
            middle=(high + low) / 2,
            scale=(high - low) / 2,
            state_mean=states.mean(axis=0),
            state_scale=1 / np.maximum(states.std(axis=0), 1e-8),
            softening=settings.flow_softening,
        ).on(reference)
        columns = [like(self.flow.inner(actions, states)[0], reference), self.flow.context(states)]
        self._rows = namespace(reference).column_stack([own.T for own in columns])
        self._gradient = self.flow.on(reference).couplings
        self._adam = Adam(self.flow.couplings.weights)

    @property
    def steps(self) -> int:
        return self._adam.steps

    def train(self, until: int) -> None:
        """Take gradient steps until `until` have been taken, or all that the settings ask for."""
        settings, xp = self.settings, namespace(self._rows)
        first = max(FIRST_SOFTENING, settings.flow_softening)
        for step in range(self.steps, min(until, settings.flow_steps)):
            done = (step + 0.5) / settings.flow_steps
            picked = generator(self._seed, Stream.MINIBATCHES, step).integers(
                len(self._rows), size=settings.flow_minibatch_size
            )
            rows = self._rows[xp.asarray(picked, device=self._rows.device)]
            gradient = self.gradient(rows.T, first * (settings.flow_softening / first) ** done)
            clip_rows(gradient.reshape(1, -1), MAX_GRADIENT_NORM)
            rate = min(done / WARM_UP, 0.5 + 0.5 * math.cos(math.pi * done))
            self._adam.step(gradient, settings.flow_lr * rate)
        require_finite(flow_weights=to_numpy(self.flow.couplings.weights))

    def gradient(self, columns: Array, softening: float) -> Array:
        """The gradient of the mean of −log p(z) − log |det ∂z/∂a|, given actions over contexts."""
        flow = self.flow
        pulled, _, traces = flow.couplings.pull(columns[: flow.size], columns[flow.size :])
        by_pulled = flow.log_density_slope(pulled, softening) / -columns.shape[1]
        flow.couplings.pull_backward(traces, by_pulled, self._gradient)
        return self._gradient.weights

    def get_state(self) -> dict[str, Any]:
        return {"weights": to_numpy(self._adam.weights), "adam": self._adam.get_state()}

    def set_state(self, state: dict[str, Any]) -> None:
        self._adam.weights[:] = like(state["weights"].copy(), self._rows)
        self._adam.set_state(state["adam"])
