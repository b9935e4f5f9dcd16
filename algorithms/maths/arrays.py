"""The maths is written once, in the operations that NumPy and torch share.

It runs on NumPy on a CPU, where that is faster for small networks, and on torch on a GPU.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from array_api_compat import array_namespace
from numpy.typing import NDArray

#: A NumPy array or a torch tensor.
Array = Any


def namespace(array: Array) -> Any:
    """The `numpy` or `torch` module, whichever `array` belongs to."""
    return np if isinstance(array, np.ndarray) else array_namespace(array, use_compat=False)


def like(values: NDArray[Any], reference: Array) -> Array:
    """`values` with the library, device and type of `reference`."""
    return namespace(reference).asarray(values, dtype=reference.dtype, device=reference.device)


def matmul_into(out: Array, left: Array, right: Array) -> None:
    """out ← left @ right. torch's own `out=` cannot fill a strided view of a broadcast product."""
    if isinstance(out, np.ndarray):
        np.matmul(left, right, out=out)
    else:
        out.copy_(left @ right)


def rectify(units: Array) -> None:
    """units ← max(units, 0)."""
    if isinstance(units, np.ndarray):
        np.maximum(units, _zeros(units.shape[-2:], units.dtype), out=units)
    else:
        units.relu_()


@lru_cache(32)
def _zeros(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """NumPy's `maximum` is four times faster against an array than against a number."""
    return np.zeros(shape, dtype)


def to_numpy(array: Array) -> NDArray[Any]:
    """A NumPy copy."""
    return array.copy() if isinstance(array, np.ndarray) else array.numpy(force=True).copy()


def keep_freed_memory() -> None:
    """Stop glibc from returning each step's temporary arrays to the system and faulting them in.

    It keeps freed blocks up to the size of the largest it has freed, so free one just under its
    cap of 32 MiB. The block is never touched, and other allocators ignore this.
    """
    np.empty(31 << 20, np.uint8)
