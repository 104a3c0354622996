"""Where a table begins in a CSV or TSV file, and what separates its cells.

A row that names the text's field is the header. Failing that, it is the first row that is as wide
as most. Rows above it are titles and are dropped, so wherever that is in doubt the file is refused.
"""

import csv
from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple, NoReturn

from bpe_studio.corpus.fields import FieldChoice, is_text, quoted
from bpe_studio.corpus.records import BadRecord

# For a table of one column. No line that was decoded from UTF-8 holds a surrogate.
_NO_SEPARATOR = "\ud800"
_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 50
_LONGEST_NAME = 60
_MOST_WORDS_IN_NAME = 4


class Row(NamedTuple):
    line: int  # the first, from 1
    last_line: int
    cells: list[str]

    @property
    def names(self) -> list[str]:
        return [cell.strip() for cell in self.cells]

    @property
    def width(self) -> int:
        """Without the empty cells at its end."""
        width = len(self.cells)
        while width and not self.cells[width - 1].strip():
            width -= 1
        return width

    @property
    def is_padded(self) -> bool:
        """Whether a space follows each separator, as in `id, text`."""
        return len(self.cells) > 1 and all(cell.startswith(" ") for cell in self.cells[1:])

    def could_head(self, columns: int) -> bool:
        # pandas leaves the first column unnamed.
        return self.width >= max(2, columns) and all(self.names[1 : self.width])


class Layout(NamedTuple):
    separator: str
    titles: list[Row]
    header: Row
    rows: list[Row]  # a sample

    @classmethod
    def headed_by(cls, index: int, rows: list[Row], separator: str) -> "Layout":
        return cls(separator, rows[:index], rows[index], rows[index + 1 :])

    @property
    def is_one_column(self) -> bool:
        return self.separator == _NO_SEPARATOR

    @property
    def fitting_rows(self) -> list[Row]:
        fewest, most = self.header.width, len(self.header.cells)
        return [row for row in self.rows if fewest <= len(row.cells) and row.width <= most]

    @property
    def fit(self) -> float:
        return len(self.fitting_rows) / len(self.rows) if self.rows else 0

    def encloses(self, other: "Layout") -> bool:
        """Whether the other's header is only part of a record here, cut at the wrong places."""
        line = other.header.line
        if other.separator == self.separator or line <= self.header.line or self.fit <= 0.5:
            return False
        return any(row.line <= line <= row.last_line for row in self.fitting_rows)


def find_layout(lines: Sequence[str], usual_separator: str, choice: FieldChoice) -> Layout | None:
    """The layout of a file that begins with `lines`, or None if they are all blank."""
    start = "".join(lines[: 2 * _MOST_TITLE_ROWS])
    separators = [each for each in dict.fromkeys(usual_separator + _SEPARATORS) if each in start]
    tables = {each: _filled_rows(lines, each) for each in [*separators, _NO_SEPARATOR]}
    if not all(tables.values()):
        return None
    by_shape = _best([found for table in tables.items() if (found := _layout_by_shape(*table))])
    named = [
        found
        for table in tables.items()
        if (found := _named_layout(*table, choice))
        and (by_shape.is_one_column or not by_shape.encloses(found))
    ]
    layout = _best(named) if named else by_shape
    if choice.wanted is None:
        check = _check_titles if named else _check_header
        check(layout, choice)
    return layout


def _filled_rows(lines: Sequence[str], separator: str) -> list[Row]:
    rows = []
    reader = csv.reader(lines, delimiter=separator)
    line = 1
    for cells in reader:
        if "".join(cells).strip():
            rows.append(Row(line, reader.line_num, cells))
        line = reader.line_num + 1
    return rows


def _is_name(cell: str) -> bool:
    is_sentence = len(cell.split()) > _MOST_WORDS_IN_NAME or (" " in cell and cell[-1] in ".!?")
    return is_text(cell) and len(cell) <= _LONGEST_NAME and not is_sentence


def _named_layout(separator: str, rows: list[Row], choice: FieldChoice) -> Layout | None:
    """The table under the first row that names the text's field."""
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        matches = choice.matches(row.names)
        if not matches or (len(row.cells) == 1) != (separator == _NO_SEPARATOR):
            continue
        layout = Layout.headed_by(index, rows, separator)
        below = layout.rows[0] if layout.rows else row
        if row.width == 1 < below.width and choice.matches(below.cells):
            continue  # a title that reads "Text"
        if any(title.could_head(row.width) for title in layout.titles):
            # In a column of kinds, "text" is a value.
            column = row.names.index(matches[0])
            recurs = any(each.cells[column : column + 1] == matches for each in layout.rows)
            if recurs or not all(
                _is_name(name) for name in row.names if name not in ("", *matches)
            ):
                return None
        return layout
    return None


def _layout_by_shape(separator: str, rows: list[Row]) -> Layout | None:
    """The table under the first row that is as wide as most."""
    if separator == _NO_SEPARATOR:
        return Layout.headed_by(0, rows, separator)
    widths = Counter(row.width for row in rows)
    usual_width = max(widths, key=lambda width: (widths[width], width))
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        if row.could_head(usual_width):
            return Layout.headed_by(index, rows, separator)
    return None


def _best(layouts: Sequence[Layout]) -> Layout:
    """Several columns if the rows bear that out, else one. Ties go to the usual separator."""
    *tables, last = layouts
    single = last if last.is_one_column else None
    table = max(
        tables if single else layouts,
        key=lambda layout: (layout.fit, len(layout.header.cells)),
        default=last,
    )
    # Under its header, one column of prose with commas may pass for a table.
    is_doubtful = table.fit <= 0.5 or table.header.is_padded
    return single if single and is_doubtful and table.header.line > single.header.line else table


def _check_titles(layout: Layout, choice: FieldChoice) -> None:
    """Refuses to drop, as a title, a row that could as well be the header."""
    titles, header = layout.titles, layout.header
    if not titles or titles[-1].last_line + 1 < header.line:
        return
    first = titles[0].names[0]
    if layout.is_one_column and first.isidentifier() and (first.islower() or len(titles) > 1):
        _refuse_two_headers(titles[0], header, choice)
    for row in titles:
        is_names = all(map(_is_name, filter(None, row.names))) and not row.is_padded
        if is_names and row.could_head(header.width):
            _refuse_two_headers(row, header, choice)


def _check_header(layout: Layout, choice: FieldChoice) -> None:
    """Refuses a header that may be a record or a title."""
    header = layout.header
    is_phrase = layout.is_one_column and " " in header.names[0]
    if is_phrase and layout.rows and layout.rows[0].names[0].isidentifier():
        _refuse_two_headers(header, layout.rows[0], choice)
    # A phrase names a column of longer texts, but among its like it is one of them.
    lengths = [len(row.cells[0]) for row in layout.rows]
    is_like_rows = is_phrase and 2 * len(header.names[0]) > median(lengths or [0])
    for name in filter(None, header.names):
        if is_like_rows or not _is_name(name):
            choice.offer(header.names)
            raise BadRecord(
                header.line,
                f"{quoted(name)} does not look like a column's name, so a header row may need to "
                f"be added{choice.advice()}",
            )


def _refuse_two_headers(upper: Row, lower: Row, choice: FieldChoice) -> NoReturn:
    choice.offer(upper.names + lower.names)
    cause = f"either this line or line {lower.line} is the header"
    raise BadRecord(upper.line, f"{cause}{choice.advice()}")
