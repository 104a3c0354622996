"""Resolving a project to a plan: every default filled in, and every setting checked."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple, cast

from bpe_studio import limits
from bpe_studio.batch import Batch
from bpe_studio.chat.configuring import configured, with_settings
from bpe_studio.chat.settings import Changes, ChatSettings
from bpe_studio.errors import BpeError
from bpe_studio.formats import check_extendable, identify, load_model
from bpe_studio.kernels.scan import Scanner
from bpe_studio.model import Model, first_model
from bpe_studio.options import check_values, declared
from bpe_studio.parallel import thread_count
from bpe_studio.paths import checked_path
from bpe_studio.project import DEFAULT_VOCAB_SIZE, Project
from bpe_studio.recipes import BYTE_LEVEL, RECIPES, Recipe
from bpe_studio.recipes.alphabets import FrequentCharacters
from bpe_studio.recipes.layouts import check_special_names
from bpe_studio.recipes.naming import PieceNames
from bpe_studio.source import has_shares
from bpe_studio.splitting.automata import scanned
from bpe_studio.splitting.conventions import AddedToken, Conventions, Normalizer
from bpe_studio.splitting.pipeline import Pipeline
from bpe_studio.splitting.splits import (
    EACH_SPACE,
    PHRASE_WORDS,
    PHRASES,
    SCRIPT_RUNS,
    Split,
    chosen_split,
)
from bpe_studio.splitting.steps import compile_split, piece_scanner
from bpe_studio.tokenizer import Tokenizer


class PieceRules(NamedTuple):
    """All that decides which pieces a corpus has: equal rules give equal counts."""

    split: Split | None
    tokens: tuple[AddedToken, ...]
    """Each of these ends a document, and is not learned from."""
    conventions: Conventions

    def pipeline(self) -> Pipeline:
        tokens = self.tokens
        if self.conventions.metaspace_rules.style == "sentencepiece":
            # SentencePiece also skips the names of bytes, and puts no space after what it skips.
            names = map(PieceNames().shadowed_name, FrequentCharacters.fallback)
            skipped = (*tokens, *(AddedToken(name, 0) for name in names))
            tokens = tuple(replace(token, normalized=True) for token in skipped)
        return Pipeline(self.split, tokens, self.conventions)

    def scanner_for_pieces(self) -> Scanner:
        return piece_scanner(self.split)


class MergeSettings(NamedTuple):
    min_count: int
    ties: str
    max_token_length: int | None
    whole_characters: bool


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    settings: MergeSettings
    start: Model
    """The base, or the model before any merge. The corpus's characters are not yet in it."""
    is_extension: bool
    vocab_size: int | None
    merges: int | None
    threads: int
    character_coverage: float | None
    phrase_tokens: int = 0
    """How many of the new tokens a second stage is to learn."""

    @property
    def piece_rules(self) -> PieceRules:
        start, given = self.start, self.start.conventions
        tokens = self.recipe.spacing.document_ends(start.added_tokens)
        conventions = replace(given, added_tokens=(), ignore_merges=False, extras={})
        return PieceRules(self._counting_split(), tokens, conventions)

    def _counting_split(self) -> Split | None:
        start = self.start
        if not self.recipe.one_script_up_to:
            return PHRASE_WORDS if self.phrase_tokens else start.split
        # Shorter pieces repeat more often, which made training on code three times as fast.
        # They give the same merges, unless a base has a token that crosses them.
        tokens = Batch.of(start.mergeable_tokens)
        is_crossed = len(scanned(tokens, compile_split(SCRIPT_RUNS)).starts) > len(tokens.starts)
        if is_crossed or start.split == EACH_SPACE:
            return start.split or self.recipe.spacing.split
        return SCRIPT_RUNS

    def with_characters(self, counts: Mapping[str, int]) -> "Plan":
        """`counts` has how often each character occurs in the corpus."""
        start, seen = self.start, self.recipe.alphabet.kept(counts, self.character_coverage)
        if self.is_extension:
            return replace(self, start=start.with_characters(seen))
        fresh = first_model(start.recipe, start.split, start.special_tokens, seen)
        return replace(self, start=replace(fresh, conventions=start.conventions))

    def new_tokens(self) -> int:
        """How many tokens to learn, but for the phrases."""
        start = self.start
        if self.vocab_size is None:
            wanted = self.merges or 0
        elif (wanted := self.vocab_size - start.size) < 0:
            what = "the base has" if self.is_extension else f"{self.recipe.name} starts with"
            raise BpeError(
                f"vocab_size {self.vocab_size} is too small: the minimum is {start.size}, "
                f"since {what} that many tokens"
                + ("; give merges, the number to add" if self.is_extension else "")
            )
        if start.size + wanted > limits.VOCABULARY_SIZE:
            raise BpeError(
                f"a vocabulary of {start.size + wanted:,} tokens is over the limit "
                f"of {limits.VOCABULARY_SIZE:,}"
            )
        if len(start.tokens) + wanted - 1 > limits.HIGHEST_ID:
            raise BpeError(f"the new tokens' IDs would pass the limit of {limits.HIGHEST_ID:,}")
        if self.phrase_tokens > wanted:
            raise BpeError(
                f"phrase_tokens is {self.phrase_tokens:,}, but only {wanted:,} tokens are to be "
                "learned in all: about a fifth of them is usual"
            )
        return wanted - self.phrase_tokens


def make_plan(project: Project) -> Plan:
    check_values(project)
    if project.vocab_size is not None and project.merges is not None:
        raise BpeError("give either vocab_size or merges, not both")
    base = _opened_base(project)
    recipe = recipe_of(project, base)
    split = chosen_split(project.split, project.pattern)
    for name, reason in _fixed_by(recipe).items():
        if getattr(project, name):
            raise BpeError(f"recipe {recipe.name} {reason}, so it takes no {name}")
    if project.phrase_tokens:
        split = _phrase_split(project, split, base)
    start = (
        _fresh_start(project, recipe, split) if base is None else _base_start(project, split, base)
    )
    size = project.vocab_size
    if project.merges is None and size is None:
        size = DEFAULT_VOCAB_SIZE
    given = {name: getattr(project, name) for name in MergeSettings._fields}
    settings = default_settings(recipe, base, has_shares(project.sources))._replace(
        **{name: value for name, value in given.items() if value is not None}
    )
    settings = settings._replace(min_count=max(settings.min_count, 1))
    threads = thread_count(project.threads)
    coverage = project.character_coverage
    if coverage is not None and not 0 < coverage <= 1:
        raise BpeError(f"character_coverage is a fraction above 0 and up to 1, not {coverage!r}")
    coverage = coverage or recipe.alphabet.coverage
    plan = Plan(
        recipe,
        settings,
        start,
        base is not None,
        size,
        project.merges,
        threads,
        coverage,
        project.phrase_tokens or 0,
    )
    # With characters, a size that is too small is refused later, when the true minimum is known.
    if size is None or size >= start.size or not recipe.alphabet.by_character:
        plan.new_tokens()
    return plan


def recipe_of(project: Project, base: Model | None) -> Recipe:
    return base.recipe if base else RECIPES[project.recipe or BYTE_LEVEL.name]


def default_settings(recipe: Recipe, base: Model | None, by_shares: bool) -> MergeSettings:
    earlier = (base and base.history) or recipe
    longest = earlier.max_token_length
    longest = recipe.max_token_length if longest is None else longest
    is_whole = bool(base and base.history and base.history.whole_characters)
    # A large share must not turn text that was seen once into a token.
    least = max(earlier.min_count, 2) if by_shares else earlier.min_count
    return MergeSettings(least, earlier.ties, longest, is_whole)


def fixed_options(recipe: Recipe, base: Model | None = None) -> set[str]:
    """The options that the recipe, or the base, leaves no choice in."""
    of_base = {"recipe", "split", "pattern", "normalizer"} if base else set()
    return of_base.union(_fixed_by(recipe))


def _fixed_by(recipe: Recipe) -> dict[str, str]:
    """The recipe's fixed options. One without special tokens takes no chat setting either."""
    fixed = recipe.fixed_options
    reason = fixed.get("special_tokens")
    return fixed | dict.fromkeys(declared(ChatSettings), reason) if reason else fixed


def _opened_base(project: Project) -> Model | None:
    base = project.base
    if base is None or isinstance(base, Tokenizer):
        return None if base is None else base.model
    found = identify(checked_path(base, "base, if it is not a tokenizer,"))
    if found and found.needs_split:
        # A file of ranks has no split or special tokens of its own, so the project gives them.
        given = project.special_tokens
        specials = given if isinstance(given, Mapping) else {} if given == () else None
        return load_model(
            base, split=project.split, pattern=project.pattern, special_tokens=specials
        )
    return load_model(base)


def _phrase_split(project: Project, given: Split | None, base: Model | None) -> Split:
    if given not in (None, PHRASES):
        option = f"split {project.split}" if project.split else "a pattern"
        raise BpeError(f"phrase_tokens needs the split phrases, so it cannot go with {option}")
    if base and (base.split != PHRASES or base.conventions.presplits):
        raise BpeError("base splits text into words, so it cannot take phrase_tokens")
    return PHRASES


def _fresh_start(project: Project, recipe: Recipe, split: Split | None) -> Model:
    specials = recipe.layout.special_ids(recipe.name, project.special_tokens)
    brought = project.brought_specials(specials)
    check_special_names(brought)
    specials |= zip(brought, count(max(specials.values(), default=-1) + 1))
    forms = (cast(Normalizer, project.normalizer),) if project.normalizer else ()
    model = first_model(recipe.trained, split or recipe.spacing.split, specials)
    conventions = Conventions(normalizers=forms, metaspace=recipe.spacing.metaspace)
    return with_settings(replace(model, conventions=conventions), project)


def _base_start(project: Project, split: Split | None, base: Model) -> Model:
    name = base.recipe.name
    base.recipe.algorithm.require_merges(f"base is a {name} model, which has no merges to continue")
    check_extendable(base)
    if project.recipe not in (None, name):
        raise BpeError(f"base has recipe {name}, so recipe cannot be {project.recipe}")
    if split and split != base.split:
        own = f"split {base.split.name}" if base.split and base.split.name else "its own split"
        given = f"split {project.split}" if project.split else f"pattern {project.pattern!r}"
        raise BpeError(f"base keeps {own}, so it cannot go with {given}")
    if project.normalizer and (project.normalizer,) != base.conventions.normalizers:
        own = " and ".join(base.conventions.normalizers) or "no normalizer"
        raise BpeError(f"base has {own}, so it cannot go with normalizer {project.normalizer}")
    names, own_ids = project.special_tokens or (), base.special_tokens
    if isinstance(names, Mapping) and not names.items() <= own_ids.items():
        raise BpeError("beside base, new special_tokens get the next IDs: give a list of names")
    new = [name for name in names if name not in own_ids]
    return configured(base, Changes.of(project, special_tokens=new))
