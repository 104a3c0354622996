"""A look into the merge loop between two merges: the pairs that compete, and where they stand.

The loop itself does the ranking, so its rule and its tie-break hold here too.
"""

from typing import NamedTuple

import numpy as np

from bpe_studio.counting.counts import PieceCounts
from bpe_studio.kernels import merge
from bpe_studio.kernels.arrays import Int64s
from bpe_studio.kernels.cells import Spelled, in_place_order
from bpe_studio.kernels.pairs import (
    KEY,
    LENGTH,
    NO_PAIR,
    PAIR_WORDS,
    START,
    TOKEN_BITS,
    TOKEN_MASK,
)
from bpe_studio.kernels.utf8 import Alphabet
from bpe_studio.progress import Progress, Steps
from bpe_studio.training.merger import Merger
from bpe_studio.training.models import spell_merges
from bpe_studio.training.steps import count_floors
from bpe_studio.training.symbols import Symbols

_MERGES_AHEAD = 1 << 15
"""How far a contest can go on before the corpus is indexed anew."""


class Contender(NamedTuple):
    """A pair of tokens by their ages, with its count at the scale of the pieces' counts."""

    left: int
    right: int
    weight: int


class Contest(Merger):
    """A merge loop that is brought to a given model's state, and then looked into."""

    def __init__(
        self, symbols: Symbols, pieces: Spelled, lengths: Int64s, most_merges: int, floor: int
    ) -> None:
        super().__init__(symbols, most_merges, floor)
        self._pieces, self._lengths = pieces, lengths
        self._texts = list(symbols.texts)
        """Every token's bytes, by age."""

    def advance(self, texts: list[bytes]) -> Steps[bool]:
        """Merges on towards a model with these tokens, and says whether it arrived there."""
        known = self._texts
        if len(texts) >= self._most_tokens or texts[: len(known)] != known:
            return False
        while len(known) < len(texts):
            outcome = self.merge(len(texts) - len(known))
            spell_merges(known, self.tokens, self.token_count)
            if outcome != merge.PAUSED or known[-1] != texts[len(known) - 1]:
                break
            yield Progress("merging", len(known), len(texts))
        return known == texts

    def leaders(self, most: int) -> list[Contender]:
        """The pairs that may merge now, in the order in which the loop prefers them."""
        # With no room for another token's text, the loop stops with its choice atop the queue.
        loop, live = self._loop._replace(max_text_bytes=0), self._pairs
        pairs = live._replace(
            heap=live.heap.copy(), waiting=live.waiting.copy(), state=live.state.copy()
        )
        found: list[Contender] = []
        while len(found) < most:
            if merge.merge_pairs(loop, pairs, self.token_count + 1, 1) != merge.AT_TEXT_LIMIT:
                break
            weight, key = pairs.heap[:2].tolist()
            found.append(Contender(key >> TOKEN_BITS, key & TOKEN_MASK, weight))
            pairs.heap[1] = NO_PAIR  # The queue drops an entry whose pair is not in the table.
        return found

    def holders(self, left: int, right: int) -> Int64s:
        """The numbers of the pieces in which one of the leaders stands."""
        slots, cells = self._pairs.slots.reshape(-1, PAIR_WORDS), self._loop.sites.corpus.cells
        [slot] = slots[slots[:, KEY] == ((left << TOKEN_BITS) | right)]
        places = self._loop.sites.arena[slot[START] : slot[START] + slot[LENGTH]].astype(np.int64)
        places = places[cells[places] == left]
        places = places[cells[places + self.tokens.widths[left]] == right]
        firsts = self._pieces.places
        order = in_place_order(self._loop.sites.corpus, firsts)
        return np.unique(order[np.searchsorted(firsts[order], places, side="right") - 1])

    def spelling(self, piece: int) -> list[int]:
        """The ages of a piece's tokens. What can never merge is `NOTHING`."""
        cells, place, ages = self._loop.sites.corpus.cells, int(self._pieces.places[piece]), []
        end = place + int(self._lengths[piece])
        while place < end:
            ages.append(int(cells[place]))
            place += int(self.tokens.widths[ages[-1]])
        return ages


def contest_steps(
    symbols: Symbols,
    spelling: Steps[tuple[Spelled, Alphabet, Int64s]],
    counts: PieceCounts,
    merges: int = 0,
) -> Steps[Contest]:
    """At the state of the symbols, with room for this many merges and then some."""
    pieces, alphabet, lengths = yield from spelling
    # The higher floor that training tries first holds only for the winners.
    floor = count_floors(symbols.plan, counts, lengths, 0)[-1]
    contest = Contest(symbols, pieces, lengths, merges + _MERGES_AHEAD, floor)
    yield from contest.index(pieces, alphabet, symbols.plan.threads)
    return contest
