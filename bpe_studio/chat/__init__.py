"""What a chat model needs of its tokenizer: roles, BOS and EOS, a template, and more tokens."""
