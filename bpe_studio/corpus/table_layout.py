"""Where a table begins in a CSV or TSV file, and what separates its cells."""

import csv
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bpe_studio.corpus.fields import FieldChoice, is_text, quoted
from bpe_studio.corpus.records import BadRecord

# For a table of one column. No decoded text holds a surrogate.
NO_SEPARATOR = "\ud800"

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 20
_LONGEST_NAME = 60
_MOST_WORDS_IN_NAME = 4


class Row(NamedTuple):
    line: int  # the first, from 1
    last_line: int
    cells: list[str]


class Layout(NamedTuple):
    separator: str
    header: Row
    rows: list[Row]  # a sample of those below the header

    @property
    def names(self) -> list[str]:
        return [cell.strip() for cell in self.header.cells]

    @property
    def is_padded(self) -> bool:
        """Whether a space follows each separator, as in `id, text`."""
        return len(self.header.cells) > 1 and all(cell[:1] == " " for cell in self.header.cells[1:])

    @property
    def fit(self) -> float:
        """The share of the rows that are as wide as the header."""
        narrowest, widest = _filled_width(self.header.cells), len(self.header.cells)
        fitting = sum(
            narrowest <= len(row.cells) and _filled_width(row.cells) <= widest for row in self.rows
        )
        return fitting / len(self.rows) if self.rows else 0


def find_layout(lines: Sequence[str], usual_separator: str, choice: FieldChoice) -> Layout | None:
    """The layout of a file that begins with `lines`, or None if they are all blank."""
    separators = dict.fromkeys(usual_separator + _SEPARATORS + NO_SEPARATOR)
    tables = {separator: _filled_rows(lines, separator) for separator in separators}
    if not all(tables.values()):
        return None
    named = [
        layout
        for separator, rows in tables.items()
        if (layout := _named_layout(separator, rows, choice))
    ]
    if named:
        return _check_above(_best(named), tables, choice)
    layouts = [_layout_by_shape(separator, rows) for separator, rows in tables.items()]
    layout = _best([layout for layout in layouts if layout])
    if choice.wanted is None:
        _check_unnamed(layout, choice)
    return layout


def _filled_rows(lines: Sequence[str], separator: str) -> list[Row]:
    rows = []
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=False)
    line = 1
    for cells in reader:
        if any(cell.strip() for cell in cells):
            rows.append(Row(line, reader.line_num, cells))
        line = reader.line_num + 1
    return rows


def _filled_width(cells: Sequence[str]) -> int:
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def _is_name(cell: str) -> bool:
    cell = cell.strip()
    is_sentence = len(cell.split()) > _MOST_WORDS_IN_NAME or (" " in cell and cell[-1] in ".!?")
    return is_text(cell) and len(cell) <= _LONGEST_NAME and not is_sentence


def _spans_table(row: Row, width: int) -> bool:
    """Whether a row could head `width` columns. pandas leaves the first one unnamed."""
    filled = _filled_width(row.cells)
    is_full = all(cell.strip() for cell in row.cells[1:filled])
    return filled > 1 and filled >= width and is_full


def _usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(_filled_width(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width))


def _named_layout(separator: str, rows: list[Row], choice: FieldChoice) -> Layout | None:
    """The table under the first row that names the text's field."""
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        matches = choice.matches([cell.strip() for cell in row.cells])
        if not matches or (len(row.cells) == 1) != (separator == NO_SEPARATOR):
            continue
        layout = Layout(separator, row, rows[index + 1 :])
        if _filled_width(row.cells) == 1 and index + 1 < len(rows) and len(row.cells) > 1:
            below = rows[index + 1].cells
            if _filled_width(below) > 1 and choice.matches(below):
                continue  # a title that reads "Text"
        if index and choice.wanted is None:
            # In a column of kinds, "text" is a value.
            column = layout.names.index(matches[0])
            recurs = any(below.cells[column : column + 1] == matches for below in layout.rows)
            if recurs or not all(_is_name(cell) for cell in row.cells if cell.strip()):
                return None
        return layout
    return None


def _layout_by_shape(separator: str, rows: list[Row]) -> Layout | None:
    """The table under the first row that is as wide as most."""
    if separator == NO_SEPARATOR:
        return Layout(separator, rows[0], rows[1:])
    width = _usual_width(rows)
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        if _spans_table(row, width):
            layout = Layout(separator, row, rows[index + 1 :])
            # Under a first line, one column of prose with commas may pass for a table.
            is_prose = index and layout.is_padded
            return None if is_prose else layout
    return None


def _best(layouts: Sequence[Layout]) -> Layout:
    """Several columns if the rows bear that out, else one. Ties go to the usual separator."""
    single = [layout for layout in layouts if layout.separator == NO_SEPARATOR]
    tables = [layout for layout in layouts if layout.separator != NO_SEPARATOR]
    if not tables:
        return single[0]
    table = max(tables, key=lambda layout: (layout.fit, len(layout.header.cells)))
    if single and table.header.line > single[0].header.line:
        is_borne_out = table.fit > 0.5 and not table.is_padded
        return table if is_borne_out else single[0]
    return table


def _check_above(layout: Layout, tables: dict[str, list[Row]], choice: FieldChoice) -> Layout:
    """Refuses to drop, as a title, a row that could as well be the header."""
    header = layout.header
    above = [row for row in tables[layout.separator] if row.line < header.line]
    if choice.wanted is not None or not above or above[-1].last_line + 1 < header.line:
        return layout
    for row in above:
        is_names = all(_is_name(cell) and cell[0] != " " for cell in row.cells if cell.strip())
        if is_names and _spans_table(row, _filled_width(header.cells)):
            choice.offer([cell.strip() for cell in row.cells + header.cells])
            raise BadRecord(
                row.line, f"either this line or line {header.line} is the header. {choice.advice()}"
            )
    return layout


def _check_unnamed(layout: Layout, choice: FieldChoice) -> None:
    """Refuses a header that may be a record or a title, since text would be lost or gained."""
    names = [name for name in layout.names if name]
    choice.offer(names)
    doubtful = [name for name in names if not _is_name(name)]
    if doubtful:
        raise BadRecord(
            layout.header.line,
            f"the table seems to have no header, as {quoted(doubtful[0])} is no column name. "
            f"Add a header row. {choice.advice()}",
        )
    if layout.separator == NO_SEPARATOR and layout.rows:
        below = layout.rows[0]
        if " " in names[0] and below.cells[0].strip().isidentifier():
            choice.offer([*names, below.cells[0].strip()])
            raise BadRecord(
                layout.header.line,
                f"either this line or line {below.line} is the header. {choice.advice()}",
            )
