"""Turning blocks that end anywhere into chunks that can each be scanned alone."""

import numpy as np

from bpe_studio import limits
from bpe_studio.batch import Batch
from bpe_studio.errors import BpeError
from bpe_studio.kernels.arrays import Bytes
from bpe_studio.kernels.tables import check_piece_bytes
from bpe_studio.splitting.literals import NOT_FOUND, Found
from bpe_studio.splitting.pipeline import AFTER_SAFE_CUT, NO_CONTEXT, Chunk, Context, Pipeline

LOOK_AHEAD = 1 << 18
"""How many bytes past its match a pattern can see in a long document that has no safe cut."""
_UNSETTLED_PIECES = 8
"""More text can change only this many of a named split's last pieces, however long they are."""

_NO_TEXT = Batch.of([])


class Chunker:
    """Holds back the end of an unfinished document until it is known how it splits."""

    def __init__(self, pipeline: Pipeline, *, continued: bool = False) -> None:
        """`continued` says that the first text starts at a safe cut, and not with a document."""
        self._pipeline = pipeline
        self._not_yet = Chunk(_NO_TEXT, _NO_TEXT, NOT_FOUND, _NO_TEXT.ends, pipeline.scanner)
        # A context belongs to the data's first byte, and holding text moves the segment there.
        self._held: list[Bytes] = [_NO_TEXT.data] * continued
        self._context = AFTER_SAFE_CUT if continued else NO_CONTEXT
        self._next_attempt = 0

    def feed(self, batch: Batch, continues: bool) -> Chunk:
        """The text that is now ready, which may be no segment at all."""
        if not len(batch.starts):
            if continues or not self._held:
                return self._not_yet
            batch = Batch.whole(b"")
        if not continues:
            batch = self._after_held(batch)
            return self._chunk(self._pipeline.prepare(batch, self._context), None, NO_CONTEXT)
        start, end = int(batch.starts[-1]), int(batch.ends[-1])
        cut = self._pipeline.last_cut(batch.data, start, end)
        if cut is None and len(batch.starts) > 1:
            cut = start
        if cut is None:
            self._held.append(batch.data[start:end])
            return self._settled_part()
        head = self._after_held(_until(batch, cut))
        chunk = self._pipeline.prepare(head, self._context)
        context = AFTER_SAFE_CUT if cut > start else NO_CONTEXT
        return self._chunk(chunk, batch.data[cut:end], context)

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

    def _chunk(self, chunk: Chunk, rest: Bytes | None, context: Context) -> Chunk:
        """Holds back the rest of the document, if there is more, with its context."""
        self._held = [] if rest is None else [rest.copy()]
        self._context, self._next_attempt = context, 0
        return chunk._replace(continues=rest is not None)

    def _settled_part(self) -> Chunk:
        """Where the text has no safe cut, splits it and holds back only its last pieces."""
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
            chunk = self._pipeline.before_splitting(whole, self._context)
            pieces = self._pipeline.first_pieces(chunk, self._context)
        cut, original_cut = _last_settled_end(chunk, pieces)
        if original_cut == 0:
            check_piece_bytes(size - 2 * LOOK_AHEAD)
            self._next_attempt = 2 * size  # Doubling keeps the total work linear.
            return self._not_yet
        literals = Found(*(column[chunk.literals.ends <= cut] for column in chunk.literals))
        segment_start = int(literals.ends.max(initial=0))
        before = NO_CONTEXT if segment_start else self._context
        context = self._pipeline.context_at(
            pieces.data[segment_start:], cut - segment_start, before
        )
        count = np.searchsorted(pieces.ends, cut, "right")
        head = chunk._replace(
            original=_until(whole, original_cut),
            text=Batch(pieces.data[:cut], pieces.starts[:count], pieces.ends[:count]),
            literals=literals,
            document_ends=np.array([cut]),
        )
        return self._chunk(
            self._pipeline.after_first_step(head), whole.data[original_cut:], context
        )


def _last_settled_end(chunk: Chunk, pieces: Batch) -> tuple[int, int]:
    """The last end of a piece or added token that more text cannot change, or 0.

    Returns its place in the edited text, and in the original.
    """
    settled, literal_ends = len(pieces.data) - LOOK_AHEAD, chunk.literals.ends
    piece_ends = pieces.ends[: np.searchsorted(pieces.ends, settled, "right")][:-_UNSETTLED_PIECES]
    ends = originals = np.concatenate([[0], piece_ends, literal_ends[literal_ends <= settled]])
    for edits in reversed(chunk.edits):  # A place inside an edit has none in the original.
        earliest, latest = (edits.backward(originals, to_start=side) for side in (True, False))
        ends, originals = ends[earliest == latest], earliest[earliest == latest]
    last = np.argmax(ends)
    return int(ends[last]), int(originals[last])


def _until(batch: Batch, cut: int) -> Batch:
    ends = batch.ends.copy()
    ends[-1] = cut
    return Batch(batch.data[:cut], batch.starts, ends)
