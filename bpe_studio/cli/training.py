"""`train` and `count`."""

import time
from functools import partial
from pathlib import Path
from typing import Annotated

import bpe_studio as bpe
from bpe_studio.cli import options, projects
from bpe_studio.cli.terminal import progress_bars, tell
from bpe_studio.options import Option
from bpe_studio.progress import run_to_end

_STOP_REASONS = {
    "size": "the size asked for was reached",
    "no-pairs": "no pair was left to merge",
    "min-count": "no pair left occurs min-count times; lower --min-count or add text",
    "limit": "the vocabulary is at its limit; set --max-token-length or raise --min-count",
}


def train(
    output: options.OutputFolder,
    project: projects.ToTrain,
    words: Annotated[bool, Option("Keep the corpus's most frequent pieces in the model.")],
    overwrite: options.Overwrite,
) -> None:
    """Learn a tokenizer and save it as a folder."""
    from bpe_studio.formats import check_output_folder
    from bpe_studio.training.steps import training_steps

    check = partial(check_output_folder, output, overwrite=overwrite)
    check()
    # Whether the folder's other files suit the model is known only with the plan.
    steps = training_steps(project, on_plan=lambda plan: check(model=plan.start))
    started = time.perf_counter()
    with progress_bars() as show:
        tokenizer = run_to_end(steps, show)
    seconds = time.perf_counter() - started
    note = tokenizer.save(output, overwrite=overwrite, words=words)
    tell(f"Training ended after {seconds:.1f} s: {_STOP_REASONS[str(tokenizer.stop_reason)]}.")
    tell(f"Saved {len(tokenizer):,} tokens to {output}")
    if note:
        tell(note)


def count(
    output: Annotated[Path, Option("A Parquet file.", "FILE")],
    project: projects.ToCount,
    scheduler: Annotated[str | None, Option("Count on this Dask scheduler's workers.", "ADDRESS")],
    overwrite: options.Overwrite,
) -> None:
    """Save a corpus's piece counts, which train takes as a corpus."""
    with progress_bars() as show:
        bpe.count(project, output, scheduler=scheduler, overwrite=overwrite, progress=show)
    tell(f"Saved the counts to {output}")
