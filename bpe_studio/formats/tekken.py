"""Mistral's `tekken.json`: tiktoken's ranks, numbered after a block of special tokens.

{"config": {"pattern": "...", "default_vocab_size": 131072, "default_num_special_tokens": 1000},
 "vocab": [{"rank": 0, "token_bytes": "AA=="}],
 "special_tokens": [{"rank": 0, "token_str": "<unk>"}]}
"""

import re
from typing import Annotated

import msgspec

from bpe_studio import limits
from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import blaming, decode, quoted, read_head, read_json, string_count
from bpe_studio.formats.huggingface.config import with_roles
from bpe_studio.formats.registry import Format, Given
from bpe_studio.formats.storage import Folder
from bpe_studio.formats.tiktoken import model_of_ranks, stored_split
from bpe_studio.formats.vocabulary import check_size, check_text_size
from bpe_studio.model import Model

_HEAD = re.compile(r'\s*\{.*"(default_num_special_tokens|token_bytes)"\s*:', re.DOTALL)
_STRINGS_PER_TOKEN = 5
_EARLY_SPECIALS = """
    <unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS]
    [/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX]
    [SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]
"""
"""Mistral's library supplies these for the files that list none, up to version 7."""

_Size = Annotated[int, msgspec.Meta(ge=0, le=limits.VOCABULARY_SIZE)]


class _Config(msgspec.Struct):
    pattern: str
    default_vocab_size: _Size
    default_num_special_tokens: _Size


class _Token(msgspec.Struct, gc=False):
    rank: int
    token_bytes: Annotated[bytes, msgspec.Meta(min_length=1)]


class _Special(msgspec.Struct):
    rank: int
    token_str: Annotated[str, msgspec.Meta(min_length=1)]


class _File(msgspec.Struct):
    config: _Config
    vocab: list[_Token]
    special_tokens: list[_Special] | None = None


class Tekken(Format):
    name = "tekken"
    title = "Tekken"
    file_names = claims = ("tekken.json",)
    exportable = False

    def recognises(self, folder: Folder, name: str) -> bool:
        return bool(_HEAD.match(read_head(folder.find(name))))

    def read(self, folder: Folder, name: str, given: Given) -> Model:
        path = folder.require(name)
        with blaming(path):
            document = read_json(path)
            check_size(string_count(document) // _STRINGS_PER_TOKEN)
            file = decode(document, _File)
            specials = _special_ids(file)
            tokens = (*(None for _ in specials), *_ordinary_tokens(file))
            check_text_size(tokens)
            model = model_of_ranks(tokens, specials, stored_split(file.config.pattern))
        roles = {"bos": "<s>", "eos": "</s>", "pad": "<pad>", "unk": "<unk>"}
        return with_roles(model, roles, add_bos=True)


def _special_ids(file: _File) -> dict[str, int]:
    names = _EARLY_SPECIALS.split()
    if file.special_tokens is not None:
        names = [special.token_str for special in file.special_tokens]
        _check_ranks(file.special_tokens, "special_tokens")
    count = file.config.default_num_special_tokens
    names += [f"<SPECIAL_{token_id}>" for token_id in range(len(names), count)]
    ids = {name: token_id for token_id, name in enumerate(names)}
    if not len(ids) == len(names) == count:
        raise BpeError(f"it must have {count:,} special tokens, each with a name of its own")
    return ids


def _ordinary_tokens(file: _File) -> list[bytes]:
    count = file.config.default_vocab_size - file.config.default_num_special_tokens
    if not 0 <= count <= len(file.vocab):
        raise BpeError(f"its config asks for {count:,} tokens, and it lists {len(file.vocab):,}")
    _check_ranks(file.vocab[:count], "vocab")
    ranks: dict[bytes, int] = {}
    for token in file.vocab[:count]:
        if ranks.setdefault(token.token_bytes, token.rank) != token.rank:
            raise BpeError(f"the token {quoted(token.token_bytes)} is listed twice")
    return list(ranks)


def _check_ranks(entries: list[_Token] | list[_Special], key: str) -> None:
    for place, rank in enumerate(entry.rank for entry in entries):
        if rank != place:
            raise BpeError(f"entry {place} of {key} has the rank {quoted(rank)}")
