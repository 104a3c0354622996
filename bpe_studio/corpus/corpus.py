"""A file or folder, listed and divided into parts."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bpe_studio.corpus.files import File, list_files
from bpe_studio.corpus.json_records import can_be_divided
from bpe_studio.corpus.parquet import row_group_starts
from bpe_studio.corpus.parts import Part
from bpe_studio.corpus.stream import Stream, open_stream
from bpe_studio.errors import BpeError
from bpe_studio.limits import MIB
from bpe_studio.progress import Skipped
from bpe_studio.source import Source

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

    def parts(self, find_cut: FindCut | None = None) -> list[Part]:
        """Work that can be done independently, in the order of the corpus.

        A text file is divided only where `find_cut` gives an offset into a few kilobytes of it.
        """
        part_bytes = min(max(self.stored_bytes // PARTS, SMALLEST_PART_BYTES), LARGEST_PART_BYTES)
        parts = []
        for files in self._groups(part_bytes):
            cuts = self._cuts(files[0], part_bytes, find_cut)
            for start, stop in zip([0, *cuts], [*cuts, None], strict=True):
                parts.append(Part(files, self.source, start, stop))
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
                return _thinned(row_group_starts(stream), part_bytes, file.size)
            if stream.codec != "utf-8" or stream.is_skipped():
                return []
            if file.format in ("jsonl", "json") and can_be_divided(stream):
                return list(_cuts_in_windows(stream, part_bytes, _after_line_end))
            if file.format == "text" and find_cut:
                return list(_cuts_in_windows(stream, part_bytes, find_cut))
        return []


def open_corpus(source: Source, *, cancelled: Callable[[], bool] | None = None) -> Corpus:
    """Lists a file or folder without reading it. Raises BpeError once `cancelled` says so."""
    source.check()
    path = source.path
    files, skipped = list_files(path, source.format, cancelled)
    if not files:
        reasons = ", ".join(dict.fromkeys(reason for _, reason in skipped.files))
        cause = f"all that it holds was skipped ({reasons})" if reasons else "it holds no files"
        raise BpeError(f"there is no text in {path}: {cause}")
    return Corpus(source, tuple(files), skipped, sum(file.size for file in files))


def _after_line_end(window: bytes) -> int | None:
    return window.find(b"\n") + 1 or None


def _cuts_in_windows(stream: Stream, part_bytes: int, find_cut: FindCut) -> Iterator[int]:
    reach = min(_WINDOWS_TRIED * _WINDOW_BYTES, part_bytes // 2)
    for wanted in range(part_bytes, stream.file.size - reach, part_bytes):
        place = wanted
        for window in stream.unpacked(wanted, wanted + reach, _WINDOW_BYTES):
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
