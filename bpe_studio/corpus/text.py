"""Plain text: a file is one document."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from bpe_studio.batch import Batch
from bpe_studio.corpus.blocks import BLOCK_BYTES, Block
from bpe_studio.corpus.decoding import CONTROL_HEAD_BYTES, CONTROLS, HEAD_BYTES, MARKS
from bpe_studio.corpus.fields import FieldChoice
from bpe_studio.corpus.files import File, is_lfs_pointer, unreadable
from bpe_studio.corpus.stream import Stream

SMALL_FILE_BYTES = BLOCK_BYTES // 2

_FILES_PER_BLOCK = 512
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def read_text(stream: Stream, _: FieldChoice) -> Iterator[Block]:
    batches = chain.from_iterable(map(stream.batches, stream.spans))
    batch = next(batches, Batch.whole(b""))
    # Reading ahead pushes the batch out of the processor's cache, which made counting 3% slower.
    # So that is done only where the file's size does not tell whether more will come.
    while stream.is_plain_utf8 and stream.stored.tell() < stream.spans[-1].stop:
        yield Block(batch, continues=True)
        batch = next(batches)
    for following in batches:
        yield Block(batch, continues=True)
        batch = following
    yield Block(batch)


def read_small_texts(
    files: Iterable[File], read_in_full: Callable[[File], Iterator[Block]]
) -> Iterator[Block]:
    """Many small UTF-8 files, at three system calls each. Unusual ones go to `read_in_full`."""
    texts: list[bytes] = []
    size = 0
    for file in files:
        text = _plain_contents(file)
        if text is not None:
            texts.append(text)
            size += file.size
        if texts and (text is None or size >= BLOCK_BYTES or len(texts) == _FILES_PER_BLOCK):
            yield Block(Batch.of(texts), stored_bytes=size)
            texts, size = [], 0
        if text is None:
            yield from read_in_full(file)
    if texts:
        yield Block(Batch.of(texts), stored_bytes=size)


def _plain_contents(file: File) -> bytes | None:
    """None if the file has a byte-order mark, may not be text, or has changed in size."""
    try:
        descriptor = os.open(file.path, _READ_ONLY)
        try:
            data = os.read(descriptor, file.size + 1)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise unreadable(file.path, error) from None
    if len(data) != file.size or data.startswith(MARKS) or data.find(0, 0, HEAD_BYTES) >= 0:
        return None
    head = data[:CONTROL_HEAD_BYTES]
    has_controls = len(head.translate(None, CONTROLS)) < len(head)
    return None if has_controls or is_lfs_pointer(head) else data
