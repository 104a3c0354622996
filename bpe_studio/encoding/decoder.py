"""From IDs to text."""

import operator
import struct
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpe_studio.errors import BpeError
from bpe_studio.kernels.arrays import PADDING, Bytes, UInt32s, read_only
from bpe_studio.kernels.decode import ABSENT, Spellings, decode_ids, decoded_size
from bpe_studio.model import Model
from bpe_studio.parallel import in_order

_CHUNK_IDS = 1 << 18
_MOST_ID = np.iinfo(np.uint32).max


class Decoder:
    def __init__(self, model: Model, specials: bool) -> None:
        texts = list(model.tokens)
        for token in model.added_tokens:
            if token.special and not specials:
                texts[token.id] = "\ufffd".encode() if token.id == model.unknown_id else b""
            elif model.is_literal(token.id):
                texts[token.id] = token.text.encode()
        lengths = np.array([ABSENT if text is None else len(text) for text in texts], np.int32)
        starts = np.cumsum(lengths.clip(0), dtype=np.int32) - lengths.clip(0)
        data = np.frombuffer(b"".join([*filter(None, texts), bytes(PADDING)]), np.uint8)
        self._spellings = Spellings(data, np.column_stack([starts, lengths]).ravel())
        self._strips = model.recipe.marker is not None

    def decode(self, ids: Iterable[int] | NDArray[Any]) -> memoryview:
        array = _as_array(ids)
        chunks = [array[start : start + _CHUNK_IDS] for start in range(0, len(array), _CHUNK_IDS)]
        spread = (lambda work, items: in_order(work, items, None)) if len(chunks) > 1 else map
        bounds = list(accumulate(spread(self._size, chunks), initial=0))
        out: Bytes = np.empty(bounds[-1], np.uint8)

        def write(index: int) -> None:
            decode_ids(self._spellings, _wide(chunks[index]), out, bounds[index], bounds[index + 1])

        list(spread(write, range(len(chunks))))
        return memoryview(out.tobytes().rstrip(b" ") if self._strips else out.data)

    def _size(self, ids: NDArray[Any]) -> int:
        fits = ids.dtype.kind == "u" and ids.itemsize <= 4
        size = decoded_size(self._spellings, _wide(ids if fits else _clipped(ids)))
        if size < 0:
            raise _unknown(ids[~size])
        return size


def _wide(ids: NDArray[Any]) -> UInt32s:
    return read_only(np.ascontiguousarray(ids, np.uint32))


def _clipped(ids: NDArray[Any]) -> NDArray[Any]:
    """With what would wrap around, negative IDs too, made plainly too large."""
    return np.minimum(ids.astype(np.uint64), _MOST_ID)


def _unknown(token_id: object) -> BpeError:
    return BpeError(f"ID {token_id} is not in the vocabulary")


def _as_array(ids: Iterable[int] | NDArray[Any]) -> NDArray[Any]:
    if isinstance(ids, np.ndarray) and ids.dtype.kind in "iu" and ids.ndim == 1:
        return ids
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        raise BpeError(f"IDs must be a sequence of whole numbers, not {type(ids).__name__}")
    values = ids if isinstance(ids, list | tuple) else list(ids)
    try:  # Several times as fast as NumPy's conversion.
        return np.frombuffer(struct.Struct(f"={len(values)}I").pack(*values), np.uint32)
    except (struct.error, TypeError, OverflowError):
        for value in values:
            try:
                if not 0 <= operator.index(value) <= _MOST_ID:
                    raise _unknown(value) from None
            except TypeError:
                raise BpeError(f"an ID must be a whole number, not {value!r:.40}") from None
        raise
