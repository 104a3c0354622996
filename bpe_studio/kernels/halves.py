"""Finding the two tokens that a longer one is merged from."""

from bpe_studio.kernels.arrays import Int32s
from bpe_studio.kernels.ranks import Chain, Ranks, merge_piece
from bpe_studio.kernels.runtime import kernel


@kernel
def find_halves(ranks: Ranks, chain: Chain, pieces: Int32s, halves: Int32s) -> None:
    """Merges each row of `pieces`, and where two tokens remain, puts them in `halves`."""
    count, length = pieces.shape
    for row in range(count):
        for place in range(length):
            chain.ids[place] = pieces[row, place]
        if merge_piece(ranks, chain, length) == 2:
            halves[row, 0], halves[row, 1] = chain.ids[0], chain.ids[1]
