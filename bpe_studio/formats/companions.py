"""The settings that transformers keeps beside a tokenizer, chiefly `tokenizer_config.json`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec

from bpe_studio.formats.documents import blaming, convert, parse, read_json, read_text
from bpe_studio.formats.names import ADDED_TOKENS, CHAT_TEMPLATE, CONFIG, SPECIALS_MAP
from bpe_studio.formats.storage import Folder
from bpe_studio.model import Model
from bpe_studio.splitting.conventions import AddedToken

_EXTRA = "tokenizer_config"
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
# GPT-2's class fills two roles by itself, which the class that we write does not.
_DEFAULT_CLASS = re.compile(r"(GPT2Tokenizer(Fast)?)?")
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
        config = _json_object(folder, CONFIG)
        with blaming(folder.path / CONFIG):
            listed = convert(config.get("added_tokens_decoder") or {}, dict[int, AddedEntry])
        added = [msgspec.structs.replace(entry, id=id_) for id_, entry in listed.items()]
        if not added:
            # Files from before `added_tokens_decoder`.
            config |= _json_object(folder, SPECIALS_MAP)
            content = _json_object(folder, ADDED_TOKENS)
            with blaming(folder.path / ADDED_TOKENS):
                numbers = convert(content, dict[str, int])
            specials = set(_named_specials(config))
            added = [
                AddedEntry(
                    text, token_id, special=text in specials, normalized=text not in specials
                )
                for text, token_id in numbers.items()
            ]
        if template := folder.find(CHAT_TEMPLATE):
            with blaming(template):
                config["chat_template"] = read_text(template).replace("\r\n", "\n")
        return cls(config, tuple(sorted(added, key=lambda entry: entry.id or 0)))

    def beyond(self, entries: Iterable[AddedEntry]) -> list[AddedEntry]:
        """The added tokens that only these files know of."""
        known = {entry.content for entry in entries}
        return [entry for entry in self.added if entry.content not in known]

    def specials(self) -> list[str]:
        return list(_named_specials(self.config))

    def extras(self) -> dict[str, Any]:
        kept = {key: value for key, value in self.config.items() if not _NOT_KEPT.fullmatch(key)}
        if kept and _DEFAULT_CLASS.fullmatch(str(self.config.get("tokenizer_class") or "")):
            kept = dict.fromkeys(("bos_token", "unk_token"), "<|endoftext|>") | kept
        return {_EXTRA: kept} if kept else {}


def tokenizer_config(model: Model, tokenizer_class: str) -> dict[str, Any]:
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
    kept = model.conventions.extras.get(_EXTRA)
    if isinstance(kept, dict):
        # A special token that the model lacks would be added by transformers, with a new ID.
        known = {token.text for token in model.added_tokens}
        config |= {
            key: _role_by_name(value) if key in _ROLES else value
            for key, value in kept.items()
            if known.issuperset(_named_specials({key: value}))
        }
    if model.conventions.add_prefix_space:
        config["add_prefix_space"] = True
    return {"tokenizer_class": tokenizer_class, **dict(sorted(config.items()))}


def _json_object(folder: Folder, name: str) -> dict[str, Any]:
    path = folder.find(name)
    if path is None:
        return {}
    with blaming(path):
        return parse(read_json(path), dict[str, Any])


def _role_by_name(token: object) -> object:
    return token.get("content") if isinstance(token, dict) else token


def _named_specials(config: dict[str, Any]) -> Iterator[str]:
    tokens = [config.get(role) for role in _ROLES]
    for listed in map(config.get, _SPECIAL_LISTS):
        if isinstance(listed, list | dict):
            tokens += listed.values() if isinstance(listed, dict) else listed
    return (name for name in map(_role_by_name, tokens) if isinstance(name, str))
