"""Finding the tokens that encoding never produces."""

from collections.abc import Iterator

import numpy as np
import regex
from numpy.typing import NDArray

from bpe_studio.batch import TEXT_BYTES, Batch
from bpe_studio.display import token_body
from bpe_studio.encoding.encoder import Encoder
from bpe_studio.model import Model
from bpe_studio.splitting.normalizing import normalize
from bpe_studio.splitting.pipeline import Pipeline

_TOKENS_PER_CALL = 10_000


def unreachable_tokens(model: Model) -> NDArray[np.bool_]:
    """For each ID, whether it is an ordinary token that no text is encoded to.

    Merges inside a token never depend on the text around it. So a token that does not come out of
    its own bytes never does, and nor does one whose bytes can be in no piece.
    """
    unreachable = np.zeros(len(model.tokens), bool)
    always = {model.marker_id, *(token.id for token in model.added_tokens)}
    own = {token for token in model.mergeable_tokens if len(token) == 1}
    for byte, id_ in model.fallback_ids.items():
        always.add(id_)
        unreachable[id_] = byte not in TEXT_BYTES or (byte < 0x80 and bytes([byte]) in own)
    ordinary = [id_ for id_, token in enumerate(model.tokens) if token and id_ not in always]
    encoder, isolated = Encoder(model), model.recipe.spacing.isolated
    for start in range(0, len(ordinary), _TOKENS_PER_CALL):
        asked = ordinary[start : start + _TOKENS_PER_CALL]
        pieces = Batch.of([isolated(model.tokens[id_] or b"") for id_ in asked])
        ids, ends = encoder.encode_pieces(pieces)
        starts = np.append(0, ends[:-1])
        unreachable[asked] = (starts == ends) | (np.append(ids, 0)[starts] != asked)
        unreachable[list(_in_no_piece(encoder, asked))] = True
    return unreachable


def _in_no_piece(encoder: Encoder, ids: list[int]) -> Iterator[int]:
    model, pipeline = encoder.model, encoder.pipeline(specials=False)
    bodies = [token_body(model, id_) for id_ in ids]
    # Most tokens are a piece by themselves, and need no closer look.
    pieces = set(pipeline.pieces(pipeline.prepare(Batch.of(bodies))).segments())
    splits = [Pipeline(split) for split in (*model.conventions.presplits, model.split)]
    dropped = model.split and model.split.dropped
    cut_out = [
        token.text for token in model.added_tokens if not (token.special or token.single_word)
    ]
    for id_, body in zip(ids, bodies, strict=True):
        if body in pieces:
            continue
        text = body.decode(errors="surrogateescape")
        # Every part of a normalized text is normalized too.
        if (
            normalize(text, model.conventions.normalizers) != text
            or (dropped and regex.search(dropped, text))
            or any(added in text for added in cut_out)
            or any(split.last_cut(body) is not None for split in splits)
        ):
            yield id_
