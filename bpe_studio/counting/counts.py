"""Distinct pieces and how often each occurs."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import Batch
from bpe_studio.corpus import Tally
from bpe_studio.counting.memory import Footprint
from bpe_studio.errors import BpeError
from bpe_studio.kernels.arrays import PADDING, Bytes, Int64s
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
from bpe_studio.kernels.tables import check_distinct_bytes, check_window, new_table, with_room
from bpe_studio.limits import HIGHEST_COUNT, require_memory
from bpe_studio.plan import Plan
from bpe_studio.progress import Skipped, SourceSummary
from bpe_studio.splitting.splits import UNSPLIT
from bpe_studio.splitting.steps import compile_split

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
    real_counts: Int64s | None = None
    """How often each piece really occurred; None if there are no weights."""
    by_shares: bool = False
    """Whether the weights follow from shares, so that `min_count` is of real occurrences."""

    def __len__(self) -> int:
        return len(self.counts)

    def __sizeof__(self) -> int:
        """Dask places work, and spills results to disk, by this."""
        return self.data.nbytes + self.offsets.nbytes + self.counts.nbytes

    @property
    def footprint(self) -> Footprint:
        return Footprint(self.text_bytes, len(self), len(self.data))

    def batch(self, first: int, last: int) -> Batch:
        offsets = self.offsets[first : last + 1]
        start = offsets[0]
        return Batch(self.data[start : offsets[-1]], offsets[:-1] - start, offsets[1:] - start)

    def unscaled(self, count: int) -> int:
        return (count + self.scale // 2) // self.scale

    def ranked_slices(self, size: int, rows: Int64s | None = None) -> Iterator[Int64s]:
        """The rows by falling count and then by text, in unsorted slices of at most `size`.

        Sorting millions of pieces at once takes seconds. This only divides them, as quicksort does.
        """
        # Each entry is rows that are equal in their count and in their first `depth` bytes.
        undivided = [(np.arange(len(self)) if rows is None else rows, -1)]
        while undivided:
            rows, depth = undivided.pop()
            if len(rows) <= size:
                if len(rows):
                    yield rows
                continue
            keys = -self.counts[rows] if depth < 0 else self._bytes_at(rows, depth)
            pivot = np.partition(keys, size)[size]
            undivided += [
                (rows[keys > pivot], depth),
                (rows[keys == pivot], depth + 1),
                (rows[keys < pivot], depth),
            ]

    def _bytes_at(self, rows: Int64s, depth: int) -> NDArray[np.int16]:
        """-1 for a piece that has ended, since it comes before those that go on."""
        places = self.offsets[rows] + depth
        found = self.data.take(places, mode="clip")
        return np.where(places < self.offsets[rows + 1], found, np.int16(-1))

    def most_frequent(self, how_many: int) -> tuple[tuple[str, int], ...]:
        """By count, and then by name."""
        counts = self.counts * (np.diff(self.offsets) <= _LONGEST_WORD_SHOWN)
        candidates = np.flatnonzero(counts >= max(nth_largest(counts, how_many), 1))
        rows = self.ranked(candidates, how_many)
        texts = Batch(self.data, self.offsets[:-1][rows], self.offsets[1:][rows]).segments()
        found = zip(texts, counts[rows].tolist(), strict=True)
        return tuple((text.decode(), self.unscaled(count)) for text, count in found)

    def ranked(self, rows: Int64s, how_many: int) -> list[int]:
        """The first of these rows, by falling count and then by text."""
        ranked: list[tuple[int, bytes, int]] = []
        for some in self.ranked_slices(how_many, rows):
            texts = Batch(self.data, self.offsets[some], self.offsets[some + 1]).segments()
            ranked += sorted(zip((-self.counts[some]).tolist(), texts, some.tolist(), strict=True))
            if len(ranked) >= how_many:
                break
        return [row for _, _, row in ranked[:how_many]]


class Counted(NamedTuple):
    counts: PieceCounts
    skipped: Skipped
    tallies: Mapping[Hashable, Tally]
    """By `Source.reading`."""
    sources: tuple[SourceSummary, ...] = ()

    def __sizeof__(self) -> int:
        return self.counts.__sizeof__()


def added_tallies(several: Iterable[Mapping[Hashable, Tally]]) -> dict[Hashable, Tally]:
    total: defaultdict[Hashable, Tally] = defaultdict(Tally)
    for tallies in several:
        for source, tally in tallies.items():
            total[source] += tally
    return dict(total)


def require_text(counted: Counted, plan: Plan, where: str = "") -> Counted:
    if len(counted.counts):
        return counted
    message, skipped = f"there is no text to train on{where}", counted.skipped
    if skipped.files or skipped.records:
        message += f" (skipped: {len(skipped.files):,} files, {skipped.records:,} records)"
    if (split := plan.start.split) and split.dropped:
        message += f"; recipe {plan.recipe.name} keeps only words"
    raise BpeError(message)


def check_total(total: int) -> None:
    if total > HIGHEST_COUNT:
        raise BpeError("the weighted counts add up to more than 64 bits hold: make them smaller")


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

    def add_counts(self, pieces: PieceCounts, counts: Int64s) -> None:
        # Counts that came over the network may be read-only, which would compile anew.
        self.add(pieces.batch(0, len(pieces)), compile_split(UNSPLIT), np.array(counts))

    @property
    def footprint(self) -> Footprint:
        # A short piece is kept in its slot, and on average fills half of it.
        piece_bytes = int(self._table.state[USED_TEXT]) + len(self) * SHORT_BYTES // 2
        return Footprint(self.text_bytes, len(self), piece_bytes)

    def release_table(self) -> None:
        """Frees the memory of counts that have been passed on."""
        self._table, self.text_bytes = new_table(), 0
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
        for part in parts:
            self.reserve(len(part))
            self.add_counts(part, part.counts)
        self.reserve(0)  # Were the table to grow from here on, its slots would move.
        # With its own number as each slot's count, the export tells which slot each piece has.
        values = self._table.slots[VALUE::SLOT_WORDS]
        values[:] = np.arange(len(values))
        union = Union(self.counts(), [], [])
        slots = union.pieces.counts
        values[:] = 0
        for part in parts:
            self.add_counts(part, part.counts)
            counts = values[slots]
            rows = np.flatnonzero(counts)
            values[slots[rows]] = 0
            union.rows.append(rows)
            union.counts.append(counts[rows])
        return union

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
        counter.add_counts(part, part.counts)
        counter.text_bytes += part.text_bytes
    return counter.counts()
