"""The scanner: two table-driven automata find the pieces of a compiled split.

Text is copied a window at a time, with a gap after each segment, and takes three passes:

    text      I  t  '  s  ␣  C3 A9 ␀
    codes     I  t  '  s  ␣  Ll A9 GAP   ASCII as it is; a class in place of each lead byte
    ahead     ◄──────────────────────    what the pattern could still match from each byte
    states    ──────────────────────►    where in the pattern each byte falls; the top bit
    starts    0     2     4        7     marks the start of a piece

Since the forward pass knows what lies ahead it never backtracks, and no pass has a branch that
depends on the text. A gap becomes an empty piece, which tells a reader that a segment has ended.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import PADDING, Bytes, Int32s, Int64s
from bpe_studio.kernels.intrinsics import (
    copy_bytes,
    copy_eight_plus,
    count_bits,
    high_bits,
    lowest_bit,
    raw,
)
from bpe_studio.kernels.runtime import inline, kernel, routine
from bpe_studio.kernels.utf8 import INVALID, is_continuation, previous_start, read_character

CONTINUATION_CODES = range(0x80, 0xC0)
FIRST_CLASS_CODE = 0xC0
GAP_CODE = 0xFF
AT_END = 0
"""The state in which both automata start, and to which a gap returns them."""
STARTS_PIECE = 0x80
KEPT, DROPPED, GAP = range(3)
"""A piece's fate: it is passed on, left out, or is the gap that ends a segment."""

ROW = 257
LANES = 8
LANE_BYTES = 520  # Not a power of two, or the lanes would compete for the same cache sets.
STRIPE_BYTES = LANES * LANE_BYTES
WINDOW_BYTES = 4 * STRIPE_BYTES

SEGMENT, POSITION, NEXT_PIECE, PIECES, FOUND_INVALID = range(5)
FINISHED_SEGMENTS, WRITTEN, CURSOR_FIELDS = range(5, 8)
"""The cursor's fields. The kernel that takes the pieces keeps its progress in the last two."""

_A, _Z = b"AZ"
_SET_BITS = np.array(
    [sorted(range(8), key=lambda bit: not (byte >> bit) & 1) for byte in range(256)], np.int32
).ravel()


class Scanner(NamedTuple):
    """A split, compiled."""

    codes: Bytes
    """The code of each code point."""
    backward: NDArray[np.uint16]
    """Reads the codes from right to left. `automaton` gives the table's layout."""
    forward: NDArray[np.uint16]
    """Reads, from left to right, the states that the backward automaton wrote."""
    fates: Bytes
    """A piece's fate, indexed by the forward state on its first byte."""
    safe_cuts: Bytes
    """At `left * 256 + right`: whether cutting text between these two codes changes no piece."""
    drops: bool
    lowercase: bool


class Window(NamedTuple):
    """One thread's scratch space, and its place in a batch."""

    text: Bytes
    states: Bytes
    ahead: Bytes
    starts: Int32s
    ends: Int32s
    cursor: Int64s


WINDOW_SLACK = WINDOW_BYTES + STRIPE_BYTES + 2 * PADDING


def automaton(transitions: Bytes) -> NDArray[np.uint16]:
    """A table by state and input, rearranged so that a step is `state = table[state + input]`.

    An entry is where the next state's row starts. Rows are 257 long, so the low byte of that
    offset is the state's number, and storing the offset as a byte records the state.
    """
    return np.pad(transitions.astype(np.uint16) * ROW, [(0, 0), (0, ROW - 256)]).ravel()


def new_window(longest_segment: int) -> Window:
    # Only the start of each array is ever touched, unless a segment has no safe cut.
    size = longest_segment + WINDOW_SLACK
    text, states, ahead = (np.empty(size, np.uint8) for _ in range(3))
    starts, ends = (np.empty(size, np.int32) for _ in range(2))
    return Window(text, states, ahead, starts, ends, np.zeros(CURSOR_FIELDS, np.int64))


@kernel
def find_cut(
    codes: Bytes, safe_cuts: Bytes, data: Bytes, start: int, end: int, place: int, step: int
) -> int:
    """The first safe cut met when going from `place` by `step`, inside (start, end); or -1.

    A normalizer gives `GAP_CODE` to the characters that it may change. Such a character can also
    change the one before it, so neither of the two characters after a cut may be one.
    """
    text = raw(data)
    while start < place < end:
        if not is_continuation(text[place]):
            before = previous_start(text, start, place)
            left, length = read_character(text, before, end)
            is_whole = before + length == place and left != INVALID
            right, length = read_character(text, place, end)
            if is_whole and right != INVALID and safe_cuts[codes[left] * 256 + codes[right]]:
                if place + length == end:
                    return place
                following = read_character(text, place + length, end)[0]
                if following != INVALID and codes[following] != GAP_CODE:
                    return place
        place += step
    return -1


@inline
def _fill(batch: Batch, scanner: Scanner, window: Window) -> tuple[int, int]:
    """Copies the next text into `text` and `states`. Returns its size and its number of gaps.

    A window must end at a gap or a safe cut, since the automata start afresh in each.
    """
    text, codes, cursor = raw(window.text), raw(window.states), window.cursor
    size = gaps = 0
    while cursor[SEGMENT] < len(batch.starts) and size < WINDOW_BYTES:
        start = max(cursor[POSITION], batch.starts[cursor[SEGMENT]])
        end = stop = batch.ends[cursor[SEGMENT]]
        if size + end - start >= WINDOW_BYTES:
            place, step = start + WINDOW_BYTES - size - 1, -1
            stop = find_cut(scanner.codes, scanner.safe_cuts, batch.data, start, end, place, step)
            if stop < 0 and size > 0:
                break
            if stop < 0:
                stop = find_cut(
                    scanner.codes, scanner.safe_cuts, batch.data, start, end, place, -step
                )
            if stop < 0:
                stop = end
        copy_bytes(text, size, batch.data, start, stop - start)
        if scanner.lowercase:
            for place in range(size, size + stop - start):
                text[place] |= (_A <= text[place] <= _Z) << 5
        copy_bytes(codes, size, text, size, stop - start)
        size += stop - start
        cursor[POSITION] = stop
        if stop < end:
            break
        text[size], codes[size] = 0, GAP_CODE
        size += 1
        gaps += 1
        cursor[SEGMENT] += 1
    return size, gaps


@inline
def _classify(scanner: Scanner, window: Window, size: int) -> None:
    """Replaces the first byte of each character beyond ASCII by the code of its class."""
    text, codes, code_of = raw(window.text), raw(window.states), raw(scanner.codes)
    for place in range(size, size + PADDING):
        text[place] = 0
    block = 0
    while block < size:
        pending, after = high_bits(text, block), block + 64
        while pending:
            offset = lowest_bit(pending)
            point, length = read_character(text, block + offset, size + PADDING)
            codes[block + offset] = code_of[point]
            if point == INVALID:
                window.cursor[FOUND_INVALID] = True
            pending &= (-1 << length) << offset
            after = max(after, block + offset + length)
        block = after


@inline
def _run_lanes(table: Any, source: Any, target: Any, first: int, step: int) -> None:
    """Runs a stripe as eight lanes at once, since each lookup must wait for the one before it.

    A lane's first state is only a guess, which `_run` corrects. The eight steps are written out
    so that the states stay in registers.
    """
    a = b = c = d = e = f = g = h = AT_END
    lane = LANE_BYTES * step
    for offset in range(LANE_BYTES):
        at = first + offset * step
        target[at] = a = table[a + source[at]]
        target[at + lane] = b = table[b + source[at + lane]]
        target[at + 2 * lane] = c = table[c + source[at + 2 * lane]]
        target[at + 3 * lane] = d = table[d + source[at + 3 * lane]]
        target[at + 4 * lane] = e = table[e + source[at + 4 * lane]]
        target[at + 5 * lane] = f = table[f + source[at + 5 * lane]]
        target[at + 6 * lane] = g = table[g + source[at + 6 * lane]]
        target[at + 7 * lane] = h = table[h + source[at + 7 * lane]]


@inline
def _run(table: Any, source: Any, target: Any, size: int, step: int) -> None:
    """Writes an automaton's state after each byte. `size` is whole stripes, or under one lane."""
    first = 0 if step > 0 else size - 1
    if size < LANE_BYTES:
        state = AT_END
        for offset in range(size):
            at = first + offset * step
            target[at] = state = table[state + source[at]]
        return
    for stripe in range(size // STRIPE_BYTES):
        _run_lanes(table, source, target, first + stripe * STRIPE_BYTES * step, step)
    # Run each lane again from its true first state, until that agrees with what the guess wrote.
    # From there on the two runs are the same, and that usually takes only a few bytes.
    for lane in range(1, size // LANE_BYTES):
        at = first + lane * LANE_BYTES * step
        state = target[at - step] * ROW
        for _ in range(LANE_BYTES):
            state = table[state + source[at]]
            if (state & 0xFF) == target[at]:
                break
            target[at] = state
            at += step


@inline
def _list_starts(window: Window, size: int) -> int:
    """Lists the places of the states that start a piece, eight bytes a step. Returns how many."""
    states, starts, set_bits = raw(window.states), raw(window.starts), raw(_SET_BITS)
    for place in range(size, size + PADDING):
        states[place] = 0
    pieces = 0
    for block in range(0, size, 64):
        marks = high_bits(states, block)
        for eighth in range(8):
            bits = (marks >> (8 * eighth)) & 0xFF
            copy_eight_plus(starts, pieces, set_bits, 8 * bits, block + 8 * eighth)
            pieces += count_bits(bits)
    starts[pieces] = size
    return pieces


@inline
def _apply_fates(scanner: Scanner, window: Window, pieces: int) -> int:
    """Removes the dropped pieces and makes each gap empty. Returns how many pieces are left."""
    states, fates = raw(window.states), raw(scanner.fates)
    starts, ends = raw(window.starts), raw(window.ends)
    kept = 0
    for piece in range(pieces):
        start = starts[piece]
        fate = fates[states[start]]
        ends[kept] = starts[piece + 1] - (fate == GAP)
        starts[kept] = start
        kept += fate != DROPPED
    return kept


@routine
def _scan_window(batch: Batch, scanner: Scanner, window: Window) -> None:
    size, gaps = _fill(batch, scanner, window)
    _classify(scanner, window, size)
    states, ahead = raw(window.states), raw(window.ahead)
    padded = size if size < LANE_BYTES else -(-size // STRIPE_BYTES) * STRIPE_BYTES
    for place in range(size, padded):
        states[place] = GAP_CODE
    _run(raw(scanner.backward), states, ahead, padded, -1)
    _run(raw(scanner.forward), ahead, states, padded, 1)
    pieces = _list_starts(window, size)
    if gaps or scanner.drops:
        pieces = _apply_fates(scanner, window, pieces)
    else:
        copy_bytes(window.ends, 0, window.starts, 1, 4 * pieces)
    window.cursor[NEXT_PIECE], window.cursor[PIECES] = 0, pieces


@inline
def has_pieces(batch: Batch, scanner: Scanner, window: Window) -> bool:
    """Scans the next window if this one's pieces are used up. False at the end of the batch."""
    cursor = window.cursor
    while cursor[NEXT_PIECE] == cursor[PIECES] and cursor[SEGMENT] < len(batch.starts):
        _scan_window(batch, scanner, window)
    return bool(cursor[NEXT_PIECE] < cursor[PIECES])


@kernel
def list_pieces(
    batch: Batch, scanner: Scanner, window: Window, starts: Int64s, ends: Int64s
) -> int:
    """Counts the pieces, and writes where in the data they lie for as many as the arrays hold."""
    cursor = window.cursor
    found = 0
    while cursor[SEGMENT] < len(batch.starts):
        segment = cursor[SEGMENT]
        shift = max(cursor[POSITION], batch.starts[segment])
        _scan_window(batch, scanner, window)
        for piece in range(cursor[PIECES]):
            start, end = window.starts[piece], window.ends[piece]
            if start < end:
                if found < len(starts):
                    starts[found], ends[found] = start + shift, end + shift
                found += 1
            elif segment + 1 < len(batch.starts):
                segment += 1
                shift = batch.starts[segment] - (end + 1)
    return found
