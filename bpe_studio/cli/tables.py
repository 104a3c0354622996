"""Tables as plain lines, which are never wrapped or read as markup."""

from collections.abc import Sequence

Cell = str | int | float | None

_ESCAPES = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160), 0x2028, 0x2029)}


class Figure(str):
    """A number that is already formatted. Like other numbers, it goes to the right."""


def one_line(text: str) -> str:
    """With escapes for line breaks, and for the control characters that a terminal would obey."""
    return text.translate(_ESCAPES)


def table(header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> list[str]:
    """Numbers go to the right. A heading may have several lines."""
    from rich.cells import cell_len

    headings = [title.split("\n") for title in header]
    height = max(map(len, headings))
    columns = []
    for index, heading in enumerate(headings):
        values = [row[index] for row in rows]
        cells = [""] * (height - len(heading)) + heading + [_shown(value) for value in values]
        width = max(map(cell_len, cells))
        cells.insert(height, "─" * width)
        gaps = [" " * (width - cell_len(cell)) for cell in cells]
        is_text = any(type(value) is str for value in values)
        pairs = zip(cells, gaps, strict=True)
        columns.append([cell + gap if is_text else gap + cell for cell, gap in pairs])
    return ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]


def _shown(value: Cell) -> str:
    if value is None:
        return "–"
    if isinstance(value, str):
        return one_line(value)
    return f"{value:,}" if isinstance(value, int) else f"{value:,.3f}"
