"""Bytes to text: by the byte-order mark, else by the `encoding` setting."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain

import webencodings

from bpe_studio.errors import BpeError
from bpe_studio.source import Source

HEAD_BYTES = 8192
CONTROL_HEAD_BYTES = 256
# Control characters that text does not use: all but tab to carriage return, and escape.
CONTROLS = bytes([*range(9), *range(14, 27), *range(28, 32)])

_CONTROL = re.compile(f"[{re.escape(CONTROLS.decode())}]")
# UTF-32 comes first: one of its marks begins like one of UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
MARKS = tuple(_MARKS)


def codec_of(head: bytes, fallback: str) -> str:
    """The codec of a file that begins with `head`."""
    return next((codec for mark, codec in _MARKS.items() if head.startswith(mark)), fallback)


def decode(chunks: Iterable[bytes], codec: str, path: str) -> Iterator[str]:
    """The text of a whole file whose `codec_of` is `codec`."""
    if codec.startswith("utf-32"):
        # webencodings would take the mark for UTF-16's.
        step = codecs.getincrementaldecoder(codec)().decode
    else:
        encoding = webencodings.Encoding(codec, codecs.lookup(codec))
        step = webencodings.IncrementalDecoder(encoding, errors="strict").decode
    offset, line = 0, 1
    for chunk in chain(chunks, [b""]):
        try:
            text = step(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            line += error.object[: error.start].decode(codec, "replace").count("\n")
            byte = offset + len(chunk) - len(error.object) + error.start
            raise BpeError(
                f"{path} is not valid {codec} at line {line}, byte {byte:,}"
                f" (0x{error.object[error.start]:02X}): set encoding to the one that the file"
                " was saved in, such as cp1252"
            ) from None
        except UnicodeError as error:
            raise BpeError(f"{path} is not valid {codec} ({error}): change encoding") from None
        yield text.removeprefix("\ufeff") if offset == 0 and codec.startswith("utf-32") else text
        offset += len(chunk)
        line += text.count("\n")


def decode_stream(chunks: Iterable[bytes], source: Source, name: str) -> Iterator[str]:
    """The text of bytes that can be read only once, such as standard input's."""
    source.check()
    filled, head = filter(None, chunks), b""
    while len(head) < len(codecs.BOM_UTF32) and (chunk := next(filled, b"")):
        head += chunk
    return decode(chain([head], filled) if head else (), codec_of(head, source.codec), name)


def is_binary(head: bytes, codec: str) -> bool:
    """Whether the start of a file holds a NUL, or both control characters and undecodable bytes."""
    try:
        text = codecs.getincrementaldecoder(codec)("replace").decode(head)
        start = head[:CONTROL_HEAD_BYTES].decode(codec, "replace")
    except UnicodeError:
        return b"\0" in head
    return "\0" in text or (bool(_CONTROL.search(start)) and "\ufffd" in text)


def unmarked_wide_codec(head: bytes) -> str | None:
    """What to suggest for a file that seems binary, but is UTF-16 or UTF-32 without a mark.

    Such a file is often valid UTF-8 too, so decoding alone would not object to it.
    """
    spaces = head.count(b" ") + head.count(b"\n")
    for codec in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"):
        text = head.decode(codec, "replace")
        has_ascii = len(text.encode("ascii", "ignore")) >= max(3, len(text) // 16)
        # In narrow text with a few NULs, most spaces would fall inside wide characters.
        keeps_spaces = 3 * (text.count(" ") + text.count("\n")) >= 2 * spaces
        if has_ascii and keeps_spaces and not _CONTROL.search(text):
            return codec
    return None
