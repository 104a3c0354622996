"""Merging one piece by rank: the earliest-learned pair first, and of equals the leftmost.

The rank of the pair at each place is a leaf of a tree of minima, 32 children to a node. Most
pieces fit one node, which a few vector instructions search; a long one costs a few levels more.

    tree      [ leaves, padded to whole blocks ][ their blocks' minima ] ... [ top block ]
"""

from typing import Any, NamedTuple

from bpe_studio.kernels.arrays import Int32s, Int64s
from bpe_studio.kernels.intrinsics import BLOCK, block_minimum, choose, first_equal, mix, raw
from bpe_studio.kernels.runtime import inline, kernel, routine

ID_BITS = 22
RANK_BITS = 20
NO_RANK = (1 << RANK_BITS) - 1
NO_ID = (1 << ID_BITS) - 1
MOST_LEVELS = 8

_MOST_EVICTIONS = 500


class Ranks(NamedTuple):
    entries: Int64s
    """A cuckoo table of (left, right, rank) in one word. A lookup is two loads and no branch."""
    results: Int32s
    """By rank."""
    seed: int


class Chain(NamedTuple):
    """Scratch space for one piece: its tokens as a linked list, by starting place."""

    ids: Int32s
    following: Int32s
    preceding: Int32s
    tree: Int32s
    levels: Int64s
    log: Int32s
    """If not empty, receives the rank and place of each merge."""


@inline
def _nests(ranks: Ranks, key: int) -> tuple[int, int]:
    hashed, mask = mix(key, ranks.seed), len(ranks.entries) - 1
    return hashed >> 8 & mask, hashed >> 36 & mask


@inline
def rank_of(ranks: Ranks, left: int, right: int) -> int:
    key, entries = left << ID_BITS | right, raw(ranks.entries)
    first, second = _nests(ranks, key)
    wanted = key << RANK_BITS
    entry = choose((entries[first] ^ wanted) >> RANK_BITS == 0, entries[first], entries[second])
    return int(choose((entry ^ wanted) >> RANK_BITS == 0, entry & NO_RANK, NO_RANK))


@kernel
def index_merges(ranks: Ranks, lefts: Int32s, rights: Int32s) -> bool:
    """Fills a table of -1s. False if this seed does not work."""
    for rank in range(len(lefts)):
        if rank_of(ranks, lefts[rank], rights[rank]) != NO_RANK:
            continue
        entry, nest = (lefts[rank] << ID_BITS | rights[rank]) << RANK_BITS | rank, -1
        for _ in range(_MOST_EVICTIONS):
            first, second = _nests(ranks, entry >> RANK_BITS & (1 << 2 * ID_BITS) - 1)
            nest = second if nest == first else first
            entry, ranks.entries[nest] = ranks.entries[nest], entry
            if entry == -1:
                break
        else:
            return False
    return True


@inline
def _clear_block(tree: Any, start: int) -> None:
    for place in range(BLOCK):
        tree[start + place] = NO_RANK


@inline
def _plant(chain: Chain, leaves: int) -> int:
    """Builds the levels above the leaves, and returns the top one's number."""
    tree, levels, top = raw(chain.tree), raw(chain.levels), 0
    levels[0] = 0
    while leaves > BLOCK:
        leaves = (leaves + BLOCK - 1) // BLOCK
        levels[top + 1] = levels[top] + leaves * BLOCK
        _clear_block(tree, levels[top + 1] + (leaves - 1) // BLOCK * BLOCK)
        for node in range(leaves):
            tree[levels[top + 1] + node] = block_minimum(tree, levels[top] + node * BLOCK)
        top += 1
    return top


@routine
def merge_piece(ranks: Ranks, chain: Chain, length: int) -> int:
    """Merges `chain.ids[:length]` in place, and returns the new length."""
    ids, following, preceding = raw(chain.ids), raw(chain.following), raw(chain.preceding)
    tree, levels = raw(chain.tree), raw(chain.levels)
    # One more link, which pairs with nothing, stands both before the first and after the last.
    ids[length], following[length] = NO_ID - 1, 0
    _clear_block(tree, length // BLOCK * BLOCK)
    for place in range(length):
        tree[place] = rank_of(ranks, ids[place], ids[place + 1])
        following[place], preceding[place + 1] = place + 1, place
    preceding[0] = length
    top = _plant(chain, length + 1)
    merged = 0
    while True:
        rank = block_minimum(tree, levels[top])
        if rank == NO_RANK:
            break
        place = first_equal(tree, levels[top], rank)
        for level in range(top - 1, -1, -1):
            place = place * BLOCK + first_equal(tree, levels[level] + place * BLOCK, rank)
        before, gone = preceding[place], following[place]
        after, result = following[gone], raw(ranks.results)[rank]
        ids[place], following[place], preceding[after] = result, after, place
        tree[before] = rank_of(ranks, ids[before], result)
        tree[place] = rank_of(ranks, result, ids[after])
        tree[gone] = NO_RANK
        if len(chain.log):
            chain.log[2 * merged], chain.log[2 * merged + 1] = rank, place
        merged += 1
        for level in range(top):
            before, place, gone = before // BLOCK, place // BLOCK, gone // BLOCK
            below, above = levels[level], levels[level + 1]
            tree[above + place] = block_minimum(tree, below + place * BLOCK)
            if before != place or gone != place:
                tree[above + before] = block_minimum(tree, below + before * BLOCK)
                tree[above + gone] = block_minimum(tree, below + gone * BLOCK)
    place = 0
    for index in range(length - merged):
        ids[index], place = ids[place], following[place]
    return length - merged


@kernel
def trace_piece(ranks: Ranks, chain: Chain, length: int) -> int:
    """`merge_piece`, for Python. Returns the number of merges in the log."""
    return length - merge_piece(ranks, chain, length)
