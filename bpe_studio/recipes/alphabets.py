"""What a piece starts as, before any merge."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import ClassVar

UNKNOWN = "<unk>"


@dataclass(frozen=True)
class Bytes:
    """A token for each of the 256 bytes, whatever the corpus holds."""

    order: tuple[int, ...] = tuple(range(256))

    by_character: ClassVar[bool] = False
    """Whether the units are characters, which are known only once the corpus has been read."""
    unknown: ClassVar[str | None] = None
    """The special token that stands for a unit with no token of its own."""

    def starting_tokens(self, seen: Collection[bytes], name: Callable[[bytes], str]) -> list[bytes]:
        """In ID order. `seen` has the marker, and for characters also those of the corpus."""
        return [bytes([byte]) for byte in self.order]

    def unit(self, token: bytes) -> int | None:
        """The byte, or the code point, that this token is; None if it is several."""
        return token[0] if len(token) == 1 else None

    def needed_by(self, tokens: Iterable[bytes]) -> set[bytes]:
        """The starting tokens that a vocabulary with these tokens must have."""
        return {bytes([byte]) for byte in self.order}


class Characters(Bytes):
    """A token for each character of the corpus, in order of name."""

    by_character = True
    unknown = UNKNOWN

    def starting_tokens(self, seen: Collection[bytes], name: Callable[[bytes], str]) -> list[bytes]:
        return sorted(seen, key=name)

    def unit(self, token: bytes) -> int | None:
        text = token.decode()
        return ord(text) if len(text) == 1 else None

    def needed_by(self, tokens: Iterable[bytes]) -> set[bytes]:
        return set(map(str.encode, set(b"".join(tokens).decode())))
