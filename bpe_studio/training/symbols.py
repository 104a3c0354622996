"""The tokens that merging starts from, and the corpus's pieces spelled in them.

The merge loop numbers tokens by age, from 1, whatever their IDs. The `oldest` tie rule then only
has to compare two numbers.
"""

import numpy as np

from bpe_studio import batch, limits
from bpe_studio.batch import Batch
from bpe_studio.counting.counts import PieceCounts
from bpe_studio.encoding.encoder import Encoder
from bpe_studio.encoding.rules import alphabet_of
from bpe_studio.fingerprints import fingerprints
from bpe_studio.history import RARE_BELOW
from bpe_studio.kernels.arrays import Int64s, read_only, zero_padded
from bpe_studio.kernels.cells import NOTHING, Cells, Spelled, in_place_order
from bpe_studio.kernels.eligibility import Rule
from bpe_studio.kernels.pairs import OLDEST, SHORTEST, Names
from bpe_studio.kernels.utf8 import CODE_POINTS, NO_TOKEN, Alphabet, count_characters
from bpe_studio.parallel import in_order
from bpe_studio.plan import Plan
from bpe_studio.progress import Progress, Steps
from bpe_studio.recipes import TIES
from bpe_studio.recipes.layouts import TokenKind
from bpe_studio.training.restrictions import ANY_BYTES, NO_SCRIPTS, characters_of, scripts_of


class Symbols:
    def __init__(self, plan: Plan, counts: PieceCounts) -> None:
        self._lengths = np.diff(counts.offsets)
        """Each piece's number of starting tokens."""
        if plan.recipe.alphabet.by_character:
            totals, self._lengths = np.zeros(CODE_POINTS, np.int64), np.zeros_like(self._lengths)
            count_characters(
                read_only(counts.data), counts.offsets, counts.counts, totals, self._lengths
            )
            points = np.flatnonzero(totals).tolist()
            plan = plan.with_characters({chr(point): int(totals[point]) for point in points})
        self._lengths += len(plan.recipe.spacing.marker)
        self.plan, self._counts, start = plan, counts, plan.start
        starting = np.flatnonzero(start.kinds == TokenKind.STARTING).tolist()
        # A marker that is a special token has a low ID, and yet is younger than the bytes.
        special_marker = start.special_tokens.get(start.recipe.naming.marker)
        starting.sort(key=lambda id_: id_ == special_marker)
        self.ids = np.append(np.array([NO_TOKEN, *starting], np.int32), start.learned_ids)
        """By age."""
        self.texts = [b""] + [start.tokens[id_] or b"" for id_ in self.ids[1:].data]
        # A token that never merges is `NOTHING`, like the gap between two pieces.
        # The extra last entry makes `NO_TOKEN`, which is -1, its own age.
        self._ages = np.append(np.full(len(start.tokens), NOTHING, np.int32), np.int32(NO_TOKEN))
        self._ages[self.ids[1:]] = np.arange(1, len(self.ids))

    def spelled_pieces(self) -> Steps[tuple[Spelled, Alphabet, Int64s]]:
        """The pieces' units, how to turn those into ages, and each piece's length in tokens."""
        counts = self._counts
        if self.plan.is_extension:
            units, offsets = yield from self._encoded_by_base()
            alphabet, lengths = Alphabet(self._ages, False, NO_TOKEN, NO_TOKEN), np.diff(offsets)
        else:
            units, offsets, by_id = counts.data, counts.offsets, alphabet_of(self.plan.start)
            ages, marker = self._ages[by_id.tokens], int(self._ages[by_id.marker])
            alphabet = Alphabet(ages, by_id.by_character, NOTHING, marker)
            lengths = self._lengths
        places = np.empty(len(counts), np.int64)
        return Spelled(read_only(units), offsets, counts.counts, places), alphabet, lengths

    def rule(self, most_tokens: int, corpus: Cells, places: Int64s) -> Rule:
        """`places` has each piece's first cell."""
        plan, marker = self.plan, self.plan.recipe.spacing.marker
        lengths = np.array([len(text.removesuffix(marker)) for text in self.texts], np.int32)
        prints, shifts = fingerprints(self.texts)
        taken = np.empty(0, np.int64)
        if plan.is_extension:
            added = [token.text.encode() for token in plan.piece_rules.tokens]
            taken = np.sort(np.concatenate([prints[1:], fingerprints(added)[0]]))
        with_room = (zero_padded(column, most_tokens) for column in (lengths, prints, shifts))
        longest = plan.settings.max_token_length or limits.HIGHEST_COUNT
        most, is_whole = plan.recipe.one_script_up_to, plan.settings.whole_characters
        scripts = scripts_of(self.texts, most, most_tokens) if most else NO_SCRIPTS
        characters = characters_of(self.texts, most_tokens) if is_whole else ANY_BYTES
        return Rule._make(
            [longest, taken, *with_room, scripts, characters, *self._real_bounds(corpus, places)]
        )

    def _real_bounds(self, corpus: Cells, places: Int64s) -> tuple[int, int, Int64s, Int64s]:
        if (real_counts := self._counts.real_counts) is None:
            return 0, 0, places[:0], places[:0]
        least = self.plan.settings.min_count if self._counts.by_shares else 0
        order = in_place_order(corpus, places)
        return least, max(least, RARE_BELOW), places[order], real_counts[order]

    def names(self, most_tokens: int) -> Names:
        """Only the tie rules that go by name need any."""
        start, ties = self.plan.start, TIES.index(self.plan.settings.ties)
        naming = start.recipe.naming
        names = [naming.name_in_merge(start.recipe.spacing.marker)]
        if ties != OLDEST:
            names += map(naming.name_in_merge if ties == SHORTEST else naming.name, self.texts[1:])
        spelled = Batch.of([name.encode() for name in names])
        offsets = zero_padded(np.append(0, spelled.ends), most_tokens + 1)
        marker = int(self._ages[alphabet_of(start).marker])
        lengths = zero_padded(np.array(list(map(len, names)), np.int64), most_tokens)
        separator = ord(naming.separator or "\0")
        return Names(spelled.data.copy(), offsets, lengths, ties, marker, separator)

    def _encoded_by_base(self) -> Steps[tuple[np.ndarray, Int64s]]:
        counts, encoder = self._counts, Encoder(self.plan.start)
        steps = range(0, len(counts.data), batch.BATCH_BYTES)
        firsts = [*np.searchsorted(counts.offsets, steps).tolist(), len(counts)]
        batches = map(counts.batch, firsts, firsts[1:])
        ids, offsets = [], [np.zeros(1, np.int64)]
        for some_ids, ends in in_order(encoder.encode_pieces, batches, self.plan.threads):
            ids.append(some_ids)
            if len(ends):
                offsets.append(ends + offsets[-1][-1])
            yield Progress("indexing", 0, 0)
        return np.concatenate(ids, dtype=np.uint32), np.concatenate(offsets)
