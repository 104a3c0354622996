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

from typing import Any, NamedTuple

from bpe_studio.kernels.arrays import Int32s, Int64s, UInt32s
from bpe_studio.kernels.cells import CELLS_PER_LINE, NOTHING, Cells, weight_at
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

TOKENS, ARENA_END, TEXT_BYTES, WANTED_SLOTS, WANTED_NAME_BYTES, LOOP_FIELDS = range(6)
PAUSED, EXHAUSTED, AT_TEXT_LIMIT, NEEDS_ROOM = range(4)
"""Why `merge_pairs` returned."""
BEFORE, AFTER = range(2)
"""The sides of a merged pair. Neighbour `t`'s record on side `s` is record `2 * t + s`."""
WEIGHT, PLACES, RECORD_WORDS = range(3)
CURSOR = PLACES
"""Once a record's places are counted, that word says where to write the next."""
SCRAP = 0
"""The place in the arena that takes what is written for pairs that are not kept."""

_SLOT, _SLICE, _CELLS = range(3)
_RUN = 48
"""How many places are fetched from memory together."""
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
    corpus: Cells
    arena: UInt32s
    tokens: Tokens
    neighbours: Int64s
    """For each token and side, a record of how often it stood there. All zeros between merges."""
    touched: UInt32s
    """The records in use."""
    sites: UInt32s
    """For each replaced occurrence: its place, and its two neighbours' records."""
    state: Int64s
    rule: Rule
    max_text_bytes: int


@inline
def _note(neighbours: Any, touched: Any, used: int, record: int, weight: int) -> int:
    """Adds one place to a neighbour's record. Returns how many records are now in use."""
    touched[used] = record
    used += neighbours[record + PLACES] == 0
    neighbours[record + WEIGHT] += weight
    neighbours[record + PLACES] += 1
    return int(used)


@inline
def _prefetch_sites(loop: Loop, start: int, end: int, width: int) -> None:
    cells, arena = raw(loop.corpus.cells), raw(loop.arena)
    for index in range(start, end):
        prefetch(cells, arena[index] - 1)
        prefetch(cells, arena[index] + width)


@inline
def _prefetch_best(loop: Loop, pairs: Pairs, stage: int) -> None:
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
    end = start + min(slots[slot + LENGTH], _RUN)
    if stage == _SLICE:
        for place in range(start, end + CELLS_PER_LINE, CELLS_PER_LINE):
            prefetch(loop.arena, place)
    else:
        widths = raw(loop.tokens.widths)
        _prefetch_sites(loop, start, end, widths[key >> TOKEN_BITS] + widths[key & TOKEN_MASK])


@inline
def _replace(
    loop: Loop, start: int, end: int, left: int, right: int, new: int
) -> tuple[int, int, int]:
    """Merges at the listed places. Returns the sites, the touched records and the tokens saved."""
    cells, arena, sites = raw(loop.corpus.cells), raw(loop.arena), raw(loop.sites)
    neighbours, touched = raw(loop.neighbours), raw(loop.touched)
    left_width = loop.tokens.widths[left]
    width = left_width + loop.tokens.widths[right]
    replaced = used = saved = 0
    _prefetch_sites(loop, start, min(start + _RUN, end), width)
    for run in range(start, end, _RUN):
        _prefetch_sites(loop, run + _RUN, min(run + 2 * _RUN, end), width)
        # Whether a place is stale cannot be predicted, so the live ones are picked out first.
        live = run
        for index in range(run, min(run + _RUN, end)):
            place = arena[index]
            arena[live] = place
            difference = (cells[place] ^ left) | (cells[place + left_width] ^ right)
            live += (difference & TOKEN_MASK) == 0
        for index in range(run, live):
            place = arena[index]
            cell = cells[place]
            if (cell & TOKEN_MASK) != left:
                continue  # In a run of one token, the previous occurrence took this one.
            weight = weight_at(loop.corpus, place)
            before = (2 * (cells[place - 1] & TOKEN_MASK) + BEFORE) * RECORD_WORDS
            after = (2 * (cells[place + width] & TOKEN_MASK) + AFTER) * RECORD_WORDS
            cells[place + left_width] = NOTHING
            cells[place] = cells[place + width - 1] = (cell ^ left) | new
            used = _note(neighbours, touched, used, before, weight)
            used = _note(neighbours, touched, used, after, weight)
            site = 3 * replaced
            sites[site], sites[site + 1], sites[site + 2] = place, before, after
            replaced += 1
            saved += weight
    return replaced, used, saved


@inline
def _keys(record: int, left: int, right: int, new: int) -> tuple[int, int, int]:
    """A record's neighbour, the pair that it lost and the pair that it gained."""
    neighbour, is_after = record // (2 * RECORD_WORDS), (record // RECORD_WORDS) % 2 == AFTER
    lost = choose(is_after, pair_key(right, neighbour), pair_key(neighbour, left))
    gained = choose(is_after, pair_key(new, neighbour), pair_key(neighbour, new))
    return neighbour, lost, gained


@inline
def _update_pairs(loop: Loop, pairs: Pairs, used: int, free: tuple[int, int], new: int) -> None:
    """Applies the records, and leaves in each the start of its new pair's slice.

    `free` is the merged pair's own slice, which new pairs take as far as they fit.
    """
    neighbours, touched = raw(loop.neighbours), raw(loop.touched)
    slots, mask = raw(pairs.slots), len(pairs.slots) - PAIR_WORDS
    left, right = loop.tokens.keys[new] >> TOKEN_BITS, loop.tokens.keys[new] & TOKEN_MASK
    free_start, free_end = free
    # In "abab" the first merge makes (new, a), and the second takes it back.
    taken_back = neighbours[(2 * new + BEFORE) * RECORD_WORDS + WEIGHT]
    for index in range(used):
        _, lost, gained = _keys(touched[index], left, right, new)
        is_kept = neighbours[touched[index] + WEIGHT] >= pairs.floor
        prefetch(slots, home_slot(lost, mask))
        prefetch(slots, home_slot(choose(is_kept, gained, lost), mask))
    for index in range(used):
        record = touched[index]
        neighbour, lost, gained = _keys(record, left, right, new)
        weight, places = neighbours[record + WEIGHT], neighbours[record + PLACES]
        slot = find_pair(slots, mask, lost)
        slots[slot + COUNT] -= weight * ((slots[slot + KEY] != NO_PAIR) & (neighbour != new))
        weight -= taken_back * (gained == pair_key(new, left))
        if weight < pairs.floor or neighbour == NOTHING:
            neighbours[record + CURSOR] = SCRAP
            continue
        if free_start + places <= free_end:
            start, free_start = free_start, free_start + places
        else:
            start = loop.state[ARENA_END]
            loop.state[ARENA_END] += places
        neighbours[record + CURSOR] = start
        slot = find_pair(slots, mask, gained)
        slots[slot + KEY], slots[slot + COUNT] = gained, weight
        slots[slot + START], slots[slot + LENGTH] = start, places
        pairs.state[USED_PAIRS] += 1
        push(pairs, weight, gained)


@inline
def _list_new_places(loop: Loop, replaced: int, used: int) -> None:
    arena, sites, widths = raw(loop.arena), raw(loop.sites), raw(loop.tokens.widths)
    neighbours, touched = raw(loop.neighbours), raw(loop.touched)
    for site in range(replaced):
        place, before, after = sites[3 * site], sites[3 * site + 1], sites[3 * site + 2]
        cursor = neighbours[before + CURSOR]
        arena[cursor] = place - widths[before // (2 * RECORD_WORDS)]
        neighbours[before + CURSOR] = cursor + (cursor != SCRAP)
        cursor = neighbours[after + CURSOR]
        arena[cursor] = place
        neighbours[after + CURSOR] = cursor + (cursor != SCRAP)
    for index in range(used):
        neighbours[touched[index] + WEIGHT] = neighbours[touched[index] + PLACES] = 0


@inline
def _next_pair(loop: Loop, pairs: Pairs) -> int:
    """The slot of the most frequent pair that may merge; or -1. Notes its real count."""
    rule, tokens, slots = loop.rule, loop.tokens, pairs.slots
    while True:
        slot = best_pair(pairs)
        if slot < 0:
            return slot
        key, start = slots[slot + KEY], slots[slot + START]
        left, places = key >> TOKEN_BITS, loop.arena[start : start + slots[slot + LENGTH]]
        if may_merge(rule, left, key & TOKEN_MASK):
            count = real_count(rule, loop.corpus.cells, places, key, tokens.widths[left])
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
    state[WANTED_SLOTS] = 2 * min(pairs.slots[slot + LENGTH], new + 1)
    if pairs.names.ties != OLDEST:
        state[WANTED_NAME_BYTES] = name_token(pairs.names, left, right, new)
    if not has_slots(pairs, state[WANTED_SLOTS]) or state[WANTED_NAME_BYTES] > len(
        pairs.names.text
    ):
        return NEEDS_ROOM
    state[TEXT_BYTES] = text_bytes
    return PAUSED


@kernel
def merge_pairs(loop: Loop, pairs: Pairs, most_tokens: int, budget: int) -> int:
    """Merges until there are `most_tokens`, or until about `budget` places have been visited."""
    tokens, slots = loop.tokens, pairs.slots
    while loop.state[TOKENS] < most_tokens and budget > 0:
        # 1. Take the most frequent pair that may merge.
        slot = _next_pair(loop, pairs)
        if slot < 0:
            return EXHAUSTED
        obstacle = _reserve(loop, pairs, slot)
        if obstacle != PAUSED:
            return obstacle
        discard_best(pairs)
        _prefetch_best(loop, pairs, _SLOT)

        # 2. Make it a token.
        key, start, places = slots[slot + KEY], slots[slot + START], slots[slot + LENGTH]
        left, right, new = key >> TOKEN_BITS, key & TOKEN_MASK, loop.state[TOKENS]
        tokens.widths[new] = tokens.widths[left] + tokens.widths[right]
        tokens.keys[new], tokens.counts[new] = key, slots[slot + COUNT]
        note_merge(loop.rule, left, right, new)
        loop.state[TOKENS] += 1

        # 3. Put the token wherever the pair stands, and note its neighbours.
        replaced, used, tokens.saved[new] = _replace(loop, start, start + places, left, right, new)
        _prefetch_best(loop, pairs, _SLICE)

        # 4. Correct the counts of the pairs around it, and list where the new ones stand.
        _update_pairs(loop, pairs, used, (start, start + places), new)
        _prefetch_best(loop, pairs, _CELLS)
        _list_new_places(loop, replaced, used)
        budget -= places + _COST_OF_A_MERGE
    return PAUSED


@kernel
def any_pair_left(loop: Loop) -> bool:
    """Whether some pair, however rare, could still be merged."""
    cells = loop.corpus.cells
    place = 0
    while place + 1 < len(cells):
        token = cells[place] & TOKEN_MASK
        place += loop.tokens.widths[token]
        following = cells[place] & TOKEN_MASK
        if token != NOTHING and following != NOTHING and may_merge(loop.rule, token, following):
            return True
    return False
