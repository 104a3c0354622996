"""Driving the merge loop: its memory, and its work in slices short enough to report between."""

from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from bpe_studio import limits
from bpe_studio.kernels import cells as layout
from bpe_studio.kernels import merge
from bpe_studio.kernels.arrays import Int64s, aligned_zeros, grown, power_of_two
from bpe_studio.kernels.cells import Cells, Spelled
from bpe_studio.kernels.merge import Loop, Tokens
from bpe_studio.kernels.pairs import (
    KEY,
    LENGTH,
    PAIR_FIELDS,
    PAIR_WORDS,
    QUEUED,
    USED_PAIRS,
    Names,
    Pairs,
    best_pair,
    discard_best,
    move_pairs,
)
from bpe_studio.kernels.utf8 import NO_TOKEN, Alphabet
from bpe_studio.parallel import in_order
from bpe_studio.progress import Progress

_SLICE_CELLS = 4_000_000
_SLICE_PLACES = 400_000
_BYTES_PER_CELL = 11
"""A cell, its place in the arena, and about what merging adds to the arena."""


class Symbols(NamedTuple):
    """The tokens that merging starts from, oldest first, after `NOTHING`."""

    byte_lengths: Int64s
    names: Names
    marker: int
    name_separator: int


class Bounds(NamedTuple):
    most_tokens: int
    floor: int
    max_token_bytes: int
    text_bytes: int
    """The size of the tokens' text before merging."""


class Merger:
    """Tokens here are numbered by age, from 1, whatever their IDs."""

    def __init__(self, symbols: Symbols, bounds: Bounds) -> None:
        self._symbols, self._bounds = symbols, bounds
        self.tokens = Tokens(*np.zeros((len(Tokens._fields), bounds.most_tokens), np.int64))
        self.tokens.widths[: len(symbols.byte_lengths)] = 1
        self.tokens.byte_lengths[: len(symbols.byte_lengths)] = symbols.byte_lengths
        self._state = np.zeros(merge.LOOP_FIELDS, np.int64)
        self._state[merge.TOKENS] = len(symbols.byte_lengths)
        self._state[merge.TEXT_BYTES] = bounds.text_bytes
        offsets = np.resize(symbols.names.offsets, bounds.most_tokens + 1)
        names = symbols.names._replace(offsets=offsets)
        nothing = np.empty(0, np.int64)
        self._pairs = Pairs(nothing, nothing, np.zeros(PAIR_FIELDS, np.int64), names, bounds.floor)

    @property
    def token_count(self) -> int:
        return int(self._state[merge.TOKENS])

    def index(
        self, pieces: Spelled, alphabet: Alphabet, threads: int
    ) -> Generator[Progress, None, None]:
        spare = 1 if alphabet.marker == NO_TOKEN else 2
        heavy_end, size = layout.place_pieces(pieces.offsets, pieces.weights, spare, pieces.places)
        limits.require_memory(size * _BYTES_PER_CELL + heavy_end * 8)
        corpus = Cells(np.zeros(size + 1, np.uint32), np.zeros(heavy_end, np.int64))
        steps = range(0, int(pieces.offsets[-1]), _SLICE_CELLS // 8)
        firsts = [*np.searchsorted(pieces.offsets, steps).tolist(), len(pieces.weights)]

        def lay_out(index: int) -> None:
            layout.lay_out(pieces, alphabet, corpus, firsts[index], firsts[index + 1])

        for index, _ in enumerate(in_order(lay_out, range(len(steps)), threads)):
            if index % 8 == 7:
                yield Progress("indexing", steps[index], 3 * size)
        self._resize(1 << 14, floor=0)
        for first, last in _slices(size):
            while (first := layout.tally_pairs(corpus, self._pairs, first, last)) < last:
                self._resize(len(self._pairs.slots) // PAIR_WORDS, floor=0)
            yield Progress("indexing", size + last, 3 * size)
        self._resize(1 << 14, floor=self._pairs.floor)
        most_places = int(self._pairs.slots[LENGTH::PAIR_WORDS].max())
        self._state[merge.ARENA_END] = layout.queue_pairs(self._pairs)
        # New pairs on one side of a merge fit in the merged pair's slice; the other side's add up
        # to at most one for each cell. Room that is never reached costs nothing.
        arena = np.empty(self._state[merge.ARENA_END] + 2 * size, np.uint32)
        for first, last in _slices(size):
            layout.list_places(corpus, self._pairs, arena, first, last)
            yield Progress("indexing", 2 * size + last, 3 * size)
        records = 2 * self._bounds.most_tokens
        self._loop = Loop(
            corpus,
            arena,
            self.tokens,
            np.zeros(records * merge.RECORD_WORDS, np.int64),
            np.empty(records + 1, np.int32),
            np.empty(3 * most_places, np.uint32),
            self._state,
            self._bounds.max_token_bytes,
            limits.TOKEN_TEXT_BYTES,
            self._symbols.marker,
            self._symbols.name_separator,
        )

    def merge(self, count: int) -> int:
        """Makes up to `count` merges, or a slice's worth. Returns why it stopped."""
        most = min(self.token_count + count, self._bounds.most_tokens)
        if most == self.token_count:
            return merge.AT_TEXT_LIMIT
        while (
            outcome := merge.merge_pairs(self._loop, self._pairs, most, _SLICE_PLACES)
        ) == merge.NEEDS_ROOM:
            names, wanted = self._pairs.names, int(self._state[merge.WANTED_NAME_BYTES])
            if wanted > len(names.text):
                text = grown(names.text, wanted, keep=len(names.text))
                self._pairs = self._pairs._replace(names=names._replace(text=text))
            else:
                self._resize(int(self._state[merge.WANTED_SLOTS]), floor=self._pairs.floor)
        return outcome

    def next_key(self) -> int | None:
        slot = best_pair(self._pairs)
        return None if slot < 0 else int(self._pairs.slots[slot + KEY])

    def skip_next(self) -> None:
        discard_best(self._pairs)

    def any_pair_left(self) -> bool:
        return merge.any_pair_left(self._loop)

    def _resize(self, more: int, *, floor: int) -> None:
        """Makes room for this many more pairs, and forgets those under the floor."""
        pairs = self._pairs
        size = power_of_two(3 * (int(pairs.state[USED_PAIRS]) + more))
        slots = aligned_zeros(size * PAIR_WORDS, np.int64)
        pairs.state[USED_PAIRS] = move_pairs(pairs.slots, slots, floor)
        queued = 2 * int(pairs.state[QUEUED])
        self._pairs = pairs._replace(
            slots=slots, heap=grown(pairs.heap, queued + size, keep=queued)
        )


def _slices(size: int) -> Iterator[tuple[int, int]]:
    return ((first, min(first + _SLICE_CELLS, size)) for first in range(0, size, _SLICE_CELLS))
