"""Comparing many tokens' texts at once, by fingerprints.

A fingerprint reads a text's bytes as the digits of one number, modulo 2⁶⁴.
"""

from collections.abc import Sequence

import numpy as np

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import Int64s
from bpe_studio.limits import require_memory

_BASE = 0x4F1B_BCDC_BFA5_3E0B
_NO_TEXT = -1
_TEXTS_AT_ONCE = 8192
"""The arrays for a whole large vocabulary take 100 MB, and filling one stalls the window."""
_BYTES_PER_BYTE = 64
"""About what the arrays here take for each byte of the texts."""


def fingerprints(texts: Sequence[bytes]) -> tuple[Int64s, Int64s]:
    """Each text's fingerprint, and what another's is multiplied by to put this text after it."""
    starts = range(0, max(len(texts), 1), _TEXTS_AT_ONCE)
    parts = [_fingerprints_of(Batch.of(texts[at : at + _TEXTS_AT_ONCE])) for at in starts]
    prints, shifts = np.hstack(parts)
    return prints, shifts


def _fingerprints_of(batch: Batch) -> tuple[Int64s, Int64s]:
    of_suffixes, powers = _suffix_fingerprints(batch)
    lengths = batch.ends - batch.starts
    return np.append(of_suffixes, 0)[batch.starts] * (lengths > 0), powers[lengths]


def all_splits(texts: Sequence[bytes]) -> Int64s:
    """A row (left, right, whole) of indices for each way in which two of the texts spell a third.

    The rows are in the order of the whole texts, and for each the longest left part comes first.
    """
    data, starts, ends = batch = Batch.of(texts)
    require_memory(_BYTES_PER_BYTE * len(data))
    lengths = ends - starts
    rights = _suffix_texts(batch)
    # A prefix is a suffix of the text read backwards.
    backwards = Batch(data[::-1], len(data) - ends[::-1], len(data) - starts[::-1])
    reversed_lefts = _suffix_texts(backwards)[::-1]
    places = np.flatnonzero((reversed_lefts[:-1] != _NO_TEXT) & (rights[1:] != _NO_TEXT)) + 1
    wholes = np.searchsorted(ends, places, "right")
    rows = np.column_stack([len(texts) - 1 - reversed_lefts[places - 1], rights[places], wholes])
    is_inside = (places > starts[wholes]) & (lengths[rows[:, :2]].sum(axis=1) == lengths[wholes])
    splits: Int64s = rows[is_inside][np.lexsort((-places[is_inside], wholes[is_inside]))]
    return splits


def _suffix_fingerprints(batch: Batch) -> tuple[Int64s, Int64s]:
    """For each byte, the fingerprint of its text from there on; and the powers of the base."""
    data, starts, ends = batch
    powers = np.cumprod(np.append(1, np.full((ends - starts).max(initial=0), _BASE)))
    own_ends = np.repeat(ends, ends - starts)
    # A digit is never 0, or leading NUL bytes would not show. The arithmetic wraps around.
    digits = (data + np.int64(1)) * powers[own_ends - np.arange(len(data)) - 1]
    totals = np.append(0, np.cumsum(digits))
    return totals[own_ends] - totals[:-1], powers


def _suffix_texts(batch: Batch) -> Int64s:
    """For each byte, the index of the text that equals its own text from there on."""
    of_suffixes = _suffix_fingerprints(batch)[0]
    indices = np.flatnonzero(batch.ends > batch.starts)
    indices = indices[np.argsort(of_suffixes[batch.starts[indices]])]
    known = of_suffixes[batch.starts[indices]]
    nearest = np.searchsorted(known, of_suffixes).clip(max=len(known) - 1)
    return np.where(known[nearest] == of_suffixes, indices[nearest], _NO_TEXT)
