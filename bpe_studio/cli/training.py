"""`train`, `count` and `shard`: the commands that read a project's corpus."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from click import UsageError

import bpe_studio as bpe
from bpe_studio.cli import options
from bpe_studio.cli.progress import progress_bars, tell_if_slow
from bpe_studio.cli.project_options import Described, ToCount, ToShard, ToTrain
from bpe_studio.cli.saved import tell_embeddings, tell_saved
from bpe_studio.cli.terminal import tell
from bpe_studio.options import Option, check_values
from bpe_studio.progress import run_to_end
from bpe_studio.sizes import parse_size

if TYPE_CHECKING:
    from bpe_studio.plan import Plan

_STOP_REASONS = {
    "size": "the size asked for was reached",
    "no-pairs": "no pair was left to merge",
    "min-count": "no pair left is frequent enough; lower --min-count or add text",
    "limit": "the vocabulary is at its limit; set --max-token-length or raise --min-count",
}


def train(
    output: Annotated[Path | None, Option("Where to save.", "FOLDER")],
    described: ToTrain,
    write_project: Annotated[
        Path | None, Option("Save these settings as a project. Without -o, do only that.", "FILE")
    ],
    with_project: Annotated[
        bool, Option("Save the project beside the model. It names your paths.")
    ],
    words: Annotated[bool, Option("Keep the corpus's most frequent words in the model.")],
    overwrite: options.Overwrite,
) -> None:
    """Learn a tokenizer and save it as a folder."""
    from bpe_studio.formats import check_output_folder
    from bpe_studio.formats.attachments import is_attached_project
    from bpe_studio.formats.names import PROJECT
    from bpe_studio.project_file import attach_project
    from bpe_studio.training.steps import training_steps

    if output is None:
        if write_project is None or with_project:
            raise UsageError("missing option --output (-o)")
        _write_project(described, write_project, overwrite)
        return
    check_output_folder(output, overwrite=overwrite)
    beside = output / PROJECT
    # Saving removes the old model's project file, which must not lose the one that this run read.
    with_project |= _was_read(described, beside) and is_attached_project(beside)
    if with_project and output.exists():
        _check_project_file(described, beside, overwrite)

    def before_counting(plan: "Plan") -> None:
        # Whether the folder's other files suit the model is known only with the plan.
        check_output_folder(output, overwrite=overwrite, model=plan.start)
        tell_if_slow(plan.start)
        if write_project is not None:
            _write_project(described, write_project, overwrite)

    started = time.perf_counter()
    with progress_bars() as show:
        tokenizer = run_to_end(training_steps(described.project, on_plan=before_counting), show)
    seconds = time.perf_counter() - started
    note = tokenizer.save(output, overwrite=overwrite, words=words)
    tell(f"Training ended after {seconds:.1f} s: {_STOP_REASONS[str(tokenizer.stop_reason)]}.")
    tell_saved(tokenizer, output, note)
    tell_embeddings(tokenizer)
    if with_project:
        attach_project(described.project, output)
        tell(f"Saved the project to {beside}")


def _was_read(described: Described, path: Path) -> bool:
    return bool(described.file and path.exists() and path.samefile(described.file))


def _check_project_file(described: Described, path: Path, overwrite: bool) -> None:
    """The file that the settings came from may be updated without asking."""
    from bpe_studio.outputs import check_output_file

    is_own = _was_read(described, path)
    inputs = [] if is_own else described.project.inputs
    check_output_file(path, inputs=inputs, overwrite=overwrite or is_own)


def _write_project(described: Described, path: Path, overwrite: bool) -> None:
    for settings in (described.project, *described.project.sources):
        check_values(settings)  # Or the file would not open again.
    _check_project_file(described, path, overwrite)
    described.project.write(path)
    tell(f"Saved the project to {path}")


def count(
    output: Annotated[Path, Option("Where to save the counts, as Parquet.", "FILE")],
    described: ToCount,
    scheduler: Annotated[str | None, Option("Count on this Dask scheduler's workers.", "ADDRESS")],
    overwrite: options.Overwrite,
) -> None:
    """Count a corpus's words once, to train on the counts later."""
    from bpe_studio.outputs import check_output_file

    if described.file:  # The core checks the project's own inputs, but does not know of its file.
        check_output_file(output, inputs=[described.file], overwrite=overwrite)
    with progress_bars() as show:
        project = described.project
        bpe.count(project, output, scheduler=scheduler, overwrite=overwrite, progress=show)
    tell(f"Saved the counts to {output}")


def shard(
    tokenizer: options.Model,
    output: options.OutputFolder,
    described: ToShard,
    layout: Annotated[str | None, Option("npy, the default, or megatron.", "NAME")],
    shard_tokens: Annotated[str | None, Option("Tokens in a shard. By default 100M.", "N")],
    separator: Annotated[str | None, Option("Follows each document. By default eos.", "NAME")],
    overwrite: options.Overwrite,
) -> None:
    """Encode a corpus into files of IDs for training a model."""
    tell_if_slow(tokenizer.model)
    size = None if shard_tokens is None else parse_size(shard_tokens)
    chosen = options.given(layout=layout, shard_tokens=size, separator=separator)
    with progress_bars() as show:
        project = described.project
        made = bpe.shard(tokenizer, project, output, overwrite=overwrite, progress=show, **chosen)
    tell(
        f"Saved {made['tokens']:,} {made['dtype']} tokens to {output} "
        f"(documents: {made['documents']:,}, shards: {len(made['shards']):,})"
    )
