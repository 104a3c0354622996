"""`export` and `vocabulary`."""

from pathlib import Path
from typing import Annotated

from bpe_studio.cli import options
from bpe_studio.cli.studying import Uses
from bpe_studio.cli.terminal import tell, write
from bpe_studio.options import Option

_KINDS = "learned, starting, special, partial, long, digits or unreachable"
_SORTS = "id, text, name, bytes, count or parts"


def export(
    tokenizer: options.Model,
    output: options.OutputFolder,
    format: Annotated[str, Option("huggingface, gpt2, tiktoken or gct.", "NAME")],
    renumbered: Annotated[bool, Option("Close the gaps in the IDs, which moves some of them.")],
    overwrite: options.Overwrite,
) -> None:
    """Write a model in another library's format."""
    tokenizer.export(output, format=format, overwrite=overwrite, renumbered=renumbered)
    tell(f"Exported to {output} as {format}.")
    if format == "gct" and not tokenizer.model.is_longest_match:
        tell("This is a conversion to longest-match: its IDs and splits are not the original's.")


def vocabulary(
    tokenizer: options.Model,
    uses: Uses,
    output: Annotated[Path | None, Option("Write here, for a spreadsheet.", "FILE")],
    regex: Annotated[bool, Option("--search is a regular expression.")],
    descending: Annotated[bool, Option("The greatest first.")],
    search: Annotated[str, Option("Only tokens with this text, name or ID.", "TEXT")] = "",
    kind: Annotated[str, Option(f"{_KINDS}; with --on also unused or step.", "NAME")] = "all",
    sort: Annotated[str, Option(f"{_SORTS}; with --on also uses.", "COLUMN")] = "id",
) -> None:
    """Print a model's tokens as CSV."""
    from bpe_studio.analysis import vocabulary as listing
    from bpe_studio.outputs import check_output_file
    from bpe_studio.spreadsheet import csv_text

    if output is not None:
        check_output_file(output, inputs=uses.paths)
    usage, table = uses.counted(tokenizer), listing.VocabularyTable(tokenizer.model)
    ids = table.select(
        search, regex=regex, kind=kind, sort=sort, descending=descending, usage=usage
    )
    if output is None:
        write(csv_text(*listing.vocabulary_rows(table, ids, usage=usage)).encode(errors="replace"))
    else:
        listing.write_vocabulary_csv(table, ids, output, usage=usage)
        tell(f"Saved {len(ids):,} tokens to {output}")
