"""Laying all distinct pieces out in one array, and listing where each starting pair stands.

    cell      tag: 12 bits | token: 20 bits

    cells     ·  l  o  w  ·  l  o  w  e  r  ·        "·" is token 0, `NOTHING`
    later     ·  lo lo w  ·  lo lo w  er er ·

A token stands in its first and its last cell, so its neighbours are found by its width. The tag
is the piece's weight modulo a prime, and `weights` has the smallest weight with each tag, which is
the commonest too. The other pieces are "heavy": they come first, and have each cell's weight in
`heavy_weights`, which costs a second trip to memory.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.kernels.arrays import Bytes, Int64s, UInt32s
from bpe_studio.kernels.hashing import home_slot
from bpe_studio.kernels.intrinsics import choose, prefetch, raw
from bpe_studio.kernels.pairs import (
    COUNT,
    KEY,
    LENGTH,
    NO_PAIR,
    PAIR_WORDS,
    START,
    TOKEN_BITS,
    TOKEN_MASK,
    USED_PAIRS,
    Pairs,
    find_pair,
    has_slots,
    pair_key,
    push,
)
from bpe_studio.kernels.runtime import inline, kernel
from bpe_studio.kernels.utf8 import Alphabet, spell

NOTHING = 0
TAGS = 4093
CELLS_PER_LINE = 16

_APART = 1


class Cells(NamedTuple):
    cells: UInt32s
    weights: Int64s
    heavy_weights: Int64s
    may_matter: Bytes
    """By a pair's hash, 0 if all such pairs together are under the floor. It may be empty."""


class Spelled(NamedTuple):
    """Pieces as bytes or as a base's IDs, each with its weight and its first cell."""

    units: NDArray[Any]
    offsets: Int64s
    weights: Int64s
    places: Int64s


@inline
def weight_at(corpus: Cells, place: int) -> int:
    if place < len(corpus.heavy_weights):
        return int(raw(corpus.heavy_weights)[place])
    return int(raw(corpus.weights)[np.int64(raw(corpus.cells)[place]) >> TOKEN_BITS])


@inline
def _is_heavy(by_tag: Int64s, weight: int) -> bool:
    return bool(by_tag[weight % TAGS] != weight)


@kernel
def place_pieces(pieces: Spelled, spare: int, by_tag: Int64s) -> tuple[int, int]:
    """Gives each piece a cell for each unit and `spare` more, and fills `by_tag` with weights.

    Returns where the heavy pieces end, and where all do.
    """
    offsets, weights, places = pieces.offsets, pieces.weights, pieces.places
    for weight in weights:
        by_tag[weight % TAGS] = min(by_tag[weight % TAGS], weight)
    heavy_end = 1
    for piece in range(len(weights)):
        heavy_end += (offsets[piece + 1] - offsets[piece] + spare) * _is_heavy(
            by_tag, weights[piece]
        )
    heavy, light = 1, heavy_end
    for piece in range(len(weights)):
        size = offsets[piece + 1] - offsets[piece] + spare
        if _is_heavy(by_tag, weights[piece]):
            places[piece], heavy = heavy, heavy + size
        else:
            places[piece], light = light, light + size
    return heavy_end, light


@kernel
def lay_out(pieces: Spelled, alphabet: Alphabet, corpus: Cells, first: int, last: int) -> None:
    """Fills the cells, which start as zeros, of a range of pieces."""
    units, cells = raw(pieces.units), raw(corpus.cells)
    for piece in range(first, last):
        weight, place = pieces.weights[piece], pieces.places[piece]
        tag = (weight % TAGS) << TOKEN_BITS
        start, end = pieces.offsets[piece], pieces.offsets[piece + 1]
        after = spell(alphabet, units, start, end, cells, place, tag)
        cells[after] = NOTHING
        if _is_heavy(corpus.weights, weight):
            for cell in range(place, after):
                corpus.heavy_weights[cell] = weight


@inline
def _key_at(corpus: Cells, place: int) -> int:
    """The pair that starts here. All pairs with `NOTHING` share one key, which spares a branch."""
    cells, may_matter = raw(corpus.cells), corpus.may_matter
    left, right = cells[place] & TOKEN_MASK, cells[place + 1] & TOKEN_MASK
    key, is_pair = pair_key(left, right), left * right != NOTHING
    if len(may_matter):
        is_pair &= may_matter[home_slot(key, len(may_matter) - 1)] != 0
    return int(choose(is_pair, key, _APART))


@kernel
def sum_by_hash(corpus: Cells, sums: Int64s, first: int, last: int) -> None:
    """Counts a range's pairs by their hash alone, so each sum is at least its pairs' counts."""
    for place in range(first, last):
        key = _key_at(corpus, place)
        sums[home_slot(key, len(sums) - 1)] += weight_at(corpus, place) * (key != _APART)


@kernel
def tally_pairs(corpus: Cells, pairs: Pairs, first: int, last: int) -> int:
    """Counts the pairs that start in a range. Returns where it stopped for want of slots."""
    slots, mask = raw(pairs.slots), len(pairs.slots) - PAIR_WORDS
    for place in range(first, last):
        key = _key_at(corpus, place)
        slot = find_pair(slots, mask, key)
        if slots[slot + KEY] == NO_PAIR:
            if not has_slots(pairs, 1):
                return place
            slots[slot + KEY] = key
            pairs.state[USED_PAIRS] += 1
        slots[slot + COUNT] += weight_at(corpus, place) * (key != _APART)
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
        if tally[own + KEY] != NO_PAIR:
            slot = find_pair(slots, mask, tally[own + KEY])
            is_kept = slots[slot + KEY] != NO_PAIR
            tally[own + START] = slots[slot + START] + slots[slot + LENGTH] if is_kept else scrap
            slots[slot + LENGTH] += tally[own + LENGTH] * is_kept
            tally[own + LENGTH] = is_kept


@kernel
def list_places(corpus: Cells, tally: Int64s, arena: UInt32s, first: int, last: int) -> None:
    slots, mask, places = raw(tally), len(tally) - PAIR_WORDS, raw(arena)
    for place in range(first, last):
        slot = find_pair(slots, mask, _key_at(corpus, place))
        start = slots[slot + START]
        prefetch(places, start + CELLS_PER_LINE)
        places[start] = place
        slots[slot + START] = start + slots[slot + LENGTH]
