"""The three files that hold a saved model's tokens and merges."""

import re
from collections.abc import Mapping

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import blaming, dump, quoted, read_json
from bpe_studio.formats.folder.settings import Settings
from bpe_studio.formats.merges import Vocabulary, merge_rows, named_pairs, parse_pairs
from bpe_studio.formats.names import CORE, MODEL, SPECIALS, VOCAB
from bpe_studio.formats.storage import Folder
from bpe_studio.formats.vocabulary import (
    Names,
    Tokens,
    byte_level_tokens,
    check_text_size,
    ids_by_bytes,
    in_id_order,
    missing_bytes,
    named_ids,
    names_by_id,
    parse_ids,
    with_added,
)
from bpe_studio.model import Model
from bpe_studio.recipes import BYTE_LEVEL, END_OF_WORD, MARKER, UNKNOWN, Recipe
from bpe_studio.splitting.conventions import Conventions

_WHITESPACE = re.compile(r"\s")
_REAL_SPACE = str(MARKER[0])
_DECIMAL_BYTES = {str(byte): byte for byte in range(256) if byte != MARKER[0]}
_DECIMAL_MARKER = " 256"


def core_files(model: Model) -> dict[str, bytes]:
    # Other programs write end-of-word's files sorted by name; elsewhere, ID order diffs better.
    ids = named_ids(model.names)
    specials = in_id_order(model.special_tokens)
    if model.recipe == END_OF_WORD:
        ids = {name: ids[name] for name in sorted(ids)}
        specials = dict(sorted(specials.items()))
    content = (ids, named_pairs(model.merges, model.names), specials)
    return dict(zip(CORE, map(dump, content), strict=True))


def read_core(
    folder: Folder, recipe: Recipe, settings: Settings, conventions: Conventions
) -> Model:
    vocab_path, merges_path, specials_path = map(folder.require, CORE)
    with blaming(vocab_path):
        ids = parse_ids(read_json(vocab_path))
        names = names_by_id(ids)
    with blaming(specials_path):
        specials = in_id_order(parse_ids(read_json(specials_path)))
        _check_required_specials(recipe, specials, has_settings=folder.has(MODEL))
        if not specials.items() <= ids.items():
            ids = with_added(ids, specials.items())
            names = names_by_id(ids)
    with blaming(folder.path / MODEL):
        _check_added_tokens(conventions, ids, specials)
    with blaming(vocab_path):
        if recipe == BYTE_LEVEL:
            added = {*specials.values(), *(token.id for token in conventions.added_tokens)}
            tokens, strays = byte_level_tokens(names, added.difference(settings.also_ordinary))
            by_bytes = ids_by_bytes(tokens, names) if strays else None
        else:
            tokens = _marked_tokens(recipe, names, specials)
            by_bytes = ids_by_bytes(tokens, names)
        all_tokens = _with_real_space(tokens, ids, specials) if recipe == END_OF_WORD else tokens
        _check_starting_tokens(recipe, all_tokens, settings)
    with blaming(merges_path):
        vocabulary = Vocabulary(VOCAB, recipe, ids, names, tokens, by_bytes)
        merges = merge_rows(parse_pairs(read_json(merges_path)), vocabulary)
    return Model(recipe, None, all_tokens, merges, specials, conventions, stored_names=names)


def _check_required_specials(
    recipe: Recipe, specials: Mapping[str, int], *, has_settings: bool
) -> None:
    if recipe.marker_is_special and recipe.marker not in specials:
        advice = "" if has_settings else f", and any recipe but {recipe.name} needs its {MODEL}"
        raise BpeError(f"{recipe.marker!r} is missing{advice}")
    if recipe.units == "characters" and UNKNOWN not in specials:
        raise BpeError(f"{UNKNOWN!r} is missing")


def _check_added_tokens(
    conventions: Conventions, ids: Mapping[str, int], specials: Mapping[str, int]
) -> None:
    for token in conventions.added_tokens:
        if ids.get(token.text) != token.id:
            raise BpeError(f"the added token {quoted(token.text)} is not in {VOCAB} with its ID")
        if token.special != (token.text in specials):
            raise BpeError(f"{SPECIALS} disagrees on whether {quoted(token.text)} is special")


def _marked_tokens(recipe: Recipe, names: Names, specials: Mapping[str, int]) -> Tokens:
    """Each ID's bytes in a recipe with a marker; None for the space byte, which never merges."""
    marker = recipe.marker or ""

    def from_decimal(name: str) -> bytes | None:
        if name == _REAL_SPACE:
            return None
        spelled = name.rstrip(" ")
        body = spelled.removesuffix(_DECIMAL_MARKER)
        try:
            token = bytes(map(_DECIMAL_BYTES.__getitem__, body.split(" ")))
        except KeyError:
            raise BpeError(
                f"{quoted(name)} is neither a special token nor a word's bytes"
            ) from None
        return token if body == spelled else token + MARKER

    def from_text(name: str) -> bytes:
        spelled = name.rstrip(" ")
        if not spelled or _WHITESPACE.search(spelled):
            raise BpeError(f"{quoted(name)} holds whitespace, which no word does")
        # One space sets a name apart from a special token, and one more from a real marker.
        only_spells_marker = (len(name) - len(spelled) - (spelled in specials)) % 2
        if spelled.endswith(marker) and not only_spells_marker:
            return spelled.removesuffix(marker).encode() + MARKER
        return spelled.encode()

    token_of = from_decimal if recipe.naming == "decimal" else from_text
    tokens = [None if name is None or name in specials else token_of(name) for name in names]
    if recipe.marker_is_special:
        tokens[specials[marker]] = MARKER
    check_text_size(tokens)
    return tuple(tokens)


def _with_real_space(tokens: Tokens, ids: Mapping[str, int], specials: Mapping[str, int]) -> Tokens:
    if _REAL_SPACE not in ids or _REAL_SPACE in specials:
        raise BpeError(f"the starting token {_REAL_SPACE!r} is missing")
    space_id = ids[_REAL_SPACE]
    return (*tokens[:space_id], MARKER, *tokens[space_id + 1 :])


def _check_starting_tokens(recipe: Recipe, tokens: Tokens, settings: Settings) -> None:
    if recipe.units == "bytes":
        lacking = [byte for byte in missing_bytes(tokens) if byte not in settings.missing_bytes]
        absent = [bytes([byte]) for byte in lacking]
    else:
        texts = [token for token in tokens if token]
        characters = set(b"".join([MARKER, *texts]).decode())
        absent = sorted({character.encode() for character in characters}.difference(texts))
    if absent:
        more = f", and {len(absent) - 1} more" if len(absent) > 1 else ""
        raise BpeError(f"the starting token {recipe.token_name(absent[0])!r} is missing{more}")
