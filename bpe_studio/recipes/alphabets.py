"""What a piece starts as, before any merge."""

from array import array
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate, compress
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
    fallback: ClassVar[tuple[bytes, ...]] = ()
    """The tokens in which a unit with no token of its own is spelled. They never merge."""
    coverage: ClassVar[float | None] = None
    """The default `character_coverage`, if the alphabet leaves rare characters out."""

    def kept(self, counts: Mapping[str, int], coverage: float | None) -> list[bytes]:
        """Which of a corpus's characters get a token."""
        return list(map(str.encode, counts))

    def starting_tokens(self, seen: Collection[bytes], name: Callable[[bytes], str]) -> list[bytes]:
        """In ID order. `seen` has the marker, and for characters also those of the corpus."""
        return [bytes([byte]) for byte in self.order]

    def unit(self, token: bytes) -> int | None:
        """The byte, or the code point, that this token is; None if it is several."""
        return token[0] if len(token) == 1 else None

    def needed_by(self, tokens: Iterable[bytes]) -> set[bytes]:
        """The starting tokens that a vocabulary with these tokens must have."""
        return {bytes([byte]) for byte in self.order}

    def drops_bytes(self, starting_tokens: int) -> bool:
        """Whether, with only so many starting tokens, encoding must leave some bytes out."""
        return starting_tokens < len(self.order)


class Characters(Bytes):
    """A token for each character of the corpus, in order of name."""

    by_character = True
    unknown: ClassVar[str | None] = UNKNOWN

    def starting_tokens(self, seen: Collection[bytes], name: Callable[[bytes], str]) -> list[bytes]:
        return sorted(seen, key=name)

    def unit(self, token: bytes) -> int | None:
        text = token.decode()
        return ord(text) if len(text) == 1 else None

    def needed_by(self, tokens: Iterable[bytes]) -> set[bytes]:
        return set(map(str.encode, set(b"".join(tokens).decode())))

    def drops_bytes(self, starting_tokens: int) -> bool:
        return False


class FrequentCharacters(Characters):
    """A token for each of the corpus's frequent characters, and bytes for all the others."""

    fallback = tuple(bytes([byte]) for byte in range(256))
    unknown = None
    """Each model names its own, in its `Metaspace`."""
    coverage = 0.99995

    def kept(self, counts: Mapping[str, int], coverage: float | None) -> list[bytes]:
        """By falling count, and rounded as in SentencePiece, which also reserves two controls."""
        ranked = sorted(counts.keys() - {"\0"}, key=lambda c: (-counts[c], c.replace(" ", "▁")))
        total, wanted = sum(map(counts.__getitem__, ranked)), _single(coverage or 1)
        covered = accumulate(map(counts.__getitem__, ranked), initial=0)
        is_needed = (wanted == 1 or _single(before / total) < wanted for before in covered)
        # Without a token for the space, text would not decode to itself.
        kept = dict.fromkeys([*compress(ranked, is_needed), " "])
        return [character.encode() for character in kept if character != "\x1f"]

    def starting_tokens(self, seen: Collection[bytes], name: Callable[[bytes], str]) -> list[bytes]:
        return list(filter(None, seen))

    def needed_by(self, tokens: Iterable[bytes]) -> set[bytes]:
        return {b" "}


def _single(number: float) -> float:
    """The number rounded to single precision."""
    return array("f", [number])[0]
