"""A file or folder, listed and divided into parts."""

import os
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from bpe_studio.corpus.files import File, list_files, usual_format
from bpe_studio.corpus.json_records import is_json_lines, opening
from bpe_studio.corpus.parts import Part
from bpe_studio.corpus.stream import COLUMNAR_FORMATS, Span, Stream, open_stream
from bpe_studio.errors import BpeError
from bpe_studio.limits import MIB
from bpe_studio.progress import Skipped
from bpe_studio.source import FORMAT_TITLES, Source

# A corpus is divided into about this many parts, so that all cores finish together.
PARTS = 64
SMALLEST_PART_BYTES = 4 * MIB
LARGEST_PART_BYTES = 16 * MIB

_FILES_PER_PART = 2048
_WINDOW_BYTES = 4096
_WINDOWS_TRIED = 32

FindCut = Callable[[bytes], int | None]


@dataclass(frozen=True, eq=False)
class Corpus:
    source: Source
    files: tuple[File, ...]
    skipped: Skipped  # as far as listing shows; blocks report what reading finds
    stored_bytes: int

    @property
    def path(self) -> Path:
        return self.source.path

    @property
    def fingerprint(self) -> Hashable:
        """Equal for corpora that were opened on unchanged files with the same options."""
        return replace(self.source, weight=None), self.files

    def parts(self, find_cut: FindCut | None = None, part_bytes: int | None = None) -> list[Part]:
        """Work that can be done independently, in the order of the corpus.

        A text file is divided only where `find_cut` gives an offset into a few kilobytes of it.
        """
        usual = min(max(self.stored_bytes // PARTS, SMALLEST_PART_BYTES), LARGEST_PART_BYTES)
        parts = []
        for files in self._groups(part_bytes or usual):
            first = files[0]
            if cuts := self._cuts(first, part_bytes or usual, find_cut):
                for start, stop in pairwise([0, *cuts, first.size]):
                    ends_at_cut = first.format == "text" and stop < first.size
                    parts.append(Part(files, self.source, (Span(start, stop),), ends_at_cut))
            else:
                parts.append(Part(files, self.source))
        return parts

    def _groups(self, part_bytes: int) -> Iterator[tuple[File, ...]]:
        """Runs of files that fit in a part; a larger file is alone."""
        first = size = 0
        for index, file in enumerate(self.files):
            size += file.size
            if index > first and (size > part_bytes or index - first == _FILES_PER_PART):
                yield self.files[first:index]
                first, size = index, file.size
        yield self.files[first:]

    def _cuts(self, file: File, part_bytes: int, find_cut: FindCut | None) -> list[int]:
        if file.size <= part_bytes or file.compression:
            return []
        with open_stream(file, self.source) as stream:
            if file.format == "parquet":
                from bpe_studio.corpus.columnar import row_group_starts

                return _thinned(row_group_starts(stream), part_bytes, file.size)
            if not stream.is_plain_utf8 or stream.is_skipped():
                return []
            if file.format in ("jsonl", "json") and is_json_lines(stream):
                return list(_cuts_in_windows(stream, part_bytes, _after_line_end))
            if file.format == "text" and find_cut:
                return list(_cuts_in_windows(stream, part_bytes, find_cut))
        return []


def open_corpus(source: Source, *, cancelled: Callable[[], bool] | None = None) -> Corpus:
    """Lists a file or folder without reading it. Raises BpeError once `cancelled` says so."""
    source.check()
    files, skipped = list_files(source.path, source.format, cancelled)
    if not files:
        reasons = ", ".join(dict.fromkeys(reason for _, reason in skipped.files))
        cause = f"all that it holds was skipped ({reasons})" if reasons else "it holds no files"
        raise BpeError(f"there is no text in {source.path}: {cause}")
    return Corpus(source, tuple(files), skipped, sum(file.size for file in files))


def open_as_text(source: Source) -> Corpus:
    """One file, to be encoded as it is. Records are refused unless the format is set to text."""
    if os.path.isdir(source.path):  # noqa: PTH112 (unlike Path's, it never raises)
        raise BpeError(f"{source.path} is a folder, and encoding takes one file")
    corpus = open_corpus(replace(source, format="text"))
    if source.format != "text":
        format = source.format or usual_format(source.path.name)
        with open_stream(corpus.files[0], source) as stream:
            if format == "json" and is_json_lines(stream) and "\n{" in opening(stream):
                format = "jsonl"
        if format == "jsonl" or format in COLUMNAR_FORMATS:
            raise BpeError(
                f"{source.path} is {FORMAT_TITLES[format]}: use shard to encode its records' text. "
                "Only to encode the file itself, syntax and all, set format to text (--format text)"
            )
    return corpus


def _after_line_end(window: bytes) -> int | None:
    return window.find(b"\n") + 1 or None


def _cuts_in_windows(stream: Stream, part_bytes: int, find_cut: FindCut) -> Iterator[int]:
    reach = min(_WINDOWS_TRIED * _WINDOW_BYTES, part_bytes // 2)
    for wanted in range(part_bytes, stream.file.size - reach, part_bytes):
        place = wanted
        for window in stream.unpacked(Span(wanted, wanted + reach), _WINDOW_BYTES):
            if (cut := find_cut(window)) is not None:
                yield place + cut
                break
            place += len(window)


def _thinned(places: list[int], gap: int, end: int) -> list[int]:
    kept = [0]
    for place in places:
        if kept[-1] + gap <= place < end:
            kept.append(place)
    return kept[1:]
