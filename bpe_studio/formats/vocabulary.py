"""A file's token names and IDs: checking them, and finding each token's bytes."""

import codecs
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import repeat
from operator import itemgetter
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from bpe_studio import limits
from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import Json, check_unique_keys, decode, quoted, string_count
from bpe_studio.recipes import BYTE_LEVEL, Recipe
from bpe_studio.recipes.algorithms import longer_than_a_byte
from bpe_studio.recipes.naming import BYTE_OF_CHARACTER, Tokens, unmapped

_T = TypeVar("_T")

Names = tuple[str | None, ...]


def parse_ids(document: Json, *, last_wins: bool = False) -> dict[str, int]:
    """A JSON object from token name to ID. A name may be listed twice only with `last_wins`."""
    check_size(listed := string_count(document))
    try:
        ids = decode(document, dict[str, int])
    except BpeError:
        for name, value in decode(document, dict[str, msgspec.Raw]).items():
            if not bytes(value).isdigit() or len(value) > len(str(limits.HIGHEST_ID)):
                shown = quoted(bytes(value).decode())
                raise BpeError(f"the ID of {quoted(name)} is {shown}, not a whole number") from None
        raise
    if len(ids) < listed and not last_wins:
        check_unique_keys(document)
    return ids


def check_size(count: int, things: str = "tokens") -> None:
    if count > limits.VOCABULARY_SIZE:
        raise BpeError(f"there are more {things} than the limit of {limits.VOCABULARY_SIZE:,}")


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


class ByteLevelTokens(NamedTuple):
    tokens: Tokens
    set_apart: list[int]
    """The IDs whose names have gained a space, so as to differ from a special token's."""
    shadowed: frozenset[int]
    """The IDs whose names are outside the byte map. Each decodes as its text, and that is all."""


def byte_level_tokens(names: Names, literal_ids: Collection[int]) -> ByteLevelTokens:
    """What the naming does name by name, in bulk, since published vocabularies are large."""
    ordinary = [name or "" for name in names]
    for token_id in literal_ids:
        ordinary[token_id] = ""
    strays: list[int] = []
    try:
        encoded = map(codecs.charmap_encode, ordinary, repeat("strict"), repeat(BYTE_OF_CHARACTER))
        tokens = list(map(itemgetter(0), encoded))
    except UnicodeEncodeError:
        strays = [token_id for token_id, name in enumerate(ordinary) if unmapped(name) is None]
        tokens = list(map(BYTE_LEVEL.naming.token, ordinary))
    check_text_size(tokens)
    set_apart = [token_id for token_id in strays if unmapped(ordinary[token_id].rstrip(" "))]
    shadowed = frozenset(strays).difference(set_apart)
    return ByteLevelTokens(tuple([token or None for token in tokens]), set_apart, shadowed)


def without(by_id: tuple[_T | None, ...], ids: Collection[int]) -> tuple[_T | None, ...]:
    if not ids:
        return by_id
    return tuple([None if token_id in ids else each for token_id, each in enumerate(by_id)])


def ids_by_bytes(tokens: Tokens, names: Names) -> dict[bytes, int]:
    ids: dict[bytes, int] = {}
    for token_id, token in enumerate(tokens):
        if token and (first := ids.setdefault(token, token_id)) != token_id:
            raise BpeError(f"{quoted(names[first])} and {quoted(names[token_id])} are one token")
    return ids


def check_text_size(tokens: Iterable[bytes | None]) -> None:
    if sum(map(len, filter(None, tokens))) > limits.TOKEN_TEXT_BYTES:
        raise BpeError(
            f"the tokens' text is over the limit of {limits.TOKEN_TEXT_BYTES // limits.MIB} MiB"
        )


def missing_bytes(tokens: Tokens) -> list[int]:
    present = {token[0] for token in tokens if token and len(token) == 1}
    return [byte for byte in range(256) if byte not in present]


def missing_starting_tokens(recipe: Recipe, tokens: Tokens) -> list[bytes]:
    needed = recipe.alphabet.needed_by(filter(None, (recipe.spacing.marker, *tokens)))
    return sorted(needed.difference(tokens))


def longer_ids(tokens: Tokens) -> NDArray[np.int32]:
    return np.array(longer_than_a_byte(tokens), np.int32)


def in_id_order(ids: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(ids.items(), key=itemgetter(1)))


def named_ids(names: Sequence[str | None]) -> dict[str, int]:
    return {name: token_id for token_id, name in enumerate(names) if name is not None}
