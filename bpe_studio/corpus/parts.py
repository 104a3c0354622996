"""Independent units of reading, each handed to the reader for its format."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NoReturn

from bpe_studio.corpus.blocks import Block, gathered, no_documents
from bpe_studio.corpus.fields import FieldChoice
from bpe_studio.corpus.files import File
from bpe_studio.corpus.json_records import read_json
from bpe_studio.corpus.parquet import read_parquet
from bpe_studio.corpus.stream import Stream, changed, open_stream
from bpe_studio.corpus.tables import read_table
from bpe_studio.corpus.text import SMALL_FILE_BYTES, read_small_texts, read_text
from bpe_studio.progress import Skipped
from bpe_studio.source import Source

READERS: dict[str, Callable[[Stream, FieldChoice], Iterator[Block]]] = {
    "text": read_text,
    "jsonl": read_json,
    "json": read_json,
    "csv": read_table,
    "tsv": read_table,
    "parquet": read_parquet,
}


@dataclass(frozen=True)
class Part:
    """Whole files, or the stored bytes from `start` to `stop` (None: the end) of a single one."""

    files: tuple[File, ...]
    source: Source
    start: int = 0
    stop: int | None = None

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(Path(file.path) for file in self.files)

    @property
    def stored_bytes(self) -> int:
        return (self.stop or sum(file.size for file in self.files)) - self.start

    def read(self) -> Generator[Block, None, None]:
        """The documents in order. The blocks' `stored_bytes` add up to the part's."""
        if len(self.files) == 1:
            yield from self._read_file(self.files[0])
        else:
            yield from gathered(self._read_group())

    def explain_bad_text(self) -> NoReturn:
        """Raises the error for invalid UTF-8 that was met in this part's blocks."""
        for file in self.files:
            if file.format == "text":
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
        done, end = self.start, self.stop or file.size
        with open_stream(file, self.source, self.start, self.stop) as stream:
            if stream.is_skipped():
                skipped = Skipped(((Path(file.path), "binary"),))
                yield no_documents(stored_bytes=end - done, skipped=skipped)
                return
            for block in READERS[file.format](stream, FieldChoice(file.path, self.source.field)):
                position = min(max(done, stream.stored.tell()), end)
                yield block._replace(stored_bytes=position - done)
                done = position
        if done < end:
            yield no_documents(stored_bytes=end - done)


def _is_small_text(file: File) -> bool:
    return file.format == "text" and not file.compression and file.size < SMALL_FILE_BYTES
