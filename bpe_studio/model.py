"""A tokenizer as plain data: what training makes, formats store and the encoder reads."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from bpe_studio.errors import BpeError, whole_number
from bpe_studio.recipes import LONGEST_MATCH, MARKER, UNKNOWN, Recipe
from bpe_studio.splitting.conventions import AddedToken, Conventions
from bpe_studio.splitting.splits import Split

_T = TypeVar("_T")

StopReason = Literal["size", "no-pairs", "min-count", "limit", "stopped"]
LEFT, RIGHT, RESULT = range(3)
"""The columns of `Model.merges`."""
NO_MERGES = np.empty((0, 3), np.int32)
BYTE_TOKEN_NAME = re.compile(r"<0x([0-9a-fA-F]{2})>")
"""How `longest-match` names a single byte."""


@dataclass(frozen=True, eq=False)
class History:
    """How a model was trained. It names no file, so equal text gives an equal history.

    A step is a merge or, for `longest-match`, a learned token: see `Model.learned_ids`.
    """

    min_count: int
    ties: str
    max_token_length: int | None
    stop_reason: StopReason
    text_bytes: int
    pieces: int
    distinct_pieces: int
    start_tokens: int
    """The corpus's length in tokens before the first step of `saved`."""
    counts: NDArray[np.int64]
    """Each step's count; 0 for the merges of a base whose counts are unknown."""
    saved: NDArray[np.int64]
    """The tokens that each of the last steps saved. A base's steps are not among them."""
    words: tuple[tuple[str, int], ...] = ()
    """The most frequent pieces, by count and then by name. Saved only on request."""

    def bytes_per_token(self) -> NDArray[np.float64]:
        """The corpus's compression after each step of `saved`."""
        tokens = float(self.start_tokens) - np.cumsum(self.saved, dtype=np.float64)
        return np.asarray(float(self.text_bytes) / tokens.clip(1))

    def without_last(self, steps: int) -> "History":
        saved = self.saved[: max(len(self.saved) - steps, 0)]
        counts = self.counts[: max(len(self.counts) - steps, 0)]
        return replace(self, counts=counts, saved=saved, stop_reason="size")


@dataclass(frozen=True, eq=False)
class Model:
    """Whoever builds a model has checked it: the kernels trust these IDs."""

    recipe: Recipe
    split: Split | None
    """None for `longest-match`, and for a published tokenizer that does not split."""
    tokens: tuple[bytes | None, ...]
    """Each ID's bytes, up to the highest ID; a marker is a last space (`MARKER`).

    None for an unused ID, and for a special or added token that merging cannot produce.
    `end-of-word`'s `</w>` is special, and yet has its bytes here.
    """
    merges: NDArray[np.int32]
    """A row of (left, right, result) IDs for each merge, earliest first."""
    special_tokens: Mapping[str, int]
    conventions: Conventions = field(default_factory=Conventions)
    history: History | None = None
    stored_names: tuple[str | None, ...] | None = None
    """Each ID's name as a file gave it. Names beyond these follow from the recipe."""
    shadowed: frozenset[int] = frozenset()
    """`longest-match` tokens that are never produced, since a later name has the same bytes."""

    @cached_property
    def names(self) -> tuple[str | None, ...]:
        """Each ID's name; None where the ID is unused."""
        stored = self.stored_names or ()
        if len(stored) == len(self.tokens):
            return stored
        added = {token.text: token.id for token in self.added_tokens if self.is_literal(token.id)}
        derived = self.recipe.token_names(self.tokens, {**added, **self.special_tokens})
        return stored + tuple(derived[len(stored) :])

    @cached_property
    def added_tokens(self) -> tuple[AddedToken, ...]:
        """All tokens that are matched as text, special or not. The marker is never among them."""
        flagged = {token.text: token for token in self.conventions.added_tokens}
        plain = {name: AddedToken(name, id_) for name, id_ in self.special_tokens.items()}
        return tuple(token for token in (plain | flagged).values() if token.id != self.marker_id)

    def is_literal(self, token_id: int) -> bool:
        """Whether an added or special token comes only from its own text, never from merging."""
        return self.tokens[token_id] is None

    @cached_property
    def size(self) -> int:
        literal = {token.id for token in self.added_tokens if self.is_literal(token.id)}
        return len(self.tokens) - self.tokens.count(None) + len(literal)

    @cached_property
    def marker_id(self) -> int | None:
        if self.recipe.marker is None:
            return None
        if self.recipe.marker_is_special:
            return self.special_tokens[self.recipe.marker]
        return self.tokens.index(MARKER)

    @property
    def unknown_id(self) -> int | None:
        """The ID of a character that training never saw, in the recipes that have such."""
        return self.special_tokens[UNKNOWN] if self.recipe.units == "characters" else None

    @cached_property
    def learned_ids(self) -> NDArray[np.int32]:
        """The tokens that truncation can remove, in the order learned."""
        if not self.recipe.has_merges:
            longer = [id_ for id_, token in enumerate(self.tokens) if token and len(token) > 1]
            return np.array(longer, np.int32)
        results = self.merges[:, RESULT]
        if self._is_in_order:
            return results
        # A published file may number its tokens otherwise, or list several merges for one.
        return results[np.sort(np.unique(results, return_index=True)[1])]

    @cached_property
    def _is_in_order(self) -> bool:
        """Whether each merge makes a higher ID than its parts and than the merge before."""
        lefts, rights, results = self.merges.T
        return bool(
            (results[1:] > results[:-1]).all() and (np.maximum(lefts, rights) < results).all()
        )

    @property
    def minimum_size(self) -> int:
        return self.size - len(self._removable_ids)

    @cached_property
    def _removable_ids(self) -> NDArray[np.int32]:
        added = [token.id for token in self.added_tokens if not self.is_literal(token.id)]
        return self.learned_ids[~np.isin(self.learned_ids, added)] if added else self.learned_ids

    def truncated(self, vocab_size: int) -> "Model":
        """The model without its latest tokens. IDs stay, but `classroom`'s specials stay last."""
        vocab_size = whole_number("vocab_size", vocab_size, least=0)
        if not self.minimum_size <= vocab_size <= self.size:
            raise BpeError(
                f"vocab_size {vocab_size} is out of range: "
                f"the minimum for this model is {self.minimum_size} and the maximum {self.size}"
            )
        if vocab_size == self.size:
            return self
        kept = np.ones(len(self.tokens), bool)
        kept[self._removable_ids[vocab_size - self.minimum_size :]] = False
        if self._is_in_order and len(self._removable_ids) == len(self.merges):
            merges = self.merges[: vocab_size - self.minimum_size]
        else:
            merges = self.merges[kept[self.merges].all(axis=1)]
        specials = self.special_tokens
        if self.recipe.specials_last:
            new_ids = (np.cumsum(kept) - 1).astype(np.int32)
            merges = new_ids[merges]
            specials = {name: int(new_ids[id_]) for name, id_ in specials.items()}
        steps = len(self.merges) - len(merges) if self.recipe.has_merges else self.size - vocab_size
        model = replace(
            self,
            tokens=self._only(self.tokens, kept),
            merges=merges,
            special_tokens=specials,
            history=self.history and self.history.without_last(steps),
            stored_names=self.stored_names and self._only(self.stored_names, kept),
            shadowed=self._still_shadowed(kept),
        )
        vars(model)["size"] = vocab_size  # Spares the size slider a pass over all tokens.
        return model

    def _only(self, by_id: tuple[_T | None, ...], kept: NDArray[np.bool_]) -> tuple[_T | None, ...]:
        first_gone = int(kept.argmin())
        later = (np.flatnonzero(kept[first_gone : len(by_id)]) + first_gone).tolist()
        if self.recipe.specials_last or not later:
            return by_id[:first_gone] + tuple(by_id[id_] for id_ in later)
        tail: list[_T | None] = [None] * (later[-1] + 1 - first_gone)
        for id_ in later:
            tail[id_ - first_gone] = by_id[id_]
        return by_id[:first_gone] + tuple(tail)

    def _still_shadowed(self, kept: NDArray[np.bool_]) -> frozenset[int]:
        if not self.shadowed:
            return self.shadowed
        alive = np.flatnonzero(kept).tolist()
        produced = {
            self.tokens[id_]: id_ for id_ in sorted(alive, key=lambda i: i not in self.shadowed)
        }
        return frozenset(
            id_ for id_ in self.shadowed if kept[id_] and produced[self.tokens[id_]] != id_
        )

    def as_longest_match(self) -> "Model":
        """The 256 bytes, then every longer token that is valid UTF-8, in ID order."""
        if not self.recipe.has_merges:
            return self
        longer = dict.fromkeys(
            token for token in self.tokens if token and is_longest_match_token(token)
        )
        tokens = (*(bytes([byte]) for byte in range(256)), *longer)
        return Model(LONGEST_MATCH, None, tokens, NO_MERGES, {})


def is_longest_match_token(token: bytes) -> bool:
    """Whether a learned token is kept by the conversion to `longest-match`."""
    try:
        return len(token) > 1 and not BYTE_TOKEN_NAME.fullmatch(token.decode())
    except UnicodeDecodeError:
        return False
