"""A scorecard's curves of compression by size, and where their points go in a small chart."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bpe_studio.analysis.description import base_size
from bpe_studio.analysis.scorecard import Scorecard
from bpe_studio.sizes import compact

WIDTH, HEIGHT = 300, 180
LEFT, RIGHT, TOP, BOTTOM = 30, 284, 8, 158
"""The edges of a chart's plotting area."""
_MOST_GAPS = 5


class Series(NamedTuple):
    name: str
    color: int
    sizes: list[float]
    values: list[float]
    marks: list[tuple[int, float]]
    """The sizes at which the model stands in the scorecard, each with its value."""


def line_colors(card: Scorecard) -> dict[str, int]:
    """A number for each model, which all its sizes share."""
    return {name: n for n, name in enumerate(dict.fromkeys(model.name for model in card.models))}


def series_on(card: Scorecard, text: int) -> list[Series]:
    """One for each model whose curve on this text is known."""
    colors = line_colors(card)
    curves = {
        model.name: curve
        for index, model in enumerate(card.models)
        if (curve := card.curves.get((text, index)))
    }
    start, found = _first_size(card), []
    for name, curve in curves.items():
        sizes = np.unique(np.maximum(curve.sizes, start))
        values = np.interp(sizes, curve.sizes, curve.bytes_per_token)
        rows = (card.results.get((text, index)) for index in range(len(card.models)))
        marks = [
            (row.vocab_size, row.bytes_per_token)
            for row in rows
            if row and row.model == name and row.bytes_per_token and row.vocab_size >= start
        ]
        found.append(Series(name, colors[name], sizes.tolist(), values.tolist(), marks))
    return found


def _first_size(card: Scorecard) -> float:
    """Where a chart starts. An extension's new tokens would otherwise fill only a sliver."""
    bases = [min(base_size(model.whole.model), model.size) for model in card.models]
    least, most = min(bases), max(model.size for model in card.models)
    extends = any(base < model.size for base, model in zip(bases, card.models, strict=True))
    return least - (most - least) / 4 if extends else 0


class Chart:
    """Sizes go across on a logarithmic scale, and values up from zero."""

    def __init__(self, series: Sequence[Series]) -> None:
        self.series = series
        self._least = min(one.sizes[0] for one in series)
        self._most = max(self._least + 1, *(one.sizes[-1] for one in series))
        highest = max(max(one.values) for one in series)
        steps = (lead * 10.0**power for power in range(-1, 12) for lead in (1, 2, 5))
        self._step = next(step for step in steps if step * _MOST_GAPS >= highest)
        self._gaps = max(math.ceil(highest / self._step), 1)

    def x(self, size: float) -> float:
        part = math.log(size / self._least) / math.log(self._most / self._least)
        return round(LEFT + part * (RIGHT - LEFT), 1)

    def y(self, value: float) -> float:
        return round(BOTTOM - value / (self._step * self._gaps) * (BOTTOM - TOP), 1)

    def points(self, series: Series) -> str:
        pairs = zip(series.sizes, series.values, strict=True)
        return " ".join(f"{self.x(size):g},{self.y(value):g}" for size, value in pairs)

    def size_ticks(self) -> list[tuple[float, str]]:
        powers = [10**power for power in range(1, 8) if self._least <= 10**power <= self._most]
        sizes = powers if len(powers) > 1 else [self._least, self._most]
        return [(self.x(size), compact(size)) for size in sizes]

    def value_ticks(self) -> list[tuple[float, str]]:
        values = (self._step * gap for gap in range(self._gaps + 1))
        return [(self.y(value), f"{value:g}") for value in values]
