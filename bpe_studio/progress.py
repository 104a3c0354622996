"""How long work tells of itself."""

from dataclasses import dataclass

REPORT_SECONDS = 0.03


@dataclass(frozen=True)
class Progress:
    phase: str
    """One of "counting", "indexing", "merging", "encoding" or "evaluating"."""
    done: int
    total: int
    """0 where it is not known."""
