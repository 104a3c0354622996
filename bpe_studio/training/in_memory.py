"""Counting what a program hands over: texts, or pieces with their counts."""

from collections.abc import Iterable, Iterator, Mapping, Sized

import numpy as np

from bpe_studio import limits
from bpe_studio.batch import Batch, in_batches, utf8
from bpe_studio.errors import BpeError, whole_number
from bpe_studio.splitting.chunker import Chunker
from bpe_studio.training.counting import Counting, Stream, Work, check_total, count_streams
from bpe_studio.training.options import Plan


def count_texts(texts: Iterable[str], plan: Plan) -> Counting:
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise BpeError("texts must be a list of documents; put a single text in a list")
    pipeline = plan.splitting.pipeline()

    def checked() -> Iterator[str]:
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
    return count_streams([], total, plan.threads, feed=stream())


def count_given(given: Mapping[str, int], plan: Plan) -> Counting:
    if not isinstance(given, Mapping):
        raise BpeError(f"counts must map each piece to its count, not be {type(given).__name__}")
    pieces, counts = [], []
    for piece, count in given.items():
        if type(count) is not int or not 0 <= count <= limits.HIGHEST_COUNT:
            what = f"the count of {piece!r:.40}"
            count = whole_number(what, count, least=0, most=limits.HIGHEST_COUNT)
        if (spelled := utf8(piece)) and count:
            pieces.append(spelled)
            counts.append(count)
    size = sum(len(piece) * count for piece, count in zip(pieces, counts, strict=True))
    check_total(size if plan.recipe.marker else size - sum(counts))
    scanner = plan.splitting.scanner_for_pieces()
    work = Work(Batch.of(pieces), scanner, size, np.array(counts, np.int64), len(counts))
    return count_streams([iter([work])], len(counts), 1)
