"""The trainer's table of pairs, and the queue that yields the most frequent.

A pair's key is its two tokens in one word. Tokens are numbered by age, so the smaller key wins
under the `oldest` rule. A slot is four words:

    KEY   COUNT   START, LENGTH: the slice of the arena that lists where the pair stood

The queue holds (count, key) entries. Counts only fall, so an entry is corrected only when it is
looked at. Those that reach a bar are in a binary heap, small enough to stay in the cache; the rest
wait unsorted until the heap is empty, and the bar is lowered.
"""

from typing import Any, NamedTuple

from bpe_studio.kernels.arrays import Bytes, Int64s
from bpe_studio.kernels.hashing import home_slot
from bpe_studio.kernels.intrinsics import choose, copy_bytes, prefetch, raw
from bpe_studio.kernels.runtime import inline, kernel, routine

TOKEN_BITS = 20
TOKEN_MASK = (1 << TOKEN_BITS) - 1
KEY, COUNT, START, LENGTH, PAIR_WORDS = range(5)
OLDEST, FIRST_NAME, LAST_NAME, SHORTEST = range(4)
USED_PAIRS, QUEUED, WAITING, BAR, PAIR_FIELDS = range(5)
NO_PAIR = 0
APART = 1
"""The one key of all pairs with a gap. Tallying them like any other pair spares a branch."""


class Names(NamedTuple):
    """Token `t`'s name is `text[offsets[t]:offsets[t + 1]]`: UTF-8 sorts as code points do."""

    text: Bytes
    offsets: Int64s
    lengths: Int64s
    """Each name's number of characters."""
    ties: int
    marker: int
    """The end-of-word marker. As the end of a longer name it is spelled like token 0's name."""
    separator: int
    """The byte between two joined names, or 0."""


class Pairs(NamedTuple):
    slots: Int64s
    heap: Int64s
    waiting: Int64s
    state: Int64s
    names: Names
    floor: int
    """Pairs with a lower count can never be merged, and are not kept."""


@inline
def pair_key(left: int, right: int) -> int:
    return (left << TOKEN_BITS) | right


@inline
def find_pair(slots: Any, mask: int, key: int) -> int:
    """The pair's slot, or the empty one where it would go."""
    slot = home_slot(key, mask)
    while (slots[slot + KEY] != key) & (slots[slot + KEY] != NO_PAIR):
        slot = (slot + PAIR_WORDS) & mask
    return slot


@inline
def has_slots(pairs: Pairs, wanted: int) -> bool:
    """Whether this many more pairs would leave a third of the table empty."""
    return bool(3 * PAIR_WORDS * (pairs.state[USED_PAIRS] + wanted) <= 2 * len(pairs.slots))


@routine
def name_token(names: Names, left: int, right: int, new: int) -> int:
    """Joins two names if there is room. Returns how long the text must be for that."""
    offsets = names.offsets
    right = 0 if right == names.marker else right
    left_length = offsets[left + 1] - offsets[left]
    right_length = offsets[right + 1] - offsets[right]
    middle = offsets[new] + left_length
    end = middle + (names.separator != 0) + right_length
    if end <= len(names.text):
        copy_bytes(names.text, offsets[new], names.text, offsets[left], left_length)
        names.text[middle] = names.separator
        copy_bytes(names.text, end - right_length, names.text, offsets[right], right_length)
        offsets[new + 1] = end
        names.lengths[new] = names.lengths[left] + (names.separator != 0) + names.lengths[right]
    return int(end)


@inline
def _joined_byte(names: Names, key: int, index: int) -> int:
    """A byte of the name that the pair would have when merged, or -1 past its end."""
    offsets, left, right = raw(names.offsets), key >> TOKEN_BITS, key & TOKEN_MASK
    place = offsets[left] + index
    if place == offsets[left + 1] and names.separator:
        return names.separator
    if place >= offsets[left + 1]:
        place += offsets[right] - offsets[left + 1] - (names.separator != 0)
        if place >= offsets[right + 1]:
            return -1
    return int(raw(names.text)[place])


@inline
def _is_shorter(names: Names, key: int, other_key: int) -> bool:
    """Whether the merged name has fewer characters, or as many and the smaller text."""
    lengths = raw(names.lengths)
    order = lengths[key >> TOKEN_BITS] + lengths[key & TOKEN_MASK]
    order -= lengths[other_key >> TOKEN_BITS] + lengths[other_key & TOKEN_MASK]
    index = byte = 0
    while order == 0 and byte >= 0:
        byte = _joined_byte(names, key, index)
        order, index = byte - _joined_byte(names, other_key, index), index + 1
    return bool(order < 0 or (order == 0 and key < other_key))


@routine
def _name_comes_first(names: Names, key: int, other_key: int) -> bool:
    if names.ties == SHORTEST:
        return _is_shorter(names, key, other_key)
    text, offsets = raw(names.text), raw(names.offsets)
    for shift in (TOKEN_BITS, 0):
        token, other = (key >> shift) & TOKEN_MASK, (other_key >> shift) & TOKEN_MASK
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
    state = raw(pairs.state)
    if count >= state[BAR]:
        state[QUEUED] += 1
        _sift_up(pairs, state[QUEUED] - 1, count, key)
    else:
        waiting = raw(pairs.waiting)
        waiting[2 * state[WAITING]], waiting[2 * state[WAITING] + 1] = count, key
        state[WAITING] += count >= pairs.floor


@routine
def _lower_bar(pairs: Pairs) -> None:
    """Lowers the bar by a quarter, or to just over the highest count, and fills the empty heap."""
    slots, mask, state = raw(pairs.slots), len(pairs.slots) - PAIR_WORDS, raw(pairs.state)
    waiting, heap = raw(pairs.waiting), raw(pairs.heap)
    bar = max(state[BAR] - (state[BAR] >> 2) - 1, pairs.floor)
    kept = risen = highest = 0
    for index in range(state[WAITING]):
        count, key = waiting[2 * index], waiting[2 * index + 1]
        waiting[2 * kept], waiting[2 * kept + 1], heap[2 * risen + 1] = count, key, key
        kept += count < bar
        risen += count >= bar
        highest = max(highest, count)
    state[WAITING], state[BAR] = kept, min(bar, highest + 1)
    for index in range(risen):
        prefetch(slots, home_slot(heap[2 * min(index + 16, risen - 1) + 1], mask))
        key = heap[2 * index + 1]
        push(pairs, slots[find_pair(slots, mask, key) + COUNT], key)


@routine
def discard_best(pairs: Pairs) -> None:
    """Removes the top of the heap.

    The hole sinks to a leaf, and the last entry rises from there. That takes fewer branches which
    the processor cannot predict than sinking the last entry does.
    """
    pairs.state[QUEUED] -= 1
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
    _sift_up(pairs, place, heap[2 * size], heap[2 * size + 1])


@routine
def best_pair(pairs: Pairs) -> int:
    """The slot of the pair to merge next, which is then at the top of the queue; or -1."""
    slots, mask = raw(pairs.slots), len(pairs.slots) - PAIR_WORDS
    while pairs.state[QUEUED] or pairs.state[WAITING]:
        if not pairs.state[QUEUED]:
            _lower_bar(pairs)
            continue
        key = pairs.heap[1]
        slot = find_pair(slots, mask, key)
        if slots[slot + COUNT] == pairs.heap[0]:
            return slot
        discard_best(pairs)
        push(pairs, slots[slot + COUNT], key)
    return -1


@kernel
def add_pairs(pairs: Pairs, other: Int64s, floor: int) -> None:
    """Adds the pairs of another table whose counts reach the floor."""
    slots, mask = raw(pairs.slots), len(pairs.slots) - PAIR_WORDS
    for origin in range(0, len(other), PAIR_WORDS):
        is_pair = other[origin + LENGTH] > 0 and other[origin + KEY] != APART
        if is_pair and other[origin + COUNT] >= floor:
            slot = find_pair(slots, mask, other[origin + KEY])
            pairs.state[USED_PAIRS] += slots[slot + KEY] == NO_PAIR
            slots[slot + KEY] = other[origin + KEY]
            for word in range(COUNT, PAIR_WORDS):
                slots[slot + word] += other[origin + word]
