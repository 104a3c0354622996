"""The measures of a tokenizer on a corpus. docs/analysis.md defines each."""

import math
from dataclasses import dataclass, field, fields

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import Batch
from bpe_studio.display import token_body
from bpe_studio.encoding.streaming import EncodedChunk
from bpe_studio.kernels.arrays import grown, read_only
from bpe_studio.kernels.tally import tally_ids, tally_text
from bpe_studio.model import Model
from bpe_studio.progress import Skipped
from bpe_studio.splitting.splits import CLASSROOM_WORDS
from bpe_studio.spreadsheet import Cell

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
    fields: tuple[str, ...] = ()
    """Where the text of the source's records was taken from."""

    def as_dict(self) -> dict[str, Cell]:
        return {column: getattr(self, column) for column in COLUMNS}


COLUMNS = tuple(one.name for one in fields(Evaluation) if one.name not in ("curve", "fields"))


class TextTally:
    """Bytes, characters and words, which come out the same wherever the text is cut."""

    def __init__(self) -> None:
        self.bytes = self.characters = self.words = self.space_bytes = 0
        self._widths = np.empty(0, np.uint8)
        self._open_end = b""

    def add(self, text: Batch, *, continues: bool) -> None:
        data, starts, ends = read_only(text.data), read_only(text.starts), read_only(text.ends)
        if len(starts):
            self._widths = grown(self._widths, len(data) + 3, keep=0)
            characters, words, space_bytes = tally_text(data, starts, ends, self._widths)
            self.bytes += text.text_bytes
            self.characters += characters
            self.space_bytes += space_bytes
            # A word or a whitespace character may lie across the cut from the last batch.
            before, after = self._open_end, data[starts[0] : ends[0]][:_SEAM_BYTES].tobytes()
            self.words += words + _words(before + after) - _words(before) - _words(after)
            end = data[starts[-1] : ends[-1]][-_SEAM_BYTES:].tobytes()
            end = (before + end)[-_SEAM_BYTES:] if len(starts) == 1 else end
            self._open_end = end if continues else b""


class Tally:
    """Sums over one corpus as one model encodes it."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.text = TextTally()
        self.counts = np.zeros(len(model.tokens), np.int64)
        self.skipped = Skipped()
        self._fields: tuple[str, ...] = ()
        self._missing_bytes = 0

    def add(self, chunk: EncodedChunk) -> None:
        tally_ids(read_only(chunk.ids.astype(np.uint32, copy=False)), self.counts)
        self.text.add(chunk.text, continues=chunk.continues)
        self.skipped += chunk.skipped
        self._fields = chunk.fields
        self._missing_bytes += chunk.dropped_bytes

    def evaluation(self, model_name: str, source_name: str) -> Evaluation:
        model, counts, text = self.model, self.counts, self.text
        tokens = int(counts.sum())
        used = np.flatnonzero(counts)
        cutting = [id_ for id_ in used.tolist() if _opens_a_character(model.tokens[id_] or b"")]
        return Evaluation(
            model=model_name,
            source=source_name,
            vocab_size=model.size,
            bytes=text.bytes,
            characters=text.characters,
            words=text.words,
            tokens=tokens,
            bytes_per_token=text.bytes / tokens if tokens else None,
            characters_per_token=text.characters / tokens if tokens else None,
            tokens_per_word=tokens / text.words if text.words else None,
            vocabulary_used=len(used) / model.size,
            unknown_tokens=0 if model.unknown_id is None else int(counts[model.unknown_id]),
            dropped_bytes=self._dropped_bytes(),
            cut_characters=int(counts[cutting].sum()),
            renyi_efficiency=_renyi_efficiency(counts[used], model.size),
            fields=self._fields,
        )

    def _dropped_bytes(self) -> int:
        """Whitespace between words is not among them: the marker stands for it."""
        model = self.model
        if model.split != CLASSROOM_WORDS:  # No other split drops more than whitespace.
            return self._missing_bytes
        kept = sum(
            count * (1 if id_ == model.unknown_id else len(token_body(model, id_)))
            for id_, count in enumerate(self.counts.tolist())
            if count
        )
        return self.text.bytes - self.text.space_bytes - kept


def _words(text: bytes) -> int:
    return len(text.decode(errors="replace").split())


def _opens_a_character(token: bytes) -> bool:
    """Whether a character starts in this token and ends in another.

    Every character that is cut starts in exactly one such token.
    """
    for held, byte in enumerate(token[:-4:-1], 1):
        if (byte & 0xC0) != 0x80:
            return held < 1 + (byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0)
    return False


def _renyi_efficiency(counts: NDArray[np.int64], vocab_size: int) -> float | None:
    if not len(counts) or vocab_size < 2:
        return None
    shares = counts / counts.sum()
    entropy = math.log(1 / float(np.sum(shares**RENYI_ORDER))) / (RENYI_ORDER - 1)
    return entropy / math.log(vocab_size)
