"""Texts that say the same in several languages."""

import lzma
from collections.abc import Mapping
from itertools import islice

from bpe_studio.corpus import Corpus
from bpe_studio.errors import BpeError

_MOST_CONTENT_RATIO = 2.5
_BLOCKS_LOOKED_AT = 8


def check_parallel(texts: Mapping[str, Corpus]) -> None:
    """Refuses texts, by language, that are empty or plainly do not say the same.

    Translations differ fourfold in bytes, but compress to about the same size in any script.
    """
    content = {language: _content(corpus) for language, corpus in texts.items()}
    least, most = min(content, key=content.__getitem__), max(content, key=content.__getitem__)
    if content[most] > _MOST_CONTENT_RATIO * content[least]:
        raise BpeError(
            f"the parallel texts cannot say the same: {texts[most].path} holds "
            f"{content[most] / content[least]:.1f} times as much as {texts[least].path}"
        )


def _content(corpus: Corpus) -> float:
    """About how many bytes the text compresses to."""
    blocks = list(islice((b for part in corpus.parts() for b in part.read()), _BLOCKS_LOOKED_AT))
    start = b"\n".join(text for block in blocks for text in block.batch.segments())
    if not start.strip():
        raise BpeError(f"the parallel text {corpus.path} is empty")
    fastest = [{"id": lzma.FILTER_LZMA2, "preset": 0}]
    size = len(lzma.compress(start, lzma.FORMAT_RAW, filters=fastest))
    return size * corpus.stored_bytes / max(sum(block.stored_bytes for block in blocks), 1)
