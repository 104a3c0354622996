"""Parquet and Arrow files. Of Parquet, only the columns that are needed are decoded."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, chain
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from bpe_studio import limits
from bpe_studio.corpus.arrow_fields import (
    all_utf8,
    as_batch,
    choose_stand_ins,
    has_strings,
    is_json,
    leaves,
    survey_rows,
    take_texts,
)
from bpe_studio.corpus.blocks import BLOCK_BYTES, Block, no_documents, record_blocks
from bpe_studio.corpus.fields import FieldChoice, NotText
from bpe_studio.corpus.files import File
from bpe_studio.corpus.lines import BadRecord, too_large
from bpe_studio.corpus.stream import Stream
from bpe_studio.corpus.survey import Candidate, KeyPath, Survey, dotted
from bpe_studio.errors import BpeError
from bpe_studio.source import FORMAT_TITLES

_SAMPLE_ROWS = 256
_MEASURED_ROWS = 32
_FEWEST_ROW_BYTES = 64


def read_columnar(stream: Stream, choice: FieldChoice) -> Iterator[Block]:
    read = _read_parquet if stream.file.format == "parquet" else _read_arrow
    if not stream.file.compression:
        with _explained(stream):
            yield from read(stream.stored, choice, stream.file)
        return
    # These formats are read from the end, and an archive cannot be.
    with tempfile.TemporaryFile() as copy:
        for chunk in stream.unpacked(stream.whole):
            copy.write(chunk)
            yield no_documents()
        with _explained(stream):
            yield from read(copy, choice, stream.file)


def row_group_starts(stream: Stream) -> list[int]:
    with _explained(stream):
        metadata = pyarrow.parquet.read_metadata(stream.stored)
        sizes = (metadata.row_group(index).num_rows for index in range(metadata.num_row_groups))
        rows_before = list(accumulate(sizes, initial=0))[:-1]
        return [rows * stream.file.size // max(1, metadata.num_rows) for rows in rows_before]


@contextmanager
def _explained(stream: Stream) -> Iterator[None]:
    try:
        yield
    except (NotText, BadRecord) as fault:
        raise BpeError(f"{stream.file.path}: {fault.args[-1]}") from None
    except MemoryError:
        # A damaged length asks for any amount.
        raise BpeError(f"{stream.file.path} is damaged, or there is too little memory") from None
    except (pa.ArrowException, OSError, UnicodeError) as error:
        title, cause = FORMAT_TITLES[stream.file.format], " ".join(str(error).split()).rstrip(".")
        raise BpeError(
            f"{stream.file.path} is cut short, damaged or not {title}: {cause}"
        ) from None


def _read_parquet(stored: IO[bytes], choice: FieldChoice, file: File) -> Iterator[Block]:
    """If only some spans are wanted, each row group is decoded up to the last wanted row."""
    # With a buffer, a row group of any size is streamed page by page.
    parquet = pyarrow.parquet.ParquetFile(
        stored, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True
    )

    def first_rows(count: int, columns: list[str], groups: list[int] | None = None) -> Any:
        return next(parquet.iter_batches(count, groups, columns, use_threads=False), None)

    columns = _choose(parquet.schema_arrow, choice, lambda names: first_rows(_SAMPLE_ROWS, names))
    groups = [parquet.metadata.row_group(i) for i in range(parquet.metadata.num_row_groups)]
    total = sum(group.num_rows for group in groups)
    # Each span's first row, and the row after its last. The division rounds up.
    places = chain.from_iterable(file.spans or [(0, file.size)])
    bounds = np.array([-(-place * total // file.size) for place in places]).reshape(-1, 2)
    rows_before = measured_bytes = 0
    for index, group in enumerate(groups):
        row, rows_before = rows_before, rows_before + group.num_rows
        inside = bounds.clip(row, rows_before)
        wanted = inside[inside[:, 0] < inside[:, 1]]
        if not len(wanted):
            continue
        # The stated size counts a repeated text only once, so some rows are measured too.
        if not measured_bytes and (rows := first_rows(_MEASURED_ROWS, columns, [index])):
            measured_bytes = _row_bytes(rows, choice)
        row_bytes = max(measured_bytes, _stated_row_bytes(group, columns), 1)
        batch_rows = max(1, BLOCK_BYTES // row_bytes)
        for rows in parquet.iter_batches(batch_rows, [index], columns, use_threads=False):
            for start, stop in wanted.clip(row, row + len(rows)).tolist():
                if start < stop:
                    yield from _blocks(rows[start - row : stop - row], choice, start)
            row += len(rows)
            if row >= wanted[-1, 1]:
                break
        else:
            raise BpeError(f"{choice.file} is damaged: rows are missing after row {row}")


def _read_arrow(stored: IO[bytes], choice: FieldChoice, _: File) -> Iterator[Block]:
    """Either form: a file with an index at its end, or a stream, as `datasets` writes."""
    stored.seek(0)
    has_index = stored.read(6) == b"ARROW1"
    stored.seek(0)
    options = pa.ipc.IpcReadOptions(use_threads=False)
    if has_index:
        reader = pa.ipc.open_file(stored, options=options)
        batches = map(reader.get_batch, range(reader.num_record_batches))
    else:
        batches = reader = pa.ipc.open_stream(stored, options=options)
    filled = filter(len, batches)
    first = next(filled, None)

    def checked(rows: Any, columns: list[str]) -> Any:
        # Nothing else checks the offsets in these files, and a wrong one would crash Arrow.
        rows = rows.select(columns)
        rows.validate(full=True)
        return rows

    columns = _choose(
        reader.schema, choice, lambda names: first and checked(first, names)[:_SAMPLE_ROWS]
    )
    row = 0
    for batch in chain([first] if first else [], filled):
        rows = checked(batch, columns)
        step = max(1, BLOCK_BYTES // _row_bytes(rows, choice))
        for start in range(0, len(rows), step):
            yield from _blocks(rows[start : start + step], choice, row + start)
        row += len(rows)


def _choose(schema: Any, choice: FieldChoice, first_rows: Any) -> list[str]:
    """Chooses the fields, and returns the columns to read. A guess needs all that hold strings."""
    paths = dict(leaves(schema))
    with_strings = [path for path, kind in paths.items() if has_strings(kind)]
    string_columns = list(dict.fromkeys(path[0] for path in with_strings))
    for name in string_columns:
        if schema.names.count(name) > 1:
            raise BpeError(f"{choice.file} has more than one field named {name!r}")

    def look() -> Survey:
        rows = first_rows(string_columns) if string_columns else None
        seen = survey_rows(rows) if rows else {}
        if len(with_strings) == 1 and not any(each.size for each in seen.values()):
            # The schema allows no other choice, though the first rows are empty.
            seen[with_strings[0]] = Candidate(dotted(with_strings[0]), 1, "")
        return seen

    # Only the values show what fields there are inside JSON.
    inside_json = look() if any(map(is_json, paths.values())) else {}
    choice.choose([*paths, *inside_json], look)
    if choice.is_guess:
        return string_columns

    def columns_with(others: Iterable[KeyPath]) -> list[str]:
        return list(dict.fromkeys(path[0] for path in chain(choice.paths, others)))

    strings = [*with_strings, *inside_json]
    choose_stand_ins(choice, strings, lambda: first_rows(columns_with(strings)))
    return columns_with(chain(*choice.stand_ins))


def _row_bytes(rows: Any, choice: FieldChoice) -> int:
    """The mean size of a row once it is decoded."""
    sample = rows[:_MEASURED_ROWS]
    text_bytes = take_texts(sample, choice).nbytes // len(sample)
    return int(max(_FEWEST_ROW_BYTES, rows.nbytes // len(rows), text_bytes))


def _stated_row_bytes(group: Any, names: Sequence[str]) -> int:
    starts = tuple(f"{name}." for name in names)
    columns = map(group.column, range(group.num_columns))
    sizes = (
        c.total_uncompressed_size for c in columns if f"{c.path_in_schema}.".startswith(starts)
    )
    return int(sum(sizes) // group.num_rows)


def _blocks(rows: Any, choice: FieldChoice, rows_before: int) -> Iterator[Block]:
    texts = take_texts(rows, choice)
    batch = as_batch(texts)
    if (batch.ends - batch.starts).max(initial=0) > limits.RECORD_BYTES or not all_utf8(texts):
        for row, value in enumerate(texts, rows_before + 1):
            _check_value(value.as_py() or b"", f"{choice.file}, row {row}")
    return record_blocks(batch, choice.names)


def _check_value(value: bytes, place: str) -> None:
    if len(value) > limits.RECORD_BYTES:
        raise BpeError(f"{place}: {too_large()}")
    try:
        value.decode()
    except UnicodeDecodeError as error:
        raise BpeError(
            f"{place}: not valid utf-8 at byte {error.start:,}: "
            "Parquet and Arrow text must be UTF-8, whatever the encoding setting"
        ) from None
