"""Where a table begins in a CSV or TSV file, and what separates its cells.

The header is the first row that names the text's field, or else the first that is as wide as most.
Rows above it are titles and are dropped, so wherever that is in doubt the file is refused.
"""

import csv
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bpe_studio import limits
from bpe_studio.corpus.fields import FieldChoice, quoted
from bpe_studio.corpus.lines import BadRecord
from bpe_studio.corpus.survey import is_text

NO_HEADER_ADVICE = "; in a table with no header row, set it to a column's number"

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 50
_MOST_TITLES_OF_ONE_COLUMN = 3


class Row(NamedTuple):
    line: int  # the first, from 1
    last_line: int
    cells: list[str]
    names: list[str]  # the cells without spaces around them, and without empty ones at the end

    @property
    def is_padded(self) -> bool:
        """Whether a space follows each separator, as in `id, text`, and as in a sentence."""
        return len(self.cells) > 1 and all(cell.startswith(" ") for cell in self.cells[1:])

    def fills(self, width: int) -> bool:
        # pandas leaves the first column unnamed.
        return len(self.names) >= width and all(self.names[1:])


class Layout(NamedTuple):
    separator: str | None  # None for a single column
    names: list[str]  # from the header, or else the columns' numbers
    width: int  # the cells in most rows, with any empty ones at the end
    lines_above: int  # the lines before the first record
    header: Row | None


class _Table(NamedTuple):
    """The first rows as one separator cuts them, and the one that would be the header."""

    separator: str
    titles: list[Row]
    top: Row
    rows: list[Row]
    is_named: bool

    @property
    def fits(self) -> bool:
        """Whether most rows bear the header out."""
        fewest, most = len(self.top.names), len(self.top.cells)
        fitting = [row for row in self.rows if fewest <= len(row.cells) and len(row.names) <= most]
        return 2 * len(fitting) > len(self.rows) or (most == 1 and self.is_named)


def find_layout(lines: Sequence[str], usual_separator: str, choice: FieldChoice) -> Layout | None:
    """The layout of a file that begins with `lines`, or None if they are all blank."""
    separators = dict.fromkeys(usual_separator + _SEPARATORS)
    text = "".join(lines)
    cut = {each: _rows(lines, each) for each in separators if each in text or each == "\t"}
    if not all(cut.values()):
        return None
    if _are_column_numbers(choice, cut):
        layout = _without_header(cut)
        if missing := [name for name in choice.wanted if name not in layout.names]:
            choice.offer(layout.names)
            raise BadRecord(1, f"there is no column {missing[0]}: most rows have {layout.width}")
        return layout
    tables = [table for item in cut.items() if (table := _table(*item, choice))]
    best = max(tables, key=_preference, default=None)
    # One column of sentences with commas can look like a title above a table.
    if not best or (best.titles and not best.is_named and (best.top.is_padded or not best.fits)):
        raise _no_header(cut["\t"][0], choice)
    if not choice.wanted:
        _check_header(best, choice)
    if len(best.top.cells) == 1:
        return Layout(None, best.top.names, 1, best.top.last_line, best.top)
    width = max(_usual([len(row.cells) for row in best.rows] or [0]), len(best.top.names))
    return Layout(best.separator, best.top.names, width, best.top.last_line, best.top)


def _rows(lines: Sequence[str], separator: str) -> list[Row]:
    """The rows that are not blank. Arrow cannot give rows of several widths, so `csv` looks."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.RECORD_BYTES))
    tabs = {line.count("\t") for line in lines if line.strip()}
    is_row_a_line = separator == "\t" and len(tabs) == 1
    reader = csv.reader(
        lines, delimiter=separator, quoting=csv.QUOTE_NONE if is_row_a_line else csv.QUOTE_MINIMAL
    )
    rows, line = [], 1
    for cells in reader:
        names = [cell.strip().strip('"') for cell in cells]
        while names and not names[-1]:
            names.pop()
        if names and not (line == 1 and lines[0].startswith("sep=")):
            rows.append(Row(line, reader.line_num, cells, names))
        line = reader.line_num + 1
    return rows


def _usual(widths: Sequence[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width))


def _without_header(cut: dict[str, list[Row]]) -> Layout:
    """The first separator that cuts most rows alike, other than as a sentence's commas do."""
    for separator, rows in cut.items():
        width = _usual([len(row.cells) for row in rows])
        alike = [row for row in rows if len(row.cells) == width > 1]
        is_prose = separator != "\t" and all(row.is_padded for row in alike)
        if 2 * len(alike) > len(rows) and not is_prose:
            names = [str(number + 1) for number in range(width)]
            return Layout(separator, names, width, rows[0].line - 1, None)
    return Layout(None, ["1"], 1, 0, None)


def _are_column_numbers(choice: FieldChoice, cut: dict[str, list[Row]]) -> bool:
    """The command line gives "3" for 3. It is a name only if it is long, as a year is, or if
    the header is pandas's 0, 1, 2.
    """
    if not choice.wanted or not all(name.isdecimal() for name in choice.wanted):
        return False
    tops = (rows[0].names for rows in cut.values())
    is_numbered = any(top[1:] and top == [*map(str, range(len(top)))] for top in tops)
    return choice.has_numbers or (not is_numbered and max(map(len, choice.wanted)) <= 2)


def _table(separator: str, rows: list[Row], choice: FieldChoice) -> _Table | None:
    first_rows = rows[:_MOST_TITLE_ROWS]
    named = [index for index, row in enumerate(first_rows) if _names_field(row, choice)]
    # A title that reads "Text" may stand above the header, unless that second row is a sentence.
    is_lone_above_several = named[:2] == [0, 1] and len(rows[0].names) == 1 < len(rows[1].names)
    if is_lone_above_several and not rows[1].is_padded:
        del named[0]
    width = max(2, _usual([len(row.names) for row in rows]))
    for index in named or (index for index, row in enumerate(first_rows) if row.fills(width)):
        return _Table(separator, rows[:index], rows[index], rows[index + 1 :], bool(named))
    return None


def _names_field(row: Row, choice: FieldChoice) -> bool:
    """In a later row such as `1,text`, the number shows that "text" is only a value."""
    is_header = row.line == 1 or all(map(is_text, filter(None, row.names)))
    return bool(is_header and choice.match([(name,) for name in row.names]))


def _preference(table: _Table) -> tuple[bool, bool, int, int]:
    has_named_columns = table.is_named and len(table.top.cells) > 1
    return table.fits, has_named_columns, -table.top.line, len(table.top.cells)


def _check_header(table: _Table, choice: FieldChoice) -> None:
    """Refuses a header that may be a record, and titles that may be the header or records."""
    top, titles = table.top, table.titles
    if not table.is_named and not all(map(is_text, filter(None, top.names))):
        raise _no_header(top, choice)
    if len(top.cells) == 1 and len(titles) > _MOST_TITLES_OF_ONE_COLUMN:
        raise _no_header(titles[0], choice)
    if titles and titles[-1].last_line + 1 < top.line:
        return  # A blank line sets the titles apart.
    for row in titles:
        if len(top.cells) == 1:
            may_be_header = row.cells[0].isidentifier() and not row.cells[0].istitle()
        else:
            is_names = all(map(is_text, filter(None, row.names))) and not row.is_padded
            may_be_header = is_names and row.fills(max(2, len(top.names)))
        if may_be_header:
            choice.offer(row.names + top.names)
            raise BadRecord(
                row.line,
                f"either this line or line {top.line} is the header: "
                f"set field to the name of the text's column{NO_HEADER_ADVICE}",
            )


def _no_header(row: Row, choice: FieldChoice) -> BadRecord:
    start = quoted(", ".join(row.names))
    if choice.wanted:
        wanted = ", ".join(map(quoted, choice.wanted))
        return BadRecord(row.line, f"no header row has {wanted}: the table begins {start}")
    choice.offer(
        [*row.names, "1"] if len(row.cells) == 1 else map(str, range(1, len(row.cells) + 1))
    )
    return BadRecord(
        row.line,
        f"{start} may be a header row or a record: "
        f"set field to the name of the text's column{NO_HEADER_ADVICE}",
    )
