"""Reading and writing characters, and spelling a piece in starting tokens."""

from typing import Any, NamedTuple

import numpy as np

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import Bytes, Int32s, Int64s
from bpe_studio.kernels.intrinsics import raw
from bpe_studio.kernels.runtime import inline, kernel

CODE_POINTS = 0x110000
LONGEST_CHARACTER = 4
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
    byte_tokens: Int32s = np.empty(0, np.int32)
    """If not empty, a character without a token is spelled in these, and not as `unknown`."""
    fuses_unknown: bool = False
    """Whether one `unknown` stands for several characters in a row."""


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
    while before > max(first, place - LONGEST_CHARACTER) and is_continuation(text[before]):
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
def character_token(alphabet: Alphabet, point: int) -> int:
    return int(raw(alphabet.tokens)[point]) if point < len(alphabet.tokens) else NO_TOKEN


@inline
def spell(alphabet: Alphabet, text: Any, start: int, end: int, out: Any, at: int) -> int:
    """Writes a piece's starting tokens from `at` on. Returns the end."""
    tokens = raw(alphabet.tokens)
    if alphabet.by_character:
        previous = 0
        while start < end:
            point, length = read_character(text, start, end)
            token = character_token(alphabet, point)
            if token == NO_TOKEN and len(alphabet.byte_tokens):
                for place in range(start, start + length):
                    out[at] = alphabet.byte_tokens[text[place]]
                    at += 1
            elif not (token == NO_TOKEN and previous == NO_TOKEN and alphabet.fuses_unknown):
                out[at] = alphabet.unknown if token == NO_TOKEN else token
                at += 1
            start, previous = start + length, token
    else:
        while start < end:
            token = tokens[text[start]]
            out[at] = token
            at += token != NO_TOKEN
            start += 1
    if alphabet.marker != NO_TOKEN:
        out[at] = alphabet.marker
        at += 1
    return at


@kernel
def count_characters(
    text: Bytes, offsets: Int64s, weights: Int64s, counts: Int64s, lengths: Int64s
) -> None:
    """Adds each piece's weight to its characters' `counts`, and their number to its length."""
    for piece in range(len(weights)):
        place, end = offsets[piece], offsets[piece + 1]
        while place < end:
            point, length = read_character(raw(text), place, end)
            raw(counts)[point] += weights[piece]
            lengths[piece] += 1
            place += length


@kernel
def spell_piece(alphabet: Alphabet, piece: Bytes, out: Int32s) -> int:
    return spell(alphabet, raw(piece), 0, len(piece), raw(out), 0)


@kernel
def count_dropped(text: Batch, alphabet: Alphabet) -> int:
    tokens, dropped = raw(alphabet.tokens), 0
    for segment in range(len(text.starts)):
        for byte in text.data[text.starts[segment] : text.ends[segment]]:
            dropped += tokens[byte] == NO_TOKEN
    return dropped
