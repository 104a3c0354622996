"""The recipes. Each is made of parts, which the one scanner, merge loop and encoder consult."""

from dataclasses import dataclass

from bpe_studio.errors import check_choice
from bpe_studio.recipes.alphabets import UNKNOWN, Bytes, Characters, FrequentCharacters
from bpe_studio.recipes.layouts import Layout, TokenKind
from bpe_studio.recipes.naming import (
    BYTE_MAP,
    ByteMapNames,
    DecimalNames,
    HexOrTextNames,
    Naming,
    PieceNames,
    TextNames,
)
from bpe_studio.recipes.spacing import KeptSpaces, MarkedWords
from bpe_studio.splitting.conventions import Metaspace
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
    converted_from: "Recipe | None" = None
    """The recipe that is trained in its place, if this one's models encode by longest match."""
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
        if self.spacing.metaspace or not self.spacing.is_lossless:
            fixed |= dict.fromkeys(
                ["split", "pattern", "phrase_tokens"], "always splits into words"
            )
        if not self.layout.takes_specials:
            fixed["special_tokens"] = "has no special tokens"
        if self.converted_from:
            fixed |= dict.fromkeys(["normalizer", "phrase_tokens"], "matches bytes as they are")
        return fixed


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
    converted_from=BYTE_LEVEL,
    max_token_length=BYTE_LEVEL.max_token_length,
)
SENTENCEPIECE = Recipe(
    "sentencepiece",
    "As in Llama 2 and Mistral. Starts from characters, and spells rare ones in bytes.",
    KeptSpaces(SPACE_RUNS, Metaspace()),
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
