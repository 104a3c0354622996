"""What a reader yields."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bpe_studio.batch import Batch
from bpe_studio.limits import MIB
from bpe_studio.progress import NOTHING_SKIPPED, Skipped

BLOCK_BYTES = MIB
_TINY_BYTES = 1 << 17
_MOST_JOINED = 64


class Block(NamedTuple):
    """About `BLOCK_BYTES` of documents as UTF-8, one a segment. It may hold none.

    Plain UTF-8 text is not checked: on meeting invalid bytes, call `Part.explain_bad_text`.
    """

    batch: Batch
    continues: bool = False  # the last segment goes on in the next block, from any byte
    stored_bytes: int = 0  # how much of the files on disk this block stands for
    skipped: Skipped = NOTHING_SKIPPED


def no_documents(*, stored_bytes: int = 0, skipped: Skipped = NOTHING_SKIPPED) -> Block:
    return Block(Batch.of([]), False, stored_bytes, skipped)


def cut_into_blocks(batch: Batch, skipped: Skipped) -> Iterator[Block]:
    """Blocks for a batch of any size that has no empty segment."""
    data, starts, ends = batch
    if len(data) <= 2 * BLOCK_BYTES:
        yield Block(batch, skipped=skipped)
        return
    for low in range(0, len(data), BLOCK_BYTES):
        high = low + BLOCK_BYTES
        inside = slice(np.searchsorted(ends, low, "right"), np.searchsorted(starts, high, "left"))
        piece = Batch(
            data[low:high], starts[inside].clip(min=low) - low, ends[inside].clip(max=high) - low
        )
        continues = bool((ends[inside][-1:] > high).any())
        yield Block(piece, continues, skipped=NOTHING_SKIPPED if low else skipped)


def gathered(blocks: Iterable[Block]) -> Iterator[Block]:
    """The same documents, with runs of tiny blocks joined."""
    waiting: list[Block] = []
    size = 0
    for block in blocks:
        if len(block.batch.data) >= _TINY_BYTES and waiting:
            yield _joined(waiting)
            waiting, size = [], 0
        waiting.append(block)
        size += len(block.batch.data)
        if block.continues or size >= _TINY_BYTES or len(waiting) == _MOST_JOINED:
            yield _joined(waiting)
            waiting, size = [], 0
    if waiting:
        yield _joined(waiting)


def _joined(blocks: Sequence[Block]) -> Block:
    """One block for several, of which only the last may continue."""
    if len(blocks) == 1:
        return blocks[0]
    batches = [block.batch for block in blocks]
    sizes = np.array([len(batch.data) for batch in batches], np.int64)
    shifts = np.repeat(np.cumsum(sizes) - sizes, [len(batch.starts) for batch in batches])
    data, starts, ends = (np.concatenate(arrays) for arrays in zip(*batches, strict=True))
    return Block(
        Batch(data, starts + shifts, ends + shifts),
        blocks[-1].continues,
        sum(block.stored_bytes for block in blocks),
        Skipped(
            tuple(file for block in blocks for file in block.skipped.files),
            sum(block.skipped.records for block in blocks),
        ),
    )
