"""Unicode normalization, which touches only the clusters that may change.

A cluster is a boundary character and all that follows it up to the next one. Nothing combines
with, or is sorted past, a boundary, so each cluster normalizes on its own:

    text        a  ␣  e  ◌̂  ◌̣  t     Unicode's quick check stops at the first mark
    cluster           e  ◌̂  ◌̣        decompose, then sort the marks by combining class
    composed          ệ              only for NFC and NFKC
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import Bytes, Int32s, Int64s
from bpe_studio.kernels.intrinsics import copy_bytes, high_bits, lowest_bit, raw
from bpe_studio.kernels.runtime import inline, kernel
from bpe_studio.kernels.utf8 import INVALID, previous_start, read_character, write_character

MAY_CHANGE = 0xFF
"""In `quick_check`. It is above every combining class."""
NO_ROOM = -1
_LONGEST_DECOMPOSITION = 18


class Form(NamedTuple):
    """A normalization form. All tables but the last two are indexed by code point."""

    quick_check: Bytes
    """`MAY_CHANGE`, or else the combining class: 0 for nearly every character."""
    classes: Bytes
    joins: Bytes
    """Whether the character belongs to the cluster before it, and so is no boundary."""
    decompositions: Int32s
    """Where the character's parts are listed in `parts`, or 0 if it has none."""
    rows: NDArray[np.int16]
    columns: NDArray[np.int16]
    """A first character's row and a second one's column in `composites`, or 0."""
    parts: Int32s
    """Lists of code points, each ended by 0."""
    composites: Int32s
    """The character that two compose to, or 0."""


@inline
def _next_suspect(form: Form, data: Bytes, block: int, end: int) -> int:
    """The first character that may change, or mark that is out of order; or `end`."""
    text, quick_check = raw(data), raw(form.quick_check)
    last_class = last_mark_end = 0
    while block < end:
        # Only bytes beyond ASCII are visited, but for the last few, where a wide read is unsafe.
        pending = high_bits(text, block) if block + 64 <= len(data) else -1
        after = block + 64
        while pending:
            offset = lowest_bit(pending)
            place = block + offset
            if place >= end:
                return end
            point, length = read_character(text, place, end)
            check = quick_check[point] + 0
            if check:
                if check == MAY_CHANGE or (place == last_mark_end and check < last_class):
                    return int(place)
                last_class, last_mark_end = check, place + length
            pending &= (-1 << length) << offset
            after = max(after, place + length)
        block = after
    return end


@inline
def _cluster_start(form: Form, text: Any, first: int, place: int, end: int) -> int:
    while place > first and raw(form.joins)[read_character(text, place, end)[0]]:
        before = previous_start(text, first, place)
        point, length = read_character(text, before, end)
        if point == INVALID or before + length != place:
            break
        place = before
    return place


@inline
def _decompose(form: Form, text: Any, start: int, end: int, points: Int32s) -> tuple[int, int]:
    """Decomposes the cluster at `start`. Returns its end, and its number of points or `NO_ROOM`."""
    out, parts, place, count = raw(points), raw(form.parts), start, 0
    while place < end:
        point, length = read_character(text, place, end)
        if place > start and not raw(form.joins)[point]:
            break
        if 2 * (count + _LONGEST_DECOMPOSITION) > len(points):  # Sorting needs the other half.
            return place, NO_ROOM
        part = raw(form.decompositions)[point] + 0
        out[count] = point
        count += part == 0
        while parts[part]:
            out[count] = parts[part]
            count, part = count + 1, part + 1
        place += length
    return place, count


@inline
def _sort_marks(form: Form, points: Int32s, count: int) -> None:
    """Sorts each run of marks stably. One pass for each class present keeps long runs linear."""
    values, classes, start = raw(points), raw(form.classes), 0
    while start < count:
        end = start
        while end < count and classes[values[end]]:
            end += 1
        written = wanted = 0
        while end - start > 1 and written < end - start:
            following = MAY_CHANGE
            for index in range(start, end):
                mark_class = classes[values[index]]
                if mark_class == wanted:
                    values[count + written] = values[index]
                    written += 1
                elif mark_class > wanted:
                    following = min(following, mark_class)
            wanted = following
        if written:
            copy_bytes(values, start, values, count, 4 * written)
        start = end + 1


@inline
def _compose(form: Form, points: Int32s, count: int) -> int:
    """Joins each character to the last starter, unless one between them blocks it."""
    values, rows, columns = raw(points), raw(form.rows), raw(form.columns)
    kept, starter, last_class = 0, -1, 0
    for index in range(count):
        point = values[index]
        point_class = raw(form.classes)[point]
        if starter >= 0 and (starter == kept - 1 or last_class < point_class):
            composite = form.composites[rows[values[starter]], columns[point]]
            if composite:
                values[starter] = composite
                continue
        if point_class == 0:
            starter = kept
        values[kept], last_class = point, point_class
        kept += 1
    return kept


@inline
def record_edit(
    data: Bytes, out: Bytes, edits: Int64s, found: int, old: tuple[int, int], new_end: int
) -> int:
    """Adds an edit whose new text is in `out`, and copies the unchanged text before it there.

    `edits` has a column for each: its old start and end, and its new start and end. Column 0 is an
    empty edit, and `found` is the last one's number. Returns the new one's.
    """
    copied, written = edits[1, found], edits[3, found]
    copy_bytes(out, written, data, copied, old[0] - copied)
    edits[0, found + 1], edits[1, found + 1] = old
    edits[2, found + 1], edits[3, found + 1] = written + old[0] - copied, new_end
    return found + 1


@kernel
def normalize_segments(batch: Batch, form: Form, points: Int32s, out: Bytes, edits: Int64s) -> int:
    """Records an edit for each cluster that changes. Returns how many, or `NO_ROOM`."""
    text, target = raw(batch.data), raw(out)
    found = 0
    for segment in range(len(batch.starts)):
        place, end = batch.starts[segment], batch.ends[segment]
        while True:
            suspect = _next_suspect(form, batch.data, place, end)
            if suspect == end:
                break
            start = _cluster_start(form, text, place, suspect, end)
            place, count = _decompose(form, text, start, end, points)
            new_start = new_end = edits[3, found] + start - edits[1, found]
            if count == NO_ROOM or new_start + 4 * count > len(out) or found + 1 == edits.shape[1]:
                return NO_ROOM
            _sort_marks(form, points, count)
            for index in range(_compose(form, points, count)):
                new_end = write_character(target, new_end, raw(points)[index])
            same = 0
            if new_end - new_start == place - start:
                while start + same < place and text[start + same] == target[new_start + same]:
                    same += 1
            if start + same < place:
                found = record_edit(batch.data, out, edits, found, (start, place), new_end)
    return found
