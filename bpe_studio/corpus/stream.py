"""One stored file, or a span of it, as a stream of UTF-8 without a byte-order mark."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, BytesIO
from typing import NoReturn

import numpy as np

from bpe_studio.batch import Batch, utf8
from bpe_studio.corpus import decoding
from bpe_studio.corpus.blocks import BLOCK_BYTES
from bpe_studio.corpus.files import File, Span, changed, refuse_lfs_pointer, unreadable
from bpe_studio.corpus.unpacking import unpack
from bpe_studio.errors import BpeError
from bpe_studio.source import Source

COLUMNAR_FORMATS = ("parquet", "arrow")

_ROOM = 1024
"""Spare bytes before a batch, where the chunker can put the unfinished end of the last one."""


class Stream:
    """Only one iterator over a stream may be in use: starting another moves its position.

    A span other than `whole` is only for a file that is stored as plain UTF-8.
    """

    def __init__(self, file: File, source: Source, stored: BufferedReader) -> None:
        self.file = file
        self.source = source
        self.stored = stored
        self.whole = Span(0, file.size)
        self.spans = file.spans or (self.whole,)
        self.place = 0  # where `unpacked` has come to
        self.head = next(self.unpacked(self.whole, decoding.HEAD_BYTES), b"")
        self.codec = decoding.codec_of(self.head, source.codec)

    @property
    def is_plain_utf8(self) -> bool:
        return self.codec == "utf-8" and not self.file.compression

    @property
    def opening(self) -> str:
        """How the text begins, past any whitespace."""
        return self.head.decode(self.codec, "replace").removeprefix("\ufeff").lstrip()

    def is_skipped(self) -> bool:
        """Whether this is a binary file found in a folder. Refuses UTF-16 that lacks its mark."""
        if self.file.format in COLUMNAR_FORMATS or not decoding.is_binary(self.head, self.codec):
            return False
        if self.source.format != "text" and (wide := decoding.unmarked_wide_codec(self.head)):
            raise BpeError(
                f"{self.file.path} seems to be {wide} without a byte-order mark: "
                f"set encoding to {wide}, or format to text if it is not"
            )
        return not self.file.named

    def unpacked(self, span: Span, size: int = BLOCK_BYTES) -> Iterator[bytes]:
        """The bytes as they were before compression, in chunks of at most `size`."""
        self.place = self.stored.seek(span.start)
        chunks = iter(lambda: self.stored.read(min(size, span.stop - self.place)), b"")
        for chunk in unpack(self.stored, self.file, size) if self.file.compression else chunks:
            self.place += len(chunk)
            yield chunk

    def chunks(self, span: Span, size: int = BLOCK_BYTES) -> Iterator[bytes]:
        """The text as UTF-8. If it is stored so, it passes unchecked."""
        if self.codec != "utf-8":
            yield from filter(None, map(utf8, self._texts(size)))
            return
        chunks = self.unpacked(span, size)
        if span.start == 0:
            yield from filter(None, [next(chunks, b"").removeprefix(codecs.BOM_UTF8)])
        yield from chunks

    def batches(self, span: Span) -> Iterator[Batch]:
        """The same text as `chunks`, read straight into arrays that have `_ROOM` before it."""
        if not self.is_plain_utf8:
            yield from map(Batch.whole, self.chunks(span))
            return
        has_mark = self.head.startswith(codecs.BOM_UTF8)
        self.stored.seek(max(span.start, len(codecs.BOM_UTF8) if has_mark else 0))
        while (size := min(BLOCK_BYTES, span.stop - self.stored.tell())) > 0:
            yield self._read_batch(size)

    def _read_batch(self, size: int) -> Batch:
        data = np.empty(_ROOM + size, np.uint8)
        data[:_ROOM] = 0
        if self.stored.readinto(data.data[_ROOM:]) < size:
            raise changed(self.file)
        return Batch(data, np.array([_ROOM], np.int64), np.array([len(data)], np.int64))

    def _texts(self, size: int = BLOCK_BYTES) -> Iterator[str]:
        """The whole file, strictly decoded."""
        return decoding.decode(self.unpacked(self.whole, size), self.codec, self.file.path)

    def check_text(self) -> None:
        """Raises the error for the first bytes that do not decode, if there are any."""
        try:
            for _ in self._texts():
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


@contextmanager
def open_stream(file: File, source: Source) -> Iterator[Stream]:
    """Refuses a file that differs from its listing, before the reading or after it."""
    if source.text is not None:
        yield Stream(file, source, BufferedReader(BytesIO(utf8(source.text))))
        return
    try:
        with open(file.path, "rb") as stored:  # noqa: PTH123
            _check_unchanged(file, stored)
            head = stored.peek()
            refuse_lfs_pointer(head, file.path)
            # In names such as `data.parquet.gzip`, the ending often tells how the pages are packed.
            if file.format == "parquet" and head.startswith(b"PAR1"):
                file = file._replace(compression=None)
            try:
                yield Stream(file, source, stored)
            except BpeError:
                # A file that was cut under the reader looks damaged, which is not the cause.
                _check_unchanged(file, stored)
                raise
            _check_unchanged(file, stored)
    except OSError as error:
        raise unreadable(file.path, error) from None


def _check_unchanged(file: File, stored: BufferedReader) -> None:
    status = os.fstat(stored.fileno())
    # Inode numbers are left out, as they may differ between the machines of a cluster.
    if status.st_size != file.size or status.st_mtime_ns != file.stamp[0]:
        raise changed(file)
