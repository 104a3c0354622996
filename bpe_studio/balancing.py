"""Finding the shares at which a parallel text costs about the same in every language.

The corpus is counted once. Each round then merges with the present shares, encodes the parallel
texts, and gives more to the languages that came out dear.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.corpus import Corpus, open_corpus
from bpe_studio.counting.listing import list_sources
from bpe_studio.counting.mixing import stated_amounts
from bpe_studio.counting.sources import CountCache, count_groups
from bpe_studio.encoding.encoder import Encoder
from bpe_studio.encoding.streaming import encode_corpus
from bpe_studio.errors import BpeError
from bpe_studio.parallel import in_order
from bpe_studio.parallel_texts import check_parallel, parallel_text, text_bytes
from bpe_studio.plan import make_plan
from bpe_studio.progress import OnProgress, Progress, Steps, run_to_end
from bpe_studio.project import Project, as_project
from bpe_studio.source import Source, Sources
from bpe_studio.training.steps import merging_steps

ROUNDS = 6
BOUND = 4
"""No language's share moves further than this factor from where it starts."""

_EXPONENT = 5
"""Cost falls only slowly as a share grows, so a share must move much more than the cost should."""
_SETTLED = 0.005
"""Once the costs are this close to level, or to the last round's, more rounds gain nothing."""

Floats = NDArray[np.float64]


class Round(NamedTuple):
    shares: tuple[float, ...]
    """By source."""
    costs: dict[str, int]
    """By language: the tokens that its parallel text takes."""

    @property
    def dearest(self) -> int:
        return max(self.costs.values())


class Balance(NamedTuple):
    sources: tuple[Source, ...]
    """With the best round's shares."""
    languages: tuple[str, ...]
    """By source: the language that it is part of, or an empty string."""
    best: Round
    rounds: tuple[Round, ...]
    before: Round | None
    """The project as it was given, if that was asked for."""
    short_of_text: tuple[str, ...]
    """The languages whose share reached the bound. They need more text, not more weight."""


@dataclass(frozen=True)
class BalanceReport(Progress):
    balance: Balance | None = None
    """From the end of the first round on, so that stopping can keep the best so far."""


def balance(
    sources: Sources | Project, *, progress: OnProgress | None = None, **options: Any
) -> list[Source]:
    """The sources, with the shares that make their parallel texts cost about the same."""
    return list(run_to_end(balancing_steps(as_project(sources, **options)), progress).sources)


def balancing_steps(
    project: Project, *, cache: CountCache | None = None, with_before: bool = False
) -> Steps[Balance]:
    """`with_before` takes one more round, to measure the project as it is."""
    languages = _languages(project.sources)
    texts = {name: open_corpus(language.text) for name, language in languages.items()}
    check_parallel(texts, project.threads)
    apart = (replace(one, weight=None, share=float(_is_used(one))) for one in project.sources)
    # Phrases would take most of the time, so the rounds go without. They must be possible, though.
    if project.phrase_tokens:
        make_plan(project)
    listed, plan = yield from list_sources(
        replace(project, sources=tuple(apart), phrase_tokens=None)
    )
    counts = yield from count_groups(listed, plan, cache)
    given = _present_shares(project.sources, counts.sizes())
    names = tuple(
        next((name for name in languages if languages[name].sources[number]), "")
        for number in range(len(listed))
    )
    rounds: list[Round] = []
    so_far: Balance | None = None

    def measured(shares: Floats) -> Steps[Round]:
        """Shares are rounded first, so that training with those shown gives this very model."""
        shown = tuple(float(f"{share:.4g}") for share in shares)
        with closing(merging_steps(counts.mixed(list(map(Fraction, shown))), plan)) as steps:
            while not (report := next(steps)).finished:
                yield BalanceReport("balancing", len(rounds), ROUNDS, balance=so_far)
        assert report.tokenizer
        costs = in_order(partial(_cost, report.tokenizer.encoder), texts.values(), plan.threads)
        return Round(shown, dict(zip(texts, costs, strict=True)))

    before = (yield from measured(given)) if with_before else None
    # Each row has how a language's share is divided among its sources.
    division = np.array([given * language.sources for language in languages.values()])
    total = division.sum()
    others = given - division.sum(axis=0)
    division /= division.sum(axis=1, keepdims=True)
    start = np.array(list(map(text_bytes, texts.values())), float)
    start *= total / start.sum()
    # A large share meets its bound sooner, when all the others have met theirs.
    most = np.minimum(BOUND * start, total - (total - start) / BOUND)
    shares, costs, is_last = start, np.ones(len(languages)), False
    while not is_last:
        rounds.append((yield from measured(others + shares @ division)))
        best = min(rounds, key=lambda each: each.dearest)
        earlier, costs = costs, np.array(list(rounds[-1].costs.values()), float)
        excess = costs / np.exp(np.log(costs).mean())
        # A language at its least share cannot be made any dearer, so it need not be level.
        is_level = costs.max() <= (1 + _SETTLED) * costs[shares > 1.001 * start / BOUND].mean()
        shares = _bounded(shares * excess**_EXPONENT, start)
        at_bound = (shares >= 0.999 * most) & (excess > 1)
        sources = zip(project.sources, best.shares, strict=True)
        so_far = Balance(
            tuple(replace(source, share=share, weight=None) for source, share in sources),
            names,
            best,
            tuple(rounds),
            before,
            tuple(compress(languages, at_bound)),
        )
        is_last = len(rounds) == ROUNDS or is_level or np.allclose(costs, earlier, rtol=_SETTLED)
        yield BalanceReport("balancing", len(rounds), ROUNDS, finished=is_last, balance=so_far)
    assert so_far
    return so_far


def advice(found: Balance) -> str | None:
    if not found.short_of_text:
        return None
    return f"These need more text, not a larger share: {', '.join(found.short_of_text)}."


class _Language(NamedTuple):
    text: Source
    sources: NDArray[np.bool_]
    """Which sources are in this language: all that name its parallel text."""


def _is_used(source: Source) -> bool:
    return 0 not in (source.share, source.weight)


def _languages(sources: Sequence[Source]) -> dict[str, _Language]:
    """By the name of each one's first source."""
    texts = [parallel_text(one) if one.parallel and _is_used(one) else None for one in sources]
    # One file may hold several languages, each in a field of its own.
    keys = [(text.path.resolve(), text.field) if text and text.path else None for text in texts]
    languages: dict[str, _Language] = {}
    for number, (source, text, key) in enumerate(zip(sources, texts, keys, strict=True)):
        if text and key not in keys[:number]:
            name = (
                source.title if source.title not in languages else f"{source.title} ({number + 1})"
            )
            languages[name] = _Language(text, np.array([each == key for each in keys]))
    if len(languages) < 2:
        raise BpeError(
            f"balancing needs two languages or more, and found {len(languages)}: "
            "give each language's source a parallel text of its own"
        )
    return languages


def _present_shares(sources: Sequence[Source], sizes: Sequence[Fraction]) -> Floats:
    """Sources without a share divide what the others leave of 100, by their weighted sizes."""
    stated = [source for source in sources if source.share is not None]
    unstated = [source for source in sources if source.share is None]
    if stated:
        # Only the languages' shares may be missing, and no weight may stand in for one.
        stated_amounts(
            [
                replace(one, share=1) if one.parallel and one.share is None else one
                for one in sources
            ]
        )
    if not unstated:
        return np.array([source.share for source in sources], float)
    if (rest := 100 - sum(source.share or 0 for source in stated)) <= 0:
        raise BpeError(
            f"{unstated[0].title} has no share, and the others leave nothing of 100: "
            "give every source a share, or give the others' in percent"
        )
    is_unstated = np.array([source.share is None for source in sources])
    amounts = np.array(sizes, float)
    amounts[is_unstated] *= np.array(stated_amounts(unstated), float)
    amounts *= rest / amounts[is_unstated].sum()
    return np.where(is_unstated, amounts, [source.share or 0 for source in sources])


def _bounded(wanted: Floats, start: Floats) -> Floats:
    """The shares, scaled to the sum of `start` while each stays within the bound of its own."""
    for _ in range(100):
        shares: Floats = wanted.clip(start / BOUND, start * BOUND)
        wanted = wanted * (start.sum() / shares.sum())
    return shares


def _cost(encoder: Encoder, text: Corpus) -> int:
    return max(sum(len(chunk.ids) for chunk in encode_corpus(encoder, text, threads=1)), 1)
