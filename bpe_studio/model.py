"""A tokenizer as plain data: what training makes, formats store and the encoder reads."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from operator import length_hint
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bpe_studio.errors import BpeError, whole_number
from bpe_studio.fingerprints import all_splits
from bpe_studio.history import History
from bpe_studio.recipes import LONGEST_MATCH, Recipe
from bpe_studio.recipes.layouts import TokenKind, check_no_clashes
from bpe_studio.recipes.naming import HexOrTextNames, Tokens
from bpe_studio.splitting.conventions import AddedToken, Conventions
from bpe_studio.splitting.splits import Split

_T = TypeVar("_T")

LEFT, RIGHT, RESULT = range(3)
"""The columns of `Model.merges`."""
NO_MERGES = np.empty((0, 3), np.int32)
REMOVED = -1
"""The new ID of a token that renumbering leaves out."""
_LONGEST_MATCH_NAMES = HexOrTextNames()


@dataclass(frozen=True, eq=False)
class Model:
    """Whoever builds a model has checked it: the kernels trust these IDs."""

    recipe: Recipe
    split: Split | None
    """None for longest match, and for a published tokenizer that does not split."""
    tokens: Tokens
    """Each ID's bytes, up to the highest ID; None if its kind is `UNUSED` or `LITERAL`.

    An end-of-word marker is a last space. It has its bytes here even if it is a special token.
    """
    merges: NDArray[np.int32]
    """A row of (left, right, result) IDs for each merge, earliest first."""
    special_tokens: Mapping[str, int]
    conventions: Conventions = field(default_factory=Conventions)
    history: History | None = None
    stored_names: tuple[str | None, ...] | None = None
    """Each ID's name as a file gave it. Names beyond these follow from the recipe."""
    shadowed: frozenset[int] = frozenset()
    """The IDs whose kind is `SHADOWED`."""

    def __getstate__(self) -> dict[str, Any]:
        """Without the cached properties, so that using a model does not change its pickle."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def is_longest_match(self) -> bool:
        """Whether encoding takes the longest token that fits, where others apply merges."""
        return not self.recipe.algorithm.has_merges

    @cached_property
    def names(self) -> tuple[str | None, ...]:
        """Each ID's name; None where the ID is unused."""
        stored = self.stored_names or ()
        if len(stored) == len(self.tokens):
            return stored
        specials = {text: id_ for id_, text in self.literals.items()} | dict(self.special_tokens)
        derived = self.recipe.naming.names(self.tokens, specials, self.shadowed)
        return stored + tuple(derived[len(stored) :])

    @cached_property
    def added_tokens(self) -> tuple[AddedToken, ...]:
        """All tokens that are matched as text, special or not. The marker is never among them."""
        flagged = {token.text: token for token in self.conventions.added_tokens}
        plain = {name: AddedToken(name, id_) for name, id_ in self.special_tokens.items()}
        return tuple(token for token in (plain | flagged).values() if token.id != self.marker_id)

    @cached_property
    def literals(self) -> Mapping[int, str]:
        """The text of each token whose kind is `LITERAL`, by ID."""
        return {token.id: token.text for token in self.added_tokens if self.is_literal(token.id)}

    def is_literal(self, token_id: int) -> bool:
        """Whether an added or special token comes only from its own text, never from merging."""
        return self.tokens[token_id] is None

    @cached_property
    def byte_lengths(self) -> NDArray[np.int32]:
        """By ID, with a marker's space; 0 where a token has no bytes."""
        return np.fromiter(map(length_hint, self.tokens), np.int32, len(self.tokens))

    @cached_property
    def kinds(self) -> NDArray[np.uint8]:
        """Each ID's `TokenKind`."""
        kinds = np.where(self.byte_lengths, TokenKind.STARTING, TokenKind.UNUSED).astype(np.uint8)
        kinds[self.steps] = TokenKind.LEARNED
        kinds[list(self.literals)] = TokenKind.LITERAL
        kinds[list(self.shadowed)] = TokenKind.SHADOWED
        return kinds

    @cached_property
    def size(self) -> int:
        return len(self.tokens) - self.tokens.count(None) + len(self.literals)

    @cached_property
    def marker_id(self) -> int | None:
        return self.recipe.spacing.marker_id(self.tokens, self.shadowed)

    @property
    def unknown_id(self) -> int | None:
        """The ID of a character that training never saw, in the recipes that have such."""
        name = self.conventions.metaspace_rules.unknown or self.recipe.alphabet.unknown
        return self.special_tokens.get(name or "")

    @cached_property
    def fallback_ids(self) -> Mapping[int, int]:
        """By byte, the tokens in which a character without a token is spelled."""
        name_of, fallback = self.recipe.naming.shadowed_name, self.recipe.alphabet.fallback
        ids = {self.names[id_]: id_ for id_ in self.shadowed if self.tokens[id_] in fallback}
        return {byte[0]: ids[name_of(byte)] for byte in fallback if name_of(byte) in ids}

    @cached_property
    def mergeable_ids(self) -> NDArray[np.intp]:
        """The learned tokens in the order learned, and then the starting ones."""
        return np.append(self.learned_ids, np.flatnonzero(self.kinds == TokenKind.STARTING))

    @cached_property
    def mergeable_tokens(self) -> list[bytes]:
        return [self.tokens[id_] or b"" for id_ in self.mergeable_ids.tolist()]

    @cached_property
    def score_places(self) -> NDArray[np.intp]:
        """By ID, the token's place in `mergeable_ids`, or that of the first with the same score."""
        places = np.zeros(len(self.tokens), np.intp)
        places[self.mergeable_ids] = np.arange(len(self.mergeable_ids))
        groups = self.conventions.metaspace_rules.equal_scores
        ids = {self.names[id_]: id_ for id_ in self.learned_ids.tolist()} if groups else {}
        for group in filter(None, ([ids[name] for name in each if name in ids] for each in groups)):
            places[group] = places[group].min()
        return places

    @cached_property
    def applied_merges(self) -> NDArray[np.int32]:
        """The merges that encoding goes by. With `any_split`, each stands for several."""
        if not self.conventions.metaspace_rules.any_split:
            return self.merges
        return self.mergeable_ids[all_splits(self.mergeable_tokens)].astype(np.int32)

    @cached_property
    def steps(self) -> NDArray[np.int32]:
        """The token that each step of training made. Several merges may make the same one."""
        steps = self.recipe.algorithm.steps(self.tokens, self.merges[:, RESULT])
        return np.asarray(steps, np.int32)

    @cached_property
    def learned_ids(self) -> NDArray[np.int32]:
        """The learned tokens, each once, in the order learned."""
        steps = self.steps
        if (steps[1:] > steps[:-1]).all():
            return steps
        return steps[np.sort(np.unique(steps, return_index=True)[1])]

    @cached_property
    def removable_ids(self) -> NDArray[np.int32]:
        """What truncation removes, last first: the learned tokens that are not also added ones."""
        added = [token.id for token in self.added_tokens if not self.is_literal(token.id)]
        return self.learned_ids[~np.isin(self.learned_ids, added)] if added else self.learned_ids

    @property
    def minimum_size(self) -> int:
        return self.size - len(self.removable_ids)

    def renumbered(self, new_ids: NDArray[np.integer[Any]]) -> "Model":
        """The model with each ID replaced by its entry in `new_ids`, wherever it is recorded.

        A `REMOVED` token takes its merges with it. Only learned tokens may be removed.
        """
        is_kept = (new_ids != REMOVED) & (self.kinds != TokenKind.UNUSED)
        new_ids = np.where(is_kept, new_ids, REMOVED).astype(np.int32)
        merges = new_ids[self.merges]
        is_step_kept = is_kept[self.steps]
        is_step_kept[: len(merges)] &= (merges[:, LEFT] | merges[:, RIGHT]) != REMOVED
        names = self.stored_names and self.names
        model = replace(
            self,
            tokens=_rearranged(self.tokens, new_ids),
            merges=merges.compress(is_step_kept[: len(merges)], axis=0),
            special_tokens={name: int(new_ids[id_]) for name, id_ in self.special_tokens.items()},
            conventions=self.conventions.renumbered(new_ids.data),
            history=self.history and self.history.of_steps(is_step_kept),
            stored_names=names and _rearranged(names, new_ids),
            shadowed=frozenset(new_ids[list(self.shadowed)].tolist()),
        )
        # These two spare the size slider a pass over all tokens in Python.
        lengths = np.zeros(len(model.tokens), np.int32)
        lengths[new_ids[is_kept]] = self.byte_lengths[is_kept]
        vars(model).update(size=int(is_kept.sum()), byte_lengths=lengths)
        return model

    def in_order(self, ids: NDArray[np.integer[Any]]) -> "Model":
        """Only these tokens, numbered from 0 in this order."""
        new_ids = np.full(len(self.tokens), REMOVED)
        new_ids[ids] = np.arange(len(ids))
        return self.renumbered(new_ids)

    def without_gaps(self) -> "Model":
        if self.size == len(self.tokens):
            return self
        return self.in_order(np.flatnonzero(self.kinds != TokenKind.UNUSED))

    def laid_out(self) -> "Model":
        """The model with the kinds of token that its recipe puts last behind all others."""
        if not (last := self.recipe.layout.last):
            return self
        return self.in_order(np.argsort(np.isin(self.kinds, last), kind="stable"))

    def truncated(self, vocab_size: int) -> "Model":
        """The model without its latest tokens. Only the kinds that are laid out last move."""
        vocab_size = whole_number("vocab_size", vocab_size, least=0)
        if not self.minimum_size <= vocab_size <= self.size:
            raise BpeError(
                f"vocab_size {vocab_size} is out of range: "
                f"the minimum for this model is {self.minimum_size} and the maximum {self.size}"
            )
        if vocab_size == self.size:
            return self
        removed = self.removable_ids[vocab_size - self.minimum_size :]
        if (model := self._without_last_run(removed)) is None:
            new_ids = np.arange(len(self.tokens))
            new_ids[removed] = REMOVED
            model = self.renumbered(new_ids)
        # The merges of a published base have no counts.
        was_trained_here = bool(self.history and self.history.counts[:1].any())
        closes_gaps = self.recipe.layout.closes_gaps(was_trained_here=was_trained_here)
        return model.without_gaps() if closes_gaps else model

    def _without_last_run(self, removed: NDArray[np.int32]) -> "Model | None":
        """None unless these are consecutive IDs that only the last steps have, as is usual.

        This copies little. Renumbering 250,000 tokens stalled the size slider for up to 55 ms.
        """
        start, steps = int(removed[0]), len(self.steps) - len(removed)
        stop, merges = start + len(removed), self.merges[:steps]
        if (
            not np.array_equal(removed, np.arange(start, stop))
            or not np.array_equal(removed, self.steps[steps:])
            or merges.max(initial=0) >= start
            or (self.kinds[start:stop] != TokenKind.LEARNED).any()
            or TokenKind.UNUSED in (self.kinds[start - 1], self.kinds[-1])
        ):
            return None
        gap = (None,) * len(removed) if stop < len(self.tokens) else ()
        names = self.stored_names and self.names
        model = replace(
            self,
            tokens=self.tokens[:start] + gap + self.tokens[stop:],
            merges=merges,
            history=self.history and self.history.of_steps(np.arange(len(self.steps)) < steps),
            stored_names=names and names[:start] + gap + names[stop:],
        )
        lengths = self.byte_lengths[: len(model.tokens)].copy()
        lengths[start:stop] = 0
        vars(model).update(size=self.size - len(removed), byte_lengths=lengths)
        return model

    def with_characters(self, seen: Collection[bytes]) -> "Model":
        """The model with new IDs for the characters that it lacks."""
        own = (token for id_, token in enumerate(self.tokens) if id_ not in self.shadowed)
        lacking = sorted(set(seen).difference(own))
        check_no_clashes(self.special_tokens, map(self.recipe.naming.name, lacking))
        return replace(self, tokens=(*self.tokens, *lacking))

    def as_longest_match(self) -> "Model":
        """The 256 bytes, then every longer token that is valid UTF-8, in ID order."""
        if self.is_longest_match:
            return self
        return longest_match_model(filter(survives_conversion, filter(None, self.tokens)))


def first_model(
    recipe: Recipe, split: Split | None, specials: Mapping[str, int], seen: Collection[bytes] = ()
) -> Model:
    """The model before the first merge. `seen` is as in `Recipe.first_tokens`."""
    tokens, shadowed = recipe.first_tokens(specials, seen)
    return Model(recipe, split, tokens, NO_MERGES, specials, shadowed=shadowed)


def survives_conversion(token: bytes) -> bool:
    """Whether a learned token is kept by the conversion to longest match."""
    return len(token) > 1 and _LONGEST_MATCH_NAMES.can_name(token)


def longest_match_model(longer_tokens: Iterable[bytes], recipe: Recipe = LONGEST_MATCH) -> Model:
    tokens = (*(bytes([byte]) for byte in range(256)), *dict.fromkeys(longer_tokens))
    return Model(recipe, None, tokens, NO_MERGES, {})


def _rearranged(by_id: tuple[_T | None, ...], new_ids: NDArray[np.int32]) -> tuple[_T | None, ...]:
    # Most IDs stay where they are, and one slice copies those much faster than a loop would.
    staying = int(np.append(new_ids != np.arange(len(new_ids)), True).argmax())
    later = np.flatnonzero(new_ids[staying:] != REMOVED) + staying
    rest: list[_T | None] = [None] * (int(new_ids.max()) + 1 - staying)
    for old, new in zip(later.tolist(), new_ids[later].tolist(), strict=True):
        rest[new - staying] = by_id[old]
    return by_id[:staying] + tuple(rest)
