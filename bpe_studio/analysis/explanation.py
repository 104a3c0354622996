"""Why a word splits as it does: the merges that built its tokens."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from bpe_studio.analysis.inputs import checked_tokenizer
from bpe_studio.batch import utf8
from bpe_studio.display import readable, token_body, token_text
from bpe_studio.encoding.spans import Annotation
from bpe_studio.errors import BpeError, whole_number
from bpe_studio.model import Model
from bpe_studio.tokenizer import Tokenizer

LONGEST_TRACED = 2048
"""Bytes. A longer token would have more merges than anyone can read."""
_WORD_REACH = 16
"""Tokens on each side of a position: scripts without spaces have very long words."""


@dataclass(frozen=True)
class Node:
    """A token, and how it came about."""

    id: int
    text: str
    rank: int | None = None
    """Of the merge that made it. The first merge learned has rank 1."""
    count: int | None = None
    """How often training saw it, if that is known."""
    parts: tuple["Node", ...] = ()
    """The two tokens that the merge joined."""
    candidates: tuple["Node", ...] = ()
    """For `longest-match`: all tokens that fit at this place, from this one to the shortest."""
    note: str = ""
    """Why a token has no parts, where that is not plain."""


@dataclass(frozen=True)
class Explanation:
    text: str
    tokens: tuple[Node, ...]
    """The final tokens, each the root of its tree."""
    merges: tuple[Node, ...]
    """Every merge in those trees, in the order that encoding applied them."""


def explain(
    tokenizer: Tokenizer, text: str, *, position: int | None = None, specials: bool = False
) -> Explanation:
    """How `text` becomes its tokens; or only the word at character number `position`."""
    annotation = checked_tokenizer(tokenizer).annotate(text, specials=specials)
    if position is None:
        return _explain_tokens(tokenizer, text, annotation, range(len(annotation.ids)))
    position = whole_number("position", position, least=0)
    if position >= len(text):
        raise BpeError(f"position {position} is outside the text, whose length is {len(text)}")
    return explain_word(tokenizer, text, annotation, position)


def explain_word(
    tokenizer: Tokenizer, text: str, annotation: Annotation, position: int
) -> Explanation:
    """The word at a position of a text already annotated; no tokens if it was dropped there."""
    ids, starts, ends = annotation
    first = int(np.searchsorted(ends, ends.dtype.type(position), "right"))
    if first == len(ids) or starts[first] > position:
        return Explanation(text[position : position + 1], (), ())

    spacing = tokenizer.model.recipe.spacing

    def joins_previous(index: int) -> bool:
        start, end, previous_end = int(starts[index]), int(ends[index]), int(ends[index - 1])
        if start < previous_end or start == end:  # One character in two tokens, or a lone marker.
            return True
        return start == previous_end and spacing.is_within_word(text[start - 1 : start + 1])

    start, stop = first, first + 1
    while start > max(first - _WORD_REACH, 0) and joins_previous(start):
        start -= 1
    while stop < min(first + _WORD_REACH, len(ids)) and joins_previous(stop):
        stop += 1
    word = text[starts[start] : ends[stop - 1]]
    return _explain_tokens(tokenizer, word, annotation, range(start, stop), int(starts[start]))


def _explain_tokens(
    tokenizer: Tokenizer, text: str, annotation: Annotation, indices: range, offset: int = 0
) -> Explanation:
    model = tokenizer.model
    tokens, merges = [], []
    for index in indices:
        token_id = int(annotation.ids[index])
        spanned = text[annotation.starts[index] - offset : annotation.ends[index] - offset]
        if token_id == model.unknown_id and spanned != model.names[token_id]:
            note = "unknown: training never saw this character"
            tokens.append(Node(token_id, readable(utf8(spanned)), note=note))
        else:
            token, its_merges = _build(tokenizer, token_id)
            tokens.append(token)
            merges.append([(merge.rank, merge) for merge in its_merges])
    in_order = heapq.merge(*merges, key=itemgetter(0))
    return Explanation(text, tuple(tokens), tuple(merge for _, merge in in_order))


def _build(tokenizer: Tokenizer, token_id: int) -> tuple[Node, Sequence[Node]]:
    """A token's tree, and its merges in order."""
    model = tokenizer.model
    text = token_text(model, token_id)
    if model.is_literal(token_id):
        return Node(token_id, text, note="matched as it is written, before any merge"), ()
    if token_id in model.shadowed and model.fallback_ids:
        return Node(token_id, text, note="a byte of a character that has no token"), ()
    if len(token_body(model, token_id)) > LONGEST_TRACED:
        return Node(token_id, text, note="too long to take apart"), ()
    if model.is_longest_match:
        candidates = tuple(_candidates(tokenizer, token_id))
        return Node(token_id, text, count=candidates[0].count, candidates=candidates), ()
    piece = model.recipe.spacing.isolated(model.tokens[token_id] or b"")
    starting = tokenizer.encoder.starting_ids(piece)
    nodes = {place: Node(id_, token_text(model, id_)) for place, id_ in enumerate(starting)}
    following = list(range(1, len(starting) + 1))
    merges = []
    for rank, place, result in tokenizer.encoder.trace(piece):
        right = following[place]
        parts = (nodes[place], nodes.pop(right))
        is_listed = model.applied_merges is model.merges
        step = rank if is_listed else int(np.argmax(model.mergeable_ids == result))
        nodes[place] = Node(result, token_text(model, result), step + 1, _count(model, step), parts)
        following[place] = following[right]
        merges.append(nodes[place])
    if nodes and nodes[0].id == token_id:
        return nodes[0], merges
    is_marker = token_id == model.marker_id
    return Node(token_id, text, note="" if is_marker else "looked up whole, without merges"), ()


def _candidates(tokenizer: Tokenizer, token_id: int) -> Iterator[Node]:
    # The winner was the longest match, so the others are the tokens that it starts with.
    model = tokenizer.model
    rest = token_body(model, token_id)
    while rest:
        candidate = tokenizer.encode_bytes(rest)[0]
        steps = np.flatnonzero(model.learned_ids == candidate)
        count = _count(model, int(steps[0])) if len(steps) else None
        yield Node(candidate, token_text(model, candidate), count=count)
        rest = token_body(model, candidate)[:-1]


def _count(model: Model, step: int) -> int | None:
    if model.history is None or step >= len(model.history.counts):
        return None
    return int(model.history.counts[step]) or None
