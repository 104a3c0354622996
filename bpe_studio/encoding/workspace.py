"""One thread's cache and buffers for encoding."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import PADDING, Int32s, Int64s, aligned_zeros, grown
from bpe_studio.kernels.encode import (
    CACHE_FIELDS,
    USED_SPILL,
    Cache,
    Rules,
    remember_tokens,
)
from bpe_studio.kernels.encode_call import GO_ON, EncodeCall
from bpe_studio.kernels.pieces import GROUP, USED_SLOTS, USED_TEXT, WANTED_BYTES
from bpe_studio.kernels.ranks import JOB_WORDS, TURN_WORDS, Chain, chain_room
from bpe_studio.kernels.scan import FOUND_INVALID, Scanner, new_window
from bpe_studio.kernels.stretches import STRETCH, STRETCHES
from bpe_studio.kernels.tables import ENCODING_SEED, check_window, new_table, with_room
from bpe_studio.limits import MIB, memory_advice, require_memory
from bpe_studio.splitting.splits import UNSPLIT
from bpe_studio.splitting.steps import compile_split

SHORT_BYTES = 1 << 16
"""A text below this size is copied to a buffer for which a call stands ready."""

_MOST_CACHED_PIECES = 1_200_000
_MOST_CACHED_BYTES = 96 * MIB
_LARGEST_KEPT = 16 * MIB
"""A workspace whose buffers grew beyond this, for one huge piece, is freed after use."""


class WholeTokens(NamedTuple):
    """With `ignore_merges`, a piece that spells one of these tokens is that token, unmerged."""

    spellings: Batch
    ids: Int32s


def new_chain(tokens: int, *, pieces: int = 1, logged: bool = False) -> Chain:
    size = chain_room(tokens, pieces)
    require_memory(16 * size)
    ids, following, preceding = (np.empty(size, np.int32) for _ in range(3))
    jobs, turns = (np.empty(pieces * words, np.int64) for words in (JOB_WORDS, TURN_WORDS))
    log = np.empty(3 * tokens if logged else 0, np.int32)
    return Chain(ids, following, preceding, aligned_zeros(size, np.int32), jobs, turns, log)


class Workspace:
    def __init__(self, rules: Rules, whole_tokens: WholeTokens | None) -> None:
        self._rules, self._whole_tokens = rules, whole_tokens
        self._short: dict[int, EncodeCall] = {}
        """By scanner. They point into the window and the cache, so they go when those do."""
        self._short_text = np.empty(SHORT_BYTES, np.uint8).data
        self._reserve(SHORT_BYTES)
        self._cache = self._new_cache()

    @property
    def is_worth_keeping(self) -> bool:
        return self._capacity <= _LARGEST_KEPT

    @property
    def found_invalid(self) -> bool:
        """Whether the last text was not valid UTF-8."""
        return bool(self._window.cursor[FOUND_INVALID])

    def expect(self, pieces: int) -> None:
        """Makes room for this many pieces in all, if memory allows."""
        table = self._cache.table
        with suppress(MemoryError):
            table = with_room(table, more_pieces=pieces - int(table.state[USED_SLOTS]))
        self._cache, self._short = self._cache._replace(table=table), {}

    def encode(self, text: Batch, scanner: Scanner, token_ends: Int64s) -> NDArray[Any]:
        """The IDs, in a buffer that the next call overwrites."""
        size = len(text.data) + len(text.starts)
        if size > self._capacity:
            self._reserve(size + size // 4)
        self._window.cursor.fill(0)
        while True:
            call = self._call(text, scanner, token_ends)
            if (count := call.run(GO_ON)) >= 0:
                return self._ids[:count]
            check_window(self._window)
            self._make_room()

    def encode_one(self, data: bytes, scanner: Scanner) -> list[int]:
        size = len(data)
        if size < SHORT_BYTES:
            if (call := self._short.get(id(scanner))) is None:
                call = self._call(Batch.whole(self._short_text), scanner, np.empty(1, np.int64))
                self._short[id(scanner)] = call
            self._short_text[:size] = data
            if (count := call.run(size)) >= 0:
                return self._ids[:count].tolist()  # type: ignore[no-any-return]
        ids: list[int] = self.encode(Batch.whole(data), scanner, np.empty(1, np.int64)).tolist()
        return ids

    def _call(self, text: Batch, scanner: Scanner, token_ends: Int64s) -> EncodeCall:
        out = self._ids.view(np.uint8)
        return EncodeCall(text, scanner, self._window, self._rules, self._cache, out, token_ends)

    def _reserve(self, size: int) -> None:
        self._capacity, self._window, self._short = size, new_window(size), {}
        # An ID for each byte is enough: a marker takes the place of the space or gap after it.
        self._ids = np.empty(size + PADDING, f"u{self._rules.id_bytes}")

    def _make_room(self) -> None:
        cache, self._short = self._cache, {}
        used = cache.table.state
        if (
            used[USED_SLOTS] > _MOST_CACHED_PIECES
            or used[USED_TEXT] + cache.state[USED_SPILL] > self._most_bytes
        ):
            self._cache = self._new_cache()
        else:
            self._cache = self._grown(cache)

    def _grown(self, cache: Cache) -> Cache:
        most_ids = int(cache.table.state[WANTED_BYTES]) + GROUP + PADDING
        spilled = int(cache.state[USED_SPILL])
        with memory_advice("break the text's longest runs into lines or words"):
            spill = grown(cache.spill, spilled + most_ids * self._rules.id_bytes, keep=spilled)
            chain = cache.chain
            if len(chain.ids) < chain_room(most_ids, GROUP):
                chain = new_chain(most_ids + (1 << 14), pieces=GROUP)
            return cache._replace(table=with_room(cache.table), spill=spill, chain=chain)

    def _new_cache(self) -> Cache:
        state = np.zeros(CACHE_FIELDS, np.int64)
        chains = new_chain(1 << 13, pieces=GROUP), new_chain(STRETCH * STRETCHES, pieces=STRETCHES)
        cache = Cache(new_table(ENCODING_SEED), np.empty(1 << 16, np.uint8), *chains, state)
        if self._whole_tokens:
            spellings, ids = self._whole_tokens
            text, window = spellings.for_kernels(), new_window(len(spellings.data))
            while not remember_tokens(
                text, compile_split(UNSPLIT), window, self._rules, cache, ids
            ):
                cache = self._grown(cache)
        self._most_bytes = _MOST_CACHED_BYTES + int(cache.table.state[USED_TEXT])
        return cache
