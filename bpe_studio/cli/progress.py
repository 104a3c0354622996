"""What is shown while a corpus is read, and what is told of it afterwards."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from bpe_studio.cli.tables import Cell, Figure, table
from bpe_studio.cli.terminal import tell
from bpe_studio.kernels.cache import cache_folder
from bpe_studio.progress import OnProgress, Progress, Skipped, Summary
from bpe_studio.sizes import byte_size

if TYPE_CHECKING:
    from bpe_studio.model import Model

_SKIPPED_FILES_LISTED = 10


def tell_if_slow(model: "Model") -> None:
    from bpe_studio.splitting.steps import why_slow

    if reason := why_slow(*model.conventions.presplits, model.split):
        tell(reason)


def _tell_summary(summary: Summary) -> None:
    rows: list[list[Cell]] = [
        [name, ", ".join(fields), documents, text_bytes, Figure(f"{share:.1%}")]
        for name, fields, documents, text_bytes, share in summary.sources
    ]
    for line in table(["source", "field", "documents", "bytes", "share"], rows):
        tell(line)
    tell(f"Tokens that occurred fewer than ten times: {summary.rare_tokens:,}")
    if summary.phrase_bytes:
        tell(f"Phrases were learned from {byte_size(summary.phrase_bytes)} of the text.")


def _tell_skipped(skipped: Skipped) -> None:
    for path, reason in skipped.files[:_SKIPPED_FILES_LISTED]:
        tell(f"Skipped {path}: {reason}")
    if len(skipped.files) > _SKIPPED_FILES_LISTED:
        tell(f"Skipped {len(skipped.files):,} files in all.")
    if skipped.records:
        tell(f"Skipped blank or null records: {skipped.records:,}")


@contextmanager
def progress_bars(*, hidden: bool = False) -> Iterator[OnProgress]:
    """A bar for each phase, only on a terminal. Afterwards it tells what was read, and skipped."""
    last = Progress("", 0, 0)

    def show(report: Progress) -> None:
        nonlocal last
        last = report
        draw(report)

    with _bars() if sys.stderr.isatty() and not hidden else nullcontext(lambda _: None) as draw:
        yield show
    _tell_skipped(last.skipped)
    for source, fields in last.fields.items():
        tell(f"Read these fields of {source}: {', '.join(fields)}")
    if last.summary:
        _tell_summary(last.summary)


@contextmanager
def _bars() -> Iterator[OnProgress]:
    from rich import progress as bars
    from rich.console import Console

    if not any(cache_folder().glob("*.nbc")):
        tell("Compiling the engine for this computer. This happens once.")
    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TextColumn("{task.fields[amount]}", markup=False),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    tasks: dict[str, bars.TaskID] = {}

    def draw(report: Progress) -> None:
        if report.phase not in tasks:
            for finished in tasks.values():
                display.update(finished, total=1, completed=1)
            tasks[report.phase] = display.add_task(report.phase.capitalize(), amount="")
        amount = f"{report.done:,} of {report.total:,} tokens" if report.phase == "merging" else ""
        total = report.total or None
        display.update(tasks[report.phase], completed=report.done, total=total, amount=amount)

    with display:
        yield draw
