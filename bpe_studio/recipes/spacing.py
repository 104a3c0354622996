"""What becomes of the spaces between words."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeVar

import regex

from bpe_studio.errors import BpeError
from bpe_studio.splitting.conventions import AddedToken, Conventions, Metaspace
from bpe_studio.splitting.splits import Split

_T = TypeVar("_T")

MARKER = b" "
"""How a token's bytes spell the end-of-word marker. Words hold no spaces, so this is safe."""

_WORD_CHARACTER = regex.compile(r"[\w'’]")


@dataclass(frozen=True)
class KeptSpaces:
    """Spaces are text like any other, so nothing is lost and any split will do."""

    split: Split
    """The default."""

    takes_other_splits: ClassVar[bool] = True
    """Whether a user may choose another split for training."""
    marker: ClassVar[bytes] = b""
    """What is put after each piece, and what decoding strips from the end."""
    metaspace: ClassVar[Metaspace | None] = None
    """For the SentencePiece family, how a model that is trained here treats spaces."""

    def document_ends(self, specials: Iterable[_T]) -> tuple[_T, ...]:
        """The special tokens that end a document in a corpus, and are not learned from."""
        return tuple(specials)

    def marker_id(self, tokens: Sequence[bytes | None], shadowed: Collection[int]) -> int | None:
        return None

    def ends_word(self, token: bytes) -> bool:
        return False

    def marked(self, tokens: Iterable[bytes | None]) -> list[int]:
        """The places of the tokens that end a word."""
        return []

    def is_within_word(self, neighbours: str) -> bool:
        """Whether two characters that stand side by side, with neither dropped, are in one word."""
        return len(_WORD_CHARACTER.findall(neighbours)) == 2

    def isolated(self, token: bytes) -> bytes:
        """A piece whose encoding starts with this token, if any piece's does."""
        return token

    def decoded(self, literal: AddedToken) -> bytes:
        return literal.text.encode()

    def normalizes_added_tokens(self, conventions: Conventions) -> bool:
        """Whether a new added token that is not special is sought in the normalized text."""
        return bool(conventions.normalizers)

    def can_be_added_as(self, token: bytes | None, text: str) -> bool:
        """Whether this token of the vocabulary may also be an added token with this text."""
        return token == text.encode()

    def stored_split(self, recipe: str, split: Split | None) -> Split | None:
        """The split of a model whose folder states this one."""
        return split

    def check_stored(self, recipe: str, conventions: Conventions, *, is_irregular: bool) -> None:
        """Refuses a folder's settings if this spacing cannot run them.

        A vocabulary `is_irregular` if it lacks some bytes, or has added tokens that also merge.
        """
        if conventions.metaspace:
            raise BpeError(f"the {recipe} recipe takes no metaspace")


class MarkedWords(KeptSpaces):
    """The split keeps only words, and a marker after each stands for the space."""

    takes_other_splits = False
    marker = MARKER

    def document_ends(self, specials: Iterable[_T]) -> tuple[_T, ...]:
        return ()

    def marker_id(self, tokens: Sequence[bytes | None], shadowed: Collection[int]) -> int | None:
        ids = (id_ for id_, token in enumerate(tokens) if token == MARKER)
        return next(id_ for id_ in ids if id_ not in shadowed)

    def ends_word(self, token: bytes) -> bool:
        return token.endswith(MARKER)

    def marked(self, tokens: Iterable[bytes | None]) -> list[int]:
        return [place for place, token in enumerate(tokens) if token and self.ends_word(token)]

    def is_within_word(self, neighbours: str) -> bool:
        return True

    def isolated(self, token: bytes) -> bytes:
        # No word holds a tab, so it merges with nothing, and keeps the marker away.
        return token[:-1] if self.ends_word(token) else token + b"\t"

    def normalizes_added_tokens(self, conventions: Conventions) -> bool:
        """In Hugging Face the normalizer also puts a space after each word, and so after these."""
        return False

    def can_be_added_as(self, token: bytes | None, text: str) -> bool:
        return False

    def stored_split(self, recipe: str, split: Split | None) -> Split | None:
        if split and split != self.split:
            stated = split.name or split.pattern
            raise BpeError(f"the {recipe} recipe cannot have the split {stated!r:.70}")
        return self.split

    def check_stored(self, recipe: str, conventions: Conventions, *, is_irregular: bool) -> None:
        if is_irregular or _has_byte_level_steps(conventions):
            raise BpeError("it has settings that only byte-level takes")
        super().check_stored(recipe, conventions, is_irregular=is_irregular)


class SentencePieceSpaces(KeptSpaces):
    """A space is named ▁, and each model's `Metaspace` says where text gains one."""

    takes_other_splits = False
    metaspace = Metaspace()

    def decoded(self, literal: AddedToken) -> bytes:
        return (literal.text if literal.special else literal.text.replace("▁", " ")).encode()

    def normalizes_added_tokens(self, conventions: Conventions) -> bool:
        """SentencePiece seeks its user-defined symbols in the normalized text."""
        return conventions.metaspace_rules.style == "sentencepiece"

    def check_stored(self, recipe: str, conventions: Conventions, *, is_irregular: bool) -> None:
        if _has_byte_level_steps(conventions) or not conventions.metaspace:
            raise BpeError(f"the {recipe} recipe needs metaspace, and no other steps")


def _has_byte_level_steps(conventions: Conventions) -> bool:
    return bool(conventions.presplits) or conventions.add_prefix_space or conventions.ignore_merges
