"""The measures of a tokenizer on a corpus. docs/analysis.md defines each."""

import math
from dataclasses import dataclass, field, fields

import numpy as np
from numpy.typing import NDArray

from bpe_studio.analysis.spreadsheet import Cell
from bpe_studio.batch import Batch
from bpe_studio.encoding.streaming import EncodedChunk
from bpe_studio.kernels.arrays import read_only
from bpe_studio.kernels.tally import tally_ids, tally_text
from bpe_studio.model import Model

RENYI_ORDER = 2.5
_SEAM_BYTES = 8
"""More than enough to hold the whitespace characters on either side of a cut."""


@dataclass(frozen=True)
class Curve:
    """Compression against vocabulary size."""

    sizes: tuple[int, ...]
    bytes_per_token: tuple[float, ...]


@dataclass(frozen=True)
class Evaluation:
    """One model on one source. A ratio is None where there is nothing to divide by."""

    model: str
    source: str
    vocab_size: int
    bytes: int
    characters: int
    words: int
    tokens: int
    bytes_per_token: float | None
    characters_per_token: float | None
    tokens_per_word: float | None
    vocabulary_used: float
    unknown_tokens: int
    dropped_bytes: int
    cut_characters: int
    renyi_efficiency: float | None
    curve: Curve | None = field(default=None, repr=False)

    def as_dict(self) -> dict[str, Cell]:
        return {column: getattr(self, column) for column in COLUMNS}


COLUMNS = tuple(column.name for column in fields(Evaluation) if column.name != "curve")


class Tally:
    """Sums over a corpus's chunks, which come out the same wherever it is cut."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.counts = np.zeros(len(model.tokens), np.int64)
        self.bytes = self.characters = self.words = self.dropped_bytes = 0
        self._widths = np.empty(0, np.uint8)
        self._open_end = b""

    def add(self, chunk: EncodedChunk) -> None:
        tally_ids(read_only(chunk.ids.astype(np.uint32, copy=False)), self.counts)
        self.dropped_bytes += chunk.dropped_bytes
        if len(chunk.text.starts):
            self._add_text(chunk.text)
        if not chunk.continues:
            self._open_end = b""

    def _add_text(self, text: Batch) -> None:
        if len(self._widths) < len(text.data) + 3:
            self._widths = np.empty(2 * len(text.data) + 3, np.uint8)
        characters, words = tally_text(
            read_only(text.data), read_only(text.starts), read_only(text.ends), self._widths
        )
        self.bytes += text.text_bytes
        self.characters += characters
        # A word or a whitespace character may lie across the cut from the last chunk.
        before = self._open_end
        after = text.data[text.starts[0] : text.ends[0]][:_SEAM_BYTES].tobytes()
        self.words += words + _words(before + after) - _words(before) - _words(after)
        end = text.data[text.starts[-1] : text.ends[-1]][-_SEAM_BYTES:].tobytes()
        self._open_end = (before + end)[-_SEAM_BYTES:] if len(text.starts) == 1 else end

    def evaluation(self, model_name: str, source_name: str) -> Evaluation:
        model, counts = self.model, self.counts
        tokens = int(counts.sum())
        used = np.flatnonzero(counts)
        cutting = [id_ for id_ in used.tolist() if _opens_a_character(model.tokens[id_] or b"")]
        return Evaluation(
            model=model_name,
            source=source_name,
            vocab_size=model.size,
            bytes=self.bytes,
            characters=self.characters,
            words=self.words,
            tokens=tokens,
            bytes_per_token=self.bytes / tokens if tokens else None,
            characters_per_token=self.characters / tokens if tokens else None,
            tokens_per_word=tokens / self.words if self.words else None,
            vocabulary_used=len(used) / model.size,
            unknown_tokens=0 if model.unknown_id is None else int(counts[model.unknown_id]),
            dropped_bytes=self.dropped_bytes,
            cut_characters=int(counts[cutting].sum()),
            renyi_efficiency=_renyi_efficiency(counts[used], model.size),
        )


def _words(text: bytes) -> int:
    return len(text.decode(errors="replace").split())


def _opens_a_character(token: bytes) -> bool:
    """Whether a character starts in this token and ends in another. Each cut one has one such."""
    for held, byte in enumerate(token[:-4:-1], 1):
        if byte & 0xC0 != 0x80:
            return held < 1 + (byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0)
    return False


def _renyi_efficiency(counts: NDArray[np.int64], vocab_size: int) -> float | None:
    if not len(counts) or vocab_size < 2:
        return None
    shares = counts / counts.sum()
    entropy = math.log(1 / float(np.sum(shares**RENYI_ORDER))) / (RENYI_ORDER - 1)
    return entropy / math.log(vocab_size)
