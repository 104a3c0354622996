"""The encoder: scan, look each piece up in a cache, and merge only the pieces not seen before.

IDs are written `id_bytes` wide. A cache slot's 16 bytes of value are one of:

    [ up to 15 bytes of IDs ................... | their size ]
    [ place in `spill` | size, in 7 bytes ..... | SPILLED    ]
"""

from typing import NamedTuple

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import PADDING, Bytes, Int32s, Int64s
from bpe_studio.kernels.intrinsics import copy_bytes, load_word, raw, store_word
from bpe_studio.kernels.pieces import (
    NEW,
    VALUE,
    PieceTable,
    bring_one_home,
    has_room,
    is_gap,
    locate,
    next_group,
)
from bpe_studio.kernels.ranks import (
    Chain,
    Ranks,
    add_byte_job,
    add_job,
    chain_room,
    collect_job,
    merge_jobs,
)
from bpe_studio.kernels.runtime import inline, kernel, routine
from bpe_studio.kernels.scan import (
    FINISHED_SEGMENTS,
    NEXT_PIECE,
    WRITTEN,
    Scanner,
    Window,
    has_pieces,
)
from bpe_studio.kernels.stretches import STRETCH, merge_in_stretches
from bpe_studio.kernels.trie import Trie, match_piece
from bpe_studio.kernels.utf8 import Alphabet, spell

USED_SPILL, CACHE_FIELDS = range(2)

_JOBS = 48
"""How many new pieces are merged at once. All of a group's would not fit the fastest cache, which
made merging 7% slower on multilingual text."""
_INLINE_BYTES = 15
_SIZE_SHIFT = 56
_SIZE_MASK = (1 << _SIZE_SHIFT) - 1
_SPILLED = 0x7F


class Rules(NamedTuple):
    """A model, compiled. A longest-match model uses the trie, and any other the ranks."""

    alphabet: Alphabet
    ranks: Ranks
    byte_ranks: Int32s
    """At `first * 256 + second`: the rank of two bytes' tokens. Empty unless pieces are just bytes.

    Sparing the hash for these pairs made merging 5% faster in English, and 11% in other scripts.
    """
    trie: Trie
    id_bytes: int


class Cache(NamedTuple):
    table: PieceTable
    spill: Bytes
    chain: Chain
    stretches: Chain
    state: Int64s


@inline
def _remember(cache: Cache, slot: int, first: int, count: int, id_bytes: int) -> None:
    """Caches `count` IDs of the chain as a slot's value: in the slot if they fit, else spilled."""
    slots, spill, ids = raw(cache.table.slots), raw(cache.spill), raw(cache.chain.ids)
    start, size = cache.state[USED_SPILL], count * id_bytes
    for index in range(count):
        store_word(spill, start + index * id_bytes, ids[first + index])
    if 0 < size <= _INLINE_BYTES:
        slots[slot + VALUE] = load_word(spill, start)
        slots[slot + VALUE + 1] = (load_word(spill, start + 8) & _SIZE_MASK) | (size << _SIZE_SHIFT)
    else:
        slots[slot + VALUE], slots[slot + VALUE + 1] = start, size | (_SPILLED << _SIZE_SHIFT)
        cache.state[USED_SPILL] += size


@routine
def _learn(rules: Rules, cache: Cache, window: Window, first: int, done: int, new: int) -> None:
    """Encodes `new` of the pieces that `locate` has just added, after the first `done`."""
    text, found, chain = raw(window.text), raw(cache.table.scratch), cache.chain
    free = 0
    for number in range(new):
        index = found[NEW + done + number]
        start, end = window.starts[first + index], window.ends[first + index]
        if len(rules.trie.edges):
            count = match_piece(rules.trie, text, start, end, chain.ids)
            _remember(cache, found[index], 0, count, rules.id_bytes)
        else:
            last = free
            if start < end:  # A gap is an empty piece, and gets no marker.
                last = spell(rules.alphabet, text, start, end, raw(chain.ids), free)
            if last - free > 2 * STRETCH:
                last = merge_in_stretches(rules.ranks, chain, cache.stretches, free, last)
            if len(rules.byte_ranks) and last - free == end - start:
                free = add_byte_job(rules.byte_ranks, text, start, chain, number, free, last)
            else:
                free = add_job(rules.ranks, chain, number, free, last)
    if not len(rules.trie.edges):
        merge_jobs(rules.ranks, chain, new)
        for number in range(new):
            start, count = collect_job(chain, number)
            _remember(cache, found[found[NEW + done + number]], start, count, rules.id_bytes)


@inline
def _has_room(rules: Rules, cache: Cache, group_bytes: int, pieces: int) -> bool:
    most_ids = group_bytes + pieces
    return (
        has_room(cache.table, group_bytes)
        and cache.state[USED_SPILL] + most_ids * rules.id_bytes + PADDING <= len(cache.spill)
        and chain_room(most_ids, pieces) <= len(cache.chain.ids)
    )


@inline
def encode_text(
    batch: Batch,
    scanner: Scanner,
    window: Window,
    rules: Rules,
    cache: Cache,
    out: Bytes,
    token_ends: Int64s,
) -> int:
    """Writes the IDs to `out`, and to `token_ends` how many there are up to each segment's end.

    Returns how many there are, or -1 if the cache must grow; then call again.
    """
    slots, found, cursor = raw(cache.table.slots), raw(cache.table.scratch), window.cursor
    target, spill = raw(out), raw(cache.spill)
    while has_pieces(batch, scanner, window):
        first, count, size = next_group(window)
        if not _has_room(rules, cache, size, count):
            return -1
        new = locate(cache.table, window, first, count, False)
        for done in range(0, new, _JOBS):
            _learn(rules, cache, window, first, done, min(new - done, _JOBS))
        written = cursor[WRITTEN]
        for index in range(count):
            slot = found[index]
            size = slots[slot + VALUE + 1] >> _SIZE_SHIFT
            if size != _SPILLED:
                # A copy of fixed size is fastest. The next piece overwrites the surplus.
                copy_bytes(target, written, slots, slot + VALUE, 16)
                written += size
                continue
            start, size = slots[slot + VALUE], slots[slot + VALUE + 1] & _SIZE_MASK
            for offset in range(0, size, PADDING):
                copy_bytes(target, written + offset, spill, start + offset, PADDING)
            written += size
            if size == 0 and is_gap(window, first + index):
                token_ends[cursor[FINISHED_SEGMENTS]] = written // rules.id_bytes
                cursor[FINISHED_SEGMENTS] += 1
        bring_one_home(cache.table)
        cursor[WRITTEN] = written
        cursor[NEXT_PIECE] += count
    return int(cursor[WRITTEN] // rules.id_bytes)


@kernel
def remember_tokens(
    batch: Batch, scanner: Scanner, window: Window, rules: Rules, cache: Cache, ids: Int32s
) -> bool:
    """Caches each segment as the one token given for it. False if the cache must grow first."""
    cursor = window.cursor
    while has_pieces(batch, scanner, window):
        first, count, size = next_group(window)
        if not _has_room(rules, cache, size, count):
            return False
        locate(cache.table, window, first, count, False)
        for index in range(count):
            gap = is_gap(window, first + index)
            cache.chain.ids[0] = ids[cursor[FINISHED_SEGMENTS]]
            _remember(cache, cache.table.scratch[index], 0, 1 - gap, rules.id_bytes)
            cursor[FINISHED_SEGMENTS] += gap
        cursor[NEXT_PIECE] += count
    return True
