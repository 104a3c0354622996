"""Finding places in a file at which reading can begin."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from bpe_studio.corpus.files import File, Span
from bpe_studio.corpus.json_records import is_json_lines
from bpe_studio.corpus.stream import Stream
from bpe_studio.corpus.thinning import LONGEST_LINE_BYTES, break_in_line

FindCut = Callable[[bytes], int | None]

_WINDOW_BYTES = 4096
_WINDOWS_TRIED = 32
# Blank lines belong to the line above them.
_LINE_START = re.compile(rb"\n(?=[^\r\n])")
_SECOND_RECORD = re.compile(rb"\s*\S[^\n]*\n\s*\S")


def can_seek(stream: Stream) -> bool:
    """Whether the file can be read from the middle."""
    if stream.file.format == "parquet":
        return not stream.file.compression
    if not stream.is_plain_utf8 or stream.is_skipped():
        return False
    if stream.file.format in ("json", "jsonl") and is_json_lines(stream):
        # A single line may be a wrapper object.
        return _SECOND_RECORD.match(next(stream.unpacked(stream.whole), b"")) is not None
    return stream.file.format == "text"


def whole_units(stream: Stream, spans: Iterable[Span]) -> tuple[Span, ...]:
    """Spans that hold the lines or records that begin in these, which are in order."""
    found: list[Span] = []
    reached = 0
    for start, stop in spans:
        if stream.file.format != "parquet":
            start = reached = reached if start <= reached else _unit_start(stream, start)
            stop = reached = reached if stop <= reached else _unit_start(stream, stop)
        if start < stop:
            found.append(Span(start, stop))
    return tuple(found)


def _unit_start(stream: Stream, place: int) -> int:
    """The first line or record that begins at the place or after it."""
    seen = b""
    for window in stream.unpacked(Span(place - 1, stream.file.size), _WINDOW_BYTES):
        seen += window
        if found := _LINE_START.search(seen, max(0, len(seen) - len(window) - 1)):
            return place - 1 + found.end()
        if len(seen) >= LONGEST_LINE_BYTES:
            if stream.file.format == "text":
                return place + break_in_line(seen[1:])
            place, seen = place + len(seen) - 1, seen[-1:]
    return stream.file.size


def divide(stream: Stream, part_bytes: int, find_cut: FindCut | None) -> list[File]:
    """The file several times over, each with about `part_bytes` of its spans."""
    file = stream.file
    if not can_seek(stream) or (file.format == "text" and not find_cut):
        return [file]
    targets = list(_targets(stream.spans, part_bytes))
    if file.format == "parquet":
        from bpe_studio.corpus.columnar import row_group_starts

        starts = [*row_group_starts(stream), file.size]
        cuts = [starts[bisect_left(starts, target.start)] for target in targets]
    elif file.format == "text" and find_cut:
        cuts = [cut for target in targets if (cut := _cut_in(stream, target, find_cut))]
    else:
        cuts = [0]
        for target in targets:
            if target.start > cuts[-1]:  # One long record may pass several targets.
                cuts.append(_unit_start(stream, target.start))
    ranges = pairwise(sorted({0, *cuts, file.size}))
    return [file._replace(spans=spans) for x in ranges if (spans := clipped(stream.spans, *x))]


def _targets(spans: Sequence[Span], part_bytes: int) -> Iterator[Span]:
    """After every `part_bytes` of the spans, a stretch of one in which to look for a cut."""
    reach = min(_WINDOWS_TRIED * _WINDOW_BYTES, part_bytes // 2)
    left = part_bytes
    for start, stop in spans:
        for place in range(start + left, stop, part_bytes):
            if place < spans[-1].stop - reach:
                yield Span(place, min(place + reach, stop))
        left = (left - (stop - start) - 1) % part_bytes + 1


def _cut_in(stream: Stream, target: Span, find_cut: FindCut) -> int | None:
    """The characters beside a cut make it safe, so both must lie in the same span."""
    for window in stream.unpacked(target, _WINDOW_BYTES):
        if (cut := find_cut(window)) and cut < len(window):
            return stream.place - len(window) + cut
    return None


def clipped(spans: Iterable[Span], start: int, stop: int) -> tuple[Span, ...]:
    inside = (Span(max(span.start, start), min(span.stop, stop)) for span in spans)
    return tuple(span for span in inside if span.start < span.stop)
