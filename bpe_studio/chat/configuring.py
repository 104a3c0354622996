"""Changing a model's tokens and chat settings without training. No existing ID moves."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from bpe_studio import limits
from bpe_studio.chat.roles import roles
from bpe_studio.chat.settings import Changes, ChatSettings
from bpe_studio.chat.templates import checked_template
from bpe_studio.errors import BpeError
from bpe_studio.formats import check_extendable
from bpe_studio.formats.documents import quoted
from bpe_studio.formats.huggingface.config import stated_settings, with_stated
from bpe_studio.formats.huggingface.framing import Frame, frame_of, with_extras, with_frame
from bpe_studio.formats.vocabulary import check_size, in_id_order, named_ids
from bpe_studio.model import Model
from bpe_studio.options import check_values
from bpe_studio.recipes.layouts import check_special_names
from bpe_studio.splitting.conventions import AddedToken

_KEYS_OF_NAMES = re.compile(r".*_tokens?|id|tokens|sep|cls|content")
"""Where Hugging Face's settings, post-processor and padding give tokens by name."""
_ENDS_STRING_OR_TAG = re.compile(r"""['"\\{}]""")


def configured(model: Model, changes: Changes) -> Model:
    """Renames tokens, then adds the new ones after the highest ID, then applies the settings."""
    check_values(changes)
    if changes.rename:
        model = _renamed(model, changes.rename)
    check_special_names(given := list(changes.special_tokens or ()))
    specials = [*given, *changes.brought_specials({*model.special_tokens, *given})]
    if specials or changes.added_tokens:
        model = _with_tokens(model, specials, changes.added_tokens or ())
    return with_settings(model, changes)


def with_settings(model: Model, settings: ChatSettings) -> Model:
    """The model must have the special tokens that the settings bring."""
    if not (given := settings.given()):
        return model
    for name in filter(given.get, given):
        model.recipe.layout.check_takes_specials(model.recipe.name, name)
    stated = {name: given[name] or None for name in given if name.endswith(("_token", "_length"))}
    if (template := settings.chat_template) is not None:
        stated["chat_template"] = checked_template(template) if template else None
    old_roles, frame = roles(model), frame_of(model)
    model = with_stated(model, stated)
    model, before = _framing(model, "bos", settings.add_bos, frame.before, old_roles)
    model, after = _framing(model, "eos", settings.add_eos, frame.after, old_roles)
    if Frame(before, after) != frame:
        model = with_frame(model, Frame(before, after))
    return _with_padding_token(model, settings.pad_token)


def _framing(
    model: Model, role: str, wanted: bool | None, added: tuple[str, ...], old: Mapping[str, str]
) -> tuple[Model, tuple[str, ...]]:
    """Applies `add_bos` or `add_eos`, and gives the tokens to add at that end of a text.

    `added` are those that were added until now, and `old` has the roles before this change.
    """
    name = roles(model).get(role)
    if wanted and name is None:
        raise BpeError(f"add_{role} needs a token in that role: give {role}_token")
    # The new token of a role takes the place of the old one.
    added = tuple(filter(None, (name if each == old.get(role) else each for each in added)))
    if wanted and name:
        model = with_stated(model, {f"{role}_token": name, f"add_{role}_token": True})
        return model, added if name in added else (name,)
    if wanted is False:
        added = ()
    if not added and stated_settings(model).get(f"add_{role}_token"):
        model = with_stated(model, {f"add_{role}_token": False})
    return model, added


def _with_padding_token(model: Model, name: str | None) -> Model:
    """A `tokenizer.json` that pads by itself names the token a second time."""
    padding = model.conventions.extras.get("padding")
    if name is None or not isinstance(padding, dict):
        return model
    token = {"pad_token": name, "pad_id": model.special_tokens.get(name)}
    return with_extras(model, padding=padding | token if name else None)


def _with_tokens(model: Model, specials: Collection[str], ordinary: Collection[str]) -> Model:
    model.recipe.layout.check_takes_specials(model.recipe.name, "new tokens")
    check_special_names([*specials, *ordinary])
    ids, tokens = named_ids(model.names), list(model.tokens)
    added = {token.text: token for token in model.added_tokens}
    for text in ordinary:
        if text in model.special_tokens:
            raise BpeError(f"{quoted(text)} is a special token, so it cannot be an ordinary one")
    normalized = model.recipe.spacing.normalizes_added_tokens(model.conventions)
    for text, special in (dict.fromkeys(specials, True) | dict.fromkeys(ordinary, False)).items():
        if text in added:
            added[text] = replace(added[text], special=special)
        elif text not in model.special_tokens:
            if text in ids:
                _check_can_share_id(model, text, ids[text])
            else:
                ids[text] = len(tokens)
                tokens.append(None)
            added[text] = AddedToken(
                text, ids[text], special, normalized=normalized and not special
            )
    if len(tokens) > len(model.tokens):
        check_extendable(model)
        check_size(len(ids))
        if len(tokens) - 1 > limits.HIGHEST_ID:
            raise BpeError(f"the new tokens' IDs would pass the limit of {limits.HIGHEST_ID:,}")
    return _with_added(replace(model, tokens=tuple(tokens)), added.values(), model.special_tokens)


def _check_can_share_id(model: Model, text: str, token_id: int) -> None:
    """As in transformers, a token that the vocabulary has already keeps its ID."""
    if not model.recipe.spacing.can_be_added_as(model.tokens[token_id], text):
        raise BpeError(f"{quoted(text)} is the name of the token {token_id}: choose another")


def _with_added(model: Model, added: Collection[AddedToken], specials: Mapping[str, int]) -> Model:
    specials = in_id_order({**specials, **{each.text: each.id for each in added if each.special}})
    conventions = model.conventions.with_added(sorted(added, key=lambda token: token.id))
    # The writer makes the decoder anew, with a step for each name that needs one.
    return with_extras(
        replace(model, special_tokens=specials, conventions=conventions), decoder=None
    )


def _renamed(model: Model, rename: Mapping[str, str]) -> Model:
    ids = named_ids(model.names)
    check_special_names(list(rename.values()))
    for old, new in rename.items():
        if ids.get(old) not in model.literals or ids[old] == model.unknown_id:
            raise BpeError(
                f"{quoted(old)} cannot be renamed: "
                + ("merges or the recipe depend on it" if old in ids else "there is no such token")
            )
        if new in ids and new not in rename:
            raise BpeError(f"{quoted(old)} cannot be renamed to {quoted(new)}, which is a token")
    # A guessed role would be lost with its name.
    held = {f"{role}_token": name for role, name in roles(model).items() if name in rename}
    model = with_stated(model, held)
    added = [replace(each, text=rename.get(each.text, each.text)) for each in model.added_tokens]
    specials = {rename.get(name, name): id_ for name, id_ in model.special_tokens.items()}
    # A token that was set apart from an old name by a space gets its plain name back.
    stored = None if any(f"{old} " in ids for old in rename) else model.stored_names
    stored = stored and tuple(name and rename.get(name, name) for name in stored)
    extras = _with_new_names(model.conventions.extras, "", rename, model.special_tokens)
    return _with_added(with_extras(replace(model, stored_names=stored), **extras), added, specials)


def _with_new_names(
    value: Any, key: str, rename: Mapping[str, str], specials: Collection[str]
) -> Any:
    """Hugging Face's JSON with tokens renamed. `key` is the one that the value stands under."""
    if isinstance(value, Mapping):
        is_by_name = key == "special_tokens"
        return {
            rename.get(name, name) if is_by_name else name: (
                inner if name == "Sequence" else _with_new_names(inner, name, rename, specials)
            )
            for name, inner in value.items()
        }
    if isinstance(value, list):
        return [_with_new_names(inner, key, rename, specials) for inner in value]
    if isinstance(value, str) and key in ("chat_template", "template"):
        return _template_with_new_names(value, rename, specials)
    return (
        rename.get(value, value)
        if isinstance(value, str) and _KEYS_OF_NAMES.fullmatch(key)
        else value
    )


def _template_with_new_names(
    template: str, rename: Mapping[str, str], specials: Collection[str]
) -> str:
    """Renames only special tokens, since an ordinary one could be any word of the template."""

    def new_name(found: re.Match[str]) -> str:
        new = rename.get(old := found[0], old)
        # A plain word may be one of Jinja's own.
        if new != old and (old.isidentifier() or _ENDS_STRING_OR_TAG.search(old + new)):
            raise BpeError(
                f"the chat template holds {quoted(old)}, and cannot safely be changed to "
                f"{quoted(new)}: first remove the template, and then give a new one"
            )
        return new

    names = sorted((name for name in specials if name in template), key=len, reverse=True)
    return re.sub("|".join(map(re.escape, names)), new_name, template) if names else template
