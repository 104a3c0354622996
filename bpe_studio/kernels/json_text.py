"""Copying the text out of JSON records, without Python objects and so without the GIL.

    text   {"id": 7, "messages": [{"content": "Hi"}, {"content": "Bye"}]}⏎{"messages": []}⏎
    out    Hi⏎Bye
    ends   6, 6

The keys that lead to text form a graph. Each row of `edges` leads from one node to the next by one
key, and every string that is met at the node `TEXT` is copied. Lists on the way change nothing.

This is only a shortcut. It checks all of JSON's syntax, but gives up on whatever is wrong or
unusual, and the general reader then parses the same text and explains any fault.
"""

import numpy as np

from bpe_studio.kernels.arrays import Bytes, Int64s
from bpe_studio.kernels.intrinsics import bits_below, copy_bytes, equal_bits, lowest_bit, raw
from bpe_studio.kernels.runtime import inline, kernel, routine
from bpe_studio.kernels.utf8 import write_character

GAVE_UP = -1
IGNORED, TEXT, RECORD = range(3)
"""The nodes that every graph has. Those between `RECORD` and `TEXT` have higher numbers."""
SOURCE, TARGET, KEY_START, KEY_END = range(4)
"""The columns of `edges`. A node's rows are in the order in which their texts are to be joined."""

DEEPEST = 64
_NODE, _CLOSER, _LAST_EDGE = range(3)
STACK_SHAPE = (DEEPEST + 1, 3)
"""For each open list or object: its node, its closing bracket, and the last edge taken from it."""

_VALUE, _KEY, _COLON, _COMMA = range(4)
"""What the syntax allows next."""

_TAB, _LF, _CR, _SPACE, _QUOTE, _BACKSLASH, _COMMA_BYTE, _COLON_BYTE = b'\t\n\r "\\,:'
_OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT, _LETTER_N, _LETTER_U = b"[]{}nu"

_UNESCAPED = np.zeros(256, np.uint8)
_UNESCAPED[[*b'"\\/bfnrt']] = [*b'"\\/\b\f\n\r\t']
_HEX_DIGITS = np.full(256, -1, np.int64)
_HEX_DIGITS[[*b"0123456789abcdefABCDEF"]] = [*range(16), *range(10, 16)]

_DIGITS = "0123456789"
_SCALAR_SYNTAX = {
    # From each state, the bytes that lead to another. A scalar may end in the first five states.
    "zero": {".": "point", "eE": "e"},
    "whole": {_DIGITS: "whole", ".": "point", "eE": "e"},
    "fraction": {_DIGITS: "fraction", "eE": "e"},
    "exponent": {_DIGITS: "exponent"},
    "word": {},
    "start": {"0": "zero", _DIGITS[1:]: "whole", "-": "minus", "t": "t", "f": "f", "n": "n"},
    "minus": {"0": "zero", _DIGITS[1:]: "whole"},
    "point": {_DIGITS: "fraction"},
    "e": {_DIGITS: "exponent", "+-": "sign"},
    "sign": {_DIGITS: "exponent"},
} | {
    word[:length]: {word[length]: word[: length + 1] if word[length + 1 :] else "word"}
    for word in ("true", "false", "null")
    for length in range(1, len(word))
}
_SCALAR_START = list(_SCALAR_SYNTAX).index("start")


def _scalar_table() -> Int64s:
    """The next state for each state and byte, or -1."""
    states = list(_SCALAR_SYNTAX)
    table = np.full((len(states), 256), -1, np.int64)
    for row, steps in zip(table, _SCALAR_SYNTAX.values(), strict=True):
        for characters, state in steps.items():
            row[[*characters.encode()]] = states.index(state)
    return table


_NEXT_SCALAR_STATE = _scalar_table()


@kernel
def copy_texts(
    padded: Bytes,
    size: int,
    terminator: int,
    edges: Int64s,
    keys: Bytes,
    knows_all_keys: bool,
    stack: Int64s,
    out: Bytes,
    ends: Int64s,
) -> int:
    """Returns the number of records. Each is followed by `terminator`, a newline or a comma.

    After `size` bytes the text has `PADDING` zeros, and `out` is as long as both.
    With `knows_all_keys`, a record's own key that has no edge is a reason to give up.
    """
    text = raw(padded)
    at = written = record_start = records = depth = 0
    node, expected, has_ignored = RECORD, _VALUE, False
    is_empty = False  # Whether nothing has followed the last opening bracket.
    while at < size:
        byte = text[at]
        at += 1
        if byte in (_SPACE, _TAB) or (byte == _CR and text[at] == _LF):
            continue
        if byte == terminator and depth == 0:
            is_missing = expected == _VALUE and terminator != _LF
            # A record without text may have it in what was ignored.
            may_hide_text = written == record_start and has_ignored
            if is_missing or may_hide_text or records == len(ends):
                return GAVE_UP
            ends[records] = record_start = written
            records += 1
            node, expected, has_ignored = RECORD, _VALUE, False
        elif byte == _LF and terminator != _LF:
            continue
        elif depth == 0 and (byte != _OPEN_OBJECT or expected != _VALUE):
            return GAVE_UP
        elif depth > 0 and byte == stack[depth, _CLOSER] and (expected == _COMMA or is_empty):
            depth -= 1
            expected = _COMMA
        elif expected == _COMMA:
            if byte != _COMMA_BYTE:
                return GAVE_UP
            node = stack[depth, _NODE]
            expected = _KEY if stack[depth, _CLOSER] == _CLOSE_OBJECT else _VALUE
        elif expected == _COLON:
            if byte != _COLON_BYTE:
                return GAVE_UP
            expected = _VALUE
        elif byte == _QUOTE:
            # Every string is copied after the texts so far, but only a text is then kept.
            start = written + (written > record_start)
            at, end = _copy_string(padded, at, out, start)
            if at == GAVE_UP:
                return GAVE_UP
            if expected == _KEY:
                edge = _edge_for(edges, keys, node, out, start, end)
                if edge < 0 and depth == 1 and knows_all_keys:
                    return GAVE_UP
                node = IGNORED if edge < 0 else edges[edge, TARGET]
                if node == IGNORED:
                    has_ignored = True
                elif edge <= stack[depth, _LAST_EDGE]:
                    return GAVE_UP  # The key is repeated, or its text belongs before another's.
                else:
                    stack[depth, _LAST_EDGE] = edge
                expected = _COLON
            else:
                if node != TEXT:
                    has_ignored = True
                elif end > start:
                    if start > written:
                        out[written] = _LF
                    written = end
                expected = _COMMA
        elif expected == _KEY:
            return GAVE_UP
        elif byte in (_OPEN_LIST, _OPEN_OBJECT):
            is_object = byte == _OPEN_OBJECT
            # In place of text, only a list may hold objects, as a chat holds its turns.
            if depth == DEEPEST or (
                is_object and node == TEXT and stack[depth, _CLOSER] != _CLOSE_LIST
            ):
                return GAVE_UP
            depth += 1
            stack[depth, _NODE], stack[depth, _LAST_EDGE] = node, -1
            stack[depth, _CLOSER] = _CLOSE_OBJECT if is_object else _CLOSE_LIST
            expected = _KEY if is_object else _VALUE
        else:
            state = _SCALAR_START
            at -= 1
            while _NEXT_SCALAR_STATE[state, text[at]] >= 0:
                state = _NEXT_SCALAR_STATE[state, text[at]]
                at += 1
            if state >= _SCALAR_START or (node == TEXT and byte != _LETTER_N):
                return GAVE_UP
            expected = _COMMA
        is_empty = byte in (_OPEN_LIST, _OPEN_OBJECT)
    return records if depth == 0 and expected == _VALUE and records else GAVE_UP


@inline
def _edge_for(edges: Int64s, keys: Bytes, node: int, out: Bytes, start: int, end: int) -> int:
    """The row that leads from the node by the key in `out[start:end]`, or -1."""
    for edge in range(len(edges)):
        key = edges[edge, KEY_START]
        if edges[edge, SOURCE] == node and edges[edge, KEY_END] - key == end - start:
            same = 0
            while start + same < end and keys[key + same] == out[start + same]:
                same += 1
            if start + same == end:
                return edge
    return -1


@inline
def _copy_string(text: Bytes, at: int, out: Bytes, to: int) -> tuple[int, int]:
    """From after the opening quote. Returns where the string ends in the text, and in `out`."""
    while True:
        copy_bytes(out, to, text, at, 64)
        stops = equal_bits(text, at, _QUOTE) | equal_bits(text, at, _BACKSLASH)
        plain = lowest_bit(stops | bits_below(text, at, _SPACE))  # This is 64 if no bit is set.
        at, to = at + plain, to + plain
        if plain == 64:
            continue
        if text[at] == _QUOTE:
            return at + 1, to
        if text[at] != _BACKSLASH:
            return GAVE_UP, to
        unescaped = _UNESCAPED[text[at + 1]]
        if unescaped:
            out[to] = unescaped
            at, to = at + 2, to + 1
            continue
        code, at = _code_unit(text, at), at + 6
        if 0xD800 <= code < 0xE000:
            low, at = _code_unit(text, at), at + 6
            if code >= 0xDC00 or not 0xDC00 <= low < 0xE000:
                return GAVE_UP, to
            code = 0x10000 + ((code - 0xD800) << 10) + low - 0xDC00
        if code < 0:
            return GAVE_UP, to
        to = write_character(raw(out), to, code)


@routine
def _code_unit(text: Bytes, at: int) -> int:
    """The number in an escape such as `\\u00e9`, or a negative one if there is no such escape."""
    code = 0 if text[at] == _BACKSLASH and text[at + 1] == _LETTER_U else -1
    for place in range(at + 2, at + 6):
        code = (code << 4) | _HEX_DIGITS[text[place]]
    return code
