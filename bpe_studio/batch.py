"""Many stretches of text in one buffer: the form in which text reaches the kernels."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.errors import BpeError
from bpe_studio.kernels.arrays import read_only

BATCH_BYTES = 1 << 20
TEXT_BYTES = frozenset(range(0xF5)) - {0xC0, 0xC1}
"""The bytes that occur in valid UTF-8."""

_JOINED_AT_ONCE = 4096


class Batch(NamedTuple):
    """Segment `i` is `data[starts[i]:ends[i]]`. No piece crosses from one segment to the next.

    Segments are in ascending order and do not overlap; bytes between them are ignored.
    All three arrays are contiguous, and may be read-only.
    """

    data: NDArray[np.uint8]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]

    @classmethod
    def whole(cls, data: bytes | bytearray | memoryview | NDArray[np.uint8]) -> "Batch":
        array = np.frombuffer(data, np.uint8)
        return cls(array, np.zeros(1, np.int64), np.array([len(array)], np.int64))

    @classmethod
    def of(cls, segments: Sequence[bytes]) -> "Batch":
        lengths = np.fromiter(map(len, segments), np.int64, len(segments))
        ends = np.cumsum(lengths)
        return cls(np.frombuffer(joined(segments), np.uint8), ends - lengths, ends)

    @property
    def text_bytes(self) -> int:
        return int((self.ends - self.starts).sum())

    def for_kernels(self) -> "Batch":
        return Batch(read_only(self.data), read_only(self.starts), read_only(self.ends))

    def segments(self) -> list[bytes]:
        data = self.data.data
        bounds = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return [data[start:end].tobytes() for start, end in bounds]


def joined(texts: Sequence[bytes]) -> bytes:
    """Joins a few thousand texts at a time.

    A single `join` first sets up 80 bytes for each text, and holds the GIL meanwhile. For a large
    vocabulary that stalled the window.
    """
    starts = range(0, len(texts), _JOINED_AT_ONCE)
    return b"".join([b"".join(texts[start : start + _JOINED_AT_ONCE]) for start in starts])


def utf8(text: str) -> bytes:
    """The text as UTF-8, with U+FFFD for each lone surrogate."""
    if not isinstance(text, str):
        raise BpeError(f"text must be a str, not {type(text).__name__}")
    try:
        return text.encode()
    except UnicodeEncodeError:
        return text.translate(_SURROGATES).encode()


def in_batches(documents: Iterable[str | bytes]) -> Iterator[tuple[Batch, bool]]:
    """Batches of about `BATCH_BYTES`, each with whether its last document goes on in the next."""
    group: list[bytes] = []
    size = 0
    for document in documents:
        try:  # This runs for millions of short texts, so it avoids the cost of a Python call.
            data = str.encode(document) if len(document) <= BATCH_BYTES else None  # type: ignore[arg-type]
        except (TypeError, UnicodeEncodeError):
            data = None
        if data is None:
            parts = _parts(document)
            data = next(parts)
            for following in parts:
                yield Batch.of([*group, data]), True
                group, size, data = [], 0, following
        group.append(data)
        size += len(data) + 1
        if size >= BATCH_BYTES:
            yield Batch.of(group), False
            group, size = [], 0
    if group:
        yield Batch.of(group), False


def _parts(document: str | bytes) -> Iterator[bytes]:
    length = len(document) if isinstance(document, str | bytes) else 0
    starts = range(0, length, BATCH_BYTES)
    for part in (document[at : at + BATCH_BYTES] for at in starts) if length else [document]:
        yield part if isinstance(part, bytes) else utf8(part)


_SURROGATES = dict.fromkeys(range(0xD800, 0xE000), 0xFFFD)
