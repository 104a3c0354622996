"""Text and token IDs on their way in and out, through files or standard input and output."""

import json
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from bpe_studio.cli import terminal
from bpe_studio.corpus import decode_stream, open_as_text
from bpe_studio.encoding import streaming
from bpe_studio.encoding.streaming import EncodedChunk
from bpe_studio.errors import BpeError
from bpe_studio.id_text import Ids, id_parts, parse_ids
from bpe_studio.limits import MIB
from bpe_studio.outputs import check_output_file, whole_file
from bpe_studio.progress import OnProgress, Progress
from bpe_studio.source import Source
from bpe_studio.tokenizer import Tokenizer

_STANDARD_INPUT = Path("-")
_STANDARD_INPUT_DESCRIPTOR, _STANDARD_OUTPUT_DESCRIPTOR = 0, 1
_NPY_MAGIC = np.lib.format.MAGIC_PREFIX
_CHUNKS_SPELLED_AT_ONCE = 16
_MOST_DIGITS = 100


def opened_output(output: Path | None, read: Path) -> AbstractContextManager[Any]:
    """Gives something with a `write` method: the file, or else the module `terminal`."""
    inputs = [_STANDARD_INPUT_DESCRIPTOR if read == _STANDARD_INPUT else read]
    if output is not None:
        return whole_file(output, inputs=inputs)
    # With `< file >> file`, the command would read its own output for ever.
    check_output_file(_STANDARD_OUTPUT_DESCRIPTOR, inputs=inputs)
    return nullcontext(terminal)


@contextmanager
def _opened(source: Source) -> Iterator[BinaryIO]:
    path = source.path or _STANDARD_INPUT
    try:
        with nullcontext(sys.stdin.buffer) if path == _STANDARD_INPUT else path.open("rb") as file:
            yield file
    except OSError as error:  # Or the output's `whole_file` would report it as its own.
        raise BpeError(f"cannot read {_name(source)}: {error.strerror}") from None


def _name(source: Source) -> str:
    return "standard input" if source.path == _STANDARD_INPUT else str(source.path)


def _texts(file: BinaryIO, source: Source, head: bytes = b"") -> Iterator[str]:
    parts = chain([head + file.read(MIB)], iter(partial(file.read, MIB), b""))
    return decode_stream(parts, source, _name(source))


def _is_stored(source: Source) -> bool:
    """Whether this is a file on disk, which may be compressed, and not a stream."""
    return bool(source.path and source.path != _STANDARD_INPUT and source.path.is_file())


def read_text(source: Source) -> str:
    if not _is_stored(source):
        with _opened(source) as file:
            return "".join(_texts(file, source))
    [part] = open_as_text(source).parts()
    try:
        return b"".join(text for block in part.read() for text in block.batch.segments()).decode()
    except UnicodeDecodeError:
        part.explain_bad_text()


def encoded(
    tokenizer: Tokenizer, source: Source, progress: OnProgress, **how: Any
) -> Generator[EncodedChunk, None, None]:
    if _is_stored(source):
        corpus = open_as_text(source)
        for chunk in streaming.encode_corpus(tokenizer.encoder, corpus, **how):
            yield chunk
            progress(Progress("encoding", chunk.done, corpus.stored_bytes))
    else:
        with _opened(source) as file:
            yield from streaming.encode_stream(tokenizer.encoder, _texts(file, source), **how)


def write_array(file: BinaryIO, chunks: Iterable[EncodedChunk], dtype: np.dtype[Any]) -> int:
    streaming.write_npy_header(file, dtype, 0)
    count = sum(file.write(chunk.ids.data) for chunk in chunks) // dtype.itemsize
    streaming.write_npy_header(file, dtype, count)
    return count


def write_ids(file: BinaryIO, chunks: Iterable[EncodedChunk]) -> int:
    count, arrays = 0, (chunk.ids for chunk in chunks if len(chunk.ids))
    # Spelling is faster for many IDs at once.
    while several := list(islice(arrays, _CHUNKS_SPELLED_AT_ONCE)):
        for part in chain([b" "] if count else [], id_parts(np.concatenate(several))):
            file.write(part)
        count += sum(map(len, several))
    file.write(b"\n")
    return count


def write_names(
    file: BinaryIO, chunks: Iterable[EncodedChunk], tokenizer: Tokenizer, specials: bool
) -> int:
    model, count = tokenizer.model, 0
    # Byte-level names hold no spaces, so there a quotation mark cannot be taken for quoting.
    has_spaces = model.recipe.naming.may_hold_spaces

    @cache
    def quoted(name: str) -> str:
        is_unclear = " " in name or not name.isprintable() or (has_spaces and name.startswith('"'))
        return json.dumps(name, ensure_ascii=False) if is_unclear else name

    for chunk in filter(lambda chunk: len(chunk.ids), chunks):
        names = [model.names[id_] for id_ in chunk.ids.tolist()]
        if model.unknown_id is not None and model.unknown_id in chunk.ids:
            places = np.flatnonzero(chunk.ids == model.unknown_id).tolist()
            for place, name in zip(
                places, _unknown_names(chunk, tokenizer, specials), strict=False
            ):
                names[place] = name
        file.write(((" " if count else "") + " ".join(map(quoted, names))).encode(errors="replace"))
        count += len(names)
    file.write(b"\n")
    return count


def _unknown_names(chunk: EncodedChunk, tokenizer: Tokenizer, specials: bool) -> list[str]:
    """A character that the model never saw is named as itself, which only the text can tell.

    The other names are not taken from here, since a chunk that is encoded alone may gain a space.
    """
    text = chunk.text.segments()[0].decode()
    ids = tokenizer.encode(text, specials=specials)
    names = tokenizer.tokenize(text, specials=specials)
    return [name for id_, name in zip(ids, names, strict=True) if id_ == tokenizer.model.unknown_id]


def read_ids(source: Source) -> Iterator[Ids]:
    """From a .npy array, or from numbers between spaces, commas or brackets."""
    with _opened(source) as file:
        if (head := file.read(len(_NPY_MAGIC))) == _NPY_MAGIC:
            yield from _read_array(file, _name(source))
            return
        text = ""
        for part in filter(None, _texts(file, source, head)):
            # The number at the end of the text so far may go on in this part, so it waits.
            cut = len(text.rstrip("0123456789"))
            if not cut and len(text) > _MOST_DIGITS:
                cut = len(text)  # It is too long for an ID, and parsing it says so.
            yield parse_ids(text[:cut], _name(source))
            text = text[cut:] + part
        yield parse_ids(text, _name(source))


def _read_array(file: BinaryIO, name: str) -> Iterator[Ids]:
    npy = np.lib.format
    read_header = (
        npy.read_array_header_1_0 if file.read(2) == b"\1\0" else npy.read_array_header_2_0
    )
    try:
        shape, _, dtype = read_header(file)
    except Exception as error:  # NumPy parses the header as Python, which fails in many ways.
        raise BpeError(f"{name} is not a readable .npy file: {error}") from None
    lengths = [length for length in shape if length != 1] or [1]
    if dtype.kind not in "iu" or len(lengths) > 1:
        raise BpeError(f"{name} must hold one row of integers, not {dtype} in {shape}")
    for start in range(0, lengths[0], MIB):
        size = min(lengths[0] - start, MIB) * dtype.itemsize
        if len(data := file.read(size)) < size:
            raise BpeError(f"{name} is not a readable .npy file: it is cut short")
        yield np.frombuffer(data, dtype).astype(dtype.newbyteorder("="))
