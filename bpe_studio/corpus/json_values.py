"""JSON as a stream of values with their line numbers, by the standard library's parser.

That parser reads all that Python programs write, NaN and lone surrogates included.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from bpe_studio import limits
from bpe_studio.batch import utf8
from bpe_studio.corpus.records import BadRecord, LineTooLong, too_large

_PARSE = json.JSONDecoder().raw_decode
_SPACE = re.compile(r"[ \t\r\n]*")
# An error this near the end of the buffer may only be a cut through `-Infinity` or an escape.
_LONGEST_ATOM = 12


class Record(NamedTuple):
    line: int
    size: int
    value: Any  # None for a blank line


def line_records(chunks: Iterable[bytes], lines_before: int = 0) -> Iterator[Record]:
    """A record for each line of the chunks, which hold whole lines."""
    number = lines_before
    try:
        for chunk in chunks:
            for line in chunk.splitlines():
                number += 1
                # Joining files leaves their byte-order marks at the start of lines.
                text = line.decode().removeprefix("\ufeff").strip()
                try:
                    value, end = _PARSE(text) if text else (None, 0)
                except (ValueError, RecursionError) as error:
                    raise _damaged(number, _cause(error)) from None
                if end < len(text):
                    raise _damaged(number, "more follows the record on its line")
                yield Record(number, len(line), value)
    except LineTooLong:
        raise BadRecord(number + 1, too_large()) from None


def spread_records(texts: Iterator[str]) -> Iterator[Record]:
    """The items of one array, or else a series of values, laid out over lines in any way."""
    cursor = _Cursor(texts)
    if not cursor.take("["):
        while cursor.peek():
            yield cursor.record()
        return
    if not cursor.take("]"):
        yield cursor.record()
        while cursor.take(","):
            yield cursor.record()
        if not cursor.take("]"):
            cause = "a comma is missing" if cursor.peek() else "the array is not closed"
            raise _damaged(cursor.line, cause)
    if cursor.peek():
        raise _damaged(cursor.line, "more follows the array")


class _Cursor:
    """A place in text that arrives in chunks. Only the current record is kept."""

    def __init__(self, texts: Iterator[str]) -> None:
        self.line = 1
        self._texts = texts
        self._buffer = ""
        self._at = 0

    def peek(self) -> str:
        """The next character that is not white space, or "" at the end."""
        while True:
            character = self._buffer[self._at : self._at + 1]
            if character not in " \t\r\n":
                return character
            if character and (space := _SPACE.match(self._buffer, self._at)):
                self._advance(space.end())
            elif not self._read_more():
                return ""

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def record(self) -> Record:
        self.peek()
        while True:
            try:
                value, end = _PARSE(self._buffer, self._at)
            except json.JSONDecodeError as error:
                near_end = error.pos > len(self._buffer) - _LONGEST_ATOM
                if (near_end or error.msg.startswith("Unterminated")) and self._read_more():
                    continue
                # A record that lacks its end is found out only at the end of the file.
                place = self._at if error.pos >= len(self._buffer) else error.pos
                line = self.line + self._buffer.count("\n", self._at, place)
                raise _damaged(line, _cause(error)) from None
            except (ValueError, RecursionError) as error:
                raise _damaged(self.line, _cause(error)) from None
            record = Record(self.line, end - self._at, value)
            if 4 * record.size > limits.RECORD_BYTES < len(utf8(self._buffer[self._at : end])):
                raise BadRecord(self.line, too_large())
            self._advance(end)
            return record

    def _advance(self, to: int) -> None:
        self.line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        """Doubles what is waiting, so that parsing a long record anew stays linear."""
        waiting = len(self._buffer) - self._at
        more: list[str] = []
        size = 0
        for text in self._texts:
            more.append(text)
            size += len(text)
            if size > min(waiting, limits.RECORD_BYTES - waiting):
                break
        if size and waiting > limits.RECORD_BYTES:
            raise BadRecord(self.line, too_large())
        if size:
            self._buffer, self._at = "".join([self._buffer[self._at :], *more]), 0
        return size > 0


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")
    return (
        "it is nested too deeply" if isinstance(error, RecursionError) else "a number is too long"
    )


def _damaged(line: int, cause: str) -> BadRecord:
    return BadRecord(
        line, f"not valid JSON ({cause}): mend it, or set format to text to read the file as it is"
    )
