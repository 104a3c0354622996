"""Independent units of reading."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from bpe_studio.batch import Batch
from bpe_studio.corpus.blocks import Block, Skipped, no_documents
from bpe_studio.corpus.files import File
from bpe_studio.corpus.options import ReadOptions
from bpe_studio.corpus.stream import open_stream
from bpe_studio.errors import BpeError


@dataclass(frozen=True)
class Part:
    files: tuple[File, ...]
    options: ReadOptions
    stored_bytes: int
    start: int = 0
    stop: int | None = None

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(Path(file.path) for file in self.files)

    def read(self) -> Generator[Block, None, None]:
        left = self.stored_bytes
        for file in self.files:
            if file.format != "text":
                raise BpeError(f"{file.path}: only text is read so far.")
            with open_stream(file, self.options) as stream:
                if stream.is_binary and not file.named:
                    yield no_documents(0, Skipped(((Path(file.path), "binary"),)))
                    continue
                chunks = stream.chunks(self.start, self.stop)
                chunk = next(chunks, b"")
                while chunk is not None:
                    following = next(chunks, None)
                    done = min(left, len(chunk))
                    left -= done
                    yield Block(Batch.whole(chunk), following is not None, done)
                    chunk = following
        if left:
            yield no_documents(left)

    def explain_bad_text(self) -> NoReturn:
        for file in self.files:
            with open_stream(file, self.options) as stream:
                if file.named or not stream.is_binary:
                    for _ in stream.decoded():
                        pass
        raise BpeError(f"{self.files[0].path} changed while it was being read. Try again.")
