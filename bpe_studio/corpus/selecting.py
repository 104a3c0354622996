"""Which of a source's text is held out, and which is sampled.

The files count as one run of bytes, and runs of equal length are marked at even distances in it.

    files     |---- a.txt ------|-- b.csv.gz --|-- c.csv.gz --|
    marked       ##       ##        ##                    ##

A file that can be read from the middle gives the lines or records that begin in a marked run.
Any other file is read from its start and thinned to the fraction of it that is marked. In a small
source every file is thinned, which is more exact, and among many files the short ones stay whole.
Nothing here depends on threads, parts or the tokenizer.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from math import inf, sqrt
from operator import attrgetter
from typing import NamedTuple

from bpe_studio.corpus.dividing import can_seek, clipped, whole_units
from bpe_studio.corpus.files import File, Span
from bpe_studio.corpus.stream import open_stream
from bpe_studio.corpus.thinning import HOLD_STEP, SAMPLE_STEP, Thinning, tickets
from bpe_studio.limits import MIB
from bpe_studio.source import Source

SMALL_SOURCE_BYTES = 8 * MIB

_SHORT_FILE_BYTES = 1 << 16
_MANY_FILES = 100
_MANY_SHARDS = 32
_RUNS = 256
_FEWEST_PARQUET_RUNS = 32
# These differ from the steps between records, so that files do not repeat each other's pattern.
_HOLD_FILE_STEP = sqrt(3) - 1
_SAMPLE_FILE_STEP = (sqrt(13) - 3) / 2


class Wanted(NamedTuple):
    hold_out: float
    is_held_out: bool  # which side is wanted
    kept: float  # the fraction of that side that the sample keeps


def select(files: Sequence[File], source: Source, wanted: Wanted) -> tuple[File, ...]:
    """The files that are to be read, each with its spans or its thinning."""
    selector = _Selector(files, source, wanted)
    offsets = accumulate((file.size for file in files), initial=0)
    found = map(selector.portion, files, range(len(files)), offsets)
    return tuple(file for file in found if file)


class _Selector:
    def __init__(self, files: Sequence[File], source: Source, wanted: Wanted) -> None:
        self._source, self._files, self._is_held_out = source, files, wanted.is_held_out
        self._total = sum(file.size for file in files)
        # To sample the held-out text, each held-out run is shortened, so no training text gets in.
        self._held = wanted.hold_out * (wanted.kept if wanted.is_held_out else 1)
        self._sampled = 1 if wanted.is_held_out else wanted.kept
        self._held_runs = self._runs(wanted.hold_out, self._held, HOLD_STEP)
        self._sampled_runs = self._runs(self._sampled, self._sampled, SAMPLE_STEP)

    def _runs(self, fraction: float, taken: float, step: float) -> list[Span]:
        """One run in each equal stretch of the source, at a place that varies."""
        if fraction == 1:
            return [Span(0, self._total)]
        count = _RUNS
        if any(file.format == "parquet" for file in self._files):
            # Reaching a row means decoding its row group, so there are fewer and longer runs.
            wished = max(len(self._files), int(fraction * self._total / MIB))
            count = min(max(wished, _FEWEST_PARQUET_RUNS), _RUNS)
        stretch = self._total / count
        starts = ((k + tickets(0.5, step, k) * (1 - fraction)) * stretch for k in range(count))
        return [Span(round(start), round(start + taken * stretch)) for start in starts]

    def portion(self, file: File, number: int, offset: int) -> File | None:
        """The file with what is wanted of it, or None if that is nothing."""
        # Ticket 0 is held out however small the fraction. Giving it to the second file, or to a
        # lone file's second record, leaves text on both sides even in a tiny source.
        hold_start = tickets(0, _HOLD_FILE_STEP, number - 1) if self._files[1:2] else -HOLD_STEP
        sample_start = tickets(0, _SAMPLE_FILE_STEP, number)
        if file.size <= _SHORT_FILE_BYTES and len(self._files) >= _MANY_FILES:
            is_on_side = (hold_start < self._held) == self._is_held_out
            return file if is_on_side and sample_start < self._sampled else None
        held_runs = _inside(self._held_runs, offset, file.size)
        sampled_runs = _inside(self._sampled_runs, offset, file.size)
        is_marked = self._total > SMALL_SOURCE_BYTES and file.size > 0
        held = _length(held_runs) / file.size if is_marked else self._held
        sampled = _length(sampled_runs) / file.size if is_marked else self._sampled
        low, high = (0.0, held) if self._is_held_out else (held, 1.0)
        if low == high or not sampled:
            return None
        if high - low == sampled == 1:
            return file
        with open_stream(file, self._source) as stream:
            if is_marked and can_seek(stream):
                side = held_runs if self._is_held_out else list(_gaps(held_runs, file.size))
                runs = (span for run in sampled_runs for span in _overlapping(side, *run))
                spans = whole_units(stream, runs)
                return file._replace(spans=spans) if spans else None
        most_bytes = inf
        if self._source.sample and sampled < 1 and MIB < file.size < self._total / _MANY_SHARDS:
            # One shard among many stands for a short stretch of the source, so its start will do.
            share = sampled * file.size / (self._sampled * self._total)
            most_bytes, sampled = share * self._source.sample, 1
        thinning = Thinning(hold_start, (low, high), sample_start, sampled, most_bytes)
        return file._replace(thinning=thinning)


def _overlapping(runs: Sequence[Span], start: int, stop: int) -> tuple[Span, ...]:
    first = bisect_right(runs, start, key=attrgetter("stop"))
    return clipped(runs[first : bisect_left(runs, stop, key=attrgetter("start"))], start, stop)


def _inside(runs: Sequence[Span], offset: int, size: int) -> list[Span]:
    """The runs' parts that lie in a file, counted from its start."""
    return [Span(a - offset, b - offset) for a, b in _overlapping(runs, offset, offset + size)]


def _gaps(runs: Sequence[Span], size: int) -> Iterator[Span]:
    for before, after in pairwise([Span(0, 0), *runs, Span(size, size)]):
        yield Span(before.stop, after.start)


def _length(runs: Sequence[Span]) -> int:
    return sum(stop - start for start, stop in runs)
