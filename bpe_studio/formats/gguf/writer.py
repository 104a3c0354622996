"""A model as the `tokenizer.` entries of a GGUF file, from which llama.cpp gives our IDs."""

from functools import singledispatch
from typing import Any

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import quoted
from bpe_studio.formats.export_checks import (
    as_byte_level,
    check_matched_plainly,
    check_names_are_mapped,
)
from bpe_studio.formats.gguf.pieces import vocabulary_of
from bpe_studio.formats.gguf.reader import PREFIX, ROLE_KEYS, TEMPLATE
from bpe_studio.formats.gguf.splits import splitters
from bpe_studio.formats.huggingface.config import named_templates, tokenizer_config
from bpe_studio.formats.huggingface.framing import frame_of
from bpe_studio.formats.merges import first_of_each_pair, named_pairs
from bpe_studio.formats.placeholders import check_holes, filled
from bpe_studio.formats.sentencepiece.pieces import Kind
from bpe_studio.model import Model
from bpe_studio.recipes.spacing import KeptSpaces, SentencePieceSpaces

_ARCHITECTURE = "llama"
"""llama.cpp opens no file without one, even if it reads only the vocabulary."""
_HIGHEST_U32 = 2**32 - 1


def entries(model: Model) -> dict[str, Any]:
    """Raises `BpeError` if llama.cpp would give other IDs."""
    check_holes(model)
    vocabulary = _vocabulary(model.recipe.spacing, model)
    check_matched_plainly(model)
    _check_no_overlaps(model)
    if not model.special_tokens:
        raise BpeError("llama.cpp would end texts at the token 11, unless there is an eos_token")
    return _with_settings(model, vocabulary)


def split_name(model: Model) -> str:
    conventions = model.conventions
    if conventions.add_prefix_space:
        raise BpeError("it has no place for this model's prefix space")
    steps = (*conventions.presplits, model.split)
    for name, splitter in splitters().items():
        if splitter.steps == steps and splitter.ignore_merges == conventions.ignore_merges:
            return name
    is_named = model.split and model.split.name and not conventions.presplits
    own = f"the {model.split.name}" if model.split and is_named else "this model's"
    lookup = " together with ignore_merges" if conventions.ignore_merges else ""
    raise BpeError(f"llama.cpp has nothing equal to {own} split{lookup}")


@singledispatch
def _vocabulary(spacing: KeptSpaces, model: Model) -> dict[str, Any]:
    """The entries under `tokenizer.ggml`, here for byte-level BPE."""
    model = as_byte_level(model)
    check_names_are_mapped(model)
    name = split_name(model)
    kinds = [Kind.UNUSED if each is None else Kind.NORMAL for each in model.names]
    for token in model.added_tokens:
        kinds[token.id] = Kind.CONTROL if token.special else Kind.USER_DEFINED
    pairs = named_pairs(first_of_each_pair(model.merges), model.names)
    return {
        "model": "gpt2",
        "pre": name,
        "tokens": filled(model.names),
        "token_type": list(map(int, kinds)),
        "merges": [f"{pair.left} {pair.right}" for pair in pairs],
    }


@_vocabulary.register
def _sentencepiece(spacing: SentencePieceSpaces, model: Model) -> dict[str, Any]:
    return vocabulary_of(model)


def _with_settings(model: Model, vocabulary: dict[str, Any]) -> dict[str, Any]:
    config, frame = tokenizer_config(model), frame_of(model)
    ids = {token.text: token.id for token in model.added_tokens}
    roles = {role: name for role in ROLE_KEYS if (name := config.get(f"{role}_token"))}
    # llama.cpp takes the token 11 for either of these two that is left out.
    roles.setdefault("eos", roles.get("bos") or next(iter(model.special_tokens)))
    roles.setdefault("bos", roles["eos"])
    own = vocabulary | {f"{ROLE_KEYS[role]}_token_id": ids[name] for role, name in roles.items()}
    own["add_bos_token"] = frame.before == (roles["bos"],)
    own["add_eos_token"] = frame.after == (roles["eos"],)
    result: dict[str, Any] = {"general.architecture": _ARCHITECTURE}
    if type(length := config.get("model_max_length")) is int and 0 < length <= _HIGHEST_U32:
        result[f"{_ARCHITECTURE}.context_length"] = length
    result |= {PREFIX + key: value for key, value in own.items()}
    templates = named_templates(model)
    if "default" in templates:
        result[TEMPLATE] = templates.pop("default")
    if templates:
        result[f"{TEMPLATE}s"] = list(templates)
    return result | {f"{TEMPLATE}.{name}": text for name, text in templates.items()}


def _check_no_overlaps(model: Model) -> None:
    """llama.cpp cuts out all of the longest added token first, where we go from left to right.

    That differs if one token can end inside another. Runs of one character come out the same.
    """
    texts = sorted(
        (token.text for token in model.added_tokens), key=lambda text: len(text.encode())
    )
    longest_with = {text[:end]: text for text in texts for end in range(1, min(len(text), 100))}
    for text in texts:
        for start in range(max(1, len(text) - 99), len(text)):
            other = longest_with.get(text[start:], text)
            is_rival = other != text and len(other.encode()) >= len(text.encode())
            if is_rival and len(set(text + other)) > 1:
                raise BpeError(f"it may match {quoted(other)} where the text has {quoted(text)}")
