"""The names of model files."""

MODEL = "model.json"
VOCAB = "vocab.json"
MERGES = "merges.json"
SPECIALS = "special_tokens.json"
TRAINING = "training.json"

TOKENIZER = "tokenizer.json"
CONFIG = "tokenizer_config.json"
SPECIALS_MAP = "special_tokens_map.json"
ADDED_TOKENS = "added_tokens.json"
CHAT_TEMPLATE = "chat_template.jinja"
MORE_TEMPLATES = "additional_chat_templates"
MERGES_TEXT = "merges.txt"
PROJECT = "tokenizer.toml"
ID_MAP = "id_map.json"

CORE = (VOCAB, MERGES, SPECIALS)
SAVED = (MODEL, *CORE, TRAINING, TOKENIZER, CONFIG)
"""All that a model folder can hold."""
COMPANIONS = (CONFIG, SPECIALS_MAP, ADDED_TOKENS, CHAT_TEMPLATE)
"""The settings that transformers keeps beside a tokenizer."""
