"""What a reader yields."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bpe_studio.batch import Batch
from bpe_studio.limits import MIB
from bpe_studio.progress import NOTHING_SKIPPED, Skipped

BLOCK_BYTES = MIB
_TINY_BYTES = 1 << 17
_MOST_JOINED = 64


@dataclass(frozen=True)
class Tally:
    """What has been read. Tallies add up, in any order."""

    documents: int = 0
    text_bytes: int = 0
    fields: tuple[str, ...] = ()

    def __add__(self, other: "Tally") -> "Tally":
        fields = self.fields or other.fields
        if other.fields and other.fields != fields:
            fields = tuple(sorted({*fields, *other.fields}))
        return Tally(self.documents + other.documents, self.text_bytes + other.text_bytes, fields)


class Block(NamedTuple):
    """About `BLOCK_BYTES` of documents as UTF-8, one a segment. It may hold none.

    Text and JSON in UTF-8 are not checked: on meeting invalid bytes, call `Part.explain_bad_text`.
    """

    batch: Batch
    continues: bool = False  # the last segment goes on in the next block, from any byte
    stored_bytes: int = 0  # how much of the files on disk this block stands for
    skipped: Skipped = NOTHING_SKIPPED
    fields: tuple[str, ...] = ()  # where the text of its records came from
    ends_at_cut: bool = False  # the last segment ends a part, and its document goes on in the next

    @property
    def tally(self) -> Tally:
        """A document is counted in the block in which it ends."""
        documents = len(self.batch.starts) - self.continues - self.ends_at_cut
        return Tally(documents, self.batch.text_bytes, self.fields)


def no_documents(*, stored_bytes: int = 0, skipped: Skipped = NOTHING_SKIPPED) -> Block:
    return Block(Batch.of([]), False, stored_bytes, skipped)


def record_blocks(batch: Batch, fields: tuple[str, ...]) -> Iterator[Block]:
    """Blocks for a batch of any size with a segment for each record. Empty ones are skipped."""
    data, starts, ends = batch
    filled = ends > starts
    skipped = Skipped(records=len(starts) - int(filled.sum()))
    starts, ends = starts[filled], ends[filled]
    if len(data) <= 2 * BLOCK_BYTES:
        yield Block(Batch(data, starts, ends), skipped=skipped, fields=fields)
        return
    for low in range(0, len(data), BLOCK_BYTES):
        high = low + BLOCK_BYTES
        inside = slice(np.searchsorted(ends, low, "right"), np.searchsorted(starts, high, "left"))
        piece = Batch(
            data[low:high], starts[inside].clip(min=low) - low, ends[inside].clip(max=high) - low
        )
        continues = bool((ends[inside][-1:] > high).any())
        yield Block(piece, continues, skipped=NOTHING_SKIPPED if low else skipped, fields=fields)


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
        sum((Tally(fields=block.fields) for block in blocks), Tally()).fields,
    )
