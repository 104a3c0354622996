"""CSV and TSV, parsed by Arrow a chunk of whole rows at a time.

Customer reviews
id;text
1;"A title, any separator; and ""quotes"" in a cell."
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain, repeat
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bpe_studio.corpus.arrow_fields import (
    as_batch,
    choose_stand_ins,
    is_utf8,
    survey_rows,
    take_texts,
)
from bpe_studio.corpus.blocks import Block, no_documents, record_blocks
from bpe_studio.corpus.fields import FieldChoice, quoted
from bpe_studio.corpus.lines import BadRecord, line_ends, whole_lines
from bpe_studio.corpus.stream import Stream, open_stream
from bpe_studio.corpus.table_layout import NO_HEADER_ADVICE, Layout, find_layout
from bpe_studio.corpus.table_quotes import has_quoted_cells, row_starts, whole_rows
from bpe_studio.errors import BpeError
from bpe_studio.progress import Skipped

_SAMPLE_CHUNK_BYTES = 1 << 15
_FEWEST_SAMPLE_LINES = 8
_MOST_SAMPLE_LINES = 200
_MOST_SAMPLE_BYTES = 1 << 21
_SURVEYED_ROWS = 1000


def read_table(stream: Stream, choice: FieldChoice) -> Iterator[Block]:
    is_tsv = stream.file.format == "tsv"
    lines_before = 0
    try:
        sample = _first_lines(stream)
        layout = find_layout(sample, "\t" if is_tsv else ",", choice)
        if layout is None:
            if any(line.strip() for line in _lines_after(stream, len(sample))):
                raise BadRecord(len(sample), "all rows up to here are blank: remove them")
            yield no_documents(skipped=Skipped(records=len(sample)))
            return
        lines_before = layout.lines_above
        # Whoever quotes the header quotes the cells too.
        is_quoted = layout.header and '"' in sample[layout.header.line - 1]
        may_be_plain = not is_quoted and (layout.separator == "\t" if layout.separator else is_tsv)
        for text, has_quotes in _row_chunks(stream, layout, may_be_plain):
            if text:
                rows = _parse(text, layout, has_quotes)
                if not choice.paths:
                    _choose(rows, layout, choice)
                yield from record_blocks(as_batch(take_texts(rows, choice)), choice.names)
                lines_before += line_ends(text)
        if not choice.paths:
            _choose(_parse(b"", layout, False), layout, choice)
    except BadRecord as fault:
        line = lines_before + fault.line
        raise BpeError(f"{stream.file.path}, line {line}: {fault.cause}") from None
    except UnicodeDecodeError:
        stream.explain_bad_text()


def _first_lines(stream: Stream) -> list[str]:
    lines: list[bytes] = []
    size = filled = 0
    try:
        for chunk in whole_lines(stream.chunks(stream.whole, _SAMPLE_CHUNK_BYTES)):
            more = chunk.splitlines(keepends=True)
            lines += more
            size += len(chunk)
            filled += sum(bool(line.strip(b",;\t\r\n ")) for line in more)
            if filled > _FEWEST_SAMPLE_LINES or size > _MOST_SAMPLE_BYTES:
                break
    except BadRecord as fault:
        raise BadRecord(len(lines) + 1, fault.cause) from None
    return [line.decode() for line in lines[: len(lines) - filled + _MOST_SAMPLE_LINES]]


def _lines_after(stream: Stream, count: int) -> Iterator[bytes]:
    """The file's text but for its first lines, in chunks of whole lines."""
    chunks = whole_lines(stream.chunks(stream.whole))
    for chunk in chunks:
        lines = chunk.splitlines(keepends=True)
        yield b"".join(lines[count:])
        if (count := count - len(lines)) <= 0:
            break
    yield from chunks


def _row_chunks(stream: Stream, layout: Layout, may_be_plain: bool) -> Iterator[tuple[bytes, bool]]:
    """Chunks of whole rows, each with whether quotes mark its cells."""
    chunks = _lines_after(stream, layout.lines_above)
    has_quotes = True
    if may_be_plain:
        for chunk in chunks:
            if b'"' in chunk:
                chunks = chain([chunk], chunks)
                break
            yield chunk, False
        else:
            return
        # What this first quote means may show only further on, so a second reader looks ahead.
        with open_stream(stream.file, stream.source) as ahead:
            has_quotes = has_quoted_cells(_lines_after(ahead, layout.lines_above), layout)
    yield from zip(whole_rows(chunks, layout) if has_quotes else chunks, repeat(has_quotes))


def _parse(text: bytes, layout: Layout, has_quotes: bool) -> Any:
    """A record batch with a row for each in the text."""
    if not is_utf8(text):
        text.decode()
    # Arrow needs a separator even for one column.
    separator = layout.separator or next((chr(c) for c in range(14, 32) if c not in text), "\x01")

    def refusal(row: int, cells: int) -> BadRecord:
        return BadRecord(
            1 + (line_ends(text[: row_starts(text, layout)[row]]) if has_quotes else row),
            f"the table has {len(layout.names)} columns, and this row {cells}: "
            "give every row all its cells, and put text with a separator or line break in quotes",
        )

    rows, uneven = _read_csv(text, separator, layout.width, has_quotes)
    if uneven:
        # Rows may differ in their empty last cells. Those are evened out, and put back in place.
        lines = []
        for index, row in uneven.items():
            filled = row.text.rstrip(separator)
            cells = row.actual_columns - (len(row.text) - len(filled))
            if not filled.strip(f"{separator} \t"):
                filled, cells = "", 1
            elif row.actual_columns < len(layout.names) or cells > layout.width:
                raise refusal(index, row.actual_columns)
            lines.append(filled + separator * (layout.width - cells) + "\n")
        evened, _ = _read_csv("".join(lines).encode(), separator, layout.width, has_quotes)
        is_uneven = np.isin(np.arange(len(rows) + len(evened)), list(uneven))
        places = np.argsort(np.argsort(is_uneven, kind="stable"))
        rows = pa.concat_tables([rows, evened]).take(places)
    columns = [column.combine_chunks() for column in rows.columns]
    named = len(layout.header.cells) if layout.header else layout.width
    for number, column in enumerate(columns[named:], named + 1):
        if not (is_blank := _is_blank(column)).all():
            raise refusal(int(is_blank.argmin()), number)
    return _without_fillers(columns[: len(layout.names)], layout)


def _read_csv(
    text: bytes, separator: str, width: int, has_quotes: bool
) -> tuple[Any, dict[int, Any]]:
    """The rows of that width as a table, and the others by their index."""
    names, uneven = [str(index) for index in range(width)], {}

    def set_aside(row: Any) -> str:
        uneven[row.number - 2] = row
        return "skip"

    table = pyarrow.csv.read_csv(
        # An empty first row keeps Arrow from dropping a byte-order mark that is text.
        pa.BufferReader(b"\n" + text),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(text) + 2, column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char='"' if has_quotes else False,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())
        ),
    )
    return table[1:], uneven


def _is_blank(column: Any) -> Any:
    is_spaces = pc.ascii_is_space(column).to_numpy(zero_copy_only=False)
    return is_spaces | (pc.binary_length(column).to_numpy() == 0)


def _without_fillers(columns: Sequence[Any], layout: Layout) -> Any:
    """Makes blank rows null, and also the header where joining files has repeated it."""
    is_filler = np.logical_and.reduce([_is_blank(column) for column in columns])
    if layout.header and layout.separator:
        repeats = [
            pc.is_in(column, pa.array([cell, cell.strip(), f"\ufeff{cell}"], column.type))
            for column, cell in zip(columns, layout.header.cells, strict=False)
        ]
        is_filler |= reduce(pc.and_, repeats).to_numpy(zero_copy_only=False)
    if is_filler.any():
        columns = [pc.if_else(is_filler, None, column) for column in columns]
    return pa.RecordBatch.from_arrays(columns, layout.names)


def _choose(rows: Any, layout: Layout, choice: FieldChoice) -> None:
    names = layout.names
    first_rows = rows[:_SURVEYED_ROWS]
    choice.choose([(name,) for name in names], lambda: survey_rows(first_rows), NO_HEADER_ADVICE)
    for name in choice.names:
        if names.count(name) > 1:
            raise BpeError(f"{choice.file} has more than one field named {quoted(name)}")
    single = [(name,) for name in names if names.count(name) == 1]
    choose_stand_ins(choice, single, lambda: first_rows)
