"""Resolving a project to a plan: every default filled in, and every setting checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from bpe_studio import limits
from bpe_studio.errors import BpeError
from bpe_studio.formats import load_model, needs_split
from bpe_studio.kernels.scan import Scanner
from bpe_studio.model import Model
from bpe_studio.options import check_values
from bpe_studio.parallel import thread_count
from bpe_studio.paths import checked_path
from bpe_studio.project import DEFAULT_VOCAB_SIZE, Project, SpecialTokens
from bpe_studio.recipes import BYTE_LEVEL, RECIPES, Recipe
from bpe_studio.splitting.automata import compile_split
from bpe_studio.splitting.conventions import AddedToken, Conventions
from bpe_studio.splitting.pipeline import Pipeline
from bpe_studio.splitting.splits import UNSPLIT, Split, chosen_split
from bpe_studio.starting import first_model
from bpe_studio.tokenizer import Tokenizer


class PieceRules(NamedTuple):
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
    def piece_rules(self) -> PieceRules:
        # Only in `byte-level` does a special token's spelling end a document.
        tokens = () if self.recipe.marker else self.start.added_tokens
        given = self.start.conventions
        conventions = Conventions((), given.normalizers, given.presplits, given.add_prefix_space)
        return PieceRules(self.split, tokens, conventions)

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


def make_plan(project: Project) -> Plan:
    check_values(project)
    if project.vocab_size is not None and project.merges is not None:
        raise BpeError("give either vocab_size or merges, not both")
    base = _opened_base(project)
    if base is None:
        recipe = RECIPES[project.recipe or BYTE_LEVEL.name]
        split: Split | None = _split(project, recipe) or recipe.split
        start = first_model(recipe, split, project.special_tokens)
    else:
        start = _checked_base(project, base.model)
        recipe, split = start.recipe, start.split
    size = project.vocab_size
    if project.merges is None and size is None:
        size = DEFAULT_VOCAB_SIZE
    rules, threads = _rules(project, recipe, start), thread_count(project.threads)
    plan = Plan(recipe, split, rules, start, base, size, project.merges, threads)
    # The true minimum for characters is known only once the corpus has been read.
    if recipe.units == "bytes" or size is None or size >= start.size:
        plan.new_tokens(start)
    return plan


def _split(project: Project, recipe: Recipe) -> Split | None:
    split = chosen_split(project.split, project.pattern)
    if split and recipe.marker:
        option = "split" if project.pattern is None else "pattern"
        raise BpeError(f"recipe {recipe.name} always splits into words, so it takes no {option}")
    return split


def _rules(project: Project, recipe: Recipe, start: Model) -> MergeRules:
    earlier = start.history or MergeRules(recipe.min_count, recipe.ties, None)
    return MergeRules(
        earlier.min_count if project.min_count is None else max(project.min_count, 1),
        project.ties or earlier.ties,
        project.max_token_length or earlier.max_token_length,
    )


def _opened_base(project: Project) -> Tokenizer | None:
    base = project.base
    if base is None or isinstance(base, Tokenizer):
        return base
    if needs_split(checked_path(base, "base, if it is not a tokenizer,")):
        return Tokenizer(load_model(base, split=project.split, pattern=project.pattern))
    return Tokenizer(load_model(base))


def _checked_base(project: Project, model: Model) -> Model:
    name = model.recipe.name
    if not model.recipe.has_merges:
        raise BpeError(f"base is a {name} model, which has no merges to continue")
    if project.recipe not in (None, name):
        raise BpeError(f"base has recipe {name}, so recipe cannot be {project.recipe}")
    split = _split(project, model.recipe)
    if split and split != model.split:
        own = f"split {model.split.name}" if model.split and model.split.name else "its own split"
        given = f"split {project.split}" if project.split else f"pattern {project.pattern!r}"
        raise BpeError(f"base keeps {own}, so it cannot go with {given}")
    specials = project.special_tokens
    if specials is not None and not _same_specials(specials, model.special_tokens):
        raise BpeError("base keeps its own special tokens, so it cannot go with special_tokens")
    return model


def _same_specials(given: SpecialTokens, own: Mapping[str, int]) -> bool:
    return given == own if isinstance(given, Mapping) else set(given) == set(own)
