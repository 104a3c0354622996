"""Learning merges from counts, and telling them as a model."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from bpe_studio import limits
from bpe_studio.batch import BATCH_BYTES, Batch
from bpe_studio.counting.counts import PieceCounts, exact_dot, nth_largest
from bpe_studio.encoding.encoder import Encoder
from bpe_studio.encoding.rules import alphabet_of
from bpe_studio.kernels import merge
from bpe_studio.kernels.arrays import Int64s, read_only
from bpe_studio.kernels.cells import Spelled
from bpe_studio.kernels.pairs import TOKEN_BITS, TOKEN_MASK, Names
from bpe_studio.kernels.utf8 import NO_TOKEN, Alphabet
from bpe_studio.model import NO_MERGES, History, Model, StopReason, is_longest_match_token
from bpe_studio.parallel import in_order
from bpe_studio.plan import Plan
from bpe_studio.progress import Progress
from bpe_studio.recipes import LONGEST_MATCH, MARKER, TIES
from bpe_studio.starting import with_characters
from bpe_studio.training.merging import Bounds, Merger, Symbols

WORDS_KEPT = 1000
_PIECES_THAT_ADD_NO_TOKEN = 256 + 22 * 22
"""Single bytes, and text spelled like `<0x41>`, which `longest-match` leaves out."""


class Learner:
    def __init__(self, plan: Plan, counts: PieceCounts) -> None:
        self._plan, self._counts = plan, counts
        start = plan.start
        if plan.recipe.units == "characters":
            start = with_characters(start, counts.data, is_base=plan.base is not None)
        self._start, self._wanted = start, plan.new_tokens(start)
        self.target_size = start.size + self._wanted
        self._ids = np.array([NO_TOKEN, *_oldest_first(start)], np.int32)
        """The starting tokens' IDs, by age."""
        self._texts = [b"", *(start.tokens[id_] or b"" for id_ in self._ids[1:].tolist())]
        """Every token's bytes, by age."""
        self._converts = not plan.recipe.has_merges
        self._converted: list[int] = []
        """The ages of the tokens that `longest-match` keeps."""
        self._taken = _spellings(start) if plan.base and not plan.recipe.marker else set()
        self._merger = Merger(self._symbols(), self._bounds())

    def index(self) -> Generator[Progress, None, None]:
        counts, ages = self._counts, np.full(len(self._start.tokens), NO_TOKEN, np.int32)
        ages[self._ids[1:]] = np.arange(1, len(self._ids))
        if self._plan.base:
            units, offsets = yield from self._encoded_pieces()
            alphabet, lengths = Alphabet(ages, False, NO_TOKEN, NO_TOKEN), np.diff(offsets)
        else:
            units, offsets, by_id = counts.data, counts.offsets, alphabet_of(self._start)
            tokens = np.where(by_id.tokens == NO_TOKEN, NO_TOKEN, ages[by_id.tokens])
            marker = NO_TOKEN if by_id.marker == NO_TOKEN else int(ages[by_id.marker])
            alphabet = by_id._replace(tokens=tokens.astype(np.int32), marker=marker)
            lengths = _spelled_lengths(counts, alphabet)
        self._history = self._first_history(exact_dot(lengths, counts.counts))
        pieces = Spelled(read_only(units), offsets, counts.counts, np.empty(len(counts), np.int64))
        yield from self._merger.index(pieces, alphabet, self._plan.threads)

    def advance(self) -> StopReason | None:
        """Learns for a moment. Returns why training has ended, if it has."""
        if self._missing == 0:
            return "size"
        outcome = self._merge_unseen() if self._taken else self._merger.merge(self._missing)
        self._spell_new_tokens()
        if self._missing == 0:
            return "size"
        if outcome == merge.EXHAUSTED:
            return "min-count" if self._merger.any_pair_left() else "no-pairs"
        return "limit" if outcome == merge.AT_TEXT_LIMIT else None

    def model(self, reason: StopReason) -> Model:
        start, first, last = self._start, len(self._ids), len(self._texts)
        steps = np.array(self._converted, np.int64) if self._converts else np.arange(first, last)
        history = self._history_of(steps, reason)
        if self._converts:
            tokens = (
                *(bytes([byte]) for byte in range(256)),
                *map(self._texts.__getitem__, self._converted),
            )
            return Model(LONGEST_MATCH, None, tokens, NO_MERGES, {}, history=history)
        specials, moved = start.special_tokens, 0
        if start.recipe.specials_last and not self._plan.base:
            specials, moved = (
                {name: id_ + len(steps) for name, id_ in specials.items()},
                len(specials),
            )
        first_id = len(start.tokens) - moved
        ids = np.concatenate(
            [self._ids, np.arange(first_id, first_id + len(steps), dtype=np.int32)]
        )
        keys = self._merger.tokens.keys[first:last]
        merges = np.column_stack([ids[keys >> TOKEN_BITS], ids[keys & TOKEN_MASK], ids[first:]])
        return replace(
            start,
            tokens=start.tokens[:first_id] + tuple(self._texts[first:]) + start.tokens[first_id:],
            merges=np.concatenate([start.merges, merges]),
            special_tokens=specials,
            history=history,
        )

    @property
    def _missing(self) -> int:
        counts_converted = self._converts and self._plan.merges is None
        learned = len(self._converted) if counts_converted else len(self._texts) - len(self._ids)
        return self._wanted - learned

    def _spell_new_tokens(self) -> None:
        texts, first = self._texts, len(self._texts)
        for key in self._merger.tokens.keys[first : self._merger.token_count].tolist():
            texts.append(texts[key >> TOKEN_BITS] + texts[key & TOKEN_MASK])
        if self._converts:
            self._converted += [
                age for age in range(first, len(texts)) if is_longest_match_token(texts[age])
            ]

    def _merge_unseen(self) -> int:
        """One merge, unless it would spell a token that the base has but cannot reach."""
        key, texts = self._merger.next_key(), self._texts
        if key is not None and texts[key >> TOKEN_BITS] + texts[key & TOKEN_MASK] in self._taken:
            self._merger.skip_next()
            return merge.PAUSED
        return self._merger.merge(1)

    def _encoded_pieces(self) -> Generator[Progress, None, tuple[np.ndarray, Int64s]]:
        counts, encoder = self._counts, Encoder(self._start)
        steps = range(0, len(counts.data), BATCH_BYTES)
        firsts = [*np.searchsorted(counts.offsets, steps).tolist(), len(counts)]
        parts = map(counts.part, firsts, firsts[1:])
        ids, offsets = [], [np.zeros(1, np.int64)]
        for some_ids, ends in in_order(encoder.encode_pieces, parts, self._plan.threads):
            ids.append(some_ids)
            if len(ends):
                offsets.append(ends + offsets[-1][-1])
            yield Progress("indexing", 0, 0)
        return np.concatenate(ids, dtype=np.uint32), np.concatenate(offsets)

    def _symbols(self) -> Symbols:
        recipe, ties = self._start.recipe, TIES.index(self._plan.rules.ties)
        marker = MARKER if recipe.marker else b""
        lengths = np.array([len(text.removesuffix(marker)) for text in self._texts], np.int64)
        marker_age = NO_TOKEN
        if self._start.marker_id is not None:
            marker_age = int(np.flatnonzero(self._ids == self._start.marker_id)[0])
        names, separator = [""], " " if recipe.naming == "decimal" else ""
        if ties:
            inner_marker = recipe.token_name(b"0" + marker).removeprefix(
                recipe.token_name(b"0") + separator
            )
            names = [inner_marker, *map(recipe.token_name, self._texts[1:])]
        spelled = Batch.of([name.encode() for name in names])
        table = Names(spelled.data.copy(), np.append(0, spelled.ends), ties)
        return Symbols(lengths, table, marker_age, ord(separator or "\0"))

    def _bounds(self) -> Bounds:
        rules, counts = self._plan.rules, self._counts
        longest = rules.max_token_length or limits.HIGHEST_COUNT
        floor = min(rules.min_count * counts.scale, limits.HIGHEST_COUNT)
        if not self._plan.base:
            # n merges can finish at most n pieces. So one of the n + 1 most frequent pieces
            # still has a pair, and no pair rarer than that piece is ever the best.
            finishable = counts.counts
            if rules.max_token_length:
                finishable = finishable[np.diff(counts.offsets) <= longest]
            floor = max(
                floor, nth_largest(finishable, self._wanted + _PIECES_THAT_ADD_NO_TOKEN + 1)
            )
        most = len(self._ids) + min(self._wanted, len(counts.data) + len(counts)) + 1
        if self._converts:
            most = min(len(self._ids) + len(counts.data) + 1, TOKEN_MASK)
        return Bounds(most, floor, longest, sum(map(len, self._texts)))

    def _first_history(self, start_tokens: int) -> History:
        counts, start = self._counts, self._start
        known = start.history.counts if start.history else np.zeros(len(start.merges), np.int64)
        return History(
            *self._plan.rules,
            stop_reason="stopped",
            text_bytes=counts.unscaled(counts.text_bytes),
            pieces=counts.unscaled(exact_dot(np.ones_like(counts.counts), counts.counts)),
            distinct_pieces=len(counts),
            start_tokens=counts.unscaled(start_tokens),
            counts=known,
            saved=np.empty(0, np.int64),
            words=counts.most_frequent(WORDS_KEPT),
        )

    def _history_of(self, steps: Int64s, reason: StopReason) -> History:
        tokens, scale = self._merger.tokens, self._counts.scale
        saved_so_far = (np.cumsum(tokens.saved[: len(self._texts)])[steps] + scale // 2) // scale
        counts = np.append(self._history.counts, (tokens.counts[steps] + scale // 2) // scale)
        saved = np.diff(saved_so_far, prepend=0)
        return replace(self._history, counts=counts, saved=saved, stop_reason=reason)


def _oldest_first(model: Model) -> list[int]:
    learned: list[int] = model.learned_ids.tolist()
    later = set(learned)
    if model.recipe.marker_is_special and model.marker_id is not None:
        learned.insert(0, model.marker_id)
        later.add(model.marker_id)
    return [id_ for id_, token in enumerate(model.tokens) if token and id_ not in later] + learned


def _spellings(model: Model) -> set[bytes]:
    return {*filter(None, model.tokens), *(token.text.encode() for token in model.added_tokens)}


def _spelled_lengths(counts: PieceCounts, alphabet: Alphabet) -> Int64s:
    lengths = np.diff(counts.offsets)
    if alphabet.by_character:
        lengths = np.add.reduceat(counts.data & 0xC0 != 0x80, counts.offsets[:-1], dtype=np.int64)
    return lengths + (alphabet.marker != NO_TOKEN)
