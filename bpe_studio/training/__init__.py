"""From a corpus to a tokenizer."""
