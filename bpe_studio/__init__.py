"""Train, inspect and export BPE tokenizers."""

from importlib import import_module
from typing import TYPE_CHECKING

from bpe_studio.errors import BpeError
from bpe_studio.progress import Progress

if TYPE_CHECKING:
    from bpe_studio.api import *  # noqa: F403

# ruff: noqa: F405 (most of these names come from the import above)
__all__ = [
    "BpeError",
    "Progress",
    "Project",
    "Source",
    "Tokenizer",
    "adapt_embeddings",
    "balance",
    "candidates",
    "compare",
    "count",
    "evaluate",
    "explain",
    "health",
    "id_map",
    "load",
    "load_tiers",
    "scorecard",
    "shard",
    "train",
    "train_from_counts",
    "train_from_texts",
    "write_report",
]


def __getattr__(name: str) -> object:
    """Imports the API on first use, so that `--help` and the window need not wait for it all."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.api"), name)


def __dir__() -> list[str]:
    return __all__
