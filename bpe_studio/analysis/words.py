"""The corpus's most frequent pieces, as a model splits them."""

from typing import NamedTuple

import numpy as np

from bpe_studio.batch import Batch, utf8
from bpe_studio.tokenizer import Tokenizer


class WordRow(NamedTuple):
    piece: str
    occurrences: int
    ids: list[int]


def word_rows(tokenizer: Tokenizer) -> list[WordRow]:
    """By count and then by name. Empty for a model that was saved without its words."""
    history = tokenizer.model.history
    if history is None or not history.words:
        return []
    pieces = Batch.of([utf8(piece) for piece, _ in history.words])
    ids, token_ends = tokenizer.encoder.encode_pieces(pieces)
    flat, bounds = ids.tolist(), np.append(0, token_ends).tolist()
    return [
        WordRow(piece, count, flat[bounds[row] : bounds[row + 1]])
        for row, (piece, count) in enumerate(history.words)
    ]
