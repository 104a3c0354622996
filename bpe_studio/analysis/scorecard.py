"""Texts down and models across: the one table that the window, the terminal and the report show."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os.path import abspath
from statistics import geometric_mean
from typing import NamedTuple

from bpe_studio.analysis.metrics import Curve, Evaluation
from bpe_studio.analysis.texts import Text
from bpe_studio.errors import check_choice
from bpe_studio.measures import GINI, MEASURES, RELATIVE, Measure
from bpe_studio.progress import Summary
from bpe_studio.project import Project
from bpe_studio.source import Source
from bpe_studio.tokenizer import Tokenizer

_CLEAR_GAP = 0.2
"""A value is coloured as the worst only if it is at least this far from the best."""
_MUCH_LOST = 0.01
"""A model that loses this part of a text gets no colour for it, good or bad."""

_UNLIKE = "Beware: these texts cannot say the same, since some hold far more than others."

Place = tuple[int, int]
"""The number of a text, and that of a model."""


@dataclass(frozen=True)
class Entrant:
    """A model at one size."""

    name: str
    whole: Tokenizer
    size: int
    summary: Summary | None = field(default=None, compare=False)
    project: Project | None = field(default=None, compare=False)
    """These two say what it was trained on, which no model's file records."""

    def has_seen(self, text: Text) -> bool:
        """Whether it is known to have been trained on this text."""
        if self.project is None or (text.hold_out and text.hold_out == self.project.hold_out):
            return False
        return any(_overlap(source, text.source) for source in self.project.sources)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return self.whole.truncated(self.size)


@dataclass(frozen=True)
class Score:
    value: float | None = None
    text: str = ""
    """Empty until it has been measured."""
    shade: float | None = None
    """From 0 for the best to 1 for the worst; None if there is nothing to compare."""
    warning: str = ""
    """What makes the value look better than it is."""
    is_stale: bool = False
    is_ranked: bool = True
    subject: str = ""
    """The language that the value is of, where that differs from cell to cell."""


class Line(NamedTuple):
    name: str
    scores: list[Score]
    text: int | None = None
    """The number of its text; None for a line that sums up those above."""
    meaning: str = ""


class Section(NamedTuple):
    title: str
    meaning: str
    lines: list[Line]


@dataclass(frozen=True, repr=False)
class Scorecard:
    models: Sequence[Entrant]
    texts: Sequence[Text]
    results: Mapping[Place, Evaluation]
    """Those measured so far."""
    curves: Mapping[Place, Curve] = field(default_factory=dict)
    samples: Mapping[int, str] = field(default_factory=dict)
    """The start of each text."""
    stale: Collection[Place] = ()
    """The results that are from before a model or a text changed."""
    specials: bool = False
    unlike: Collection[str] = ()
    """The sets of parallel texts that plainly do not say the same."""

    def __repr__(self) -> str:
        return f"<Scorecard: {len(self.texts)} texts by {len(self.models)} models>"

    @property
    def rows(self) -> list[Evaluation]:
        """As `evaluate` gives them, and none that is stale."""
        fresh = (place for place in self.results if place not in self.stale)
        return [self.results[place] for place in sorted(fresh, key=lambda place: place[::-1])]

    @property
    def is_complete(self) -> bool:
        return not self.stale and 0 < len(self.results) == len(self.models) * len(self.texts)

    @cached_property
    def titles(self) -> list[str]:
        """The models' names, with the size where one model stands at several."""
        times = Counter(model.name for model in self.models)
        return [
            model.name if times[model.name] == 1 else f"{model.name} at {model.size:,}"
            for model in self.models
        ]

    @property
    def languages(self) -> list[str]:
        return list(dict.fromkeys(text.name for text in self.texts if text.parallel))

    def warning(self, place: Place) -> str:
        """What flatters the figures of one result."""
        row, (text, model) = self.results[place], place
        faults = [
            f"{verb} {amount:,} of {total:,} {unit}"
            for verb, amount, total, unit in (
                ("drops", row.dropped_bytes, row.bytes, "bytes"),
                ("does not know", row.unknown_tokens, row.characters, "characters"),
            )
            if amount
        ]
        if self.models[model].has_seen(self.texts[text]):
            faults.append("was trained on this text")
        return f"The model {' and '.join(faults)}, which flatters it." if faults else ""

    def warnings(self) -> list[tuple[str, list[str], str]]:
        """Each warning once for each model, with the texts that it is about."""
        about: dict[tuple[str, str], list[str]] = {}
        for text, model in sorted(self.results, key=lambda place: place[::-1]):
            if warning := self.warning((text, model)):
                about.setdefault((self.titles[model], warning), []).append(self.texts[text].title)
        return [(model, texts, warning) for (model, warning), texts in about.items()]

    def table(
        self, metric: str = RELATIVE, against: str | None = None, language: str | None = None
    ) -> list[Section]:
        """Relative figures are against a model and a language, by default the first of each."""
        check_choice("metric", metric, MEASURES)
        if against is not None:
            check_choice("against", against, self.titles)
        if language is not None:
            check_choice("language", language, self.languages)
        baseline = 0 if against is None else self.titles.index(against)
        sets: dict[str | None, list[int]] = {}
        for number, text in enumerate(self.texts):
            sets.setdefault(text.parallel, []).append(number)
        return [
            self._parallel(title, numbers, metric, baseline, language)
            if title
            else self._ordinary(numbers, metric, baseline)
            for title, numbers in sets.items()
            if self.models
        ]

    def _ordinary(self, numbers: list[int], metric: str, baseline: int) -> Section:
        lines = [self._line(number, metric, baseline) for number in numbers]
        if MEASURES[metric].is_relative and len(lines) > 1:
            columns = zip(*(line.scores for line in lines), strict=True)
            means = _shaded([_mean(column) for column in columns])
            meaning = "The geometric mean, in which every text counts the same."
            lines.append(Line("Mean", means, meaning=meaning))
        held = sum(bool(self.texts[number].hold_out) for number in numbers)
        title = (
            "Held-out text" if held == len(numbers) else "Held out and added" if held else "Text"
        )
        return Section(title, self._meaning(metric, baseline), lines)

    def _parallel(
        self, title: str, numbers: list[int], metric: str, baseline: int, language: str | None
    ) -> Section:
        names, models = [self.texts[number].name for number in numbers], range(len(self.models))
        chosen = names.index(language) if language in names else 0
        costs = [
            [self._ratio((number, model), (numbers[chosen], model)) for model in models]
            for number in numbers
        ]
        if metric == RELATIVE:
            shaded = _shaded_by_fairness(costs)
            lines = list(map(Line, names, shaded, numbers))
            meaning = f"Tokens for the same content, relative to {names[chosen]}. 1.00× is fair."
        else:
            lines = [self._line(number, metric, baseline) for number in numbers]
            meaning = self._meaning(metric, baseline)
        if title in self.unlike:
            meaning = f"{_UNLIKE} {meaning}"
        if len(numbers) > 1:
            columns = list(zip(*costs, strict=True))
            dearest = _shaded([_dearest(column, names) for column in columns])
            about = f"The language that takes the most tokens, relative to {names[chosen]}."
            lines += [
                Line("Dearest", dearest, meaning=about),
                Line(GINI.title, _shaded(list(map(_gini, columns))), meaning=GINI.meaning),
            ]
        return Section(title, meaning, lines)

    def _meaning(self, metric: str, baseline: int) -> str:
        measure = MEASURES[metric]
        if measure.is_relative:
            return f"Tokens relative to {self.titles[baseline]}. {measure.meaning}"
        return f"{measure.title}. {measure.meaning}"

    def _line(self, number: int, metric: str, baseline: int) -> Line:
        places = [(number, model) for model in range(len(self.models))]
        if MEASURES[metric].is_relative:
            scores = [self._ratio(place, (number, baseline)) for place in places]
        else:
            scores = [self.score(place, MEASURES[metric]) for place in places]
        return Line(self.texts[number].name, _shaded(scores, MEASURES[metric]), number)

    def score(self, place: Place, measure: Measure) -> Score:
        if (row := self.results.get(place)) is None:
            return Score()
        value = measure.of(row)
        lost = row.dropped_bytes / max(row.bytes, 1) + row.unknown_tokens / max(row.characters, 1)
        is_about_loss = measure.field in ("dropped_bytes", "unknown_tokens")
        return Score(
            value,
            measure.shown(value),
            warning="" if is_about_loss else self.warning(place),
            is_stale=place in self.stale,
            is_ranked=is_about_loss or lost < _MUCH_LOST,
        )

    def _ratio(self, place: Place, other: Place) -> Score:
        own, base = (self.score(one, MEASURES["tokens"]) for one in (place, other))
        if not (own.text and base.text):
            return Score()
        value = own.value / base.value if own.value is not None and base.value else None
        text, is_stale = MEASURES[RELATIVE].shown(value), own.is_stale or base.is_stale
        return replace(own, value=value, text=text, is_stale=is_stale)


def _overlap(trained_on: Source, measured: Source) -> bool:
    """A source that names no field may be read from any."""
    if 0 in (trained_on.weight, trained_on.share):
        return False
    first, second = (one.path and abspath(one.path) for one in (trained_on, measured))  # noqa: PTH100
    is_same = (first, trained_on.text) == (second, measured.text)
    fields = set(trained_on.fields), set(measured.fields)
    return is_same and (not all(fields) or bool(fields[0] & fields[1]))


def _summary(scores: Sequence[Score], value: float | None, text: str) -> Score:
    """It waits for every score above it, and inherits their faults."""
    if not all(score.text for score in scores):
        return Score()
    is_flattered = any(score.warning for score in scores)
    return Score(
        value,
        "–" if value is None else text,
        warning="A figure above flatters the model." if is_flattered else "",
        is_stale=any(score.is_stale for score in scores),
        is_ranked=all(score.is_ranked for score in scores),
    )


def _mean(scores: Sequence[Score]) -> Score:
    values = [score.value for score in scores if score.value is not None]
    mean = geometric_mean(values) if values and all(values) else None
    return _summary(scores, mean, MEASURES[RELATIVE].shown(mean))


def _dearest(costs: Sequence[Score], names: Sequence[str]) -> Score:
    cost, name = max(zip(costs, names, strict=True), key=lambda pair: pair[0].value or 0)
    return replace(_summary(costs, cost.value, cost.text), subject=name if cost.value else "")


def _gini(costs: Sequence[Score]) -> Score:
    values = [cost.value for cost in costs if cost.value is not None]
    gaps = sum(abs(one - other) for one in values for other in values)
    gini = gaps / (2 * len(values) * sum(values)) if values else None
    return _summary(costs, gini, GINI.shown(gini))


def _shaded_by_fairness(costs: Sequence[Sequence[Score]]) -> list[list[Score]]:
    """Languages down and models across, all on one scale.

    A cost is shaded by how far it is above its own model's cheapest language. So the colours do
    not depend on which language counts as 1.00×.
    """
    columns = zip(*costs, strict=True)
    least = [min((one.value for one in column if one.value), default=1) for column in columns]
    excess = [
        replace(one, value=one.value and one.value / cheapest)
        for row in costs
        for one, cheapest in zip(row, least, strict=True)
    ]
    shades = (one.shade for one in _shaded(excess))
    return [[replace(one, shade=next(shades)) for one in row] for row in costs]


def _shaded(scores: Sequence[Score], measure: Measure = MEASURES[RELATIVE]) -> list[Score]:
    values = [score.value if score.is_ranked and not score.is_stale else None for score in scores]
    known = [value for value in values if value is not None]
    if len(set(known)) < 2:
        return list(scores)
    best = max(known) if measure.is_higher_better else min(known)
    gaps = {value: abs(value - best) / (max(value, best) or 1) for value in known}
    widest = max(*gaps.values(), _CLEAR_GAP)
    return [
        score if value is None else replace(score, shade=gaps[value] / widest)
        for score, value in zip(scores, values, strict=True)
    ]
