"""Several tokenizers side by side: on one text, and as sets of tokens."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.analysis.display import ends_word, token_body
from bpe_studio.analysis.inputs import Tokenizers, named_tokenizers
from bpe_studio.encoding.spans import Annotation
from bpe_studio.errors import BpeError
from bpe_studio.model import Model
from bpe_studio.recipes import MARKER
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
    return Comparison(
        annotations,
        {name: places.tolist() for name, places in boundaries.items()},
        _differences([_placed(models[name].model, annotations[name]) for name in models]),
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


def _differences(placed: list[list[tuple[int, int, bytes]]]) -> list[tuple[int, int]]:
    common = set.intersection(*map(set, placed))
    odd = {token[:2] for tokens in placed for token in tokens if token not in common}
    stretches: list[tuple[int, int]] = []
    for start, end in sorted(odd):
        if stretches and start < stretches[-1][1]:
            stretches[-1] = (stretches[-1][0], max(end, stretches[-1][1]))
        else:
            stretches.append((start, end))
    return stretches


def _placed(model: Model, annotation: Annotation) -> list[tuple[int, int, bytes]]:
    """Each token's span; with its bytes where it shares a character, since spans cannot tell."""
    ids, starts, ends = (array.tolist() for array in annotation)
    placed = [(start, end, b"") for start, end in zip(starts, ends, strict=True)]
    for later in (annotation.starts[1:] < annotation.ends[:-1]).nonzero()[0].tolist():
        for index in (later, later + 1):
            placed[index] = (starts[index], ends[index], token_body(model, ids[index]))
    # A lone marker has no span of its own. It counts as a cut in the token before it.
    for before in (annotation.starts[1:] == annotation.ends[1:]).nonzero()[0].tolist():
        start, end, body = placed[before]
        placed[before] = placed[before + 1] = (start, end, body + MARKER)
    return placed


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
    added = {token.id for token in model.added_tokens}
    return {
        token_body(model, id_) + (b"\1" if ends_word(model, id_) else b"\0"): id_
        for id_, token in enumerate(model.tokens)
        if (token is not None or id_ in added) and id_ not in model.shadowed
    }
