"""A quick look at the start of a corpus."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from bpe_studio.corpus.blocks import Block
from bpe_studio.corpus.corpus import Corpus
from bpe_studio.corpus.fields import FieldChoice
from bpe_studio.corpus.files import COMPRESSION_TITLES, File
from bpe_studio.corpus.json_records import is_json_lines
from bpe_studio.corpus.parts import read_blocks
from bpe_studio.corpus.stream import Stream, open_stream
from bpe_studio.corpus.survey import Candidate
from bpe_studio.errors import BpeError
from bpe_studio.progress import Skipped
from bpe_studio.source import FORMAT_TITLES

_MOST_FILES = 100
_MOST_BLOCKS = 64


@dataclass(frozen=True)
class Preview:
    format: str  # a label, such as "Text", "JSON Lines, gzip" or "Mixed"
    files: int  # with the binary ones, since a quick look cannot find them all
    encoding: str  # of the first file: by its byte-order mark, else the setting
    candidates: tuple[Candidate, ...]  # the fields of the first records, at any depth
    chosen: tuple[str, ...]  # those that are read
    in_doubt: bool  # whether nothing can be read until the user chooses among the candidates
    documents: tuple[str, ...]
    skipped: Skipped  # what listing found, and what was met in the part that was read
    problem: str | None  # the error that training would give, if it shows this early


def preview(corpus: Corpus, *, documents: int = 5, characters: int = 2000) -> Preview:
    """Reads the start of the first files, and of the first file in each format."""
    look = _Look(corpus, documents, characters)
    for index, file in enumerate(corpus.files):
        is_unseen = file.format not in look.titles and len(look.skipped.files) < _MOST_FILES
        if is_unseen or (look.wants_more and index < _MOST_FILES):
            look.read(file)
    if len(look.skipped.files) == len(corpus.files):
        look.problem = f"there is no text in {corpus.path}: all its files are binary"
    compressions = {file.compression for file in corpus.files}
    titles = set(look.titles.values())
    label = "Mixed" if len(titles) > 1 else next(iter(titles), FORMAT_TITLES["text"])
    if len(compressions) == 1 and (compression := compressions.pop()):
        label += f", {COMPRESSION_TITLES[compression]}"
    return Preview(
        format=label,
        files=len(corpus.files),
        encoding=look.encoding or corpus.source.codec,
        candidates=tuple(look.candidates.values()),
        chosen=look.chosen,
        in_doubt=look.in_doubt,
        documents=tuple(look.documents),
        skipped=corpus.skipped + look.skipped,
        problem=look.problem,
    )


class _Look:
    """What has been seen so far."""

    def __init__(self, corpus: Corpus, documents: int, characters: int) -> None:
        self._source = corpus.source
        self._most_documents = documents
        self._characters = characters
        self.titles: dict[str, str] = {}
        self.encoding: str | None = None
        self.candidates: dict[str, Candidate] = {}
        self.chosen: tuple[str, ...] = ()
        self.in_doubt = False
        self.documents: list[str] = []
        self.skipped = Skipped()
        self.problem: str | None = None

    @property
    def wants_more(self) -> bool:
        return len(self.documents) < self._most_documents

    def read(self, file: File) -> None:
        title = FORMAT_TITLES[file.format]
        choice = FieldChoice(file.path, self._source.fields, surveys=True)
        try:
            with open_stream(file, self._source) as stream:
                if stream.is_skipped():
                    self.skipped += Skipped(((Path(file.path), "binary"),))
                    return
                self.encoding = self.encoding or stream.codec
                if file.format in ("json", "jsonl"):
                    title = FORMAT_TITLES["jsonl" if is_json_lines(stream) else "json"]
                self._take(read_blocks(stream, choice), stream)
        except BpeError as error:
            self.problem = self.problem or str(error)
        self.titles.setdefault(file.format, title)
        for candidate in choice.candidates.values():
            self.candidates.setdefault(candidate.name, candidate)
        self.chosen = self.chosen or choice.names
        self.in_doubt |= choice.in_doubt

    def _take(self, blocks: Iterator[Block], stream: Stream) -> None:
        is_rest = False  # whether the block's first segment belongs to a document already taken
        for block in islice(blocks, _MOST_BLOCKS):
            self.skipped += block.skipped
            data, starts, ends = block.batch
            for start, end in islice(zip(starts, ends, strict=True), is_rest, None):
                if not self.wants_more:
                    break
                if end > start:
                    opening = data[start:end][: 4 * self._characters].tobytes()
                    self.documents.append(opening.decode(errors="replace")[: self._characters])
            is_rest = block.continues
            if stream.file.format == "text":
                try:
                    codecs.getincrementaldecoder("utf-8")().decode(data.tobytes(), not is_rest)
                except UnicodeDecodeError:
                    stream.explain_bad_text()
                return
            if not self.wants_more:
                return
