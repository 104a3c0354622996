"""The merge loop. In plain Python, BPE is:

    while len(tokens) < size:
        counts = Counter()
        for piece, weight in pieces:
            for pair in pairwise(piece):
                counts[pair] += weight
        best = max(filter(may_merge, counts), key=counts.get)
        tokens.append(best)
        pieces = [(replace(piece, best), weight) for piece, weight in pieces]

`merge_pairs` gives the same result without counting again. It keeps each pair's count, and a list
of the places where the pair stands, and corrects only those that a merge touches:

    x a b y   becomes   x n y      (x, a) and (b, y) lose what (x, n) and (n, y) gain

All places of a pair come about in one merge, that of its younger token. So each list is written
once, in ascending order, as a slice of one array: the arena. A place that a later merge has
changed stays listed, and is skipped on reading.
"""

from typing import NamedTuple

from bpe_studio.kernels.arrays import Int32s, Int64s
from bpe_studio.kernels.assistant import Assistant, add_records, hand_over, list_together
from bpe_studio.kernels.cells import NOTHING, CellArray
from bpe_studio.kernels.eligibility import Rule, may_merge, note_merge, real_count
from bpe_studio.kernels.hashing import home_slot
from bpe_studio.kernels.intrinsics import choose, prefetch, raw
from bpe_studio.kernels.pairs import (
    COUNT,
    KEY,
    LENGTH,
    NO_PAIR,
    OLDEST,
    PAIR_WORDS,
    QUEUED,
    START,
    TOKEN_BITS,
    TOKEN_MASK,
    USED_PAIRS,
    Pairs,
    best_pair,
    discard_best,
    find_pair,
    has_slots,
    name_token,
    pair_key,
    push,
)
from bpe_studio.kernels.runtime import inline, kernel
from bpe_studio.kernels.sites import (
    AFTER,
    AHEAD,
    BEFORE,
    NEW_START,
    NOT_KEPT,
    PLACES,
    PLACES_PER_LINE,
    RECORD_WORDS,
    USED_RECORDS,
    WEIGHT,
    Sites,
    list_new_places,
    prefetch_site,
    record_of,
    replace,
)

TOKENS, ARENA_END, TEXT_BYTES, WANTED_SLOTS, WANTED_NAME_BYTES, LOOP_FIELDS = range(6)
PAUSED, EXHAUSTED, AT_TEXT_LIMIT, NEEDS_ROOM = range(4)
"""Why `merge_pairs` returned."""

_SLOT, _SLICE, _CELLS = range(3)
_COST_OF_A_MERGE = 100
"""In places visited: about what a merge takes even if it has none."""


class Tokens(NamedTuple):
    """By token: how many cells it covers, and the pair, counts and gain of its merge."""

    widths: Int32s
    keys: Int64s
    counts: Int64s
    real_counts: Int64s
    saved: Int64s


class Loop(NamedTuple):
    sites: Sites
    assistant: Assistant
    tokens: Tokens
    state: Int64s
    rule: Rule
    max_text_bytes: int


@inline
def _prefetch_best(sites: Sites, pairs: Pairs, stage: int) -> None:
    """Follows the pair that is likely to be next one link further: its slot, slice, and cells.

    Each link is a trip to memory, which a late merge with few places could not otherwise hide.
    """
    if pairs.state[QUEUED] == 0:
        return
    slots, mask, key = raw(pairs.slots), len(pairs.slots) - PAIR_WORDS, pairs.heap[1]
    if stage == _SLOT:
        prefetch(slots, home_slot(key, mask))
        return
    slot = find_pair(slots, mask, key)
    start = slots[slot + START]
    end = start + min(slots[slot + LENGTH], AHEAD)
    if stage == _SLICE:
        for place in range(start, end + PLACES_PER_LINE, PLACES_PER_LINE):
            prefetch(sites.arena, place)
    else:
        cells, arena, widths = raw(sites.corpus.cells), raw(sites.arena), raw(sites.widths)
        width = widths[key >> TOKEN_BITS] + widths[key & TOKEN_MASK]
        for index in range(start, end):
            prefetch_site(cells, arena[index], width)


@inline
def _keys(record: int, left: int, right: int, new: int) -> tuple[int, int, int]:
    """A record's neighbour, the pair that it lost and the pair that it gained."""
    neighbour, is_after = record // (2 * RECORD_WORDS), (record // RECORD_WORDS) % 2 == AFTER
    lost = choose(is_after, pair_key(right, neighbour), pair_key(neighbour, left))
    gained = choose(is_after, pair_key(new, neighbour), pair_key(neighbour, new))
    return neighbour, lost, gained


@inline
def _update_pairs(loop: Loop, pairs: Pairs, free: tuple[int, int], new: int) -> None:
    """Applies the records, and leaves in each the start of its new pair's slice.

    `free` is the merged pair's own slice, which new pairs take as far as they fit.
    """
    records, used = raw(loop.sites.records), raw(loop.sites.used)
    count = loop.sites.state[USED_RECORDS]
    slots, mask = raw(pairs.slots), len(pairs.slots) - PAIR_WORDS
    left, right = loop.tokens.keys[new] >> TOKEN_BITS, loop.tokens.keys[new] & TOKEN_MASK
    free_start, free_end = free
    # In "abab" the first merge makes (new, a), and the second takes it back.
    taken_back = records[record_of(new, BEFORE) + WEIGHT]
    for index in range(count):
        _, lost, gained = _keys(used[index], left, right, new)
        is_kept = records[used[index] + WEIGHT] >= pairs.floor
        prefetch(slots, home_slot(lost, mask))
        # A search often runs on into the next cache line. Fetching that too made merging 5% faster.
        prefetch(slots, home_slot(lost, mask) + 2 * PAIR_WORDS)
        prefetch(slots, home_slot(choose(is_kept, gained, lost), mask))
    for index in range(count):
        record = used[index]
        neighbour, lost, gained = _keys(record, left, right, new)
        weight, places = records[record + WEIGHT], records[record + PLACES]
        slot = find_pair(slots, mask, lost)
        slots[slot + COUNT] -= weight * ((slots[slot + KEY] != NO_PAIR) & (neighbour != new))
        weight -= taken_back * (gained == pair_key(new, left))
        if weight < pairs.floor or neighbour == NOTHING:
            records[record + NEW_START] = NOT_KEPT
            continue
        if free_start + places <= free_end:
            start, free_start = free_start, free_start + places
        else:
            start = loop.state[ARENA_END]
            loop.state[ARENA_END] += places
        records[record + NEW_START] = start
        slot = find_pair(slots, mask, gained)
        slots[slot + KEY], slots[slot + COUNT] = gained, weight
        slots[slot + START], slots[slot + LENGTH] = start, places
        pairs.state[USED_PAIRS] += 1
        push(pairs, weight, gained)


@inline
def _next_pair(loop: Loop, pairs: Pairs) -> int:
    """The slot of the most frequent pair that may merge; or -1. Notes its real count."""
    rule, tokens, slots = loop.rule, loop.tokens, pairs.slots
    while True:
        slot = best_pair(pairs)
        if slot < 0:
            return slot
        key, start = slots[slot + KEY], slots[slot + START]
        left, places = key >> TOKEN_BITS, loop.sites.arena[start : start + slots[slot + LENGTH]]
        if may_merge(rule, left, key & TOKEN_MASK):
            count = real_count(rule, loop.sites.corpus.cells, places, key, tokens.widths[left])
            if count >= rule.least_real_count:
                tokens.real_counts[loop.state[TOKENS]] = count
                return slot
        discard_best(pairs)


@inline
def _reserve(loop: Loop, pairs: Pairs, slot: int) -> int:
    """Names the new token, and sees that all else fits too. Returns why not, or `PAUSED`."""
    state, key, lengths = loop.state, pairs.slots[slot + KEY], loop.rule.byte_lengths
    left, right, new = key >> TOKEN_BITS, key & TOKEN_MASK, state[TOKENS]
    text_bytes = state[TEXT_BYTES] + lengths[left] + lengths[right] + 1
    if text_bytes > loop.max_text_bytes:
        return AT_TEXT_LIMIT
    # On each side, a new pair needs a place, a neighbour, and the floor's worth of the count.
    most_kept = pairs.slots[slot + COUNT] // pairs.floor
    state[WANTED_SLOTS] = 2 * min(pairs.slots[slot + LENGTH], new + 1, most_kept)
    if pairs.names.ties != OLDEST:
        state[WANTED_NAME_BYTES] = name_token(pairs.names, left, right, new)
    name_fits = state[WANTED_NAME_BYTES] <= len(pairs.names.text)
    if not (name_fits and has_slots(pairs, state[WANTED_SLOTS])):
        return NEEDS_ROOM
    state[TEXT_BYTES] = text_bytes
    return PAUSED


@kernel
def merge_pairs(loop: Loop, pairs: Pairs, most_tokens: int, budget: int) -> int:
    """Merges until there are `most_tokens`, or until about `budget` places have been visited."""
    sites, tokens, slots = loop.sites, loop.tokens, pairs.slots
    while loop.state[TOKENS] < most_tokens and budget > 0:
        # 1. Take the most frequent pair that may merge.
        slot = _next_pair(loop, pairs)
        if slot < 0:
            return EXHAUSTED
        obstacle = _reserve(loop, pairs, slot)
        if obstacle != PAUSED:
            return obstacle
        discard_best(pairs)
        _prefetch_best(sites, pairs, _SLOT)

        # 2. Make it a token.
        key, start, places = slots[slot + KEY], slots[slot + START], slots[slot + LENGTH]
        left, right, new = key >> TOKEN_BITS, key & TOKEN_MASK, loop.state[TOKENS]
        tokens.widths[new] = tokens.widths[left] + tokens.widths[right]
        tokens.keys[new], tokens.counts[new] = key, slots[slot + COUNT]
        note_merge(loop.rule, left, right, new)
        loop.state[TOKENS] += 1

        # 3. Put the token wherever the pair stands, and note its neighbours.
        end = start + places
        middle = hand_over(loop.assistant, start, end, key, new)
        tokens.saved[new] = replace(sites, start, middle, key, new)
        if middle < end:
            tokens.saved[new] += add_records(loop.assistant, sites)
        _prefetch_best(sites, pairs, _SLICE)

        # 4. Correct the counts of the pairs around it, and list where the new ones stand.
        _update_pairs(loop, pairs, (start, end), new)
        _prefetch_best(sites, pairs, _CELLS)
        if middle < end:
            list_together(loop.assistant, sites)
        else:
            list_new_places(sites)
        budget -= places + _COST_OF_A_MERGE
    return PAUSED


@kernel
def any_pair_left(cells: CellArray, widths: Int32s, rule: Rule) -> bool:
    """Whether some pair, however rare, could still be merged."""
    place = 0
    while place + 1 < len(cells):
        token = cells[place]
        place += widths[token]
        following = cells[place]
        if token != NOTHING and following != NOTHING and may_merge(rule, token, following):
            return True
    return False
