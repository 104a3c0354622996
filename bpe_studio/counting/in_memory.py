"""Counting what a program hands over: texts, or pieces with their counts."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized

import numpy as np

from bpe_studio import limits
from bpe_studio.batch import Batch, in_batches, utf8
from bpe_studio.counting.counts import Counted, check_total, require_text
from bpe_studio.counting.threads import Countable, Stream, count_streams
from bpe_studio.errors import BpeError, whole_number
from bpe_studio.plan import Plan
from bpe_studio.progress import Steps
from bpe_studio.splitting.chunker import Chunker
from bpe_studio.splitting.normalizing import normalize


def count_texts(
    texts: Iterable[str], plan: Plan, on_text: Callable[[str], object] | None = None
) -> Steps[Counted]:
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise BpeError("texts must be a list of documents; put a single text in a list")
    pipeline = plan.piece_rules.pipeline()

    def checked() -> Iterator[str]:
        for text in texts:
            if not isinstance(text, str):
                raise BpeError(f"each text must be a str, not {type(text).__name__}")
            if on_text:
                on_text(text)
            yield text

    def stream() -> Stream:
        chunker = Chunker(pipeline)
        for batch, continues in in_batches(checked()):
            chunk = chunker.feed(batch, continues)
            text, finished = chunk.text, len(chunk.original.starts) - chunk.continues
            yield Countable(text, chunk.scanner, text.text_bytes, done=finished)

    total = len(texts) if isinstance(texts, Sized) else 0
    [counted] = yield from count_streams([], total, plan.threads, feed=stream())
    return require_text(counted, plan)


def count_given(given: Mapping[str, int], plan: Plan) -> Steps[Counted]:
    if not isinstance(given, Mapping):
        raise BpeError(f"counts must map each piece to its count, not be {type(given).__name__}")
    if plan.phrase_tokens:
        raise BpeError("phrase_tokens needs text, and counts of pieces are not enough")
    pieces, counts, forms = [], [], plan.start.conventions.normalizers
    for piece, count in given.items():
        if type(count) is not int or not 0 <= count <= limits.HIGHEST_COUNT:
            what = f"the count of {piece!r:.40}"
            count = whole_number(what, count, least=0, most=limits.HIGHEST_COUNT)
        if count and (spelled := normalize(utf8(piece).decode(), forms).encode()):
            pieces.append(spelled)
            counts.append(count)
    size = sum(len(piece) * count for piece, count in zip(pieces, counts, strict=True))
    pairs = size + (len(plan.recipe.spacing.marker) - 1) * sum(counts)
    check_total(pairs)
    scanner = plan.piece_rules.scanner_for_pieces()
    weights = np.array(counts, np.int64)
    everything = Countable(Batch.of(pieces), scanner, size, weights=weights, done=len(counts))
    [counted] = yield from count_streams([iter([everything])], len(counts), 1)
    return require_text(counted, plan)
