"""JSON Lines and JSON arrays. The contents say which, whatever the extension.

Arrow parses lines of plain objects straight into a batch, without the GIL. Whatever it refuses, or
might read in another way, is parsed record by record, which also finds the line of a fault.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np

from bpe_studio.batch import Batch
from bpe_studio.corpus.blocks import Block, cut_into_blocks
from bpe_studio.corpus.fields import FieldChoice, listed, quoted, text_fields
from bpe_studio.corpus.json_values import Record, line_records, spread_records
from bpe_studio.corpus.records import (
    FEWEST_ARROW_BYTES,
    MOST_ARROW_BYTES,
    SMALL_CHUNK_BYTES,
    BadRecord,
    LineTooLong,
    arrow_batch,
    check_utf8,
    pack_texts,
    too_large,
    whole_lines,
)
from bpe_studio.corpus.stream import Stream
from bpe_studio.progress import Skipped

_FEWEST_RECORDS = 32
_SAMPLE_RECORDS = 1000
_SAMPLE_BYTES = 1 << 18
# An array, or a first line that leaves its record open.
_SPREAD = re.compile(r"\s*(\[|[^\r\n]*[{\[,:][ \t]*[\r\n])")
_KINDS = {list: "a list", dict: "an object", bool: "true or false"}


def is_json_lines(stream: Stream) -> bool:
    head = stream.head.decode(stream.codec, "replace").removeprefix("\ufeff").lstrip()
    return not _SPREAD.match(head)


def can_be_divided(stream: Stream) -> bool:
    """Whether it is JSON Lines whose sample, which each range reads anew, ends soon."""
    return is_json_lines(stream) and b"\n" in next(stream.unpacked(_SAMPLE_BYTES), b"\n")


def read_json(stream: Stream, choice: FieldChoice) -> Iterator[Block]:
    by_lines = is_json_lines(stream)
    counted_from = 0
    try:
        if by_lines:
            records = line_records(whole_lines(stream.chunks(size=SMALL_CHUNK_BYTES)))
        else:
            records = spread_records(stream.texts(SMALL_CHUNK_BYTES))
        # Every range of a file samples its start, so that all choose the same field.
        sample, blanks = _sample(records, choice)
        picker = _Picker(sample, choice)
        is_range = stream.start > 0 or stream.stop is not None
        if by_lines and (is_range or stream.file.size >= FEWEST_ARROW_BYTES):
            counted_from = stream.start
            del sample, records
            yield from _read_lines(stream, picker)
        else:
            yield from pack_texts(
                chain(repeat(None, blanks), map(picker.text, chain(sample, records)))
            )
    except BadRecord as fault:
        before = whole_lines(stream.chunks(0, counted_from)) if counted_from else ()
        lines_before = sum(len(chunk.splitlines()) for chunk in before)
        raise fault.in_file(stream.file.path, lines_before) from None
    except UnicodeDecodeError:
        stream.explain_bad_text()


def _sample(records: Iterator[Record], choice: FieldChoice) -> tuple[list[Record], int]:
    """The first records that are not blank, and how many were."""
    sample = []
    blanks = size = 0
    for record in records:
        if record.value is None:
            blanks += 1
            continue
        sample.append(record)
        size += record.size
        is_settled = len(sample) == _FEWEST_RECORDS and choice.is_settled_by(record.value)
        if is_settled or len(sample) == _SAMPLE_RECORDS or size > _SAMPLE_BYTES:
            break
    return sample, blanks


class _Picker:
    """Takes the text out of records, by the field that a sample of them suggests."""

    def __init__(self, sample: Sequence[Record], choice: FieldChoice) -> None:
        self._choice = choice
        objects = [record.value for record in sample if isinstance(record.value, dict)]
        columns: dict[str, list[Any]] = {}
        for fields in objects:
            for name, value in fields.items():
                columns.setdefault(name, []).append(value)
        self.field = choice.choose([*columns], lambda: text_fields(columns)) if columns else None
        self._companions = {name for fields in objects if self.field in fields for name in fields}

    def text(self, record: Record) -> str | None:
        value = record.value
        holder = "the record"
        if isinstance(value, dict):
            name = self.field if self.field in value else self._stand_in(record)
            value = value.get(name)
            if isinstance(value, str):
                return value
            holder = f"field {quoted(name or '')}"
        # pandas writes a missing value as NaN.
        if value is None or value != value:
            return None
        if isinstance(value, str):
            return value
        kind = _KINDS.get(type(value), "a number")
        raise BadRecord(record.line, f"{holder} is {kind}, not text{self._choice.advice()}")

    def _stand_in(self, record: Record) -> str | None:
        """The field to read in a record that lacks the usual one.

        Writers leave nulls out, so there may be none. But text under a new name must not be lost.
        """
        new = [name for name in record.value if name not in self._companions]
        matches = self._choice.matches(new)
        if len(matches) == 1:
            return matches[0]
        has_text = any(isinstance(record.value[name], str) for name in new)
        if matches or (has_text and self._choice.wanted is None):
            raise BadRecord(
                record.line,
                f"the record has no field {quoted(self.field or 'text')}, only "
                f"{listed(record.value)}: set field to skip the records that lack it, "
                "or format to text to read the file as it is",
            )
        return None


def _read_lines(stream: Stream, picker: _Picker) -> Iterator[Block]:
    lines_before = 0
    try:
        for chunk in whole_lines(stream.chunks(stream.start, stream.stop)):
            if parsed := _parse_at_once(chunk, picker):
                batch, lines = parsed
                yield from cut_into_blocks(batch, Skipped((), lines - len(batch.starts)))
            else:
                lines = len(chunk.splitlines())
                yield from pack_texts(map(picker.text, line_records([chunk], lines_before)))
            lines_before += lines
    except LineTooLong:
        raise BadRecord(lines_before + 1, too_large()) from None


def _parse_at_once(chunk: bytes, picker: _Picker) -> tuple[Batch, int] | None:
    """The chunk's documents and its number of lines, if each line is blank or one plain object."""
    import pyarrow
    import pyarrow.json

    if picker.field is None or len(chunk) > MOST_ARROW_BYTES:
        return None
    data = np.frombuffer(chunk, np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    if not chunk.endswith(b"\n"):
        ends = np.append(ends, len(chunk))
    lines = len(ends)
    starts = np.append(0, ends[:-1] + 1)
    ends -= data[ends - 1] == ord("\r")
    filled = ends > starts
    starts, ends = starts[filled], ends[filled]
    if not len(starts) or (data[starts] != ord("{")).any() or (data[ends - 1] != ord("}")).any():
        return None
    try:
        schema = pyarrow.schema([(picker.field, pyarrow.large_string())])
        table = pyarrow.json.read_json(
            pyarrow.BufferReader(chunk),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(chunk) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
        strings = table.column(0).chunk(0)
        batch = arrow_batch(strings)
        # Some versions of Arrow let invalid bytes and escaped surrogates through.
        check_utf8(batch.data.data)
        if not chunk.isascii():
            check_utf8(chunk)
    except (pyarrow.ArrowException, UnicodeError):
        return None
    if len(strings) != len(starts):
        return None
    if strings.null_count:
        # To Arrow, a record with its text under another name is null as well.
        valid = np.unpackbits(np.frombuffer(strings.buffers()[0], np.uint8), bitorder="little")
        nulls = valid[: len(strings)] == 0
        null_lines = (chunk[slice(*line)] for line in zip(starts[nulls], ends[nulls], strict=True))
        try:
            if any(map(picker.text, line_records(null_lines))):
                return None
        except BadRecord:
            return None
    return batch, lines
