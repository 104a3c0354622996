"""Encoding a corpus into files of token IDs, for training a language model."""

from bpe_studio.shards.folder import check_shard_folder
from bpe_studio.shards.layouts import LAYOUTS
from bpe_studio.shards.steps import DEFAULT_SHARD_TOKENS, sharding_steps

__all__ = ["DEFAULT_SHARD_TOKENS", "LAYOUTS", "check_shard_folder", "sharding_steps"]
