"""Facts about tokenizers: metrics, vocabulary, and why a word splits as it does."""
