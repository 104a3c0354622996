"""From IDs back to bytes, and to their places in the text."""

from typing import NamedTuple

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import Bytes, Int32s, Int64s, UInt32s
from bpe_studio.kernels.intrinsics import copy_bytes, raw
from bpe_studio.kernels.runtime import inline, kernel
from bpe_studio.kernels.utf8 import (
    NO_TOKEN,
    Alphabet,
    character_token,
    is_continuation,
    read_character,
)

ABSENT = -1
UNKNOWN_LENGTH = -1
"""In place of the length of the unknown token, which depends on the text."""
_STEP = 16


class Spellings(NamedTuple):
    data: Bytes
    """Padded, since tokens are copied 16 bytes at a time."""
    bounds: Int32s
    """Each ID's start and length, side by side. An unused ID's length is `ABSENT`."""


@kernel
def decoded_size(spellings: Spellings, ids: UInt32s) -> int:
    """The size of the text in bytes, or `~index` for the first ID that is unknown."""
    bounds, known, size = raw(spellings.bounds), len(spellings.bounds) // 2, 0
    for index in range(len(ids)):
        if ids[index] >= known or bounds[2 * ids[index] + 1] == ABSENT:
            return ~index
        size += bounds[2 * ids[index] + 1]
    return size


@kernel
def decode_ids(spellings: Spellings, ids: UInt32s, out: Bytes) -> None:
    data, bounds, target, written = raw(spellings.data), raw(spellings.bounds), raw(out), 0
    for token in ids:
        start, length = bounds[2 * token], bounds[2 * token + 1]
        copy_bytes(target, written, data, start, _STEP)
        if length > _STEP:
            copy_bytes(target, written, data, start, length)
        written += length


@inline
def _unknown_length(alphabet: Alphabet, data: Bytes, start: int, end: int) -> int:
    """How many bytes an unknown token at this place stands for."""
    place = start + read_character(raw(data), start, end)[1]
    while alphabet.fuses_unknown and place < end:
        point, length = read_character(raw(data), place, end)
        if character_token(alphabet, point) != NO_TOKEN:
            break
        place += length
    return place - start


@kernel
def place_tokens(
    pieces: Batch, alphabet: Alphabet, lengths: Int32s, ids: UInt32s, starts: Int64s, ends: Int64s
) -> None:
    """Finds each token's bytes in the pieces. `lengths` are by ID, without a marker."""
    data, piece, place, end = pieces.data, -1, 0, 0
    may_drop = alphabet.lacks_bytes
    for index in range(len(ids)):
        left = lengths[ids[index]]
        starts[index] = place
        first = True
        while left != 0:
            if place == end:
                piece += 1
                place, end = pieces.starts[piece], pieces.ends[piece]
            elif may_drop and alphabet.tokens[data[place]] == NO_TOKEN:
                place += 1
            else:
                if first:
                    starts[index], first = place, False
                if left == UNKNOWN_LENGTH:
                    left = _unknown_length(alphabet, data, place, end)
                step = 1 if may_drop else left
                place += step
                left -= step
        ends[index] = place


@kernel
def to_characters(data: Bytes, places: Int64s, round_down: bool) -> None:
    """Turns ascending byte offsets into code points. One inside a character is rounded."""
    counted = characters = 0
    for index in range(len(places)):
        place = places[index]
        for offset in range(counted, place):
            characters += not is_continuation(data[offset])
        counted = max(counted, place)
        inside = round_down and place < len(data) and is_continuation(data[place])
        places[index] = characters - inside
