"""What a published tokenizer does to text beyond our recipes.

In order: added tokens are cut out, the rest is normalized, normalized added tokens are cut out,
the presplits run, a space is put before each segment that lacks one, and the model's split runs.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from bpe_studio.splitting.splits import Split

Normalizer = Literal["NFC", "NFD", "NFKC", "NFKD"]

_KEYS_OF_IDS = ("ids", "sep", "cls", "pad_id")
"""Where a post-processor, and padding, give token IDs."""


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

    @property
    def depends_on_context(self) -> bool:
        """Whether the text around it decides if it is matched, or how much of that text is."""
        return self.lstrip or self.rstrip or self.single_word


@dataclass(frozen=True)
class Metaspace:
    """How a tokenizer of the SentencePiece family, which names a space ▁, treats text.

    The defaults are those of Llama 2 and Mistral. A ▁ in the text is always read as a space.
    """

    prefix: Literal["always", "first", "never"] = "always"
    """Which segments gain a space: all of them, or only the one that starts a document."""
    style: Literal["sentencepiece", "prepend", "metaspace"] = "sentencepiece"
    """Whose rules are followed: SentencePiece's, or those of one of Hugging Face's two forms.

    In the first two, the space is added before normalized added tokens are cut out, even beside
    another space. `prepend` adds one to those tokens' own text too. `metaspace` adds it after they
    are cut out, and only where there is none.
    """
    any_split: bool = True
    """Whether any two tokens that spell a third merge, and not only the pair that is listed."""
    equal_scores: tuple[tuple[str, ...], ...] = ()
    """With `any_split`, groups of tokens that have one score, so that the leftmost forms first."""
    unknown: str | None = "<unk>"
    """The token for a character that has none, unless there are tokens for its bytes."""
    fuses_unknown: bool = True
    """Whether unknown characters in a row become one token."""
    collapses_spaces: bool = False
    """Whether a run of spaces becomes one, and those at either end are removed."""
    character_map: bytes = b""
    """Replacements, such as those of `nmt_nfkc`, as SentencePiece compiles them."""


_NO_METASPACE = Metaspace("never", "prepend", any_split=False, unknown=None, fuses_unknown=False)


@dataclass(frozen=True)
class Conventions:
    added_tokens: tuple[AddedToken, ...] = ()
    """Those that are not special or have a flag. Plain special tokens need no entry."""
    normalizers: tuple[Normalizer, ...] = ()
    presplits: tuple[Split, ...] = ()
    add_prefix_space: bool = False
    ignore_merges: bool = False
    """Whether a piece that is a whole token is taken as it is."""
    metaspace: Metaspace | None = None
    extras: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """JSON that encoding ignores and saving keeps, such as a post-processor or chat template."""

    @property
    def metaspace_rules(self) -> Metaspace:
        """`metaspace`; or, outside the SentencePiece family, one with every rule turned off."""
        return self.metaspace or _NO_METASPACE

    def with_added(self, tokens: Iterable[AddedToken]) -> "Conventions":
        """With these as all of a model's added tokens, of which only some need an entry."""
        flagged = tuple(token for token in tokens if token != AddedToken(token.text, token.id))
        return replace(self, added_tokens=flagged)

    def renumbered(self, new_ids: Sequence[int]) -> "Conventions":
        added = tuple(replace(token, id=new_ids[token.id]) for token in self.added_tokens)

        def new_id(old: int) -> int:
            return new_ids[old] if 0 <= old < len(new_ids) and new_ids[old] >= 0 else old

        return replace(self, added_tokens=added, extras=_with_ids(self.extras, "", new_id))

    def named_ids(self) -> list[int]:
        """The IDs that the post-processor, padding and settings hold. Some may have no token."""
        found: list[int] = []
        _with_ids(self.extras, "", found.append)
        return found


def _with_ids(value: Any, key: str, change: Callable[[int], object]) -> Any:
    """Hugging Face's JSON with each ID changed. `key` is the one that the value stands under."""
    if isinstance(value, Mapping):
        return {name: _with_ids(inner, name, change) for name, inner in value.items()}
    if isinstance(value, list):
        return [_with_ids(inner, key, change) for inner in value]
    is_id = type(value) is int and (key in _KEYS_OF_IDS or key.endswith("_token_id"))
    return change(value) if is_id else value
