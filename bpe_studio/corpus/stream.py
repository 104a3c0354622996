"""One stored file as a stream of UTF-8: unpacked, decoded and without its byte-order mark."""

import codecs
import lzma
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

import numpy as np
import webencodings
from numpy.typing import NDArray

from bpe_studio.batch import utf8
from bpe_studio.corpus.blocks import BLOCK_BYTES
from bpe_studio.corpus.files import File, unreadable
from bpe_studio.corpus.options import ReadOptions
from bpe_studio.errors import BpeError

HEAD_BYTES = 8192
WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


class Stream:
    def __init__(self, file: File, options: ReadOptions, stored: IO[bytes], unpacked: IO[bytes]):
        self.file = file
        self.options = options
        self._stored = stored
        self._unpacked = unpacked
        self.head = unpacked.read(HEAD_BYTES)
        self._reported = 0

    @property
    def is_utf8(self) -> bool:
        if self.head.startswith(codecs.BOM_UTF8):
            return True
        return self.options.codec == "utf-8" and not self.head.startswith(WIDE_MARKS)

    @property
    def is_binary(self) -> bool:
        wide = self.head.startswith(WIDE_MARKS) or self.options.codec[:6] in ("utf-16", "utf-32")
        return not wide and b"\0" in self.head

    def progress(self) -> int:
        return 0

    def chunks(self, start: int = 0, stop: int | None = None) -> Iterator[NDArray[np.uint8]]:
        if not self.is_utf8:
            for text in self.decoded():
                yield np.frombuffer(utf8(text), np.uint8)
            return
        if start == 0 and self.head.startswith(codecs.BOM_UTF8):
            start = 3
        self._unpacked.seek(start)
        while stop is None or start < stop:
            chunk = np.empty(
                BLOCK_BYTES if stop is None else min(BLOCK_BYTES, stop - start), np.uint8
            )
            size = self._unpacked.readinto(chunk)
            if not size:
                return
            start += size
            yield chunk[:size]

    def decoded(self) -> Iterator[str]:
        name = self.options.codec
        decoder = webencodings.IncrementalDecoder(
            webencodings.Encoding(name, codecs.lookup(name)), errors="strict"
        )
        data, offset, line = self.head, 0, 1
        while True:
            offset += len(data)
            try:
                text = decoder.decode(data, final=not data)
            except UnicodeDecodeError as error:
                line += error.object[: error.start].count(b"\n")
                raise BpeError(
                    f"{self.file.path} is not valid {decoder.encoding.name} at line {line}, byte "
                    f"{offset - len(error.object) + error.start}. Set encoding to the file's own."
                ) from None
            yield text
            if not data:
                return
            line += text.count("\n")
            data = self._unpacked.read(BLOCK_BYTES)


@contextmanager
def open_stream(file: File, options: ReadOptions) -> Iterator[Stream]:
    try:
        with ExitStack() as stack:
            stored = unpacked = stack.enter_context(open(file.path, "rb"))
            if file.compression:
                from xopen import xopen

                unpacked = stack.enter_context(
                    xopen(stored, "rb", threads=0, format=file.compression)
                )
            yield Stream(file, options, stored, unpacked)
    except OSError as error:
        raise unreadable(file.path, error) from None
    except (EOFError, lzma.LZMAError, zlib.error) as error:
        raise BpeError(f"{file.path} is damaged: {error}.") from None
