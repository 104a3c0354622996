"""Distinct pieces and how often each occurs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import PADDING, Bytes, Int64s
from bpe_studio.kernels.pieces import (
    SHORT_BYTES,
    USED_SLOTS,
    USED_TEXT,
    PieceTable,
    absorb,
    count_pieces,
    export_pieces,
)
from bpe_studio.kernels.scan import FOUND_INVALID, Scanner, new_window
from bpe_studio.kernels.tables import check_distinct_bytes, check_window, new_table, with_room
from bpe_studio.limits import HIGHEST_COUNT, require_memory
from bpe_studio.splitting.automata import compile_split
from bpe_studio.splitting.splits import UNSPLIT

_UNWEIGHTED = np.empty(0, np.int64)
_LONGEST_WORD_SHOWN = 200
_SAMPLE_ONE_IN = 1024


@dataclass(frozen=True, eq=False)
class PieceCounts:
    """Piece `i` is `data[offsets[i]:offsets[i + 1]]`. Their order is arbitrary."""

    data: Bytes
    offsets: Int64s
    counts: Int64s
    text_bytes: int
    """The weighted size of the text, with what the split dropped."""
    scale: int = 1
    """Counts are this many times too large, so that fractional weights stay exact."""

    def __len__(self) -> int:
        return len(self.counts)

    def part(self, first: int, last: int) -> Batch:
        offsets = self.offsets[first : last + 1]
        start = offsets[0]
        return Batch(self.data[start : offsets[-1]], offsets[:-1] - start, offsets[1:] - start)

    def unscaled(self, count: int) -> int:
        return (count + self.scale // 2) // self.scale

    def most_frequent(self, how_many: int) -> tuple[tuple[str, int], ...]:
        """By count, and then by name."""
        counts = self.counts * (np.diff(self.offsets) <= _LONGEST_WORD_SHOWN)
        least = max(nth_largest(counts, how_many), 1)
        chosen, tied = np.flatnonzero(counts > least), np.flatnonzero(counts == least)
        # Millions may tie, so narrow them a byte at a time before sorting in Python.
        for depth in range(_LONGEST_WORD_SHOWN):
            if len(chosen) + len(tied) <= 2 * how_many:
                break
            places = self.offsets[tied] + depth
            letters = np.where(
                places < self.offsets[tied + 1], self.data.take(places, mode="clip"), np.int16(-1)
            )
            last = -nth_largest(-letters.astype(np.int64), how_many - len(chosen))
            chosen, tied = np.append(chosen, tied[letters < last]), tied[letters == last]
        rows = np.append(chosen, tied)
        data, bounds = (
            self.data.data,
            zip(self.offsets[rows].tolist(), self.offsets[rows + 1].tolist(), strict=True),
        )
        texts = [str(data[start:end], "utf-8") for start, end in bounds]
        ranked = sorted(zip((-counts[rows]).tolist(), texts, strict=True))[:how_many]
        return tuple((text, self.unscaled(-count)) for count, text in ranked)


def nth_largest(values: Int64s, rank: int) -> int:
    """Counting from 1; 0 if there are fewer values."""
    return int(np.partition(values, -rank)[-rank]) if rank <= len(values) else 0


def exact_dot(lengths: Int64s, counts: Int64s) -> int:
    if int(counts.max(initial=0)) * int(lengths.sum()) <= HIGHEST_COUNT:
        return int(lengths @ counts)
    return int(lengths.astype(object) @ counts.astype(object))


class PieceCounter:
    """Counts on one thread."""

    def __init__(self) -> None:
        self._table = new_table()
        self._capacity, self._window = 0, new_window(0)
        self.text_bytes = 0

    def __len__(self) -> int:
        return int(self._table.state[USED_SLOTS])

    def add(self, text: Batch, scanner: Scanner, weights: Int64s | None = None) -> bool:
        """Counts the pieces, at each segment's weight. Returns whether all was valid UTF-8."""
        if len(text.data) > self._capacity:
            self._capacity = len(text.data) * 5 // 4
            self._window = new_window(self._capacity)
        window, batch = self._window, text.for_kernels()
        weights = _UNWEIGHTED if weights is None else weights
        window.cursor.fill(0)
        while not count_pieces(batch, scanner, window, self._table, weights):
            check_window(window)
            self._table = with_room(self._table)
        return not window.cursor[FOUND_INVALID]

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

    def counts(self) -> PieceCounts:
        pieces, long_bytes = (int(self._table.state[field]) for field in (USED_SLOTS, USED_TEXT))
        require_memory(pieces * (16 + SHORT_BYTES) + long_bytes)
        data = np.empty(pieces * SHORT_BYTES + long_bytes + PADDING, np.uint8)
        offsets, counts = np.empty(pieces + 2, np.int64), np.empty(pieces + 1, np.int64)
        found = export_pieces(self._table, data, offsets, counts)
        size = int(offsets[found])
        check_distinct_bytes(size)
        return PieceCounts(data[:size], offsets[: found + 1], counts[:found], self.text_bytes)


def summed(parts: Sequence[PieceCounts]) -> PieceCounts:
    counter = PieceCounter()
    for part in parts:
        counter.reserve(len(part))
        # Counts that came over the network may be read-only, which would compile anew.
        counter.add(part.part(0, len(part)), compile_split(UNSPLIT), np.array(part.counts))
        counter.text_bytes += part.text_bytes
    return counter.counts()
