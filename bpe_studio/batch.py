"""Many stretches of text in one buffer: the form in which text reaches the kernels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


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
        return cls(np.frombuffer(b"".join(segments), np.uint8), ends - lengths, ends)

    @property
    def text_bytes(self) -> int:
        return int((self.ends - self.starts).sum())

    def segments(self) -> list[bytes]:
        data = self.data.tobytes()
        bounds = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return [data[start:end] for start, end in bounds]


def utf8(text: str) -> bytes:
    """The text as UTF-8, with U+FFFD for each lone surrogate."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        return text.translate(_SURROGATES).encode()


_SURROGATES = dict.fromkeys(range(0xD800, 0xE000), 0xFFFD)
