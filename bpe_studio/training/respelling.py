"""The corpus's pieces, spelled in the tokens of one size of a model after another.

Encoding all the pieces is most of what it costs to look into the merge loop at a new size. But
a few tokens more or fewer can change only the pieces that hold those tokens' bytes.
"""

import numpy as np

from bpe_studio.batch import Batch
from bpe_studio.counting.counts import PieceCounts
from bpe_studio.encoding.encoder import Encoder
from bpe_studio.kernels.arrays import Bytes, Int64s, UInt32s, read_only
from bpe_studio.kernels.cells import NOTHING, Spelled
from bpe_studio.kernels.utf8 import NO_TOKEN, Alphabet
from bpe_studio.progress import Steps
from bpe_studio.training.symbols import Symbols

_MOST_DIFFERING = 16
"""Each token takes a pass over the pieces, so past this many it is quicker to encode them all."""


class Respeller:
    """Keeps the last spelling by age, since IDs may move from one size to the next."""

    def __init__(self, counts: PieceCounts) -> None:
        self._counts = counts
        self._texts: list[bytes] = []
        self._ages: UInt32s = np.empty(0, np.uint32)
        self._lengths: Int64s = np.empty(0, np.int64)

    def spelled_pieces(self, symbols: Symbols) -> Steps[tuple[Spelled, Alphabet, Int64s]]:
        """What `Symbols.spelled_pieces` gives for a model that is being extended."""
        if (rows := self._rows_that_may_change(symbols)) is None:
            pieces, alphabet, self._lengths = yield from symbols.spelled_pieces()
            self._ages = alphabet.tokens[pieces.units].astype(np.uint32)
        else:
            self._encode_again(rows, symbols)
        self._texts = symbols.texts
        offsets, counts = np.append(0, np.cumsum(self._lengths)), self._counts.counts
        pieces = Spelled(read_only(self._ages), offsets, counts, np.empty(len(counts), np.int64))
        as_they_are = np.arange(len(symbols.ids), dtype=np.int32)
        return pieces, Alphabet(as_they_are, False, NO_TOKEN, NO_TOKEN), self._lengths

    def _rows_that_may_change(self, symbols: Symbols) -> Int64s | None:
        """None if the last spelling is of no use."""
        fewer, more = sorted((self._texts, symbols.texts), key=len)
        if not fewer or len(more) - len(fewer) > _MOST_DIFFERING or more[: len(fewer)] != fewer:
            return None
        counts, marker = self._counts, symbols.plan.recipe.spacing.marker
        may_change = np.zeros(len(counts), bool)
        for text in more[len(fewer) :]:
            places = _places_of(text.removesuffix(marker), counts.data[: counts.offsets[-1]])
            may_change[np.searchsorted(counts.offsets, places, side="right") - 1] = True
        return np.flatnonzero(may_change)

    def _encode_again(self, rows: Int64s, symbols: Symbols) -> None:
        counts, model = self._counts, symbols.plan.start
        pieces = Batch(counts.data, counts.offsets[rows], counts.offsets[rows + 1])
        ids, ends = Encoder(model).encode_pieces(pieces)
        age_by_id = np.full(len(model.tokens), NOTHING, np.uint32)
        age_by_id[symbols.ids[1:]] = np.arange(1, len(symbols.ids))

        stays = np.ones(len(counts), bool)
        stays[rows] = False
        lengths = self._lengths.copy()
        lengths[rows] = np.diff(ends, prepend=0)
        ages, is_kept = np.empty(lengths.sum(), np.uint32), np.repeat(stays, lengths)
        ages[is_kept] = self._ages[np.repeat(stays, self._lengths)]
        ages[~is_kept] = age_by_id[ids]
        self._ages, self._lengths = ages, lengths


def _places_of(text: bytes, data: Bytes) -> Int64s:
    places = np.flatnonzero(data[: max(len(data) - len(text) + 1, 0)] == text[0])
    for offset, byte in enumerate(text[1:], 1):
        places = places[data[places + offset] == byte]
    return places
