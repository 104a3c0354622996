"""Telling a user whose corpus does not fit in memory how large a sample would."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from bpe_studio import limits
from bpe_studio.errors import BpeError
from bpe_studio.sizes import byte_size

MEMORY_ADVICE = "train on a sample of the corpus, use fewer threads, or close other programs"

_BYTES_PER_PIECE = 160
_BYTES_PER_PIECE_BYTE = 17
"""What a run takes at its peak for a distinct piece, and for each of its bytes, times 1.5."""
_MOST_OF_THE_REFUSED = 0.7
"""A sample must take clearly less memory than the run that was just refused."""
_MORE_VARIED = 2.5
"""A sample from all over a corpus may have this many times the pieces of an equally long start."""
_NEVER_REFUSED = 24 * limits.MIB
"""A run that takes no more than this has no array so large that free memory is checked for it."""


class SampleNeeded(BpeError):
    """A refusal that says how large a sample would fit."""


class Footprint(NamedTuple):
    """So much text had so many distinct pieces, with so many bytes."""

    text_bytes: int
    pieces: int
    piece_bytes: int

    @classmethod
    def total(cls, several: Iterable["Footprint"]) -> "Footprint":
        return cls(*map(sum, zip(cls(0, 0, 0), *several, strict=True)))

    @property
    def memory(self) -> int:
        return self.pieces * _BYTES_PER_PIECE + self.piece_bytes * _BYTES_PER_PIECE_BYTE

    def text_for(self, memory_fraction: float) -> int:
        """The bytes of a sample that takes at most this fraction of the memory.

        Distinct pieces grow as a power of the text (Heaps' law): from 0.55 for code, where few
        are new, to 1 where all are. The power here is a little lower, so the sample errs small.
        """
        novelty = min(self.piece_bytes / max(self.text_bytes, 1), 1)
        power = 0.5 + 0.4 * math.sqrt(novelty)
        return int(self.text_bytes * memory_fraction ** (1 / power))


@contextmanager
def sample_advice(
    footprint: Callable[[], Footprint], *, is_partial: bool = False
) -> Iterator[None]:
    """With `is_partial`, only the corpus's start has been read, and the rest may be more varied."""
    spare = limits.spare_memory()
    usable = max(spare, min((spare + limits.MEMORY_RESERVE) // 2, _NEVER_REFUSED))
    try:
        yield
    except MemoryError as error:
        read = footprint()
        expected = max(read.memory, 1) * (_MORE_VARIED if is_partial else 1)
        sample = read.text_for(min(usable / expected, _MOST_OF_THE_REFUSED))
        if sample < 1000:
            raise limits.memory_refusal(error, MEMORY_ADVICE) from None
        rounded = sample - sample % 10 ** (len(str(sample)) - 2)  # Down, to two digits.
        advice = (
            f"the {byte_size(read.text_bytes)} of text read so far would take about "
            f"{byte_size(max(read.memory, spare) + limits.MEMORY_RESERVE)}; "
            f"a sample of {byte_size(rounded)} in all would fit"
        )
        raise SampleNeeded(str(limits.memory_refusal(error, advice))) from None


@contextmanager
def phrase_sample_advice() -> Iterator[None]:
    """Where only the phrases do not fit, the words can still be learned from all the text."""
    try:
        yield
    except SampleNeeded as refusal:
        raise BpeError(f"{refusal}. Only the phrases need it: give it as phrase_sample") from None
