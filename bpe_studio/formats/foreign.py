"""Tokenizer files that cannot be opened, known by how they begin so that a refusal names them."""

import re
import zlib
from contextlib import suppress
from pathlib import Path

from bpe_studio.formats.documents import read_start

_BEGINNINGS = {
    "a SentencePiece list of tokens and scores": rb"(<\S+>\t0\r?\n){2}",
    "a WordPiece vocabulary, as BERT's": rb"(\S+\r?\n){0,9}(\[(PAD|UNK|CLS|unused\d+)\]\r?\n){2}",
    "CLIP's or subword-nmt's BPE, with </w> in its merges": rb"(?s)\S*#version: .*</w>",
}


def kind_of(file: Path) -> str | None:
    start = read_start(file)
    with suppress(zlib.error):
        start = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(start, len(start))  # gzip
    return next((kind for kind, pattern in _BEGINNINGS.items() if re.match(pattern, start)), None)
