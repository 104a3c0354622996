"""A model from the `tokenizer.` entries of a GGUF file, with llama.cpp's IDs."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from operator import add
from typing import Any, TypeVar, cast

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import blaming, convert, quoted
from bpe_studio.formats.gguf.pieces import FAMILIES, model_from
from bpe_studio.formats.gguf.splits import Splitter, splitters
from bpe_studio.formats.huggingface.companions import AddedEntry
from bpe_studio.formats.huggingface.config import template_setting, with_roles, with_stated
from bpe_studio.formats.huggingface.published import published_model
from bpe_studio.formats.merges import Pairs, split_pairs
from bpe_studio.formats.sentencepiece.pieces import Kind, Piece
from bpe_studio.model import Model
from bpe_studio.splitting.conventions import Conventions
from bpe_studio.splitting.splits import Split

_T = TypeVar("_T")

PREFIX = "tokenizer.ggml."
TEMPLATE = "tokenizer.chat_template"
ROLE_KEYS = {"bos": "bos", "eos": "eos", "pad": "padding", "unk": "unknown", "mask": "mask"}
"""Our name for each role, and the word in its key."""
_PHI_3 = re.compile("phi-?3", re.IGNORECASE)
_UNSUPPORTED = {"bert": "WordPiece", "t5": "Unigram", "plamo2": "Unigram", "rwkv": "RWKV's"}


class Entries:
    """A file's metadata, checked as each entry is taken."""

    def __init__(self, entries: dict[str, Any]) -> None:
        self.all = entries

    def get(self, key: str, shape: type[_T], default: _T | None = None) -> _T:
        """A key without a dot is one of `tokenizer.ggml`."""
        key = key if "." in key else PREFIX + key
        if (value := self.all.get(key, default)) is None:
            raise BpeError(f"it has no {key}")
        with blaming(key):
            value = convert(value, shape)
            try:
                if shape in (str, list[str]):
                    "".join(cast(Iterable[str], value)).encode()
            except UnicodeEncodeError:
                raise BpeError("it is not UTF-8 text") from None
        return value


def read(entries: Entries, split: Split | None) -> Model:
    family = entries.get("model", str)
    if family not in ("gpt2", *FAMILIES):
        known = f", which is {_UNSUPPORTED[family]}," if family in _UNSUPPORTED else ""
        raise BpeError(f"the tokenizer {quoted(family)}{known} is not supported, only BPE")
    names = entries.get("tokens", list[str])
    kinds = entries.get("token_type", list[int], [Kind.NORMAL.value] * len(names))
    if len(kinds) < len(names):
        raise BpeError(f"it has {len(names):,} tokens, and only {len(kinds):,} of their types")
    if family in FAMILIES:
        if split:
            raise BpeError("it says how to split text, so leave out split and pattern")
        return _with_settings(_from_pieces(entries, names, kinds), entries, adds_bos=True)
    splitter = splitter_of(entries)
    if split:
        splitter = (splitter or Splitter(()))._replace(steps=(split,))
    if splitter is None:
        name = quoted(entries.get("pre", str))
        raise BpeError(f"how llama.cpp's {name} splits text is not known: give split or pattern")
    model = _byte_level(entries, names, kinds, splitter)
    return _with_settings(model, entries, adds_bos=splitter.adds_bos)


def splitter_of(entries: Entries) -> Splitter | None:
    return splitters().get(entries.get("pre", str, "") or "default")


def _byte_level(entries: Entries, names: list[str], kinds: list[int], splitter: Splitter) -> Model:
    ids: dict[str, int] = {}
    added = []
    for token_id, (name, kind) in enumerate(zip(names, kinds, strict=False)):
        if name and kind != Kind.UNUSED:
            if ids.setdefault(name, token_id) != token_id:
                raise BpeError(f"the token {quoted(name)} is listed twice")
            if kind in (Kind.UNKNOWN, Kind.CONTROL, Kind.USER_DEFINED):
                added.append(AddedEntry(name, special=kind != Kind.USER_DEFINED))
    *presplits, split = splitter.steps
    conventions = Conventions(presplits=tuple(presplits), ignore_merges=splitter.ignore_merges)
    return published_model(f"{PREFIX}tokens", ids, _merges(entries), added, split, conventions)


def _merges(entries: Entries) -> Pairs:
    # Of a merge that is listed twice, llama.cpp keeps the earlier.
    return split_pairs(list(dict.fromkeys(entries.get("merges", list[str]))))


def _within_lines(merges: Pairs) -> Pairs:
    """For `gemma4`, llama.cpp cuts out runs of newlines, so no merge joins them to other text."""
    is_kept = ["\n" not in text or not text.strip("\n") for text in map(add, *merges)]
    return Pairs(*(list(compress(side, is_kept)) for side in merges))


def _from_pieces(entries: Entries, names: list[str], kinds: list[int]) -> Model:
    is_scored = entries.get("model", str) == "llama"
    scores = entries.get("scores", list[float]) if is_scored else [0.0] * len(names)
    if len(scores) < len(names):
        raise BpeError(f"it has {len(names):,} tokens, and only {len(scores):,} scores")
    model = model_from(
        list(map(Piece, names, scores, kinds)),
        None if is_scored else _within_lines(_merges(entries)),
        adds_space=is_scored and entries.get("add_space_prefix", bool, True),
    )
    if not _PHI_3.search(entries.get("general.name", str, "")):
        return model
    # For this one model, which it knows by name, llama.cpp drops the spaces after added tokens.
    stripping = (t for t in model.added_tokens if t.text not in ("<unk>", "<s>", "<|endoftext|>"))
    added = tuple(replace(token, rstrip=True) for token in stripping)
    return replace(model, conventions=replace(model.conventions, added_tokens=added))


def _with_settings(model: Model, entries: Entries, *, adds_bos: bool) -> Model:
    names = {token.id: token.text for token in model.added_tokens}
    ids = {role: entries.get(f"{word}_token_id", int, -1) for role, word in ROLE_KEYS.items()}
    model = with_roles(
        model,
        {role: names[token_id] for role, token_id in ids.items() if token_id in names},
        add_bos=entries.get("add_bos_token", bool, adds_bos),
        add_eos=entries.get("add_eos_token", bool, False),
    )
    stated: dict[str, Any] = {}
    templates = {
        key[len(TEMPLATE) + 1 :] or "default": entries.get(key, str)
        for key in sorted(entries.all)
        if f"{key}.".startswith(f"{TEMPLATE}.") and key.isprintable()
    }
    if templates:
        stated["chat_template"] = template_setting(templates)
    architecture = entries.get("general.architecture", str, "")
    if length := entries.get(f"{architecture}.context_length", int, 0):
        stated["model_max_length"] = length
    return with_stated(model, stated)
