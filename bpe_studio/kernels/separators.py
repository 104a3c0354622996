"""Putting a separator after each document's IDs, which `np.insert` does several times slower."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpe_studio.kernels.arrays import PADDING, Bytes, Int64s
from bpe_studio.kernels.intrinsics import copy_bytes, store_word
from bpe_studio.kernels.runtime import kernel


def with_separators(ids: NDArray[Any], ends: Int64s, separator: int) -> NDArray[Any]:
    """The IDs, with the separator before each of the places in `ends`, which must ascend."""
    count = len(ids) + len(ends)
    out = np.empty(count + PADDING, ids.dtype)
    _insert(ids.view(np.uint8), ends, separator, ids.itemsize, out.view(np.uint8))
    return out[:count]


@kernel
def _insert(ids: Bytes, ends: Int64s, separator: int, width: int, out: Bytes) -> None:
    start = 0
    for number in range(len(ends)):
        end = ends[number] * width
        copy_bytes(out, start + number * width, ids, start, end - start)
        # The word is wider than an ID, and what follows overwrites the surplus.
        store_word(out, end + number * width, separator)
        start = end
    copy_bytes(out, start + len(ends) * width, ids, start, len(ids) - start)
