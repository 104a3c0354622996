"""Compiling the kernels ahead of use.

Compiling holds the GIL for seconds, so the window has a child process fill Numba's cache, and
then only loads the result.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from bpe_studio.api import evaluate, health, train, train_from_counts, train_from_texts
from bpe_studio.batch import Batch
from bpe_studio.corpus.json_shortcut import Shortcut
from bpe_studio.counting.counter import PieceCounter
from bpe_studio.formats import FORMATS
from bpe_studio.kernels.cache import cache_folder
from bpe_studio.kernels.separators import with_separators
from bpe_studio.machine import child_command
from bpe_studio.model import NO_MERGES, Model
from bpe_studio.recipes import BYTE_LEVEL
from bpe_studio.source import Source
from bpe_studio.splitting.automata import Compiled
from bpe_studio.splitting.compiler import compile_pattern
from bpe_studio.splitting.conventions import Conventions
from bpe_studio.splitting.splits import PHRASES
from bpe_studio.tokenizer import Tokenizer

_Job = Callable[[], object]

_TRAINING, _ENCODING, _DONE = "training", "encoding", "complete"
_TEXT = " ".join(f"lowé{number}" for number in range(40))
_BYTES = tuple(bytes([byte]) for byte in range(256))
_PLAIN = Model(BYTE_LEVEL, BYTE_LEVEL.spacing.split, _BYTES, NO_MERGES, {})
_ONE_MERGE = replace(_PLAIN, tokens=(*_BYTES, b"lo"), merges=np.array([[*b"lo", 256]], np.int32))


def _is_marked(*marks: str) -> bool:
    return all(os.path.exists(cache_folder() / mark) for mark in marks)  # noqa: PTH110 (Path's may raise)


def is_compiled() -> bool:
    return _is_marked(_DONE)


def has_essentials() -> bool:
    """Whether all is compiled that training on plain text, and looking at the result, need."""
    return _is_marked(_TRAINING, _ENCODING)


def can_cache() -> bool:
    """Whether what a child compiles could be kept for this process to load."""
    with suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
    return is_compiled() or os.access(cache_folder(), os.W_OK)


def compile_in_child(*arguments: str) -> "subprocess.Popen[bytes]":
    command = [*child_command("bpe_studio.warmup"), *arguments]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def load_essentials() -> None:
    _run([*_FOR_TRAINING, *_FOR_ENCODING])


def load() -> None:
    """Runs every kernel once, on a tiny text."""
    _run([*_FOR_TRAINING, *_FOR_ENCODING, *_FOR_THE_REST])


def _foreign() -> Tokenizer:
    """As a published tokenizer may be: with a byte missing, and whole pieces looked up."""
    conventions = Conventions(normalizers=("NFC",), ignore_merges=True)
    return Tokenizer(replace(_PLAIN, tokens=(*_BYTES[1:], b"low"), conventions=conventions))


def _on_a_file(study: Callable[[Tokenizer, str], object]) -> None:
    with TemporaryDirectory() as folder:
        Path(folder, "text").write_text(_TEXT, "utf-8")
        study(_foreign(), folder)


def _train_wide(base: Tokenizer | None) -> None:
    """With room for more than 65,536 tokens, the merge loop has kernels of its own."""
    train_from_counts({"o" * 66_000: 1}, base=base, merges=66_000, max_token_length=1)


_FOR_TRAINING: list[_Job] = [
    lambda: train([Source(text=_TEXT), Source(text=_TEXT, weight=2)], recipe="characters"),
    # Only a larger text would be sure to grow a table, and to be shared among threads.
    lambda: PieceCounter().absorb(PieceCounter()),
    lambda: PieceCounter().reserve(10_000),
    lambda: Tokenizer(_PLAIN).decode([0]),
]
_FOR_ENCODING: list[_Job] = [
    lambda: _foreign().annotate(_TEXT),
    lambda: _foreign().encoder.pipeline(False).last_cut(_TEXT.encode()),
    lambda: _foreign().encoder.trace(b"low"),
    lambda: Tokenizer(_PLAIN).pieces(_TEXT),
]
_FOR_THE_REST: list[_Job] = [
    lambda: _train_wide(None),
    lambda: Shortcut([("text",)]).of_lines(b"{}"),
    lambda: train_from_texts([_TEXT], recipe="sentencepiece", merges=1),
    lambda: Compiled(compile_pattern(".")).pieces(Batch.whole(b"resumed"), state=1),
    lambda: with_separators(np.zeros(1, np.uint16), np.empty(0, np.int64), 0),
    lambda: train_from_texts([_TEXT], base=Tokenizer(_PLAIN), merges=1),
    lambda: _train_wide(Tokenizer(_PLAIN)),
    lambda: _on_a_file(health),
    lambda: _on_a_file(evaluate),
    lambda: FORMATS["tiktoken"].refusal(_ONE_MERGE),
    lambda: Tokenizer(_PLAIN.as_longest_match()).encode(_TEXT),
    lambda: Tokenizer(replace(_PLAIN, split=PHRASES)).annotate(_TEXT),
]


def _run(jobs: Iterable[_Job], *, then_mark: str | None = None) -> None:
    for job in jobs:
        job()
    if then_mark:
        with suppress(OSError):
            (cache_folder() / then_mark).touch()


def main() -> None:
    """Compiles on two cores, at low priority.

    The two processes take the rest from opposite ends, and each loads what the other has finished.
    """
    gc.disable()  # Collecting takes nearly a tenth of the time, and the process soon ends.
    if sys.argv[-1] == _ENCODING:
        _run(_FOR_ENCODING, then_mark=_ENCODING)
        _run(reversed(_FOR_THE_REST))
        return
    with suppress(psutil.Error):
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))
    with compile_in_child(_ENCODING):
        _run(_FOR_TRAINING, then_mark=_TRAINING)
        _run(_FOR_THE_REST)
    _run(_FOR_ENCODING, then_mark=_DONE)


if __name__ == "__main__":
    main()
