"""Compiling the kernels ahead of use.

Compiling holds the GIL for seconds, so the window has a child process fill Numba's cache, and
then only loads the result.
"""

import subprocess
import sys
from contextlib import suppress

import psutil

from bpe_studio.kernels.cache import CACHE_FOLDER

CHILD_OPTION = "--compile-kernels"
"""Makes a frozen app, which has no `python -m`, run `main` instead of opening."""

_DONE = CACHE_FOLDER / "complete"


def is_compiled() -> bool:
    return _DONE.exists()


def compile_in_child() -> "subprocess.Popen[bytes]":
    arguments = [CHILD_OPTION] if getattr(sys, "frozen", False) else ["-m", __name__]
    silent = subprocess.DEVNULL
    return subprocess.Popen([sys.executable, *arguments], stdin=silent, stdout=silent)


def load() -> None:
    """Runs the kernels of training and inspecting once, on a tiny text."""
    from bpe_studio.api import train_from_texts

    text = " ".join(f"{word}é{number}" for number, word in enumerate(["low", "lower"] * 20))
    tokenizer = train_from_texts([text], vocab_size=1000, threads=2)
    tokenizer.decode(tokenizer.annotate(text).ids)
    tokenizer.encode(text)


def main() -> None:
    process = psutil.Process()
    process.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))
    load()
    with suppress(OSError):
        _DONE.touch()


if __name__ == "__main__":
    main()
