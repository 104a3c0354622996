"""Compiling the kernels ahead of use.

Compiling holds the GIL for seconds, so the window has a child process fill Numba's cache, and
then only loads the result.
"""

import gc
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from bpe_studio.api import evaluate, health, train, train_from_texts
from bpe_studio.corpus.json_shortcut import Shortcut
from bpe_studio.counting.counts import PieceCounter
from bpe_studio.formats import FORMATS
from bpe_studio.kernels.cache import cache_folder
from bpe_studio.kernels.separators import with_separators
from bpe_studio.machine import child_command
from bpe_studio.model import NO_MERGES, Model
from bpe_studio.recipes import BYTE_LEVEL
from bpe_studio.source import Source
from bpe_studio.splitting.conventions import Conventions
from bpe_studio.splitting.splits import PHRASES
from bpe_studio.tokenizer import Tokenizer

_SECOND_HALF = "encoding"
_DONE = "complete"
_TEXT = " ".join(f"lowé{number}" for number in range(40))


def is_compiled() -> bool:
    return os.path.exists(cache_folder() / _DONE)  # noqa: PTH110 (Path's may raise)


def can_cache() -> bool:
    """Whether what a child compiles could be kept for this process to load."""
    with suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
    return is_compiled() or os.access(cache_folder(), os.W_OK)


def compile_in_child(*arguments: str) -> "subprocess.Popen[bytes]":
    command = [*child_command("bpe_studio.warmup"), *arguments]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def load() -> None:
    """Runs every kernel once, on a tiny text."""
    train_from_texts([_TEXT], base=_run_training(), merges=1)
    _run_encoding()


def _run_training() -> Tokenizer:
    """With all else that needs no encoder, so that the two halves take equally long."""
    # Only a larger text would be sure to grow a table, and to be shared among threads.
    PieceCounter().reserve(10_000)
    PieceCounter().absorb(PieceCounter())
    train([Source(text=_TEXT), Source(text=_TEXT, weight=2)], recipe="characters")
    train_from_texts([_TEXT], pattern=".{1,200}", merges=1)
    train_from_texts([_TEXT], recipe="sentencepiece", merges=1)
    tokenizer = train_from_texts([_TEXT], merges=1)
    tokenizer.decode([0])
    tokenizer.pieces(_TEXT)
    tokenizer.encoder.trace(b"low")
    FORMATS["tiktoken"].refusal(tokenizer.model)
    return tokenizer


def _run_encoding() -> None:
    # As a published tokenizer may be: with a byte missing, and whole pieces looked up.
    tokens = (*(bytes([byte]) for byte in range(1, 256)), b"low")
    conventions = Conventions(normalizers=("NFC",), ignore_merges=True)
    model = Model(BYTE_LEVEL, BYTE_LEVEL.spacing.split, tokens, NO_MERGES, {}, conventions)
    tokenizer = Tokenizer(model)
    ids, starts, _ = tokenizer.annotate(_TEXT)
    with_separators(ids, starts[:0], 0)
    Shortcut([("text",)]).of_lines(b"{}")
    tokenizer.encoder.pipeline(False).last_cut(_TEXT.encode())
    Tokenizer(model.as_longest_match()).encode(_TEXT)
    Tokenizer(Model(BYTE_LEVEL, PHRASES, tokens, NO_MERGES, {})).annotate(_TEXT)
    with TemporaryDirectory() as folder:
        Path(folder, "text").write_text(_TEXT, "utf-8")
        evaluate(tokenizer, folder)
        health(tokenizer, folder)


def main() -> None:
    """Compiles in two halves at once, at low priority."""
    gc.disable()  # Collecting takes nearly a tenth of the time, and the process soon ends.
    if sys.argv[-1] == _SECOND_HALF:
        _run_encoding()
        return
    with suppress(psutil.Error):
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))
    with compile_in_child(_SECOND_HALF):
        _run_training()
    load()
    with suppress(OSError):
        (cache_folder() / _DONE).touch()


if __name__ == "__main__":
    main()
