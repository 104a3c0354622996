"""Adding up the counts of several sources, each times its weight."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from bpe_studio.counting.counts import PieceCounter, PieceCounts, check_total
from bpe_studio.errors import BpeError
from bpe_studio.kernels.arrays import Int64s
from bpe_studio.source import Source

_FINEST_WEIGHT = 1_000_000
_HEAVIEST_WEIGHT = 10**12


class Ingredient(NamedTuple):
    counts: PieceCounts
    """Its `scale` is 1, unless it comes from a count file."""
    weight: Fraction


def stated_amounts(sources: Sequence[Source]) -> list[Fraction]:
    """Each source's share, if they have shares, and otherwise its weight."""
    if all(source.share is None for source in sources):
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


def mixed(ingredients: Sequence[Ingredient], real: Sequence[PieceCounts] | None) -> PieceCounts:
    """`real` has the same pieces without weights, or is None if there are no weights.

    Counts stay whole numbers: the result's scale is what makes every weight one.
    """
    denominators = ((weight / counts.scale).denominator for counts, weight in ingredients)
    scale = min(math.lcm(*denominators), _FINEST_WEIGHT)
    factors = [Fraction(math.ceil(weight * scale), counts.scale) for counts, weight in ingredients]
    pairs = [(counts, factor) for (counts, _), factor in zip(ingredients, factors, strict=True)]
    text_bytes = sum(round(counts.text_bytes * factor) for counts, factor in pairs)
    check_total(text_bytes)
    if len(pairs) == 1 and (not real or real[0] is pairs[0][0]):
        [(counts, factor)] = pairs
        real_counts = _times(counts.counts, Fraction(1, counts.scale)) if real else None
        total = replace(counts, counts=_times(counts.counts, factor), real_counts=real_counts)
    else:
        counter = PieceCounter()
        for counts, factor in pairs:
            counter.reserve(len(counts))
            counter.add_counts(counts, _times(counts.counts, factor))
        counter.reserve(0)  # Were the table to grow while recounting, the order would change.
        total = counter.counts()
        if real:
            counter.clear_counts()
            for counts in real:
                counter.add_counts(counts, _times(counts.counts, Fraction(1, counts.scale)))
            if len(recounted := counter.counts()) != len(total):
                raise BpeError("a count file is damaged: its two columns of counts do not agree")
            total = replace(total, real_counts=recounted.counts)
    return replace(total, text_bytes=text_bytes, scale=scale)


def _times(counts: Int64s, factor: Fraction) -> Int64s:
    if factor.denominator == 1:
        return counts if factor == 1 else counts * factor.numerator
    return np.asarray(np.rint(counts * float(factor)).clip(1), np.int64)
