"""Train, inspect and export BPE tokenizers."""

from importlib import import_module
from typing import TYPE_CHECKING

from bpe_studio.errors import BpeError
from bpe_studio.progress import Progress

if TYPE_CHECKING:
    from bpe_studio.analysis import compare, evaluate, explain, health
    from bpe_studio.api import count, load, load_tiers, train, train_from_counts, train_from_texts
    from bpe_studio.tokenizer import Tokenizer

__all__ = [
    "BpeError",
    "Progress",
    "Tokenizer",
    "compare",
    "count",
    "evaluate",
    "explain",
    "health",
    "load",
    "load_tiers",
    "train",
    "train_from_counts",
    "train_from_texts",
]


def __getattr__(name: str) -> object:
    """Imports the engine on first use, so that the window and `--help` need not wait for Numba."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "analysis" if name in ("compare", "evaluate", "explain", "health") else "api"
    return getattr(import_module(f"{__name__}.{home}"), name)


def __dir__() -> list[str]:
    return __all__
