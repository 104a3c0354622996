"""Splitting with the `regex` package, for the patterns that cannot be compiled."""

import threading
from array import array

import numpy as np
import regex

from bpe_studio.batch import Batch
from bpe_studio.errors import BpeError
from bpe_studio.splitting.unicode import code_points

_PATIENCE_SECONDS = 2.0
_PATIENCE_PER_CHARACTER = 4e-6
"""About twenty times what an ordinary pattern takes."""
_ESCAPED_BYTES = range(0xDC80, 0xDD00)

_one_at_a_time = threading.Lock()
"""`regex` drops and retakes the GIL for each match, so two threads are slower than one."""


def matched(batch: Batch, pattern: str, context: bytes = b"") -> Batch:
    """The pieces. `context` is what a pattern may look back at, before the data's first byte."""
    texts = [segment.decode(errors="surrogateescape") for segment in batch.segments()]
    behind = context.decode(errors="ignore") if texts and batch.starts[0] == 0 else ""
    with _one_at_a_time:
        cuts = _match_bounds(pattern, texts, behind)
    lengths = batch.ends - batch.starts
    bounds = _byte_offsets("".join(texts), int(lengths.sum()), cuts)
    # So far the segments were taken as lying end to end.
    packed_starts = np.cumsum(lengths) - lengths
    segment = np.searchsorted(packed_starts, bounds[:-1], "right") - 1
    shift = (batch.starts - packed_starts)[segment]
    return Batch(batch.data, bounds[:-1] + shift, bounds[1:] + shift)


def _match_bounds(pattern: str, texts: list[str], behind: str) -> np.ndarray:
    """Where texts and matches start and end, as offsets in all the texts joined."""
    find, spans = regex.compile(pattern).finditer, array("q")
    counts, shifts, edges = [], [], [0]
    for text in texts:
        patience = _PATIENCE_SECONDS + len(text) * _PATIENCE_PER_CHARACTER
        before = len(spans)
        try:
            for match in find(behind + text, len(behind), timeout=patience):
                spans.extend(match.span())
        except (TimeoutError, MemoryError):
            raise BpeError(
                f"the pattern {pattern!r} backtracks too much on this text, and was stopped: "
                "avoid a repeat inside a repeat, or make one possessive (++)"
            ) from None
        counts.append(len(spans) - before)
        shifts.append(edges[-1] - len(behind))
        edges.append(edges[-1] + len(text))
        behind = ""
    offsets = np.array(spans, np.int64) + np.repeat(np.array(shifts, np.int64), counts)
    if (offsets[::2] == offsets[1::2]).any():
        raise BpeError(f"the pattern {pattern!r} matches the empty string; every match needs text")
    is_bound = np.zeros(edges[-1] + 1, bool)
    is_bound[offsets.clip(0)] = is_bound[edges] = True
    return np.flatnonzero(is_bound)


def _byte_offsets(text: str, size: int, offsets: np.ndarray) -> np.ndarray:
    if size == len(text):
        return offsets
    points = code_points(text)
    widths = 1 + np.searchsorted([0x80, 0x800, 0x10000], points, "right")
    widths[(points >= _ESCAPED_BYTES.start) & (points < _ESCAPED_BYTES.stop)] = 1
    byte_offsets: np.ndarray = np.concatenate([[0], np.cumsum(widths)])[offsets]
    return byte_offsets
