"""Taking records' text from Python values, since JSON's varying types fit no Arrow column."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice, repeat
from typing import Any

from bpe_studio.corpus.fields import TURN_KEYS, NotText, field_title
from bpe_studio.corpus.survey import KeyPath


def joined_texts(records: Sequence[Any], paths: Sequence[KeyPath], depth: int = 0) -> list[str]:
    """Each record's document. The records lie `depth` keys down the paths."""
    columns = [texts_at(records, path[depth:], field_title(path)) for path in paths]
    return _side_by_side(columns) if columns else [""] * len(records)


def _side_by_side(columns: Sequence[list[str]]) -> list[str]:
    if len(columns) == 1:
        return columns[0]
    return _joined(zip(*columns, strict=True))


def _joined(groups: Iterable[Iterable[str]]) -> list[str]:
    return ["\n".join(filter(None, group)) for group in groups]


def texts_at(values: Sequence[Any], path: KeyPath, name: str | None) -> list[str]:
    """For each value, the strings at the path, joined. It works on all the values at once.

    With a `name`, what is at the end of the path must be text. Inside a turn it need not be.
    """
    kinds = set(map(type, values))
    if len(kinds) > 1:
        by_kind = {
            kind: iter(texts_at([value for value in values if type(value) is kind], path, name))
            for kind in kinds
        }
        return [next(by_kind[type(value)]) for value in values]
    if list in kinds:
        items = list(chain.from_iterable(values))
        is_turns = not path and dict in map(type, items)
        texts = iter(texts_at(items, path, None if is_turns else name))
        return _joined(map(islice, repeat(texts), map(len, values)))
    if dict in kinds and path:
        return texts_at(list(map(dict.get, values, repeat(path[0]))), path[1:], name)
    if dict in kinds:
        if name and any(value and value.keys().isdisjoint(TURN_KEYS) for value in values):
            raise NotText(f"{name} is an object, not text: set field to a path inside it")
        keys = sorted(set(TURN_KEYS) & set().union(*values), key=TURN_KEYS.index)
        columns = [texts_at(values, (key,), None) for key in keys]
        return _side_by_side(columns) if columns else [""] * len(values)
    if str in kinds and not path:
        return list(values)
    if name and not path and kinds & {int, float, bool}:
        raise NotText(f"{name} is {'true or false' if bool in kinds else 'a number'}, not text")
    return [""] * len(values)
