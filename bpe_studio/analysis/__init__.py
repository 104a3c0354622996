"""Facts about tokenizers: metrics, vocabulary, and why a word splits as it does."""

from bpe_studio.analysis.evaluation import evaluate

__all__ = ["evaluate"]  # The manual of release 0.1.0 imports it from here.
