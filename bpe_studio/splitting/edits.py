"""Changes made to text before it is split, kept so that places map both ways."""

from typing import NamedTuple

import numpy as np

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import Bytes, Int64s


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


def moved(batch: Batch, data: Bytes, edits: Edits) -> Batch:
    """The batch's segments in the edited data."""
    return Batch(data, edits.forward(batch.starts), edits.forward(batch.ends))


def with_prefix_spaces(batch: Batch, *, continued: bool = False) -> tuple[Batch, Edits] | None:
    """Puts a space before each segment that lacks one, except one `continued` at the first byte."""
    starts = batch.starts[(batch.starts < batch.ends) & (batch.starts >= continued)]
    bare = starts[batch.data[starts] != ord(" ")]
    if not len(bare):
        return None
    old = np.append(0, bare)
    new_ends = old + np.arange(len(old))
    edits = Edits(old, old, np.maximum(new_ends - 1, 0), new_ends)
    return moved(batch, np.insert(batch.data, bare, ord(" ")), edits), edits
