"""One axis of a chart: where a value lies on it, and which values get a label."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bpe_studio.sizes import compact

_MOST_TICKS = 5


@dataclass(frozen=True)
class Axis:
    """A *part* is a place along the axis, from 0 to 1."""

    low: float
    high: float
    """On a logarithmic axis, `low` and `high` are exponents of ten."""
    is_log: bool = False
    is_whole: bool = True
    """Whether only whole numbers are labelled."""

    @classmethod
    def spanning(cls, series: Sequence[ArrayLike], *, may_be_log: bool) -> "Axis":
        """With `may_be_log`, it is logarithmic once a series spans two powers of ten."""
        arrays = list(map(np.asarray, series))
        ends = [(float(values.min()), float(values.max())) for values in arrays]
        is_log = may_be_log and any(most >= 100 * max(least, 1) for least, most in ends)
        low, high = _scaled([np.min(ends), np.max(ends)], is_log).tolist()
        if low == high:
            low, high = low - 1, high + 1
        return cls(low, high, is_log, is_log or all(one.dtype.kind in "iu" for one in arrays))

    def part(self, values: ArrayLike) -> NDArray[np.float64]:
        return (_scaled(values, self.is_log) - self.low) / (self.high - self.low)

    def value(self, part: ArrayLike) -> NDArray[np.float64]:
        scaled = self.low + np.asarray(part, np.float64) * (self.high - self.low)
        return 10**scaled if self.is_log else scaled

    def ticks(self) -> list[tuple[float, str]]:
        """A few round values, as (part, label)."""
        length = self.high - self.low
        unit = max(10.0 ** math.floor(math.log10(length / _MOST_TICKS)), float(self.is_whole))
        for step in (unit, 2 * unit, 5 * unit, 10 * unit):
            multiples = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
            if len(multiples) <= _MOST_TICKS:
                break
        places = [step * multiple for multiple in multiples]
        labels = [compact(10**place if self.is_log else place) for place in places]
        if len(set(labels)) < len(labels):
            labels = [f"{place:,.10g}" for place in places]
        return [((at - self.low) / length, text) for at, text in zip(places, labels, strict=True)]


def _scaled(values: ArrayLike, is_log: bool) -> NDArray[np.float64]:
    array = np.asarray(values, np.float64)
    return np.asarray(np.log10(np.maximum(array, 1))) if is_log else array
