"""A quick look at the start of a corpus."""

from dataclasses import dataclass

from bpe_studio.corpus.blocks import Skipped
from bpe_studio.corpus.corpus import Corpus


@dataclass(frozen=True)
class Preview:
    format: str
    files: int
    encoding: str
    fields: tuple[str, ...]
    field: str | None
    documents: tuple[str, ...]
    skipped: Skipped
    problem: str | None


def preview(corpus: Corpus, *, documents: int = 5, characters: int = 2000) -> Preview:
    texts = [
        segment[: 4 * characters].decode(errors="replace")[:characters]
        for part in corpus.parts()[:documents]
        for segment in next(part.read()).batch.segments()
    ]
    encoding = corpus.options.encoding
    return Preview(
        "Text", len(corpus.files), encoding, (), None, tuple(texts), corpus.skipped, None
    )
