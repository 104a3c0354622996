"""The trainer's table of pairs, and the queue that yields the most frequent.

A pair's key is its two tokens in one word. Tokens are numbered by age, so the smaller key wins
under the `oldest` rule. A slot is four words:

    KEY   COUNT   START, LENGTH: the slice of the arena that lists where the pair stood

The queue is a binary heap of (count, key). Counts only fall, so an entry is corrected only when
it comes to the top.
"""

from typing import Any, NamedTuple

from bpe_studio.kernels.arrays import Bytes, Int64s
from bpe_studio.kernels.intrinsics import choose, mix, raw
from bpe_studio.kernels.runtime import inline, kernel, routine

TOKEN_BITS = 20
TOKEN_MASK = (1 << TOKEN_BITS) - 1
KEY, COUNT, START, LENGTH, PAIR_WORDS = range(5)
OLDEST, FIRST_NAME, LAST_NAME = range(3)
USED_PAIRS, QUEUED, PAIR_FIELDS = range(3)
NO_PAIR = 0

_SPREAD = 0x4F1B_BCDC_BFA5_3E0B


class Names(NamedTuple):
    """Token `t`'s name is `text[offsets[t]:offsets[t + 1]]`: UTF-8 sorts as code points do."""

    text: Bytes
    offsets: Int64s
    ties: int


class Pairs(NamedTuple):
    slots: Int64s
    heap: Int64s
    state: Int64s
    names: Names
    floor: int
    """Pairs with a lower count can never be merged, and are not kept."""


@inline
def home_slot(key: int, mask: int) -> int:
    return int(mix(key, _SPREAD) >> 16 & mask)


@inline
def find_pair(slots: Any, mask: int, key: int) -> int:
    """The pair's slot, or the empty one where it would go."""
    slot = home_slot(key, mask)
    while (slots[slot + KEY] != key) & (slots[slot + KEY] != NO_PAIR):
        slot = (slot + PAIR_WORDS) & mask
    return slot


@inline
def has_slots(pairs: Pairs, wanted: int) -> bool:
    """Whether this many more pairs would leave the table half empty, and fit in the heap."""
    return bool(2 * PAIR_WORDS * (pairs.state[USED_PAIRS] + wanted) <= len(pairs.slots))


@routine
def _name_comes_first(names: Names, key: int, other_key: int) -> bool:
    text, offsets = raw(names.text), raw(names.offsets)
    for shift in (TOKEN_BITS, 0):
        token, other = key >> shift & TOKEN_MASK, other_key >> shift & TOKEN_MASK
        if token == other:
            continue
        start, other_start = offsets[token], offsets[other]
        length, other_length = offsets[token + 1] - start, offsets[other + 1] - other_start
        order = length - other_length
        for index in range(min(length, other_length)):
            if text[start + index] != text[other_start + index]:
                order = 1 if text[start + index] > text[other_start + index] else -1
                break
        if order != 0:
            return bool((order < 0) == (names.ties == FIRST_NAME))
    return key < other_key


@inline
def _beats(names: Names, count: int, key: int, other_count: int, other_key: int) -> bool:
    if names.ties != OLDEST and count == other_count:
        return _name_comes_first(names, key, other_key)
    return (count > other_count) | ((count == other_count) & (key < other_key))


@inline
def _sift_up(pairs: Pairs, place: int, count: int, key: int) -> None:
    heap = raw(pairs.heap)
    while place > 0:
        parent = (place - 1) >> 1
        if not _beats(pairs.names, count, key, heap[2 * parent], heap[2 * parent + 1]):
            break
        heap[2 * place], heap[2 * place + 1] = heap[2 * parent], heap[2 * parent + 1]
        place = parent
    heap[2 * place], heap[2 * place + 1] = count, key


@inline
def push(pairs: Pairs, count: int, key: int) -> None:
    pairs.state[QUEUED] += 1
    _sift_up(pairs, pairs.state[QUEUED] - 1, count, key)


@routine
def _replace_top(pairs: Pairs, count: int, key: int) -> None:
    """Sinks the hole to a leaf and lets the entry rise from there, which mispredicts less."""
    heap, size = raw(pairs.heap), pairs.state[QUEUED]
    place, child = 0, 1
    while child < size:
        other = min(child + 1, size - 1)
        second_wins = _beats(
            pairs.names, heap[2 * other], heap[2 * other + 1], heap[2 * child], heap[2 * child + 1]
        )
        child = choose(second_wins, other, child)
        heap[2 * place], heap[2 * place + 1] = heap[2 * child], heap[2 * child + 1]
        place, child = child, 2 * child + 1
    _sift_up(pairs, place, count, key)


@kernel
def discard_best(pairs: Pairs) -> None:
    pairs.state[QUEUED] -= 1
    last = pairs.state[QUEUED]
    _replace_top(pairs, pairs.heap[2 * last], pairs.heap[2 * last + 1])


@kernel
def best_pair(pairs: Pairs) -> int:
    """The slot of the pair to merge next, which is then at the top of the queue; or -1."""
    slots, mask = raw(pairs.slots), len(pairs.slots) - PAIR_WORDS
    while pairs.state[QUEUED]:
        key = pairs.heap[1]
        slot = find_pair(slots, mask, key)
        count = slots[slot + COUNT]
        if count == pairs.heap[0]:
            return slot
        if count >= pairs.floor:
            _replace_top(pairs, count, key)
        else:
            discard_best(pairs)
    return -1


@kernel
def move_pairs(old: Int64s, new: Int64s, floor: int) -> int:
    """Copies the pairs that reach the floor to another table, and returns how many."""
    slots, mask, moved = raw(new), len(new) - PAIR_WORDS, 0
    for origin in range(0, len(old), PAIR_WORDS):
        if old[origin + KEY] != NO_PAIR and old[origin + COUNT] >= floor:
            slot = find_pair(slots, mask, old[origin + KEY])
            for word in range(PAIR_WORDS):
                slots[slot + word] = old[origin + word]
            moved += 1
    return moved
