"""Texts that say the same in several languages."""

import codecs
import lzma
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from bpe_studio.corpus import Corpus, open_corpus
from bpe_studio.corpus.blocks import Block
from bpe_studio.errors import BpeError
from bpe_studio.source import Source

_MOST_CONTENT_RATIO = 2.5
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


def text_bytes(corpus: Corpus) -> int:
    return sum(block.tally.text_bytes for block in _blocks(corpus))


def _content(corpus: Corpus) -> float:
    """About how many bytes the text compresses to."""
    blocks = list(islice(_blocks(corpus), _BLOCKS_LOOKED_AT))
    start = b"\n".join(text for block in blocks for text in block.batch.segments())
    if not start.strip():
        raise BpeError(f"the parallel text {corpus.path} is empty")
    fastest = [{"id": lzma.FILTER_LZMA2, "preset": 0}]
    size = len(lzma.compress(start, lzma.FORMAT_RAW, filters=fastest))
    return size * corpus.stored_bytes / max(sum(block.stored_bytes for block in blocks), 1)


def _blocks(corpus: Corpus) -> Iterator[Block]:
    return (block for part in corpus.parts() for block in part.read())
