"""A model from byte-mapped names, merges and added tokens, as Hugging Face assembles it."""

from collections.abc import Iterable, Mapping

import numpy as np

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import quoted
from bpe_studio.formats.huggingface.companions import AddedEntry
from bpe_studio.formats.huggingface.steps import Step, replacing
from bpe_studio.formats.merges import Pairs, Vocabulary, last_of_each_pair, merge_rows
from bpe_studio.formats.patterns import escaped
from bpe_studio.formats.placeholders import used_ids
from bpe_studio.formats.vocabulary import (
    byte_level_tokens,
    ids_by_bytes,
    names_by_id,
    with_added,
    without,
)
from bpe_studio.model import Model
from bpe_studio.recipes import BYTE_LEVEL
from bpe_studio.recipes.naming import unmapped
from bpe_studio.splitting.conventions import AddedToken, Conventions
from bpe_studio.splitting.splits import Split


def published_model(
    source: str,
    ids: dict[str, int],
    pairs: Pairs,
    entries: Iterable[AddedEntry],
    split: Split | None,
    conventions: Conventions,
) -> Model:
    """`source` is what to call `ids` in an error."""
    added = added_tokens(entries, ids)
    ids = used_ids(ids)
    names = names_by_id(with_added(ids, ((token.text, token.id) for token in added)))
    # Whether an added token takes part in merging shows only once the merges are read.
    candidates = {token.id for token in added if token.text in ids and unmapped(token.text)}
    literal_ids = {token.id for token in added} - candidates
    tokens, set_apart, shadowed = byte_level_tokens(names, literal_ids)
    for token_id in set_apart:
        # Our encoder goes by bytes, and so would find such a token where Hugging Face does not.
        if conventions.ignore_merges or len(tokens[token_id] or b"") == 1:
            raise _not_byte_level(names[token_id])
    by_bytes = ids_by_bytes(without(tokens, shadowed), names) if set_apart else None
    merges = merge_rows(pairs, Vocabulary(source, BYTE_LEVEL, ids, names, tokens, by_bytes))
    merges = last_of_each_pair(merges)
    merged = np.zeros(len(names), bool)
    merged[merges] = True
    for token_id in sorted({*set_apart, *shadowed}):
        if merged[token_id]:
            raise _not_byte_level(names[token_id])
    own_tokens = list(tokens)
    for token in added:
        found_whole = conventions.ignore_merges and not token.special
        if not (merged[token.id] or len(token.text) == 1 or found_whole):
            own_tokens[token.id] = None
    return Model(
        BYTE_LEVEL,
        split,
        tuple(own_tokens),
        merges,
        {token.text: token.id for token in added if token.special},
        conventions.with_added(added),
        stored_names=names,
        shadowed=shadowed,
    )


def restoring_decoder(text: str) -> Step | None:
    """The decoder step that keeps an added token such as `señor` from being read as bytes."""
    if unmapped(text) in (None, text.encode()):
        return None
    return replacing({"Regex": rf"\A{escaped(text)}\z"}, BYTE_LEVEL.naming.name(text.encode()))


def numbered(texts: Iterable[str], ids: Mapping[str, int]) -> dict[str, int]:
    """The IDs that Hugging Face gives to added tokens, whatever IDs a file states for them."""
    numbers: dict[str, int] = {}
    next_id = len(ids)
    for text in dict.fromkeys(texts):
        numbers[text] = ids.get(text, next_id)
        next_id += text not in ids
    return numbers


def added_tokens(entries: Iterable[AddedEntry], ids: Mapping[str, int]) -> list[AddedToken]:
    by_text = {entry.content: entry for entry in entries if entry.content}
    tokens = [by_text[text].token(token_id) for text, token_id in numbered(by_text, ids).items()]
    return sorted(tokens, key=lambda token: token.id)


def _not_byte_level(name: str | None) -> BpeError:
    return BpeError(f"{quoted(name)} is not in GPT-2's byte map; only byte-level BPE is supported")
