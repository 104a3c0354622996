"""CSV whose text stays text in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence

import regex

from bpe_studio.outputs import whole_file
from bpe_studio.paths import PathLike

Cell = str | int | float | None

_WOULD_CHANGE = regex.compile(
    r"""(?ix) [\s=+\-@'\#＝＋－＠] | \P{L}*\d | (?:true|false)\s*$
        | (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\p{L}*\W*\d"""
)
"""The start of text that a spreadsheet would run as a formula, or turn into a number or date."""


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    """Text cells that a spreadsheet would change get an apostrophe in front."""
    out = io.StringIO()
    # Unquoted text could start a new cell where the separator is a semicolon.
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(header)
    for row in rows:
        writer.writerow([_as_text(cell) if isinstance(cell, str) else cell for cell in row])
    return out.getvalue()


def _as_text(cell: str) -> str:
    return "'" + cell if _WOULD_CHANGE.match(cell, concurrent=False) else cell


def write_csv(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    with whole_file(path) as file:
        # Without the byte-order mark, Excel reads UTF-8 as the system's code page.
        file.write(csv_text(header, rows).encode("utf-8-sig", "replace"))
