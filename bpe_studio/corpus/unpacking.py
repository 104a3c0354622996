"""The contents of a compressed file."""

import bz2
import lzma
from collections.abc import Callable, Iterator
from typing import IO, Any

from bpe_studio.corpus.files import COMPRESSION_TITLES, File
from bpe_studio.errors import BpeError

_Decompressor = bz2.BZ2Decompressor | lzma.LZMADecompressor
# The file classes of these two take a damaged later stream for padding, and stop without a word.
_BY_STREAM: dict[str, Callable[[], _Decompressor]] = {
    "bz2": bz2.BZ2Decompressor,
    "xz": lzma.LZMADecompressor,
}
# They unpack at tens of megabytes a second, and a step must stay short.
_SLOW_CHUNK_BYTES = 1 << 18
_PACKED_CHUNK_BYTES = 1 << 16


def unpack(stored: IO[bytes], file: File, size: int) -> Iterator[bytes]:
    """From the start of the file, in chunks of at most `size`."""
    kind: Any = file.compression
    stored.seek(0)
    try:
        if kind in _BY_STREAM:
            yield from _streams(stored, _BY_STREAM[kind], min(size, _SLOW_CHUNK_BYTES))
        else:
            from xopen import xopen

            with xopen(stored, "rb", threads=0, format=kind) as unpacked:
                yield from iter(lambda: unpacked.read(size), b"")
    except MemoryError:
        raise
    except Exception as error:  # Each library that xopen may choose has error classes of its own.
        title = COMPRESSION_TITLES[kind]
        raise BpeError(f"{file.path} is cut short, damaged or not {title}: {error}") from None


def _streams(stored: IO[bytes], new: Callable[[], _Decompressor], size: int) -> Iterator[bytes]:
    packed = b""
    while packed := packed or stored.read(_PACKED_CHUNK_BYTES):
        # The xz format allows zeros between streams.
        if not (packed := packed.lstrip(b"\0")):
            continue
        decompressor = new()
        while not decompressor.eof:
            if decompressor.needs_input and not (
                packed := packed or stored.read(_PACKED_CHUNK_BYTES)
            ):
                raise EOFError("it ends in the middle of a stream")
            if chunk := decompressor.decompress(packed, size):
                yield chunk
            packed = b""
        packed = decompressor.unused_data
