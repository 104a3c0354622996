"""GPT-2's pair of files: `vocab.json` and `merges.txt`.

vocab.json   {"h": 71, "i": 72, "hi": 5303}
merges.txt   #version: 0.2
             h i
"""

import re
from collections.abc import Mapping
from operator import add
from pathlib import Path

import numpy as np

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import blaming, dump, quoted, read_json, read_text
from bpe_studio.formats.export_checks import (
    as_byte_level,
    check_is_plain_byte_level,
    check_names_are_mapped,
)
from bpe_studio.formats.huggingface import HuggingFace
from bpe_studio.formats.huggingface.companions import AddedEntry, Companions, companion_names
from bpe_studio.formats.huggingface.config import tokenizer_config
from bpe_studio.formats.huggingface.destination import check_beside
from bpe_studio.formats.huggingface.published import published_model
from bpe_studio.formats.merges import Pairs, first_of_each_pair, named_pairs, split_pairs
from bpe_studio.formats.names import CONFIG, MERGES_TEXT, VOCAB
from bpe_studio.formats.placeholders import check_holes, filled, used_ids
from bpe_studio.formats.registry import Format, Given
from bpe_studio.formats.storage import Folder
from bpe_studio.formats.vocabulary import longer_ids, named_ids, names_by_id, parse_ids
from bpe_studio.model import RESULT, Model
from bpe_studio.splitting.conventions import Conventions, Normalizer
from bpe_studio.splitting.splits import SPLITS, Split

_ORIGINAL_NAMES = ("encoder.json", "vocab.bpe")
_HEADER = "#version"
_FILLER_TOKENS = 128
"""A vocabulary may be padded to a round size with about this many tokens."""
_BRACKETED = re.compile(r"<.+>|\[.+\]")
# The two files say nothing of the split: transformers has it in each tokenizer class.
_GPT2_CLASSES = re.compile(
    r"(GPT2|GPTNeoX|Roberta|Bart|CodeGen|Longformer|LED|Deberta|Whisper)Tokenizer(Fast)?"
)
_QWEN2_CLASSES = re.compile(r"Qwen2Tokenizer(Fast)?")


class Gpt2(Format):
    name = "gpt2"
    title = "GPT-2"
    purpose = "vocab.json and merges.txt, for tools that expect GPT-2's own pair of files."
    file_names = (VOCAB, MERGES_TEXT, CONFIG)
    claims = (MERGES_TEXT,)
    takes_split = True
    example = HuggingFace.example

    def recognises(self, folder: Folder, name: str) -> bool:
        return name in _pair(name) and folder.has(*_pair(name))

    def files(self, folder: Folder, name: str) -> set[str]:
        return {*_pair(name), *(companion_names(folder) if VOCAB in _pair(name) else ())}

    def read(self, folder: Folder, name: str, given: Given) -> Model:
        vocab, merges = map(folder.require, _pair(name))
        companions = Companions.read(folder) if vocab.name == VOCAB else Companions()
        return _read(vocab, merges, companions, given.split)

    def check(self, model: Model) -> None:
        check_is_plain_byte_level(model)
        check_names_are_mapped(as_byte_level(model))
        check_holes(model)
        if model.split != SPLITS["gpt2"]:
            name = model.split.name if model.split else "none"
            raise BpeError(f"it implies the gpt2 split, and this model's is {name or 'a pattern'}")
        if model.conventions.ignore_merges:
            raise BpeError("it cannot look whole pieces up, as this model does (ignore_merges)")

    def check_destination(self, folder: Folder, model: Model | None, replaced: set[str]) -> None:
        check_beside(folder, model, replaced)

    def write(self, model: Model) -> dict[str, bytes]:
        self.check(model)
        model = as_byte_level(model)
        pairs = named_pairs(first_of_each_pair(model.merges), model.names)
        lines = [f"{_HEADER}: 0.2\n", *(f"{pair.left} {pair.right}\n" for pair in pairs)]
        # Left unsaid, these three would make transformers add a token of its own.
        unset = dict.fromkeys(("bos_token", "eos_token", "unk_token"))
        config = unset | tokenizer_config(model, "GPT2Tokenizer")
        config["added_tokens_decoder"] = {
            token.id: AddedEntry.of(token).without_id() for token in model.added_tokens
        }
        return {
            VOCAB: dump(named_ids(filled(model.names))),
            MERGES_TEXT: "".join(lines).encode(),
            CONFIG: dump(config),
        }


def _pair(name: str) -> tuple[str, str]:
    """The names of both files, given either. The tokenizers library may give them a prefix."""
    prefix = name.removesuffix(VOCAB).removesuffix(MERGES_TEXT)
    return _ORIGINAL_NAMES if name in _ORIGINAL_NAMES else (prefix + VOCAB, prefix + MERGES_TEXT)


def _read(vocab: Path, merges: Path, companions: Companions, split: Split | None) -> Model:
    with blaming(vocab):
        ids = parse_ids(read_json(vocab), last_wins=True)
        names_by_id(used := used_ids(ids))
    with blaming(vocab.with_name(CONFIG)):
        split, normalizers = _implied_by_class(companions, split)
    with blaming(merges):
        lines = [line.strip() for line in read_text(merges).splitlines()]
        pairs = split_pairs([line for line in lines if line and not line.startswith(_HEADER)])
        _check_has_no_suffix(ids, pairs)
        conventions = Conventions(
            normalizers=normalizers,
            add_prefix_space=companions.config.get("add_prefix_space") is True,
        )
        added = _added(used, pairs, companions)
        model = published_model(vocab.name, ids, pairs, added, split, conventions)
        model = companions.applied_to(model, has_post_processor=False)
        # Nothing marks the end of the file, but tokens without a merge tell that some are lost.
        unmade = np.setdiff1d(longer_ids(model.tokens), model.merges[:, RESULT], assume_unique=True)
        if len(unmade) > (max(_FILLER_TOKENS, len(ids) // 100) if any(lines) else 0):
            raise BpeError(
                f"it seems cut off: no merge makes {quoted(model.names[unmade[0]])} "
                f"or {len(unmade) - 1:,} more tokens of {vocab.name}"
            )
    return model


def _implied_by_class(
    companions: Companions, split: Split | None
) -> tuple[Split, tuple[Normalizer, ...]]:
    name = str(companions.config.get("tokenizer_class") or "GPT2Tokenizer")
    if _QWEN2_CLASSES.fullmatch(name):
        return split or SPLITS["qwen2"], ("NFC",)
    if split is None and not _GPT2_CLASSES.fullmatch(name):
        raise BpeError(f"how {quoted(name)} splits text is not known: give split or pattern")
    return split or SPLITS["gpt2"], ()


def _check_has_no_suffix(ids: Mapping[str, int], pairs: Pairs) -> None:
    """CLIP and the first GPT use the same two files, with starting tokens such as `e</w>`."""
    if "e</w>" in ids and "e</w>" not in map(add, *pairs):
        raise BpeError("the end_of_word_suffix '</w>' is not supported, only plain byte-level BPE")


def _added(ids: Mapping[str, int], pairs: Pairs, companions: Companions) -> list[AddedEntry]:
    """Unless the settings list them all, specials are the names in brackets that no merge makes."""
    specials = []
    if "added_tokens_decoder" not in companions.config:
        made = {left + right for left, right in zip(*pairs, strict=True) if left[:1] in "<["}
        specials = [name for name in filter(_BRACKETED.fullmatch, ids) if name not in made]
    return companions.added_to([AddedEntry(name, special=True) for name in specials])
