"""JSON as Python values, parsed by msgspec a chunk of whole records at a time.

A file is JSON Lines, or it is spread out: one array, or a series of indented values.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from bpe_studio import limits
from bpe_studio.corpus.json_shortcut import Shortcut
from bpe_studio.corpus.lines import BadRecord, line_ends, too_large, whole_lines

# Without the hook, a number such as 1e999 would be an error.
_DECODER = msgspec.json.Decoder(float_hook=float)
_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2}))", re.IGNORECASE)
_STRING_OR_NAN = re.compile(rb'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"|(NaN|-?Infinity)')
_ERROR = re.compile(r"(?:JSON is malformed: )?(.*?)(?: \(byte (\d+)\))?$")
_FIRST_KEY = re.compile(rb'\s*\[(\s*\{\s*"[^"]{0,100}")')
_MARK = b"\xef\xbb\xbf"


class Values(NamedTuple):
    """The records in a chunk of a file. A blank line is None."""

    records: Any  # a list of them; or, from a shortcut, a `Batch` of their documents
    size: int
    lines: int  # how many line ends the chunk holds
    line_of: Callable[[int], int]  # from a record's index to its line in the chunk


def line_values(chunks: Iterable[bytes], shortcut: Shortcut | None) -> Iterator[Values]:
    for text in whole_lines(chunks):
        is_open = not text.endswith((b"\n", b"\r"))
        if shortcut and (documents := shortcut.of_lines(text)):
            yield Values(documents, len(text), len(documents.ends) - is_open, _line_of_index)
            continue
        lines = line_ends(text)
        try:
            records = _parse(text, _DECODER.decode_lines)
        except BadRecord:
            records = []
        # Going line by line finds the blank ones, and the place of a fault.
        if len(records) != lines + is_open:
            records = [_line(line, number) for number, line in enumerate(text.splitlines(), 1)]
        yield Values(records, len(text), lines, _line_of_index)


def _line_of_index(index: int) -> int:
    return index + 1


def parse_values(texts: Iterable[str | None]) -> list[Any]:
    return [text and _parse(text.encode(), _DECODER.decode) for text in texts]


def _line(line: bytes, number: int) -> Any:
    # Joining files leaves their byte-order marks at the start of lines.
    line = line.removeprefix(_MARK).strip()
    try:
        return _parse(line, _DECODER.decode) if line else None
    except BadRecord as fault:
        raise BadRecord(number, fault.cause) from None


def spread_values(
    chunks: Iterable[bytes], is_array: bool, shortcut: Shortcut | None
) -> Iterator[Values]:
    """An array is parsed as a series of shorter arrays, each cut off at a comma."""
    waiting = bytearray()
    next_attempt = 0
    for chunk in chunks:
        waiting += chunk
        if len(waiting) < min(next_attempt, limits.RECORD_BYTES):
            continue
        values, end = _first_records(bytes(waiting), is_array, shortcut)
        if values:
            yield values
            del waiting[:end]
            if is_array:
                waiting[0] = ord("[")  # In place of the comma, so that the rest is an array too.
        # Waiting for twice as much keeps the search linear in a long record.
        next_attempt = 2 * len(waiting)
    yield _spread(bytes(waiting), is_array, shortcut)


def _first_records(
    text: bytes, is_array: bool, shortcut: Shortcut | None
) -> tuple[Values | None, int]:
    """The complete records at the start of the text, and where they end."""
    opening = _FIRST_KEY.match(text) if is_array and len(text) <= limits.RECORD_BYTES else None
    # Items mostly begin alike, which is far quicker to search for. Parsing proves the guess.
    if opening and (end := text.rfind(b"," + opening[1])) > 0:
        with suppress(BadRecord):
            return _spread(text[:end] + b"]", is_array, shortcut), end
    ends = _record_ends(text, is_array)
    if (ends[0] if len(ends) else len(text)) > limits.RECORD_BYTES:
        raise BadRecord(_line_of(text, is_array, 0), too_large())
    if not len(ends):
        return None, 0
    end = int(ends[-1])
    return _spread(text[:end] + (b"]" if is_array else b""), is_array, shortcut), end


def _spread(text: bytes, is_array: bool, shortcut: Shortcut | None) -> Values:
    documents = shortcut.of_array(text) if shortcut and is_array else None
    records = documents or _parse(text, _DECODER.decode if is_array else _DECODER.decode_lines)
    return Values(records, len(text), line_ends(text), partial(_line_of, text, is_array))


def _line_of(text: bytes, is_array: bool, index: int) -> int:
    """The line on which a record begins, past the comma or bracket before it."""
    place = [0, *_record_ends(text, is_array)][: index + 1][-1]
    record = text[place:].lstrip()[is_array:].lstrip()
    return line_ends(text[: len(text) - len(record)]) + 1


def _record_ends(text: bytes, is_array: bool) -> NDArray[np.intp]:
    """The commas between an array's items, or the places after the objects of a series."""
    data = np.frombuffer(text, np.uint8)
    quotes = np.flatnonzero(data == ord('"'))
    # A quote is escaped if an odd number of backslashes comes before it.
    is_escaped, suspects, back = np.zeros(len(quotes), bool), np.arange(len(quotes)), 1
    while len(suspects := suspects[data.take(quotes[suspects] - back, mode="clip") == ord("\\")]):
        is_escaped[suspects] ^= True
        back += 1
    braces = data | 0x20  # This turns square brackets into braces.
    marks = np.flatnonzero((braces == ord("{")) | (braces == ord("}")) | (data == ord(",")))
    marks = marks[np.searchsorted(quotes[~is_escaped], marks) % 2 == 0]
    opens, closes = braces[marks] == ord("{"), braces[marks] == ord("}")
    depths = np.cumsum(opens) - np.cumsum(closes)
    ends: NDArray[np.intp] = (
        marks[(depths == 1) & ~opens & ~closes] if is_array else marks[(depths == 0) & closes] + 1
    )
    return ends


def _parse(text: bytes, decode: Callable[[bytes], Any]) -> Any:
    try:
        try:
            return decode(text)
        except msgspec.DecodeError:
            text = _standard(text)
            return decode(text)
    except RecursionError:
        raise BadRecord(1, "not valid JSON (it is nested too deeply)") from None
    except msgspec.DecodeError as error:
        text.decode()  # A wrong encoding is the likelier cause, and has its own message.
        cause, place = _ERROR.findall(str(error))[0]
        line = line_ends(text[: int(place)] if place else text.rstrip()) + 1
        raise BadRecord(line, f"not valid JSON ({cause.lower()})") from None


def _standard(text: bytes) -> bytes:
    """Python writes lone surrogates, NaN and Infinity. These become U+FFFD and null."""
    text = _ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], text)
    if b"NaN" in text or b"Infinity" in text:
        text = _STRING_OR_NAN.sub(lambda found: b"null" if found[1] else found[0], text)
    return text
