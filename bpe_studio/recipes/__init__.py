"""The recipes. Each is made of parts, which the one scanner, merge loop and encoder consult."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from bpe_studio.errors import check_choice
from bpe_studio.recipes.algorithms import LongestMatch, Merging
from bpe_studio.recipes.alphabets import UNKNOWN, Bytes, Characters, FrequentCharacters
from bpe_studio.recipes.layouts import Layout, TokenKind, check_no_clashes
from bpe_studio.recipes.naming import (
    BYTE_MAP,
    ByteMapNames,
    DecimalNames,
    HexOrTextNames,
    Naming,
    PieceNames,
    TextNames,
    Tokens,
)
from bpe_studio.recipes.spacing import KeptSpaces, MarkedWords, SentencePieceSpaces
from bpe_studio.splitting.splits import CLASSROOM_WORDS, SPACE_RUNS, SPLITS, WORDS

TIES = ("oldest", "first-name", "last-name", "shortest")


@dataclass(frozen=True)
class Recipe:
    name: str
    summary: str
    spacing: KeptSpaces
    alphabet: Bytes
    naming: Naming
    layout: Layout
    algorithm: Merging = field(default_factory=Merging)
    converted_from: "Recipe | None" = None
    """The recipe that is trained in its place, if this one's algorithm has no merges."""
    ties: str = "oldest"
    min_count: int = 2
    max_token_length: int | None = None
    one_script_up_to: int = 0
    """If not 0, tokens follow SentencePiece's rule for scripts, with at most so many characters."""

    @property
    def trained(self) -> "Recipe":
        return self.converted_from or self

    @property
    def fixed_options(self) -> dict[str, str]:
        """The training options that this recipe leaves no choice in, each with the reason."""
        fixed: dict[str, str] = {}
        if self.alphabet.by_character:
            fixed["whole_characters"] = "never cuts a character"
        if self.alphabet.coverage is None:
            fixed["character_coverage"] = "leaves no character out"
        if not self.spacing.takes_other_splits:
            fixed |= dict.fromkeys(
                ["split", "pattern", "phrase_tokens"], "always splits into words"
            )
        if not self.layout.takes_specials:
            fixed["special_tokens"] = "has no special tokens"
        if self.converted_from:
            fixed |= dict.fromkeys(["normalizer", "phrase_tokens"], "matches bytes as they are")
        return fixed

    def first_tokens(
        self, specials: Mapping[str, int], seen: Collection[bytes]
    ) -> tuple[Tokens, frozenset[int]]:
        """Each ID's bytes before the first merge, and the shadowed IDs.

        `seen` has the corpus's characters, for an alphabet that starts from those.
        """
        naming, marker, fallback = self.naming, self.spacing.marker, self.alphabet.fallback
        reserved: list[bytes | None] = [None] * (max(specials.values(), default=-1) + 1)
        starting = self.alphabet.starting_tokens(dict.fromkeys([*seen, marker]), naming.name)
        names = list(map(naming.name, starting))
        shadowed = list(range(len(reserved), len(reserved) + len(fallback)))
        if naming.marker in self.layout.required_specials:
            # The special token is the marker, and the starting token with its bytes is never used.
            reserved[specials[naming.marker]] = marker
            names[starting.index(marker)] = naming.shadowed_name(marker)
            shadowed.append(len(reserved) + starting.index(marker))
        check_no_clashes(specials, [*names, *map(naming.shadowed_name, fallback)])
        return (*reserved, *fallback, *starting), frozenset(shadowed)


BYTE_LEVEL = Recipe(
    "byte-level",
    "As in GPT-2, Llama 3 and Qwen. Starts from bytes, so no text is ever lost.",
    KeptSpaces(SPLITS["qwen3.5"]),
    Bytes(order=tuple(sorted(range(256), key=BYTE_MAP.__getitem__))),
    ByteMapNames(),
    Layout(("<|endoftext|>", "<|padding|>")),
    max_token_length=256,
)
END_OF_WORD = Recipe(
    "end-of-word",
    "Each word's bytes, then an end-of-word marker. Whitespace is not kept.",
    MarkedWords(WORDS),
    Bytes(),
    DecimalNames(marker="</w>"),
    Layout((UNKNOWN, "<pad>", "<s>", "</s>", "</w>"), keeps_defaults=True),
)
CHARACTERS = Recipe(
    "characters",
    "The textbook form: each word's characters, then a marker.",
    MarkedWords(WORDS),
    Characters(),
    TextNames(marker="</w>"),
    Layout((UNKNOWN,), keeps_defaults=True, takes_ids=False),
    ties="first-name",
    min_count=1,
)
CLASSROOM = Recipe(
    "classroom",
    "For teaching: lower-case English words only, with _ as the marker.",
    MarkedWords(CLASSROOM_WORDS),
    Characters(),
    TextNames(marker="_"),
    Layout((UNKNOWN,), keeps_defaults=True, takes_ids=False, last=(TokenKind.LITERAL,)),
    ties="first-name",
)
LONGEST_MATCH = Recipe(
    "longest-match",
    "A vocabulary without merges: at each byte, the longest token that fits.",
    BYTE_LEVEL.spacing,
    Bytes(),
    HexOrTextNames(),
    Layout(takes_specials=False),
    LongestMatch(),
    converted_from=BYTE_LEVEL,
    max_token_length=BYTE_LEVEL.max_token_length,
)
SENTENCEPIECE = Recipe(
    "sentencepiece",
    "As in Llama 2 and Mistral. Starts from characters, and spells rare ones in bytes.",
    SentencePieceSpaces(SPACE_RUNS),
    FrequentCharacters(),
    PieceNames(),
    Layout(
        (UNKNOWN, "<s>", "</s>"),
        keeps_defaults=True,
        takes_ids=False,
        last=(TokenKind.STARTING,),
        moves_opened_ids=False,
    ),
    ties="shortest",
    min_count=1,
    one_script_up_to=16,
)

RECIPES = {
    recipe.name: recipe
    for recipe in (BYTE_LEVEL, END_OF_WORD, CHARACTERS, CLASSROOM, LONGEST_MATCH, SENTENCEPIECE)
}


def named_recipe(name: str) -> Recipe:
    check_choice("recipe", name, RECIPES)
    return RECIPES[name]
