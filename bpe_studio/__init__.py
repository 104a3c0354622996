"""Train, inspect and export BPE tokenizers."""

from bpe_studio.api import load, load_tiers, train, train_from_counts, train_from_texts
from bpe_studio.errors import BpeError
from bpe_studio.progress import Progress
from bpe_studio.tokenizer import Tokenizer

__all__ = [
    "BpeError",
    "Progress",
    "Tokenizer",
    "load",
    "load_tiers",
    "train",
    "train_from_counts",
    "train_from_texts",
]
