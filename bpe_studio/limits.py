"""The sizes past which input is refused, and the guard on free memory."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from bpe_studio.errors import BpeError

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

_MEMORY_RESERVE = 256 * MIB
_WORTH_CHECKING = 16 * MIB


def free_memory() -> int:
    """What this process can still take: the machine's free memory, or less in a container."""
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError, KeyError):
        group = Path("/sys/fs/cgroup")
        usage = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
        free = min(free, int((group / "memory.max").read_text()) - int(usage["anon"]))
    return int(free)


def require_memory(size: int) -> None:
    """Refuses what the system would grant, only to kill the process once it is used."""
    if size >= _WORTH_CHECKING and size + _MEMORY_RESERVE > free_memory():
        raise MemoryError


@contextmanager
def memory_advice(advice: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise BpeError(f"there is not enough free memory: {advice}") from None
