"""The vocabulary before the first merge: special tokens, and bytes or characters."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from bpe_studio import limits
from bpe_studio.batch import utf8
from bpe_studio.encoding.rules import starting_units
from bpe_studio.errors import BpeError, whole_number
from bpe_studio.kernels.arrays import Bytes, read_only
from bpe_studio.kernels.utf8 import CODE_POINTS, mark_characters
from bpe_studio.model import NO_MERGES, Model
from bpe_studio.project import SpecialTokens
from bpe_studio.recipes import BYTE_LEVEL, BYTE_NAMES, MARKER, UNKNOWN, Recipe
from bpe_studio.splitting.splits import Split


def first_model(recipe: Recipe, split: Split | None, given: SpecialTokens | None) -> Model:
    """For a recipe of characters, only the specials and the marker. See `with_characters`."""
    specials = _special_ids(recipe, given)
    if not recipe.has_merges:
        recipe = BYTE_LEVEL
    if recipe.units == "characters":
        return _laid_out(recipe, split, specials, [MARKER])
    order = sorted(range(256), key=BYTE_NAMES.__getitem__) if recipe is BYTE_LEVEL else range(256)
    return _laid_out(recipe, split, specials, [bytes([byte]) for byte in order])


def with_characters(start: Model, text: Bytes, *, is_base: bool) -> Model:
    """The model with a token for each character of the text. A base keeps its IDs."""
    recipe, seen = start.recipe, np.zeros(CODE_POINTS, bool)
    mark_characters(read_only(text), seen)
    seen[list(starting_units(start))] = False
    characters = [chr(point).encode() for point in np.flatnonzero(seen).tolist()]
    if is_base:
        _refuse_clashes(start.special_tokens, map(recipe.token_name, characters))
        return replace(start, tokens=(*start.tokens, *characters)) if characters else start
    tokens = sorted([*characters, MARKER], key=recipe.token_name)
    numbered = {name: number for number, name in enumerate(start.special_tokens)}
    return _laid_out(recipe, start.split, numbered, tokens)


def _laid_out(
    recipe: Recipe, split: Split | None, specials: dict[str, int], starting: list[bytes]
) -> Model:
    names = [recipe.token_name(token) for token in starting]
    reserved: list[bytes | None] = [None] * (max(specials.values(), default=-1) + 1)
    if recipe.marker and recipe.marker_is_special:
        reserved[specials[recipe.marker]] = MARKER
        names[names.index(recipe.marker)] = str(MARKER[0])
    _refuse_clashes(specials, names)
    if recipe.specials_last:
        specials = {name: len(starting) + number for name, number in specials.items()}
        return Model(recipe, split, (*starting, *reserved), NO_MERGES, specials)
    return Model(recipe, split, (*reserved, *starting), NO_MERGES, specials)


def _refuse_clashes(specials: Mapping[str, int], starting_names: Iterable[str]) -> None:
    for name in starting_names:
        if name in specials:
            raise BpeError(f"special token {name!r} is named like a starting token: rename it")


def special_names(given: SpecialTokens) -> list[str]:
    names = list(given)
    for name in names:
        if not name or utf8(name).decode() != name:
            raise BpeError(f"a special token needs a name of valid text, not {name!r}")
    for name, times in Counter(names).most_common(1):
        if times > 1:
            raise BpeError(f"special token {name!r} is listed twice")
    return names


def _special_ids(recipe: Recipe, given: SpecialTokens | None) -> dict[str, int]:
    names = special_names(recipe.default_specials if given is None else given)
    if names and not recipe.has_merges:
        raise BpeError(f"recipe {recipe.name} has no special tokens, so it takes no special_tokens")
    if isinstance(given, Mapping):
        return _checked_mapping(recipe, given)
    always = recipe.default_specials if recipe.marker else ()
    return {name: number for number, name in enumerate(dict.fromkeys([*always, *names]))}


def _checked_mapping(recipe: Recipe, given: Mapping[str, int]) -> dict[str, int]:
    if recipe.units == "characters":
        raise BpeError(f"recipe {recipe.name} numbers its special_tokens itself: give a list")
    ids: dict[int, str] = {}
    for name, value in given.items():
        what = f"the ID of special token {name!r}"
        token_id = whole_number(what, value, least=0, most=limits.HIGHEST_ID)
        if ids.setdefault(token_id, str(name)) != name:
            raise BpeError(f"special tokens {ids[token_id]!r} and {name!r} share ID {token_id}")
    if recipe.marker:
        if missing := [name for name in recipe.default_specials if name not in given]:
            raise BpeError(f"special_tokens for {recipe.name} must include {', '.join(missing)}")
        if ids.get(0) != UNKNOWN:
            raise BpeError(f"special token {UNKNOWN} must have ID 0")
    return {ids[token_id]: token_id for token_id in sorted(ids)}
