"""What becomes of the spaces between words."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from bpe_studio.splitting.conventions import Metaspace
from bpe_studio.splitting.splits import Split

_T = TypeVar("_T")

MARKER = b" "
"""How a token's bytes spell the end-of-word marker. Words hold no spaces, so this is safe."""


@dataclass(frozen=True)
class KeptSpaces:
    """Spaces are text like any other, so nothing is lost and any split will do."""

    split: Split
    """The default."""
    metaspace: Metaspace | None = None
    """For the SentencePiece family, how a model that is trained here treats spaces."""

    marker: ClassVar[bytes] = b""
    """What is put after each piece, and what decoding strips from the end."""
    is_lossless: ClassVar[bool] = True
    """Whether other splits are possible."""

    def document_ends(self, specials: Iterable[_T]) -> tuple[_T, ...]:
        """The special tokens that end a document in a corpus, and are not learned from."""
        return tuple(specials)

    def ends_word(self, token: bytes) -> bool:
        return False

    def isolated(self, token: bytes) -> bytes:
        """A piece whose encoding starts with this token, if any piece's does."""
        return token


class MarkedWords(KeptSpaces):
    """The split keeps only words, and a marker after each stands for the space."""

    marker = MARKER
    is_lossless = False

    def document_ends(self, specials: Iterable[_T]) -> tuple[_T, ...]:
        return ()

    def ends_word(self, token: bytes) -> bool:
        return token.endswith(MARKER)

    def isolated(self, token: bytes) -> bytes:
        # No word holds a tab, so it merges with nothing, and keeps the marker away.
        return token[:-1] if self.ends_word(token) else token + b"\t"
