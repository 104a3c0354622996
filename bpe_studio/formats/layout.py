"""Which kind of model a folder holds, and which of its files are that model's own."""

import re
from enum import Enum, auto
from pathlib import Path

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import read_head
from bpe_studio.formats.folder import read_settings
from bpe_studio.formats.names import (
    COMPANIONS,
    CORE,
    MERGES,
    MERGES_TEXT,
    MODEL,
    RANKS,
    RANKS_SETTINGS,
    SAVED,
    TOKENIZER,
    TRAINING,
    VOCAB,
)
from bpe_studio.formats.storage import Folder

_SETTINGS_HEAD = re.compile(r'\s*\{(?=.*"format_version"\s*:)(?=.*"recipe"\s*:)', re.DOTALL)
_TRAINING_HEAD = re.compile(r'\s*\{.*"distinct_pieces"\s*:', re.DOTALL)
_TOKENIZER_HEAD = re.compile(
    r'\s*\{.*("added_tokens"\s*:\s*\[|"pre_tokenizer"\s*:|"(vocab|merges)"\s*:\s*[\[{]|"type"\s*:\s*"GCT")',
    re.DOTALL,
)
_RANKS_HEAD = re.compile(r"\s*[A-Za-z0-9+/]+=*[ \t]+\d+\s")


class Layout(Enum):
    SAVED = auto()
    TOKENIZER_JSON = auto()
    GPT2 = auto()
    TIKTOKEN = auto()


def is_tokenizer_json(path: Path | None) -> bool:
    return bool(_TOKENIZER_HEAD.match(read_head(path)))


def is_ranks_file(path: Path | None) -> bool:
    return bool(_RANKS_HEAD.match(read_head(path)))


def layout_of(folder: Folder) -> Layout | None:
    """What the folder holds, damaged or not. A file's name alone does not make it a model."""
    if _has_settings(folder) or folder.has(*CORE):
        return Layout.SAVED
    if is_tokenizer_json(folder.find(TOKENIZER)):
        return Layout.TOKENIZER_JSON
    if folder.has(VOCAB, MERGES_TEXT):
        return Layout.GPT2
    if is_ranks_file(folder.find(RANKS)):
        return Layout.TIKTOKEN
    return Layout.SAVED if folder.has(VOCAB, MERGES) else None


def own_files(folder: Folder) -> set[str]:
    """The files of the model in a folder: all that replacing it may change or delete."""
    pair = (VOCAB, MERGES_TEXT) if folder.has(VOCAB, MERGES_TEXT) else ()
    match layout_of(folder):
        case Layout.SAVED:
            names = _saved_files(folder)
        case Layout.TOKENIZER_JSON:
            names = {TOKENIZER, *pair, *COMPANIONS}
        case Layout.GPT2:
            names = {*pair, *COMPANIONS}
        case Layout.TIKTOKEN:
            names = {RANKS, RANKS_SETTINGS}
        case None:
            names = set()
    return set(filter(folder.has, names))


def _has_settings(folder: Folder) -> bool:
    return bool(_SETTINGS_HEAD.match(read_head(folder.find(MODEL))))


def _saved_files(folder: Folder) -> set[str]:
    if _has_settings(folder):
        try:
            return {MODEL, *read_settings(folder).files}.intersection(SAVED)
        except BpeError:
            return set(SAVED)
    # The list of files is lost, or another program wrote the three: judge by content.
    if _TRAINING_HEAD.match(read_head(folder.find(TRAINING))):
        return set(SAVED)
    if is_tokenizer_json(folder.find(TOKENIZER)):
        return set(SAVED) - {TRAINING}
    return set(CORE)
