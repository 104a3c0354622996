"""A textbook's corpus: each line gives a word, and how many documents consist of just that word.

low 5
lowest 2
"""

import re
from collections.abc import Iterator

from bpe_studio.batch import Batch
from bpe_studio.corpus.blocks import BLOCK_BYTES, Block, gathered
from bpe_studio.corpus.fields import FieldChoice, quoted
from bpe_studio.corpus.stream import Stream
from bpe_studio.errors import BpeError
from bpe_studio.limits import MIB

_COUNT = re.compile(r"[0-9]{1,18}")
_MOST_LISTED_BYTES = 16 * MIB
_MOST_REPEATED_BYTES = 1024 * MIB
_MOST_IN_A_BLOCK = 1 << 16
_ADVICE = "for a large corpus, use train_from_counts"


def read_word_counts(stream: Stream, _: FieldChoice) -> Iterator[Block]:
    return gathered(_repeated(_entries(stream)))


def _entries(stream: Stream) -> list[tuple[bytes, int]]:
    path, text = stream.file.path, bytearray()
    for chunk in stream.chunks(stream.whole):
        text += chunk
        if len(text) > _MOST_LISTED_BYTES:
            raise BpeError(f"{path} is over {_MOST_LISTED_BYTES // MIB} MiB: {_ADVICE}")
    stream.check_text()
    entries = []
    for number, stored in enumerate(text.splitlines(), 1):
        if line := stored.decode().strip():
            *word, count = line.rsplit(maxsplit=1)
            if not word or not _COUNT.fullmatch(count):
                raise BpeError(
                    f"{path}, line {number}: {quoted(line)} is not a word and then its count, "
                    "as in 'low 5'"
                )
            entries.append((word[0].encode(), int(count)))
    if sum(len(word) * count for word, count in entries) > _MOST_REPEATED_BYTES:
        raise BpeError(f"{path} stands for over {_MOST_REPEATED_BYTES // MIB:,} MiB: {_ADVICE}")
    return entries


def _repeated(entries: list[tuple[bytes, int]]) -> Iterator[Block]:
    for word, count in entries:
        step = min(max(1, BLOCK_BYTES // len(word)), _MOST_IN_A_BLOCK)
        for done in range(0, count, step):
            yield Block(Batch.of([word] * min(step, count - done)))
