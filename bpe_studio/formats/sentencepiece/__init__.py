"""The SentencePiece family: its own file, and the same tokenizers as `tokenizer.json`."""
