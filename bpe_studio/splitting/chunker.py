"""Turning blocks that end anywhere into chunks that can each be scanned alone."""

import numpy as np

from bpe_studio import limits
from bpe_studio.batch import Batch
from bpe_studio.errors import BpeError
from bpe_studio.kernels.arrays import Bytes
from bpe_studio.kernels.tables import check_piece_bytes
from bpe_studio.splitting.literals import NOT_FOUND, Found
from bpe_studio.splitting.pipeline import Chunk, Pipeline

LOOK_AHEAD = 1 << 18
LOOK_BEHIND = 1 << 12
"""How many bytes past its match, and before it, a pattern can see in a long document."""
_UNSETTLED_PIECES = 8
"""More text can change only this many of a named split's last pieces, however long they are."""

_NO_TEXT = Batch.of([])


class Chunker:
    """Holds back the end of an unfinished document until it is known how it splits."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._not_yet = Chunk(_NO_TEXT, _NO_TEXT, NOT_FOUND, _NO_TEXT.ends, pipeline.scanner)
        self._held: list[Bytes] = []
        self._context = b""
        self._next_attempt = 0

    def feed(self, batch: Batch, continues: bool) -> Chunk:
        """The text that is now ready, which may be no segment at all."""
        if not len(batch.starts):
            if continues or not self._held:
                return self._not_yet
            batch = Batch.whole(b"")
        if not continues:
            batch = self._after_held(batch)
            return self._chunk(self._pipeline.prepare(batch, self._context), None)
        start, end = int(batch.starts[-1]), int(batch.ends[-1])
        cut = self._pipeline.last_cut(batch.data, start, end)
        if cut is None and len(batch.starts) > 1:
            cut = start
        if cut is None:
            self._held.append(batch.data[start:end])
            return self._settled_part()
        head = self._after_held(_until(batch, cut))
        return self._chunk(self._pipeline.prepare(head, self._context), batch.data[cut:end])

    def _after_held(self, batch: Batch) -> Batch:
        if not self._held:
            return batch
        first = batch.starts[0]
        shift = sum(map(len, self._held)) - first
        starts = batch.starts + shift
        starts[0] = 0
        if shift <= 0 and batch.data.flags.writeable:
            # The held text fits into the room that the reader left, so the block is not copied.
            data = batch.data[-shift : batch.ends[-1]]
            data[: first + shift] = np.concatenate(self._held)
        else:
            data = np.concatenate([*self._held, batch.data[first : batch.ends[-1]]])
        return Batch(data, starts, batch.ends + shift)

    def _chunk(self, chunk: Chunk, rest: Bytes | None) -> Chunk:
        self._held = [] if rest is None else [rest.copy()]
        self._context, self._next_attempt = b"", 0
        return chunk._replace(continues=rest is not None)

    def _settled_part(self) -> Chunk:
        """Where no cut is safe in itself, splits the text and keeps back its last pieces."""
        size, most = sum(map(len, self._held)), limits.PIECE_BYTES + 2 * LOOK_AHEAD
        if not self._pipeline.can_resume:
            if size > most:
                raise BpeError(
                    f"this tokenizer must see a whole document, and one is over the limit of "
                    f"{limits.PIECE_BYTES >> 20} MiB: break it into smaller files"
                )
            return self._not_yet
        if size < min(max(self._next_attempt, 2 * LOOK_AHEAD), most):
            return self._not_yet
        advice = (
            f"break up the text's longest runs; one piece may have {limits.PIECE_BYTES >> 20} MiB"
        )
        with limits.memory_advice(advice):
            self._held = [np.concatenate(self._held)]
            whole = Batch.whole(self._held[0])
            prepared = self._pipeline.prepare(whole, self._context)
            pieces, settled = self._pipeline.pieces(prepared), size - LOOK_AHEAD
        literals = Found(
            *(column[prepared.literals.ends <= settled] for column in prepared.literals)
        )
        segment_start = int(literals.ends.max(initial=0))
        cut = max(
            segment_start,
            int(pieces.ends[pieces.ends <= settled][:-_UNSETTLED_PIECES].max(initial=0)),
        )
        if cut == 0:
            check_piece_bytes(size - 2 * LOOK_AHEAD)
            self._next_attempt = 2 * size  # Doubling keeps the total work linear.
            return self._not_yet
        context = whole.data[max(segment_start, cut - LOOK_BEHIND) : cut].tobytes()
        if segment_start == 0:
            context = (self._context + context)[-LOOK_BEHIND:]
        count = np.searchsorted(pieces.ends, cut, "right")
        head = _until(whole, cut)
        text = Batch(whole.data, pieces.starts[:count], pieces.ends[:count])
        chunk = self._chunk(
            Chunk(head, text, literals, head.ends, prepared.scanner), whole.data[cut:]
        )
        self._context = context
        return chunk


def _until(batch: Batch, cut: int) -> Batch:
    return Batch(batch.data[:cut], batch.starts, np.append(batch.ends[:-1], cut))
