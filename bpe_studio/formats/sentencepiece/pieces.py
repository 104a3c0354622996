"""SentencePiece's vocabulary, a list of pieces with scores, as a model and back.

SentencePiece has no merges. It joins the two neighbours whose joined text scores highest, so the
order of the scores is the order of the merges, and any split of a token can form it.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from itertools import filterfalse, groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import TEXT_BYTES
from bpe_studio.errors import BpeError
from bpe_studio.fingerprints import all_splits
from bpe_studio.formats.documents import quoted
from bpe_studio.formats.merges import (
    Pairs,
    Vocabulary,
    last_of_each_pair,
    merge_rows,
    pair_keys,
)
from bpe_studio.formats.placeholders import placeholder
from bpe_studio.formats.vocabulary import (
    check_size,
    check_text_size,
    ids_by_bytes,
    named_ids,
)
from bpe_studio.model import LEFT, NO_MERGES, RESULT, Model
from bpe_studio.recipes import SENTENCEPIECE
from bpe_studio.splitting.conventions import AddedToken, Conventions, Metaspace
from bpe_studio.splitting.metaspace import parse_character_map
from bpe_studio.splitting.splits import SPACE_RUNS


class Kind(IntEnum):
    """Numbered as in SentencePiece and in GGUF."""

    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


class Piece(NamedTuple):
    text: str
    score: float
    kind: int


def model_of(pieces: Sequence[Piece], metaspace: Metaspace, merges: Pairs | None = None) -> Model:
    """The pieces are in ID order. Where `merges` are given, the scores are not used."""
    check_size(len(pieces))
    _check_names([piece.text for piece in pieces])
    added = [
        AddedToken(text, id_, kind != Kind.USER_DEFINED, normalized=kind == Kind.USER_DEFINED)
        for id_, (text, _, kind) in enumerate(pieces)
        # A symbol with a real space is never found, since every space has become a ▁ by then.
        if kind in (Kind.UNKNOWN, Kind.CONTROL) or (kind == Kind.USER_DEFINED and " " not in text)
    ]
    unknown = next((piece.text for piece in pieces if piece.kind == Kind.UNKNOWN), None)
    metaspace = replace(metaspace, unknown=unknown, any_split=not merges)
    names = [
        None if piece.kind == Kind.UNUSED and piece == _unused(id_) else piece.text
        for id_, piece in enumerate(pieces)
    ]
    model = assembled(tuple(names), added, merges, Conventions(metaspace=metaspace))
    return model if merges else _with_merges_by_score(model, metaspace, pieces)


def assembled(
    names: tuple[str | None, ...],
    added: Sequence[AddedToken],
    merges: Pairs | None,
    conventions: Conventions,
) -> Model:
    """A checked model. An added token is an ordinary one too if one of the merges has it."""
    literal = {token.text for token in added}
    if merges:
        literal = {text for text in literal if len(text) > 1}
        literal.difference_update(*merges, map(str.__add__, *merges))
    ordinary = [None if name in literal else name for name in names]
    tokens, shadowed = SENTENCEPIECE.naming.tokens(ordinary, ())
    check_text_size(tokens)
    rows = NO_MERGES
    if merges:
        own = tuple(None if id_ in shadowed else token for id_, token in enumerate(tokens))
        ids, by_bytes = named_ids(names), ids_by_bytes(own, names)
        rows = merge_rows(
            merges, Vocabulary("the vocabulary", SENTENCEPIECE, ids, names, own, by_bytes)
        )
        rows = last_of_each_pair(rows)
    specials = {token.text: token.id for token in added if token.special}
    conventions = conventions.with_added(added)
    split = None if any(name and "▁" in name.lstrip("▁") for name in ordinary) else SPACE_RUNS
    model = Model(SENTENCEPIECE, split, tokens, rows, specials, conventions, None, names, shadowed)
    check_encodes_all_text(model)
    return model


def check_encodes_all_text(model: Model) -> None:
    """The kernels rely on there being a token for every character."""
    parse_character_map(model.conventions.metaspace_rules.character_map)
    own = set(model.mergeable_tokens)
    if b" " not in own:
        raise BpeError("it has no token '▁' for a space")
    if not model.fallback_ids and model.unknown_id is None:
        raise BpeError("it has neither an unknown token nor tokens for bytes")
    for byte in sorted(TEXT_BYTES.difference(model.fallback_ids)):
        if model.fallback_ids and bytes([byte]) not in own:
            raise BpeError(f"the token '<0x{byte:02X}>' is missing")


def _unused(token_id: int) -> Piece:
    return Piece(placeholder(token_id), 0, Kind.UNUSED)


def _check_names(names: Sequence[str]) -> None:
    if "" in names:
        raise BpeError(f"the token with ID {names.index('')} is empty")
    if len(ids := named_ids(names)) < len(names):
        twice = next(name for id_, name in enumerate(names) if ids[name] != id_)
        raise BpeError(f"the token {quoted(twice)} is listed twice")


def _space_runs(tokens: Sequence[bytes | None]) -> NDArray[np.int64]:
    """The length of each token that is only spaces, and 0 for the others."""
    return np.array([len(token) if token and not token.strip(b" ") else 0 for token in tokens])


def _with_merges_by_score(model: Model, metaspace: Metaspace, pieces: Sequence[Piece]) -> Model:
    """Lists one merge for each token that can form: the one whose parts are there the soonest."""
    ids, texts = model.mergeable_ids, model.mergeable_tokens
    _check_characters(model)
    splits, spaces = all_splits(texts), _space_runs(texts)
    can_form = np.bincount(splits[:, RESULT], minlength=len(ids)) > 0
    scores = np.array([pieces[id_].score for id_ in ids.tolist()])
    # Among runs of spaces with one score, leftmost first comes to the same as longest first.
    order = np.lexsort((-spaces, -scores, can_form))
    formed = [pieces[id_] for id_ in ids[order[can_form[order]]].tolist()]
    for piece in formed:
        if math.isnan(piece.score):
            raise BpeError(f"the score of {quoted(piece.text)} is not a number")
        if piece.kind != Kind.NORMAL:
            raise BpeError(f"{quoted(piece.text)} is not marked as a normal token, and yet merges")
    ranks = np.argsort(order)[splits]
    best = np.lexsort((ranks[:, :RESULT].max(axis=1), ranks[:, RESULT]))
    is_first = np.diff(ranks[best, RESULT], prepend=-1) != 0
    metaspace = replace(metaspace, equal_scores=_equal_scores(formed))
    conventions = replace(model.conventions, metaspace=metaspace)
    return replace(
        model, merges=ids[splits[best[is_first]]].astype(np.int32), conventions=conventions
    )


def _equal_scores(by_score: Sequence[Piece]) -> tuple[tuple[str, ...], ...]:
    """Leaves out the groups of only spaces, whose order already gives the same IDs."""
    groups = (tuple(piece.text for piece in group) for _, group in groupby(by_score, itemgetter(1)))
    return tuple(group for group in groups if len(group) > 1 and "".join(group).strip("▁"))


def _check_characters(model: Model) -> None:
    """SentencePiece would merge a character that has no token, and we have no ID for one."""
    texts = [token.decode() for token in model.mergeable_tokens]
    known = {*texts, *(token.text for token in model.added_tokens)}
    lacking = set("".join(texts)) - known
    for text in filterfalse(lacking.isdisjoint, texts):
        for cut in range(1, len(text)):
            if all(part in known or part in lacking for part in (text[:cut], text[cut:])):
                raise BpeError(f"{quoted(text)} holds a character that is no token itself")


def pieces_of(model: Model) -> list[Piece]:
    """Raises `BpeError` if SentencePiece's rules would give other IDs than the model's."""
    if not (metaspace := model.conventions.metaspace):
        raise BpeError(
            f"it holds only {SENTENCEPIECE.name} models, and this is {model.recipe.name}"
        )
    if metaspace.style == "metaspace" and metaspace.prefix != "never":
        raise BpeError("it would also add a space to a text that starts with one")
    if model.split not in (None, SPACE_RUNS):
        raise BpeError("it has no place for this model's split")
    if not (model.fallback_ids or metaspace.fuses_unknown):
        raise BpeError("it would make one token of several unknown characters")
    if 0 < len(model.fallback_ids) < 256:
        raise BpeError("it needs a token for every byte, or for none")
    _check_characters(model)
    scores = -model.score_places
    if not metaspace.any_split:
        scores[_order_of_listed_merges(model)] = -np.arange(len(model.mergeable_ids))
    kinds, names = dict.fromkeys(model.fallback_ids.values(), Kind.BYTE), list(model.names)
    for token in model.added_tokens:
        kinds[token.id] = _kind_of_added(model, metaspace, token)
        names[token.id] = token.text if token.special else token.text.replace(" ", "▁")
    pieces = [
        Piece(name, score, kinds.get(id_, Kind.NORMAL)) if name else _unused(id_)
        for id_, (name, score) in enumerate(zip(names, scores.astype(float).tolist(), strict=True))
    ]
    _check_names([piece.text for piece in pieces])
    return pieces


def _kind_of_added(model: Model, metaspace: Metaspace, token: AddedToken) -> Kind:
    if token.special and model.is_literal(token.id):
        return Kind.UNKNOWN if token.id == model.unknown_id else Kind.CONTROL
    is_symbol = metaspace.style == "sentencepiece" and token.normalized
    acts_alike = metaspace.prefix == "never" and {" ", "▁"}.isdisjoint(token.text)
    if token.special or token.depends_on_context or not (is_symbol or acts_alike):
        raise BpeError(f"it would treat the text around {quoted(token.text)} differently")
    return Kind.USER_DEFINED


def _order_of_listed_merges(model: Model) -> NDArray[np.intp]:
    """The tokens by falling score, if the merges are what Hugging Face makes of such scores."""
    order, merges, spaces = model.mergeable_ids.copy(), model.merges, _space_runs(model.tokens)
    # Runs of spaces that had one score stand together, by falling length of the left part.
    is_run = spaces[merges[:, RESULT]] > 0
    are_tied = (np.diff(spaces[merges[is_run, LEFT]]) <= 0).all()
    groups = np.where(is_run & are_tied, -1, merges[:, RESULT])
    is_grouped = np.count_nonzero(np.diff(groups, prepend=-2)) == len(np.unique(groups))
    splits = order[all_splits(model.mergeable_tokens)].astype(np.int32)
    if not is_grouped or len(np.setxor1d(pair_keys(splits), pair_keys(merges))):
        raise BpeError("it merges any two tokens that spell a third, and this model does not")
    places = np.flatnonzero(spaces[model.learned_ids] * are_tied)
    order[places] = order[places][np.argsort(-spaces[order[places]])]
    return order
