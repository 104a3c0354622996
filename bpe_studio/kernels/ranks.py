"""Merging pieces by rank: the earliest-learned pair first, and of equals the leftmost.

The rank of the pair at each place is a leaf of a tree of minima, 32 children to a node. Most
pieces fit one block, which a few vector instructions search; a long one costs a few levels more.

    a piece's part    [ leaves, padded to whole blocks ][ their blocks' minima ] ... [ top block ]
    a value           rank | its own lane in its block | the lane of the minimum below it

A merge must wait for the memory that the one before it reads. So many pieces, called jobs, are
merged in rounds of one merge each, and their cache misses overlap.
"""

from typing import Any, NamedTuple

import numpy as np

from bpe_studio.kernels.arrays import Int32s, Int64s
from bpe_studio.kernels.intrinsics import (
    BLOCK,
    block_minimum,
    choose,
    copy_eight_plus,
    prefetch,
    raw,
)
from bpe_studio.kernels.rank_table import (
    ID_BITS,
    NO_ID,
    NO_RANK,
    RankTable,
    rank_at,
    rank_of,
    slot_of,
)
from bpe_studio.kernels.runtime import inline, kernel, routine

SEVERAL = -1
LENGTH, TOP, FIRST_LEVEL = range(3)
JOB_WORDS = 9
"""A job's record: its length in tokens, the height of its tree, and where each level starts."""

_JOB, _PLACE, _BEFORE, _GONE, _TALL_TURN = range(5)
_KEY_BEFORE, _KEY_AFTER, _SLOT_BEFORE, _SLOT_AFTER, TURN_WORDS = range(5, 10)
_LANE_BITS = 5
_LANE_MASK = BLOCK - 1
_RANK_SHIFT = 2 * _LANE_BITS
_NO_MERGE = NO_RANK << _RANK_SHIFT
_EIGHT = 8
_FIRST_EIGHT = np.arange(_EIGHT, dtype=np.int32)


class Ranks(NamedTuple):
    table: RankTable
    results: Int32s
    """The token that each rank's merge makes, or `SEVERAL` if the pair decides that."""
    tied_table: RankTable
    tied_results: Int32s
    """The same two again, for the pairs of such ranks."""


class Chain(NamedTuple):
    """Scratch space for the jobs. A token keeps the place of its first unit, in a linked list."""

    ids: Int32s
    following: Int32s
    preceding: Int32s
    tree: Int32s
    jobs: Int64s
    turns: Int64s
    """What each unfinished job carries from one pass of a round to the next."""
    log: Int32s
    """If not empty, receives the rank, place and result of each merge of one piece."""


@kernel
def chain_room(tokens: int, pieces: int) -> int:
    """The most places that this many pieces take, with this many tokens in all."""
    return tokens + tokens // 8 + (3 * pieces + JOB_WORDS) * BLOCK


@inline
def _clear_block(tree: Any, start: int) -> None:
    for place in range(BLOCK):
        tree[start + place] = _NO_MERGE


@inline
def _set_leaf(tree: Any, place: int, rank: int) -> None:
    tree[place] = (rank << _RANK_SHIFT) | ((place & _LANE_MASK) << _LANE_BITS)


@inline
def _set_node(tree: Any, below: int, above: int, node: int) -> None:
    least = block_minimum(tree, below + node * BLOCK)
    lanes = ((node & _LANE_MASK) << _LANE_BITS) | ((least >> _LANE_BITS) & _LANE_MASK)
    tree[above + node] = ((least >> _RANK_SHIFT) << _RANK_SHIFT) | lanes


@inline
def add_job(ranks: Ranks, chain: Chain, number: int, start: int, end: int) -> int:
    """Links the piece in `chain.ids[start:end]` and builds its tree. Returns the next free place.

    `start` must be a multiple of `BLOCK`, since a leaf's lane is taken from its place.
    """
    ids, tree = raw(chain.ids), raw(chain.tree)
    _clear_block(tree, end & ~_LANE_MASK)
    for place in range(start, end - 1):
        _set_leaf(tree, place, rank_of(ranks.table, (ids[place] << ID_BITS) | ids[place + 1]))
    return _link_job(chain, number, start, end)


@inline
def add_byte_job(
    byte_ranks: Int32s, text: Any, first: int, chain: Chain, number: int, start: int, end: int
) -> int:
    """`add_job` for a piece that has a token for each byte of `text` from `first` on."""
    tree, by_bytes = raw(chain.tree), raw(byte_ranks)
    _clear_block(tree, end & ~_LANE_MASK)
    for place in range(start, end - 1):
        at = first + place - start
        _set_leaf(tree, place, by_bytes[(text[at] << 8) | text[at + 1]])
    return _link_job(chain, number, start, end)


@inline
def _link_job(chain: Chain, number: int, start: int, end: int) -> int:
    ids, following, preceding = raw(chain.ids), raw(chain.following), raw(chain.preceding)
    tree, jobs, job = raw(chain.tree), raw(chain.jobs), number * JOB_WORDS
    # Sixteen places are linked at a time, which takes four wide stores.
    for place in range(start, end + 1, 2 * _EIGHT):
        for at in (place, place + _EIGHT):
            copy_eight_plus(following, at, raw(_FIRST_EIGHT), 0, at + 1)
            copy_eight_plus(preceding, at, raw(_FIRST_EIGHT), 0, at - 1)
    # A sentinel that merges with nothing closes the list to a ring, so the ends are not special.
    ids[end], following[end], preceding[start] = NO_ID - 1, start, end
    tree[max(end - 1, start)] = _NO_MERGE
    jobs[job + LENGTH], jobs[job + FIRST_LEVEL] = end - start, start
    top, blocks = 0, ((end - start) >> _LANE_BITS) + 1
    while blocks > 1:
        above = start + blocks * BLOCK
        _clear_block(tree, above + ((blocks - 1) & ~_LANE_MASK))
        for node in range(blocks):
            _set_node(tree, start, above, node)
        top, start, blocks = top + 1, above, (blocks + _LANE_MASK) >> _LANE_BITS
        jobs[job + FIRST_LEVEL + top] = start
    jobs[job + TOP] = top
    return start + BLOCK


@inline
def _mend_levels(chain: Chain, job: int, first: int, second: int, third: int) -> None:
    """Recomputes the minima above the three leaves that a merge has changed."""
    tree, jobs, start = raw(chain.tree), raw(chain.jobs), chain.jobs[job + FIRST_LEVEL]
    first, second, third = first - start, second - start, third - start
    for level in range(job + FIRST_LEVEL, job + FIRST_LEVEL + jobs[job + TOP]):
        first, second, third = first >> _LANE_BITS, second >> _LANE_BITS, third >> _LANE_BITS
        _set_node(tree, jobs[level], jobs[level + 1], second)
        if (first ^ second) | (third ^ second):
            _set_node(tree, jobs[level], jobs[level + 1], first)
            _set_node(tree, jobs[level], jobs[level + 1], third)


@inline
def _find_merges(ranks: Ranks, chain: Chain, count: int) -> int:
    """Finds each job's best merge, and drops the jobs that have none. Returns the turns' size."""
    tree, jobs, turns, kept = raw(chain.tree), raw(chain.jobs), raw(chain.turns), 0
    for turn in range(0, count, TURN_WORDS):
        job = turns[turn + _JOB]
        least = block_minimum(tree, jobs[job + FIRST_LEVEL + jobs[job + TOP]])
        prefetch(ranks.results, least >> _RANK_SHIFT)
        turns[kept + _JOB], turns[kept + _PLACE] = job, least
        kept += TURN_WORDS * (least < _NO_MERGE)
    return kept


@inline
def _make_merges(ranks: Ranks, chain: Chain, count: int, rounds: int) -> None:
    """Makes each job's best merge, and prefetches the ranks of the two pairs that it forms."""
    ids, following, preceding = raw(chain.ids), raw(chain.following), raw(chain.preceding)
    tree, jobs, turns = raw(chain.tree), raw(chain.jobs), raw(chain.turns)
    for turn in range(0, count, TURN_WORDS):
        job, least = turns[turn + _JOB], turns[turn + _PLACE]
        place = (least >> _LANE_BITS) & _LANE_MASK
        # Descend the tree to the leaf. The top value holds the lanes of the first two steps.
        place = choose(jobs[job + TOP] > 0, place * BLOCK + (least & _LANE_MASK), place)
        for level in range(job + FIRST_LEVEL + jobs[job + TOP] - 1, job + FIRST_LEVEL, -1):
            place = place * BLOCK + (tree[jobs[level] + place] & _LANE_MASK)
        place += jobs[job + FIRST_LEVEL]
        before, gone = preceding[place], following[place]
        after, result = following[gone], raw(ranks.results)[least >> _RANK_SHIFT]
        if result == SEVERAL:
            pair = (ids[place] << ID_BITS) | ids[gone]
            result = ranks.tied_results[rank_of(ranks.tied_table, pair)]
        ids[place], following[place], preceding[after] = result, after, place
        tree[gone] = _NO_MERGE
        jobs[job + LENGTH] -= 1
        key_before, key_after = (ids[before] << ID_BITS) | result, (result << ID_BITS) | ids[after]
        slot_before, slot_after = slot_of(ranks.table, key_before), slot_of(ranks.table, key_after)
        prefetch(ranks.table.entries, slot_before)
        prefetch(ranks.table.entries, slot_after)
        turns[turn + _PLACE], turns[turn + _BEFORE], turns[turn + _GONE] = place, before, gone
        turns[turn + _KEY_BEFORE], turns[turn + _KEY_AFTER] = key_before, key_after
        turns[turn + _SLOT_BEFORE], turns[turn + _SLOT_AFTER] = slot_before, slot_after
        if len(chain.log):
            chain.log[3 * rounds], chain.log[3 * rounds + 1] = least >> _RANK_SHIFT, place
            chain.log[3 * rounds + 2] = result


@inline
def _rank_new_pairs(ranks: Ranks, chain: Chain, count: int) -> None:
    """Sets the new pairs' leaves. Only "tall" jobs, longer than a block, have levels to mend."""
    tree, jobs, turns, tall = raw(chain.tree), raw(chain.jobs), raw(chain.turns), 0
    for turn in range(0, count, TURN_WORDS):
        rank = rank_at(ranks.table, turns[turn + _SLOT_BEFORE], turns[turn + _KEY_BEFORE])
        _set_leaf(tree, turns[turn + _BEFORE], rank)
        rank = rank_at(ranks.table, turns[turn + _SLOT_AFTER], turns[turn + _KEY_AFTER])
        _set_leaf(tree, turns[turn + _PLACE], rank)
        turns[tall + _TALL_TURN] = turn
        tall += TURN_WORDS * (jobs[turns[turn + _JOB] + TOP] > 0)
    for index in range(0, tall, TURN_WORDS):
        turn = turns[index + _TALL_TURN]
        changed = turns[turn + _BEFORE], turns[turn + _PLACE], turns[turn + _GONE]
        _mend_levels(chain, turns[turn + _JOB], changed[0], changed[1], changed[2])


@routine
def merge_jobs(ranks: Ranks, chain: Chain, count: int) -> None:
    """Merges the first `count` jobs until none has a merge left."""
    for number in range(count):
        chain.turns[number * TURN_WORDS + _JOB] = number * JOB_WORDS
    rounds, count = 0, _find_merges(ranks, chain, count * TURN_WORDS)
    while count:
        _make_merges(ranks, chain, count, rounds)
        _rank_new_pairs(ranks, chain, count)
        rounds, count = rounds + 1, _find_merges(ranks, chain, count)


@inline
def collect_job(chain: Chain, number: int) -> tuple[int, int]:
    """Closes up a merged piece's IDs. Returns their start in `chain.ids`, and how many."""
    ids, following = raw(chain.ids), raw(chain.following)
    job = number * JOB_WORDS
    start, length = chain.jobs[job + FIRST_LEVEL], chain.jobs[job + LENGTH]
    place = start
    for index in range(start, start + length):
        ids[index], place = ids[place], following[place]
    return start, length


@kernel
def merge_piece(ranks: Ranks, chain: Chain, length: int) -> int:
    """Merges `chain.ids[:length]` alone and in place, and returns the new length."""
    add_job(ranks, chain, 0, 0, length)
    merge_jobs(ranks, chain, 1)
    return collect_job(chain, 0)[1]
