"""Where in a text each of its tokens lies."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import Batch, utf8
from bpe_studio.encoding.encoder import Encoder
from bpe_studio.kernels.arrays import Int32s, Int64s, read_only
from bpe_studio.kernels.decode import UNKNOWN_LENGTH, place_tokens, to_characters


class Annotation(NamedTuple):
    """Each token's ID and its span in code points. Text that is in no span was dropped."""

    ids: NDArray[Any]
    starts: Int64s
    ends: Int64s


class Annotator:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    def annotate(self, text: str, specials: bool) -> Annotation:
        encoder, batch = self._encoder, Batch.whole(utf8(text))
        pipeline = encoder.pipeline(specials)
        chunk = pipeline.prepare(batch)
        ids, token_ends, _ = encoder.encode_segments(chunk.text, pipeline.scanner)
        # Without a dropping split, pieces lie end to end, and the segments serve as well.
        pieces = pipeline.pieces(chunk) if pipeline.scanner.drops else chunk.text
        starts, ends = (np.empty(len(ids), np.int64) for _ in range(2))
        wide_ids = read_only(ids.astype(np.uint32, copy=False))
        place_tokens(
            pieces.for_kernels(), encoder.rules.alphabet, self._lengths, wide_ids, starts, ends
        )
        literals = chunk.literals
        if len(literals.ids):
            at = np.concatenate([[0], token_ends])[
                np.searchsorted(chunk.text.starts, literals.starts)
            ]
            ids = np.insert(ids, at, literals.ids)
            starts, ends = (
                np.insert(starts, at, literals.starts),
                np.insert(ends, at, literals.ends),
            )
        for edits in reversed(chunk.edits):
            starts, ends = (
                edits.backward(starts, to_start=True),
                edits.backward(ends, to_start=False),
            )
        if len(batch.data) != len(text):
            to_characters(read_only(batch.data), starts, True)
            to_characters(read_only(batch.data), ends, False)
        return Annotation(ids, starts, ends)

    @cached_property
    def _lengths(self) -> Int32s:
        """By ID: how many bytes of the text the token stands for."""
        model = self._encoder.model
        lengths = model.byte_lengths.copy()
        lengths[model.recipe.spacing.marked(model.tokens)] -= 1
        if model.unknown_id is not None:
            lengths[model.unknown_id] = UNKNOWN_LENGTH
        return lengths
