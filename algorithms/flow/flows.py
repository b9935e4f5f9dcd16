"""The two flows. Each maps latents in the cube [−1, 1]ⁿ to actions, given a state.

Latents are (n, batch), on the device of the couplings. Actions and states are NumPy rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from tightrope.algorithms.flow import base
from tightrope.algorithms.flow.couplings import Couplings
from tightrope.algorithms.flow.gauge import Gauge
from tightrope.algorithms.maths.arrays import Array, like, namespace, to_numpy
from tightrope.envs.constraints.base import Constraint, Floats

#: From ∂loss/∂actions, for the first rows of a batch, to ∂loss/∂latents.
Backward = Callable[[Floats], Array]
#: A state is read as at most this many standard deviations from those of the training.
STATE_CLIP = 6.0
#: The gauge flow shrinks a latent to this share before stretching it, which is infinite on a face.
INSIDE = 1 - 2e-6


@dataclass(frozen=True, eq=False)
class Flow(ABC):
    """The couplings, between fixed maps on either side. Their own side is called "inner"."""

    kind: ClassVar[str]
    bounded: ClassVar[bool]
    constraint: Constraint
    couplings: Couplings
    #: The middle and half-width of the box around the training actions' free entries.
    middle: Floats
    scale: Floats
    state_mean: Floats
    state_scale: Floats
    #: The scale of the base's edge in the likelihood.
    softening: float

    @property
    def size(self) -> int:
        return len(self.scale)

    def on(self, reference: Array) -> Self:
        """The flow with its weights on the device of `reference`."""
        own = self.couplings
        weights = like(to_numpy(own.weights), reference)
        return replace(
            self, couplings=Couplings(weights, own.orders, own.sizes, bounded=own.bounded)
        )

    def context(self, states: Floats) -> Array:
        rows = np.ones((len(self.state_mean) + 1, len(states)), np.float32)
        rows[:-1] = ((states - self.state_mean) * self.state_scale).clip(-STATE_CLIP, STATE_CLIP).T
        return like(rows, self.couplings.weights)

    def actions(self, latents: Array, states: Floats) -> Floats:
        """What the flow proposes: rounded to the action space's type, or to whole numbers."""
        if latents.ndim != 2 or len(latents) != self.size or not (abs(latents) <= 1).all():
            raise ValueError(f"latents must be in [−1, 1], with the shape ({self.size}, batch)")
        self._require_shape("states", states, latents.shape[1], len(self.state_mean))
        actions, constraint = self.push(latents, states)[0], self.constraint
        if not constraint.integer:
            return constraint.representable(actions, states)
        whole = constraint.complete(np.rint(actions[:, : self.size]))
        # A miss stays unrounded, so that its projection has no ties to break.
        return np.where(constraint.violation(whole, states)[:, None] > 0, actions, whole)

    def pull(self, actions: Floats, states: Floats) -> tuple[Floats, Floats]:
        """The latent of each action, and the action's log-likelihood."""
        self._require_shape("actions", actions, len(actions), self.constraint.size)
        self._require_shape("states", states, len(actions), len(self.state_mean))
        inner, log_det = self.inner(actions, states)
        pulled = self.couplings.pull(like(inner, self.couplings.weights), self.context(states))
        latents, log_density = self.outer(to_numpy(pulled[0]).astype(np.float64))
        return latents, log_density.sum(axis=0) + to_numpy(pulled[1]) + log_det

    @staticmethod
    def _require_shape(name: str, array: Floats, *shape: int) -> None:
        if array.shape != shape:
            raise ValueError(f"{name} have the shape {array.shape}, and must have {shape}")

    @abstractmethod
    def push(self, latents: Array, states: Floats) -> tuple[Floats, Backward]:
        """The actions, not rounded, and the way back for a gradient."""

    @abstractmethod
    def inner(self, actions: Floats, states: Floats) -> tuple[Floats, Floats]:
        """Actions as the couplings pull them, and the log-determinant of that map."""

    @abstractmethod
    def outer(self, pulled: Floats) -> tuple[Floats, Floats]:
        """What the couplings pulled as latents, and the base's log-density of each entry."""

    @abstractmethod
    def log_density_slope(self, pulled: Array, softening: float) -> Array:
        """The derivative of that log-density."""


class LearnedFlow(Flow):
    """The paper's: the couplings alone learn the shape of the set, so some actions miss it."""

    kind, bounded = "learned", False

    def push(self, latents: Array, states: Floats) -> tuple[Floats, Backward]:
        points, traces = self.couplings.push(latents, self.context(states))

        def backward(by_actions: Floats) -> Array:
            # An entry that completes a sum falls by as much as any other rises.
            completing = by_actions[:, self.size :].sum(axis=1, keepdims=True)
            by_points = (by_actions[:, : self.size] - completing) * self.scale
            return self.couplings.push_backward(traces, like(by_points.T, latents))

        return self.constraint.complete(self.middle + self.scale * to_numpy(points).T), backward

    def inner(self, actions: Floats, states: Floats) -> tuple[Floats, Floats]:
        points = (actions[:, : self.size] - self.middle) / self.scale
        return points.T, np.full(len(actions), -np.log(self.scale).sum())

    def outer(self, pulled: Floats) -> tuple[Floats, Floats]:
        return pulled, base.log_density(pulled, self.softening)

    def log_density_slope(self, pulled: Array, softening: float) -> Array:
        return base.log_density_slope(pulled, softening)


class GaugeFlow(Flow):
    """The couplings map the cube onto itself, and the gauge map then takes it onto the set.

    No action can miss the set, and the couplings only even out the density. They work on the cube
    stretched over all of space by u = z / √(1 − z²). Unlike atanh, that leaves an affine map with a
    finite slope at the faces. The base needs no soft edge: it is ½·(1 + u²)^(−3/2) there.
    """

    kind, bounded = "gauge", True

    def push(self, latents: Array, states: Floats) -> tuple[Floats, Backward]:
        shrunk = INSIDE * latents
        stretch = 1 / namespace(latents).sqrt((1 - shrunk) * (1 + shrunk))
        points, traces = self.couplings.push(shrunk * stretch, self.context(states))
        points = to_numpy(points).astype(np.float64)
        squeeze = 1 / np.sqrt(1 + points * points)
        gauge = Gauge(self.constraint, self.scale, states)
        actions, gauge_backward = gauge.push((points * squeeze).T)

        def backward(by_actions: Floats) -> Array:
            first = slice(len(by_actions))
            by_points = gauge_backward(by_actions).T * squeeze[:, first] ** 3
            by_stretched = self.couplings.push_backward(traces, like(by_points, latents))
            return INSIDE * by_stretched * stretch[:, first] ** 3

        return actions, backward

    def inner(self, actions: Floats, states: Floats) -> tuple[Floats, Floats]:
        cube, log_det = Gauge(self.constraint, self.scale, states).pull(actions)
        room = np.maximum(1 - cube.T**2, 1e-12)
        return cube.T / np.sqrt(room), log_det - 1.5 * np.log(room).sum(axis=0)

    def outer(self, pulled: Floats) -> tuple[Floats, Floats]:
        return pulled / np.sqrt(1 + pulled**2) / INSIDE, -np.log(2) - 1.5 * np.log1p(pulled**2)

    def log_density_slope(self, pulled: Array, softening: float) -> Array:
        return -3 * pulled / (1 + pulled * pulled)


KINDS = {own.kind: own for own in (LearnedFlow, GaugeFlow)}
