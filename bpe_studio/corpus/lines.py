"""What the readers of JSON and of tables share: whole lines, and faults that name a line."""

from collections.abc import Iterable, Iterator

import numpy as np

from bpe_studio import limits


class BadRecord(Exception):
    """A fault on a line that is counted from the start of a chunk, the first being 1."""

    def __init__(self, line: int, cause: str) -> None:
        self.line = line
        self.cause = cause


def too_large() -> str:
    most = limits.RECORD_BYTES // limits.MIB
    return f"the record is larger than the limit of {most} MiB: split it into several"


def whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut only after line ends: LF, CRLF or CR."""
    unfinished: list[bytes | memoryview] = []
    size = 0
    for chunk in chunks:
        # A CR at the very end may be half of a CRLF.
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        if size + len(chunk) > limits.RECORD_BYTES < size + len(chunk.splitlines()[0]):
            raise BadRecord(1, too_large())
        view = memoryview(chunk)
        if end:
            lines = b"".join([*unfinished, view[:end]])
            unfinished, size = [], 0
            yield lines
        unfinished.append(view[end:])
        size += len(chunk) - end
    if size:
        yield b"".join(unfinished)


def line_ends(text: bytes) -> int:
    """How many there are. NumPy counts several times as fast as `bytes.count`."""
    data = np.frombuffer(text, np.uint8)
    count = np.count_nonzero(data == ord("\n"))
    if b"\r" in text:
        returns = np.flatnonzero(data == ord("\r"))
        count += np.count_nonzero(data.take(returns + 1, mode="clip") != ord("\n"))
    return int(count)
