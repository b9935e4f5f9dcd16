"""Affine couplings (RealNVP; Dinh et al., 2017), with hand-written backward passes.

Each coupling moves half of the entries, x → x·exp(s) + t, where a ReLU network computes s and t
from the other half and the context. Points are (entries, batch). The context is (features, batch),
and ends in a row of ones.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tightrope.algorithms.maths import mlp
from tightrope.algorithms.maths.arrays import Array, namespace

#: s = raw / (1 + |raw| / this), so that no coupling can scale by more than exp(this).
MAX_LOG_SCALE = 3.0


class Trace(NamedTuple):
    """What the backward pass needs from one coupling."""

    activations: list[Array]
    #: s / raw, whose square is ds / draw.
    squash: Array
    #: exp(s) in `push`, and exp(−s) in `pull`.
    factor: Array
    #: The moved entries on the latent side, times exp(s) in `push`.
    moved: Array


class Couplings:
    """`weights` has a row for each coupling. So has `orders`: the kept entries, then the moved.

    If `bounded`, the networks see each kept entry x as x / √(1 + x²).
    """

    def __init__(
        self, weights: Array, orders: NDArray[np.int64], sizes: Sequence[int], *, bounded: bool
    ) -> None:
        self.weights, self.orders, self.sizes, self.bounded = weights, orders, sizes, bounded
        self.networks = [mlp.layers_of(row, sizes) for row in weights]
        kept = orders.shape[1] // 2
        indices = namespace(weights).asarray(orders, device=weights.device)
        self._halves = [(order[:kept], order[kept:]) for order in indices]

    def push(self, latents: Array, context: Array) -> tuple[Array, list[Trace]]:
        """From the latent side to the action side."""
        xp = namespace(latents)
        points, traces = xp.asarray(latents, copy=True), []
        for layers, (kept, moved) in zip(self.networks, self._halves, strict=True):
            activations, squash, log_scale, shift = self._condition(layers, points[kept], context)
            factor = xp.exp(log_scale)
            scaled = points[moved] * factor
            points[moved] = scaled + shift
            traces.append(Trace(activations, squash, factor, scaled))
        return points, traces

    def push_backward(self, traces: list[Trace], by_points: Array) -> Array:
        """∂loss/∂latents, given ∂loss/∂points for the first columns of a `push`."""
        xp, first = namespace(by_points), slice(by_points.shape[1])
        gradient = xp.asarray(by_points, copy=True)
        for layers, (kept, moved), trace in zip(
            self.networks[::-1], self._halves[::-1], traces[::-1], strict=True
        ):
            squash, factor, scaled = (own[:, first] for own in trace[1:])
            by_shift = gradient[moved]
            gradient[moved] = by_shift * factor
            delta = xp.concatenate([by_shift * scaled * squash * squash, by_shift])
            gradient[kept] += self._by_kept(layers, [a[:, first] for a in trace.activations], delta)
        return gradient

    def pull(self, points: Array, context: Array) -> tuple[Array, Array, list[Trace]]:
        """The inverse of `push`, and log |det ∂latents/∂points| for each column."""
        xp = namespace(points)
        latents, log_det, traces = xp.asarray(points, copy=True), xp.zeros_like(points[0]), []
        for layers, (kept, moved) in zip(self.networks[::-1], self._halves[::-1], strict=True):
            activations, squash, log_scale, shift = self._condition(layers, latents[kept], context)
            factor = xp.exp(-log_scale)
            latents[moved] = unscaled = (latents[moved] - shift) * factor
            log_det -= log_scale.sum(0)
            traces.append(Trace(activations, squash, factor, unscaled))
        return latents, log_det, traces

    def pull_backward(self, traces: list[Trace], by_latents: Array, into: Couplings) -> None:
        """Write the gradient of loss(latents) − mean log-determinant into the weights of `into`."""
        xp, count = namespace(by_latents), by_latents.shape[1]
        gradient = xp.asarray(by_latents, copy=True)
        for layers, own, (kept, moved), (activations, squash, factor, unscaled) in zip(
            self.networks, into.networks, self._halves, traces[::-1], strict=True
        ):
            by_moved = gradient[moved]
            gradient[moved] = by_points = by_moved * factor
            by_raw = (1 / count - by_moved * unscaled) * squash * squash
            delta = xp.concatenate([by_raw, -by_points])
            gradient[kept] += self._by_kept(layers, activations, delta, own)

    def _condition(
        self, layers: list[Array], kept: Array, context: Array
    ) -> tuple[list[Array], Array, Array, Array]:
        """The network's activations, s / raw, s and t."""
        xp = namespace(kept)
        seen = kept / xp.sqrt(1 + kept * kept) if self.bounded else kept
        activations = mlp.forward(layers, xp.concatenate([seen, context]), relu=True)
        outputs = activations[-1]
        raw, shift = outputs[: len(outputs) // 2], outputs[len(outputs) // 2 :]
        squash = MAX_LOG_SCALE / (MAX_LOG_SCALE + abs(raw))
        return activations, squash, raw * squash, shift

    def _by_kept(
        self, layers: list[Array], activations: list[Array], delta: Array, into: Any = None
    ) -> Array:
        """∂loss/∂(the kept entries) through the network, given ∂loss/∂(raw and t)."""
        kept = self.orders.shape[1] // 2
        by_seen = layers[0][:, :kept].T @ mlp.backward(layers, activations, delta, into, relu=True)
        if not self.bounded:
            return by_seen
        return by_seen * (1 - activations[0][:kept] ** 2).clip(0, None) ** 1.5


def at_rest(
    count: int, entries: int, features: int, hidden: list[int], rng: np.random.Generator
) -> tuple[NDArray[np.float32], NDArray[np.int64], list[int]]:
    """Weights, orders and sizes of couplings that move nothing. Each pair has a new split."""
    kept = entries // 2
    sizes = [kept + features, *hidden, 2 * (entries - kept)]
    weights = np.zeros((count, mlp.weight_count(sizes)), np.float32)
    orders = np.empty((count, entries), np.int64)
    for index, row in enumerate(weights):
        orders[index] = orders[index - 1, ::-1] if index % 2 else rng.permutation(entries)
        mlp.fill_uniform(mlp.layers_of(row, sizes)[:-1], rng)
    return weights, orders, sizes
