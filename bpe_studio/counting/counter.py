"""Counting pieces in a hash table, and adding counts up."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bpe_studio.batch import Batch
from bpe_studio.counting.counts import PieceCounts, check_total
from bpe_studio.counting.memory import Footprint
from bpe_studio.kernels.arrays import PADDING, Int64s
from bpe_studio.kernels.pieces import (
    SHORT_BYTES,
    SLOT_WORDS,
    USED_SLOTS,
    USED_TEXT,
    VALUE,
    PieceTable,
    absorb,
    count_pieces,
    export_pieces,
)
from bpe_studio.kernels.scan import FOUND_INVALID, Scanner, new_window
from bpe_studio.kernels.tables import (
    COUNTING_SEED,
    check_distinct_bytes,
    check_window,
    new_table,
    with_room,
)
from bpe_studio.limits import require_memory
from bpe_studio.splitting.splits import UNSPLIT
from bpe_studio.splitting.steps import compile_split

_NONE = np.empty(0, np.int64)
_MOST_RESERVED = 700_000
"""Parts may have most of their pieces in common, so room for more than this could be wasted."""
_SAMPLE_ONE_IN = 1024


class PieceCounter:
    """Counts on one thread."""

    def __init__(self) -> None:
        self._table = new_table(COUNTING_SEED)
        self._capacity, self._window = 0, new_window(0)
        self.text_bytes = 0

    def __len__(self) -> int:
        return int(self._table.state[USED_SLOTS])

    def add(
        self, text: Batch, scanner: Scanner, weights: Int64s | None = None, slots_of: Int64s = _NONE
    ) -> bool:
        """Counts the pieces, at each segment's weight. Returns whether all was valid UTF-8."""
        if len(text.data) > self._capacity:
            self._capacity = len(text.data) * 5 // 4
            self._window = new_window(self._capacity)
        window, batch = self._window, text.for_kernels()
        weights = _NONE if weights is None else weights
        window.cursor.fill(0)
        while not count_pieces(batch, scanner, window, self._table, weights, slots_of):
            check_window(window)
            self._table = with_room(self._table)
        return not window.cursor[FOUND_INVALID]

    def add_counts(self, pieces: PieceCounts, slots_of: Int64s = _NONE) -> None:
        # Counts that came over the network may be read-only, which would compile anew.
        counts = np.array(pieces.counts)
        self.add(pieces.batch(0, len(pieces)), compile_split(UNSPLIT), counts, slots_of)

    @property
    def footprint(self) -> Footprint:
        # A short piece is kept in its slot, and on average fills half of it.
        piece_bytes = int(self._table.state[USED_TEXT]) + len(self) * SHORT_BYTES // 2
        return Footprint(self.text_bytes, len(self), piece_bytes)

    def release_table(self) -> None:
        """Frees the memory of counts that have been passed on."""
        self._table, self.text_bytes = new_table(COUNTING_SEED), 0
        self.release_window()

    def release_window(self) -> None:
        """Frees the scanner's buffers, which the next `add` makes again."""
        self._capacity, self._window = 0, new_window(0)

    def reserve(self, incoming: int) -> None:
        """Another table's pieces come in hash order, and would pile up in a cramped table."""
        self._table = with_room(self._table, more_pieces=incoming)

    def absorb(self, other: "PieceCounter") -> None:
        # A sample tells how many pieces are new, so that the table grows no more than it must.
        sample, rest = np.split(other._table.slots, [len(other._table.slots) // _SAMPLE_ONE_IN])
        before = len(self)
        self._absorb_slots(other._table._replace(slots=sample))
        self.reserve(min((len(self) - before) * _SAMPLE_ONE_IN, len(other)))
        self._absorb_slots(other._table._replace(slots=rest))
        self.text_bytes += other.text_bytes

    def _absorb_slots(self, other: PieceTable) -> None:
        place = 0
        while (place := absorb(self._table, other, place)) >= 0:
            self._table = with_room(self._table)

    def union(self, parts: Sequence[PieceCounts]) -> "Union":
        """For a new counter."""
        self.reserve(min(sum(map(len, parts)), _MOST_RESERVED))
        slots = [np.empty(len(part), np.int64) for part in parts]
        sizes = []
        for part, own in zip(parts, slots, strict=True):
            self.reserve(len(part) + 1)  # With the gap, so that it cannot grow within a part.
            self.add_counts(part, own)
            sizes.append(len(self._table.slots))
        # Growing moved the slots of the parts before it, so those are looked up again.
        for part, own, size in zip(parts, slots, sizes, strict=True):
            if size < sizes[-1]:
                self.add_counts(part, own)
        # With its own number as each slot's count, the export tells which slot each piece has.
        values = self._table.slots[VALUE::SLOT_WORDS]
        values[:] = np.arange(len(values))
        pieces, row_of = self.counts(), np.empty(len(values), np.int64)
        row_of[pieces.counts] = np.arange(len(pieces))
        rows: list[Int64s | slice] = [row_of[own // SLOT_WORDS] for own in slots]
        return Union(pieces, rows, [part.counts for part in parts])

    def counts(self) -> PieceCounts:
        pieces, long_bytes = (int(self._table.state[field]) for field in (USED_SLOTS, USED_TEXT))
        require_memory(pieces * (16 + SHORT_BYTES) + long_bytes)
        data = np.empty(pieces * SHORT_BYTES + long_bytes + PADDING, np.uint8)
        offsets, counts = np.empty(pieces + 2, np.int64), np.empty(pieces + 1, np.int64)
        found = export_pieces(self._table, data, offsets, counts)
        size = int(offsets[found])
        check_distinct_bytes(size)
        return PieceCounts(data[:size], offsets[: found + 1], counts[:found], self.text_bytes)


class Union(NamedTuple):
    """The distinct pieces of several counts, and where among them each one's own pieces are."""

    pieces: PieceCounts
    rows: list[Int64s | slice]
    counts: list[Int64s]
    """In the order of `rows`."""


def union_of(parts: Sequence[PieceCounts]) -> Union:
    if len(parts) == 1:
        return Union(parts[0], [slice(None)], [parts[0].counts])
    return PieceCounter().union(parts)


def summed(parts: Sequence[PieceCounts]) -> PieceCounts:
    if len(parts) == 1:
        return parts[0]
    check_total(sum(part.text_bytes for part in parts))
    counter = PieceCounter()
    for part in parts:
        counter.reserve(len(part))
        counter.add_counts(part)
        counter.text_bytes += part.text_bytes
    return counter.counts()
