"""Which fields some records have, and how much text is in each.

A path is the keys from a record down to a value, such as `("data", "paragraphs", "context")`.
Lists on the way are walked, and have no key.
"""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

KeyPath = tuple[str, ...]

_SAMPLE_CHARACTERS = 160
_NOT_TEXT = re.compile(r"\W*\d[\d\WeTZ]*|\s*(true|false|n/?a|nan|null|none)?\s*", re.IGNORECASE)


class Candidate(NamedTuple):
    """A field of the records that were looked at."""

    name: str
    size: int  # the bytes of its strings; 0 if they are all numbers, dates or the like
    words: str  # the start of its first text
    is_label: bool = False  # whether it holds only single ASCII words, inside an object or a list


Survey = dict[KeyPath, Candidate]


def survey(values: Sequence[Any], path: KeyPath = (), in_list: bool = False) -> Survey:
    """Every field at any depth in these records, which are as Python has them from JSON."""
    found: Survey = {}
    while lists := [value for value in values if type(value) is list and value]:
        values = [*(v for v in values if type(v) is not list), *chain.from_iterable(lists)]
        in_list = True
    members: dict[str, list[Any]] = {}
    for value in values:
        if type(value) is dict:
            for key, member in value.items():
                members.setdefault(key, []).append(member)
    strings = [value for value in values if type(value) is str]
    if path and (first := next(filter(is_text, strings), None)):
        text = "".join(strings)
        # A list of objects may be a chat, whose turns count however short they are.
        may_be_label = len(path) == 1 if in_list else len(path) > 1
        is_label = may_be_label and text.isascii() and " " not in text
        words = " ".join(first[:_SAMPLE_CHARACTERS].split())
        found[path] = Candidate(dotted(path), len(text.encode()), words, is_label)
    elif path and (strings or not members):
        found[path] = Candidate(dotted(path), 0, "")
    for key, column in members.items():
        found |= survey(column, (*path, key), in_list)
    return found


def is_text(value: str) -> bool:
    """False for a number, a date, a truth value or a blank."""
    return not _NOT_TEXT.fullmatch(value[:64])


def dotted(path: KeyPath) -> str:
    return ".".join(path)
