"""How long work tells of itself: it is a generator of progress, which returns its result."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

REPORT_SECONDS = 0.03

_Report = TypeVar("_Report")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Progress:
    phase: str
    """One of "counting", "indexing", "merging", "encoding" or "evaluating"."""
    done: int
    total: int
    """0 where it is not known."""


OnProgress = Callable[[Progress], object]


def run_to_end(
    work: Generator[_Report, None, _Result], on_report: Callable[[_Report], object] | None = None
) -> _Result:
    with closing(work):
        while True:
            try:
                report = next(work)
            except StopIteration as end:
                result: _Result = end.value
                return result
            if on_report:
                on_report(report)
