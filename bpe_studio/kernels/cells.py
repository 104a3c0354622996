"""Laying all distinct pieces out in one array.

    cells     ·  l  o  w  ·  l  o  w  e  r  ·        "·" is token 0, `NOTHING`
    later     ·  lo lo w  ·  lo lo w  er er ·

A token stands in its first and its last cell, so its neighbours are found by its width.

Pieces of the same weight lie together, in whole blocks of cells, and each block has a tag that
stands for that weight. A cell then holds only a token, so 16 bits do for up to 65,536 tokens.
That made training 5 to 20% faster.

There is one tag for each remainder by a prime. It belongs to the smallest weight with that
remainder, which is the commonest too. The other pieces are "heavy": they come first, and have each
cell's weight in `heavy_weights`, which costs a second trip to memory.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio import limits
from bpe_studio.kernels.arrays import Bytes, Int64s
from bpe_studio.kernels.intrinsics import raw
from bpe_studio.kernels.runtime import inline, kernel
from bpe_studio.kernels.utf8 import Alphabet, spell

CellArray = NDArray[np.uint16 | np.uint32]

NOTHING = 0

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
        start = -(-end >> _BLOCK_BITS) << _BLOCK_BITS  # Rounded up to a whole block.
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
