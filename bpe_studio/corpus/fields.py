"""Which field of a record holds its text."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from bpe_studio.errors import BpeError

_DEFAULT_NAMES = ("text", "content")
_MOST_LISTED = 20
_MOST_QUOTED = 40
_NOT_TEXT = re.compile(r"\W*\d[\d\WeTZ]*|\s*(true|false|n/?a|nan|null|none)?\s*", re.IGNORECASE)


class FieldChoice:
    """The choice for one file. It keeps what it was offered, so that a preview can show that."""

    def __init__(self, path: str, wanted: str | None) -> None:
        self.path = path
        self.wanted = wanted
        self.names: tuple[str, ...] = ()
        self.chosen: str | None = None
        self._sought = _DEFAULT_NAMES if wanted is None else (wanted.strip(),)

    def matches(self, names: Sequence[str]) -> list[str]:
        """Those of `names` that fit the setting best; spelled exactly beats in another case."""
        if self.wanted is not None and self.wanted in names:
            return [name for name in names if name == self.wanted]
        for sought in self._sought:
            alike = [name for name in names if name.strip().casefold() == sought.casefold()]
            if alike:
                return [name for name in alike if name == sought] or alike
        return []

    def is_settled_by(self, record: object) -> bool:
        """Whether the record has the very name that is sought, so that no other can win."""
        return isinstance(record, dict) and self._sought[0] in record

    def offer(self, names: Iterable[str]) -> None:
        self.names = tuple(dict.fromkeys(name for name in names if name))

    def choose(self, names: Sequence[str], find_text_fields: Callable[[], list[str]]) -> str:
        self.offer(names)
        candidates = self.matches(names)
        if not candidates and self.wanted is None:
            candidates = find_text_fields()
        if len(candidates) == 1 and names.count(candidates[0]) == 1:
            self.chosen = candidates[0]
            return self.chosen
        if self.wanted is not None and not candidates:
            cause = f"has no field {quoted(self.wanted)}"
        elif len(set(candidates)) == 1:
            cause = f"has more than one field named {quoted(candidates[0])}"
        elif candidates:
            cause = "has several fields that may hold its text"
        else:
            cause = "has no field that plainly holds its text"
        raise BpeError(f"{self.path} {cause}{self.advice()}")

    def advice(self) -> str:
        """The end of a message."""
        return (
            f" (fields found: {listed(self.names)}): set field to the one to read, "
            "or format to text to read the file as it is"
        )


def text_fields(columns: Mapping[str, Sequence[Any]]) -> list[str]:
    """The fields that hold text, judging by a sample of each one's values."""
    strings = {
        name: found
        for name, values in columns.items()
        if (found := [value for value in values if isinstance(value, str) and value])
    }
    names = [name for name, values in strings.items() if any(map(is_text, values))] or [*strings]
    return [] if len(names) == 1 and _only_labels(strings[names[0]], columns) else names


def _only_labels(values: Sequence[str], columns: Mapping[str, Sequence[Any]]) -> bool:
    """Whether the text lies below the only string field, as in {"id": "a", "turns": [...]}."""
    nested = list(_nested_strings(columns))
    named = sum(len(text) for key, text in nested if str(key).casefold() in _DEFAULT_NAMES)
    if any(map(_is_prose, values)):
        return named > sum(map(len, values))
    return named > 0 or any(_is_prose(text) for _, text in nested)


def _is_prose(value: str) -> bool:
    """Chinese, Japanese and Thai have no spaces to tell by."""
    return " " in value or not value.isascii()


def is_text(value: str) -> bool:
    """False for a number, a date, a truth value or a blank."""
    return not _NOT_TEXT.fullmatch(value[:64])


def quoted(name: str) -> str:
    return repr(name if len(name) <= _MOST_QUOTED else name[:_MOST_QUOTED] + "...")


def listed(names: Iterable[str]) -> str:
    shown = [quoted(name) for name in names]
    more = len(shown) - _MOST_LISTED
    return (", ".join(shown[:_MOST_LISTED]) or "none") + (f" and {more} more" if more > 0 else "")


def _nested_strings(columns: Mapping[str, Sequence[Any]]) -> Iterator[tuple[object, str]]:
    """Each string inside a list or an object, with its key or index."""
    waiting = [value for values in columns.values() for value in values]
    while waiting:
        value = waiting.pop()
        if isinstance(value, list | dict):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(item, str):
                    yield key, item
                else:
                    waiting.append(item)
