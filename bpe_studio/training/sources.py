"""What can be trained on, each turned into counts: files, texts, or counts already made."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from fractions import Fraction
from numbers import Real
from pathlib import Path

import numpy as np

from bpe_studio import limits
from bpe_studio.batch import Batch, in_batches, utf8
from bpe_studio.corpus import ReadOptions, open_corpus
from bpe_studio.errors import BpeError, whole_number
from bpe_studio.progress import Progress
from bpe_studio.splitting.automata import compile_split
from bpe_studio.splitting.chunker import Chunker
from bpe_studio.splitting.splits import UNSPLIT
from bpe_studio.training.counting import (
    Counted,
    Counting,
    Stream,
    Work,
    check_total,
    count_streams,
    read_part,
)
from bpe_studio.training.options import Plan

_FINEST_WEIGHT = 1_000_000


@dataclass(frozen=True)
class Source:
    path: Path
    options: ReadOptions = field(default_factory=ReadOptions)
    weight: float = 1


class CountCache:
    """The last counts made, which serve again until a file or a counting setting changes."""

    def __init__(self) -> None:
        self.key: Hashable = None
        self.counted: Counted | None = None


def whole_weights(sources: Sequence[Source]) -> tuple[list[int], int]:
    """The weights as whole numbers, and what they were multiplied by to make them so."""
    for source in sources:
        weight = source.weight
        is_number = isinstance(weight, Real) and not isinstance(weight, bool)
        if not is_number or not (weight == 0 or 1 / _FINEST_WEIGHT <= weight <= 1e12):
            raise BpeError(
                f"weights: {source.path} needs 0, or a number from 0.000001 to 10^12, not {weight!r}"
            )
    fractions = [Fraction(float(s.weight)).limit_denominator(_FINEST_WEIGHT) for s in sources]
    scale = min(math.lcm(*(fraction.denominator for fraction in fractions)), _FINEST_WEIGHT)
    return [round(fraction * scale) for fraction in fractions], scale


def count_sources(
    sources: Sequence[Source], plan: Plan, cache: CountCache | None = None
) -> Counting:
    if not sources:
        raise BpeError("there is no text to train on: add a file or a folder")
    weights, scale = whole_weights(sources)
    yield Progress("counting", 0, 0)
    corpora = [open_corpus(source.path, source.options) for source in sources]
    key = (plan.splitting, scale, *zip((c.fingerprint for c in corpora), weights, strict=True))
    if cache is not None:
        if cache.counted is not None and cache.key == key:
            return cache.counted
        cache.counted = None
    pipeline = plan.splitting.pipeline()
    parts = [
        (part, weight)
        for corpus, weight in zip(corpora, weights, strict=True)
        if weight
        for part in corpus.parts(pipeline.last_cut)
    ]
    streams = (read_part(part, pipeline, weight) for part, weight in parts)
    total = sum(part.stored_bytes for part, _ in parts)
    counts, skipped = yield from count_streams(streams, total, plan.threads, scale)
    check_total(counts.text_bytes)
    counted = Counted(counts, sum((corpus.skipped for corpus in corpora), skipped))
    if cache is not None:
        cache.key, cache.counted = key, counted
    return counted


def count_texts(texts: Iterable[str], plan: Plan) -> Counting:
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise BpeError("texts must be a list of documents; put a single text in a list")
    pipeline = plan.splitting.pipeline()

    def checked() -> Iterable[str]:
        for text in texts:
            if not isinstance(text, str):
                raise BpeError(f"each text must be a str, not {type(text).__name__}")
            yield text

    def stream() -> Stream:
        chunker = Chunker(pipeline)
        for batch, continues in in_batches(checked()):
            chunk = chunker.feed(batch, continues)
            text, finished = chunk.prepared.text, len(chunk.batch.starts) - chunk.continues
            yield Work(text, pipeline.scanner, text.text_bytes, done=finished)

    total = len(texts) if isinstance(texts, Sized) else 0
    return (yield from count_streams([stream()], total, plan.threads))


def count_given(given: Mapping[str, int], plan: Plan) -> Counting:
    """Pieces are taken whole, but for a recipe with a marker, whose words hold no spaces."""
    if not isinstance(given, Mapping):
        raise BpeError(f"counts must map each piece to its count, not be {type(given).__name__}")
    pieces, counts = [], []
    for piece, count in given.items():
        if type(count) is not int or not 0 <= count <= limits.HIGHEST_COUNT:
            count = whole_number(
                f"the count of {piece!r:.40}", count, least=0, most=limits.HIGHEST_COUNT
            )
        if (spelled := utf8(piece)) and count:
            pieces.append(spelled)
            counts.append(count)
    size = sum(len(piece) * count for piece, count in zip(pieces, counts, strict=True))
    check_total(size if plan.recipe.marker else size - sum(counts))
    scanner = compile_split(plan.recipe.split if plan.recipe.marker else UNSPLIT)

    def stream() -> Stream:
        yield Work(Batch.of(pieces), scanner, size, np.array(counts, np.int64), len(counts))

    return (yield from count_streams([stream()], len(counts), 1))
