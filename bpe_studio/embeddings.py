"""Fitting a language model's embeddings to a tokenizer that was extended or pruned."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bpe_studio.batch import Batch
from bpe_studio.errors import BpeError
from bpe_studio.formats import FORMATS
from bpe_studio.model import Model
from bpe_studio.outputs import whole_file
from bpe_studio.paths import PathLike
from bpe_studio.recipes.layouts import TokenKind
from bpe_studio.tokenizer import Tokenizer

_PRUNED = "pruned"
_ROWS_AT_ONCE = 4096


def id_map(old: Tokenizer, new: Tokenizer) -> list[list[int]]:
    """For each new ID, the old IDs that spell the same token.

    There are none for a new special token, for an unused ID, and for what `old` cannot spell.
    """
    if not isinstance(old, Tokenizer) or not isinstance(new, Tokenizer):
        raise BpeError("old and new must be tokenizers: get them from load or train")
    speller, model = _Speller(old), new.model
    specials = set(model.special_tokens.values())
    found = []
    for id_, (name, text) in enumerate(zip(model.names, _texts(model), strict=True)):
        is_only_special = id_ in specials and model.is_literal(id_)
        same = speller.same(name, text, is_only_special)
        found.append(same or ([] if is_only_special or not text else speller.spell(text)))
    return found


def _texts(model: Model) -> list[bytes]:
    """What each ID stands for."""
    literals = model.literals
    return [token or literals.get(id_, "").encode() for id_, token in enumerate(model.tokens)]


class _Speller:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, model = tokenizer, tokenizer.model
        self._texts = _texts(model)
        pairs = enumerate(zip(model.names, self._texts, strict=True))
        self._by_name = {pair: id_ for id_, pair in pairs if pair[0] is not None}
        # Where two tokens have the same bytes, the one that encoding gives comes last and wins.
        ids = np.argsort(model.kinds != TokenKind.SHADOWED, kind="stable").tolist()
        self._by_bytes = {model.tokens[id_]: id_ for id_ in ids if model.tokens[id_]}

    def same(self, name: str | None, text: bytes, is_only_special: bool) -> list[int]:
        """The one token that is the same, if there is one. Recipes name the same bytes apart."""
        found = self._by_name.get((name, text))
        if found is None and not is_only_special:
            found = self._by_bytes.get(text)
        return [] if found is None else [found]

    def spell(self, text: bytes) -> list[int]:
        """As the old model saw it, unless encoding adds a space or normalizes the text."""
        ways: tuple[Callable[[bytes], list[int]], ...] = (
            self._tokenizer.encode_bytes,
            self._as_one_piece,
            self._longest_first,
        )
        for way in ways:
            ids = way(text)
            if b"".join(self._texts[id_] for id_ in ids) == text:
                return ids
        return []

    def _as_one_piece(self, text: bytes) -> list[int]:
        return list(self._tokenizer.encoder.encode_pieces(Batch.whole(text))[0].tolist())

    def _longest_first(self, text: bytes) -> list[int]:
        ids = []
        while text:
            ends = range(min(len(text), self._longest), 0, -1)
            if not (end := next((end for end in ends if text[:end] in self._by_bytes), 0)):
                return []
            ids.append(self._by_bytes[text[:end]])
            text = text[end:]
        return ids

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self._texts))


def adapt_embeddings(matrix: ArrayLike, old: Tokenizer, new: Tokenizer) -> NDArray[Any]:
    """A matrix with a row for each of `new`'s IDs, from one with a row for each of `old`'s.

    A token that is the same keeps its row exactly, and any other gets the mean of its old tokens'.
    One with no old tokens gets the mean of all tokens' rows. A vector of biases works too.
    """
    spellings, rows = id_map(old, new), np.asarray(matrix)
    if rows.ndim == 0 or rows.dtype.kind in "biuOSU":
        raise BpeError(f"matrix must be an array of floating-point rows, not of {rows.dtype}")
    if len(rows) < len(old.model.tokens):
        raise BpeError(
            f"the matrix has {len(rows):,} rows, and the old tokenizer's IDs go up to "
            f"{len(old.model.tokens) - 1:,}: give the tokenizer that the matrix was trained with"
        )
    adapted: NDArray[Any] = rows[[ids[0] if ids else 0 for ids in spellings]]
    for new_id, ids in enumerate(spellings):
        if len(ids) > 1:
            adapted[new_id] = rows[ids].astype(np.float64).mean(axis=0)
    if unspelled := [new_id for new_id, ids in enumerate(spellings) if not ids]:
        # Spare rows were never trained, so they are left out.
        present = np.flatnonzero(old.model.kinds != TokenKind.UNUSED)
        slices = np.split(present, range(_ROWS_AT_ONCE, len(present), _ROWS_AT_ONCE))
        total = sum(rows[ids].astype(np.float64).sum(axis=0) for ids in slices)
        adapted[unspelled] = total / len(present)
    return adapted


def check_id_map(format: str, model: Model) -> None:
    if format in FORMATS and not FORMATS[format].keeps_ids(model):
        raise BpeError(f"{FORMATS[format].title} changes the IDs, so an ID map would not fit it")


def write_id_map(old: Tokenizer, new: Tokenizer, path: PathLike) -> None:
    """As one JSON list, with a line for each new ID."""
    lines = ",\n".join(map(json.dumps, id_map(old, new)))
    with whole_file(path) as file:
        file.write(f"[\n{lines}\n]\n".encode())


def marked_as_pruned(model: Model) -> Model:
    """A model folder keeps the mark, so that a later export can warn that IDs have moved."""
    extras = {**model.conventions.extras, _PRUNED: True}
    return replace(model, conventions=replace(model.conventions, extras=extras))


def embeddings_note(model: Model) -> str | None:
    """What a language model that was trained with this one's original needs, if it has one."""
    history = model.history
    if model.conventions.extras.get(_PRUNED):
        change = "was pruned, so its IDs have moved. A language model's embeddings must move too"
    elif history and history.is_extension:
        change = "extends another. A language model's embeddings need rows for the new tokens"
    else:
        return None
    return f"This tokenizer {change}: see bpe_studio.adapt_embeddings."
