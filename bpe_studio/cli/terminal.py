"""Results go to standard output as exact bytes; messages and progress to standard error."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress

from bpe_studio.errors import BpeError
from bpe_studio.kernels.cache import cache_folder
from bpe_studio.progress import NOTHING_SKIPPED, OnProgress, Progress, Skipped

_SKIPPED_FILES_LISTED = 10
_ESCAPES = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160), 0x2028, 0x2029)}


class OutputClosed(Exception):
    """The reader of a pipe went away. Not an `OSError`, which Typer would handle in silence."""


def write(data: bytes) -> None:
    try:
        rest = memoryview(data)
        while rest:  # Under PYTHONUNBUFFERED, one call may write only a part.
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python flushes again when it exits, and would print the same error at length.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise OutputClosed from None
        raise BpeError(f"cannot write to standard output: {error.strerror}") from None


def write_lines(lines: Iterable[str]) -> None:
    write("".join(f"{line}\n" for line in lines).encode(errors="surrogateescape"))


def write_json(value: object) -> None:
    write_lines([json.dumps(value, indent=2)])


def one_line(text: str) -> str:
    """With escapes for line breaks, and for the control characters that a terminal would obey."""
    return text.translate(_ESCAPES)


def tell(message: str) -> None:
    with suppress(OSError):
        print(one_line(message), file=sys.stderr, flush=True)


def _tell_skipped(skipped: Skipped) -> None:
    for path, reason in skipped.files[:_SKIPPED_FILES_LISTED]:
        tell(f"Skipped {path}: {reason}")
    if len(skipped.files) > _SKIPPED_FILES_LISTED:
        tell(f"Skipped {len(skipped.files):,} files in all.")
    if skipped.records:
        tell(f"Skipped blank or null records: {skipped.records:,}")


@contextmanager
def progress_bars(*, hidden: bool = False) -> Iterator[OnProgress]:
    """A bar for each phase, only on a terminal. Afterwards it tells what the work skipped."""
    skipped = NOTHING_SKIPPED

    def show(report: Progress) -> None:
        nonlocal skipped
        skipped = report.skipped
        draw(report)

    with _bars() if sys.stderr.isatty() and not hidden else nullcontext(lambda _: None) as draw:
        yield show
    _tell_skipped(skipped)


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
