"""Changes made to text before it is split, kept so that places map both ways."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import Bytes, Int64s
from bpe_studio.kernels.normalize import NO_ROOM
from bpe_studio.limits import require_memory


class Edits(NamedTuple):
    """Ranges of the old text and the new text's that replace them, after an empty first one."""

    old_starts: Int64s
    old_ends: Int64s
    new_starts: Int64s
    new_ends: Int64s

    def forward(self, places: Int64s) -> Int64s:
        """New places for old ones that are inside no edit. An insertion comes after its place."""
        last = np.maximum(np.searchsorted(self.old_starts, places, "left") - 1, 0)
        return places + (self.new_ends - self.old_ends)[last]

    def backward(self, places: Int64s, *, to_start: bool) -> Int64s:
        """Old places for new ones. One inside an edit goes to that edit's start or end."""
        last = np.maximum(np.searchsorted(self.new_starts, places, "left") - 1, 0)
        inside = (self.old_starts if to_start else self.old_ends)[last]
        outside = places - (self.new_ends - self.old_ends)[last]
        return np.where(places < self.new_ends[last], inside, outside)


def edited_by(run: Callable[[Bytes, Int64s], int], batch: Batch) -> tuple[Batch, Edits] | None:
    """Runs a kernel that calls `record_edit`, with more room until it has enough."""
    room = len(batch.data) + len(batch.starts) + 512
    while True:
        out, columns = np.empty(2 * room, np.uint8), np.empty((4, room // 5), np.int64)
        columns[:, 0] = 0
        if (count := run(out, columns)) == 0:
            return None
        if count != NO_ROOM:
            edits = Edits(*columns[:, : count + 1])
            written, rest = edits.new_ends[-1], batch.data[edits.old_ends[-1] :]
            if written + len(rest) <= len(out):
                out[written : written + len(rest)] = rest
                return _moved(batch, out[: written + len(rest)], edits), edits
        room *= 3
        require_memory(2 * room)


def _moved(batch: Batch, data: Bytes, edits: Edits) -> Batch:
    """The batch's segments in the edited data."""
    return Batch(data, edits.forward(batch.starts), edits.forward(batch.ends))


def with_prefix_spaces(
    batch: Batch, chosen: NDArray[np.bool_] | bool = True
) -> tuple[Batch, Edits] | None:
    """Puts a space before each of the chosen segments that lacks one."""
    starts = batch.starts[(batch.starts < batch.ends) & chosen]
    bare = starts[batch.data[starts] != ord(" ")]
    if not len(bare):
        return None
    old = np.append(0, bare)
    new_ends = old + np.arange(len(old))
    edits = Edits(old, old, np.maximum(new_ends - 1, 0), new_ends)
    return _moved(batch, np.insert(batch.data, bare, ord(" ")), edits), edits
