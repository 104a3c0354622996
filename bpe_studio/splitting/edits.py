"""Changes that a published tokenizer makes to text, kept so that places map both ways."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import Int64s
from bpe_studio.splitting.conventions import Normalizer

# ASCII never combines with what precedes it, so each of these runs normalizes on its own.
_BEYOND_ASCII = regex.compile(rb"[\x00-\x7f]?[\x80-\xff]+")
_CLUSTER = regex.compile(r"\X")

_Change = tuple[int, int, bytes]


class Edits(NamedTuple):
    """Ranges of the old text and the new text's that replace them, after an empty first one."""

    old_starts: Int64s
    old_ends: Int64s
    new_starts: Int64s
    new_ends: Int64s

    def forward(self, places: Int64s) -> Int64s:
        """New places for old ones that are inside no edit. An insertion comes after its place."""
        last = np.maximum(np.searchsorted(self.old_starts, places, "left") - 1, 0)
        return places + (self.new_ends - self.old_ends)[last]

    def backward(self, places: Int64s, *, to_start: bool) -> Int64s:
        """Old places for new ones. One inside an edit goes to that edit's start or end."""
        last = np.maximum(np.searchsorted(self.new_starts, places, "left") - 1, 0)
        inside = (self.old_starts if to_start else self.old_ends)[last]
        outside = places - (self.new_ends - self.old_ends)[last]
        return np.where(places < self.new_ends[last], inside, outside)


def _apply(batch: Batch, data: bytes, changes: Sequence[_Change]) -> tuple[Batch, Edits] | None:
    if not changes:
        return None
    starts, ends, replacements = zip((0, 0, b""), *changes, strict=True)
    between = (data[end:start] for end, start in zip(ends, (*starts[1:], len(data)), strict=True))
    edited = b"".join(part for both in zip(replacements, between, strict=True) for part in both)
    old_starts, old_ends = np.array(starts, np.int64), np.array(ends, np.int64)
    sizes = np.fromiter(map(len, replacements), np.int64)
    new_ends = old_ends + np.cumsum(sizes - (old_ends - old_starts))
    edits = Edits(old_starts, old_ends, new_ends - sizes, new_ends)
    array = np.frombuffer(edited, np.uint8)
    return Batch(array, edits.forward(batch.starts), edits.forward(batch.ends)), edits


def with_prefix_spaces(batch: Batch) -> tuple[Batch, Edits] | None:
    starts = batch.starts[batch.starts < batch.ends]
    bare = starts[batch.data[starts] != ord(" ")].tolist()
    return _apply(batch, batch.data.tobytes(), [(start, start, b" ") for start in bare])


def normalize(text: str, forms: Sequence[Normalizer]) -> str:
    for form in forms:
        text = unicodedata.normalize(form, text)
    return text


def normalized(batch: Batch, forms: Sequence[Normalizer]) -> tuple[Batch, Edits] | None:
    data = batch.data.tobytes()
    if data.isascii():
        return None
    whole = _text(data)
    if all(unicodedata.is_normalized(form, whole) for form in forms):
        return None
    changes = [
        change
        for start, end in zip(batch.starts.tolist(), batch.ends.tolist(), strict=True)
        for run in _BEYOND_ASCII.finditer(data, start, end)
        for change in _changes(_text(run[0]), run.start(), forms)
    ]
    return _apply(batch, data, changes)


def _changes(run: str, start: int, forms: Sequence[Normalizer]) -> Iterator[_Change]:
    result = normalize(run, forms)
    if result == run:
        return
    olds = _CLUSTER.findall(run)
    news = [normalize(cluster, forms) for cluster in olds]
    if "".join(news) != result:
        olds, news = [run], [result]
    for old, new in zip(olds, news, strict=True):
        end = start + len(_bytes(old))
        if new != old:
            yield start, end, _bytes(new)
        start = end


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
