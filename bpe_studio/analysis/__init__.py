"""Facts about tokenizers: metrics, vocabulary, and why a word splits as it does."""

from bpe_studio.analysis.evaluation import evaluate

__all__ = ["evaluate"]  # Programs that follow the manual of 0.1.0 import it from here.
