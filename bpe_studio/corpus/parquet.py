"""Parquet: one column, decoded by Arrow straight into batches."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from bpe_studio import limits
from bpe_studio.corpus.blocks import BLOCK_BYTES, Block, cut_into_blocks, no_documents
from bpe_studio.corpus.fields import FieldChoice, quoted, text_fields
from bpe_studio.corpus.records import arrow_batch, too_large
from bpe_studio.corpus.stream import Stream
from bpe_studio.errors import BpeError
from bpe_studio.progress import Skipped

_SAMPLE_ROWS = 32
_FEWEST_ROW_BYTES = 64


def read_parquet(stream: Stream, choice: FieldChoice) -> Iterator[Block]:
    """The row groups that begin in the stream's range."""
    if not stream.file.compression:
        yield from _read(stream.stored, stream, choice)
        return
    # Parquet is read from its end, and an archive cannot be.
    with tempfile.TemporaryFile() as copy:
        for chunk in stream.unpacked():
            copy.write(chunk)
            yield no_documents()
        yield from _read(copy, stream, choice)


def row_group_starts(stream: Stream) -> list[int]:
    with _opened(stream.stored, stream.file.path) as parquet:
        metadata = parquet.metadata
        return sorted(_start(metadata.row_group(i)) for i in range(metadata.num_row_groups))


@contextmanager
def _opened(source: IO[bytes], path: str) -> Iterator[Any]:
    import pyarrow
    import pyarrow.parquet

    try:
        # With a buffer, a row group of any size is streamed page by page.
        yield pyarrow.parquet.ParquetFile(
            source, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True
        )
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise BpeError(f"{path} is cut short, damaged or not Parquet: {cause}") from None


def _start(group: Any) -> int:
    return max(0, int(group.column(0).data_page_offset)) if group.num_columns else 0


def _read(source: IO[bytes], stream: Stream, choice: FieldChoice) -> Iterator[Block]:
    path = stream.file.path
    with _opened(source, path) as parquet:
        schema = parquet.schema_arrow
        name = choice.choose(schema.names, lambda: _text_columns(parquet))
        kind = schema.field(name).type
        if not any(word in _value_type(kind) for word in ("string", "binary", "null")):
            shown = " ".join(str(kind).split())
            raise BpeError(f"{path}: field {quoted(name)} is {shown}, not text{choice.advice()}")
        rows_before = seen_bytes = 0
        for index in range(parquet.metadata.num_row_groups):
            group = parquet.metadata.row_group(index)
            start = _start(group)
            if group.num_rows and stream.start <= start < (stream.stop or start + 1):
                seen_bytes = seen_bytes or _seen_row_bytes(parquet, index, name)
                row_bytes = max(_FEWEST_ROW_BYTES, seen_bytes, _stated_row_bytes(group, name))
                rows_per_batch = max(1, BLOCK_BYTES // row_bytes)
                row = rows_before
                for rows in parquet.iter_batches(
                    rows_per_batch, [index], [name], use_threads=False
                ):
                    yield from _blocks(rows.column(name), path, row)
                    row += len(rows)
                if row != rows_before + group.num_rows:
                    raise BpeError(f"{path} is damaged: rows are missing after row {row}")
            rows_before += group.num_rows


def _value_type(kind: Any) -> str:
    """The name of a column's type, looking through a dictionary; "nested" for lists and structs."""
    import pyarrow

    if pyarrow.types.is_dictionary(kind):
        kind = kind.value_type
    return "nested" if pyarrow.types.is_nested(kind) else str(kind)


def _text_columns(parquet: Any) -> list[str]:
    types = {field.name: _value_type(field.type) for field in parquet.schema_arrow}
    strings = [name for name, kind in types.items() if "string" in kind]
    nested = [name for name, kind in types.items() if kind == "nested"]
    if len(strings) == 1 and nested:
        for rows in parquet.iter_batches(_SAMPLE_ROWS, None, strings + nested, use_threads=False):
            return text_fields(rows.to_pydict())
    return strings


def _stated_row_bytes(group: Any, name: str) -> int:
    """The mean size of a text in the row group, but a text that is repeated counts only once."""
    columns = map(group.column, range(group.num_columns))
    sizes = (column.total_uncompressed_size for column in columns if column.path_in_schema == name)
    return int(sum(sizes) // group.num_rows)


def _seen_row_bytes(parquet: Any, index: int, name: str) -> int:
    for rows in parquet.iter_batches(_SAMPLE_ROWS, [index], [name], use_threads=False):
        return int(_strings(rows.column(name)).get_total_buffer_size() // len(rows))
    return 0


def _strings(column: Any) -> Any:
    """The column as unchecked `large_string`."""
    import pyarrow

    if pyarrow.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    return column.cast(pyarrow.large_string(), safe=False)


def _blocks(column: Any, path: str, rows_before: int) -> Iterator[Block]:
    import pyarrow

    strings = _strings(column)
    batch = arrow_batch(strings)
    try:
        strings.validate(full=True)
        is_sound = (batch.ends - batch.starts).max(initial=0) <= limits.RECORD_BYTES
    except pyarrow.ArrowInvalid:
        is_sound = False
    if not is_sound:
        for row, value in enumerate(strings.view(pyarrow.large_binary()), rows_before + 1):
            _check_value(value.as_py() or b"", f"{path}, row {row}")
    return cut_into_blocks(batch, Skipped((), len(strings) - len(batch.starts)))


def _check_value(value: bytes, place: str) -> None:
    if len(value) > limits.RECORD_BYTES:
        raise BpeError(f"{place}: {too_large()}")
    try:
        value.decode()
    except UnicodeDecodeError as error:
        raise BpeError(
            f"{place}: not valid utf-8 at byte {error.start:,}: "
            "Parquet text must be UTF-8, whatever the encoding setting"
        ) from None
