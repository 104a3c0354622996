"""Counting the pairs that the cells start with, and listing in the arena where each one stands."""

from typing import NamedTuple

import numpy as np

from bpe_studio.kernels.arrays import Int64s, UInt32s
from bpe_studio.kernels.cells import NOTHING, Cells, weight_at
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

RUN = 256
"""How many cells are indexed together."""


class Tally(NamedTuple):
    """The pairs of one thread's range of cells."""

    pairs: Pairs
    row: int
    """If not 0, a pair's slot is number `left * row + right`, and its key is already there."""
    found: Int64s
    """Scratch space for `RUN` cells."""


@inline
def _key_at(corpus: Cells, place: int) -> int:
    """The pair that starts here."""
    cells, may_matter = raw(corpus.cells), corpus.may_matter
    left, right = int(np.int64(cells[place])), int(np.int64(cells[place + 1]))
    key, is_pair = pair_key(left, right), left * right != NOTHING
    if len(may_matter):
        is_pair &= may_matter[home_slot(key, len(may_matter) - 1)] != 0
    return int(choose(is_pair, key, APART))


@kernel
def sum_by_hash(corpus: Cells, sums: Int64s, found: Int64s, first: int, last: int) -> None:
    """Counts a range's pairs by their hash alone, so each sum is at least its pairs' counts.

    `found` is scratch space for `RUN` cells. Fetching their sums first made this 3 times as fast.
    """
    totals, keys, mask = raw(sums), raw(found), len(sums) - 1
    for run in range(first, last, RUN):
        count = min(RUN, last - run)
        for index in range(count):
            keys[index] = key = _key_at(corpus, run + index)
            prefetch(totals, home_slot(key, mask))
        for index in range(count):
            key = keys[index]
            totals[home_slot(key, mask)] += weight_at(corpus, run + index) * (key != APART)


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
