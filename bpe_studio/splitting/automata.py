"""Laying a bimachine out as the tables that the kernels read."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import regex
from numpy.typing import NDArray

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import Bytes, read_only
from bpe_studio.kernels.cuts import Cutter, mark_starts
from bpe_studio.kernels.scan import (
    DROPPED,
    FIRST_CLASS_CODE,
    GAP_CODE,
    KEPT,
    Scanner,
    find_cut,
    list_pieces,
    new_window,
)
from bpe_studio.kernels.utf8 import CODE_POINTS
from bpe_studio.splitting.bimachine import Bimachine, safe_cuts
from bpe_studio.splitting.scanner_tables import step_tables
from bpe_studio.splitting.states import number_rows
from bpe_studio.splitting.syntax import CannotCompile
from bpe_studio.splitting.unicode import code_points

_ASCII = 0x80
_FIRST_ROOM = 1 << 22


class Compiled:
    """A split, or a chain of them, ready to run. `dropped` and `lowercase` are as in `Split`."""

    def __init__(
        self, machine: Bimachine, dropped: str | None = None, *, lowercase: bool = False
    ) -> None:
        self.machine, self._dropped, self._lowercase = machine, dropped, lowercase
        starts = np.union1d(machine.kinds.starts, np.arange(_ASCII + 1))
        classes, firsts = number_rows(machine.kinds.of(starts[_ASCII:]))
        if len(firsts) > GAP_CODE - FIRST_CLASS_CODE:
            raise CannotCompile("it tells too many characters beyond ASCII apart")
        self._run_starts = starts
        self._run_codes = np.append(np.arange(_ASCII), FIRST_CLASS_CODE + classes).astype(np.uint8)
        self._examples = np.zeros(256, np.int64)
        """A code point for each code. A code that no character has is treated as NUL."""
        self._examples[self._run_codes] = starts
        if lowercase:  # Cuts are sought in text that is not yet lowered.
            self._examples[ord("A") : ord("Z") + 1] += ord("a") - ord("A")
        self._kinds = machine.kinds.of(self._examples)

    @cached_property
    def codes(self) -> Bytes:
        """Each code point's code: itself for ASCII, and one for each kind beyond ASCII."""
        return read_only(np.repeat(self._run_codes, np.diff(self._run_starts, append=CODE_POINTS)))

    @cached_property
    def _fates(self) -> Bytes:
        """By kind, the fate of a piece that starts with it."""
        fates = np.full(self.machine.left.shape[1], KEPT, np.uint8)
        if self._dropped:
            is_dropped = regex.compile(self._dropped).match
            fates[self._kinds[[bool(is_dropped(chr(point))) for point in self._examples]]] = DROPPED
        return fates

    @cached_property
    def safe_cuts(self) -> NDArray[np.bool_]:
        """By two codes: whether any text may be divided between them."""
        is_dropped = self._fates == DROPPED
        by_kinds = safe_cuts(self.machine) | np.outer(is_dropped, is_dropped)
        safe = by_kinds[self._kinds][:, self._kinds]
        safe[GAP_CODE] = safe[:, GAP_CODE] = False
        return read_only(safe)

    @cached_property
    def scanner(self) -> Scanner | None:
        """None if the automata have too many states for it."""
        for stride in (2, 1):
            if tables := step_tables(self.machine, self._kinds, self._fates, stride):
                arrays = self.codes, *tables, self.safe_cuts.view(np.uint8)
                flat = (read_only(array.ravel()) for array in arrays)
                return Scanner._make([*flat, stride, bool(self._dropped), self._lowercase])
        return None

    def pieces(self, batch: Batch, state: int = 0) -> Batch:
        """`state` is the left automaton's at the first segment, if that continues earlier text."""
        if self.scanner and state == 0:
            return scanned(batch, self.scanner)
        starts = np.flatnonzero(self._marked(batch, state)[0])
        ends = np.append(starts[1:], len(batch.data))[: len(starts)]
        # A segment's last piece ends with it, and not where the next segment starts.
        lasts = np.searchsorted(starts, batch.ends[batch.starts < batch.ends]) - 1
        ends[lasts] = batch.ends[batch.starts < batch.ends]
        return Batch(batch.data, starts, ends)

    def state_at(self, text: Bytes, place: int, state: int) -> int:
        """The left automaton's state at a place, given that at the start of the text."""
        safe = self.safe_cuts.view(np.uint8).ravel()
        cut = find_cut(self.codes, safe, read_only(text), 0, len(text), place, -1)
        start, state = (0, state) if cut < 0 else (cut, 0)
        return self._marked(Batch.whole(text[start:place]), state)[1]

    def _marked(self, batch: Batch, state: int) -> tuple[NDArray[np.bool_], int]:
        lefts, starts = np.empty(len(batch.data), np.int16), np.zeros(len(batch.data), np.uint8)
        state = mark_starts(batch.for_kernels(), self._cutter, state, lefts, starts)
        return starts.view(bool), state

    @cached_property
    def _cutter(self) -> Cutter:
        _, left, right, cuts = self.machine
        tables = left[:, self._kinds], right[:, self._kinds], cuts
        return Cutter(self.codes, *map(np.ascontiguousarray, tables))


def scanned(batch: Batch, scanner: Scanner) -> Batch:
    text, window = batch.for_kernels(), new_window(len(batch.data))
    room = min(len(batch.data), _FIRST_ROOM)
    while True:
        starts, ends = np.empty((2, room), np.int64)
        window.cursor.fill(0)
        count = list_pieces(text, scanner, window, starts, ends)
        if count <= room:
            return Batch(batch.data, starts[:count], ends[:count])
        room = count


def adjacent(texts: Iterable[str], codes: Bytes) -> NDArray[np.bool_]:
    """By two codes: whether they stand side by side in one of the texts."""
    texts = list(texts)
    coded = codes[code_points("".join(texts))]
    inside = np.ones(len(coded) + 1, bool)
    inside[np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)))] = False
    pairs = np.zeros((256, 256), bool)
    pairs[coded[:-1][inside[1:-1]], coded[1:][inside[1:-1]]] = True
    return pairs
