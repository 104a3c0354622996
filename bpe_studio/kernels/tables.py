"""Making and growing the table of pieces, which kernels cannot do for themselves."""

import numpy as np

from bpe_studio import limits
from bpe_studio.errors import BpeError
from bpe_studio.kernels.arrays import PADDING, aligned_zeros, grown
from bpe_studio.kernels.pieces import (
    SEED,
    SLOT_WORDS,
    TABLE_FIELDS,
    USED_SLOTS,
    USED_TEXT,
    WANTED_BYTES,
    PieceTable,
    new_scratch,
    rehash,
    slots_suffice,
)
from bpe_studio.kernels.scan import PIECES, Window

COUNTING_SEED, ENCODING_SEED = -0x5A3C_96E1_0F87_4B2D, 0x2C9F_B3E5_71D8_46A3
"""Counters share a seed, since adding two tables up in the same order is fastest."""

_MOST_EXPECTED = 500_000
_FIRST_SLOTS = 1 << 13
_GROW_SLOWLY_FROM = 1 << 19


def new_table(seed: int) -> PieceTable:
    state = np.zeros(TABLE_FIELDS, np.int64)
    state[SEED] = seed
    slots = aligned_zeros(_FIRST_SLOTS * SLOT_WORDS, np.int64)
    return PieceTable(slots, np.empty(1 << 16, np.uint8), state, new_scratch())


def expected_pieces(text_bytes: int) -> int:
    """A little more than the distinct pieces of so much ordinary text, by Heaps' law.

    Making room for them at once, and not step by step, made counting 12% faster.
    """
    return min(int(10 * text_bytes**0.62), _MOST_EXPECTED)


def with_room(table: PieceTable, *, more_pieces: int = 0) -> PieceTable:
    """The table, grown for the group that a kernel last had no room for."""
    used_text, wanted = int(table.state[USED_TEXT]), int(table.state[WANTED_BYTES])
    check_distinct_bytes(used_text)
    text = grown(table.text, used_text + wanted + PADDING, keep=used_text)
    size = len(table.slots) // SLOT_WORDS
    while not slots_suffice(size, int(table.state[USED_SLOTS]) + more_pieces):
        size *= 4 if size < _GROW_SLOWLY_FROM else 2
    slots = table.slots
    if size * SLOT_WORDS > len(slots):
        slots = aligned_zeros(size * SLOT_WORDS, np.int64)
        rehash(table.slots, slots, int(table.state[SEED]))
    return table._replace(slots=slots, text=text)


def check_distinct_bytes(size: int) -> None:
    if size > limits.DISTINCT_PIECE_BYTES:
        raise BpeError(
            f"the distinct pieces are over the limit of {limits.DISTINCT_PIECE_BYTES:,} bytes: "
            "train on a sample of the corpus, or choose a split that makes shorter pieces"
        )


def check_piece_bytes(size: int) -> None:
    if size > limits.PIECE_BYTES:
        raise BpeError(
            f"one piece of the text is over the limit of {limits.PIECE_BYTES >> 20} MiB: "
            "break the text into lines or words, or choose a split that cuts it"
        )


def check_window(window: Window) -> None:
    pieces = window.cursor[PIECES]
    check_piece_bytes(int((window.ends[:pieces] - window.starts[:pieces]).max()))
