"""The sizes past which input is refused, and the guard on free memory."""

from collections.abc import Iterator
from contextlib import contextmanager

from bpe_studio.errors import BpeError
from bpe_studio.machine import free_memory
from bpe_studio.sizes import byte_size

MIB = 1 << 20

PIECE_BYTES = 256 * MIB
RECORD_BYTES = 256 * MIB
DISTINCT_PIECE_BYTES = 2_000_000_000
VOCABULARY_SIZE = 1_000_000
HIGHEST_ID = 4_000_000
TOKEN_TEXT_BYTES = 64 * MIB
MODEL_FILE_BYTES = 1024 * MIB
INSPECTOR_CHARACTERS = 10_000_000
HIGHEST_COUNT = 2**63 - 1

MEMORY_RESERVE = 256 * MIB
_WORTH_CHECKING = 16 * MIB


class NotEnoughMemory(MemoryError):
    """One more step `needed` this many bytes, on top of those in use, and so many were `free`."""

    def __init__(self, needed: int, free: int) -> None:
        super().__init__(needed, free)
        self.needed, self.free = needed, free


def require_memory(size: int) -> None:
    """Refuses what the system would grant, only to kill the process once it is used."""
    if size >= _WORTH_CHECKING and (needed := size + MEMORY_RESERVE) > (free := free_memory()):
        raise NotEnoughMemory(needed, free)


def spare_memory() -> int:
    """How much work may take in all, before `require_memory` refuses it."""
    return free_memory() - MEMORY_RESERVE


def memory_refusal(error: MemoryError, advice: str) -> BpeError:
    amounts = ""
    if isinstance(error, NotEnoughMemory):
        amounts = f" ({byte_size(error.needed)} more needed, {byte_size(error.free)} free)"
    return BpeError(f"there is not enough free memory: {advice}{amounts}")


@contextmanager
def memory_advice(advice: str) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise memory_refusal(error, advice) from None
