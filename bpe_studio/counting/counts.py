"""Distinct pieces and how often each occurs."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import Batch
from bpe_studio.corpus import Tally
from bpe_studio.counting.memory import Footprint
from bpe_studio.errors import BpeError
from bpe_studio.kernels.arrays import Bytes, Int64s
from bpe_studio.limits import HIGHEST_COUNT
from bpe_studio.plan import Plan
from bpe_studio.progress import Skipped, SourceSummary

_LONGEST_WORD_SHOWN = 200
_SAMPLE_ONE_IN = 32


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

        def is_short(rows: Int64s) -> NDArray[np.bool_]:
            return self.offsets[rows + 1] - self.offsets[rows] <= _LONGEST_WORD_SHOWN

        ranked = self.ranked(self.commonest(how_many, is_short), how_many)
        texts = Batch(self.data, self.offsets[:-1][ranked], self.offsets[1:][ranked]).segments()
        counts = map(self.unscaled, self.counts[ranked].tolist())
        return tuple(zip(map(bytes.decode, texts), counts, strict=True))

    def commonest(self, how_many: int, is_wanted: Callable[[Int64s], NDArray[np.bool_]]) -> Int64s:
        """The wanted rows whose pieces occur at least as often as the one of this rank."""
        # A sample gives a count that about twice as many pieces reach. If too few do, take all.
        likely = nth_largest(self.counts[::_SAMPLE_ONE_IN], 2 * how_many // _SAMPLE_ONE_IN + 1)
        for bound in (max(likely, 1), 1):
            rows = np.flatnonzero(self.counts >= bound)
            if len(rows := rows.compress(is_wanted(rows))) >= how_many:
                break
        counts = self.counts[rows]
        return rows.compress(counts >= nth_largest(counts, how_many))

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
