"""Independent units of reading, each handed to the reader for its format."""

from bisect import bisect_right
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, groupby
from pathlib import Path
from typing import NoReturn

from bpe_studio.corpus.blocks import Block, gathered, no_documents
from bpe_studio.corpus.fields import FieldChoice
from bpe_studio.corpus.files import File, Span, changed
from bpe_studio.corpus.json_records import read_json
from bpe_studio.corpus.stream import COLUMNAR_FORMATS, Stream, open_stream
from bpe_studio.corpus.text import SMALL_FILE_BYTES, read_small_texts, read_text
from bpe_studio.corpus.thinning import thinned
from bpe_studio.corpus.word_counts import read_word_counts
from bpe_studio.errors import BpeError, FieldNeeded
from bpe_studio.progress import Skipped
from bpe_studio.source import Source


def read_blocks(stream: Stream, choice: FieldChoice, *, in_bulk: bool = False) -> Iterator[Block]:
    """The documents in a file, or in its spans. Only `in_bulk` may this wait for the compiler."""
    read: Callable[[Stream, FieldChoice], Iterator[Block]]
    # The readers that need pyarrow are imported late, since importing it is slow.
    match stream.file.format:
        case "text":
            read = read_text
        case "json" | "jsonl":
            read = partial(read_json, in_bulk=in_bulk)
        case "wordcounts":
            read = read_word_counts
        case "csv" | "tsv":
            from bpe_studio.corpus.tables import read_table as read
        case _:
            from bpe_studio.corpus.columnar import read_columnar as read
    try:
        yield from read(stream, choice)
    except BpeError as error:
        # Reading real records as text would train on their syntax, so this advice is kept rare.
        advice = "; if this is source code or other text and not a dataset, set format to text"
        kind = FieldNeeded if choice.in_doubt else BpeError
        raise kind(f"{error}{advice if stream.file.may_be_text else ''}") from None


@dataclass(frozen=True)
class Part:
    """Several files, or some of one."""

    files: tuple[File, ...]
    source: Source
    starts_at_cut: bool = False  # whether its text file goes on from the part before
    ends_at_cut: bool = False  # whether it goes on in the next part

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(Path(file.path) for file in self.files if self.source.path)

    @property
    def stored_bytes(self) -> int:
        return sum(file.stored_bytes for file in self.files)

    @cached_property
    def reading(self) -> Source:
        """`Source.reading`, which is too slow to make for each block."""
        return self.source.reading

    def read(self) -> Generator[Block, None, None]:
        """The documents in order. The blocks' `stored_bytes` add up to the part's."""
        if len(self.files) == 1:
            yield from self._read_file(self.files[0])
        else:
            yield from gathered(self._read_group())

    def explain_bad_text(self) -> NoReturn:
        """Raises the error for invalid UTF-8 that was met in this part's blocks."""
        for file in self.files:
            if file.format not in COLUMNAR_FORMATS:
                with open_stream(file, self.source) as stream:
                    if not stream.is_skipped():
                        stream.check_text()
        raise changed(self.files[0])

    def _read_group(self) -> Iterator[Block]:
        is_utf8 = self.source.codec == "utf-8"
        for is_small_text, files in groupby(self.files, _is_small_text):
            if is_small_text and is_utf8:
                yield from read_small_texts(files, self._read_file)
            else:
                for file in files:
                    yield from self._read_file(file)

    def _read_file(self, file: File) -> Iterator[Block]:
        done, total = 0, file.stored_bytes
        with open_stream(file, self.source) as stream:
            if stream.is_skipped():
                skipped = Skipped(((Path(file.path), "binary"),))
                yield no_documents(stored_bytes=total, skipped=skipped)
                return
            blocks = read_blocks(stream, FieldChoice(file.path, self.source.fields), in_bulk=True)
            if file.thinning:
                blocks = thinned(blocks, file.thinning, by_lines=file.format == "text")
            elif len(file.spans) > 1:
                blocks = gathered(blocks)
            bytes_before = _measure_of(stream.spans)
            for block in blocks:
                passed = max(done, bytes_before(stream.stored.tell()))
                ends_at_cut = self.ends_at_cut and not block.continues
                yield block._replace(stored_bytes=passed - done, ends_at_cut=ends_at_cut)
                done = passed
        if done < total:
            yield no_documents(stored_bytes=total - done)


def _measure_of(spans: Sequence[Span]) -> Callable[[int], int]:
    """Gives how many of the spans' bytes lie before a place."""
    totals = list(accumulate(stop - start for start, stop in spans))

    def bytes_before(place: int) -> int:
        last = bisect_right(spans, place, key=lambda span: span.start) - 1
        return totals[last] - max(spans[last].stop - place, 0) if last >= 0 else 0

    return bytes_before


def _is_small_text(file: File) -> bool:
    is_whole = not (file.compression or file.spans or file.thinning)
    return file.format == "text" and is_whole and file.size < SMALL_FILE_BYTES
