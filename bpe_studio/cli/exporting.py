"""`export` and `vocabulary`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from bpe_studio.cli import options
from bpe_studio.cli.files import check_model_folder, check_output_file, open_model
from bpe_studio.cli.studying import counted_usage
from bpe_studio.cli.terminal import tell, write


def export(
    model: options.ModelPath,
    output: options.OutputFolder,
    format: Annotated[str, Option(metavar="NAME", help="huggingface, gpt2, tiktoken or gct.")],
    vocab_size: options.ModelSize = None,
    overwrite: options.Overwrite = False,
    split: options.ModelSplit = None,
    pattern: options.ModelPattern = None,
) -> None:
    """Write a model in another library's format."""
    check_model_folder(output, overwrite=overwrite, source=Path(model))
    tokenizer = open_model(model, split, pattern, vocab_size)
    tokenizer.export(output, format=format, overwrite=overwrite)
    tell(f"Exported to {output} as {format}.")
    if format == "gct" and tokenizer.model.recipe.has_merges:
        tell("This is a conversion to longest-match: its IDs and splits are not the original's.")


def vocabulary(
    model: options.ModelPath,
    output: Annotated[Path | None, options.output_file("Write here, for a spreadsheet.")] = None,
    search: Annotated[
        str, Option(metavar="TEXT", help="Only tokens with this text, name or ID.")
    ] = "",
    regex: Annotated[bool, Option("--regex", help="--search is a regular expression.")] = False,
    kind: Annotated[
        str,
        Option(
            metavar="NAME",
            help="learned, starting, special, partial, long, digits or unreachable; "
            "with --on also unused or step.",
        ),
    ] = "all",
    sort: Annotated[
        str,
        Option(
            metavar="COLUMN", help="id, text, name, bytes, count or parts; with --on also uses."
        ),
    ] = "id",
    descending: Annotated[bool, Option("--descending", help="The greatest first.")] = False,
    on: options.UsageCorpora = None,
    format: options.Format = None,
    field: options.Field = None,
    encoding: options.Encoding = "utf-8",
    specials: options.Specials = False,
    threads: options.Threads = None,
    vocab_size: options.ModelSize = None,
    split: options.ModelSplit = None,
    pattern: options.ModelPattern = None,
) -> None:
    """Print a model's tokens as CSV."""
    check_output_file(output, on or [])

    from bpe_studio.analysis.vocabulary import (
        VocabularyTable,
        vocabulary_rows,
        write_vocabulary_csv,
    )
    from bpe_studio.spreadsheet import csv_text

    tokenizer = open_model(model, split, pattern, vocab_size)
    reading = {"format": format, "field": field, "encoding": encoding}
    usage = counted_usage(tokenizer, on, reading, specials=specials, threads=threads)
    table = VocabularyTable(tokenizer.model)
    ids = table.select(
        search, regex=regex, kind=kind, sort=sort, descending=descending, usage=usage
    )
    if output is None:
        write(csv_text(*vocabulary_rows(table, ids, usage=usage)).encode(errors="replace"))
    else:
        write_vocabulary_csv(table, ids, output, usage=usage)
        tell(f"Saved {len(ids):,} tokens to {output}")
