"""The encoder: scan, look each piece up in a cache, and merge only the pieces not seen before.

IDs are written `id_bytes` wide. A cache slot's 16 bytes of value are one of:

    [ up to 15 bytes of IDs ................... | their size ]
    [ place in `spill` | size, in 7 bytes ..... | SPILLED    ]
    [ 0 ....................................... | 0          ]    not yet encoded
"""

from typing import NamedTuple

from bpe_studio.kernels.arrays import PADDING, Bytes, Int32s, Int64s, Text
from bpe_studio.kernels.intrinsics import copy_bytes, load_word, raw, store_word
from bpe_studio.kernels.pieces import VALUE, PieceTable, has_room, locate, next_group
from bpe_studio.kernels.ranks import Chain, Ranks, merge_piece
from bpe_studio.kernels.runtime import inline, kernel, routine
from bpe_studio.kernels.scan import FINISHED_SEGMENTS, NEXT_PIECE, Scanner, Window, has_pieces
from bpe_studio.kernels.trie import Trie, match_piece
from bpe_studio.kernels.utf8 import Alphabet, spell

USED_SPILL, WRITTEN, CACHE_FIELDS = range(3)

_INLINE_BYTES = 15
_SIZE_SHIFT = 56
_SIZE_MASK = (1 << _SIZE_SHIFT) - 1
_SPILLED = 0x7F


class Rules(NamedTuple):
    """A model, compiled. One with a trie has no ranks, and the other way round."""

    alphabet: Alphabet
    ranks: Ranks
    trie: Trie
    id_bytes: int


class Cache(NamedTuple):
    table: PieceTable
    spill: Bytes
    chain: Chain
    state: Int64s


@inline
def _remember(cache: Cache, slot: int, count: int, id_bytes: int) -> None:
    """Makes the first IDs of the chain a slot's value."""
    slots, spill, ids = raw(cache.table.slots), raw(cache.spill), raw(cache.chain.ids)
    start, size = cache.state[USED_SPILL], count * id_bytes
    for index in range(count):
        store_word(spill, start + index * id_bytes, ids[index])
    if 0 < size <= _INLINE_BYTES:
        slots[slot + VALUE] = load_word(spill, start)
        slots[slot + VALUE + 1] = load_word(spill, start + 8) & _SIZE_MASK | size << _SIZE_SHIFT
    else:
        slots[slot + VALUE], slots[slot + VALUE + 1] = start, size | _SPILLED << _SIZE_SHIFT
        cache.state[USED_SPILL] += size


@routine
def _learn(rules: Rules, cache: Cache, slot: int, text: Bytes, start: int, end: int) -> None:
    if len(rules.trie.edges):
        count = match_piece(rules.trie, raw(text), start, end, cache.chain.ids)
    else:
        count = spell(rules.alphabet, raw(text), start, end, raw(cache.chain.ids), 0, 0)
        count = merge_piece(rules.ranks, cache.chain, count)
    _remember(cache, slot, count, rules.id_bytes)


@inline
def _has_room(rules: Rules, cache: Cache, group_bytes: int, pieces: int) -> bool:
    most_ids = group_bytes + pieces
    return (
        has_room(cache.table, group_bytes)
        and cache.state[USED_SPILL] + most_ids * rules.id_bytes + PADDING <= len(cache.spill)
        and most_ids + PADDING <= len(cache.chain.ids)
    )


@kernel
def encode_text(
    batch: Text,
    scanner: Scanner,
    window: Window,
    rules: Rules,
    cache: Cache,
    out: Bytes,
    token_ends: Int64s,
) -> bool:
    """Writes the IDs, and their number after each segment. False if the cache must grow first."""
    slots, found, cursor = raw(cache.table.slots), raw(cache.table.scratch), window.cursor
    target = raw(out)
    while has_pieces(batch, scanner, window):
        first, count, size = next_group(window)
        if not _has_room(rules, cache, size, count):
            return False
        locate(cache.table, window.text, (window.starts, window.ends), first, count)
        written = cache.state[WRITTEN]
        for index in range(count):
            slot = found[index]
            size = slots[slot + VALUE + 1] >> _SIZE_SHIFT
            if size == 0:
                start, end = window.starts[first + index], window.ends[first + index]
                if start == end:
                    token_ends[cursor[FINISHED_SEGMENTS]] = written // rules.id_bytes
                    cursor[FINISHED_SEGMENTS] += 1
                    continue
                _learn(rules, cache, slot, window.text, start, end)
                size = slots[slot + VALUE + 1] >> _SIZE_SHIFT
            if size == _SPILLED:
                size = slots[slot + VALUE + 1] & _SIZE_MASK
                for offset in range(0, size, 64):
                    copy_bytes(
                        target, written + offset, raw(cache.spill), slots[slot + VALUE] + offset, 64
                    )
            else:
                copy_bytes(target, written, slots, slot + VALUE, 16)
            written += size
        cache.state[WRITTEN] = written
        cursor[NEXT_PIECE] += count
    return True


@kernel
def remember_tokens(
    batch: Text, scanner: Scanner, window: Window, rules: Rules, cache: Cache, ids: Int32s
) -> bool:
    """Caches each segment as the one token given for it. False if the cache must grow first."""
    cursor = window.cursor
    while has_pieces(batch, scanner, window):
        first, count, size = next_group(window)
        if not _has_room(rules, cache, size, count):
            return False
        locate(cache.table, window.text, (window.starts, window.ends), first, count)
        for index in range(count):
            if window.starts[first + index] == window.ends[first + index]:
                cursor[FINISHED_SEGMENTS] += 1
            else:
                cache.chain.ids[0] = ids[cursor[FINISHED_SEGMENTS]]
                _remember(cache, cache.table.scratch[index], 1, rules.id_bytes)
        cursor[NEXT_PIECE] += count
    return True
