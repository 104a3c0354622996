"""The training options as users give them, and the checked plan that follows from them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from bpe_studio import limits
from bpe_studio.errors import BpeError, check_choice, whole_number
from bpe_studio.kernels.scan import Scanner
from bpe_studio.model import Model
from bpe_studio.parallel import thread_count
from bpe_studio.recipes import BYTE_LEVEL, TIES, Recipe, named_recipe
from bpe_studio.splitting.automata import compile_split
from bpe_studio.splitting.conventions import AddedToken, Conventions
from bpe_studio.splitting.pipeline import Pipeline
from bpe_studio.splitting.splits import UNSPLIT, Split, chosen_split
from bpe_studio.tokenizer import Tokenizer
from bpe_studio.training.starting import SpecialTokens, first_model, special_names

DEFAULT_VOCAB_SIZE = 32_000


class Splitting(NamedTuple):
    """All that decides which pieces a corpus has: equal ones give equal counts."""

    split: Split | None
    tokens: tuple[AddedToken, ...]
    conventions: Conventions

    def pipeline(self) -> Pipeline:
        return Pipeline(self.split, self.tokens, self.conventions)

    def scanner_for_pieces(self) -> Scanner:
        """For text that is already split. Words are split again, since none may hold a space."""
        return compile_split(self.split if self.split and self.split.dropped else UNSPLIT)


class MergeRules(NamedTuple):
    min_count: int
    ties: str
    max_token_length: int | None


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    split: Split | None
    rules: MergeRules
    start: Model
    """The base, or the model before any merge. The corpus's characters are not yet in it."""
    base: Tokenizer | None
    vocab_size: int | None
    merges: int | None
    threads: int

    @property
    def splitting(self) -> Splitting:
        # Only in `byte-level` does a special token's spelling end a document.
        tokens = () if self.recipe.marker else self.start.added_tokens
        given = self.start.conventions
        conventions = Conventions((), given.normalizers, given.presplits, given.add_prefix_space)
        return Splitting(self.split, tokens, conventions)

    def new_tokens(self, start: Model) -> int:
        """How many tokens to learn, given the whole starting vocabulary."""
        if self.vocab_size is None:
            wanted = self.merges or 0
        elif (wanted := self.vocab_size - start.size) < 0:
            what = "the base has" if self.base else f"{self.recipe.name} starts with"
            raise BpeError(
                f"vocab_size {self.vocab_size} is too small: the minimum is {start.size}, "
                f"since {what} that many tokens"
                + ("; give merges, the number to add" if self.base else "")
            )
        if start.size + wanted > limits.VOCABULARY_SIZE:
            raise BpeError(
                f"a vocabulary of {start.size + wanted:,} tokens is over the limit "
                f"of {limits.VOCABULARY_SIZE:,}"
            )
        if len(start.tokens) + wanted - 1 > limits.HIGHEST_ID:
            raise BpeError(f"the new tokens' IDs would pass the limit of {limits.HIGHEST_ID:,}")
        return wanted


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """What is None takes the base's value, or else the recipe's default."""

    recipe: str | None = None
    split: str | None = None
    pattern: str | None = None
    vocab_size: int | None = None
    merges: int | None = None
    min_count: int | None = None
    ties: str | None = None
    special_tokens: SpecialTokens | None = None
    max_token_length: int | None = None
    threads: int | None = None
    base: Tokenizer | None = None

    def plan(self) -> Plan:
        if self.vocab_size is not None and self.merges is not None:
            raise BpeError("give either vocab_size or merges, not both")
        if self.base is None:
            recipe = BYTE_LEVEL if self.recipe is None else named_recipe(self.recipe)
            split: Split | None = self._split(recipe) or recipe.split
            start = first_model(recipe, split, self.special_tokens)
        else:
            start = self._checked_base(self.base)
            recipe, split = start.recipe, start.split
        merges = _optional("merges", self.merges, least=0)
        size = _optional("vocab_size", self.vocab_size, least=-limits.HIGHEST_COUNT)
        if merges is None and size is None:
            size = DEFAULT_VOCAB_SIZE
        rules, threads = self._rules(recipe, start), thread_count(self.threads)
        plan = Plan(recipe, split, rules, start, self.base, size, merges, threads)
        # The true minimum for characters is known only once the corpus has been read.
        if recipe.units == "bytes" or size is None or size >= start.size:
            plan.new_tokens(start)
        return plan

    def _split(self, recipe: Recipe) -> Split | None:
        split = chosen_split(self.split, self.pattern)
        if split and recipe.marker:
            option = "split" if self.pattern is None else "pattern"
            raise BpeError(
                f"recipe {recipe.name} always splits into words, so it takes no {option}"
            )
        return split

    def _rules(self, recipe: Recipe, start: Model) -> MergeRules:
        earlier = start.history or MergeRules(recipe.min_count, recipe.ties, None)
        ties = earlier.ties if self.ties is None else self.ties
        check_choice("ties", ties, TIES)
        min_count = _optional("min_count", self.min_count, least=0)
        longest = _optional("max_token_length", self.max_token_length, least=1)
        return MergeRules(
            earlier.min_count if min_count is None else max(min_count, 1),
            str(ties),
            longest or earlier.max_token_length,
        )

    def _checked_base(self, base: Tokenizer) -> Model:
        if not isinstance(base, Tokenizer):
            raise BpeError("base must be a tokenizer: open one with load first")
        model, name = base.model, base.model.recipe.name
        if not model.recipe.has_merges:
            raise BpeError(f"base is a {name} model, which has no merges to continue")
        if self.recipe is not None and named_recipe(self.recipe) != model.recipe:
            raise BpeError(f"base has recipe {name}, so recipe cannot be {self.recipe}")
        split = self._split(model.recipe)
        if split and split != model.split:
            own = (
                f"split {model.split.name}" if model.split and model.split.name else "its own split"
            )
            given = f"split {self.split}" if self.pattern is None else f"pattern {self.pattern!r}"
            raise BpeError(f"base keeps {own}, so it cannot go with {given}")
        specials = self.special_tokens
        if specials is not None and not _same_specials(specials, model.special_tokens):
            raise BpeError("base keeps its own special tokens, so it cannot go with special_tokens")
        return model


def _same_specials(given: SpecialTokens, own: Mapping[str, int]) -> bool:
    if isinstance(given, Mapping):
        return dict(given) == dict(own)
    return set(special_names(given)) == set(own)


def _optional(name: str, value: int | None, *, least: int) -> int | None:
    if value is None:
        return None
    return whole_number(name, value, least=least, most=limits.HIGHEST_COUNT)
