"""The merges that a vocabulary implies when, as in tiktoken, its IDs are the order of merging.

tiktoken joins any two neighbours that spell a token. But wherever a token forms, its bytes have
been merged just as they would be alone. So it has one merge at most: the two parts that remain when
its bytes are merged with only shorter tokens known. With ranks `bc` < `ab` < `abc`, the bytes of
`abc` become `a`, `bc`, and `ab` + `c` never happens.
"""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from bpe_studio.encoding.workspace import new_chain
from bpe_studio.formats.vocabulary import longer_ids
from bpe_studio.kernels.halves import find_halves
from bpe_studio.kernels.rank_table import RankTableBuilder
from bpe_studio.kernels.ranks import Ranks
from bpe_studio.limits import HIGHEST_ID
from bpe_studio.recipes.naming import Tokens

# Two IDs that no token has.
_NO_PART, _MISSING_BYTE = HIGHEST_ID + 1, HIGHEST_ID + 2


def merges_from_ranks(tokens: Tokens) -> NDArray[np.int32]:
    results = longer_ids(tokens)
    byte_ids = np.full(256, _MISSING_BYTE, np.int32)
    by_length: defaultdict[int, dict[int, bytes]] = defaultdict(dict)
    for token_id, token in enumerate(tokens):
        if token:
            by_length[len(token)][token_id] = token
    for token_id, token in by_length.pop(1, {}).items():
        byte_ids[token[0]] = token_id

    lefts, rights = np.full((2, len(results)), _NO_PART, np.int32)
    known = RankTableBuilder(len(results))
    chain = new_chain(max(by_length, default=0))
    for length, group in sorted(by_length.items()):
        pieces = byte_ids[np.frombuffer(b"".join(group.values()), np.uint8)].reshape(-1, length)
        halves = np.full((len(group), 2), _NO_PART, np.int32)
        find_halves(Ranks(known.table, results, known.table, results), chain, pieces, halves)
        halves[(halves == _MISSING_BYTE).any(axis=1)] = _NO_PART
        rows = np.searchsorted(results, list(group))
        lefts[rows], rights[rows] = halves.T
        known.add(lefts[rows], rights[rows], rows)
    return np.column_stack([lefts, rights, results]).compress(lefts != _NO_PART, axis=0)
