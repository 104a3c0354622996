"""Sets of characters, and Unicode's classes as such sets, the same on every Python.

A set is an ascending array of code points: where its first run starts, where that run ends, where
the second starts, and so on. `[a-c]` is `[97, 100]`.
"""

import json
from collections.abc import Sequence
from functools import cache
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from bpe_studio.kernels.arrays import Int64s
from bpe_studio.kernels.utf8 import CODE_POINTS

CharacterSet = Int64s

EVERYTHING: CharacterSet = np.array([0, CODE_POINTS], np.int64)


@cache
def stored_classes() -> dict[str, CharacterSet]:
    """Unicode 16's classes by their spelling in a pattern, and two that are as in tokenizers."""
    path = resources.files("bpe_studio.resources") / "unicode-classes.json"
    return {name: np.cumsum(runs) for name, runs in json.loads(path.read_bytes()).items()}


def from_runs(bounds: Sequence[int] | Int64s) -> CharacterSet:
    """The set of some runs, each given as its start and end, which may overlap or be unsorted."""
    starts, ends = np.sort(np.array(bounds, np.int64).reshape(-1, 2), axis=0).T
    is_bound = np.ones((len(starts), 2), bool)
    is_bound[1:, 0] = is_bound[:-1, 1] = starts[1:] > ends[:-1]
    return np.column_stack([starts, ends])[is_bound]


def set_of(text: str) -> CharacterSet:
    points = np.unique(code_points(text))
    return from_runs(np.column_stack([points, points + 1]))


def union(sets: Sequence[CharacterSet]) -> CharacterSet:
    return from_runs(np.concatenate(sets))


def complement(characters: CharacterSet) -> CharacterSet:
    return np.setxor1d(characters, EVERYTHING, assume_unique=True)


def contains(characters: CharacterSet, points: NDArray[np.integer]) -> NDArray[np.bool_]:
    is_member: NDArray[np.bool_] = np.searchsorted(characters, points, "right") % 2 == 1
    return is_member


def members(characters: CharacterSet) -> Int64s:
    starts, ends = characters.reshape(-1, 2).T
    counts = ends - starts
    points: Int64s = np.arange(counts.sum()) + np.repeat(ends - np.cumsum(counts), counts)
    return points


def as_text(points: NDArray[np.integer]) -> str:
    return points.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
