"""What a reader yields."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bpe_studio.batch import Batch
from bpe_studio.limits import MIB

BLOCK_BYTES = MIB


@dataclass(frozen=True)
class Skipped:
    """Files that were passed over, each with the reason, and the number of blank records."""

    files: tuple[tuple[Path, str], ...] = ()
    records: int = 0

    def __add__(self, other: "Skipped") -> "Skipped":
        return Skipped(self.files + other.files, self.records + other.records)


class Block(NamedTuple):
    """About `BLOCK_BYTES` of documents as UTF-8, one a segment. It may hold none.

    Plain UTF-8 text is not checked: on meeting invalid bytes, call `Part.explain_bad_text`.
    """

    batch: Batch
    continues: bool = False  # the last segment goes on in the next block, from any byte
    stored_bytes: int = 0  # how much of the files on disk this block stands for
    skipped: Skipped = Skipped()


def no_documents(stored_bytes: int = 0, skipped: Skipped | None = None) -> Block:
    return Block(Batch.of([]), False, stored_bytes, skipped or Skipped())


def joined(blocks: Sequence[Block]) -> Block:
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
