"""All that happens to text before the scanner. For our own recipes that is little or nothing."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bpe_studio.batch import Batch, utf8
from bpe_studio.kernels.arrays import Bytes, Int64s, read_only
from bpe_studio.kernels.scan import Scanner, find_cut
from bpe_studio.splitting.automata import adjacent_codes, compile_split
from bpe_studio.splitting.conventions import AddedToken, Conventions
from bpe_studio.splitting.edits import Edits, normalize, normalized, with_prefix_spaces
from bpe_studio.splitting.literals import NOT_FOUND, Found, LiteralFinder
from bpe_studio.splitting.matching import scanned, split_batch
from bpe_studio.splitting.splits import UNSPLIT, Split
from bpe_studio.splitting.unicode import code_table

_NO_CONVENTIONS = Conventions()


class Chunk(NamedTuple):
    """A batch made ready for the scanner. All places are in `text.data`."""

    original: Batch
    text: Batch
    literals: Found
    document_ends: Int64s
    scanner: Scanner
    """What finds the pieces of `text`. It is not the pipeline's if `text` is already split."""
    edits: tuple[Edits, ...] = ()
    """The changes that led from the original's data to `text`."""
    continues: bool = False
    """Whether the last document goes on in the next chunk."""

    def edited(self, change: tuple[Batch, Edits] | None) -> "Chunk":
        if change is None:
            return self
        text, edits = change
        starts, ends, ids = self.literals
        literals = Found(edits.forward(starts), edits.forward(ends), ids)
        ends = edits.forward(self.document_ends)
        return Chunk(self.original, text, literals, ends, self.scanner, (*self.edits, edits))

    def without(self, finder: LiteralFinder | None) -> "Chunk":
        if finder is None:
            return self
        text, found = finder.cut_out(self.text)
        return self._replace(text=text, literals=self.literals.joined(found))


class Pipeline:
    """`tokens` are those to cut out. A `scanner` takes the place of a split."""

    def __init__(
        self,
        split: Split | None,
        tokens: Sequence[AddedToken] = (),
        conventions: Conventions = _NO_CONVENTIONS,
        scanner: Scanner | None = None,
    ) -> None:
        self._conventions, self._tokens = conventions, tokens
        self._pattern = split if split and not split.name else None
        compiled = split if split and split.name else UNSPLIT
        self.scanner = scanner or compile_split(compiled)
        forms = conventions.normalizers
        early = [token for token in tokens if not token.normalized]
        late = [replace(t, text=normalize(t.text, forms)) for t in tokens if t.normalized]
        self._early, self._late = (LiteralFinder(some) if some else None for some in (early, late))
        self._has_stages = bool(forms or conventions.presplits or conventions.add_prefix_space)
        self._flagged = [t for t in tokens if t.lstrip or t.rstrip or t.single_word]
        self.is_plain = not (tokens or self._pattern or self._has_stages)
        """Whether `prepare` has nothing to do."""
        self.can_resume = not (self._has_stages or self._flagged)
        """Whether text can be taken up again at any piece's end, given the text before it."""

    def prepare(self, batch: Batch, context: bytes = b"") -> Chunk:
        conventions = self._conventions
        chunk = Chunk(batch, batch, NOT_FOUND, batch.ends, self.scanner).without(self._early)
        if conventions.normalizers:
            chunk = chunk.edited(normalized(chunk.text, conventions.normalizers))
        chunk = chunk.without(self._late)
        for presplit in conventions.presplits:
            chunk = chunk._replace(text=split_batch(chunk.text, presplit))
        if conventions.add_prefix_space:
            chunk = chunk.edited(with_prefix_spaces(chunk.text))
        if self._pattern:
            chunk = chunk._replace(text=split_batch(chunk.text, self._pattern, context))
        return chunk

    def pieces(self, chunk: Chunk) -> Batch:
        return chunk.text if self._pattern else scanned(chunk.text, chunk.scanner)

    def split_text(self, text: str) -> list[str]:
        pieces = self.pieces(self.prepare(Batch.whole(utf8(text)))).segments()
        return [(piece.lower() if self.scanner.lowercase else piece).decode() for piece in pieces]

    def last_cut(self, data: Bytes | bytes, start: int = 0, end: int | None = None) -> int | None:
        """The last place where a cut changes no piece, whatever text lies around this."""
        array = read_only(np.frombuffer(data, np.uint8))
        end = len(array) if end is None else end
        if self._safe_cuts is None:
            return None
        cut = find_cut(code_table(), self._safe_cuts, array, start, end, end - 1, -1)
        return cut if cut >= 0 else None

    @cached_property
    def _safe_cuts(self) -> Bytes | None:
        conventions = self._conventions
        if self._pattern or not all(split.name for split in conventions.presplits):
            return None
        safe = self.scanner.safe_cuts.reshape(256, 256).astype(bool)
        if not self.can_resume:
            # Only a space neither combines with what precedes it nor is given a prefix.
            safe[:, np.arange(256) != ord(" ")] = False
        texts = [token.text for token in self._tokens]
        safe &= ~adjacent_codes(texts + [normalize(t, conventions.normalizers) for t in texts])
        for token in self._flagged:
            if token.rstrip or token.single_word:
                safe[code_table()[ord(token.text[-1])]] = False
            if token.single_word:
                safe[:, code_table()[ord(token.text[0])]] = False
        return read_only(safe.astype(np.uint8).ravel())


def split_text(split: Split, text: str) -> list[str]:
    return Pipeline(split).split_text(text)
