"""Stacks of tanh or ReLU networks, with a hand-written backward pass.

Activations are (..., features, batch), and end in a row of ones that carries the bias. So a layer
is one matrix of shape (..., outputs, inputs + 1), and applying it is one product. Leading axes
hold several networks of the same shape.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tightrope.algorithms.maths.arrays import Array, matmul_into, namespace, rectify


def weight_count(sizes: Sequence[int]) -> int:
    """Weights and biases in one network whose widths, from input to output, are `sizes`."""
    return sum(outputs * (inputs + 1) for inputs, outputs in pairwise(sizes))


def layers_of(flat: Array, sizes: Sequence[int]) -> list[Array]:
    """Views of the start of `flat` (..., count) as layers."""
    layers, start = [], 0
    for inputs, outputs in pairwise(sizes):
        end = start + outputs * (inputs + 1)
        layers.append(flat[..., start:end].reshape(*flat.shape[:-1], outputs, inputs + 1))
        start = end
    return layers


def orthogonal(rng: np.random.Generator, outputs: int, inputs: int) -> NDArray[np.float64]:
    """A random matrix whose rows or columns, whichever are fewer, are orthonormal."""
    q, r = np.linalg.qr(rng.standard_normal((max(outputs, inputs), min(outputs, inputs))))
    q *= np.sign(np.diag(r))
    return q if outputs >= inputs else q.T


def fill_uniform(layers: Sequence[NDArray[np.float32]], rng: np.random.Generator) -> None:
    """Weights and biases within ±1/√inputs, as torch starts a linear layer."""
    for layer in layers:
        layer[:] = rng.uniform(-1, 1, layer.shape) / np.sqrt(max(1, layer.shape[-1] - 1))


def forward(layers: Sequence[Array], inputs: Array, *, relu: bool = False) -> list[Array]:
    """Each layer's input, then the linear output."""
    xp = namespace(inputs)
    activations = [inputs]
    for layer in layers[:-1]:
        shape = (*layer.shape[:-2], layer.shape[-2] + 1, inputs.shape[-1])
        hidden = xp.empty(shape, dtype=inputs.dtype, device=inputs.device)
        units = hidden[..., :-1, :]
        matmul_into(units, layer, activations[-1])
        if relu:
            rectify(units)
        else:
            xp.tanh(units, out=units)
        hidden[..., -1, :] = 1
        activations.append(hidden)
    activations.append(layers[-1] @ activations[-1])
    return activations


def backward(
    layers: Sequence[Array],
    activations: Sequence[Array],
    delta: Array,
    gradients: Sequence[Array] | None = None,
    *,
    relu: bool = False,
) -> Array:
    """Write ∂loss/∂layer into `gradients`, given `delta` = ∂loss/∂output.

    Returns ∂loss/∂(the first layer's product). tanh activations are overwritten.
    """
    xp = namespace(delta)
    for depth in reversed(range(len(layers))):
        below = activations[depth]
        if gradients is not None:
            matmul_into(gradients[depth], delta, below.mT)
        if depth:
            weights = layers[depth][..., :-1].mT
            # BLAS is slow at a product over a single term.
            delta = weights * delta if weights.shape[-1] == 1 else weights @ delta
            if relu:
                delta *= below[..., :-1, :] > 0
            else:
                below *= below
                delta *= xp.subtract(1, below, out=below)[..., :-1, :]
    return delta
