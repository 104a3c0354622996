"""Several tokenizers side by side: on one text, and as sets of tokens."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.analysis.inputs import Tokenizers, named_tokenizers
from bpe_studio.display import ends_word, token_body
from bpe_studio.encoding.spans import Annotation
from bpe_studio.errors import BpeError
from bpe_studio.model import Model
from bpe_studio.recipes.layouts import TokenKind
from bpe_studio.tokenizer import Tokenizer


class Overlap(NamedTuple):
    """Tokens are the same if their bytes are, and both or neither end with a marker."""

    shared: dict[str, list[int]]
    """The tokens that all models have, as each model's IDs, in the first model's order."""
    only: dict[str, list[int]]
    """The IDs of each model's tokens that no other has."""


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Each dictionary is by model name. Places in the text count code points."""

    annotations: dict[str, Annotation]
    """The IDs and their spans."""
    boundaries: dict[str, list[int]]
    """Where this model cuts the text and some other does not."""
    differences: list[tuple[int, int]]
    """The shortest stretches that are not cut alike, counting cuts inside a character too."""
    shared: dict[str, list[int]]
    only: dict[str, list[int]]

    def __repr__(self) -> str:
        return f"Comparison(token_counts={self.token_counts}, differences={self.differences})"

    @property
    def token_counts(self) -> dict[str, int]:
        return {name: len(annotation.ids) for name, annotation in self.annotations.items()}

    def ids_in(self, start: int, end: int) -> dict[str, list[int]]:
        """Each model's tokens for one of the `differences`."""
        found = {}
        for name, (ids, _, ends) in self.annotations.items():
            first, stop = np.searchsorted(ends, np.array([start, end], ends.dtype), "right")
            found[name] = ids[first:stop].tolist()
        return found


def compare(tokenizers: Tokenizers, text: str = "", *, specials: bool = False) -> Comparison:
    """Compares two or more tokenizers. A mapping gives them names."""
    models = named_tokenizers(tokenizers)
    if len(models) < 2:
        raise BpeError("comparing takes two or more tokenizers")
    annotations = {name: one.annotate(text, specials=specials) for name, one in models.items()}
    boundaries = own_boundaries(annotations, len(text))
    bodies = {b"": 0}
    placed = [_placed(models[name].model, annotations[name], bodies) for name in models]
    return Comparison(
        annotations,
        {name: places.tolist() for name, places in boundaries.items()},
        _differences(placed, len(text)),
        *overlap(models),
    )


def own_boundaries(
    annotations: Mapping[str, Annotation], length: int
) -> dict[str, NDArray[np.intp]]:
    """For each model, the places between two characters where it cuts and another does not."""
    cuts = np.zeros((len(annotations), length + 1), bool)
    for row, (_, starts, ends) in zip(cuts, annotations.values(), strict=True):
        # Where two tokens share a character, each one's span reaches into the other.
        apart = starts[1:] >= ends[:-1]
        for places in (starts[:1], starts[1:][apart], ends[:-1][apart], ends[-1:]):
            row[places] = True
    cuts &= ~cuts.all(axis=0)
    return {name: np.flatnonzero(row) for name, row in zip(annotations, cuts, strict=True)}


def _differences(placed: list[NDArray[np.int64]], length: int) -> list[tuple[int, int]]:
    """Joins the overlapping spans of the tokens that some model does not have in that place."""
    starts, ends, labels = np.concatenate(placed, axis=1)
    spans, span_numbers = np.unique(starts * (length + 1) + ends, return_inverse=True)
    distinct, numbers = np.unique(labels * len(spans) + span_numbers, return_inverse=True)
    held = np.zeros((len(placed), len(distinct)), bool)
    held[np.repeat(range(len(placed)), [one.shape[1] for one in placed]), numbers] = True
    is_odd = np.zeros(len(spans), bool)
    is_odd[distinct[~held.all(axis=0)] % len(spans)] = True
    starts, ends = np.divmod(spans[is_odd], length + 1)
    reach = np.maximum.accumulate(ends)
    is_first = np.ones(len(starts), bool)
    is_first[1:] = starts[1:] >= reach[:-1]
    return list(zip(starts[is_first].tolist(), reach[np.roll(is_first, -1)].tolist(), strict=True))


def _placed(model: Model, annotation: Annotation, bodies: dict[bytes, int]) -> NDArray[np.int64]:
    """Rows of starts, ends and labels. A label tells what a span cannot.

    That is the bytes of a token that shares a character, as numbered in `bodies` for all models,
    and whether a lone marker follows.
    """
    ids, starts, ends = annotation
    shares = np.zeros(len(ids), bool)
    shares[1:] = starts[1:] < ends[:-1]
    shares[:-1] |= shares[1:]
    labels = np.zeros(len(model.tokens), np.int64)
    for id_ in np.unique(ids[shares]).tolist():
        labels[id_] = 2 * bodies.setdefault(token_body(model, id_), len(bodies))
    placed = np.array([starts, ends, labels[ids] * shares], np.int64)
    # A lone marker has no span of its own. It counts as a cut in the token before it.
    before = np.flatnonzero(starts[1:] == ends[1:])
    placed[2, before] += 1
    return np.delete(placed, before + 1, axis=1)


def overlap(models: Mapping[str, Tokenizer]) -> Overlap:
    vocabularies = {name: _ids_by_token(one.model) for name, one in models.items()}
    holders: Counter[bytes] = Counter(token for ids in vocabularies.values() for token in ids)
    everywhere = [token for token, count in holders.items() if count == len(models)]
    return Overlap(
        shared={name: [ids[token] for token in everywhere] for name, ids in vocabularies.items()},
        only={
            name: [id_ for token, id_ in ids.items() if holders[token] == 1]
            for name, ids in vocabularies.items()
        },
    )


def _ids_by_token(model: Model) -> dict[bytes, int]:
    """Keyed by a token's bytes, and then one that tells whether it ends a word."""
    ids: dict[bytes, int] = {}
    for id_ in np.flatnonzero(model.kinds != TokenKind.UNUSED).tolist():
        key = token_body(model, id_) + (b"\1" if ends_word(model, id_) else b"\0")
        if key in ids and model.fallback_ids:  # `<0x41>` and `A` are two tokens.
            ids[key + b"\2"] = id_ if id_ in model.shadowed else ids[key]
        if key not in ids or id_ not in model.shadowed:
            ids[key] = id_
    return ids
