"""Driving the merge loop: its memory, and its work in slices short enough to report between."""

from itertools import pairwise
from operator import methodcaller

import numpy as np

from bpe_studio import limits
from bpe_studio.counting.counts import nth_largest
from bpe_studio.kernels import cells, indexing, merge
from bpe_studio.kernels.arrays import Int64s, UInt32s, aligned_zeros, grown, power_of_two
from bpe_studio.kernels.cells import NOTHING, Cells, Spelled
from bpe_studio.kernels.indexing import Tally
from bpe_studio.kernels.merge import Loop, Tokens
from bpe_studio.kernels.pairs import (
    APART,
    BAR,
    KEY,
    LENGTH,
    PAIR_FIELDS,
    PAIR_WORDS,
    QUEUED,
    TOKEN_BITS,
    USED_PAIRS,
    WAITING,
    Pairs,
    add_pairs,
)
from bpe_studio.kernels.sites import PLACES_PER_LINE, new_sites
from bpe_studio.kernels.utf8 import NO_TOKEN, Alphabet
from bpe_studio.parallel import in_order
from bpe_studio.progress import Progress, Steps
from bpe_studio.training.assisting import AssistantThread
from bpe_studio.training.symbols import Symbols

_SLICE_CELLS = 4_000_000
_MOST_SUMS = 1 << 20
_SAMPLE_ONE_IN = 16
"""The sums are in the order of a hash, so a few tell nearly as much as all."""
_MOST_DIRECT = 1 << 18
"""Up to so many possible pairs each get a slot of their own, which makes indexing twice as fast."""
_CELLS_PER_DIRECT_SLOT = 8
"""With fewer cells than that, making so many slots would take longer than it saves."""
_LEAST_RANGE = 100_000
_SCRAP = 2 * PLACES_PER_LINE
"""The arena starts with a place for each thread to write what is not kept, this far apart."""
_SLICE_PLACES = 400_000


class Merger:
    """Pairs whose count is under `floor` are not kept track of."""

    def __init__(self, symbols: Symbols, most_merges: int, floor: int) -> None:
        self._first_count = len(symbols.ids)
        self._most_tokens = most = len(symbols.ids) + most_merges + 1
        self._symbols = symbols
        self.tokens = Tokens(np.ones(most, np.int32), *np.zeros((4, most), np.int64))
        self._state = np.zeros(merge.LOOP_FIELDS, np.int64)
        self._state[merge.TOKENS] = len(symbols.ids)
        self._state[merge.TEXT_BYTES] = sum(map(len, symbols.texts))
        nothing, state = np.empty(0, np.int64), np.zeros(PAIR_FIELDS, np.int64)
        state[BAR] = limits.HIGHEST_COUNT
        self._pairs = Pairs(nothing, nothing, nothing, state, symbols.names(most), floor)

    @property
    def merges(self) -> int:
        return self.token_count - self._first_count

    @property
    def token_count(self) -> int:
        return int(self._state[merge.TOKENS])

    @property
    def floor(self) -> int:
        return self._pairs.floor

    def index(
        self, pieces: Spelled, alphabet: Alphabet, threads: int, best: int = 0
    ) -> Steps[None]:
        """With `best`, the floor is raised so that only about that many pairs start above it."""
        # Each piece takes a cell for the gap after it, and one for its marker if it has one.
        spare = 1 if alphabet.marker == NO_TOKEN else 2
        corpus = cells.new_cells(pieces, spare, self._most_tokens)
        size = len(corpus.cells) - 1
        steps = range(0, int(pieces.offsets[-1]), _SLICE_CELLS // 8)
        firsts = [*np.searchsorted(pieces.offsets, steps).tolist(), len(pieces.weights)]

        def lay_out(index: int) -> None:
            cells.lay_out(pieces, alphabet, corpus, firsts[index], firsts[index + 1])

        for index, _ in enumerate(in_order(lay_out, range(len(steps)), threads)):
            if index % 8 == 7:
                yield Progress("indexing", steps[index], 3 * size)
        if best:
            corpus = yield from self._without_rare_pairs(corpus, size, best)
        arena, most_places = yield from self._index_pairs(corpus, size, threads)
        own, other = (
            new_sites(corpus, arena, self.tokens.widths, most_places, scrap)
            for scrap in (0, _SCRAP)
        )
        self._assistant = AssistantThread(other, most_places, is_allowed=threads > 1)
        self._loop = Loop(
            own,
            self._assistant.arrays,
            self.tokens,
            self._state,
            self._symbols.rule(self._most_tokens, corpus, pieces.places),
            limits.TOKEN_TEXT_BYTES,
        )

    def merge(self, count: int) -> int:
        """Makes up to `count` merges, or a slice's worth. Returns why it stopped."""
        most = min(self.token_count + count, self._most_tokens)
        if most == self.token_count:
            return merge.AT_TEXT_LIMIT
        self._assistant.call()
        while (
            outcome := merge.merge_pairs(self._loop, self._pairs, most, _SLICE_PLACES)
        ) == merge.NEEDS_ROOM:
            names, wanted = self._pairs.names, int(self._state[merge.WANTED_NAME_BYTES])
            if wanted > len(names.text):
                text = grown(names.text, wanted, keep=len(names.text))
                self._pairs = self._pairs._replace(names=names._replace(text=text))
            else:
                more = int(self._state[merge.WANTED_SLOTS])
                self._pairs = _resized(self._pairs, more, floor=self._pairs.floor)
        return outcome

    def any_pair_left(self) -> bool:
        return merge.any_pair_left(
            self._loop.sites.corpus.cells, self.tokens.widths, self._loop.rule
        )

    def _without_rare_pairs(self, corpus: Cells, size: int, best: int) -> Steps[Cells]:
        """Pairs of a base's tokens can be tens of millions, and tallying them took gigabytes."""
        sums = np.zeros(power_of_two(min(size, _MOST_SUMS)), np.int64)
        found = np.empty(indexing.RUN, np.int64)
        for first in range(0, size, _SLICE_CELLS):
            indexing.sum_by_hash(corpus, sums, found, first, min(first + _SLICE_CELLS, size))
            yield Progress("indexing", size, 3 * size)
        floor = nth_largest(sums[::_SAMPLE_ONE_IN], best // _SAMPLE_ONE_IN + 1)
        self._pairs = self._pairs._replace(floor=max(self.floor, floor))
        return corpus._replace(may_matter=(sums >= self.floor).astype(np.uint8))

    def _index_pairs(self, corpus: Cells, size: int, threads: int) -> Steps[tuple[UInt32s, int]]:
        """Each thread tallies a range of cells, then lists it. Also returns the longest list."""
        edges = (
            np.linspace(0, size, min(threads, size // _LEAST_RANGE + 1) + 1).astype(int).tolist()
        )
        possible = self._first_count**2
        is_direct = possible <= _MOST_DIRECT and possible * _CELLS_PER_DIRECT_SLOT <= size
        row = self._first_count if is_direct else 0
        ranges = [_Range(corpus, *edge, _new_tally(self._pairs, row)) for edge in pairwise(edges)]
        steps = range(0, size // len(ranges) + 1, _SLICE_CELLS)
        for step in steps:
            list(in_order(methodcaller("tally", step), ranges, threads))
            yield Progress("indexing", size + step * len(ranges), 3 * size)
        for part in ranges:
            found = np.count_nonzero(part.slots[LENGTH::PAIR_WORDS])
            self._pairs = _resized(self._pairs, int(found), floor=0)
            add_pairs(self._pairs, part.slots, 0)
        # Each merge leaves two or three new pairs above the floor. Room for them spares growing.
        expected = min(2 * self._most_tokens, size // 32)
        self._pairs = _resized(self._pairs, expected, floor=self._pairs.floor)
        most_places = int(self._pairs.slots[LENGTH::PAIR_WORDS].max())
        self._state[merge.ARENA_END] = indexing.queue_pairs(self._pairs, (len(ranges) + 1) * _SCRAP)
        # Each replacement lists two new places, and there is at most one for each cell. Room that
        # is never reached costs nothing.
        arena = np.empty(self._state[merge.ARENA_END] + 2 * size, np.uint32)
        for number, part in enumerate(ranges):
            indexing.share_slices(self._pairs, part.slots, number * _SCRAP)
        for step in steps:
            list(in_order(methodcaller("list_places", step, arena), ranges, threads))
            yield Progress("indexing", 2 * size + step * len(ranges), 3 * size)
        return arena, most_places


class _Range:
    """One thread's share of the cells, with the tally of its pairs."""

    def __init__(self, corpus: Cells, first: int, last: int, tally: Tally) -> None:
        self._corpus, self._first, self._last, self._tally = corpus, first, last, tally

    @property
    def slots(self) -> Int64s:
        return self._tally.pairs.slots

    def tally(self, step: int) -> None:
        first, last = self._slice(step)
        while (first := indexing.tally_pairs(self._corpus, self._tally, first, last)) < last:
            pairs = self._tally.pairs
            pairs = _resized(pairs, int(pairs.state[USED_PAIRS]), floor=0)
            self._tally = self._tally._replace(pairs=pairs)

    def list_places(self, step: int, arena: UInt32s) -> None:
        indexing.list_places(self._corpus, self._tally, arena, *self._slice(step))

    def _slice(self, step: int) -> tuple[int, int]:
        first = min(self._first + step, self._last)
        return first, min(first + _SLICE_CELLS, self._last)


def _new_tally(empty: Pairs, row: int) -> Tally:
    pairs = _resized(empty, 4 * indexing.RUN, floor=0)
    if row:
        slots = aligned_zeros(row * row * PAIR_WORDS, np.int64)
        keys = slots[KEY::PAIR_WORDS].reshape(row, row)
        keys[:] = (np.arange(row)[:, None] << TOKEN_BITS) | np.arange(row)
        keys[NOTHING] = keys[:, NOTHING] = APART
        pairs = pairs._replace(slots=slots)
    return Tally(pairs, row, np.empty(indexing.RUN, np.int64))


def _resized(pairs: Pairs, more: int, *, floor: int) -> Pairs:
    """With room for this many more pairs, and without those under the floor."""
    size = power_of_two(3 * (int(pairs.state[USED_PAIRS]) + more))
    queued, waiting = (2 * int(pairs.state[field]) for field in (QUEUED, WAITING))
    room = queued + waiting + 2 * size
    resized = pairs._replace(
        slots=aligned_zeros(size * PAIR_WORDS, np.int64),
        heap=grown(pairs.heap, room, keep=queued),
        waiting=grown(pairs.waiting, room, keep=waiting),
        state=pairs.state.copy(),
    )
    resized.state[USED_PAIRS] = 0
    add_pairs(resized, pairs.slots, floor)
    return resized
