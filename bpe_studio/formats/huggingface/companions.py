"""Reading the files that transformers keeps beside a tokenizer, chiefly `tokenizer_config.json`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import msgspec

from bpe_studio.formats.documents import blaming, convert, parse, read_json, read_text
from bpe_studio.formats.huggingface.config import (
    SETTINGS_KEY,
    name_of,
    named_specials,
    template_setting,
)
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

# These describe the files or the machine that the settings came from, or are written afresh.
_NOT_KEPT = re.compile(
    r".*_file|.*name_or_path|auto_map|tokenizer_class|vocab_size|added_tokens_decoder"
    r"|add_prefix_space|backend|is_local|local_files_only"
)
# GPT-2's class fills three roles by itself, which the class that we write does not.
_DEFAULT_CLASS = re.compile(r"(GPT2Tokenizer(Fast)?)?")
# In transformers 4 these classes rebuild the post-processor from add_bos_token and add_eos_token.
_FRAMING_CLASS = re.compile(r"(Llama|CodeLlama|Gemma|Cohere|GPTNeoX)Tokenizer(Fast)?")
# Python writes these, and so transformers reads them, but they are not JSON.
_NOT_A_NUMBER = re.compile(rb'(?<=[^\\]": )(NaN|-?Infinity)\b')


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
            specials = set(named_specials(config))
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
        for name in named_specials(self.config):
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
        return with_extras(model, **{SETTINGS_KEY: kept})


def companion_names(folder: Folder) -> set[str]:
    more = (name for name in folder.few_names(MORE_TEMPLATES) if name.endswith(".jinja"))
    return {*COMPANIONS, *more}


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
