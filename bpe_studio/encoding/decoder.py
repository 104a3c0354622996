"""From IDs to text."""

import codecs
import operator
from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import joined
from bpe_studio.errors import BpeError
from bpe_studio.kernels.arrays import PADDING, Bytes, Int32s, read_only
from bpe_studio.kernels.decode import ABSENT, Spellings, decode_ids, decoded_size
from bpe_studio.model import Model
from bpe_studio.parallel import in_order

Ids = Iterable[int] | NDArray[Any]

_CHUNK_IDS = 1 << 17
_MOST_ID = np.iinfo(np.uint32).max


class _Prefixes(NamedTuple):
    """Finds the spaces that a tokenizer of the SentencePiece family has put before its texts."""

    lengths: Int32s
    restarts: NDArray[np.bool_]
    """By ID: whether it is decoded, and the text after it has gained a space too."""

    @classmethod
    def of(cls, model: Model, lengths: Int32s) -> "_Prefixes | None":
        metaspace = model.conventions.metaspace_rules
        if metaspace.prefix == "never":
            return None
        restarts = np.zeros(len(lengths), bool)
        for token in model.added_tokens if metaspace.prefix == "always" else ():
            is_cut_first = not token.normalized or metaspace.style == "metaspace"
            restarts[token.id] = is_cut_first and token.id != model.unknown_id
        return cls(lengths, restarts & (lengths > 0))

    def follows(self, ids: NDArray[Any], at_start: bool) -> bool:
        """Whether a prefix may follow these IDs. An unknown ID is left for `_spell` to report."""
        known = ids[(ids >= 0) & (ids < len(self.lengths))]
        shown = known[self.lengths[known] > 0]
        return bool(self.restarts[shown[-1]]) if len(shown) else at_start

    def removed(self, text: Bytes, ids: NDArray[Any], at_start: bool) -> Bytes:
        restarting = self.restarts.take(ids)
        if not restarting.any():
            return text[int(at_start and text[:1].tobytes() == b" ") :]
        places = np.append(np.zeros(int(at_start), int), np.cumsum(self.lengths[ids])[restarting])
        places = places[places < len(text)]
        return np.delete(text, places[text[places] == ord(" ")])


class Decoder:
    def __init__(self, model: Model, specials: bool) -> None:
        texts = list(model.tokens)
        for token in model.added_tokens:
            if token.special and not specials:
                texts[token.id] = "\ufffd".encode() if token.id == model.unknown_id else b""
            elif model.is_literal(token.id):
                texts[token.id] = model.recipe.spacing.decoded(token)
        lengths = np.array([ABSENT if text is None else len(text) for text in texts], np.int32)
        starts = np.cumsum(lengths.clip(0), dtype=np.int32) - lengths.clip(0)
        data = np.frombuffer(joined([*filter(None, texts), bytes(PADDING)]), np.uint8)
        self._spellings = Spellings(data, np.column_stack([starts, lengths]).ravel())
        self._marker = model.recipe.spacing.marker
        self._prefixes = _Prefixes.of(model, lengths)

    def decode_bytes(self, ids: Ids) -> bytes:
        return b"".join(self._chunks(ids)).rstrip(self._marker)

    def decode_parts(self, parts: Iterable[Ids]) -> Iterator[bytes]:
        """`decode_bytes` for IDs that come a part at a time."""
        held = b""  # Markers that are stripped if nothing follows them.
        for chunk in chain.from_iterable(starmap(self._chunks, self._with_starts(parts))):
            data = held + chunk
            kept = data.rstrip(self._marker)
            held = data[len(kept) :]
            yield kept

    def decode(self, ids: Ids) -> str:
        # A chunk at a time, Python decodes in the cache, while threads prepare the next chunks.
        chunks = self._chunks(ids)
        if isinstance(chunks, list):
            text = str(chunks[0], "utf-8", "replace")
        else:
            text = "".join(codecs.iterdecode(chunks, "utf-8", "replace"))
        return text.rstrip(self._marker.decode())

    def _chunks(self, ids: Ids, at_start: bool = True) -> Iterable[Any]:
        ids = _as_array(ids)
        if len(ids) <= _CHUNK_IDS:
            return [self._spell(ids, at_start)]
        chunks = (ids[start : start + _CHUNK_IDS] for start in range(0, len(ids), _CHUNK_IDS))
        return in_order(lambda both: self._spell(*both), self._with_starts(chunks, at_start), None)

    def _with_starts(
        self, parts: Iterable[Ids], at_start: bool = True
    ) -> Iterator[tuple[NDArray[Any], bool]]:
        """Each part, with whether encoding would have put a space before it."""
        for ids in map(_as_array, parts):
            yield ids, at_start
            at_start = self._prefixes.follows(ids, at_start) if self._prefixes else False

    def _spell(self, ids: NDArray[Any], at_start: bool) -> memoryview:
        fits = ids.dtype.kind == "u" and ids.itemsize <= 4
        wide = read_only(np.ascontiguousarray(ids if fits else _clipped(ids), np.uint32))
        size = decoded_size(self._spellings, wide)
        if size < 0:
            raise _unknown(ids[~size])
        out = np.empty(size + PADDING, np.uint8)
        decode_ids(self._spellings, wide, out)
        return (
            self._prefixes.removed(out[:size], wide, at_start) if self._prefixes else out[:size]
        ).data


def _clipped(ids: NDArray[Any]) -> NDArray[Any]:
    """With what would wrap around, negative IDs too, made plainly too large."""
    return np.minimum(ids.astype(np.uint64), _MOST_ID)


def _unknown(token_id: object) -> BpeError:
    return BpeError(f"ID {token_id} is not in the vocabulary")


def _as_array(ids: Ids) -> NDArray[Any]:
    if isinstance(ids, np.ndarray) and ids.dtype.kind in "iu" and ids.ndim == 1:
        return ids
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        raise BpeError(f"IDs must be a sequence of whole numbers, not {type(ids).__name__}")
    values = ids if isinstance(ids, list | tuple) else list(ids)
    try:  # Faster than NumPy's conversion, which would also accept 1.5.
        return np.frombuffer(array("I", values), np.uint32)
    except (TypeError, OverflowError):
        for value in values:
            try:
                if not 0 <= operator.index(value) <= _MOST_ID:
                    raise _unknown(value) from None
            except TypeError:
                raise BpeError(f"an ID must be a whole number, not {value!r:.40}") from None
        raise
