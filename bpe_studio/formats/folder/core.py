"""The three files that hold a saved model's tokens and merges."""

from collections.abc import Mapping

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import blaming, dump, quoted, read_json
from bpe_studio.formats.folder.settings import Settings
from bpe_studio.formats.merges import Vocabulary, merge_rows, named_pairs, parse_pairs
from bpe_studio.formats.names import CORE, MODEL, SPECIALS, VOCAB
from bpe_studio.formats.sentencepiece.pieces import check_encodes_all_text
from bpe_studio.formats.storage import Folder
from bpe_studio.formats.vocabulary import (
    byte_level_tokens,
    check_text_size,
    ids_by_bytes,
    in_id_order,
    missing_starting_tokens,
    named_ids,
    names_by_id,
    parse_ids,
    with_added,
    without,
)
from bpe_studio.model import Model
from bpe_studio.recipes import Recipe
from bpe_studio.recipes.naming import ByteMapNames, Tokens
from bpe_studio.splitting.conventions import Conventions


def core_files(model: Model) -> dict[str, bytes]:
    ordered = model.recipe.naming.in_file_order
    ids, specials = ordered(named_ids(model.names)), ordered(in_id_order(model.special_tokens))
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
        added = {token.text: token.id for token in conventions.added_tokens} | specials
        merging = {*settings.also_ordinary, specials.get(recipe.naming.marker)}
        literal_ids = set(added.values()) - merging
        if isinstance(recipe.naming, ByteMapNames):
            tokens, set_apart, shadowed = byte_level_tokens(names, literal_ids)
            joins_by_name = not set_apart
        else:
            tokens, shadowed = recipe.naming.tokens(without(names, literal_ids), added)
            joins_by_name = False
            check_text_size(tokens)
        mergeable = without(tokens, shadowed)
        by_bytes = None if joins_by_name else ids_by_bytes(mergeable, names)
        _check_starting_tokens(recipe, tokens, settings)
    with blaming(merges_path):
        vocabulary = Vocabulary(VOCAB, recipe, ids, names, mergeable, by_bytes)
        merges = merge_rows(parse_pairs(read_json(merges_path)), vocabulary)
    model = Model(recipe, None, tokens, merges, specials, conventions, None, names, shadowed)
    if conventions.metaspace:
        with blaming(vocab_path):
            check_encodes_all_text(model)
    return model


def _check_required_specials(
    recipe: Recipe, specials: Mapping[str, int], *, has_settings: bool
) -> None:
    for name in recipe.layout.required_specials:
        if name in (recipe.naming.marker, recipe.alphabet.unknown) and name not in specials:
            advice = f", and any recipe but {recipe.name} needs its {MODEL}"
            raise BpeError(f"{name!r} is missing{'' if has_settings else advice}")


def _check_added_tokens(
    conventions: Conventions, ids: Mapping[str, int], specials: Mapping[str, int]
) -> None:
    for token in conventions.added_tokens:
        if ids.get(token.text) != token.id:
            raise BpeError(f"the added token {quoted(token.text)} is not in {VOCAB} with its ID")
        if token.special != (token.text in specials):
            raise BpeError(f"{SPECIALS} disagrees on whether {quoted(token.text)} is special")


def _check_starting_tokens(recipe: Recipe, tokens: Tokens, settings: Settings) -> None:
    lacking = missing_starting_tokens(recipe, tokens)
    if absent := [token for token in lacking if token[0] not in settings.missing_bytes]:
        more = f", and {len(absent) - 1} more" if len(absent) > 1 else ""
        raise BpeError(f"the starting token {recipe.naming.name(absent[0])!r} is missing{more}")
