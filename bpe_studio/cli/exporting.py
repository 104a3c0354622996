"""`export`, `configure` and `vocabulary`."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

from click import UsageError

import bpe_studio as bpe
from bpe_studio.chat.settings import Changes
from bpe_studio.cli import options
from bpe_studio.cli.commands import Group
from bpe_studio.cli.pruning import tell_embeddings
from bpe_studio.cli.studying import Uses
from bpe_studio.cli.terminal import tell, tell_saved, write
from bpe_studio.errors import BpeError
from bpe_studio.options import Option, declared

_FORMATS = "huggingface, gpt2, tiktoken, sentencepiece, gguf or gct."
_KINDS = "learned, starting, special, partial, long, digits, rare or unreachable"
_SORTS = "id, text, name, bytes, count or parts"


def export(
    tokenizer: options.Model,
    output: options.OutputFolder,
    format: Annotated[str, Option(_FORMATS, "NAME")],
    renumbered: Annotated[bool, Option("Close the gaps in the IDs, which moves some of them.")],
    id_map_from: Annotated[
        str | None, Option("Also write id_map.json, from this model's IDs.", "MODEL")
    ],
    overwrite: options.Overwrite,
) -> None:
    """Write a model in another library's format."""
    from bpe_studio.embeddings import check_id_map
    from bpe_studio.formats import FORMATS

    original = None if id_map_from is None else bpe.load(id_map_from)
    if original is not None:
        check_id_map(format, tokenizer.model)
    note = tokenizer.export(output, format=format, overwrite=overwrite, renumbered=renumbered)
    tell(f"Exported to {output} as {format}.")
    if note:
        tell(note)
    if not FORMATS[format].keeps_ids(tokenizer.model):
        tell("This is a conversion to longest-match: its IDs and splits are not the original's.")
    tell_embeddings(tokenizer.renumbered() if renumbered else tokenizer, original, output)


def configure(
    tokenizer: options.Model,
    output: options.OutputFolder,
    changes: Annotated[
        dict[str, Any], Group(options.given, options.generated(Changes, *declared(Changes)))
    ],
    overwrite: options.Overwrite,
) -> None:
    """Change a model's roles or template, or add or rename tokens."""
    if not changes:
        raise UsageError("give something to change, such as --chat-template chatml")
    if "rename" in changes:
        changes["rename"] = _renamings(changes["rename"], tokenizer.vocab)
    changed, history = tokenizer.configured(**changes), tokenizer.model.history
    note = changed.save(output, overwrite=overwrite, words=bool(history and history.words))
    tell_saved(changed, output, note)


def _renamings(entries: list[str], known: Collection[str]) -> dict[str, str]:
    renamings: dict[str, str] = {}
    for entry in entries:
        # Either name may hold an equals sign of its own.
        signs = [place for place, character in enumerate(entry) if character == "="]
        if not signs:
            raise UsageError(f"--rename takes OLD=NEW, not {entry!r}")
        sign = max((place for place in signs if entry[:place] in known), default=signs[0])
        if entry[:sign] in renamings:
            raise BpeError(f"--rename gives {entry[:sign]!r} twice")
        renamings[entry[:sign]] = entry[sign + 1 :]
    return renamings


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
