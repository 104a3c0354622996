"""Quotes in a table: where they let it be cut, and whether a TSV file uses them at all.

Arrow forgives a misplaced quote and loses text by it, so quotes are checked before it parses.
"""

import re
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from bpe_studio import limits
from bpe_studio.corpus.lines import BadRecord, line_ends, too_large
from bpe_studio.corpus.table_layout import Layout

_CELL = rb'"[^"]*+(?:""[^"]*+)*+"?'  # A chunk may end inside it.
_QUOTE_ADVICE = 'inside a quoted cell, write a quote as ""'


def whole_rows(chunks: Iterable[bytes], layout: Layout) -> Iterator[bytes]:
    """The same text, cut only between rows. The chunks hold whole lines."""
    waiting: list[bytes] = []
    size = next_attempt = 0
    for chunk in chunks:
        waiting.append(chunk)
        size += len(chunk)
        if size >= min(next_attempt, limits.RECORD_BYTES):
            text = b"".join(waiting)
            rows, rest = _cut(text, layout)
            if size > limits.RECORD_BYTES and row_starts(text, layout)[1] > limits.RECORD_BYTES:
                raise BadRecord(1, f"a quote is never closed, or {too_large()}")
            yield rows
            # Waiting for twice as much keeps the search linear in a long row.
            waiting, size, next_attempt = [rest], len(rest), 2 * len(rest)
    rows, rest = _cut(b"".join(waiting), layout)
    yield rows
    if rest:
        raise BadRecord(1, f"a quote is never closed: {_QUOTE_ADVICE}")


def _cut(text: bytes, layout: Layout) -> tuple[bytes, bytes]:
    """The finished rows, and the rest."""
    if layout.header and layout.header.is_padded:
        text = re.sub(rb"(%b)|([%b]) +" % (_CELL, _separator(layout)), rb"\1\2", text)
    quotes = _cell_quotes(text, layout)
    closing = quotes[1::2]
    if len(misplaced := closing[~_is_edge(text, closing + 1, layout)]):
        start = row_starts(text[: misplaced[0]], layout)[-2]
        cause = f"a quote ends inside its cell: {_QUOTE_ADVICE}"
        raise BadRecord(line_ends(text[:start]) + 1, cause)
    end = len(text)
    if len(quotes) % 2:
        # The last cell is still open. Its row begins after a line break with no open quote.
        cell_starts = quotes[::2][np.append(True, quotes[2::2] > closing + 1)]
        end = _line_start(text, cell_starts[-1])
        while np.searchsorted(quotes, end) % 2:
            end = _line_start(text, cell_starts[np.searchsorted(cell_starts, end) - 1])
    return text[:end], text[end:]


def _line_start(text: bytes, place: int) -> int:
    after_feed = text.rfind(b"\n", 0, place) + 1
    return max(after_feed, text.rfind(b"\r", after_feed, place) + 1)


def row_starts(text: bytes, layout: Layout) -> NDArray[np.intp]:
    """Where each row begins, and then where the text ends."""
    starts = np.array([found.end() for found in re.finditer(rb"\r\n?|\n", text)], np.intp)
    is_outside = np.searchsorted(_cell_quotes(text, layout), starts) % 2 == 0
    return np.concatenate([[0], starts[is_outside], [len(text)]])


def _cell_quotes(text: bytes, layout: Layout) -> NDArray[np.intp]:
    """The quotes that open and close cells, in turn. A doubled one closes and opens."""
    quotes = np.flatnonzero(np.frombuffer(text, np.uint8) == ord('"'))
    if _is_edge(text, quotes[::2] - 1, layout).all():
        return quotes
    # A quote inside an unquoted cell, as in 5" disk, is only text.
    cell_or_quote = rb'((?<![^%b\r\n])%b)|"' % (_separator(layout), _CELL)
    blanked = re.sub(cell_or_quote, lambda found: found[1] or b" ", text)
    return np.flatnonzero(np.frombuffer(blanked, np.uint8) == ord('"'))


def _is_edge(text: bytes, places: NDArray[np.intp], layout: Layout) -> NDArray[np.bool_]:
    """Whether the bytes there may stand beside a cell's quote."""
    neighbours = np.frombuffer(text, np.uint8).take(places, mode="clip")
    return np.isin(neighbours, [*b'"\r\n', *_separator(layout)])


def _separator(layout: Layout) -> bytes:
    return (layout.separator or "\n").encode()


def has_quoted_cells(chunks: Iterable[bytes], layout: Layout) -> bool:
    """Spreadsheets quote TSV, and other programs write quotes as they are. The first ones tell."""
    fewest, most = len(layout.names) - 1, layout.width - 1
    for text in (chunk for chunk in chunks if b'"' in chunk):
        lines = [line for line in text.splitlines() if line.strip()]
        if any(line.count(b"\t") < fewest or line.rstrip().count(b"\t") > most for line in lines):
            return True  # A cell holds a tab or a line break.
        if re.search(rb'[^\t\r\n]"|"[^\t\r\n]', re.sub(_CELL, b'"', text)):
            return False  # A spreadsheet leaves no quote beside unquoted text.
        if re.search(rb'[^\t\r\n"]""|""[^\t\r\n"]', text):
            return True
        if any(line.count(b'"') % 2 for line in lines):
            # Each line is a whole row, so a quote that spans lines would swallow rows.
            if layout.separator or text.count(b'"') % 2:
                return False
            raise BadRecord(
                1,
                "below this line, quotes may join lines into one cell, or be part of the text: "
                "set format to csv if they join them, and to text if not",
            )
    return True
