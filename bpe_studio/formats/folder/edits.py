"""A saved folder whose Hugging Face files were changed since, as by `save_pretrained`."""

import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import blaming, convert, decode, dump, parse, quoted, read_json
from bpe_studio.formats.huggingface import HuggingFace, reader, writer
from bpe_studio.formats.huggingface.companions import AddedEntry, Companions
from bpe_studio.formats.huggingface.config import tokenizer_config
from bpe_studio.formats.huggingface.published import added_tokens
from bpe_studio.formats.names import TOKENIZER
from bpe_studio.formats.registry import Given
from bpe_studio.formats.storage import Folder
from bpe_studio.model import Model


def with_edits(model: Model, folder: Folder, checksum: int | None) -> Model:
    """The model as transformers now reads it. `checksum` is that of `tokenizer.json` as saved."""
    if checksum is None or (path := folder.find(TOKENIZER)) is None:
        return model
    try:
        companions, is_unchanged = Companions.read(folder), _has_checksum(path, checksum)
        same_settings = companions.config in ({}, tokenizer_config(model))
        if is_unchanged and same_settings and not companions.added:
            return model
        if not HuggingFace().reopens(model):
            with blaming(path):
                document = None if is_unchanged else parse(read_json(path), dict[str, Any])
                return _with_tokens_and_settings(model, document, companions)
        edited = HuggingFace().read(folder, TOKENIZER, Given())
    except BpeError as error:
        raise BpeError(f"{error}; without that file, the model opens as it was saved") from None
    if not np.array_equal(edited.merges, model.applied_merges):
        return edited
    conventions, metaspace = edited.conventions, edited.conventions.metaspace
    if metaspace and model.conventions.metaspace:
        metaspace = replace(metaspace, any_split=model.conventions.metaspace.any_split)
    conventions = replace(conventions, metaspace=metaspace)
    return replace(edited, merges=model.merges, conventions=conventions, history=model.history)


def _has_checksum(path: Path, checksum: int) -> bool:
    with blaming(path):
        if zlib.crc32(path.read_bytes()) == checksum:
            return True
        return zlib.crc32(read_json(path).replace(b"\r\n", b"\n")) == checksum


def _with_tokens_and_settings(
    model: Model, edited: dict[str, Any] | None, companions: Companions
) -> Model:
    """Such recipes cannot be read back from `tokenizer.json`, so only additions are taken over."""
    saved = decode(dump(writer.document(model)), dict[str, Any])
    edited = saved if edited is None else edited
    for part in ("normalizer", "pre_tokenizer", "model"):
        if edited.get(part) != saved[part]:
            raise BpeError(f"its {part} was changed, which {model.recipe.name} cannot follow")
    entries = companions.added_to(convert(edited.get("added_tokens"), list[AddedEntry]))
    added = added_tokens(entries, saved["model"]["vocab"])
    new = [token for token in added if token not in model.added_tokens]
    for token in new:
        if token.normalized or token.id < len(model.tokens):
            raise BpeError(f"{model.recipe.name} cannot match {quoted(token.text)} as it was added")
    extras = {part: edited.get(part) for part in reader.KEPT if edited.get(part) != saved[part]}
    conventions = replace(
        model.conventions,
        added_tokens=(*model.conventions.added_tokens, *new),
        extras={**model.conventions.extras, **extras},
    )
    model = replace(
        model,
        tokens=model.tokens + (None,) * len(new),
        special_tokens={**model.special_tokens, **{t.text: t.id for t in new if t.special}},
        conventions=conventions,
    )
    return companions.applied_to(model)
