"""All that happens to text before the scanner. For our own recipes that is little or nothing."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import Batch, utf8
from bpe_studio.kernels.arrays import Bytes, Int64s, read_only
from bpe_studio.kernels.scan import GAP_CODE, Scanner, find_cut
from bpe_studio.kernels.utf8 import LONGEST_CHARACTER
from bpe_studio.splitting.automata import Compiled, adjacent, scanned
from bpe_studio.splitting.conventions import AddedToken, Conventions
from bpe_studio.splitting.edits import Edits, with_prefix_spaces
from bpe_studio.splitting.literals import NOT_FOUND, Found, LiteralFinder
from bpe_studio.splitting.matching import matched
from bpe_studio.splitting.metaspace import Rewriter
from bpe_studio.splitting.normalizing import form_of, is_normalized, normalize, normalized
from bpe_studio.splitting.splits import UNSPLIT, Split
from bpe_studio.splitting.steps import Step, followed_by, piece_scanner, steps_for
from bpe_studio.splitting.unicode import members, stored_classes

LOOK_BEHIND = 1 << 12
"""How many bytes before its match a pattern that is not compiled can see in a long document."""

_MOST_TRIES = 200
_NO_CONVENTIONS = Conventions()


class Context(NamedTuple):
    """What came before a text that continues a segment. The default is that nothing did."""

    continues: bool = False
    text: bytes = b""
    """The last bytes, for a pattern that runs on `regex`."""
    state: int = 0
    """The left automaton's state, for a compiled one."""

    def starts_anew(self, batch: Batch) -> NDArray[np.bool_]:
        """For each segment, whether it is not the continued one, which is at the first byte."""
        return (batch.starts > 0) | (not self.continues)


NO_CONTEXT, AFTER_SAFE_CUT = Context(), Context(continues=True)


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
        if found is NOT_FOUND:
            return self
        return self._replace(text=text, literals=self.literals.joined(found))


class Pipeline:
    """`tokens` are those to cut out. `compiled` cuts the split's pieces further."""

    def __init__(
        self,
        split: Split | None,
        tokens: Sequence[AddedToken] = (),
        conventions: Conventions = _NO_CONVENTIONS,
        compiled: Compiled | None = None,
    ) -> None:
        self._forms = forms = conventions.normalizers
        early = [token for token in tokens if not token.normalized]
        late = [replace(t, text=normalize(t.text, forms)) for t in tokens if t.normalized]
        self._rewriter = Rewriter(conventions.metaspace, late) if conventions.metaspace else None
        if self._rewriter:
            late = [replace(token, text=self._rewriter.spelling(token.text)) for token in late]
        self._early, self._late = (LiteralFinder(some) if some else None for some in (early, late))
        self._tokens = [token for token in early + late if token.text]

        before, after = conventions.presplits, (split or UNSPLIT,)
        if not conventions.add_prefix_space:
            before, after = (), (*before, *after)
        self._steps = (*steps_for(before), *steps_for(after))
        if compiled:
            self._steps = followed_by(self._steps, compiled) if split or before else (compiled,)
        self._prefixed_step = len(steps_for(before)) if conventions.add_prefix_space else None
        """The number of the step before which each segment gains a space."""

        last = self._steps[-1]
        self._last_scanner = last.scanner if isinstance(last, Compiled) else None
        self._piece_scanner = piece_scanner(split)
        self.scanner = self._last_scanner or self._piece_scanner
        self._is_one_scan = self._last_scanner and len(self._steps) == 1
        self.is_plain = bool(
            self._is_one_scan
            and not (tokens or forms or conventions.add_prefix_space or self._rewriter)
        )
        """Whether `prepare` has nothing to do."""
        self.can_resume = not (self._rewriter or any(token.depends_on_context for token in tokens))
        """Whether text can be taken up again after any piece of the first step, with a context."""

    def prepare(self, batch: Batch, context: Context = NO_CONTEXT) -> Chunk:
        chunk = self.before_splitting(batch, context)
        if self._is_one_scan and context.state == 0:
            return chunk
        return self.after_first_step(chunk._replace(text=self.first_pieces(chunk, context)))

    def prepare_quickly(self, data: bytes) -> bytes | None:
        """What `prepare` makes of one document, if a quick look shows that; otherwise None.

        For a sentence, `prepare` takes ten times as long as encoding does.
        """
        if not self._is_one_scan or (self._early and self._early.may_occur_in(data)):
            return None
        if self._forms and not is_normalized(data, self._forms):
            return None
        text = self._rewriter.prefixed(data) if self._rewriter else data
        if text is None or (self._late and self._late.may_occur_in(text)):
            return None
        return None if self._prefixed_step == 0 and not text.startswith(b" ") else text

    def before_splitting(self, batch: Batch, context: Context) -> Chunk:
        chunk = Chunk(batch, batch, NOT_FOUND, batch.ends, self.scanner).without(self._early)
        if self._forms:
            chunk = chunk.edited(normalized(chunk.text, self._forms))
        if self._rewriter:
            return self._rewritten(chunk, self._rewriter, context)
        chunk = chunk.without(self._late)
        if self._prefixed_step == 0:
            chunk = chunk.edited(with_prefix_spaces(chunk.text, context.starts_anew(chunk.text)))
        return chunk

    def _rewritten(self, chunk: Chunk, rewriter: Rewriter, context: Context) -> Chunk:
        """The order of the steps depends on the style, as `Metaspace` describes."""
        if rewriter.rules.style != "metaspace":
            return chunk.edited(rewriter.apply(chunk.text, context.continues)).without(self._late)
        chunk = chunk.without(self._late)
        chunk = chunk.edited(rewriter.apply(chunk.text, context.continues))
        chosen = context.starts_anew(chunk.text) & (rewriter.rules.prefix != "never")
        if rewriter.rules.prefix == "first":
            document_starts = chunk.original.starts
            for edits in chunk.edits:
                document_starts = edits.forward(document_starts)
            chosen &= np.isin(chunk.text.starts, document_starts)
        return chunk.edited(with_prefix_spaces(chunk.text, chosen))

    def first_pieces(self, chunk: Chunk, context: Context) -> Batch:
        """The pieces that the first step makes of what `before_splitting` gave."""
        is_continued = len(chunk.text.starts) and chunk.text.starts[0] == 0
        return _split(self._steps[0], chunk.text, context if is_continued else NO_CONTEXT)

    def after_first_step(self, chunk: Chunk) -> Chunk:
        """Runs the other steps, but leaves the last one to the chunk's scanner if it can."""
        for number, step in enumerate(self._steps[1:], 1):
            if number == self._prefixed_step:
                chunk = chunk.edited(with_prefix_spaces(chunk.text))
            if number == len(self._steps) - 1 and self._last_scanner:
                return chunk
            chunk = chunk._replace(text=_split(step, chunk.text, NO_CONTEXT))
        return chunk._replace(scanner=self._piece_scanner)

    def context_at(self, text: Bytes, place: int, context: Context) -> Context:
        """The context at a place in a segment's edited text, given that at its start."""
        first, behind = self._steps[0], text[:place][-LOOK_BEHIND:].tobytes()
        state = first.state_at(text, place, context.state) if isinstance(first, Compiled) else 0
        continues = context.continues or place > 0
        return Context(continues, (context.text + behind)[-LOOK_BEHIND:], state)

    def pieces(self, chunk: Chunk) -> Batch:
        return scanned(chunk.text, chunk.scanner)

    def split_text(self, text: str) -> list[str]:
        pieces = self.pieces(self.prepare(Batch.whole(utf8(text)))).segments()
        return [(piece.lower() if self.scanner.lowercase else piece).decode() for piece in pieces]

    def last_cut(self, data: Bytes | bytes, start: int = 0, end: int | None = None) -> int | None:
        """The last place where a cut changes no piece, whatever text lies around this."""
        array = read_only(np.frombuffer(data, np.uint8))
        end = len(array) if end is None else end
        if self._safe_cuts is None:
            return None
        # A normalizer needs to see the second character after a cut too.
        cut = end - LONGEST_CHARACTER if self._forms else end
        for _ in range(_MOST_TRIES):
            if (cut := find_cut(*self._safe_cuts, array, start, end, cut - 1, -1)) < 0:
                break
            if not self._rewriter or self._rewriter.allows_cut(array[start:end], cut - start):
                return cut
        return None

    @cached_property
    def _safe_cuts(self) -> tuple[Bytes, Bytes] | None:
        """Each code point's code, and by two codes whether a cut between them is safe.

        Only the first step matters, since the others see one of its pieces at a time.
        """
        first = self._steps[0]
        if not isinstance(first, Compiled):
            return None
        codes = first.codes
        safe = first.safe_cuts & ~adjacent((token.text for token in self._tokens), codes)
        if self._prefixed_step == 0:  # Any other start would gain a space.
            safe[:, np.arange(256) != ord(" ")] = False
        spaces = np.unique(codes[members(stored_classes()[r"\s"])])
        for token in self._tokens:
            head, tail = codes[ord(token.text[0])], codes[ord(token.text[-1])]
            if token.lstrip or token.rstrip:
                safe[np.ix_(spaces, [*spaces, head])] = False
            # What follows a token starts a segment, and must not be taken to continue one.
            if token.rstrip or token.single_word or self._rewriter:
                safe[tail] = False
            if token.single_word:
                safe[:, head] = False
        if self._forms:
            codes = np.where(form_of(self._forms).quick_check, np.uint8(GAP_CODE), codes)
        return read_only(codes), read_only(safe.view(np.uint8).ravel())


def _split(step: Step, batch: Batch, context: Context) -> Batch:
    if isinstance(step, Compiled):
        return step.pieces(batch, context.state)
    return matched(batch, step.pattern, context.text)
