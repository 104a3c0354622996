"""The quick way through a large table: Arrow parses whole chunks, without the GIL.

Arrow forgives misplaced quotes and counts no lines. So it gets only chunks whose quotes are all in
place, and the first sign of anything unusual hands the rest of the file to the strict parser.
"""

import codecs
from collections.abc import Generator, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import Batch
from bpe_studio.corpus.blocks import Block, cut_into_blocks
from bpe_studio.corpus.records import (
    FEWEST_ARROW_BYTES,
    MOST_ARROW_BYTES,
    BadRecord,
    LineTooLong,
    arrow_batch,
    check_utf8,
    too_large,
)
from bpe_studio.corpus.table_layout import Layout
from bpe_studio.progress import Skipped

# Arrow needs a separator even for one column. Where this one occurs, it reports an error.
_RARE_SEPARATOR = "\x1f"
_QUOTE, _CR, _LF = b'"\r\n'


class Rest(NamedTuple):
    """The part of a table that is still to be read."""

    chunks: Iterator[bytes]
    line: int
    has_shown_quoting: bool = False


class _Rows(NamedTuple):
    size: int
    lines: int
    number: int
    has_quotes: bool


def read_regular_rows(rest: Rest, layout: Layout, column: int) -> Generator[Block, None, Rest]:
    chunks, line, has_shown_quoting = rest
    separator = _RARE_SEPARATOR if layout.is_one_column else layout.separator
    waiting = b""
    try:
        for chunk in chunks:
            waiting += chunk
            if layout.header.is_padded or len(waiting) > MOST_ARROW_BYTES:
                break
            if len(waiting) < FEWEST_ARROW_BYTES:
                continue
            rows = _whole_rows(waiting, ord(separator))
            if rows is None:
                break
            if not rows.size:
                continue
            batch = _parse(memoryview(waiting)[: rows.size], separator, layout.header.cells, column)
            if batch is None:
                break
            yield from cut_into_blocks(batch, Skipped((), rows.number - len(batch.starts)))
            waiting = waiting[rows.size :]
            line += rows.lines
            has_shown_quoting |= rows.has_quotes
    except LineTooLong:
        raise BadRecord(line + len(waiting.splitlines()), too_large()) from None
    return Rest(chain([waiting], chunks), line, has_shown_quoting)


def _whole_rows(text: bytes, separator: int) -> _Rows | None:
    """The complete rows at the start of `text`, or None if they are not regular."""
    # Arrow drops a byte-order mark, and some of its versions stumble over NUL.
    if text.startswith(codecs.BOM_UTF8) or 0 in text:
        return None
    data = np.frombuffer(text, np.uint8)
    quotes, feeds = np.flatnonzero(data == _QUOTE), np.flatnonzero(data == _LF)
    # A doubled quote counts as one that closes and one that opens.
    opening, closing = quotes[::2], quotes[1::2]
    neighbours = np.append(data[opening[opening > 0] - 1], data.take(closing + 1, mode="clip"))
    if not np.isin(neighbours, (separator, _QUOTE, _CR, _LF)).all():
        return None
    row_ends = feeds[_is_outside(quotes, feeds)]
    size = int(row_ends[-1]) + 1 if len(row_ends) else 0
    returns = np.flatnonzero(data[:size] == _CR)
    lone_returns = returns[data[returns + 1] != _LF]
    lines = int(np.searchsorted(feeds, size)) + len(lone_returns)
    number = len(row_ends) + int(_is_outside(quotes, lone_returns).sum())
    return _Rows(size, lines, number, bool((quotes[:1] < size).any()))


def _is_outside(quotes: NDArray[np.intp], places: NDArray[np.intp]) -> NDArray[np.bool_]:
    is_outside: NDArray[np.bool_] = np.searchsorted(quotes, places) & 1 == 0
    return is_outside


def _parse(text: memoryview, separator: str, header: list[str], column: int) -> Batch | None:
    """None for a row of another width, invalid UTF-8, a repeated header or a cell of spaces."""
    import pyarrow
    import pyarrow.compute
    import pyarrow.csv

    names = [str(index) for index in range(len(header))]
    try:
        check_utf8(text)
        table = pyarrow.csv.read_csv(
            pyarrow.BufferReader(text),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(text) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types={names[column]: pyarrow.large_string()},
                include_columns=[names[column]],
            ),
        )
    except pyarrow.ArrowException:
        return None
    strings: Any = table.column(0).combine_chunks()
    compute = pyarrow.compute
    is_unusual = compute.or_(
        compute.equal(strings, header[column]),
        compute.match_substring_regex(strings, r"\A[ \t]+\z"),
    )
    return None if is_unusual.true_count else arrow_batch(strings)
