"""A vocabulary's health: which tokens earn their place, and which scripts they serve."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bpe_studio.analysis.facts import LONG_TOKEN_BYTES
from bpe_studio.analysis.inputs import checked_tokenizer, open_corpora
from bpe_studio.analysis.usage import Example, Usage, usage_steps
from bpe_studio.analysis.vocabulary import KINDS, VocabularyTable
from bpe_studio.errors import BpeError
from bpe_studio.progress import OnProgress, run_to_end
from bpe_studio.project import Project
from bpe_studio.source import Sources
from bpe_studio.tokenizer import Tokenizer

CONCERNS = {
    "unused": "They never occur in the counted text.",
    "step": "They never occur themselves, but are a part of a token that does.",
    "rare": "They really occurred fewer than ten times in training, whatever the weights. "
    "A language model can hardly learn them, and they may spell private text.",
    "unreachable": "No text is ever encoded to them.",
    "partial": "They are not valid UTF-8 on their own.",
    "long": f"They have {LONG_TOKEN_BYTES} bytes or more.",
    "digits": "They are decimal digits, after any whitespace.",
}
"""The `KINDS` that say something about health, each with what it says."""


class ScriptShare(NamedTuple):
    script: str
    tokens: int
    uses: int | None
    """How often the corpus uses those tokens."""


@dataclass(frozen=True, eq=False, repr=False)
class Health:
    table: VocabularyTable
    usage: Usage | None
    kinds: dict[str, list[int]]
    """The IDs of each of `CONCERNS`. Those that `can_tell` rules out are absent."""
    scripts: list[ScriptShare]
    """The largest first."""

    def __repr__(self) -> str:
        return f"Health({', '.join(f'{kind}={len(ids)}' for kind, ids in self.kinds.items())})"

    def uses(self, token_id: int) -> int:
        """How often the token occurs in the encoded corpus."""
        return int(self._usage_for(token_id).counts[token_id])

    def examples(self, token_id: int) -> list[Example]:
        return self._usage_for(token_id).examples(token_id)

    def _usage_for(self, token_id: int) -> Usage:
        if self.usage is None:
            raise BpeError("frequencies and examples come from a corpus, and none was given")
        present = self.table.present
        in_range = isinstance(token_id, int | np.integer) and 0 <= token_id < len(present)
        if not (in_range and present[token_id]):
            raise BpeError(f"ID {token_id!r} is not in the vocabulary")
        return self.usage


def health(
    tokenizer: Tokenizer,
    paths: Sources | Project | None = None,
    *,
    specials: bool = False,
    threads: int | None = None,
    progress: OnProgress | None = None,
    **reading: Any,
) -> Health:
    """Examines a vocabulary, with real frequencies if files or folders are given."""
    model = checked_tokenizer(tokenizer).model
    usage = None
    if paths is not None:
        corpora = open_corpora(paths, **reading)
        steps = usage_steps(tokenizer, corpora, specials=specials, threads=threads)
        usage = run_to_end(steps, progress).usage
    return examine(VocabularyTable(model), usage)


def examine(table: VocabularyTable, usage: Usage | None) -> Health:
    kinds = {
        kind: table.select(kind=kind, usage=usage).tolist()
        for kind in CONCERNS
        if can_tell(kind, table, usage)
    }
    return Health(table, usage, kinds, script_shares(table, usage))


def can_tell(kind: str, table: VocabularyTable, usage: Usage | None) -> bool:
    """Some kinds need a corpus, and "rare" the counts that a published model comes without."""
    if kind == "rare":
        return table.model.history is not None
    return usage is not None or not KINDS[kind].needs_usage


def script_shares(table: VocabularyTable, usage: Usage | None) -> list[ScriptShare]:
    shares = []
    for script, ids in table.facts.by_script.items():
        if len(kept := ids[table.present[ids]]):
            uses = None if usage is None else int(usage.counts[kept].sum())
            shares.append(ScriptShare(script, len(kept), uses))
    return sorted(shares, key=lambda share: (-share.tokens, share.script))
