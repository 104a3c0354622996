"""Adding up the counts of several sources, each times its weight."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from bpe_studio.counting.counts import PieceCounter, PieceCounts, check_total, summed
from bpe_studio.errors import BpeError
from bpe_studio.kernels.arrays import Int64s
from bpe_studio.source import Source

_FINEST_WEIGHT = 1_000_000
_HEAVIEST_WEIGHT = 10**12


def checked_weight(source: Source) -> Fraction:
    weight = 1 if source.weight is None else source.weight
    if not (weight == 0 or 1 / _FINEST_WEIGHT <= weight <= _HEAVIEST_WEIGHT):
        raise BpeError(
            f"weights: {source.path} needs 0, or a number from 0.000001 to 10^12, not {weight!r}"
        )
    return Fraction(weight).limit_denominator(_FINEST_WEIGHT)


def mixed(groups: Sequence[PieceCounts], weights: Sequence[tuple[Fraction, int]]) -> PieceCounts:
    """Each weight comes with the scale that the group's counts have already, as a count file's may.

    Counts stay whole numbers: the result's scale is what makes every weight one.
    """
    denominators = ((weight / own_scale).denominator for weight, own_scale in weights)
    scale = min(math.lcm(*denominators), _FINEST_WEIGHT)
    factors = [Fraction(math.ceil(weight * scale), own_scale) for weight, own_scale in weights]
    sizes = [round(group.text_bytes * x) for group, x in zip(groups, factors, strict=True)]
    check_total(sum(sizes))
    weighted = [
        replace(group, counts=_times(group.counts, factor), text_bytes=size)
        for group, factor, size in zip(groups, factors, sizes, strict=True)
    ]
    return replace(summed(weighted) if weighted else PieceCounter().counts(), scale=scale)


def _times(counts: Int64s, factor: Fraction) -> Int64s:
    if factor.denominator == 1:
        return counts if factor == 1 else counts * factor.numerator
    return np.asarray(np.rint(counts * float(factor)).clip(1), np.int64)
