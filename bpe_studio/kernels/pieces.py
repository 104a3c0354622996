"""A hash table of distinct pieces. The counter keeps counts in it, and the encoder IDs.

A slot is four words, half a cache line:

                      HEAD            TAIL                           VALUE, VALUE + 1
    up to 15 bytes    bytes 0 to 7    bytes 8 to 14, 1 + length      count or IDs; 0 when new
    longer            their hash      place in `text`, length, sign
    empty slot        0               0

A short piece is its own key, so finding it compares two words and follows no pointer.
"""

from typing import Any, NamedTuple

import numpy as np

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import PADDING, Bytes, Int64s
from bpe_studio.kernels.intrinsics import (
    choose,
    copy_bytes,
    load_word,
    mix,
    prefetch,
    rarely,
    raw,
    stamp_two_words,
    store_word,
    two_words_differ,
)
from bpe_studio.kernels.runtime import inline, kernel, routine
from bpe_studio.kernels.scan import (
    FINISHED_SEGMENTS,
    NEXT_PIECE,
    PIECES,
    Scanner,
    Window,
    has_pieces,
)

HEAD, TAIL, VALUE = range(3)
SLOT_WORDS = 4
SHORT_BYTES = 15
GROUP = 256
"""Pieces are hashed and prefetched this many at a time, so that their cache misses overlap."""
USED_SLOTS, USED_TEXT, WANTED_BYTES, SEED, TABLE_FIELDS = range(5)
"""`WANTED_BYTES` is the size of the group for which a kernel last found no room. `SEED` varies
the hash: pieces that come in the order of their own hash would pile up in a growing table."""

_KEYS, _MISSED, _STAMPS = (rows * (GROUP + 8) for rows in (1, 3, 4))
_HEADS, _TAILS = _KEYS + HEAD, _KEYS + TAIL
_DISPLACED, _ITS_HOME = GROUP, GROUP + 1
"""Where `scratch` has the slot of a piece that was searched for, and its first slot."""
NEW = _MISSED
_LONG = -(1 << 63)
_PLACE_BITS = 32
_PLACE_MASK = (1 << _PLACE_BITS) - 1
_LENGTH_SHIFT = 56
_SALT = -0x5A3C_96E1_0F87_4B2D
_OTHER_SALT = 0x6F1D_35B9_C8A7_E243


def _stamps() -> Int64s:
    """For each length, the mask and the length byte that turn 16 bytes of text into a key."""
    rows = np.zeros((SHORT_BYTES + 2, 32), np.uint8)
    for length, row in enumerate(rows):
        row[: min(length, SHORT_BYTES)] = 0xFF
        row[31] = length + 1
    return rows.view(np.int64).ravel()


def new_scratch() -> Int64s:
    return np.concatenate([np.zeros(_STAMPS, np.int64), _stamps()])


class PieceTable(NamedTuple):
    slots: Int64s
    """Their number is a power of two. A quarter stay empty, or a search might never end."""
    text: Bytes
    state: Int64s
    scratch: Int64s
    """A group's slots, keys and misses, then the stamps. As one array they need one register."""


@kernel
def slots_suffice(slots: int, used: int) -> bool:
    return 4 * (used + GROUP) <= 3 * slots


@inline
def has_room(table: PieceTable, group_bytes: int) -> bool:
    table.state[WANTED_BYTES] = group_bytes
    return bool(
        slots_suffice(len(table.slots) // SLOT_WORDS, table.state[USED_SLOTS])
        and table.state[USED_TEXT] + group_bytes + PADDING <= len(table.text)
    )


@inline
def _home(head: int, tail: int, seed: int, mask: int) -> int:
    return int(mix(head ^ seed, tail ^ _OTHER_SALT) & mask)


@inline
def _hash_sixteen(text: Any, start: int, state: int) -> int:
    return int(
        mix(load_word(text, start) ^ _SALT, load_word(text, start + 8) ^ _OTHER_SALT ^ state)
    )


@inline
def _long_hash(text: Any, start: int, end: int) -> int:
    state = end - start
    for place in range(start, end - 16, 16):
        state = _hash_sixteen(text, place, state)
    return _hash_sixteen(text, end - 16, state)


@inline
def _same_bytes(text: Any, start: int, other: Any, other_start: int, length: int) -> bool:
    last = length - 8
    difference = load_word(text, start + last) ^ load_word(other, other_start + last)
    for offset in range(0, last, 8):
        difference |= load_word(text, start + offset) ^ load_word(other, other_start + offset)
    return bool(difference == 0)


@inline
def _length(tail: int) -> int:
    return (tail ^ _LONG) >> _PLACE_BITS if tail < 0 else (tail >> _LENGTH_SHIFT) - 1


@inline
def _key_tail(tail: int) -> int:
    """A slot's tail without a long piece's place, which is no part of the key."""
    return tail & ~((tail >> 63) & _PLACE_MASK)


@inline
def _probe(table: PieceTable, slot: int, head: int, tail: int, text: Any, start: int) -> int:
    """Finds or adds a key by linear probing from `slot`. A long piece's bytes are at `start`."""
    slots, stored, state = raw(table.slots), raw(table.text), raw(table.state)
    while slots[slot + TAIL] != 0:
        other = slots[slot + TAIL]
        if ((slots[slot + HEAD] ^ head) | (_key_tail(other) ^ tail)) == 0 and (
            tail >= 0 or _same_bytes(text, start, stored, other & _PLACE_MASK, _length(tail))
        ):
            return slot
        slot = (slot + SLOT_WORDS) & (len(table.slots) - SLOT_WORDS)
    slots[slot + HEAD], slots[slot + TAIL] = head, tail
    state[USED_SLOTS] += 1
    if tail < 0:
        copy_bytes(stored, state[USED_TEXT], text, start, _length(tail))
        slots[slot + TAIL] |= state[USED_TEXT]
        state[USED_TEXT] += _length(tail)
    return slot


@routine
def locate(table: PieceTable, window: Window, first: int, count: int, counts: bool) -> int:
    """Finds or adds a group of pieces, and leaves their slots at the start of `scratch`.

    Returns how many were new. Their numbers in the group are in `scratch` from `NEW` on. With
    `counts`, it adds 1 to each piece's value while the slot is at hand.
    """
    text, starts, ends = raw(window.text), raw(window.starts), raw(window.ends)
    slots, scratch = raw(table.slots), raw(table.scratch)
    seed, mask = table.state[SEED], len(table.slots) - SLOT_WORDS
    for index in range(count):
        start = starts[first + index]
        length = min(ends[first + index] - start, SHORT_BYTES + 1)
        stamp_two_words(scratch, _KEYS + 2 * index, text, start, _STAMPS + 4 * length)
    for index in range(count):
        slot = _home(scratch[_HEADS + 2 * index], scratch[_TAILS + 2 * index], seed, mask)
        scratch[index] = slot
        prefetch(slots, slot)

    # Most pieces are short and in their first slot. The rest are listed.
    missed = 0
    for index in range(count):
        slot = scratch[index]
        if rarely(two_words_differ(slots, slot, scratch, _KEYS + 2 * index)):
            scratch[_MISSED + missed] = index
            missed += 1
        elif counts:
            slots[slot + VALUE] += 1

    # A long piece always misses, and gets its real key only now.
    for miss in range(missed):
        index = scratch[_MISSED + miss]
        start, end = starts[first + index], ends[first + index]
        if end - start > SHORT_BYTES:
            head, tail = _long_hash(text, start, end), _LONG | ((end - start) << _PLACE_BITS)
            scratch[_HEADS + 2 * index], scratch[_TAILS + 2 * index] = head, tail
            scratch[index] = _home(head, tail, seed, mask)
            prefetch(slots, scratch[index])
        prefetch(slots, scratch[index] + SLOT_WORDS)

    # The list of new pieces overwrites the list of misses, never ahead of where that is read.
    before, used = table.state[USED_SLOTS], raw(table.state)
    displaced = its_home = 0
    for miss in range(missed):
        index = scratch[NEW + used[USED_SLOTS] - before] = scratch[_MISSED + miss]
        home, head, tail = scratch[index], scratch[_HEADS + 2 * index], scratch[_TAILS + 2 * index]
        known = used[USED_SLOTS]
        scratch[index] = slot = _probe(table, home, head, tail, text, starts[first + index])
        slots[slot + VALUE] += counts
        is_displaced = (slot != home) & (known == used[USED_SLOTS])
        displaced = choose(is_displaced, slot, displaced)
        its_home = choose(is_displaced, home, its_home)
    scratch[_DISPLACED], scratch[_ITS_HOME] = displaced, its_home
    return int(used[USED_SLOTS] - before)


@inline
def bring_one_home(table: PieceTable) -> None:
    """Swaps a piece that `locate` had to search for with the one in its first slot.

    Common pieces get their turn soonest. On mixed text, whose common pieces keep changing, this
    made counting up to 14% faster and encoding 4%. The group's slots are out of date afterwards.
    """
    slots, scratch = raw(table.slots), raw(table.scratch)
    slot, home = scratch[_DISPLACED], scratch[_ITS_HOME]
    for word in range(SLOT_WORDS):
        slots[slot + word], slots[home + word] = slots[home + word], slots[slot + word]


@inline
def next_group(window: Window) -> tuple[int, int, int]:
    """The first piece, the number and the extent in bytes of the window's next group."""
    first = window.cursor[NEXT_PIECE]
    count = min(GROUP, window.cursor[PIECES] - first)
    return first, count, window.ends[first + count - 1] - window.starts[first]


@inline
def is_gap(window: Window, piece: int) -> bool:
    return bool(window.starts[piece] == window.ends[piece])


@kernel
def count_pieces(
    batch: Batch,
    scanner: Scanner,
    window: Window,
    table: PieceTable,
    weights: Int64s,
    slots_of: Int64s,
) -> bool:
    """Adds each piece of the batch. False if the table must grow first; then call again.

    A piece counts as its segment's weight, or as 1 if there are no weights. With weights,
    `slots_of` gets the slot of each segment's last piece, unless it is empty.
    """
    slots, found, cursor = raw(table.slots), raw(table.scratch), window.cursor
    while has_pieces(batch, scanner, window):
        first, count, size = next_group(window)
        if not has_room(table, size):
            return False
        locate(table, window, first, count, len(weights) == 0)
        if len(weights):
            for index in range(count):
                segment = cursor[FINISHED_SEGMENTS]
                slots[found[index] + VALUE] += weights[segment]
                if is_gap(window, first + index):
                    cursor[FINISHED_SEGMENTS] += 1
                elif len(slots_of):
                    slots_of[segment] = found[index]
        else:
            bring_one_home(table)
        cursor[NEXT_PIECE] += count
    return True


@kernel
def rehash(old: Int64s, new: Int64s, seed: int) -> None:
    """Moves every slot to a larger table."""
    source, target, mask = raw(old), raw(new), len(new) - SLOT_WORDS
    for origin in range(0, len(old), SLOT_WORDS):
        tail = source[origin + TAIL]
        if tail != 0:
            slot = _home(source[origin + HEAD], _key_tail(tail), seed, mask)
            while target[slot + TAIL] != 0:
                slot = (slot + SLOT_WORDS) & mask
            copy_bytes(target, slot, source, origin, 8 * SLOT_WORDS)


@kernel
def export_pieces(table: PieceTable, data: Bytes, offsets: Int64s, counts: Int64s) -> int:
    """Lays the pieces end to end, and returns how many there are. The empty one is left out."""
    slots, found, size = raw(table.slots), 0, 0
    offsets[0] = 0
    for slot in range(0, len(table.slots), SLOT_WORDS):
        tail = slots[slot + TAIL]
        length = max(_length(tail), 0)
        if tail < 0:
            copy_bytes(data, size, table.text, tail & _PLACE_MASK, length)
        else:
            store_word(data, size, slots[slot + HEAD])
            store_word(data, size + 8, tail)
        size += length
        counts[found], offsets[found + 1] = slots[slot + VALUE], size
        found += length > 0
    return found


@kernel
def absorb(table: PieceTable, other: PieceTable, origin: int) -> int:
    """Adds another table's counts, from a slot on. Returns where it ran out of room, or -1."""
    slots, source, mask = raw(table.slots), raw(other.slots), len(table.slots) - SLOT_WORDS
    for place in range(origin, len(other.slots), SLOT_WORDS):
        head, tail = source[place + HEAD], source[place + TAIL]
        if tail == 0:
            continue
        if not has_room(table, _length(tail)):
            return place
        key, start = _key_tail(tail), tail & _PLACE_MASK
        home = _home(head, key, table.state[SEED], mask)
        slot = _probe(table, home, head, key, raw(other.text), start)
        slots[slot + VALUE] += source[place + VALUE]
    return -1
