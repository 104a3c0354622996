"""How long work reports on itself: it is a generator of `Progress`, which returns its result."""

from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

if TYPE_CHECKING:
    from bpe_studio.tokenizer import Tokenizer

REPORT_SECONDS = 0.03


@dataclass(frozen=True)
class Skipped:
    """Files that were passed over, each with the reason, and the number of blank records."""

    files: tuple[tuple[Path, str], ...] = ()
    records: int = 0

    def __add__(self, other: "Skipped") -> "Skipped":
        return Skipped(self.files + other.files, self.records + other.records)


NOTHING_SKIPPED = Skipped()


class SourceSummary(NamedTuple):
    name: str
    fields: tuple[str, ...]
    """Where its records' text was taken from."""
    documents: int
    text_bytes: int
    """As read, without a weight."""
    share: float
    """Its part of the weighted mix, from 0 to 1."""


class Summary(NamedTuple):
    """What a model was trained on."""

    sources: tuple[SourceSummary, ...]
    rare_tokens: int
    """How many of the new tokens really occurred fewer than ten times, whatever the weights."""
    phrase_bytes: int = 0
    """How much of the text the phrases were learned from."""


@dataclass(frozen=True)
class Progress:
    phase: str
    """Such as "counting", "indexing", "merging", "encoding" or "evaluating"."""
    done: int
    total: int
    """0 where it is not known."""
    skipped: Skipped = NOTHING_SKIPPED
    finished: bool = False
    tokenizer: "Tokenizer | None" = None
    """While merging, the model so far. Its `stop_reason` is "stopped" until the last report."""
    summary: Summary | None = None
    """While merging, what the model so far was trained on."""
    fields: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By source, where its records' text was taken from. In training, see `summary`."""


OnProgress = Callable[[Progress], object]

_Result = TypeVar("_Result")
Steps = Generator[Progress, None, _Result]
"""Work that goes on while it is advanced: leave it alone to pause it, and close it to stop it."""


def run_to_end(steps: Steps[_Result], on_progress: OnProgress | None = None) -> _Result:
    with closing(steps):
        while True:
            try:
                progress = next(steps)
            except StopIteration as end:
                result: _Result = end.value
                return result
            if on_progress:
                on_progress(progress)
