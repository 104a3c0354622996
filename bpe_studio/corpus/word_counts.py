"""A textbook's corpus: each line gives a word, and how many documents consist of just that word.

low 5
lowest 2
"""

import re
from collections.abc import Iterator, Mapping

from bpe_studio.batch import Batch
from bpe_studio.corpus.blocks import BLOCK_BYTES, Block, gathered
from bpe_studio.corpus.fields import FieldChoice, quoted
from bpe_studio.corpus.stream import Stream
from bpe_studio.errors import BpeError
from bpe_studio.limits import MIB

_COUNT = "([0-9]{1,18})"
_PUNCTUATED = [re.compile(rf"([^\s{mark}]+)\s*{mark}\s*{_COUNT}") for mark in ":,;"]
_SPACED = re.compile(rf"(\S+)\s+{_COUNT}")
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
    stripped = (line.decode().strip() for line in text.splitlines())
    entries = _parsed({number: line for number, line in enumerate(stripped, 1) if line}, path)
    if sum(len(word) * count for word, count in entries) > _MOST_REPEATED_BYTES:
        raise BpeError(f"{path} stands for over {_MOST_REPEATED_BYTES // MIB:,} MiB: {_ADVICE}")
    return entries


def _parsed(lines: Mapping[int, str], path: str) -> list[tuple[bytes, int]]:
    """A colon or a comma is a separator only if every line has it, since it may end a word."""
    form = next((one for one in _PUNCTUATED if all(map(one.fullmatch, lines.values()))), _SPACED)
    entries = []
    for number, line in lines.items():
        if not (found := form.fullmatch(line)):
            raise BpeError(
                f"{path}, line {number}: {quoted(line)} is not a word and then its count, "
                "as in 'low 5'"
            )
        entries.append((found[1].encode(), int(found[2])))
    counts = [count for _, count in entries]
    if counts[2:] and entries[-1][0].lower() == b"total" and counts[-1] == sum(counts[:-1]):
        raise BpeError(f"{path}, line {max(lines)}: this is the total, not a word: remove it")
    return entries


def _repeated(entries: list[tuple[bytes, int]]) -> Iterator[Block]:
    for word, count in entries:
        step = min(max(1, BLOCK_BYTES // len(word)), _MOST_IN_A_BLOCK)
        for done in range(0, count, step):
            yield Block(Batch.of([word] * min(step, count - done)))
