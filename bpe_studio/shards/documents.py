"""A corpus as token IDs in order, with a separator after each document."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.corpus import Block, Part, Tally
from bpe_studio.encoding.encoder import Encoder
from bpe_studio.encoding.streaming import encode_checked
from bpe_studio.kernels.arrays import Int64s
from bpe_studio.kernels.separators import with_separators
from bpe_studio.limits import MIB
from bpe_studio.parallel import in_order
from bpe_studio.progress import Skipped
from bpe_studio.splitting.chunker import Chunker
from bpe_studio.splitting.pipeline import Chunk, Pipeline

PART_BYTES = 4 * MIB
_MOST_BLOCKS_AHEAD = 24
"""A small part that unpacks to more blocks than this is finished like a large one."""


class Documents(NamedTuple):
    """The IDs of one block. Its first document may have begun earlier, and its last may go on."""

    ids: NDArray[Any]
    ends: Int64s
    """The place after each separator."""
    tally: Tally
    stored_bytes: int
    skipped: Skipped


_Unencoded = tuple[Part, Block, Chunk]


class DocumentEncoder:
    def __init__(self, encoder: Encoder, separator: int) -> None:
        self._encoder, self._separator = encoder, separator
        model = encoder.model
        # Only where nothing but its own spelling gives the separator's ID can that end a document.
        self._is_matched = model.is_literal(separator) and separator != model.unknown_id

    def encode(
        self, parts: Iterable[Part], threads: int | None
    ) -> Generator[Documents, None, None]:
        """A small part is read, parsed and encoded by one thread, several parts at once.

        A large one could not wait its turn in memory. This thread reads it, and all encode it.
        """
        with closing(in_order(self._begin, parts, threads)) as begun:
            for encoded, rest in begun:
                with closing(rest):
                    yield from encoded
                    yield from in_order(self._encode, rest, threads)

    def _begin(self, part: Part) -> tuple[list[Documents], Generator[_Unencoded, None, None]]:
        blocks = self._read(part)
        ahead = _MOST_BLOCKS_AHEAD if part.stored_bytes <= 2 * PART_BYTES else 0
        return list(map(self._encode, islice(blocks, ahead))), blocks

    def _read(self, whole: Part) -> Generator[_Unencoded, None, None]:
        for part in _text_apart_from_records(whole):
            chunker = Chunker(self._pipeline(part))
            for block in part.read():
                yield part, block, chunker.feed(block.batch, block.continues)

    def _pipeline(self, part: Part) -> Pipeline:
        return self._encoder.pipeline(frozenset([self._separator]) if self._splits(part) else False)

    def _splits(self, part: Part) -> bool:
        """Whether the separator's spelling ends a document. A record's text is only ever text."""
        return self._is_matched and part.files[0].format == "text"

    def _encode(self, unencoded: _Unencoded) -> Documents:
        part, block, chunk = unencoded
        ids, token_ends = encode_checked(self._encoder, self._pipeline(part), chunk, part)
        finished = token_ends[:-1] if chunk.continues else token_ends
        ids = with_separators(ids, finished, self._separator)
        if self._splits(part):
            ends = np.flatnonzero(ids == self._separator) + 1
        else:
            ends = finished + np.arange(1, len(finished) + 1)
        return Documents(ids, ends, block.tally, block.stored_bytes, block.skipped)


def _text_apart_from_records(part: Part) -> Iterator[Part]:
    for _, files in groupby(part.files, lambda file: file.format == "text"):
        yield replace(part, files=tuple(files))
