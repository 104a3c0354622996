"""Laying all distinct pieces out in one array, and listing where each starting pair stands.

    cells     ·  l  o  w  ·  l  o  w  e  r  ·        "·" is token 0, `NOTHING`
    later     ·  lo lo w  ·  lo lo w  er er ·

A token stands in its first and its last cell, so its neighbours are found by its width.

Pieces of the same weight lie together, in whole blocks of cells, and each block has a tag that
stands for that weight. A cell then holds only a token, so 16 bits do for up to 65,536
tokens. That made training 5 to 20% faster.

A weight's tag is its remainder by a prime, and belongs to the smallest weight with that remainder,
which is the commonest too. The other pieces are "heavy": they come first, and have each cell's
weight in `heavy_weights`, which costs a second trip to memory.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio import limits
from bpe_studio.kernels.arrays import Bytes, Int64s, UInt32s
from bpe_studio.kernels.hashing import home_slot
from bpe_studio.kernels.intrinsics import choose, prefetch, raw
from bpe_studio.kernels.pairs import (
    APART,
    COUNT,
    KEY,
    LENGTH,
    NO_PAIR,
    PAIR_WORDS,
    START,
    USED_PAIRS,
    Pairs,
    find_pair,
    has_slots,
    pair_key,
    push,
)
from bpe_studio.kernels.runtime import inline, kernel, routine
from bpe_studio.kernels.utf8 import Alphabet, spell

CellArray = NDArray[np.uint16 | np.uint32]

NOTHING = 0
PLACES_PER_LINE = 16
RUN = 256
"""How many cells are indexed together."""

_HEAVY = 0
_PRIME = 4093
_BLOCK_BITS = 6
_NARROW_TOKENS = 1 << 16
_ARENA_BYTES_PER_CELL = 7
"""A cell's place in the arena, and about what merging adds to the arena."""


class Cells(NamedTuple):
    cells: CellArray
    tags: NDArray[np.uint16]
    """By block."""
    weights: Int64s
    """By tag."""
    heavy_weights: Int64s
    may_matter: Bytes
    """By a pair's hash, 0 if all such pairs together are under the floor. It may be empty."""


class Spelled(NamedTuple):
    """Pieces as bytes or as a base's IDs, each with its weight and its first cell."""

    units: NDArray[Any]
    offsets: Int64s
    weights: Int64s
    places: Int64s


class Tally(NamedTuple):
    """The pairs of one thread's range of cells."""

    pairs: Pairs
    row: int
    """If not 0, a pair's slot is number `left * row + right`, and its key is already there."""
    found: Int64s
    """Scratch space for `RUN` cells."""


@inline
def weight_at(corpus: Cells, place: int) -> int:
    if place < len(corpus.heavy_weights):
        return int(raw(corpus.heavy_weights)[place])
    return int(raw(corpus.weights)[raw(corpus.tags)[place >> _BLOCK_BITS]])


@inline
def _own_tag(weight: int) -> int:
    return 1 + (weight if weight < _PRIME else weight % _PRIME)  # Dividing is slow.


@inline
def _tag(by_tag: Any, weight: int) -> int:
    return _own_tag(weight) if by_tag[_own_tag(weight)] == weight else _HEAVY


@kernel
def _place_pieces(
    offsets: Int64s, weights: Int64s, places: Int64s, spare: int, by_tag: Int64s, ends: Int64s
) -> None:
    """Fills `places`, and for each tag its weight and the end of its pieces."""
    tag_weights, cursors = raw(by_tag), raw(ends)
    for weight in weights:
        if weight < tag_weights[_own_tag(weight)]:
            tag_weights[_own_tag(weight)] = weight
    for piece in range(len(weights)):
        cursors[_tag(tag_weights, weights[piece])] += offsets[piece + 1] - offsets[piece] + spare
    start = 1
    for tag in range(len(ends)):
        cursors[tag], end = start, start + cursors[tag]
        start = -(-end >> _BLOCK_BITS) << _BLOCK_BITS
    for piece in range(len(weights)):
        tag = _tag(tag_weights, weights[piece])
        places[piece] = cursors[tag]
        cursors[tag] += offsets[piece + 1] - offsets[piece] + spare


def new_cells(pieces: Spelled, spare: int, most_tokens: int) -> Cells:
    """Gives each piece its place, with a cell for each unit and `spare` more. All are empty."""
    weights, ends = np.full(_PRIME + 1, limits.HIGHEST_COUNT), np.zeros(_PRIME + 1, np.int64)
    _place_pieces(pieces.offsets, pieces.weights, pieces.places, spare, weights, ends)
    blocks = np.diff(-(-ends >> _BLOCK_BITS), prepend=0)
    tags = np.arange(len(ends), dtype=np.uint16).repeat(blocks)
    size = len(tags) << _BLOCK_BITS
    kind = np.uint16 if most_tokens <= _NARROW_TOKENS else np.uint32
    limits.require_memory(size * (kind().itemsize + _ARENA_BYTES_PER_CELL) + 8 * int(ends[_HEAVY]))
    heavy_weights = np.zeros(ends[_HEAVY], np.int64)
    return Cells(np.zeros(size + 1, kind), tags, weights, heavy_weights, np.empty(0, np.uint8))


def in_place_order(corpus: Cells, places: Int64s) -> Int64s:
    """What sorting the pieces by their places would give, many times faster."""
    return np.argsort(corpus.tags[places >> _BLOCK_BITS], kind="stable")


@kernel
def lay_out(pieces: Spelled, alphabet: Alphabet, corpus: Cells, first: int, last: int) -> None:
    """Fills the cells, which start as zeros, of a range of pieces."""
    units, cells = raw(pieces.units), raw(corpus.cells)
    for piece in range(first, last):
        weight, place = pieces.weights[piece], pieces.places[piece]
        start, end = pieces.offsets[piece], pieces.offsets[piece + 1]
        after = spell(alphabet, units, start, end, cells, place)
        cells[after] = NOTHING
        if place < len(corpus.heavy_weights):
            for cell in range(place, after):
                corpus.heavy_weights[cell] = weight


@inline
def _key_at(corpus: Cells, place: int) -> int:
    """The pair that starts here."""
    cells, may_matter = raw(corpus.cells), corpus.may_matter
    left, right = int(cells[place]), int(cells[place + 1])
    key, is_pair = pair_key(left, right), left * right != NOTHING
    if len(may_matter):
        is_pair &= may_matter[home_slot(key, len(may_matter) - 1)] != 0
    return int(choose(is_pair, key, APART))


@kernel
def sum_by_hash(corpus: Cells, sums: Int64s, first: int, last: int) -> None:
    """Counts a range's pairs by their hash alone, so each sum is at least its pairs' counts."""
    for place in range(first, last):
        key = _key_at(corpus, place)
        sums[home_slot(key, len(sums) - 1)] += weight_at(corpus, place) * (key != APART)


@routine
def _find_slots(corpus: Cells, tally: Tally, first: int, count: int) -> None:
    """Finds or adds the pairs of a run of cells, and leaves their slots in `found`."""
    cells, found, slots = raw(corpus.cells), raw(tally.found), raw(tally.pairs.slots)
    if tally.row:
        for index in range(count):
            left, right = cells[first + index], cells[first + index + 1]
            found[index] = np.uint32((left * tally.row + right) * PAIR_WORDS)  # 32 bits vectorize.
        return
    mask = len(tally.pairs.slots) - PAIR_WORDS
    for index in range(count):
        found[index] = _key_at(corpus, first + index)
        prefetch(slots, home_slot(found[index], mask))
    for index in range(count):
        key = found[index]
        found[index] = slot = find_pair(slots, mask, key)
        if slots[slot + KEY] == NO_PAIR:
            slots[slot + KEY] = key
            tally.pairs.state[USED_PAIRS] += 1


@kernel
def tally_pairs(corpus: Cells, tally: Tally, first: int, last: int) -> int:
    """Counts the pairs that start in a range. Returns where it stopped for want of slots."""
    slots, found = raw(tally.pairs.slots), raw(tally.found)
    for run in range(first, last, RUN):
        if not (tally.row or has_slots(tally.pairs, RUN)):
            return run
        count = min(RUN, last - run)
        _find_slots(corpus, tally, run, count)
        for index in range(count):
            slot = found[index]
            slots[slot + COUNT] += weight_at(corpus, run + index)
            slots[slot + LENGTH] += 1
    return last


@kernel
def queue_pairs(pairs: Pairs, end: int) -> int:
    """Queues each pair and gives it an empty slice of the arena from `end` on. Returns the end."""
    slots = pairs.slots
    for slot in range(0, len(slots), PAIR_WORDS):
        if slots[slot + KEY] != NO_PAIR:
            push(pairs, slots[slot + COUNT], slots[slot + KEY])
            slots[slot + START] = end
            end += slots[slot + LENGTH]
            slots[slot + LENGTH] = 0
    return end


@kernel
def share_slices(pairs: Pairs, tally: Int64s, scrap: int) -> None:
    """Gives a range of cells its own stretch of each pair's slice, so that threads never meet.

    In the range's tally, `START` becomes where to write next, and `LENGTH` how far to move on
    after that: 1, or 0 for a pair that is not kept, whose places all go to `scrap`.
    """
    slots, mask = raw(pairs.slots), len(pairs.slots) - PAIR_WORDS
    for own in range(0, len(tally), PAIR_WORDS):
        if tally[own + LENGTH]:
            slot = find_pair(slots, mask, tally[own + KEY])
            is_kept = slots[slot + KEY] != NO_PAIR
            tally[own + START] = slots[slot + START] + slots[slot + LENGTH] if is_kept else scrap
            slots[slot + LENGTH] += tally[own + LENGTH] * is_kept
            tally[own + LENGTH] = is_kept


@kernel
def list_places(corpus: Cells, tally: Tally, arena: UInt32s, first: int, last: int) -> None:
    """Finding where to write and writing are two loops, as in `sites.replace`."""
    slots, found, places = raw(tally.pairs.slots), raw(tally.found), raw(arena)
    for run in range(first, last, RUN):
        count = min(RUN, last - run)
        _find_slots(corpus, tally, run, count)
        for index in range(count):
            slot = found[index]
            found[index] = start = slots[slot + START]
            slots[slot + START] = start + slots[slot + LENGTH]
            prefetch(places, start)
        for index in range(count):
            places[found[index]] = run + index
