"""The settings that transformers keeps beside a tokenizer, chiefly `tokenizer_config.json`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from bpe_studio.formats.documents import blaming, convert, parse, read_json, read_text
from bpe_studio.formats.huggingface.framing import Frame, with_extras, with_frame
from bpe_studio.formats.names import (
    ADDED_TOKENS,
    CHAT_TEMPLATE,
    COMPANIONS,
    CONFIG,
    MORE_TEMPLATES,
    SPECIALS_MAP,
)
from bpe_studio.formats.storage import Folder
from bpe_studio.model import Model
from bpe_studio.splitting.conventions import AddedToken

_SETTINGS_KEY = "tokenizer_config"
"""Where `Conventions.extras` keeps these settings."""
# These describe the files or the machine that the settings came from, or are written afresh.
_NOT_KEPT = re.compile(
    r".*_file|.*name_or_path|auto_map|tokenizer_class|vocab_size|added_tokens_decoder"
    r"|add_prefix_space|backend|is_local|local_files_only"
)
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
# GPT-2's class fills three roles by itself, which the class that we write does not.
_DEFAULT_CLASS = re.compile(r"(GPT2Tokenizer(Fast)?)?")
# In transformers 4 these classes rebuild the post-processor from add_bos_token and add_eos_token.
_FRAMING_CLASS = re.compile(r"(Llama|CodeLlama|Gemma|Cohere|GPTNeoX)Tokenizer(Fast)?")
# Python writes these, and so transformers reads them, but they are not JSON.
_NOT_A_NUMBER = re.compile(rb'(?<=[^\\]": )(NaN|-?Infinity)\b')
_SPECIAL_LISTS = ("additional_special_tokens", "extra_special_tokens")


class AddedEntry(msgspec.Struct):
    """An added token as Hugging Face's files list it."""

    content: str
    id: int | None = None
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool = False
    special: bool = False

    @classmethod
    def of(cls, token: AddedToken) -> "AddedEntry":
        flags = (token.single_word, token.lstrip, token.rstrip, token.normalized, token.special)
        return cls(token.text, token.id, *flags)

    def without_id(self) -> dict[str, Any]:
        return {key: value for key, value in msgspec.structs.asdict(self).items() if key != "id"}

    def token(self, token_id: int) -> AddedToken:
        flags = (self.special, self.lstrip, self.rstrip, self.single_word, self.normalized)
        return AddedToken(self.content, token_id, *flags)


@dataclass(frozen=True)
class Companions:
    config: dict[str, Any] = field(default_factory=dict)
    added: tuple[AddedEntry, ...] = ()
    """In ID order."""

    @classmethod
    def read(cls, folder: Folder) -> "Companions":
        config = parse_settings(folder, CONFIG)
        with blaming(folder.path / CONFIG):
            listed = convert(config.get("added_tokens_decoder") or {}, dict[int, AddedEntry])
        added = [msgspec.structs.replace(entry, id=id_) for id_, entry in listed.items()]
        if not added:
            # Files from before `added_tokens_decoder`.
            config |= parse_settings(folder, SPECIALS_MAP)
            content = parse_settings(folder, ADDED_TOKENS)
            with blaming(folder.path / ADDED_TOKENS):
                numbers = convert(content, dict[str, int])
            specials = set(_named_specials(config))
            added = [
                AddedEntry(
                    text, token_id, special=text in specials, normalized=text not in specials
                )
                for text, token_id in numbers.items()
            ]
        if templates := _template_files(folder):
            config["chat_template"] = template_setting(templates)
        return cls(config, tuple(sorted(added, key=lambda entry: entry.id or 0)))

    def added_to(self, entries: Iterable[AddedEntry]) -> list[AddedEntry]:
        """A tokenizer's added tokens, with those that transformers adds from these files."""
        by_text = {entry.content: entry for entry in entries}
        for entry in self.added:
            # The older added_tokens.json has no flags, so it must not replace an entry.
            if "added_tokens_decoder" in self.config or entry.content not in by_text:
                by_text[entry.content] = entry
        for name in _named_specials(self.config):
            by_text.setdefault(name, AddedEntry(name, special=True))
        return list(by_text.values())

    def applied_to(self, model: Model, *, has_post_processor: bool = True) -> Model:
        """The model with these settings, and with what the class that they name would do."""
        named_class = self.config.get("tokenizer_class")
        kept = {key: value for key, value in self.config.items() if not _NOT_KEPT.fullmatch(key)}
        if kept and _DEFAULT_CLASS.fullmatch(str(named_class or "")):
            kept = dict.fromkeys(("bos_token", "eos_token", "unk_token"), "<|endoftext|>") | kept
        is_obeyed = not has_post_processor or _FRAMING_CLASS.fullmatch(str(named_class))
        if is_obeyed and kept.keys() & {"add_bos_token", "add_eos_token"}:
            before, after = (
                (name_of(kept.get(role)) or "",) if kept.get(f"add_{role}") else ()
                for role in ("bos_token", "eos_token")
            )
            model = with_frame(model, Frame(before, after))
        return with_extras(model, **{_SETTINGS_KEY: kept})


def stated_settings(model: Model) -> dict[str, Any]:
    """The part of `tokenizer_config.json` that a file or the user gave, without our defaults."""
    stated = model.conventions.extras.get(_SETTINGS_KEY)
    return stated if isinstance(stated, dict) else {}


def with_stated(model: Model, settings: Mapping[str, Any]) -> Model:
    """The keys are sorted, so that the order of changes does not show in the files."""
    merged = dict(sorted({**stated_settings(model), **settings}.items()))
    return with_extras(model, **{_SETTINGS_KEY: merged}) if settings else model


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


def companion_names(folder: Folder) -> set[str]:
    more = (name for name in folder.few_names(MORE_TEMPLATES) if name.endswith(".jinja"))
    return {*COMPANIONS, *more}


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
        if known.issuperset(_named_specials({key: value}))
    }
    if not isinstance(config.get("extra_special_tokens", {}), dict):
        # transformers 5 writes a list here, on which 4.57 fails. Both read the older key.
        listed = {key: config.pop(key, None) for key in _SPECIAL_LISTS}
        config["additional_special_tokens"] = list(dict.fromkeys(_named_specials(listed)))
    if model.conventions.add_prefix_space:
        config["add_prefix_space"] = True
    return {"tokenizer_class": tokenizer_class, **dict(sorted(config.items()))}


def _template_files(folder: Folder) -> dict[str, str]:
    templates = {}
    for name in sorted(companion_names(folder)):
        if name.endswith(".jinja") and (path := folder.find(name)):
            with blaming(path):
                text = read_text(path).replace("\r\n", "\n")
            templates["default" if name == CHAT_TEMPLATE else path.stem] = text
    return templates


def parse_settings(folder: Folder, name: str) -> dict[str, Any]:
    path = folder.find(name)
    if path is None:
        return {}
    with blaming(path):
        return parse(_NOT_A_NUMBER.sub(b"null", read_json(path)), dict[str, Any])


def name_of(token: object) -> str | None:
    """The settings give a token by its name, or as an object with its flags."""
    name = token.get("content") if isinstance(token, dict) else token
    return name if isinstance(name, str) else None


def _named_specials(config: dict[str, Any]) -> Iterator[str]:
    tokens = [config.get(role) for role in _ROLES]
    for listed in map(config.get, _SPECIAL_LISTS):
        if isinstance(listed, list | dict):
            tokens += listed.values() if isinstance(listed, dict) else listed
    return filter(None, map(name_of, tokens))
