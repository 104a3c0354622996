"""The metadata at the start of a GGUF file. The tensors come after it, and are never read.

"GGUF", u32 version, u64 tensors, u64 entries; then each entry's key, u32 type and value.
A string is a u64 length and UTF-8. An array is a u32 type, a u64 length and the items.

The `gguf` package takes seconds for one vocabulary, and believes any length that a file claims.
"""

import struct
from collections.abc import Mapping
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

import numpy as np

from bpe_studio import limits
from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import blaming, quoted

MAGIC = b"GGUF"

_NUMBERS = dict(enumerate("BbHhIif?")) | dict(enumerate("Qqd", 10))
"""Each numeric type's code in `struct`."""
_U32, _I32, _F32, _BOOL, _STRING, _ARRAY = range(4, 10)
_TYPES = {bool: _BOOL, int: _U32, float: _F32, str: _STRING}
_VERSION = 3
_ALIGNMENT = 32
_MOST_BYTES = 256 * limits.MIB
_MOST_ENTRIES = 100_000
_MOST_ITEMS = 5 * limits.VOCABULARY_SIZE


def read_header(path: Path) -> dict[str, Any]:
    if not path.stat().st_size:
        raise BpeError("the file is empty")
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
        reader = _Reader(content)
        reader.number("Q")  # The number of tensors.
        if (count := reader.number("Q")) > _MOST_ENTRIES:
            raise BpeError(f"it claims {count:,} entries, and the limit is {_MOST_ENTRIES:,}")
        entries = {}
        for _ in range(count):
            [key] = reader.strings(1)
            with blaming(quoted(key)):
                entries[key] = reader.value(reader.number("I"))
    return entries


class _Reader:
    """It checks each length against what is left before it takes any memory."""

    def __init__(self, content: mmap) -> None:
        self._content, self._items_left = content, _MOST_ITEMS
        self._place, self._end = 0, min(len(content), _MOST_BYTES)
        if self._take(len(MAGIC)) != MAGIC:
            raise BpeError("it does not begin as a GGUF file does")
        # A big-endian file shows in its version, which is a small number.
        version = self._take(4)
        self._order = "<" if version[0] else ">"
        if (number := struct.unpack(f"{self._order}I", version)[0]) not in (2, _VERSION):
            raise BpeError(f"GGUF version {number} is not supported, only 2 and {_VERSION}")

    def number(self, code: str) -> Any:
        return struct.unpack(self._order + code, self._take(struct.calcsize(code)))[0]

    def strings(self, count: int) -> list[str]:
        """Without `_take`, whose calls would add half to the time."""
        content, place, last = self._content, self._place, self._end - 8
        length_at = struct.Struct(f"{self._order}Q").unpack_from
        strings = []
        for _ in range(count):
            start = place + 8
            if place > last or (place := start + length_at(content, place)[0]) > self._end:
                raise self._overrun()
            # Only a string that we use must be valid, so that is checked later.
            strings.append(content[start:place].decode("utf-8", "surrogateescape"))
        self._place = place
        return strings

    def value(self, kind: int) -> Any:
        if kind != _ARRAY:
            return self._items(kind, 1)[0]
        kind, count = self.number("I"), self.number("Q")
        self._items_left -= count
        if count > limits.VOCABULARY_SIZE or self._items_left < 0:
            raise BpeError(
                f"it claims {count:,} items, which is over the limit of "
                f"{limits.VOCABULARY_SIZE:,} in a list or {_MOST_ITEMS:,} in all"
            )
        return self._items(kind, count)

    def _items(self, kind: int, count: int) -> list[Any]:
        if kind == _STRING:
            return self.strings(count)
        if kind not in _NUMBERS:
            raise BpeError(f"the type {kind} is not supported here")
        dtype = np.dtype(self._order + _NUMBERS[kind])
        return list(np.frombuffer(self._take(count * dtype.itemsize), dtype).tolist())

    def _take(self, count: int) -> bytes:
        start, self._place = self._place, self._place + count
        if self._place > self._end:
            raise self._overrun()
        return self._content[start : self._place]

    def _overrun(self) -> BpeError:
        if len(self._content) > _MOST_BYTES:
            return BpeError(f"the metadata is over the limit of {_MOST_BYTES // limits.MIB} MiB")
        return BpeError("the file is cut off or damaged")


def dump_header(entries: Mapping[str, Any]) -> bytes:
    """A file with no tensors. An int is a u32, or in a list an i32, as llama.cpp expects."""
    parts = [MAGIC, struct.pack("<IQQ", _VERSION, 0, len(entries))]
    for key, value in entries.items():
        parts.append(_packed(_STRING, [key]))
        if isinstance(value, list):
            kind = _TYPES[type(value[0])] if value else _STRING
            kind = _I32 if kind == _U32 else kind
            parts += [struct.pack("<IIQ", _ARRAY, kind, len(value)), _packed(kind, value)]
        else:
            parts += [struct.pack("<I", kind := _TYPES[type(value)]), _packed(kind, [value])]
    content = b"".join(parts)
    return content + bytes(-len(content) % _ALIGNMENT)


def _packed(kind: int, values: list[Any]) -> bytes:
    if kind == _STRING:
        return b"".join(struct.pack("<Q", len(text)) + text for text in map(str.encode, values))
    return struct.pack(f"<{len(values)}{_NUMBERS[kind]}", *values)
