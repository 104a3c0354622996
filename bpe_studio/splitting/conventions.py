"""What a published tokenizer does to text beyond our recipes.

In order: added tokens are cut out, the rest is normalized, normalized added tokens are cut out,
the presplits run, a space is put before each segment that lacks one, and the model's split runs.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from bpe_studio.splitting.splits import Split

Normalizer = Literal["NFC", "NFD", "NFKC", "NFKD"]


@dataclass(frozen=True)
class AddedToken:
    """Text that stands for one ID, whatever the merges say. The flags are Hugging Face's.

    A special one is matched only on request; any other always is.
    """

    text: str
    id: int
    special: bool = True
    lstrip: bool = False
    rstrip: bool = False
    single_word: bool = False
    normalized: bool = False


@dataclass(frozen=True)
class Conventions:
    added_tokens: tuple[AddedToken, ...] = ()
    """Those that are not special or have a flag. Plain special tokens need no entry."""
    normalizers: tuple[Normalizer, ...] = ()
    presplits: tuple[Split, ...] = ()
    add_prefix_space: bool = False
    ignore_merges: bool = False
    """Whether a piece that is a whole token is taken as it is."""
    extras: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """JSON that encoding ignores and saving keeps, such as a post-processor or chat template."""
