"""CSV and TSV, by the standard library's parser, which is strict about quotes and counts lines."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from bpe_studio import limits
from bpe_studio.corpus.blocks import Block, no_documents
from bpe_studio.corpus.fields import FieldChoice, is_text, text_fields
from bpe_studio.corpus.records import (
    SMALL_CHUNK_BYTES,
    BadRecord,
    LineTooLong,
    pack_texts,
    too_large,
    whole_lines,
)
from bpe_studio.corpus.stream import Stream
from bpe_studio.corpus.table_chunks import Rest, read_regular_rows
from bpe_studio.corpus.table_layout import Layout, find_layout
from bpe_studio.progress import Skipped

_SAMPLE_LINES = 500
_SAMPLE_CHARACTERS = 1 << 18
_FEWEST_SAMPLE_LINES = 8
_LONG_ROW_BYTES = 8 * limits.MIB
_QUOTED = r'"(?:[^"]++|"")*+'
# Cells as a spreadsheet writes them; the sample may end inside the last.
_WELL_QUOTED = re.compile(rf'(?:(?:{_QUOTED}"|[^"\t\r\n]*+)(?:[\t\r\n]|\Z))*+(?:{_QUOTED})?')


def read_table(stream: Stream, choice: FieldChoice) -> Iterator[Block]:
    # The module's own limit, 128 KiB by default, is one setting for the whole process.
    csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.RECORD_BYTES))
    is_tsv = stream.file.format == "tsv"
    try:
        lines = _Lines(whole_lines(stream.chunks(size=SMALL_CHUNK_BYTES)), 1).lines
        sample = _sample(lines)
        layout = find_layout(sample, "\t" if is_tsv else ",", choice)
        if layout is None:
            if any(lines):
                raise BadRecord(len(sample), "all rows up to here are blank: remove them")
            yield no_documents(skipped=Skipped((), len(sample)))
            return
        header = layout.header
        column = header.names.index(choice.choose(header.names, lambda: _text_columns(layout)))
        body = _after_lines(whole_lines(stream.chunks()), header.last_line)
        rest = yield from read_regular_rows(Rest(body, header.last_line + 1), layout, column)
        may_lack_quoting = layout.separator == "\t" or (is_tsv and layout.is_one_column)
        source = _Lines(rest.chunks, rest.line)
        rows = _rows(source, layout, may_lack_quoting and not rest.has_shown_quoting)
        yield from pack_texts(_texts(rows, source, layout, column))
    except BadRecord as fault:
        raise fault.in_file(stream.file.path) from None
    except UnicodeDecodeError:
        stream.explain_bad_text()


class _Lines:
    """Lines with their ends. Keep `row_line` at the current row's first, and it holds the limit."""

    def __init__(self, chunks: Iterable[bytes], first_line: int) -> None:
        self.row_line = first_line
        self.lines = chain.from_iterable(self._by_chunk(chunks, first_line))

    def _by_chunk(self, chunks: Iterable[bytes], line: int) -> Iterator[Iterator[str]]:
        held: list[bytes] = []
        row_bytes = 0
        try:
            for chunk in chunks:
                held.append(chunk)
                row_bytes += len(chunk)
                # The parser takes four bytes a character, so a long cell waits here for its end.
                is_inside = row_bytes - len(chunk) > _LONG_ROW_BYTES
                if not is_inside or b'"' in chunk.replace(b'""', b""):
                    for each in held:
                        lines = each.splitlines(keepends=True)
                        yield map(bytes.decode, lines)
                        if self.row_line >= line:
                            row_bytes = sum(map(len, lines[self.row_line - line :]))
                        line += len(lines)
                    held.clear()
                if row_bytes > limits.RECORD_BYTES:
                    raise BadRecord(self.row_line, f"a quote is never closed, or {too_large()}")
        except LineTooLong:
            raise BadRecord(self.row_line if held else line, too_large()) from None


def _sample(lines: Iterator[str]) -> list[str]:
    sample = []
    filled = size = 0
    for line in lines:
        sample.append(line)
        filled += bool(line.strip(",;\t\r\n "))
        size += len(line)
        is_enough = size > _SAMPLE_CHARACTERS and filled > _FEWEST_SAMPLE_LINES
        if is_enough or filled == _SAMPLE_LINES or 4 * size > _LONG_ROW_BYTES:
            break
    return sample


def _after_lines(chunks: Iterator[bytes], count: int) -> Iterator[bytes]:
    for chunk in chunks:
        lines = chunk.splitlines(keepends=True)
        if len(lines) >= count:
            return chain([b"".join(lines[count:])], chunks)
        count -= len(lines)
    return chunks


def _text_columns(layout: Layout) -> list[str]:
    names = layout.header.names
    if len(names) == 1 and not layout.rows:
        return names
    columns: dict[str, list[str]] = {name: [] for name in names}
    for row in layout.fitting_rows:
        if row.cells != layout.header.cells:
            for name, cell in zip(names, row.cells, strict=False):
                columns[name].append(cell)
    # Every cell is a string, so only the values tell text from numbers.
    return [name for name in text_fields(columns) if any(map(is_text, columns[name]))]


def _rows(source: _Lines, layout: Layout, may_lack_quoting: bool) -> Iterator[list[str]]:
    """The cells of each row, while `source.row_line` is the line on which it begins."""
    lines: Iterator[str] = source.lines
    has_quoting = True
    if may_lack_quoting:
        # Spreadsheets quote TSV; other programs write quotes as they are. The first quotes tell.
        for line in source.lines:
            if '"' in line:
                sample = [line, *_sample(lines)]
                has_quoting = _has_quoting(sample, len(layout.header.cells))
                lines = chain(sample, lines)
                break
            yield line.rstrip("\r\n").split(layout.separator)
            source.row_line += 1
    reader = csv.reader(
        lines,
        delimiter=layout.separator,
        quoting=csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE,
        skipinitialspace=layout.header.is_padded,
        strict=True,
    )
    first_line = source.row_line
    try:
        for cells in reader:
            yield cells
            source.row_line = first_line + reader.line_num
    except csv.Error as error:
        cause = "is never closed" if "end of data" in str(error) else "ends inside its cell"
        raise BadRecord(
            source.row_line, f'a quote {cause}: inside a quoted cell, write a quote as ""'
        ) from None


def _has_quoting(lines: Sequence[str], width: int) -> bool:
    is_one_row_a_line = all(line.count("\t") == width - 1 for line in lines if line.strip())
    return not is_one_row_a_line or bool(_WELL_QUOTED.fullmatch("".join(lines)))


def _texts(
    rows: Iterable[list[str]], source: _Lines, layout: Layout, column: int
) -> Iterator[str | None]:
    header = layout.header.cells
    fewest, most = max(layout.header.width, column + 1), len(header)
    for cells in rows:
        is_regular = len(cells) == most
        if (not is_regular or cells[column].isspace()) and not "".join(cells).strip(" \t"):
            yield None
        elif not is_regular and (len(cells) < fewest or "".join(cells[most:]).strip()):
            raise BadRecord(
                source.row_line,
                f"the header has {most} columns, and this row {len(cells)}: "
                "text that holds a separator or a line break must be in quotes",
            )
        elif most > 1 and cells == header:
            yield None  # Files that were joined repeat their header.
        else:
            yield cells[column]
