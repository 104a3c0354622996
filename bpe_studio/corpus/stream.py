"""One stored file, or a range of it, as a stream of UTF-8 without a byte-order mark."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedIOBase
from typing import IO, Any, NoReturn, TypeVar, cast

import numpy as np

from bpe_studio.batch import Batch, utf8
from bpe_studio.corpus import decoding
from bpe_studio.corpus.blocks import BLOCK_BYTES
from bpe_studio.corpus.files import COMPRESSION_TITLES, File, unreadable
from bpe_studio.errors import BpeError
from bpe_studio.source import Source

# These unpack at tens of megabytes a second, and a step must stay short.
_SLOW_COMPRESSIONS = ("bz2", "xz")
_SLOW_CHUNK_BYTES = 1 << 18
_ROOM = 1024

_Chunk = TypeVar("_Chunk", bytes, memoryview)


class Stream:
    """Only one iterator over a stream may be in use: starting another moves its position.

    A range, `start` to `stop` in stored bytes, is only for files that are not compressed.
    """

    def __init__(
        self,
        file: File,
        source: Source,
        stored: IO[bytes],
        unpacked: IO[bytes],
        start: int,
        stop: int | None,
    ) -> None:
        self.file = file
        self.source = source
        self.stored = stored
        self.start = start
        self.stop = stop
        self._unpacked = unpacked
        self.head = self._checked(unpacked.read, decoding.HEAD_BYTES)
        self.codec = decoding.codec_of(self.head, source.codec)

    def is_skipped(self) -> bool:
        """Whether this is a binary file found in a folder. Refuses UTF-16 that lacks its mark."""
        if self.file.format == "parquet" or not decoding.is_binary(self.head, self.codec):
            return False
        if self.source.format != "text" and (wide := decoding.unmarked_wide_codec(self.head)):
            raise BpeError(
                f"{self.file.path} seems to be {wide} without a byte-order mark: "
                f"set encoding to {wide}, or format to text if it is not"
            )
        return not self.file.named

    def unpacked(
        self, start: int = 0, stop: int | None = None, size: int = BLOCK_BYTES
    ) -> Iterator[bytes]:
        """The bytes as they were before compression, in chunks of at most `size`."""
        return self._reads(self._unpacked.read, start, stop, size)

    def _reads(
        self, read: Callable[[int], _Chunk], start: int, stop: int | None, size: int
    ) -> Iterator[_Chunk]:
        if self.file.compression in _SLOW_COMPRESSIONS:
            size = min(size, _SLOW_CHUNK_BYTES)
        self._unpacked.seek(start)
        while chunk := self._checked(read, size if stop is None else min(size, stop - start)):
            start += len(chunk)
            yield chunk
        # bz2 and lzma take a damaged later stream for padding, and stop without a word.
        if self.file.compression and self.stored.read(1):
            raise self._damaged("it goes on after its last readable stream")

    def chunks(
        self, start: int = 0, stop: int | None = None, size: int = BLOCK_BYTES
    ) -> Iterator[bytes]:
        """The text as UTF-8. If it is stored so it passes unchecked, and may be read in ranges."""
        if self.codec != "utf-8":
            return filter(None, map(utf8, self.texts(size)))
        return self.unpacked(self._after_mark(start), stop, size)

    def batches(self) -> Iterator[Batch]:
        """The range's `chunks`, with room before each for the unfinished end of the one before."""
        if self.codec != "utf-8":
            return map(Batch.whole, self.chunks())
        views = self._reads(
            self._read_after_room, self._after_mark(self.start), self.stop, BLOCK_BYTES
        )
        bounds = ((view.obj, np.array([[_ROOM], [_ROOM + len(view)]], np.int64)) for view in views)
        return (Batch(np.asarray(data)[: end[0]], start, end) for data, (start, end) in bounds)

    def _after_mark(self, start: int) -> int:
        return (
            len(codecs.BOM_UTF8) if start == 0 and self.head.startswith(codecs.BOM_UTF8) else start
        )

    def _read_after_room(self, size: int) -> memoryview:
        buffer = np.empty(_ROOM + size, np.uint8)
        buffer[:_ROOM], view = 0, buffer.data[_ROOM:]
        return view[: cast(BufferedIOBase, self._unpacked).readinto(view)]

    def texts(self, size: int = BLOCK_BYTES) -> Iterator[str]:
        """The whole file, strictly decoded."""
        return decoding.decode(self.unpacked(size=size), self.codec, self.file.path)

    def check_text(self) -> None:
        """Raises the error for the first bytes that do not decode, if there are any."""
        try:
            for _ in self.texts():
                pass
        except BpeError:
            if decoding.is_binary(self.head, self.codec):
                raise BpeError(
                    f"{self.file.path} is binary, not {self.codec} text: "
                    "check its extension, and the format and encoding settings"
                ) from None
            raise

    def explain_bad_text(self) -> NoReturn:
        self.check_text()
        raise changed(self.file)

    def _checked(self, read: Callable[[int], _Chunk], size: int) -> _Chunk:
        try:
            return read(size)
        except MemoryError:
            raise
        except Exception as error:
            if not self.file.compression:
                raise
            # Each library that xopen may choose has error classes of its own.
            raise self._damaged(str(error)) from None

    def _damaged(self, cause: str) -> BpeError:
        kind = COMPRESSION_TITLES[str(self.file.compression)]
        return BpeError(f"{self.file.path} is cut short, damaged or not {kind}: {cause}")


def changed(file: File) -> BpeError:
    return BpeError(f"{file.path} changed while it was being read: try again")


@contextmanager
def open_stream(
    file: File, source: Source, start: int = 0, stop: int | None = None
) -> Iterator[Stream]:
    try:
        with ExitStack() as stack:
            stored = stack.enter_context(open(file.path, "rb"))  # noqa: PTH123
            unpacked: IO[bytes] = stored
            # In names such as `data.parquet.gzip`, the ending often tells how the pages are packed.
            if file.format == "parquet" and stored.peek().startswith(b"PAR1"):
                file = file._replace(compression=None)
            if file.compression:
                from xopen import xopen

                kind: Any = file.compression
                unpacked = stack.enter_context(xopen(stored, "rb", threads=0, format=kind))
            yield Stream(file, source, stored, unpacked, start, stop)
    except OSError as error:
        raise unreadable(file.path, error) from None
