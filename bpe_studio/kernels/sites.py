"""A merge's work on the corpus: putting the new token in the cells, and listing its new pairs.

A *site* is an occurrence that was replaced. A *record* sums up the sites that had one token as
their neighbour on one side, and so stands for one new pair.

    site      place   its record before, and after   how many earlier sites had each of those
    record    WEIGHT   PLACES, and later NEW_START
"""

from typing import Any, NamedTuple

import numpy as np

from bpe_studio.kernels.arrays import Int32s, Int64s, UInt32s, aligned_zeros
from bpe_studio.kernels.cells import NOTHING, Cells, weight_at
from bpe_studio.kernels.intrinsics import choose, prefetch, raw
from bpe_studio.kernels.pairs import TOKEN_BITS, TOKEN_MASK
from bpe_studio.kernels.runtime import inline, routine

BEFORE, AFTER = range(2)
WEIGHT, PLACES, RECORD_WORDS = range(3)
NEW_START = PLACES
"""Once a record's places are counted, that word says where to list the first of them."""
NOT_KEPT = 0
"""The `NEW_START` of a pair that is too rare to be listed."""
SITES_END, USED_RECORDS, _FIELDS = range(3)
AHEAD = 128
"""How many places ahead the cells are fetched from memory. With 32, merging was 5% slower."""
PLACES_PER_LINE = 16
"""How many of the arena's places fill a cache line."""

_PLACE, _RECORD, _TURN, _SITE_WORDS = 0, 1, 3, 5
_RUN = 16


class Sites(NamedTuple):
    """The arrays that threads share, and from `records` on one thread's own."""

    corpus: Cells
    arena: UInt32s
    widths: Int32s
    """By token, how many cells it covers."""
    records: Int64s
    """All zeros between merges."""
    used: UInt32s
    """The records in use."""
    found: UInt32s
    """The sites of the current merge."""
    state: Int64s
    scrap: int
    """The place in the arena that takes what is written for pairs that are not kept."""


def new_sites(corpus: Cells, arena: UInt32s, widths: Int32s, most_places: int, scrap: int) -> Sites:
    records, used = np.zeros((len(widths), 2, RECORD_WORDS), np.int64), 2 * len(widths) + 1
    scratch = (np.empty(size, np.uint32) for size in (used, _SITE_WORDS * most_places))
    state = aligned_zeros(_FIELDS, np.int64)
    return Sites._make([corpus, arena, widths, records.ravel(), *scratch, state, scrap])


@inline
def record_of(neighbour: int, side: int) -> int:
    return (2 * neighbour + side) * RECORD_WORDS


@inline
def prefetch_site(cells: Any, place: int, width: int) -> None:
    prefetch(cells, place - 1)
    prefetch(cells, place + width)


@routine
def replace(sites: Sites, start: int, end: int, key: int, new: int) -> int:
    """Merges a pair at the places that a slice of the arena lists. Returns the tokens saved.

    In one loop, each step would wait for the addresses that the step before it writes to. Three
    loops over a short run made merging 25% faster.
    """
    cells, arena, found = raw(sites.corpus.cells), raw(sites.arena), raw(sites.found)
    records, used, widths = raw(sites.records), raw(sites.used), raw(sites.widths)
    left, right = key >> TOKEN_BITS, key & TOKEN_MASK
    left_width, width = widths[left], widths[new]
    sites_end = used_records = saved = 0
    for index in range(start, min(start + AHEAD, end)):
        prefetch_site(cells, arena[index], width)
    for run in range(start, end, _RUN):
        live, first_site = run, sites_end
        for index in range(run, min(run + _RUN, end)):
            prefetch_site(cells, arena[min(index + AHEAD, end - 1)], width)
            arena[live] = place = arena[index]
            live += (cells[place] == left) & (cells[place + left_width] == right)
        for index in range(run, live):
            place = arena[index]
            if cells[place] != left:
                continue  # In a run of one token, the previous occurrence took this one.
            found[sites_end + _PLACE] = place
            found[sites_end + _RECORD + BEFORE] = record_of(cells[place - 1], BEFORE)
            found[sites_end + _RECORD + AFTER] = record_of(cells[place + width], AFTER)
            cells[place + left_width] = NOTHING
            cells[place] = cells[place + width - 1] = new
            sites_end += _SITE_WORDS
        for site in range(first_site, sites_end, _SITE_WORDS):
            weight = weight_at(sites.corpus, found[site + _PLACE])
            saved += weight
            for side in range(2):
                record = found[site + _RECORD + side]
                found[site + _TURN + side] = turn = records[record + PLACES]
                records[record + WEIGHT] += weight
                records[record + PLACES] = turn + 1
    for site in range(0, sites_end, _SITE_WORDS):
        for side in range(2):
            used[used_records] = found[site + _RECORD + side]
            used_records += found[site + _TURN + side] == 0
    sites.state[SITES_END], sites.state[USED_RECORDS] = sites_end, used_records
    return saved


@routine
def list_new_places(sites: Sites) -> None:
    """Lists the sites' new pairs from each record's `NEW_START` on, and clears the records."""
    arena, found, widths = raw(sites.arena), raw(sites.found), raw(sites.widths)
    records, used, state = raw(sites.records), raw(sites.used), raw(sites.state)
    for site in range(0, state[SITES_END], _SITE_WORDS):
        place = found[site + _PLACE]
        for side in range(2):
            record = found[site + _RECORD + side]
            start = records[record + NEW_START]
            back = widths[record // (2 * RECORD_WORDS)] if side == BEFORE else 0
            listed = choose(start == NOT_KEPT, sites.scrap, start + found[site + _TURN + side])
            arena[listed] = place - back
    for index in range(state[USED_RECORDS]):
        records[used[index] + WEIGHT] = records[used[index] + PLACES] = 0
