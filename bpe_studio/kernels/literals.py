"""Finding special and added tokens in text."""

from typing import Any, NamedTuple

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import Bytes, Int64s
from bpe_studio.kernels.intrinsics import equal_bits, lowest_bit, raw
from bpe_studio.kernels.runtime import inline, kernel


class Literals(NamedTuple):
    spellings: Batch
    """Sorted, so that those with a common prefix are neighbours."""
    first_bytes: Bytes
    second_bytes: Bytes
    """Empty if a spelling has only one byte."""


@inline
def _any_of(data: Any, block: int, wanted: Bytes) -> int:
    """A bit for each of 64 bytes: whether it is one of those wanted."""
    bits = 0
    for byte in wanted:
        bits |= equal_bits(data, block, byte)
    return bits


@inline
def _byte_at(spellings: Batch, index: int, depth: int) -> int:
    return int(raw(spellings.data)[raw(spellings.starts)[index] + depth])


@inline
def _first_from(spellings: Batch, low: int, high: int, depth: int, byte: int) -> int:
    """The first spelling in a range whose byte at this depth is not below `byte`."""
    while low < high:
        middle = (low + high) // 2
        if _byte_at(spellings, middle, depth) < byte:
            low = middle + 1
        else:
            high = middle
    return low


@inline
def longest_spelling(spellings: Batch, data: Bytes, start: int, end: int) -> int:
    """The longest spelling that the data has at `start`, or -1."""
    low, high, longest = 0, len(spellings.starts), -1
    for depth in range(end - start):
        byte = data[start + depth] + 0
        if _byte_at(spellings, low, depth) != byte:
            low = _first_from(spellings, low, high, depth, byte)
        if _byte_at(spellings, high - 1, depth) != byte:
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
            if block + 65 <= len(batch.data):
                candidates = _any_of(data, block, literals.first_bytes)
                # GPT-NeoX's tokens are runs of spaces, so one byte alone would rule out little.
                # Skipping this where there is no first byte made training on code 4% slower.
                if len(literals.second_bytes):
                    candidates &= _any_of(data, block + 1, literals.second_bytes)
            while candidates:
                place = block + lowest_bit(candidates)
                candidates &= ~(1 << (place - block))
                if place >= end:
                    break
                match = longest_spelling(spellings, batch.data, place, end) if place >= free else -1
                if match >= 0:
                    if found < len(starts):
                        starts[found], which[found] = place, match
                    found += 1
                    free = place + spellings.ends[match] - spellings.starts[match]
    return found
