"""The scanner: two table-driven automata find the pieces of a compiled split.

Text is copied a window at a time, with a gap after each segment, and takes three passes:

    text      I  t  '  s  ␣  C3 A9 ␀
    codes     I  t  '  s  ␣  Ll A9 GAP   ASCII as it is; a class in place of each lead byte
    ahead     ◄──────────────────────    what the pattern could still match from each place
    marks     ──────────────────────►    where a piece starts, and its fate; in place of `codes`
    starts    0     2     4        7

The automata read two bytes a step, which made scanning 1.6 times as fast. Only a machine whose
tables would then be too large reads one.

Since the forward pass knows what lies ahead it never backtracks, and no pass has a branch that
depends on the text. A gap becomes an empty piece, which tells a reader that a segment has ended.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import PADDING, Bytes, Int32s, Int64s, UInt32s
from bpe_studio.kernels.intrinsics import (
    copy_bytes,
    copy_eight_plus,
    count_bits,
    high_bits,
    load_two_bytes,
    lowest_bit,
    raw,
    store_two_bytes,
)
from bpe_studio.kernels.runtime import inline, kernel, routine
from bpe_studio.kernels.utf8 import INVALID, is_continuation, previous_start, read_character

CONTINUATION_CODES = range(0x80, 0xC0)
FIRST_CLASS_CODE = 0xC0
GAP_CODE = 0xFF
AT_END = 0
"""The state in which both automata start, and to which a gap returns them."""
HALF_BITS = 16
STARTS_PIECE = 0x80
"""The mark of a piece's first byte, to which its fate is added."""
KEPT, DROPPED, GAP = range(3)
"""A piece's fate: it is passed on, left out, or is the gap that ends a segment."""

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
    units: Bytes
    """By two codes in a row, as one 16-bit number: the column that they select in `backward`."""
    backward: UInt32s
    """An entry's high half is where the next state's row starts. Its low half is the output: a
    column of `forward`."""
    forward: UInt32s
    """Likewise, and its output is two bytes' marks."""
    safe_cuts: Bytes
    """At `left * 256 + right`: whether cutting text between these two codes changes no piece."""
    stride: int
    """How many bytes a step reads."""
    drops: bool
    lowercase: bool


class Window(NamedTuple):
    """One thread's scratch space, and its place in a batch."""

    text: Bytes
    codes: Bytes
    ahead: NDArray[np.uint16]
    """The backward outputs of each stripe, step by step and in each step lane by lane."""
    starts: Int32s
    ends: Int32s
    cursor: Int64s


WINDOW_SLACK = WINDOW_BYTES + STRIPE_BYTES + 2 * PADDING


def new_window(longest_segment: int) -> Window:
    # Only the start of each array is ever touched, unless a segment has no safe cut.
    size = longest_segment + WINDOW_SLACK
    text, codes = (np.empty(size, np.uint8) for _ in range(2))
    ahead = np.empty(size, np.uint16)
    starts, ends = (np.empty(size, np.int32) for _ in range(2))
    return Window(text, codes, ahead, starts, ends, np.zeros(CURSOR_FIELDS, np.int64))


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
def _copy_in(window: Window, to: int, data: Bytes, start: int, size: int) -> None:
    copy_bytes(window.text, to, data, start, size)
    copy_bytes(window.codes, to, data, start, size)


@inline
def _fill(batch: Batch, scanner: Scanner, window: Window) -> tuple[int, int]:
    """Copies the next text into `text` and `codes`. Returns its size and its number of gaps.

    A window must end at a gap or a safe cut, since the automata start afresh in each.
    """
    text, codes, cursor = raw(window.text), raw(window.codes), window.cursor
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
        if stop - start <= PADDING and start + PADDING <= len(batch.data):
            # A copy of fixed size needs no call, which made encoding with phrases 6% faster.
            _copy_in(window, size, batch.data, start, PADDING)
        else:
            _copy_in(window, size, batch.data, start, stop - start)
        if scanner.lowercase:
            for place in range(size, size + stop - start):
                text[place] = codes[place] = text[place] | (_A <= text[place] <= _Z) << 5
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
    text, codes, code_of = raw(window.text), raw(window.codes), raw(scanner.codes)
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
def _step(arrays: Any, is_backward: bool, state: int, at: int, cell: int) -> int:
    units, table, codes, ahead = arrays
    column = units[load_two_bytes(codes, at)] if is_backward else ahead[cell]
    entry = table[state ^ column]  # Rows are aligned, so this is their sum in fewer instructions.
    if is_backward:
        ahead[cell] = entry
    else:
        store_two_bytes(codes, at, entry)
    return int(np.int64(entry) >> HALF_BITS)


@inline
def _run_lanes(arrays: Any, back: bool, stripe: int, stride: int) -> tuple[int, ...]:
    """Runs a stripe as eight lanes at once, since each lookup must wait for the one before it.

    Returns their last states. The steps are written out so that the states stay in registers.
    """
    a = b = c = d = e = f = g = h = AT_END
    steps = LANE_BYTES // stride
    for turn in range(steps):
        step = steps - 1 - turn if back else turn
        at, cell = stripe + step * stride, stripe + step * LANES
        a = _step(arrays, back, a, at, cell)
        b = _step(arrays, back, b, at + LANE_BYTES, cell + 1)
        c = _step(arrays, back, c, at + 2 * LANE_BYTES, cell + 2)
        d = _step(arrays, back, d, at + 3 * LANE_BYTES, cell + 3)
        e = _step(arrays, back, e, at + 4 * LANE_BYTES, cell + 4)
        f = _step(arrays, back, f, at + 5 * LANE_BYTES, cell + 5)
        g = _step(arrays, back, g, at + 6 * LANE_BYTES, cell + 6)
        h = _step(arrays, back, h, at + 7 * LANE_BYTES, cell + 7)
    return a, b, c, d, e, f, g, h


# As functions of their own, these two have enough registers, which made counting 4% faster.
@routine
def _lanes_backward(arrays: Any, stripe: int, stride: int) -> tuple[int, ...]:
    return _run_lanes(arrays, True, stripe, stride)


@routine
def _lanes_forward(arrays: Any, stripe: int, stride: int) -> tuple[int, ...]:
    return _run_lanes(arrays, False, stripe, stride)


@inline
def _run(arrays: Any, back: bool, size: int, stride: int) -> None:
    """Runs one automaton over the codes. `size` is whole stripes, or under one lane."""
    codes, state = arrays[2], AT_END
    steps = (min(size, LANE_BYTES) + stride - 1) // stride
    if size < LANE_BYTES:
        for turn in range(steps):
            step = steps - 1 - turn if back else turn
            state = _step(arrays, back, state, step * stride, step * LANES)
    for passed in range(0, size - STRIPE_BYTES + 1, STRIPE_BYTES):
        stripe = size - STRIPE_BYTES - passed if back else passed
        if back:
            last_states = _lanes_backward(arrays, stripe, stride)
        else:
            last_states = _lanes_forward(arrays, stripe, stride)
        # Each lane began in a guessed state. Run it again from the true one until the two runs
        # agree, which usually takes only a few bytes.
        for lanes_passed in range(LANES):
            lane, guess = LANES - 1 - lanes_passed if back else lanes_passed, AT_END
            for turn in range(steps):
                step = steps - 1 - turn if back else turn
                at, cell = stripe + lane * LANE_BYTES + step * stride, stripe + step * LANES + lane
                following = codes[at + stride]  # A step of one byte writes two marks all the same.
                guess = _step(arrays, back, guess, at, cell)
                state = _step(arrays, back, state, at, cell)
                codes[at + stride] = following
                if state == guess:
                    state = last_states[lane]
                    break


@inline
def _list_starts(window: Window, size: int) -> int:
    """Lists the places at which pieces start, eight bytes a step. Returns how many."""
    marks, starts, set_bits = raw(window.codes), raw(window.starts), raw(_SET_BITS)
    for place in range(size, size + PADDING):
        marks[place] = 0
    pieces = 0
    for block in range(0, size, 64):
        marked = high_bits(marks, block)
        for eighth in range(8):
            bits = (marked >> (8 * eighth)) & 0xFF
            copy_eight_plus(starts, pieces, set_bits, 8 * bits, block + 8 * eighth)
            pieces += count_bits(bits)
    starts[pieces] = size
    return pieces


@inline
def _apply_fates(window: Window, pieces: int) -> int:
    """Removes the dropped pieces and makes each gap empty. Returns how many pieces are left."""
    marks, starts, ends = raw(window.codes), raw(window.starts), raw(window.ends)
    kept = 0
    for piece in range(pieces):
        start = starts[piece]
        fate = marks[start] - STARTS_PIECE
        ends[kept] = starts[piece + 1] - (fate == GAP)
        starts[kept] = start
        kept += fate != DROPPED
    return kept


@routine
def _scan_window(batch: Batch, scanner: Scanner, window: Window) -> None:
    size, gaps = _fill(batch, scanner, window)
    _classify(scanner, window, size)
    units, codes, ahead = raw(scanner.units), raw(window.codes), raw(window.ahead)
    padded = size if size < LANE_BYTES else -(-size // STRIPE_BYTES) * STRIPE_BYTES
    for place in range(size, padded + 1):
        codes[place] = GAP_CODE
    _run((units, raw(scanner.backward), codes, ahead), True, padded, scanner.stride)
    _run((units, raw(scanner.forward), codes, ahead), False, padded, scanner.stride)
    pieces = _list_starts(window, size)
    if gaps or scanner.drops:
        pieces = _apply_fates(window, pieces)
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
