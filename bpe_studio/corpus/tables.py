"""CSV and TSV, by the standard library's parser, which is strict about quotes and counts lines."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from bpe_studio import limits
from bpe_studio.corpus.blocks import Block
from bpe_studio.corpus.fields import FieldChoice, text_fields
from bpe_studio.corpus.records import (
    SMALL_CHUNK_BYTES,
    BadRecord,
    LineTooLong,
    pack_texts,
    too_large,
    whole_lines,
)
from bpe_studio.corpus.stream import Stream
from bpe_studio.corpus.table_layout import Layout, find_layout

_SAMPLE_LINES = 500
_SAMPLE_CHARACTERS = 1 << 18
_FEWEST_SAMPLE_LINES = 8
# Cells that a spreadsheet might have written; the sample may end inside the last.
_WELL_QUOTED = re.compile(
    r'(?:(?:"(?:[^"]++|"")*+"|[^"\t\r\n]*+)(?:[\t\r\n]|\Z))*+(?:"(?:[^"]++|"")*+)?'
)


def read_table(stream: Stream, choice: FieldChoice) -> Iterator[Block]:
    # The module's own limit, 128 KiB by default, is one setting for the whole process.
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.RECORD_BYTES))
    try:
        yield from pack_texts(_texts(_Lines(stream), stream.file.format, choice))
    except BadRecord as fault:
        raise fault.in_file(stream.file.path) from None
    except UnicodeDecodeError:
        stream.explain_bad_text()


class _Lines:
    """A file's lines with their ends. Tell it where each record begins, and it holds the limit."""

    def __init__(self, stream: Stream) -> None:
        self.record_line = 1
        self.lines = chain.from_iterable(self._by_chunk(stream))

    def _by_chunk(self, stream: Stream) -> Iterator[Iterator[str]]:
        lines_before = open_bytes = 0
        try:
            for chunk in whole_lines(stream.chunks(size=SMALL_CHUNK_BYTES)):
                lines = chunk.splitlines(keepends=True)
                yield map(bytes.decode, lines)
                finished = self.record_line - 1 - lines_before
                if finished >= 0:
                    open_bytes = sum(map(len, lines[finished:]))
                else:
                    open_bytes += len(chunk)
                lines_before += len(lines)
                if open_bytes > limits.RECORD_BYTES:
                    raise BadRecord(self.record_line, f"a quote is not closed, or {too_large()}")
        except LineTooLong:
            raise BadRecord(lines_before + 1, too_large()) from None


def _sample(lines: Iterator[str]) -> list[str]:
    sample = []
    filled = size = 0
    for line in lines:
        sample.append(line)
        filled += bool(line.strip(",;\t\r\n "))
        size += len(line)
        if filled == _SAMPLE_LINES or (size > _SAMPLE_CHARACTERS and filled > _FEWEST_SAMPLE_LINES):
            break
    return sample


def _texts(source: _Lines, format: str, choice: FieldChoice) -> Iterator[str | None]:
    sample = _sample(source.lines)
    layout = find_layout(sample, "\t" if format == "tsv" else ",", choice)
    if layout is None:
        yield from [None] * len(sample)
        return
    names = layout.names
    column = names.index(choice.choose(names, lambda: _text_columns(layout)))
    header = layout.header
    width = len(names)
    source.record_line = header.last_line + 1
    lines = chain(islice(sample, header.last_line, None), source.lines)
    is_tsv = layout.separator == "\t" or (format == "tsv" and width == 1)
    for cells in _rows(source, lines, layout, is_tsv):
        if len(cells) != width and not _is_ragged_only(cells, names, source.record_line):
            yield None
        elif width > 1 and cells == header.cells:
            yield None  # files that were joined repeat their header
        else:
            yield cells[column]


def _text_columns(layout: Layout) -> list[str]:
    names = layout.names
    if len(names) == 1:
        return names
    columns: dict[str, list[str]] = {name: [] for name in names}
    for row in layout.rows:
        for name, cell in zip(names, row.cells, strict=False):
            columns[name].append(cell)
    return text_fields(columns)


def _is_ragged_only(cells: Sequence[str], names: Sequence[str], line: int) -> bool:
    """For a row of another width: False if it is blank, True if only empty edges differ."""
    if not any(cell.strip() for cell in cells):
        return False
    if any(names[len(cells) :]) or any(cell.strip() for cell in cells[len(names) :]):
        raise BadRecord(
            line,
            f"the row has {len(cells)} {'cell' if len(cells) == 1 else 'cells'}, but the header "
            f"has {len(names)}. Text that holds a separator or a line break must be in quotes.",
        )
    return True


def _rows(
    source: _Lines, lines: Iterator[str], layout: Layout, is_tsv: bool
) -> Iterator[list[str]]:
    """The cells of each row, while `source.record_line` is the line on which it begins."""
    has_quoting = True
    if is_tsv:
        # Spreadsheets quote TSV; other programs write quotes as they are. The first quotes tell.
        for line in lines:
            if '"' in line:
                sample = [line, *_sample(lines)]
                has_quoting = _has_quoting(sample, len(layout.names))
                lines = chain(sample, lines)
                break
            yield line.rstrip("\r\n").split(layout.separator)
            source.record_line += 1
    reader = csv.reader(
        lines,
        delimiter=layout.separator,
        quoting=csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE,
        skipinitialspace=layout.is_padded,
        strict=True,
    )
    first_line = source.record_line
    try:
        for cells in reader:
            yield cells
            source.record_line = first_line + reader.line_num
    except csv.Error as error:
        cause = "is never closed" if "end of data" in str(error) else "ends inside its cell"
        raise BadRecord(
            source.record_line, f'a quote {cause}. Inside a quoted cell, write a quote as "".'
        ) from None


def _has_quoting(lines: Sequence[str], width: int) -> bool:
    rows = (line for line in lines if line.strip())
    is_one_row_a_line = all(line.count("\t") == width - 1 for line in rows)
    return not is_one_row_a_line or bool(_WELL_QUOTED.fullmatch("".join(lines)))
