"""Encoding with a split whose pieces span words.

Such pieces are nearly all distinct, so caching them gains nothing. But merges apply in order, and
the early ones never join two words. So words are encoded with just those, through the cache, and
only the later merges are applied to each piece's IDs.
"""

from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from bpe_studio.encoding.workspace import new_chain
from bpe_studio.kernels.arrays import Int64s
from bpe_studio.kernels.phrases import merge_words
from bpe_studio.kernels.ranks import Ranks
from bpe_studio.model import Model
from bpe_studio.splitting.splits import Split

WORD_EDGES = Split(r"[\s\S](?:[^ ]|(?<![\p{L}\p{M}]) )*")
"""Cuts before each space that follows a letter."""

_PIECES_AT_ONCE = 64
_ENDS_IN_LETTER = regex.compile(r"[\p{L}\p{M}\udc80-\udcff]\Z")
"""Stray bytes count, since they may be the end of a letter."""


def merges_within_words(model: Model) -> int:
    """How many of the first merges could never join a letter to the space after it."""
    starts_with_space = np.array([bool(token and token[0] == ord(" ")) for token in model.tokens])
    for row in np.flatnonzero(starts_with_space[model.merges[:, 1]]).tolist():
        left = model.tokens[model.merges[row, 0]] or b""
        if _ENDS_IN_LETTER.search(left.decode(errors="surrogateescape")):
            return row
    return len(model.merges)


def joined_words(ranks: Ranks, ids: NDArray[Any], ends: Int64s) -> NDArray[Any]:
    """Applies the remaining merges to each piece, and updates `ends`, where each one's IDs end."""
    longest = int(np.diff(ends, prepend=0).max(initial=0))
    wide = ids.astype(np.uint32, copy=False)
    merge_words(ranks, new_chain(longest + 1024, pieces=_PIECES_AT_ONCE), wide, ends)
    return wide[: ends[-1] if len(ends) else 0].astype(ids.dtype, copy=False)
