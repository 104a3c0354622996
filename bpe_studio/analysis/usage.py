"""How often a corpus uses each token, and where."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.analysis.inputs import MEMORY_ADVICE
from bpe_studio.corpus import Corpus
from bpe_studio.display import readable, token_body, token_text
from bpe_studio.encoding.streaming import encode_corpus
from bpe_studio.errors import BpeError
from bpe_studio.kernels.tally import CONTEXT, EXAMPLES, NO_TOKEN, tally_examples
from bpe_studio.limits import memory_advice
from bpe_studio.model import Model
from bpe_studio.progress import Progress, Skipped
from bpe_studio.tokenizer import Tokenizer

_CONTEXT_BYTES = 120
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class Example(NamedTuple):
    """A token in its context, as one line of readable text."""

    before: str
    token: str
    after: str


@dataclass(frozen=True, eq=False)
class Usage:
    model: Model
    counts: NDArray[np.int64]
    """By ID."""
    contexts: NDArray[np.uint32]

    def examples(self, token_id: int) -> list[Example]:
        """Up to four places where the token occurs."""
        kept = self.contexts[token_id, : min(self.counts[token_id], EXAMPLES)].tolist()
        return list(dict.fromkeys(self._example(token_id, context) for context in kept))

    def _example(self, token_id: int, context: list[int]) -> Example:
        before = self._bytes(context[:CONTEXT])[-_CONTEXT_BYTES:]
        after = self._bytes(context[CONTEXT + 1 :])[:_CONTEXT_BYTES]
        # The context's outer ends may fall inside characters, which says nothing of this token.
        before = before.lstrip(_CONTINUATION_BYTES)
        rest = after.lstrip(_CONTINUATION_BYTES)
        after = after[: len(after) - len(rest)] + rest.decode(errors="ignore").encode()
        return Example(_one_line(before), token_text(self.model, token_id), _one_line(after))

    def _bytes(self, context: list[int]) -> bytes:
        model = self.model
        ids = [stored - 1 for stored in context if stored != NO_TOKEN]
        return b"".join(model.tokens[id_] or token_body(model, id_) for id_ in ids)


def _one_line(text: bytes) -> str:
    return " ".join(map(readable, text.split(b" ")))


@dataclass(frozen=True)
class UsageReport(Progress):
    usage: Usage | None = None
    """In the last report only."""


def usage_steps(
    tokenizer: Tokenizer,
    corpora: Sequence[Corpus],
    *,
    specials: bool = False,
    threads: int | None = None,
) -> Generator[UsageReport, None, UsageReport]:
    """Reports after each chunk of text; `close` stops it."""
    model = tokenizer.model
    counts = np.zeros(len(model.tokens), np.int64)
    contexts = np.zeros((len(counts), EXAMPLES, 2 * CONTEXT + 1), np.uint32)
    total = sum(corpus.stored_bytes for corpus in corpora)
    done = text_bytes = 0
    fields: dict[str, tuple[str, ...]] = {}
    skipped = sum((corpus.skipped for corpus in corpora), Skipped())
    for corpus in corpora:
        # An example needs the tokens on both sides. So where a document goes on in the next chunk,
        # its last tokens are `held` back: from `first` on they are still to be counted, and those
        # before are only their context.
        held, first, continues = np.empty(0, np.uint32), 0, False
        chunks = encode_corpus(tokenizer.encoder, corpus, specials=specials, threads=threads)
        with closing(chunks), memory_advice(MEMORY_ADVICE):
            for chunk in chunks:
                ids = np.concatenate([held, chunk.ids], dtype=np.uint32, casting="unsafe")
                ends = np.append(chunk.token_ends[:-1].astype(np.int64) + len(held), len(ids))
                stop = kept = len(ids)
                if len(chunk.token_ends):
                    continues = chunk.continues
                if continues:
                    document = int(ends[-2]) if len(ends) > 1 else 0
                    stop = max(len(ids) - CONTEXT, document, first)
                    kept = max(stop - CONTEXT, document)
                tally_examples(ids, ends, first, stop, counts, contexts)
                held, first = ids[kept:], stop - kept
                skipped += chunk.skipped
                if chunk.fields:
                    fields[corpus.source.title] = chunk.fields
                text_bytes += chunk.text.text_bytes
                yield UsageReport("evaluating", done + chunk.done, total, skipped)
        done += corpus.stored_bytes
    if not text_bytes:
        raise BpeError(f"there is no text in {', '.join(str(corpus.path) for corpus in corpora)}")
    last = UsageReport(
        "evaluating",
        total,
        total,
        skipped,
        True,
        fields=fields,
        usage=Usage(model, counts, contexts),
    )
    yield last
    return last
