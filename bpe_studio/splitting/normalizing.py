"""Unicode normalization exactly as in Hugging Face's tokenizers, whose tables are Unicode 9's.

A character that is newer than that is left alone, as it is there. Unicode never changes how a
character normalizes once it exists, so for the others every Python's `unicodedata` agrees.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import Batch, utf8
from bpe_studio.kernels.arrays import Bytes, Int64s
from bpe_studio.kernels.normalize import MAY_CHANGE, Form, normalize_segments
from bpe_studio.kernels.utf8 import CODE_POINTS
from bpe_studio.splitting.conventions import Normalizer
from bpe_studio.splitting.edits import Edits, edited_by
from bpe_studio.splitting.unicode import as_text, code_points, members, stored_classes


def normalize(text: str, forms: Sequence[Normalizer]) -> str:
    change = normalized(Batch.whole(utf8(text)), forms) if forms and not text.isascii() else None
    return change[0].data.tobytes().decode() if change else text


def normalized(batch: Batch, forms: Sequence[Normalizer]) -> tuple[Batch, Edits] | None:
    """The batch with each segment normalized, or None if it already was."""
    text, form = batch.for_kernels(), form_of(forms)

    def run(out: Bytes, edits: Int64s) -> int:
        return normalize_segments(text, form, np.empty(len(out) // 8, np.int32), out, edits)

    return edited_by(run, batch)


def is_normalized(data: bytes, forms: Sequence[Normalizer]) -> bool:
    """Quick for a short text. It may say no because of a character that is newer than Unicode 9."""
    return data.isascii() or unicodedata.is_normalized(_name(forms), data.decode(errors="replace"))


def form_of(forms: Sequence[Normalizer]) -> Form:
    return _form(_name(forms))


def _name(forms: Sequence[Normalizer]) -> Normalizer:
    """The one form that does what these do in turn."""
    if "NFKC" in forms or "NFKD" in forms:
        return "NFKC" if forms[-1].endswith("C") else "NFKD"
    return forms[-1]


def _each(form: Normalizer, points: NDArray[np.integer]) -> tuple[Int64s, Int64s, Int64s]:
    """The points normalized one by one, as lists between zeros, with their starts and ends."""
    separated = np.zeros(2 * len(points) + 1, np.int64)
    separated[1::2] = points
    lists = code_points(unicodedata.normalize(form, as_text(separated))).astype(np.int64)
    zeros = np.flatnonzero(lists == 0)
    return lists, zeros[:-1] + 1, zeros[1:]


@cache
def _form(name: Normalizer) -> Form:
    points, composes = members(stored_classes()["normalized"]), name.endswith("C")
    classes, quick_check = np.zeros((2, CODE_POINTS), np.uint8)
    classes[points] = quick_check[points] = list(map(unicodedata.combining, as_text(points)))
    parts, starts, _ = _each("NFKD" if "K" in name else "NFD", points)
    decompositions = np.zeros(CODE_POINTS, np.int32)
    decompositions[points] = starts

    firsts, seconds, results = _compositions(points) if composes else np.empty((3, 0), np.int64)
    rows, columns = np.zeros((2, CODE_POINTS), np.int16)
    for numbers, characters in ((rows, np.unique(firsts)), (columns, np.unique(seconds))):
        numbers[characters] = 1 + np.arange(len(characters))
    shape = rows[firsts].max(initial=0) + 1, columns[seconds].max(initial=0) + 1
    composites = np.zeros(shape, np.int32)
    composites[rows[firsts], columns[seconds]] = results

    joins = np.zeros(CODE_POINTS, np.uint8)
    joins[seconds] = True
    joins[points] = (classes[parts[starts]] != 0) | joins[parts[starts]]
    alone, starts, _ = _each(name, points)
    quick_check[points[alone[starts] != points]] = quick_check[seconds] = MAY_CHANGE
    tables = quick_check, classes, joins, decompositions, rows, columns
    return Form(*tables, parts.astype(np.int32), composites)


def _compositions(points: Int64s) -> Int64s:
    """The first and second characters that compose, and what each pair gives."""
    composed, starts, _ = _each("NFC", points)
    points = points[composed[starts] == points]
    parts, starts, ends = _each("NFD", points)
    is_composite = ends - starts > 1
    # A composite is its last part, joined to what all the parts before that compose to.
    heads = np.delete(parts, ends[is_composite] - 1)
    firsts = code_points(unicodedata.normalize("NFC", as_text(heads)))[1::2]
    return np.array([firsts, parts[ends - 1], points])[:, is_composite]
