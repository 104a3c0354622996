"""How tokens are named in files, and how a name leads back to its token's bytes."""

import codecs
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from bpe_studio.errors import BpeError
from bpe_studio.recipes.spacing import MARKER

Names = Sequence[str | None]
Tokens = tuple[bytes | None, ...]

_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_UNPRINTABLE = [byte for byte in range(256) if byte not in _PRINTABLE]
BYTE_MAP = "".join(
    chr(byte if byte in _PRINTABLE else 256 + _UNPRINTABLE.index(byte)) for byte in range(256)
)
"""GPT-2's printable character for each byte."""
BYTE_OF_CHARACTER = codecs.charmap_build(BYTE_MAP)
_BYTE_OF_NUMBER = {str(byte): byte for byte in range(256) if byte != MARKER[0]}
BYTE_TOKEN_NAME = re.compile(r"<0x([0-9a-fA-F]{2})>")
_FALLBACK_NAME = re.compile(r"<0x[0-9A-F]{2}>")
_WHITESPACE = re.compile(r"\s")


@dataclass(frozen=True)
class Naming:
    """A subclass defines `name` and `token`, each the inverse of the other."""

    marker: str = ""
    """The name of the end-of-word marker, in a recipe that has one."""

    separator: ClassVar[str] = ""
    """What stands between two names when their tokens are merged."""
    may_hold_spaces: ClassVar[bool] = True

    def name(self, token: bytes) -> str:
        raise NotImplementedError

    def token(self, name: str) -> bytes:
        raise NotImplementedError

    def shadowed_name(self, token: bytes) -> str:
        """The name of a token that has the same bytes as another, which encoding prefers."""
        return self.name(token)

    def name_in_merge(self, token: bytes) -> str:
        """The token's name as the second half of a merged one."""
        return self.name(token)

    def names(
        self, tokens: Tokens, specials: Mapping[str, int], shadowed: Collection[int] = ()
    ) -> list[str | None]:
        """Every ID's name. One that a special token has already gains a trailing space."""
        names = [
            None if token is None else (self.shadowed_name if id_ in shadowed else self.name)(token)
            for id_, token in enumerate(tokens)
        ]
        for token_id, (token, name) in enumerate(zip(tokens, names, strict=True)):
            if token is not None and name is not None and (self.marker or name in specials):
                name += " " * ((name in specials) + self._only_looks_marked(token, name))
                while name in specials:
                    name += "  "  # Two, since `TextNames` reads meaning into an odd number.
                names[token_id] = name
        for name, token_id in specials.items():
            names[token_id] = name
        return names

    def tokens(self, names: Names, specials: Collection[str]) -> tuple[Tokens, frozenset[int]]:
        """The inverse of `names`: each ID's bytes, and the shadowed IDs.

        Give None as the name of a special token that merging never produces.
        """
        return tuple([None if name is None else self.token(name) for name in names]), frozenset()

    def in_file_order(self, ids: dict[str, int]) -> dict[str, int]:
        """For a model folder. The names come in ID order, which makes for small diffs."""
        return ids

    def _only_looks_marked(self, token: bytes, name: str) -> bool:
        return bool(self.marker) and name.endswith(self.marker) and not token.endswith(MARKER)


class ByteMapNames(Naming):
    """One printable character for each byte, as in GPT-2: `Ġthe`."""

    may_hold_spaces = False

    def name(self, token: bytes) -> str:
        return codecs.charmap_decode(token, "strict", BYTE_MAP)[0]

    def token(self, name: str) -> bytes:
        """A name outside the byte map is its own text, as Hugging Face decodes it."""
        return unmapped(name.rstrip(" ")) or name.encode()


def unmapped(name: str) -> bytes | None:
    """The bytes that a name in GPT-2's byte map stands for, if it is such a name."""
    try:
        return codecs.charmap_encode(name, "strict", BYTE_OF_CHARACTER)[0]
    except UnicodeEncodeError:
        return None


class DecimalNames(Naming):
    """The bytes as numbers, with 256 for the marker: `116 104 256`."""

    separator = " "

    def name(self, token: bytes) -> str:
        return self.marker if token == MARKER else self.name_in_merge(token)

    def name_in_merge(self, token: bytes) -> str:
        return " ".join("256" if byte == MARKER[0] else str(byte) for byte in token)

    def shadowed_name(self, token: bytes) -> str:
        """The real space byte is in no word, and is shadowed by the marker."""
        return str(token[0])

    def in_file_order(self, ids: dict[str, int]) -> dict[str, int]:
        """By name, as the other programs that use these names write them."""
        return dict(sorted(ids.items()))

    def token(self, name: str) -> bytes:
        if name in (self.marker, self.shadowed_name(MARKER)):
            return MARKER
        spelled = name.rstrip(" ")
        body = spelled.removesuffix(" 256")
        try:
            token = bytes(map(_BYTE_OF_NUMBER.__getitem__, body.split(" ")))
        except KeyError:
            raise BpeError(f"{name!r:.70} is neither a special token nor a word's bytes") from None
        return token if body == spelled else token + MARKER

    def tokens(self, names: Names, specials: Collection[str]) -> tuple[Tokens, frozenset[int]]:
        if (space := self.shadowed_name(MARKER)) not in names:
            raise BpeError(f"the starting token {space!r} is missing")
        return super().tokens(names, specials)[0], frozenset([names.index(space)])


class TextNames(Naming):
    """The text itself, and then the marker's name: `the</w>`.

    A word may spell the marker's name. That token's name gains a trailing space: `</w> `.
    """

    def name(self, token: bytes) -> str:
        return token.decode().replace(MARKER.decode(), self.marker)

    def token(self, name: str) -> bytes:
        spelled = name.rstrip(" ")
        if not spelled or _WHITESPACE.search(spelled):
            raise BpeError(f"{name!r:.70} holds whitespace, which no word does")
        has_odd_spaces = (len(name) - len(spelled)) % 2 == 1
        if spelled.endswith(self.marker) and not has_odd_spaces:
            return spelled.removesuffix(self.marker).encode() + MARKER
        return spelled.encode()

    def tokens(self, names: Names, specials: Collection[str]) -> tuple[Tokens, frozenset[int]]:
        # First take off the space that only sets a name apart from a special token's.
        plain = [
            name.removesuffix(" ") if name and name.rstrip(" ") in specials else name
            for name in names
        ]
        return super().tokens(plain, specials)


class PieceNames(Naming):
    """As in SentencePiece: the text with ▁ for each space, and `<0x41>` for a fallback byte."""

    def name(self, token: bytes) -> str:
        return token.decode().replace(" ", "▁")

    def shadowed_name(self, token: bytes) -> str:
        return f"<0x{token[0]:02X}>"

    def token(self, name: str) -> bytes:
        if _FALLBACK_NAME.fullmatch(name):
            return bytes.fromhex(name[3:5])
        return name.replace("▁", " ").encode()

    def tokens(self, names: Names, specials: Collection[str]) -> tuple[Tokens, frozenset[int]]:
        """A name with a real space is shadowed too, since text never gives it."""
        plain = [n.rstrip(" ") if n and n.rstrip(" ") in specials else n for n in names]
        shadowed = (
            id_ for id_, n in enumerate(plain) if n and (" " in n or _FALLBACK_NAME.fullmatch(n))
        )
        return super().tokens(plain, specials)[0], frozenset(shadowed)


class HexOrTextNames(Naming):
    """`<0x41>` for a single byte, and the text itself for anything longer."""

    def name(self, token: bytes) -> str:
        return f"<0x{token[0]:02X}>" if len(token) == 1 else token.decode()

    def token(self, name: str) -> bytes:
        byte = BYTE_TOKEN_NAME.fullmatch(name)
        return bytes.fromhex(byte[1]) if byte else name.encode()

    def can_name(self, token: bytes) -> bool:
        try:
            return self.token(self.name(token)) == token
        except UnicodeDecodeError:
            return False
