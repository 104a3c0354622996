"""Making and growing the table of pieces, which kernels cannot do for themselves."""

import numpy as np

from bpe_studio import limits
from bpe_studio.errors import BpeError
from bpe_studio.kernels.arrays import PADDING, aligned_zeros, grown
from bpe_studio.kernels.pieces import (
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

_FIRST_SLOTS = 1 << 13
_GROW_SLOWLY_FROM = 1 << 19


def new_table() -> PieceTable:
    return PieceTable(
        aligned_zeros(_FIRST_SLOTS * SLOT_WORDS, np.int64),
        np.empty(1 << 16, np.uint8),
        np.zeros(TABLE_FIELDS, np.int64),
        new_scratch(),
    )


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
        rehash(table.slots, slots)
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
