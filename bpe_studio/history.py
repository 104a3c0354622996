"""How a model was trained."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

StopReason = Literal["size", "no-pairs", "min-count", "limit", "stopped"]
RARE_BELOW = 10


@dataclass(frozen=True, eq=False)
class History:
    """It names no file, so equal text gives an equal history. For steps, see `Model.steps`."""

    min_count: int
    ties: str
    max_token_length: int | None
    """0 if the user lifted the bound, and None if there was none to begin with."""
    stop_reason: StopReason
    text_bytes: int
    pieces: int
    distinct_pieces: int
    start_tokens: int
    """The corpus's length in tokens before the first step of `saved`."""
    counts: NDArray[np.int64]
    """Each step's count; 0 for the merges of a base whose counts are unknown."""
    saved: NDArray[np.int64]
    """The tokens that each of the last steps saved. A base's steps are not among them."""
    words: tuple[tuple[str, int], ...] = ()
    """The most frequent pieces, by count and then by name. Saved only on request."""
    real_counts: NDArray[np.int64] | None = None
    """Each step's count without weights, up to `RARE_BELOW`; None if there were no weights."""
    first_phrase: int | None = None
    """The step at which the second stage began, if there was one."""
    whole_characters: bool = False

    @property
    def is_extension(self) -> bool:
        """Whether the first steps are those of a base."""
        return len(self.saved) < len(self.counts)

    def rare_steps(self) -> NDArray[np.intp]:
        """The steps whose pair really occurred so seldom that a model can hardly learn it."""
        counts = self.counts if self.real_counts is None else self.real_counts
        return np.flatnonzero((counts > 0) & (counts < RARE_BELOW))

    def bytes_per_token(self) -> NDArray[np.float64]:
        """The corpus's compression after each step of `saved`."""
        tokens = float(self.start_tokens) - np.cumsum(self.saved, dtype=np.float64)
        return np.asarray(float(self.text_bytes) / tokens.clip(1))

    def of_steps(self, is_kept: NDArray[np.bool_]) -> "History":
        if is_kept.all():
            return self
        saved = _where(self.saved, is_kept[len(is_kept) - len(self.saved) :])
        real = None if self.real_counts is None else _where(self.real_counts, is_kept)
        first = self.first_phrase
        first = None if first is None or not is_kept[first:].any() else int(is_kept[:first].sum())
        history = replace(self, counts=_where(self.counts, is_kept), saved=saved, real_counts=real)
        return replace(history, first_phrase=first, stop_reason="size")


def _where(values: NDArray[np.int64], is_kept: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Usually the first values are kept, and those need no copy."""
    count = np.count_nonzero(is_kept)
    return values[:count] if is_kept[:count].all() else values[is_kept]
