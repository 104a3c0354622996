"""Checking a file's tokens and merges, and turning them into the arrays that kernels trust."""

import codecs
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from bpe_studio import limits
from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import Json, check_unique_keys, decode, quoted, slices
from bpe_studio.model import LEFT, NO_MERGES, RESULT, RIGHT, Model
from bpe_studio.recipes import BYTE_NAMES

Names = tuple[str | None, ...]
Tokens = tuple[bytes | None, ...]
Pair = tuple[str, str]

BYTE_MAP = codecs.charmap_build(BYTE_NAMES)
TEXT_BYTES = frozenset(range(0xF5)) - {0xC0, 0xC1}
"""The bytes that occur in valid UTF-8."""


def parse_ids(document: Json) -> dict[str, int]:
    """A JSON object from token name to ID."""
    try:
        ids = decode(document, dict[str, int])
    except BpeError:
        for name, value in decode(document, dict[str, msgspec.Raw]).items():
            if not bytes(value).isdigit() or len(value) > len(str(limits.HIGHEST_ID)):
                shown = quoted(bytes(value).decode())
                raise BpeError(f"the ID of {quoted(name)} is {shown}, not a whole number") from None
        raise
    check_unique_keys(document, len(ids))
    return ids


def parse_pairs(document: Json) -> list[Pair]:
    """A JSON list of merges, each spelled `["h", "i"]` or `"h i"`."""
    pairs: list[Pair] = []
    for entries in slices(decode(document, list[msgspec.Raw])):
        run = b"[" + b",".join(entries) + b"]"
        try:
            pairs += decode(run, list[Pair])
        except BpeError:
            pairs += spelled_pairs(decode(run, list[Any]), len(pairs))
    return pairs


def spelled_pairs(entries: Iterable[object], skipped: int = 0) -> list[Pair]:
    pairs = []
    for number, entry in enumerate(entries, skipped + 1):
        match entry.split(" ") if isinstance(entry, str) else entry:
            case [str() as left, str() as right]:
                pairs.append((left, right))
            case _:
                shown = quoted(entry) if isinstance(entry, str) else "the entry"
                raise BpeError(f"merge {number}: {shown} is not two token names")
    return pairs


def check_size(count: int, things: str = "tokens") -> None:
    if count > limits.VOCABULARY_SIZE:
        raise BpeError(f"{count:,} {things} are over the limit of {limits.VOCABULARY_SIZE:,}")


def names_by_id(ids: Mapping[str, int]) -> Names:
    check_size(len(ids))
    if not ids:
        raise BpeError("the vocabulary is empty")
    if "" in ids:
        raise BpeError(f"the token with ID {ids['']} is empty")
    highest = max(ids.values())
    for extreme in (min(ids.values()), highest):
        if not 0 <= extreme <= limits.HIGHEST_ID:
            name = next(name for name, token_id in ids.items() if token_id == extreme)
            raise BpeError(
                f"the ID of {quoted(name)} is {quoted(extreme)}; "
                f"the limit is 0 to {limits.HIGHEST_ID:,}"
            )
    names: list[str | None] = [None] * (highest + 1)
    for name, token_id in ids.items():
        if names[token_id] is not None:
            raise BpeError(f"{quoted(names[token_id])} and {quoted(name)} share the ID {token_id}")
        names[token_id] = name
    return tuple(names)


def with_added(ids: dict[str, int], added: Iterable[tuple[str, int]]) -> dict[str, int]:
    """The vocabulary with special or added tokens, which it may list already."""
    ids = dict(ids)
    for name, token_id in added:
        if ids.setdefault(name, token_id) != token_id:
            raise BpeError(
                f"{quoted(name)} has the ID {quoted(token_id)}, but {ids[name]} in the vocabulary"
            )
    return ids


def unmapped(name: str) -> bytes | None:
    """The bytes that a name in GPT-2's byte map stands for, if it is such a name."""
    try:
        return codecs.charmap_encode(name, "strict", BYTE_MAP)[0]
    except UnicodeEncodeError:
        return None


def byte_level_tokens(names: Names, literal_ids: Collection[int]) -> Tokens:
    """Each ID's bytes. A name outside the byte map is its own text, as Hugging Face decodes it."""
    ordinary = list(names)
    for token_id in literal_ids:
        ordinary[token_id] = None
    return tuple(
        [
            None if name is None else unmapped(name) or unmapped(name.rstrip(" ")) or name.encode()
            for name in ordinary
        ]
    )


def check_text_size(tokens: Iterable[bytes | None]) -> None:
    if sum(map(len, filter(None, tokens))) > limits.TOKEN_TEXT_BYTES:
        raise BpeError(
            f"the tokens' text is over the limit of {limits.TOKEN_TEXT_BYTES // limits.MIB} MiB"
        )


def ids_by_bytes(tokens: Tokens, names: Names) -> dict[bytes, int]:
    check_text_size(tokens)
    ids: dict[bytes, int] = {}
    for token_id, token in enumerate(tokens):
        if token is not None and (first := ids.setdefault(token, token_id)) != token_id:
            raise BpeError(f"{quoted(names[first])} and {quoted(names[token_id])} are one token")
    return ids


def merge_rows(
    pairs: Sequence[Pair], ids: Mapping[str, int], tokens: Tokens, by_bytes: Mapping[bytes, int]
) -> NDArray[np.int32]:
    """A row of IDs for each merge, whose result is the token with the bytes of both parts."""
    check_size(len(pairs), "merges")
    runs = [NO_MERGES]
    for run in slices(pairs):
        try:
            parts = list(map(ids.__getitem__, chain.from_iterable(run)))
            halves: list[Any] = list(map(tokens.__getitem__, parts))
            results = list(map(by_bytes.__getitem__, map(bytes.__add__, halves[::2], halves[1::2])))
        except (KeyError, TypeError):
            raise _first_bad_merge(pairs, ids, tokens, by_bytes) from None
        runs.append(np.array([parts[::2], parts[1::2], results], np.int32).T)
    return np.ascontiguousarray(np.concatenate(runs))


def _first_bad_merge(
    pairs: Sequence[Pair], ids: Mapping[str, int], tokens: Tokens, by_bytes: Mapping[bytes, int]
) -> BpeError:
    def fault(pair: Pair) -> str | None:
        result = b""
        for part in pair:
            if part not in ids:
                return f"{quoted(part)} is not in the vocabulary"
            if (token := tokens[ids[part]]) is None:
                return f"{quoted(part)} cannot be merged"
            result += token
        if result not in by_bytes:
            return f"its result {quoted(''.join(pair))} is not in the vocabulary"
        return None

    return next(
        BpeError(f"merge {number}, {quoted(list(pair))}: {why}")
        for number, pair in enumerate(pairs, 1)
        if (why := fault(pair))
    )


def pair_keys(merges: NDArray[np.int32]) -> NDArray[np.int64]:
    return merges[:, LEFT].astype(np.int64) << 32 | merges[:, RIGHT]


def first_of_each_pair(merges: NDArray[np.int32]) -> NDArray[np.int32]:
    if np.all(merges[1:, RESULT] > merges[:-1, RESULT]):
        return merges
    return merges[np.sort(np.unique(pair_keys(merges), return_index=True)[1])]


def missing_bytes(tokens: Tokens) -> list[int]:
    present = {token[0] for token in tokens if token and len(token) == 1}
    return [byte for byte in range(256) if byte not in present]


def named_ids(names: Sequence[str | None]) -> dict[str, int]:
    return {name: token_id for token_id, name in enumerate(names) if name is not None}


def named_pairs(merges: NDArray[np.int32], names: Sequence[str | None]) -> list[Pair]:
    lookup: Sequence[Any] = names
    lefts, rights = merges[:, LEFT].tolist(), merges[:, RIGHT].tolist()
    return [(lookup[left], lookup[right]) for left, right in zip(lefts, rights, strict=True)]


def check_names_are_mapped(model: Model) -> None:
    """Other programs find a merge's result by joining names, so none may have gained a space."""
    for name, token in zip(model.names, model.tokens, strict=True):
        if name and token and name.endswith(" ") and not token.endswith(name.encode()):
            raise BpeError(
                f"the special token {quoted(name.rstrip(' '))} is spelled like a learned token"
            )
