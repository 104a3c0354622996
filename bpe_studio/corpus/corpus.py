"""A source, listed and divided into parts."""

import os
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from os.path import realpath
from pathlib import Path

from bpe_studio.batch import utf8
from bpe_studio.corpus.dividing import FindCut, divide
from bpe_studio.corpus.estimating import estimate_text
from bpe_studio.corpus.files import File
from bpe_studio.corpus.json_records import is_json_lines
from bpe_studio.corpus.listing import list_files
from bpe_studio.corpus.parts import Part
from bpe_studio.corpus.selecting import Wanted, select
from bpe_studio.corpus.stream import COLUMNAR_FORMATS, open_stream
from bpe_studio.errors import BpeError
from bpe_studio.limits import MIB
from bpe_studio.progress import Skipped
from bpe_studio.source import FORMAT_TITLES, Source

# A corpus is divided into about this many parts, so that all cores finish together.
PARTS = 64
SMALLEST_PART_BYTES = 4 * MIB
LARGEST_PART_BYTES = 16 * MIB

_FILES_PER_PART = 2048


@dataclass(frozen=True, eq=False)
class Corpus:
    """A source's text for training, or else the text that is held out from it."""

    source: Source
    files: tuple[File, ...]  # all of the source's
    skipped: Skipped  # as far as listing shows; blocks report what reading finds
    hold_out: float = 0
    is_held_out: bool = False

    @property
    def path(self) -> Path | str:
        """For messages."""
        return self.source.path or self.source.title

    @cached_property
    def fingerprint(self) -> Hashable:
        """Equal for corpora that were opened on unchanged files with the same options."""
        # Unlike a tuple, a frozenset keeps its hash, which is slow to work out for many files.
        return self.source.reading, frozenset(self.files), self.hold_out, self.is_held_out

    @cached_property
    def stored_bytes(self) -> int:
        """How much of the files is to be read."""
        return sum(file.stored_bytes for file in self._selected)

    def text_estimate(self) -> int:
        """About how many bytes of text the whole source holds, from a look at a few places."""
        return estimate_text(self.files, self.source)

    def held_out(self) -> "Corpus":
        """The text that `hold_out` keeps from training, up to the size of the source's `sample`."""
        return replace(self, is_held_out=True)

    @cached_property
    def _selected(self) -> tuple[File, ...]:
        side = self.hold_out if self.is_held_out else 1 - self.hold_out
        kept = 1.0
        if self.source.sample and (size := side * self.text_estimate()) > self.source.sample:
            kept = self.source.sample / size
        if side == kept == 1:
            return self.files
        return select(self.files, self.source, Wanted(self.hold_out, self.is_held_out, kept))

    def parts(self, find_cut: FindCut | None = None, part_bytes: int | None = None) -> list[Part]:
        """Work that can be done independently, in the order of the corpus.

        A text file is divided only where `find_cut` gives an offset into a few kilobytes of it.
        """
        usual = min(max(self.stored_bytes // PARTS, SMALLEST_PART_BYTES), LARGEST_PART_BYTES)
        part_bytes = part_bytes or usual
        parts = []
        for files in _groups(self._selected, part_bytes):
            first = files[0]
            if first.stored_bytes <= part_bytes or first.compression or first.thinning:
                parts.append(Part(files, self.source))
                continue
            with open_stream(first, self.source) as stream:
                divided = divide(stream, part_bytes, find_cut)
            is_text = first.format == "text"
            for number, file in enumerate(divided, 1):
                cuts = is_text and number > 1, is_text and number < len(divided)
                parts.append(Part((file,), self.source, *cuts))
        return parts


def _groups(files: tuple[File, ...], part_bytes: int) -> Iterator[tuple[File, ...]]:
    """Runs of files that fit in a part; a larger file is alone."""
    first = size = 0
    for index, file in enumerate(files):
        size += file.stored_bytes
        if index > first and (size > part_bytes or index - first == _FILES_PER_PART):
            yield files[first:index]
            first, size = index, file.stored_bytes
    if files:
        yield files[first:]


def open_corpus(
    source: Source, *, hold_out: float = 0, cancelled: Callable[[], bool] | None = None
) -> Corpus:
    """Lists a file or a folder. Raises BpeError once `cancelled` says so."""
    source.check()
    if not 0 <= hold_out < 1:
        raise BpeError(f"hold_out is a fraction from 0 to below 1, such as 0.01, not {hold_out!r}")
    if source.path is None:
        size = len(utf8(source.text or ""))
        typed = File("the typed text", size, (0, 0, 0), source.format or "text", None, named=True)
        return Corpus(source, (typed,), Skipped(), hold_out)
    files, skipped = list_files(source.path, source, cancelled)
    if source.parallel and os.path.exists(source.parallel):  # noqa: PTH110 (this never raises)
        parallel, _ = list_files(source.parallel, replace(source, format="text"), cancelled)
        files, left_out = _without(files, parallel)
        skipped += Skipped(tuple((Path(file.path), "the parallel text") for file in left_out))
    if not files:
        reasons = ", ".join(dict.fromkeys(reason for _, reason in skipped.files))
        cause = f"all that it holds was skipped ({reasons})" if reasons else "it holds no files"
        raise BpeError(f"there is no text in {source.path}: {cause}")
    return Corpus(source, tuple(files), skipped, hold_out)


def _without(files: list[File], unwanted: list[File]) -> tuple[list[File], list[File]]:
    """The files that remain, and those that are among the unwanted, by any name or link."""
    sizes, paths = {file.size for file in unwanted}, {realpath(file.path) for file in unwanted}
    found = [file for file in files if file.size in sizes and realpath(file.path) in paths]
    left_out = set(found)
    return [file for file in files if file not in left_out], found


def open_as_text(source: Source) -> Corpus:
    """One file, to be encoded as it is. Records are refused unless the format is set to text."""
    if source.path and os.path.isdir(source.path):  # noqa: PTH112 (unlike Path's, it never raises)
        raise BpeError(f"{source.path} is a folder, and encoding takes one file")
    corpus = open_corpus(replace(source, format="text"))
    if source.path and source.format != "text":
        [file] = open_corpus(source).files
        format = file.format
        with open_stream(file, source) as stream:
            if format == "json" and is_json_lines(stream) and "\n{" in stream.opening:
                format = "jsonl"
        if format == "jsonl" or format in COLUMNAR_FORMATS:
            raise BpeError(
                f"{source.path} is {FORMAT_TITLES[format]}: use shard to encode its records' text. "
                "Only to encode the file itself, syntax and all, set format to text (--format text)"
            )
    return corpus
