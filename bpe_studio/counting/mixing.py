"""Adding up the counts of several sources, each times its weight."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from bpe_studio.counting.counter import Union
from bpe_studio.counting.counts import PieceCounts, check_total
from bpe_studio.errors import BpeError
from bpe_studio.kernels.arrays import Int64s
from bpe_studio.source import Source, has_shares

_FINEST_WEIGHT = 1_000_000
_HEAVIEST_WEIGHT = 10**12


class Ingredient(NamedTuple):
    """How one of a union's counts goes into the mix."""

    text_bytes: int
    scale: int
    """1, unless it comes from a count file."""
    weight: Fraction
    is_real: bool
    """Whether it tells what really occurred."""


def stated_amounts(sources: Sequence[Source]) -> list[Fraction]:
    """Each source's share, if they have shares, and otherwise its weight."""
    if not has_shares(sources):
        return list(map(_checked_weight, sources))
    for source in sources:
        if source.weight is not None:
            raise BpeError(f"{source.title} has a weight: give shares or weights, not both")
        if source.share is None:
            raise BpeError(f"{source.title} has no share: give every source a share, or none")
        if not 0 <= source.share < math.inf:
            raise BpeError(f"the share of {source.title} must be 0 or more, not {source.share}")
    if not any(source.share for source in sources):
        raise BpeError("every share is 0, so there is no text to train on")
    return [Fraction(source.share or 0) for source in sources]


def _checked_weight(source: Source) -> Fraction:
    weight = 1 if source.weight is None else source.weight
    if not (weight == 0 or 1 / _FINEST_WEIGHT <= weight <= _HEAVIEST_WEIGHT):
        raise BpeError(
            f"weights: {source.title} needs 0, or a number from 0.000001 to 10^12, not {weight!r}"
        )
    return Fraction(weight).limit_denominator(_FINEST_WEIGHT)


def weights_for(shares: Sequence[Fraction], sizes: Sequence[Fraction]) -> list[Fraction]:
    """The weights that give each source its share, while the bytes add up to what they were."""
    bytes_per_share = sum(sizes) / sum(shares, Fraction())
    return [
        share and share * bytes_per_share / size for share, size in zip(shares, sizes, strict=True)
    ]


def mixed(union: Union, ingredients: Sequence[Ingredient]) -> PieceCounts:
    """Counts stay whole numbers: the result's scale is what makes every weight one."""
    scale = min(
        math.lcm(*((one.weight / one.scale).denominator for one in ingredients)), _FINEST_WEIGHT
    )
    factors = [Fraction(math.ceil(one.weight * scale), one.scale) for one in ingredients]
    text_bytes = sum(round(one.text_bytes * x) for one, x in zip(ingredients, factors, strict=True))
    check_total(text_bytes)

    def total(factors: Sequence[Fraction]) -> Int64s:
        if factors == [Fraction(1)]:
            return union.counts[0]
        counts = np.zeros(len(union.pieces), np.int64)
        for rows, own, factor in zip(union.rows, union.counts, factors, strict=True):
            counts[rows] += _times(own, factor)
        return counts

    real = None
    if not all(one.weight == 1 and one.is_real for one in ingredients):
        real = total([Fraction(one.is_real, one.scale) for one in ingredients])
    counts = total(factors)
    return replace(
        union.pieces, counts=counts, real_counts=real, text_bytes=text_bytes, scale=scale
    )


def _times(counts: Int64s, factor: Fraction) -> Int64s:
    if factor.denominator == 1:
        return counts * factor.numerator
    return np.asarray(np.rint(counts * float(factor)).clip(1), np.int64)
