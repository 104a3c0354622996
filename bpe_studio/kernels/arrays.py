"""Array types, and the allocation that kernels leave to their callers."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bpe_studio.limits import require_memory

Bytes = NDArray[np.uint8]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
UInt32s = NDArray[np.uint32]

PADDING = 64
"""Spare bytes after a buffer's content, so that it can be read and written in wide steps."""

_CACHE_LINE = 64


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only view. Numba would compile a kernel twice if it also got writable arrays."""
    view = array.view()
    view.setflags(write=False)
    return view


def aligned_zeros(length: int, dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no record straddles two."""
    size = length * np.dtype(dtype).itemsize
    require_memory(size)
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype)


def grown(array: NDArray[Any], needed: int, *, keep: int) -> NDArray[Any]:
    """The array if it is long enough, else a much longer one with its first `keep` values."""
    if len(array) >= needed:
        return array
    require_memory(needed * array.itemsize)
    longer = np.empty(max(needed, 4 * keep), array.dtype)
    longer[:keep] = array[:keep]
    return longer


def zero_padded(values: NDArray[Any], length: int, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """With zeros after the values. Room that is never written to costs nothing."""
    longer = np.zeros(length, dtype or values.dtype)
    longer[: len(values)] = values
    return longer


def power_of_two(least: int) -> int:
    return 1 << max(least - 1, 1).bit_length()
