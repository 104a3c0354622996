"""Reading and writing characters, and spelling a piece in starting tokens."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import Bytes, Int32s
from bpe_studio.kernels.intrinsics import raw
from bpe_studio.kernels.runtime import inline, kernel

CODE_POINTS = 0x110000
INVALID = 0xD800
"""An invalid byte is read as this code point, a surrogate, which valid text never holds."""
NO_TOKEN = -1


class Alphabet(NamedTuple):
    tokens: Int32s
    """The token for each byte or code point, or `NO_TOKEN`."""
    by_character: bool
    unknown: int
    """What stands for a character without a token."""
    marker: int
    """What ends each piece, or `NO_TOKEN`."""
    lacks_bytes: bool = False
    """Whether some bytes have no token. Those are dropped."""


@inline
def is_continuation(byte: int) -> bool:
    return (byte & 0xC0) == 0x80


@inline
def read_character(text: Any, place: int, end: int) -> tuple[int, int]:
    """The code point at a place, and its length in bytes."""
    lead = text[place] + 0
    if lead < 0x80:
        return lead, 1
    if lead < 0xC2 or place + 1 >= end or not is_continuation(text[place + 1]):
        return INVALID, 1
    tail = text[place + 1] & 0x3F
    if lead < 0xE0:
        return ((lead & 0x1F) << 6) | tail, 2
    if place + 2 >= end or not is_continuation(text[place + 2]):
        return INVALID, 1
    tail = (tail << 6) | (text[place + 2] & 0x3F)
    if lead < 0xF0:
        point = ((lead & 0x0F) << 12) | tail
        return (INVALID, 1) if point < 0x800 or 0xD800 <= point < 0xE000 else (point, 3)
    if place + 3 >= end or not is_continuation(text[place + 3]):
        return INVALID, 1
    point = ((lead & 0x0F) << 18) | (tail << 6) | (text[place + 3] & 0x3F)
    return (point, 4) if 0x10000 <= point < CODE_POINTS else (INVALID, 1)


@inline
def previous_start(text: Any, first: int, place: int) -> int:
    """Where the character before a place starts, if the text there is valid."""
    before = place - 1
    while before > max(first, place - 4) and is_continuation(text[before]):
        before -= 1
    return before


@inline
def write_character(text: Any, place: int, point: int) -> int:
    """Writes a code point as UTF-8, and returns the place after it."""
    if point < 0x80:
        text[place] = point
        return place + 1
    length = 2 + (point >= 0x800) + (point >= 0x10000)
    text[place] = (0xF00 >> length) | (point >> (6 * (length - 1)))
    for index in range(1, length):
        text[place + index] = 0x80 | ((point >> (6 * (length - 1 - index))) & 0x3F)
    return place + length


@inline
def spell(alphabet: Alphabet, text: Any, start: int, end: int, out: Any, at: int, tag: int) -> int:
    """Writes a piece's starting tokens from `at` on, with `tag`'s bits set. Returns the end."""
    tokens = raw(alphabet.tokens)
    if alphabet.by_character:
        while start < end:
            point, length = read_character(text, start, end)
            token = tokens[point] if point < len(alphabet.tokens) else NO_TOKEN
            out[at] = (alphabet.unknown if token == NO_TOKEN else token) | tag
            at += 1
            start += length
    else:
        while start < end:
            token = tokens[text[start]]
            out[at] = token | tag
            at += token != NO_TOKEN
            start += 1
    if alphabet.marker != NO_TOKEN:
        out[at] = alphabet.marker | tag
        at += 1
    return at


@kernel
def mark_characters(text: Bytes, seen: NDArray[Any]) -> None:
    place = 0
    while place < len(text):
        point, length = read_character(raw(text), place, len(text))
        seen[point] = True
        place += length


@kernel
def spell_piece(alphabet: Alphabet, piece: Bytes, out: Int32s) -> int:
    return spell(alphabet, raw(piece), 0, len(piece), raw(out), 0, 0)


@kernel
def count_dropped(text: Batch, alphabet: Alphabet) -> int:
    tokens, dropped = raw(alphabet.tokens), 0
    for segment in range(len(text.starts)):
        for byte in text.data[text.starts[segment] : text.ends[segment]]:
            dropped += tokens[byte] == NO_TOKEN
    return dropped
