"""The five recipes, as data for the one scanner, merge loop and encoder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from bpe_studio.errors import check_choice
from bpe_studio.splitting.splits import CLASSROOM_WORDS, SPLITS, WORDS, Split

TIES = ("oldest", "first-name", "last-name")
UNKNOWN = "<unk>"
MARKER = b" "
"""How a token's bytes spell the end-of-word marker. Words hold no spaces, so this is safe."""

_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_UNPRINTABLE = [byte for byte in range(256) if byte not in _PRINTABLE]
BYTE_NAMES = "".join(
    chr(byte if byte in _PRINTABLE else 256 + _UNPRINTABLE.index(byte)) for byte in range(256)
)
"""GPT-2's printable character for each byte."""


@dataclass(frozen=True)
class Recipe:
    name: str
    summary: str
    split: Split
    """The default for a recipe without a marker; the only one for a recipe with a marker."""
    units: Literal["bytes", "characters"]
    """What a piece starts as. Characters never seen in training are `<unk>`."""
    naming: Literal["byte-map", "decimal", "text", "hex-or-text"]
    marker: str | None = None
    """The name of the token that ends each word."""
    default_specials: tuple[str, ...] = ()
    specials_last: bool = False
    ties: str = "oldest"
    min_count: int = 2
    has_merges: bool = True

    @property
    def marker_is_special(self) -> bool:
        return self.marker in self.default_specials

    def token_name(self, token: bytes) -> str:
        """The name of a token with these bytes, before any trailing space that sets it apart."""
        marked = self.marker is not None and token.endswith(MARKER)
        body = token[:-1] if marked else token
        match self.naming:
            case "byte-map":
                return body.decode("latin-1").translate(BYTE_NAMES)
            case "decimal" if body:
                return " ".join(map(str, body)) + (" 256" if marked else "")
            case "hex-or-text" if len(body) == 1:
                return f"<0x{body[0]:02X}>"
            case _:
                return body.decode() + (self.marker or "" if marked else "")

    def token_names(
        self, tokens: Sequence[bytes | None], specials: Mapping[str, int]
    ) -> list[str | None]:
        """Every ID's name. Text that spells a marker or a special token gains a trailing space."""
        names = [None if token is None else self.token_name(token) for token in tokens]
        for token_id, (token, name) in enumerate(zip(tokens, names, strict=True)):
            if token is None or name is None:
                continue
            if token == MARKER and self.marker_is_special:
                name = str(MARKER[0])  # The real byte; the marker is named with the specials.
            extra = 1 if name in specials else 0
            if self.marker and name.endswith(self.marker) and not token.endswith(MARKER):
                extra += 1
            name += " " * extra
            while name in specials:
                name += "  "
            names[token_id] = name
        for name, token_id in specials.items():
            names[token_id] = name
        return names


BYTE_LEVEL = Recipe(
    name="byte-level",
    summary="As in GPT-2, Llama 3 and Qwen. Starts from bytes, so no text is ever lost.",
    split=SPLITS["qwen3.5"],
    units="bytes",
    naming="byte-map",
    default_specials=("<|endoftext|>", "<|padding|>"),
)
END_OF_WORD = Recipe(
    name="end-of-word",
    summary="Each word's bytes, then an end-of-word marker. Whitespace is not kept.",
    split=WORDS,
    units="bytes",
    naming="decimal",
    marker="</w>",
    default_specials=(UNKNOWN, "<pad>", "<s>", "</s>", "</w>"),
)
CHARACTERS = Recipe(
    name="characters",
    summary="The textbook form: each word's characters, then a marker.",
    split=WORDS,
    units="characters",
    naming="text",
    marker="</w>",
    default_specials=(UNKNOWN,),
    ties="first-name",
    min_count=1,
)
CLASSROOM = Recipe(
    name="classroom",
    summary="For teaching: lower-case English words only, with _ as the marker.",
    split=CLASSROOM_WORDS,
    units="characters",
    naming="text",
    marker="_",
    default_specials=(UNKNOWN,),
    specials_last=True,
    ties="first-name",
)
LONGEST_MATCH = Recipe(
    name="longest-match",
    summary="A vocabulary without merges: at each byte, the longest token that fits.",
    split=BYTE_LEVEL.split,
    units="bytes",
    naming="hex-or-text",
    has_merges=False,
)

RECIPES = {
    recipe.name: recipe
    for recipe in (BYTE_LEVEL, END_OF_WORD, CHARACTERS, CLASSROOM, LONGEST_MATCH)
}


def named_recipe(name: str) -> Recipe:
    check_choice("recipe", name, RECIPES)
    return RECIPES[name]
