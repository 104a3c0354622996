"""What the readers of record formats share: lines, the size limit, and packing into blocks."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from bpe_studio import limits
from bpe_studio.batch import Batch, utf8
from bpe_studio.corpus.blocks import BLOCK_BYTES, Block, cut_into_blocks
from bpe_studio.errors import BpeError
from bpe_studio.progress import Skipped

# Records that Python handles one by one are read in chunks of this size, to keep each call short.
SMALL_CHUNK_BYTES = 1 << 16
# Less than this does not pay for a call to Arrow.
FEWEST_ARROW_BYTES = 1 << 14
# Arrow takes several times a chunk's size in memory, so records past this go one by one.
MOST_ARROW_BYTES = 8 * BLOCK_BYTES

_RECORDS_PER_BLOCK = 4096


class BadRecord(Exception):
    """A fault on a line that is counted from where reading began."""

    def __init__(self, line: int, cause: str) -> None:
        self.line = line
        self.cause = cause

    def in_file(self, path: str, lines_before: int = 0) -> BpeError:
        return BpeError(f"{path}, line {lines_before + self.line}: {self.cause}")


class LineTooLong(Exception):
    """The next line is past the limit. Whoever counts the lines knows which that is."""


def too_large() -> str:
    return (
        f"the record is larger than the limit of {limits.RECORD_BYTES // limits.MIB} MiB: "
        "split it, or set format to text"
    )


def whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut only after line ends: LF, CRLF or CR."""
    unfinished: list[bytes | memoryview] = []
    size = 0
    for chunk in chunks:
        # A CR at the very end may be half of a CRLF.
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        if size + len(chunk) > limits.RECORD_BYTES < size + len(chunk.splitlines()[0]):
            raise LineTooLong
        view = memoryview(chunk)
        if end:
            lines = b"".join([*unfinished, view[:end]])
            unfinished, size = [], 0
            yield lines
        unfinished.append(view[end:])
        size += len(chunk) - end
    if size:
        yield b"".join(unfinished)


def pack_texts(texts: Iterable[str | None]) -> Iterator[Block]:
    """Blocks of the texts; empty ones and None are counted as skipped."""
    documents: list[bytes] = []
    size = records = 0
    for text in texts:
        records += 1
        if text:
            documents.append(utf8(text))
            size += len(text)
        if size >= BLOCK_BYTES or records == _RECORDS_PER_BLOCK:
            yield from cut_into_blocks(Batch.of(documents), Skipped((), records - len(documents)))
            documents, size, records = [], 0, 0
    if records:
        yield from cut_into_blocks(Batch.of(documents), Skipped((), records - len(documents)))


def check_utf8(text: bytes | memoryview) -> None:
    """Raises `ArrowInvalid` unless it is UTF-8. Unlike decoding, this copies nothing."""
    import pyarrow

    buffer = pyarrow.py_buffer(text)
    bounds = pyarrow.py_buffer(np.array([0, len(text)], np.int64))
    pyarrow.LargeStringArray.from_buffers(1, bounds, buffer).validate(full=True)


def arrow_batch(strings: Any) -> Batch:
    """The rows of an unsliced Arrow `large_string` array that hold text, without a copy."""
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(strings) + 1)
    starts, ends = bounds[:-1], bounds[1:]
    # Arrow's readers give a null no bytes.
    if not (filled := ends > starts).all():
        starts, ends = starts[filled], ends[filled]
    return Batch(np.frombuffer(data or b"", np.uint8, bounds[-1]), starts, ends)
