"""Telling a user whose corpus does not fit in memory how large a sample would."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from bpe_studio import limits
from bpe_studio.errors import BpeError
from bpe_studio.sizes import byte_size

MEMORY_ADVICE = "train on a sample of the corpus, use fewer threads, or close other programs"

_BYTES_PER_PIECE = 250
_BYTES_PER_PIECE_BYTE = 25
"""What counting and merging take at their peak for each distinct piece, and each of its bytes."""
_NEVER_REFUSED = 32 * limits.MIB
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


@contextmanager
def sample_advice(footprint: Callable[[], Footprint]) -> Iterator[None]:
    spare = limits.spare_memory()
    usable = max(spare, min((spare + limits.MEMORY_RESERVE) // 2, _NEVER_REFUSED))
    try:
        yield
    except MemoryError as error:
        text_bytes, pieces, piece_bytes = footprint()
        needed = pieces * _BYTES_PER_PIECE + piece_bytes * _BYTES_PER_PIECE_BYTE
        # Distinct pieces grow at least with the square root of the text, so this errs low.
        sample = int(text_bytes * min(usable / max(needed, 1), 0.7) ** 2)
        if sample < 1000:
            raise limits.memory_refusal(error, MEMORY_ADVICE) from None
        rounded = int(f"{sample}"[0].ljust(len(f"{sample}"), "0"))
        advice = (
            f"the {byte_size(text_bytes)} of text read so far would take about "
            f"{byte_size(max(needed, spare) + limits.MEMORY_RESERVE)}; "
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
