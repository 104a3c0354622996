"""Tokens with their places in a text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Spans(NamedTuple):
    """An `Annotation`, or a stretch of one that starts at its token number `first`."""

    ids: NDArray[np.integer]
    starts: NDArray[np.integer]
    ends: NDArray[np.integer]
    first: int = 0

    @classmethod
    def of(cls, tokens: Sequence[tuple[int, int, int]]) -> "Spans":
        """From each token's (ID, start, end)."""
        return cls(*np.array(tokens, np.int64).reshape(-1, 3).T.copy())

    def overlapping(self, start: int, end: int) -> "Spans":
        """The tokens that touch a range."""
        # Searching for a plain Python int would convert, and so copy, the whole array.
        low = int(np.searchsorted(self.ends, self.ends.dtype.type(start), "left"))
        high = int(np.searchsorted(self.starts, self.starts.dtype.type(end), "right"))
        ids, starts, ends = self.ids[low:high], self.starts[low:high], self.ends[low:high]
        return Spans(ids, starts, ends, self.first + low)


NO_SPANS = Spans.of([])
