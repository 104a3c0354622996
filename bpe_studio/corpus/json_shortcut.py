"""The documents of ordinary JSON records, straight from their bytes.

Reading takes half the time that it does through Python's values, and a third for short records.
Other threads run meanwhile, too.
"""

from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np

from bpe_studio.batch import Batch, utf8
from bpe_studio.corpus.fields import TURN_KEYS
from bpe_studio.corpus.survey import KeyPath
from bpe_studio.kernels.arrays import PADDING
from bpe_studio.kernels.json_text import (
    GAVE_UP,
    IGNORED,
    RECORD,
    STACK_SHAPE,
    TEXT,
    copy_texts,
)

_FEWEST_RECORD_BYTES = 4
"""On average. Text with shorter records, which must be mostly blank lines, is given up on."""


class Shortcut:
    """Gives what `joined_texts` would, or None. Its text is not checked to be UTF-8."""

    def __init__(self, paths: Sequence[KeyPath], other_keys: Collection[str] | None = None) -> None:
        """The paths must `fit`. For a field that is only guessed, give the records' `other_keys`.

        Records with further keys, or with less text than else, then get a closer look.
        """
        edges = [(TEXT, TEXT, key) for key in TURN_KEYS]
        for path in paths:
            unused = RECORD + len(edges)
            nodes = [RECORD, *range(unused, unused + len(path) - 1), TEXT]
            edges += [(*step, key) for step, key in zip(pairwise(nodes), path, strict=True)]
        edges += [(RECORD, IGNORED, key) for key in other_keys or ()]
        sources, targets, keys = zip(*edges, strict=True)
        self._keys, starts, ends = Batch.of(list(map(utf8, keys)))
        self._edges = np.column_stack([sources, targets, starts, ends])
        self._knows_all_keys = other_keys is not None

    @staticmethod
    def fits(paths: Sequence[KeyPath]) -> bool:
        """Paths with a common start could interleave their texts, which must go path by path."""
        return 0 < len({path[0] for path in paths}) == len(paths)

    def of_lines(self, text: bytes) -> Batch | None:
        """A segment for each line."""
        return self._documents(text, 0, len(text) - text.endswith(b"\n"), ord("\n"))

    def of_array(self, text: bytes) -> Batch | None:
        """A segment for each item."""
        start, stop = text.find(b"["), text.rfind(b"]")
        if (text[: start + 1] + text[stop:]).translate(None, b" \t\r\n") != b"[]":
            return None
        return self._documents(text, start + 1, stop, ord(","))

    def _documents(self, text: bytes, start: int, stop: int, terminator: int) -> Batch | None:
        size = stop - start + 1
        padded, out = np.empty(size + PADDING, np.uint8), np.empty(size + PADDING, np.uint8)
        padded[: size - 1] = np.frombuffer(text, np.uint8)[start:stop]
        padded[size - 1], padded[size:] = terminator, 0
        ends, stack = (
            np.empty(size // _FEWEST_RECORD_BYTES + 1, np.int64),
            np.zeros(STACK_SHAPE, np.int64),
        )
        graph = self._edges, self._keys, self._knows_all_keys
        count = copy_texts(padded, size, terminator, *graph, stack, out, ends)
        if count == GAVE_UP or (self._knows_all_keys and size > 2 * ends[count - 1]):
            return None
        return Batch(out[: ends[count - 1]], np.append(0, ends[: count - 1]), ends[:count].copy())
