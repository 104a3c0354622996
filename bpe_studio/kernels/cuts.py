"""Running a bimachine as it is: more slowly than the scanner, but at any size and from any state.

text     1  2  3  4  ␣  C3 A9
lefts    0  1  2  3  1  4  -1    the left automaton's state before each character
right    ◄───────────────────    one state, kept in a register
starts   1  0  0  1  1  0  0     the table of cuts, by those two
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import Bytes
from bpe_studio.kernels.intrinsics import raw
from bpe_studio.kernels.runtime import kernel
from bpe_studio.kernels.utf8 import read_character

_INSIDE_CHARACTER = -1


class Cutter(NamedTuple):
    """A bimachine's tables. The automata read the scanner's codes."""

    codes: Bytes
    left: NDArray[np.int16]
    right: NDArray[np.int16]
    cuts: NDArray[np.bool_]


@kernel
def mark_starts(
    batch: Batch, cutter: Cutter, state: int, lefts: NDArray[np.int16], starts: Bytes
) -> int:
    """Sets `starts` to 1 at each piece's first byte, and to 0 at the segments' other bytes.

    The left automaton begins the first segment in `state`. Returns its state after the last.
    """
    data, code_of = raw(batch.data), raw(cutter.codes)
    for segment in range(len(batch.starts)):
        start, end = batch.starts[segment], batch.ends[segment]
        if segment > 0:
            state = 0
        lefts[start:end] = _INSIDE_CHARACTER
        place = start
        while place < end:
            point, length = read_character(data, place, end)
            # `starts` holds the codes until the backward pass has read them.
            lefts[place], starts[place] = state, code_of[point]
            state = cutter.left[state, code_of[point]]
            place += length
        right = 0
        for place in range(end - 1, start - 1, -1):
            if lefts[place] != _INSIDE_CHARACTER:
                right = cutter.right[right, starts[place]]
                starts[place] = place == start or cutter.cuts[lefts[place], right]
    return state
