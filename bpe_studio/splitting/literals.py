"""Cutting special and added tokens out of text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import Int64s
from bpe_studio.kernels.literals import Literals, find_literals
from bpe_studio.splitting.conventions import AddedToken

_SPACES = "|".join(regex.findall(r"\s", "".join(map(chr, range(0x3001))))).encode()
_SPACES_AFTER = regex.compile(b"(?:%s)*" % _SPACES)
_SPACES_BEFORE = regex.compile(b"(?r)(?:%s)*" % _SPACES)
_WORD = regex.compile(r"\w")


class Found(NamedTuple):
    """Where added tokens stand, in ascending order, and their IDs."""

    starts: Int64s
    ends: Int64s
    ids: Int64s

    def joined(self, other: "Found") -> "Found":
        if not len(self.ids):
            return other
        order = np.argsort(np.concatenate([self.starts, other.starts]), kind="stable")
        return Found(*(np.concatenate(both)[order] for both in zip(self, other, strict=True)))


NOT_FOUND = Found(*np.empty((3, 0), np.int64))


class LiteralFinder:
    def __init__(self, tokens: Sequence[AddedToken]) -> None:
        by_spelling = {token.text.encode(): token for token in reversed(tokens) if token.text}
        spellings = sorted(by_spelling)
        self._tokens = [by_spelling[spelling] for spelling in spellings]
        batch = Batch.of(spellings)
        self._lengths = batch.ends - batch.starts
        seconds = batch.starts + 1 if (self._lengths > 1).all() else batch.starts[:0]
        self._literals = Literals(
            batch.for_kernels(), np.unique(batch.data[batch.starts]), np.unique(batch.data[seconds])
        )
        sets = filter(len, self._literals[1:])
        self.may_occur_in = re.compile(b"".join(b"[%s]" % re.escape(bytes(x)) for x in sets)).search
        """A quick look for the tokens' first two bytes."""
        self._ids = np.array([token.id for token in self._tokens], np.int64)
        self._flagged = np.array([token.depends_on_context for token in self._tokens])

    def cut_out(self, batch: Batch) -> tuple[Batch, Found]:
        """The text around the tokens, and the tokens."""
        text, room = batch.for_kernels(), 64 + len(batch.data) // 16
        while True:
            starts, which = np.empty((2, room), np.int64)
            count = find_literals(text, self._literals, starts, which)
            if count <= room:
                break
            room = count
        if count == 0:
            return batch, NOT_FOUND
        starts, which = starts[:count], which[:count]
        ends = starts + self._lengths[which]
        if self._flagged[which].any():
            starts, ends, which = self._obey_flags(batch, starts, ends, which)
        around_starts = np.sort(np.concatenate([batch.starts, ends]), kind="stable")
        around_ends = np.sort(np.concatenate([batch.ends, starts]), kind="stable")
        kept = around_starts < around_ends
        around = Batch(batch.data, around_starts[kept], around_ends[kept])
        return around, Found(starts, ends, self._ids[which])

    def _obey_flags(self, batch: Batch, starts: Int64s, ends: Int64s, which: Int64s) -> Int64s:
        data = batch.data.tobytes()
        segments = np.searchsorted(batch.starts, starts, "right") - 1
        columns = (starts, ends, which, batch.starts[segments], batch.ends[segments])
        rows: list[list[int]] = []
        for start, end, index, first, last in np.column_stack(columns).tolist():
            token = self._tokens[index]
            if token.single_word:
                before = data[max(first, start - 4) : start].decode(errors="replace")[-1:]
                after = data[end : min(last, end + 4)].decode(errors="replace")[:1]
                if _WORD.search(before + after):
                    continue
            if rows:  # The token before may have stripped the spaces that this one is made of.
                rows[-1][1] = min(rows[-1][1], start)
                first = max(first, rows[-1][1])
            if token.lstrip and (spaces := _SPACES_BEFORE.match(data, first, start)):
                start = spaces.start()
            if token.rstrip and (spaces := _SPACES_AFTER.match(data, end, last)):
                end = spaces.end()
            rows.append([start, end, index])
        return np.array(rows, np.int64).reshape(-1, 3).T
