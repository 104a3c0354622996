"""SentencePiece's normalizer: a map of replacements, the rules for spaces, and the dummy prefix.

    text        ␣  ␣  ﬁ  n  e  ▁  ␣
    mapped      ␣  ␣  fi n  e  ␣  ␣      the longest key at each place; a ▁ is read as a space
    collapsed         fi n  e            only where extra whitespace is removed
    prefixed    ␣     fi n  e

The map is a double-array trie, as the file holds it. A node's children lie at its `base`, XORed
with their byte. A unit is one word:

    bit 31: a value    bits 10 to 30: the base    bit 9: shift that by 8    bit 8: a key ends here
    bits 0 to 7: the byte that leads here
"""

from typing import NamedTuple

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import Bytes, Int64s
from bpe_studio.kernels.intrinsics import equal_bits, lowest_bit, raw
from bpe_studio.kernels.literals import longest_spelling
from bpe_studio.kernels.normalize import NO_ROOM, record_edit
from bpe_studio.kernels.runtime import inline, kernel
from bpe_studio.kernels.utf8 import read_character

LONGEST_KEY = 48
LONGEST_REPLACEMENT = 256
"""In bytes. SentencePiece's own maps stay far below both."""

_SPACE, _SPACE_SIGN, _SIGN_LEAD = ord(" "), ord("▁"), "▁".encode()[0]
_IS_VALUE = 1 << 31
_UNCHANGED, _SIGN = -1, -2
_Output = tuple[Bytes, Int64s]


class Rewriting(NamedTuple):
    units: Int64s
    """Empty if there is no map."""
    replacements: Bytes
    """Texts that each end with a zero. A value is where one starts. The last is one space."""
    protected: Batch
    """Sorted spellings that are never mapped."""
    collapses: bool


@inline
def _base(unit: int) -> int:
    return (unit >> 10) << ((unit & 0x200) >> 6)


@inline
def _next_sign(data: Bytes, place: int, end: int) -> int:
    """The next place at which a ▁ may start, or `end`."""
    while place < end and place + 64 <= len(data):
        leads = equal_bits(raw(data), place, _SIGN_LEAD)
        if leads:
            return min(place + int(lowest_bit(leads)), end)
        place += 64
    return min(place, end)


@inline
def _protected_end(symbols: Batch, data: Bytes, place: int, end: int) -> int:
    """Where the symbol that starts at a place ends; the place itself if none does."""
    symbol = longest_spelling(symbols, data, place, end) if len(symbols.starts) else -1
    return place if symbol < 0 else int(place + symbols.ends[symbol] - symbols.starts[symbol])


@inline
def _mapped(rules: Rewriting, data: Bytes, place: int, end: int, reach: int) -> tuple[int, int]:
    """How many bytes are taken here, and where their replacement starts, if they have one."""
    point, length = read_character(raw(data), place, end)
    value = _SIGN if point == _SPACE_SIGN else _UNCHANGED
    units, size = raw(rules.units), len(rules.units)
    node = _base(units[0]) if size else 0
    for depth in range(min(end - place, reach)):
        # The file may be damaged, so no index that comes from it is trusted.
        node ^= data[place + depth]
        if node >= size or (units[node] & (_IS_VALUE | 0xFF)) != data[place + depth]:
            break
        ends_key = units[node] & 0x100
        node ^= _base(units[node])
        if ends_key and node < size and (units[node] & ~_IS_VALUE) < len(rules.replacements):
            length, value = depth + 1, units[node] & ~_IS_VALUE
    return length, value


@inline
def _replace(
    batch: Batch, rules: Rewriting, old: tuple[int, int], value: int, output: _Output, found: int
) -> int:
    """Records that the old range becomes the replacement at `value`, as `record_edit` does."""
    out, edits = output
    new_end = edits[3, found] + old[0] - edits[1, found]
    if new_end + LONGEST_REPLACEMENT > len(out) or found + 1 == edits.shape[1]:
        return NO_ROOM
    while rules.replacements[value]:
        out[new_end] = rules.replacements[value]
        new_end, value = new_end + 1, value + 1
    return record_edit(batch.data, out, edits, found, old, new_end)


@kernel
def rewrite_segments(
    batch: Batch, rules: Rewriting, continued: bool, prefixes: bool, out: Bytes, edits: Int64s
) -> int:
    """Works as `normalize_segments` does. A segment at the first byte may be a `continued` one."""
    text, replacements, output = raw(batch.data), raw(rules.replacements), (out, edits)
    one_space, nothing = len(rules.replacements) - 2, len(rules.replacements) - 1
    found = protected_end = 0
    for segment in range(len(batch.starts)):
        place, end = batch.starts[segment], batch.ends[segment]
        is_start = place > 0 or not continued
        after_space = rules.collapses and is_start
        # Where the spaces at the end begin, and how many edits come before them.
        tail, tail_found = place, found
        if prefixes and is_start and place < end:
            found = _replace(batch, rules, (place, place), one_space, output, found)
        while found != NO_ROOM:
            if not (len(rules.units) or rules.collapses):
                place = _next_sign(batch.data, place, end)
            if place == end:
                break
            if place >= protected_end:
                protected_end = _protected_end(rules.protected, batch.data, place, end)
            reach = LONGEST_KEY * (place >= protected_end)
            length, value = _mapped(rules, batch.data, place, end, reach)
            is_space = value == _UNCHANGED and length == 1 and text[place] == _SPACE
            if value == _SIGN:  # It is never collapsed, but it is removed from the end.
                found = _replace(batch, rules, (place, place + length), one_space, output, found)
                after_space = False
            elif is_space:
                if after_space:
                    found = _replace(batch, rules, (place, place + 1), nothing, output, found)
                after_space = rules.collapses
            elif value == _UNCHANGED:
                tail, tail_found, after_space = place + length, found, False
            else:
                while after_space and replacements[value] == _SPACE:
                    value += 1
                found = _replace(batch, rules, (place, place + length), value, output, found)
                while replacements[value]:
                    after_space = rules.collapses and replacements[value] == _SPACE
                    if not after_space:
                        tail, tail_found = place + length, found
                    value += 1
            place += length
        if rules.collapses and found != NO_ROOM:
            # The last replacement may itself end with spaces.
            while edits[1, tail_found] == tail and edits[3, tail_found] > edits[2, tail_found]:
                if out[edits[3, tail_found] - 1] != _SPACE:
                    break
                edits[3, tail_found] -= 1
            if tail < end:
                found = _replace(batch, rules, (tail, end), nothing, output, tail_found)
        if found == NO_ROOM:
            break
    return found
