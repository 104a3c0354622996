"""Encoding files and long texts a chunk at a time, on all cores."""

from collections.abc import Generator, Iterable, Iterator
from itertools import chain, pairwise
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import Batch, in_batches, utf8
from bpe_studio.corpus import Corpus, Part, Tally
from bpe_studio.encoding.encoder import Encoder
from bpe_studio.kernels.arrays import Int64s, grown
from bpe_studio.kernels.utf8 import count_dropped
from bpe_studio.machine import free_memory
from bpe_studio.parallel import in_order
from bpe_studio.progress import Skipped
from bpe_studio.splitting.chunker import Chunker
from bpe_studio.splitting.pipeline import Chunk, Pipeline


class EncodedChunk(NamedTuple):
    text: Batch
    ids: NDArray[Any]
    token_ends: Int64s
    """For each segment of `text`, where its IDs end."""
    dropped_bytes: int
    """Bytes left out because a published vocabulary has no token for them."""
    continues: bool
    """Whether the last segment goes on in the next chunk that has segments."""
    done: int
    """The corpus's stored bytes read so far."""
    skipped: Skipped
    """What turned out to be skipped since the chunk before."""
    fields: tuple[str, ...]
    """Where the text of the corpus's records has been taken from so far."""


class _Job(NamedTuple):
    chunk: Chunk
    part: Part | None = None
    done: int = 0
    skipped: Skipped = Skipped()
    fields: tuple[str, ...] = ()


def encode_corpus(
    encoder: Encoder, corpus: Corpus, *, specials: bool = False, threads: int | None = None
) -> Generator[EncodedChunk, None, None]:
    pipeline = encoder.pipeline(specials)
    encoder.expect(corpus.stored_bytes, threads)

    def jobs() -> Iterator[_Job]:
        done, read = 0, Tally()
        for part in corpus.parts():
            chunker = Chunker(pipeline)
            for block in part.read():
                done, read = done + block.stored_bytes, read + block.tally
                chunk = chunker.feed(block.batch, block.continues)
                yield _Job(chunk, part, done, block.skipped, read.fields)

    return in_order(lambda job: _encode(encoder, pipeline, job), jobs(), threads)


def encode_documents(
    encoder: Encoder,
    documents: Iterable[str | bytes],
    *,
    specials: bool,
    threads: int | None = None,
) -> Generator[EncodedChunk, None, None]:
    pipeline = encoder.pipeline(specials)
    chunker = Chunker(pipeline)
    jobs = (_Job(chunker.feed(*batch)) for batch in in_batches(documents))
    return in_order(lambda job: _encode(encoder, pipeline, job), jobs, threads)


def encode_stream(
    encoder: Encoder, parts: Iterable[str], *, specials: bool, threads: int | None = None
) -> Generator[EncodedChunk, None, None]:
    """Encodes one document that comes a part at a time."""
    pipeline = encoder.pipeline(specials)
    chunker = Chunker(pipeline)
    batches = chain(((Batch.whole(utf8(part)), True) for part in parts), [(Batch.of([]), False)])
    jobs = (_Job(chunker.feed(*batch)) for batch in batches)
    return in_order(lambda job: _encode(encoder, pipeline, job), jobs, threads)


def encode_checked(
    encoder: Encoder, pipeline: Pipeline, chunk: Chunk, part: Part | None
) -> tuple[NDArray[Any], Int64s]:
    """The IDs, and where each document's end. Refuses invalid UTF-8 that came from `part`."""
    ids, token_ends, is_valid = encoder.encode_chunk(chunk, pipeline)
    # `longest-match` is defined on bytes, so any file will do for it.
    if not is_valid and part and not encoder.model.is_longest_match:
        part.explain_bad_text()
    return ids, token_ends


def _encode(encoder: Encoder, pipeline: Pipeline, job: _Job) -> EncodedChunk:
    chunk = job.chunk
    ids, token_ends = encode_checked(encoder, pipeline, chunk, job.part)
    alphabet = encoder.rules.alphabet
    dropped = count_dropped(chunk.text.for_kernels(), alphabet) if encoder.drops_text else 0
    return EncodedChunk(
        chunk.original, ids, token_ends, dropped, chunk.continues, job.done, job.skipped, job.fields
    )


def by_document(chunks: Iterable[EncodedChunk]) -> list[NDArray[Any]]:
    arrays: list[NDArray[Any]] = []
    begun: list[NDArray[Any]] = []
    for chunk in chunks:
        ids = chunk.ids
        parts = [ids[start:end] for start, end in pairwise([0, *chunk.token_ends.tolist()])]
        unfinished = [parts.pop()] if chunk.continues else []
        if begun and parts:
            parts[0], begun = np.concatenate([*begun, parts[0]]), []
        arrays += parts
        begun += unfinished
    return arrays


def write_npy_header(file: BinaryIO, dtype: np.dtype[Any], count: int) -> None:
    """NumPy pads the header, so it can be written again once the count is known."""
    file.seek(0)
    header = {"descr": dtype.str, "fortran_order": False, "shape": (count,)}
    np.lib.format.write_array_header_1_0(file, header)


def joined_ids(chunks: Iterable[NDArray[Any]], dtype: np.dtype[Any], expected: int) -> NDArray[Any]:
    """One array of all the IDs, each written once. Untouched room costs nothing."""
    ids, count = np.empty(min(expected, free_memory() // 2 // dtype.itemsize), dtype), 0
    for chunk in chunks:
        ids = grown(ids, count + len(chunk), keep=count)
        ids[count : count + len(chunk)] = chunk
        count += len(chunk)
    ids.resize(count, refcheck=False)
    return ids
