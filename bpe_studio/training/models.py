"""Turning the merges made so far into a model, with its history."""

from dataclasses import replace

import numpy as np

from bpe_studio.counting.counts import PieceCounts, exact_dot
from bpe_studio.history import RARE_BELOW, History, StopReason
from bpe_studio.kernels.arrays import Int64s
from bpe_studio.kernels.merge import Tokens
from bpe_studio.kernels.pairs import TOKEN_BITS, TOKEN_MASK
from bpe_studio.model import Model, longest_match_model, survives_conversion
from bpe_studio.training.symbols import Symbols

WORDS_KEPT = 1000


def spell_merges(texts: list[bytes], tokens: Tokens, token_count: int) -> None:
    """Extends the tokens' bytes, which are by age, to this many."""
    keys = tokens.keys[len(texts) : token_count]
    for left, right in zip((keys >> TOKEN_BITS).data, (keys & TOKEN_MASK).data, strict=True):
        texts.append(texts[left] + texts[right])


class ModelBuilder:
    """Follows the merge loop, and can give the model so far at any moment."""

    def __init__(self, symbols: Symbols, counts: PieceCounts, piece_lengths: Int64s) -> None:
        self._plan, self._ids, self._counts = symbols.plan, symbols.ids, counts
        self._texts = list(symbols.texts)
        """Every token's bytes, by age."""
        start = symbols.plan.start
        self._history = History(
            **symbols.plan.settings._asdict(),
            stop_reason="stopped",
            text_bytes=counts.unscaled(counts.text_bytes),
            pieces=counts.unscaled(exact_dot(np.broadcast_to(1, len(counts)), counts.counts)),
            distinct_pieces=len(counts),
            start_tokens=counts.unscaled(exact_dot(piece_lengths, counts.counts)),
            counts=start.history.counts if start.history else np.zeros(len(start.merges), np.int64),
            saved=np.empty(0, np.int64),
            words=counts.most_frequent(WORDS_KEPT),
            real_counts=start.history.real_counts if start.history else None,
            first_phrase=start.history.first_phrase if start.history else None,
        )

    @property
    def merges(self) -> int:
        return len(self._texts) - len(self._ids)

    @property
    def learned(self) -> int:
        """How many tokens count towards the size that was asked for."""
        return self.merges

    def most_merges(self, wanted: int) -> int:
        return wanted

    def follow(self, tokens: Tokens, token_count: int) -> None:
        """Takes note of the merges that are new since the last call."""
        self._tokens = tokens
        spell_merges(self._texts, tokens, token_count)

    def model(self, reason: StopReason) -> Model:
        start, first, last = self._plan.start, len(self._ids), len(self._texts)
        new_ids = np.arange(self.merges, dtype=np.int32) + len(start.tokens)
        ids, keys = np.concatenate([self._ids, new_ids]), self._tokens.keys[first:last]
        merges = np.column_stack([ids[keys >> TOKEN_BITS], ids[keys & TOKEN_MASK], new_ids])
        model = replace(
            start,
            tokens=start.tokens + tuple(self._texts[first:]),
            merges=np.concatenate([start.merges, merges]),
            history=self._history_of(np.arange(first, last), reason),
        )
        return model if self._plan.is_extension else model.laid_out()

    def _history_of(self, ages: Int64s, reason: StopReason) -> History:
        """A merge that is not among `ages` adds the tokens it saved to the next one that is."""
        tokens, scale = self._tokens, self._counts.scale
        saved_so_far = (np.cumsum(tokens.saved[: len(self._texts)])[ages] + scale // 2) // scale
        counts = np.append(self._history.counts, (tokens.counts[ages] + scale // 2) // scale)
        saved = np.diff(saved_so_far, prepend=0)
        earlier, real = self._history.real_counts, None
        if self._counts.real_counts is not None or earlier is not None:
            new = tokens.counts if self._counts.real_counts is None else tokens.real_counts
            earlier = self._history.counts if earlier is None else earlier
            real = np.append(earlier, new[ages]).clip(max=RARE_BELOW)
        history = replace(self._history, counts=counts, saved=saved, real_counts=real)
        return replace(history, stop_reason=reason)


class LongestMatchBuilder(ModelBuilder):
    """Keeps only the tokens that survive the conversion, and no merges."""

    def __init__(self, symbols: Symbols, counts: PieceCounts, piece_lengths: Int64s) -> None:
        super().__init__(symbols, counts, piece_lengths)
        self._kept_ages: list[int] = []

    @property
    def learned(self) -> int:
        return len(self._kept_ages) if self._plan.merges is None else self.merges

    def most_merges(self, wanted: int) -> int:
        return TOKEN_MASK - len(self._ids) - 1

    def follow(self, tokens: Tokens, token_count: int) -> None:
        new_ages = range(len(self._texts), token_count)
        super().follow(tokens, token_count)
        self._kept_ages += [age for age in new_ages if survives_conversion(self._texts[age])]

    def model(self, reason: StopReason) -> Model:
        model = longest_match_model(
            map(self._texts.__getitem__, self._kept_ages), self._plan.recipe
        )
        return replace(model, history=self._history_of(np.array(self._kept_ages, np.int64), reason))
