"""A file's merges: checking them, and turning them into the rows of IDs that kernels trust."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import repeat
from operator import add, attrgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import Json, decode, quoted, string_count
from bpe_studio.formats.vocabulary import Names, check_size
from bpe_studio.model import LEFT, RESULT, RIGHT
from bpe_studio.recipes import Recipe
from bpe_studio.recipes.naming import Tokens


class Pairs(NamedTuple):
    """The names of each merge's two parts."""

    lefts: list[str]
    rights: list[str]


class Vocabulary(NamedTuple):
    """What merges are looked up in."""

    source: str
    """What to call it in an error."""
    recipe: Recipe
    ids: Mapping[str, int]
    names: Names
    tokens: Tokens
    by_bytes: Mapping[bytes, int] | None
    """None if every name is just mapped bytes, so that joining names joins bytes."""


class NamedPair(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    """A merge in JSON. Unlike as many tuples, these give the garbage collector no work."""

    left: str
    right: str


def parse_pairs(document: Json) -> Pairs:
    """A JSON list of merges, each spelled `["h", "i"]` or `"h i"`."""
    check_size(string_count(document) // 2, "merges")
    with suppress(BpeError):
        listed = decode(document, list[NamedPair])
        return Pairs(*(list(map(attrgetter(side), listed)) for side in ("left", "right")))
    return split_pairs(decode(document, list[Any]))


def split_pairs(entries: Sequence[Any]) -> Pairs:
    """Merges in either spelling. An error gives the number of the first bad one."""
    check_size(len(entries), "merges")
    with suppress(TypeError):
        if set(map(str.count, entries, repeat(" "))) == {1}:
            parts = " ".join(entries).split(" ")
            return Pairs(parts[::2], parts[1::2])
    pairs = Pairs([], [])
    for number, entry in enumerate(entries, 1):
        match entry.split(" ") if isinstance(entry, str) else entry:
            case [str() as left, str() as right]:
                pairs.lefts.append(left)
                pairs.rights.append(right)
            case _:
                shown = quoted(entry) if isinstance(entry, str) else "the entry"
                raise BpeError(f"merge {number}: {shown} is not two token names")
    return pairs


def merge_rows(pairs: Pairs, vocabulary: Vocabulary) -> NDArray[np.int32]:
    """A row of IDs for each merge, whose result is the token with the bytes of both parts."""
    _, _, ids, names, tokens, by_bytes = vocabulary
    try:
        parts = [list(map(ids.__getitem__, side)) for side in pairs]
        if by_bytes is None:
            results = _ids_of(tuple(map(add, *pairs)), ids, names)
        else:
            joined = map(add, *(map(tokens.__getitem__, side) for side in parts))
            results = list(map(by_bytes.__getitem__, joined))
    except (KeyError, TypeError):
        raise _first_bad_merge(pairs, vocabulary) from None
    merges = np.ascontiguousarray(np.array([*parts, results], np.int32).T)
    if not np.frombuffer(bytes(map(bool, tokens)), bool)[merges].all():
        raise _first_bad_merge(pairs, vocabulary)
    return merges


def _ids_of(results: tuple[str, ...], ids: Mapping[str, int], names: Names) -> Any:
    """Most files number tokens in the order of their merges, which spares the lookups."""
    first = ids[results[0]] if results else 0
    if names[first : first + len(results)] == results:
        return np.arange(first, first + len(results))
    return list(map(ids.__getitem__, results))


def _first_bad_merge(pairs: Pairs, vocabulary: Vocabulary) -> BpeError:
    source, recipe, ids, _, tokens, _ = vocabulary
    known = set(tokens)

    def fault(pair: Sequence[str]) -> str | None:
        result = b""
        for part in pair:
            if part not in ids:
                return f"{quoted(part)} is not in {source}"
            if (token := tokens[ids[part]]) is None:
                return f"{quoted(part)} cannot be merged"
            result += token
        if result not in known:
            return f"its result {quoted(recipe.naming.name(result))} is not in {source}"
        return None

    return next(
        BpeError(f"merge {number}, {quoted(list(pair))}: {why}")
        for number, pair in enumerate(zip(*pairs, strict=True), 1)
        if (why := fault(pair))
    )


def pair_keys(merges: NDArray[np.int32]) -> NDArray[np.int64]:
    return (merges[:, LEFT].astype(np.int64) << 32) | merges[:, RIGHT]


def first_of_each_pair(merges: NDArray[np.int32]) -> NDArray[np.int32]:
    if np.bincount(merges[:, RESULT]).max(initial=0) <= 1:
        return merges
    return merges[np.sort(np.unique(pair_keys(merges), return_index=True)[1])]


def last_of_each_pair(merges: NDArray[np.int32]) -> NDArray[np.int32]:
    """Of a merge that is listed twice, Hugging Face keeps the later."""
    return np.ascontiguousarray(first_of_each_pair(merges[::-1])[::-1])


def named_pairs(merges: NDArray[np.int32], names: Sequence[str | None]) -> list[NamedPair]:
    lefts, rights = merges[:, LEFT].tolist(), merges[:, RIGHT].tolist()
    pairs = zip(lefts, rights, strict=True)
    return [NamedPair(names[left] or "", names[right] or "") for left, right in pairs]
