"""Finding special and added tokens in text."""

from typing import NamedTuple

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import Bytes, Int64s
from bpe_studio.kernels.intrinsics import equal_bits, lowest_bit, raw
from bpe_studio.kernels.runtime import inline, kernel


class Literals(NamedTuple):
    spellings: Batch
    """Sorted, so that those with a common prefix are neighbours."""
    first_bytes: Bytes


@inline
def _first_from(spellings: Batch, low: int, high: int, depth: int, byte: int) -> int:
    """The first spelling in a range whose byte at this depth is not below `byte`."""
    while low < high:
        middle = (low + high) // 2
        if spellings.data[spellings.starts[middle] + depth] < byte:
            low = middle + 1
        else:
            high = middle
    return low


@inline
def _longest(spellings: Batch, data: Bytes, start: int, end: int) -> int:
    low, high, longest = 0, len(spellings.starts), -1
    for depth in range(end - start):
        byte = data[start + depth] + 0
        low = _first_from(spellings, low, high, depth, byte)
        high = _first_from(spellings, low, high, depth, byte + 1)
        if low < high and spellings.ends[low] - spellings.starts[low] == depth + 1:
            longest = low
            low += 1
        if low == high:
            break
    return longest


@kernel
def find_literals(batch: Batch, literals: Literals, starts: Int64s, which: Int64s) -> int:
    """Counts the leftmost, longest matches, and writes as many as the arrays hold."""
    data, spellings = raw(batch.data), literals.spellings
    found = 0
    for segment in range(len(batch.starts)):
        free, end = batch.starts[segment], batch.ends[segment]
        for block in range(free, end, 64):
            candidates = -1
            if block + 64 <= len(batch.data):
                candidates = 0
                for byte in literals.first_bytes:
                    candidates |= equal_bits(data, block, byte)
            while candidates:
                place = block + lowest_bit(candidates)
                candidates &= ~(1 << (place - block))
                if place >= end:
                    break
                match = _longest(spellings, batch.data, place, end) if place >= free else -1
                if match >= 0:
                    if found < len(starts):
                        starts[found], which[found] = place, match
                    found += 1
                    free = place + spellings.ends[match] - spellings.starts[match]
    return found
