"""Finding and ordering a vocabulary's tokens by their text."""

import time
from collections.abc import Callable, Sequence

import numpy as np
import regex
from numpy.typing import NDArray

from bpe_studio.batch import utf8
from bpe_studio.errors import BpeError

_REGEX_SECONDS = 3.0
_REGEX_SLICE = 128
_MOMENT = 0.02
"""The seconds for which one search may keep the GIL."""
_TOO_SLOW = "this regular expression takes too long: make it simpler"
_SORT_KEY_BYTES = 32
_SLICE = 8192
"""Strings handled in one call, so that the window's thread never waits long for the GIL."""


class TextColumn:
    """One string for each ID, searched and sorted without a Python loop over them."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self._folded = np.empty(len(texts), np.dtypes.StringDType())
        for start in range(0, len(texts), _SLICE):
            part = texts[start : start + _SLICE]
            self._folded[start : start + _SLICE] = [text.casefold() for text in part]

    def containing(self, query: str) -> NDArray[np.bool_]:
        """In any letter case."""
        return np.strings.find(self._folded, query.casefold()) >= 0

    def matching(self, pattern: str) -> NDArray[np.bool_]:
        try:
            search = regex.compile(pattern).search
        except (regex.error, RecursionError, OverflowError) as error:
            raise BpeError(f"bad regular expression: {error}") from None
        deadline = time.monotonic() + _REGEX_SECONDS
        found: list[bool] = []
        for start in range(0, len(self.texts), _REGEX_SLICE):
            part = self.texts[start : start + _REGEX_SLICE]
            try:
                # Keywords, or releasing the GIL for each token, would each double the time.
                matches = [search(text, None, None, False, False, _MOMENT) for text in part]
            except TimeoutError:
                matches = [_search_until(deadline, search, text) for text in part]
            found += map(bool, matches)
            if time.monotonic() > deadline:
                raise BpeError(_TOO_SLOW)
        return np.frombuffer(bytes(found), bool)


def _search_until(
    deadline: float, search: Callable[..., "regex.Match[str] | None"], text: str
) -> "regex.Match[str] | None":
    try:
        return search(text, concurrent=True, timeout=max(deadline - time.monotonic(), 0))
    except TimeoutError:
        raise BpeError(_TOO_SLOW) from None


def sorted_order(texts: Sequence[str]) -> NDArray[np.intp]:
    """The indices of `texts`, by code point. Unlike `sorted`, it lets other threads run."""
    keys = np.empty(len(texts), f"S{_SORT_KEY_BYTES}")
    for start in range(0, len(texts), _SLICE):
        keys[start : start + _SLICE] = [utf8(text) for text in texts[start : start + _SLICE]]
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    bounds = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))
    tied = np.flatnonzero(np.diff(bounds) > 1)
    for start, stop in zip(bounds[tied].tolist(), bounds[tied + 1].tolist(), strict=True):
        order[start:stop] = sorted(order[start:stop].tolist(), key=texts.__getitem__)
    return order
