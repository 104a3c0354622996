"""Tokens encoded on their own.

Merges inside a token never depend on the text around it. So encoding a token's own bytes shows how
it is built wherever it occurs, and a token that does not come out then never does.
"""

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import Batch
from bpe_studio.display import ends_word, token_body
from bpe_studio.encoding.encoder import Encoder
from bpe_studio.model import Model

_FENCE = b"\t"
"""Keeps the marker from a token that lacks one. No word holds it, so it merges with nothing."""
_TOKENS_PER_CALL = 10_000


def isolated_piece(model: Model, token_id: int) -> bytes:
    """A piece whose encoding starts with this token, if any text's does."""
    body = token_body(model, token_id)
    fenced = model.recipe.marker is not None and not ends_word(model, token_id)
    return body + _FENCE if fenced else body


def unreachable_tokens(model: Model) -> NDArray[np.bool_]:
    """For each ID, whether it is an ordinary token that encoding never produces."""
    unreachable = np.zeros(len(model.tokens), bool)
    always = {model.marker_id, *(token.id for token in model.added_tokens)}
    ordinary = [id_ for id_, token in enumerate(model.tokens) if token and id_ not in always]
    encoder = Encoder(model)
    for start in range(0, len(ordinary), _TOKENS_PER_CALL):
        asked = ordinary[start : start + _TOKENS_PER_CALL]
        ids, ends = encoder.encode_pieces(Batch.of([isolated_piece(model, id_) for id_ in asked]))
        starts = np.append(0, ends[:-1])
        unreachable[asked] = (starts == ends) | (np.append(ids, 0)[starts] != asked)
    if model.recipe.marker is not None:
        for id_ in ordinary:
            text = token_body(model, id_).decode(errors="replace")
            unreachable[id_] |= text.split() != [text]
    return unreachable
