"""Passing on only some of a file's records or lines, evenly spread, as they are read.

Each has a ticket from 0 to 1: the fractional part of its index times an irrational number. The
tickets below a rate are that fraction of any run, give or take a few, and follow no period that
data could share.
"""

import re
from collections.abc import Iterable, Iterator
from math import inf, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import Batch
from bpe_studio.corpus.blocks import Block

LONGEST_LINE_BYTES = 1 << 16
"""A longer line of text is divided as if it were several."""
HOLD_STEP = (sqrt(5) - 1) / 2
SAMPLE_STEP = sqrt(2) - 1

_CHARACTER_START = re.compile(rb"[^\x80-\xbf]|\Z")


class Thinning(NamedTuple):
    """A record is kept if both its tickets are in range."""

    hold_start: float  # the first record's ticket for holding out
    hold_range: tuple[float, float]
    sample_start: float
    sample_rate: float
    most_bytes: float = inf  # reading stops once about this much text has been kept


def tickets(start: float, step: float, indices: Any) -> Any:
    return (start + step * indices) % 1


def break_in_line(text: bytes) -> int:
    """Where to divide an endless line: at its first space, or else at its first character."""
    space = text.find(b" ")
    return space if space >= 0 else next(_CHARACTER_START.finditer(text)).start()


def thinned(blocks: Iterable[Block], thinning: Thinning, *, by_lines: bool) -> Iterator[Block]:
    """With `by_lines`, the blocks are one document, and it remains one."""
    chooser = _Chooser(thinning)
    for block in (_thinned_lines if by_lines else _thinned_records)(blocks, chooser):
        if chooser.has_enough:
            yield block._replace(continues=False)
            return
        yield block


class _Chooser:
    def __init__(self, thinning: Thinning) -> None:
        self._thinning = thinning
        self._index = self._kept_bytes = 0
        self._keeps_last = False

    @property
    def has_enough(self) -> bool:
        return self._kept_bytes >= self._thinning.most_bytes and not self._keeps_last

    def keeps(self, sizes: NDArray[np.int64], first_goes_on: bool) -> NDArray[np.bool_]:
        """Which of the next ones are kept. The first may be the rest of the one before."""
        hold_start, (low, high), sample_start, sample_rate, most_bytes = self._thinning
        indices = self._index - first_goes_on + np.arange(len(sizes))
        held = tickets(hold_start, HOLD_STEP, indices)
        kept: NDArray[np.bool_] = (low <= held) & (held < high)
        kept &= tickets(sample_start, SAMPLE_STEP, indices) < sample_rate
        totals = self._kept_bytes + np.cumsum(sizes * kept)
        # The record that crosses the limit is kept in some files, so that the sum comes out right.
        kept &= totals - sizes * sample_start <= most_bytes
        if len(sizes):
            kept[0] = self._keeps_last if first_goes_on else kept[0]
            self._index, self._kept_bytes = int(indices[-1]) + 1, int(totals[-1])
            self._keeps_last = bool(kept[-1])
        return kept


def _thinned_records(blocks: Iterable[Block], chooser: _Chooser) -> Iterator[Block]:
    goes_on = False
    for block in blocks:
        data, starts, ends = block.batch
        kept = chooser.keeps(ends - starts, goes_on)
        goes_on = block.continues
        batch = Batch(data, starts[kept], ends[kept])
        yield block._replace(batch=batch, continues=goes_on and bool(kept[-1]))


def _thinned_lines(blocks: Iterable[Block], chooser: _Chooser) -> Iterator[Block]:
    last_byte, has_begun = None, False
    for block in blocks:
        data = block.batch.data[block.batch.starts[0] : block.batch.ends[0]]
        if len(data):
            starts = _line_starts(data)
            begins_line = last_byte is None or (last_byte == ord("\n") and data[0] not in b"\r\n")
            last_byte, sizes = data[-1], np.diff(starts, append=len(data))
            data = data[np.repeat(chooser.keeps(sizes, not begins_line), sizes)]
        has_begun |= len(data) > 0
        batch = Batch.whole(data) if has_begun else Batch.of([])
        yield block._replace(batch=batch, continues=block.continues and has_begun)


def _line_starts(data: NDArray[np.uint8]) -> NDArray[np.int64]:
    """The first is 0. Blank lines belong to the line above them."""
    after = np.flatnonzero(data[:-1] == ord("\n")) + 1
    starts = np.append(0, after[(data[after] != ord("\n")) & (data[after] != ord("\r"))])
    ends = np.append(starts[1:], len(data))
    is_long = ends - starts > LONGEST_LINE_BYTES
    breaks = [
        place + break_in_line(data[place : min(end, place + LONGEST_LINE_BYTES)].tobytes())
        for start, end in zip(starts[is_long], ends[is_long], strict=True)
        for place in range(start + LONGEST_LINE_BYTES, end - 4, LONGEST_LINE_BYTES)
    ]
    return np.union1d(starts, breaks) if breaks else starts
