"""A model's roles, templates and other settings, in the form of `tokenizer_config.json`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from bpe_studio.formats.huggingface.framing import Frame, with_extras, with_frame
from bpe_studio.model import Model

SETTINGS_KEY = "tokenizer_config"
"""Where `Conventions.extras` keeps these settings."""
_ROLES = {
    "eos_token": re.compile(r"</s>|\W*(end_?of_?text|eos)\W*", re.IGNORECASE),
    "pad_token": re.compile(r"\W*pad(ding)?\W*", re.IGNORECASE),
    "bos_token": re.compile(r"<s>|\W*(begin_?of_?text|start_?of_?text|bos)\W*", re.IGNORECASE),
    "unk_token": re.compile(r"\W*unk\W*", re.IGNORECASE),
    "cls_token": re.compile(r"\W*cls\W*", re.IGNORECASE),
    "sep_token": re.compile(r"\W*sep\W*", re.IGNORECASE),
    "mask_token": re.compile(r"\W*mask\W*", re.IGNORECASE),
}
_END_OF_TURN = re.compile(r"\W*(im_end|eot(_id)?|end(_of_turn)?)\W*", re.IGNORECASE)
_SPECIAL_LISTS = ("additional_special_tokens", "extra_special_tokens")


def stated_settings(model: Model) -> dict[str, Any]:
    """The part of `tokenizer_config.json` that a file or the user gave, without our defaults."""
    stated = model.conventions.extras.get(SETTINGS_KEY)
    return stated if isinstance(stated, dict) else {}


def with_stated(model: Model, settings: Mapping[str, Any]) -> Model:
    """The keys are sorted, so that the order of changes does not show in the files."""
    merged = dict(sorted({**stated_settings(model), **settings}.items()))
    return with_extras(model, **{SETTINGS_KEY: merged}) if settings else model


def with_roles(
    model: Model, roles: Mapping[str, str], *, add_bos: bool = False, add_eos: bool = False
) -> Model:
    """For a format with settings of its own. A role whose token the model lacks is left out."""
    known = {token.text for token in model.added_tokens}
    stated: dict[str, Any] = {
        f"{role}_token": name for role, name in roles.items() if name in known
    }
    sides = []
    for role, is_added in (("bos_token", add_bos), ("eos_token", add_eos)):
        sides.append((stated[role],) if is_added and role in stated else ())
        stated |= {f"add_{role}": True} if sides[-1] else {}
    return with_frame(with_stated(model, stated), Frame(*sides))


def named_templates(model: Model) -> dict[str, str]:
    """The chat templates by name. The usual one is "default"."""
    templates = {}
    stated = stated_settings(model).get("chat_template")
    for entry in stated if isinstance(stated, list) else [{"name": "default", "template": stated}]:
        match entry:
            case {"name": str() as name, "template": str() as template}:
                templates[name] = template
    return templates


def template_setting(templates: Mapping[str, str]) -> str | list[dict[str, str]]:
    """The value of `chat_template` for these templates: the inverse of `named_templates`."""
    if list(templates) == ["default"]:
        return templates["default"]
    return [{"name": name, "template": text} for name, text in templates.items()]


def tokenizer_config(
    model: Model, tokenizer_class: str = "PreTrainedTokenizerFast"
) -> dict[str, Any]:
    """The content of `tokenizer_config.json`: the model's own settings over our defaults."""
    config: dict[str, Any] = {
        "model_input_names": ["input_ids", "attention_mask"],
        "clean_up_tokenization_spaces": False,
    }
    specials = [token.text for token in model.added_tokens if token.special]
    for role, spelling in (*_ROLES.items(), ("eos_token", _END_OF_TURN)):
        if name := next(filter(spelling.fullmatch, specials), None):
            config.setdefault(role, name)
    match model.conventions.extras.get("post_processor"):
        case {"cls": [first, _], "sep": [last, _]} if first in specials and last in specials:
            config |= {"cls_token": first, "sep_token": last}
    # A special token that the model lacks would be added by transformers, with a new ID.
    known = {token.text for token in model.added_tokens}
    config |= {
        key: name_of(value) if key in _ROLES else value
        for key, value in stated_settings(model).items()
        if known.issuperset(named_specials({key: value}))
    }
    if not isinstance(config.get("extra_special_tokens", {}), dict):
        # transformers 5 writes a list here, on which 4.57 fails. Both read the older key.
        listed = {key: config.pop(key, None) for key in _SPECIAL_LISTS}
        config["additional_special_tokens"] = list(dict.fromkeys(named_specials(listed)))
    if model.conventions.add_prefix_space:
        config["add_prefix_space"] = True
    return {"tokenizer_class": tokenizer_class, **dict(sorted(config.items()))}


def name_of(token: object) -> str | None:
    """The settings give a token by its name, or as an object with its flags."""
    name = token.get("content") if isinstance(token, dict) else token
    return name if isinstance(name, str) else None


def named_specials(config: dict[str, Any]) -> Iterator[str]:
    tokens = [config.get(role) for role in _ROLES]
    for listed in map(config.get, _SPECIAL_LISTS):
        if isinstance(listed, list | dict):
            tokens += listed.values() if isinstance(listed, dict) else listed
    return filter(None, map(name_of, tokens))
