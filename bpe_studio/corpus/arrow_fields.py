"""Taking records' text from Arrow columns, which is how tables, Parquet and Arrow files arrive.

Importing pyarrow takes a tenth of a second, so this module is imported only to read those.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bpe_studio.batch import Batch
from bpe_studio.corpus.fields import TURN_KEYS, FieldChoice, NotText, field_title
from bpe_studio.corpus.json_fields import texts_at
from bpe_studio.corpus.json_values import parse_values
from bpe_studio.corpus.survey import KeyPath, Survey, survey

# Bytes, not strings: the readers check the encoding, and can then name the place of a fault.
_BYTES = pa.large_binary()
_STRINGS = (pa.string(), pa.large_string(), pa.string_view())
_BINARIES = (pa.binary(), _BYTES, pa.binary_view())
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType)


def leaves(fields: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """The paths in a schema or a struct, each with its type."""
    for field in fields:
        kind = _plain_type(field.type)
        while isinstance(kind, _LISTS):
            kind = _plain_type(kind.value_type)
        if pa.types.is_struct(kind):
            yield from leaves(kind, (*path, field.name))
        else:
            yield (*path, field.name), kind


def _plain_type(kind: Any) -> Any:
    """A dictionary counts as its values, and a map as a list of keys with their values."""
    if pa.types.is_map(kind):
        return pa.list_(pa.struct([kind.key_field, kind.item_field]))
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _plain(column: Any) -> Any:
    kind = _plain_type(column.type)
    return column if kind == column.type else column.cast(kind)


def is_json(kind: Any) -> bool:
    """The `datasets` library stores values of varying types, such as a chat's turns, as JSON."""
    return getattr(kind, "extension_name", None) == "arrow.json"


def has_strings(kind: Any) -> bool:
    return kind in _STRINGS or is_json(kind)


def survey_rows(rows: Any) -> Survey:
    """Only what holds strings is looked into."""
    found: Survey = {}
    for path, kind in leaves(rows.schema):
        if has_strings(kind):
            column, in_list = rows.column(rows.schema.names.index(path[0])), False
            keys = iter(path[1:])
            while pa.types.is_nested((column := _plain(column)).type):
                is_list = isinstance(column.type, _LISTS)
                column = column.flatten() if is_list else pc.struct_field(column, [next(keys)])
                in_list |= is_list
            values = column.to_pylist()
            found |= survey(parse_values(values) if is_json(kind) else values, path, in_list)
    return found


def take_texts(rows: Any, choice: FieldChoice) -> Any:
    """A record batch's documents, one for each row, as `large_binary`."""
    texts = _documents(rows, choice.paths)
    for paths in choice.stand_ins:
        others = _documents(rows, paths)
        if (is_needed := (_lengths(texts) == 0) & (_lengths(others) > 0)).any():
            texts = pc.if_else(is_needed, others, texts)
            choice.stood_in |= dict.fromkeys(paths)
    if choice.is_guess and rows.nbytes > 2 * (text_bytes := int(_lengths(texts).sum())):
        choice.check_guess(survey_rows(rows), text_bytes)
    return texts


def choose_stand_ins(
    choice: FieldChoice, strings: Collection[KeyPath], first_rows: Callable[[], Any]
) -> None:
    """Finds the columns to read in rows where the chosen one is empty.

    In a mix of datasets, some rows fill `text` and others `messages`. A column that is filled in
    the same rows as the chosen one is something else, and is not read.
    """
    others = [paths for paths in choice.matches(strings) if paths != choice.paths]
    if others and (rows := first_rows()):
        has_text = _lengths(_documents(rows, choice.paths)) > 0
        choice.stand_ins = [
            paths for paths in others if not _lengths(_documents(rows, paths))[has_text].any()
        ]


def _documents(rows: Any, paths: Sequence[KeyPath]) -> Any:
    return _side_by_side([_texts(rows.column(p[0]), p[1:], field_title(p)) for p in paths])


def as_batch(texts: Any) -> Batch:
    """A segment for each row, without a copy. A null is an empty one."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    starts = bounds[:-1] - bounds[0]
    stored = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
    return Batch(stored, starts, starts + _lengths(texts))


def _texts(column: Any, path: KeyPath, name: str | None) -> Any:
    """For each value, the strings at the path, joined.

    With a `name`, what is at the end of the path must be text. Inside a turn it need not be.
    """
    column = _plain(column)
    kind = column.type
    if is_json(kind):
        values = parse_values(column.storage.to_pylist())
        # One turn may lack text, as a call of a tool does.
        return pa.array(texts_at(values, path, None), _BYTES)
    if isinstance(kind, _LISTS):
        counts = pc.list_value_length(column).fill_null(0).to_numpy()
        return _in_groups(_texts(column.flatten(), path, name), counts)
    if pa.types.is_struct(kind):
        if path:
            return _texts(pc.struct_field(column, [path[0]]), path[1:], name)
        keys = [key for key in TURN_KEYS if kind.get_field_index(key) >= 0]
        if keys:
            return _side_by_side([_texts(column, (key,), None) for key in keys])
    elif kind in _STRINGS or kind in _BINARIES:
        return column.cast(_BYTES)
    elif name and not pa.types.is_null(kind):
        raise NotText(f"{name} is {' '.join(str(kind).split())}, not text")
    return pa.nulls(len(column), _BYTES)


def _side_by_side(columns: Sequence[Any]) -> Any:
    if len(columns) == 1:
        return columns[0]
    width, rows = len(columns), len(columns[0])
    row_by_row = np.arange(width * rows).reshape(width, rows).T.ravel()
    return _in_groups(pa.concat_arrays(columns).take(row_by_row), np.full(rows, width))


def _in_groups(texts: Any, counts: NDArray[Any]) -> Any:
    """Joins each run of `counts` texts by newlines, leaving the empty ones out."""
    filled = _lengths(texts) > 0
    filled_before = np.append(0, np.cumsum(filled))
    offsets = filled_before[np.append(0, np.cumsum(counts))]
    groups = pa.LargeListArray.from_arrays(offsets, texts if filled.all() else texts.filter(filled))
    return pc.binary_join(groups, pa.scalar(b"\n", _BYTES))


def _lengths(texts: Any) -> NDArray[np.int64]:
    lengths: NDArray[np.int64] = pc.binary_length(texts).fill_null(0).to_numpy()
    return lengths


def is_utf8(text: bytes) -> bool:
    """Unlike decoding, this copies nothing and lets other threads run."""
    bounds = pa.py_buffer(np.array([0, len(text)], np.int64))
    return all_utf8(pa.Array.from_buffers(_BYTES, 1, [None, bounds, pa.py_buffer(text)]))


def all_utf8(texts: Any) -> bool:
    try:
        texts.view(pa.large_string()).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
