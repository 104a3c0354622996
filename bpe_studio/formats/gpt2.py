"""GPT-2's pair of files: `vocab.json` and `merges.txt`."""

import re
from collections.abc import Mapping
from operator import add
from pathlib import Path

import numpy as np

from bpe_studio.errors import BpeError
from bpe_studio.formats.companions import AddedEntry, Companions, tokenizer_config
from bpe_studio.formats.documents import blaming, dump, quoted, read_json, read_text, slices
from bpe_studio.formats.merges import Pairs, add_spelled_pairs, first_of_each_pair, named_pairs
from bpe_studio.formats.names import CONFIG, MERGES_TEXT, VOCAB
from bpe_studio.formats.published import check_is_plain_byte_level, published_model
from bpe_studio.formats.vocabulary import (
    check_names_are_mapped,
    check_size,
    longer_ids,
    named_ids,
    names_by_id,
    parse_ids,
)
from bpe_studio.model import RESULT, Model
from bpe_studio.splitting.conventions import Conventions, Normalizer
from bpe_studio.splitting.splits import SPLITS, Split

_HEADER = "#version"
_FILLER_TOKENS = 128
"""A vocabulary may be padded to a round size with about this many tokens."""
_BRACKETED = re.compile(r"<.+>|\[.+\]")
# The two files say nothing of the split: transformers has it in each tokenizer class.
_GPT2_CLASSES = re.compile(
    r"(GPT2|GPTNeoX|Roberta|Bart|CodeGen|Longformer|LED|Deberta|Whisper)Tokenizer(Fast)?"
)
_QWEN2_CLASSES = re.compile(r"Qwen2Tokenizer(Fast)?")


def read(vocab: Path, merges: Path, companions: Companions, split: Split | None) -> Model:
    with blaming(vocab):
        ids = parse_ids(read_json(vocab))
        names_by_id(ids)
    with blaming(vocab.with_name(CONFIG)):
        split, normalizers = _implied_by_class(companions, split)
    with blaming(merges):
        lines = [line.strip() for line in read_text(merges).splitlines()]
        entries = [line for line in lines if line and not line.startswith(_HEADER)]
        check_size(len(entries), "merges")
        pairs = Pairs([], [])
        for run in slices(entries):
            add_spelled_pairs(pairs, run)
        _check_has_no_suffix(ids, pairs)
        conventions = Conventions(
            normalizers=normalizers,
            add_prefix_space=companions.config.get("add_prefix_space") is True,
            extras=companions.extras(),
        )
        added = _added(ids, pairs, companions)
        model = published_model(vocab.name, ids, pairs, added, split, conventions)
        # Nothing marks the end of the file, but tokens without a merge tell that some are lost.
        unmade = np.setdiff1d(longer_ids(model.tokens), model.merges[:, RESULT], assume_unique=True)
        if len(unmade) > (max(_FILLER_TOKENS, len(ids) // 100) if any(lines) else 0):
            raise BpeError(
                f"it seems cut off: no merge makes {quoted(model.names[unmade[0]])} "
                f"or {len(unmade) - 1:,} more tokens of {vocab.name}"
            )
    return model


def check(model: Model) -> None:
    check_is_plain_byte_level(model)
    check_names_are_mapped(model)
    if model.split != SPLITS["gpt2"]:
        name = model.split.name if model.split else "none"
        raise BpeError(f"it implies the gpt2 split, and this model's is {name or 'a pattern'}")
    if model.conventions.ignore_merges:
        raise BpeError("it cannot look whole pieces up, as this model does (ignore_merges)")


def files(model: Model) -> dict[str, bytes]:
    check(model)
    pairs = named_pairs(first_of_each_pair(model.merges), model.names)
    lines = [f"{_HEADER}: 0.2\n", *(f"{pair.left} {pair.right}\n" for pair in pairs)]
    # Left unsaid, these three would make transformers add a token of its own.
    unset = dict.fromkeys(("bos_token", "eos_token", "unk_token"))
    config = unset | tokenizer_config(model, "GPT2Tokenizer")
    config["added_tokens_decoder"] = {
        token.id: AddedEntry.of(token).without_id() for token in model.added_tokens
    }
    return {
        VOCAB: dump(named_ids(model.names)),
        MERGES_TEXT: "".join(lines).encode(),
        CONFIG: dump(config),
    }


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
    specials = companions.specials()
    if "added_tokens_decoder" not in companions.config:
        made = {left + right for left, right in zip(*pairs, strict=True) if left[:1] in "<["}
        specials += [name for name in filter(_BRACKETED.fullmatch, ids) if name not in made]
    listed = {entry.content for entry in companions.added}
    unlisted = [AddedEntry(name, special=True) for name in specials if name not in listed]
    return [*companions.added, *unlisted]
