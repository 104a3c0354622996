"""The vocabulary before the first merge: special tokens, and bytes or characters."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from bpe_studio.errors import BpeError
from bpe_studio.model import NO_MERGES, Model
from bpe_studio.recipes import Recipe
from bpe_studio.splitting.splits import Split


def first_model(
    recipe: Recipe, split: Split | None, specials: Mapping[str, int], seen: Collection[bytes] = ()
) -> Model:
    """`seen` has the corpus's characters, for a recipe that starts from those."""
    naming, marker = recipe.naming, recipe.spacing.marker
    reserved: list[bytes | None] = [None] * (max(specials.values(), default=-1) + 1)
    starting = recipe.alphabet.starting_tokens(dict.fromkeys([*seen, marker]), naming.name)
    fallback = recipe.alphabet.fallback
    names = list(map(naming.name, starting))
    shadowed = list(range(len(reserved), len(reserved) + len(fallback)))
    if naming.marker in recipe.layout.required_specials:
        # The special token is the marker, and the starting token with its bytes is never used.
        reserved[specials[naming.marker]] = marker
        names[starting.index(marker)] = naming.shadowed_name(marker)
        shadowed.append(len(reserved) + starting.index(marker))
    _refuse_clashes(specials, [*names, *map(naming.shadowed_name, fallback)])
    tokens = (*reserved, *fallback, *starting)
    return Model(recipe, split, tokens, NO_MERGES, specials, shadowed=frozenset(shadowed))


def with_characters(base: Model, seen: Collection[bytes]) -> Model:
    """The base, with new IDs for the characters that it lacks."""
    own = (token for id_, token in enumerate(base.tokens) if id_ not in base.shadowed)
    lacking = sorted(set(seen).difference(own))
    _refuse_clashes(base.special_tokens, map(base.recipe.naming.name, lacking))
    return replace(base, tokens=(*base.tokens, *lacking))


def _refuse_clashes(specials: Mapping[str, int], starting_names: Iterable[str]) -> None:
    for name in starting_names:
        if name in specials:
            raise BpeError(f"special token {name!r} is named like a starting token: rename it")
