"""Texts that say the same in several languages."""

import codecs
import lzma
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.corpus import Corpus, open_corpus
from bpe_studio.corpus.blocks import Block
from bpe_studio.errors import BpeError
from bpe_studio.parallel import in_order
from bpe_studio.source import Source

_MOST_SIZE_RATIO = 2.5
_FEWEST_LENGTHS, _RUN_LENGTH, _MOST_LENGTHS = 30, 50, 1200
_LEAST_CORRELATION = 0.6
"""This is well above what the best of a thousand offsets reaches by chance, about 0.45."""
_FEWEST_NUMBERS = 20
_LEAST_SHARED, _SURELY_SHARED = 0.35, 0.8
"""If the fraction of numbers that two texts share lies between these, it tells nothing."""
_BLOCKS_LOOKED_AT = 8


def parallel_text(source: Source) -> Source:
    """A source's parallel text. Where it cannot be read as it is, it is read as the source is."""
    plain = Source(source.parallel)
    alike = replace(plain, field=source.field, encoding=source.encoding)
    if alike != plain:
        try:
            for block in islice(_blocks(open_corpus(plain)), 1):
                # Unlike `decode`, this lets the block end inside a character.
                codecs.utf_8_decode(b"".join(block.batch.segments()))
        except (BpeError, UnicodeDecodeError):
            return alike
    return plain


def check_parallel(texts: Mapping[str, Corpus], threads: int | None = None) -> None:
    """Refuses texts, by language, that are empty or plainly do not say the same."""
    first, *others = starts = list(map(_start_of, texts.values()))
    # Translations differ fourfold in bytes, but compress to about the same size in any script.
    sizes = list(in_order(_compressed_size, starts, threads))
    if max(sizes) > _MOST_SIZE_RATIO * min(sizes):
        most, least = (starts[sizes.index(size)].corpus.path for size in (max(sizes), min(sizes)))
        raise BpeError(
            f"the parallel texts cannot say the same: {most} holds "
            f"{max(sizes) / min(sizes):.1f} times as much as {least}"
        )
    for other in others:
        if evidence := _evidence_against(first.text, other.text):
            raise BpeError(
                f"the parallel texts cannot say the same: in {first.corpus.path} and "
                f"{other.corpus.path}, {evidence}; give translations of one text, in one order"
            )


def text_bytes(corpus: Corpus) -> int:
    return sum(block.tally.text_bytes for block in _blocks(corpus))


class _Start(NamedTuple):
    corpus: Corpus
    text: str
    fraction: float
    """How much of the whole text this is."""


def _start_of(corpus: Corpus) -> _Start:
    blocks = list(islice(_blocks(corpus), _BLOCKS_LOOKED_AT))
    start = b"\n".join(text for block in blocks for text in block.batch.segments())
    if not start.strip():
        raise BpeError(f"the parallel text {corpus.path} is empty")
    fraction = max(sum(block.stored_bytes for block in blocks), 1) / corpus.stored_bytes
    return _Start(corpus, start.decode(errors="ignore").replace("\r\n", "\n"), fraction)


def _compressed_size(start: _Start) -> float:
    fastest = [{"id": lzma.FILTER_LZMA2, "preset": 0}]
    compressed = lzma.compress(start.text.encode(), lzma.FORMAT_RAW, filters=fastest)
    return len(compressed) / start.fraction


def _evidence_against(one: str, other: str) -> str | None:
    """Each test says True, False, or None if it cannot tell. One that agrees is enough."""
    verdicts = {
        "the long lines are in other places": _lengths_agree(one, other, r"\n"),
        "the long paragraphs are in other places": _lengths_agree(one, other, r"\n\s*\n"),
        "the numbers differ": _numbers_agree(one, other),
    }
    if any(verdicts.values()):
        return None
    return next((text for text, verdict in verdicts.items() if verdict is not None), None)


def _lengths_agree(one: str, other: str, divider: str) -> bool | None:
    """A long sentence is long in every language, so the lengths of translations correlate.

    Runs of lengths are compared at many offsets, since a translation may drop or join some lines.
    """
    first, second = (
        np.array([len(unit) for unit in map(str.strip, re.split(divider, text)) if unit])
        for text in (one, other)
    )
    fewer, more = sorted([len(first), len(second)])
    if fewer < _FEWEST_LENGTHS or more > 1.1 * fewer or _are_even(first) or _are_even(second):
        return None
    width = min(fewer - (more - fewer), _RUN_LENGTH)
    runs, rivals = (_standardised_runs(each[:_MOST_LENGTHS], width) for each in (first, second))
    best_correlations = (runs[::5] @ rivals.T).max(axis=1) / width
    return bool(np.percentile(best_correlations, 75) >= _LEAST_CORRELATION)


def _are_even(lengths: NDArray[np.int64]) -> bool:
    """Lines that were wrapped to a width say nothing of the content."""
    longish, longest = np.percentile(lengths, [90, 98])
    return bool(longest < 1.15 * longish)


def _standardised_runs(lengths: NDArray[np.int64], width: int) -> NDArray[np.float64]:
    runs = np.lib.stride_tricks.sliding_window_view(np.log(lengths), width)
    centred = runs - runs.mean(axis=1, keepdims=True)
    return np.asarray(centred / centred.std(axis=1, keepdims=True).clip(1e-9))


def _numbers_agree(one: str, other: str) -> bool | None:
    """Translators keep most numbers, though perhaps in other digits. Small ones are spelled out."""
    first, second = (Counter(map(int, re.findall(r"\d{2,9}", text))) for text in (one, other))
    if min(len(first), len(second)) < _FEWEST_NUMBERS:
        return None
    shared = (first & second).total() / min(first.total(), second.total())
    return True if shared >= _SURELY_SHARED else False if shared < _LEAST_SHARED else None


def _blocks(corpus: Corpus) -> Iterator[Block]:
    return (block for part in corpus.parts() for block in part.read())
