"""The pairs that compete for a model's next merge, on a corpus."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from bpe_studio.analysis.inputs import checked_tokenizer
from bpe_studio.chat.settings import ChatSettings
from bpe_studio.counting.counts import Counted, PieceCounts
from bpe_studio.counting.listing import Listed, list_sources
from bpe_studio.counting.memory import MEMORY_ADVICE
from bpe_studio.counting.sources import CountCache, count_sources
from bpe_studio.errors import whole_number
from bpe_studio.history import History
from bpe_studio.limits import memory_advice
from bpe_studio.model import Model
from bpe_studio.options import declared
from bpe_studio.plan import Plan, fixed_options, make_plan
from bpe_studio.progress import OnProgress, Progress, Steps, run_to_end
from bpe_studio.project import DEFAULT_PHRASE_SAMPLE, Project, as_project
from bpe_studio.source import Sources
from bpe_studio.splitting.splits import PHRASES
from bpe_studio.tokenizer import Tokenizer
from bpe_studio.training.contest import Contest, contest_steps
from bpe_studio.training.phrases import sampled
from bpe_studio.training.respelling import Respeller
from bpe_studio.training.symbols import Symbols

TOP = 20
TIE_RULES = {
    "oldest": "the one with the oldest tokens wins, left before right",
    "first-name": "the one that sorts first by its tokens' names wins",
    "last-name": "the one that sorts last by its tokens' names wins",
    "shortest": "the one with the fewest characters wins, and of those the first",
}
_NOT_NEEDED = ("special_tokens", "vocab_size", "phrase_tokens", "phrase_sample")
_MOST_TIED_COUNTED = 100


class Pair(NamedTuple):
    """Two tokens by ID, and how often they stand side by side."""

    left: int
    right: int
    occurrences: int


class Holder(NamedTuple):
    """A piece of the corpus, as the model spells it."""

    ids: list[int]
    """`NO_TOKEN` stands for a rare character, or a byte of one, that never merges."""
    occurrences: int


@dataclass(frozen=True)
class Round:
    """The choice of one merge."""

    model: Model
    """The model that was asked about, with any characters of the corpus that it lacks."""
    pairs: list[Pair]
    """The winner first."""
    tied: int
    """How many pairs have the winner's count. Counting stops at a hundred."""
    ties: str

    def named(self) -> list[tuple[str, str, int]]:
        names = self.model.names
        return [(names[left] or "", names[right] or "", count) for left, right, count in self.pairs]

    def mark(self, row: int) -> str:
        return "wins" if row == 0 else "tied" if row < self.tied else ""

    def verdict(self) -> str:
        """Why the winner wins."""
        if not self.pairs:
            return "No pair is left that may merge."
        count = f"{self.pairs[0].occurrences:,}"
        if self.tied == 1:
            return f"The most frequent pair wins, with {count}."
        many = f"{self.tied:,}{' or more' if self.tied >= _MOST_TIED_COUNTED else ''}"
        return f"{many} pairs tie at {count}. By the rule “{self.ties}”, {TIE_RULES[self.ties]}."


class _Stage:
    """The pieces that a stretch of a model's merges was learned from."""

    def __init__(self, counts: PieceCounts, plan: Plan, *, is_first: bool) -> None:
        self._counts, self._plan = counts, plan
        self._contest: Contest | None = None
        self._speller = Respeller(counts)
        history = plan.start.history
        self._may_repeat = is_first and history is not None and not history.is_extension
        """Whether training on this corpus from the start may give the model."""

    def round_steps(self, model: Model, top: int) -> Steps[Round]:
        self._symbols = symbols = Symbols(replace(self._plan, start=model), self._counts)
        with memory_advice(MEMORY_ADVICE):
            self._contest = yield from self._contest_at(symbols)
        leaders = self._contest.leaders(max(top, _MOST_TIED_COUNTED))
        tied = sum(one.weight == leaders[0].weight for one in leaders)
        ids, unscaled = symbols.ids, self._counts.unscaled
        pairs = [Pair(int(ids[a]), int(ids[b]), unscaled(weight)) for a, b, weight in leaders[:top]]
        return Round(symbols.plan.start, pairs, tied, self._plan.settings.ties)

    def _contest_at(self, symbols: Symbols) -> Steps[Contest]:
        """Takes the cheapest way that leads there: merging on, training again, or encoding."""
        model, counts = symbols.plan.start, self._counts
        if self._contest is not None and (yield from self._contest.advance(symbols.texts)):
            return self._contest
        self._contest = None  # Two indexes at once might not fit in memory.
        if self._may_repeat:
            afresh = replace(self._plan, start=model.truncated(model.minimum_size))
            first = Symbols(replace(afresh, is_extension=False), counts)
            merges = len(model.learned_ids)
            contest = yield from contest_steps(first, first.spelled_pieces(), counts, merges)
            if (yield from contest.advance(symbols.texts)):
                return contest
            self._may_repeat = False
            del contest
        return (yield from contest_steps(symbols, self._speller.spelled_pieces(symbols), counts))

    def holders(self, pair: Pair, most: int) -> tuple[list[Holder], int]:
        assert self._contest is not None
        ids, counts = self._symbols.ids, self._counts
        left, right = (int((ids == id_).argmax()) for id_ in pair[:2])
        pieces = self._contest.holders(left, right)
        holders = [
            Holder(
                ids[self._contest.spelling(row)].tolist(), counts.unscaled(int(counts.counts[row]))
            )
            for row in counts.ranked(pieces, most)
        ]
        return holders, len(pieces)


class Candidates:
    """One corpus, counted once, for any size of one model. Use it on one thread at a time."""

    def __init__(
        self,
        counted: Counted,
        plan: Plan,
        first_phrase: float = math.inf,
        phrase_sample: Sequence[Listed] = (),
    ) -> None:
        """From the step `first_phrase` on, pairs are counted in the sample."""
        self.counted = counted
        self._words = self._last = _Stage(counted.counts, plan, is_first=True)
        self._phrases: _Stage | None = None
        self._plan, self._first_phrase, self._sample = plan, first_phrase, phrase_sample

    def round_steps(self, model: Model, top: int) -> Steps[Round]:
        if len(model.merges) < self._first_phrase:
            self._last = self._words
        else:
            if self._phrases is None:
                plan = replace(self._plan, phrase_tokens=0)
                counted = yield from _counted(self._sample, plan)
                self._phrases = _Stage(counted.counts, plan, is_first=False)
            self._last = self._phrases
        return (yield from self._last.round_steps(model, top))

    def holders(self, pair: Pair, most: int) -> tuple[list[Holder], int]:
        """For a pair of the last round: its most frequent pieces, and how many there are in all."""
        return self._last.holders(pair, most)


def counting_steps(
    tokenizer: Tokenizer, project: Project, cache: CountCache | None = None
) -> Steps[Candidates]:
    """Counts the project's sources as training would, with the model's own split and tokens."""
    model, history = tokenizer.model, tokenizer.model.history
    model.recipe.algorithm.require_merges(
        f"a {model.recipe.name} model has no merges, so no pairs compete"
    )
    settled = {*fixed_options(model.recipe, model), *declared(ChatSettings), *_NOT_NEEDED}
    changes: dict[str, Any] = dict.fromkeys(settled)
    listed, plan = yield from list_sources(replace(project, **changes, base=tokenizer, merges=0))
    if model.split == PHRASES and history is not None:
        by_words = replace(plan, phrase_tokens=1)  # Any number selects the first stage's split.
        counted = yield from _counted(listed, by_words, cache)
        most = project.phrase_sample or DEFAULT_PHRASE_SAMPLE
        if (first := _first_phrase(history, project)) is not None:
            return Candidates(counted, by_words, first, sampled(listed, counted.sources, most))
        # A model that was cut before its phrases no longer records them, but did learn from words.
        if len(counted.counts) == history.distinct_pieces:
            return Candidates(counted, by_words)
    return Candidates((yield from _counted(listed, plan, cache)), plan)


def _first_phrase(history: History, project: Project) -> int | None:
    if history.first_phrase is not None or not project.phrase_tokens:
        return history.first_phrase
    plan = make_plan(project)
    return len(plan.start.merges) + plan.new_tokens()


def _counted(
    listed: Sequence[Listed], plan: Plan, cache: CountCache | None = None
) -> Steps[Counted]:
    with memory_advice(MEMORY_ADVICE):
        return (yield from count_sources(listed, plan, cache))


def next_round(
    tokenizer: Tokenizer, project: Project, top: int, progress: OnProgress | None = None
) -> Round:
    model, top = checked_tokenizer(tokenizer).model, whole_number("top", top, least=1)

    def steps() -> Steps[Round]:
        found = yield from counting_steps(tokenizer, project)
        round_ = yield from found.round_steps(model, top)
        fields = {one.name: one.fields for one in found.counted.sources if one.fields}
        yield Progress("indexing", 1, 1, found.counted.skipped, finished=True, fields=fields)
        return round_

    return run_to_end(steps(), progress)


def candidates(
    tokenizer: Tokenizer,
    corpus: Sources | Project,
    top: int = TOP,
    *,
    progress: OnProgress | None = None,
    **options: Any,
) -> list[tuple[str, str, int]]:
    """The pairs that compete for the next merge, as (left, right, count), the winner first.

    The options are `train`'s. `min_count`, `ties` and the like are by default the model's own.
    """
    return next_round(tokenizer, as_project(corpus, **options), top, progress).named()
