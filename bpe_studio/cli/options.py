"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option
from typer.models import OptionInfo


def path(text: str) -> Path:
    """`Path` alone would take an unset shell variable for the current folder."""
    if not text:
        raise BadParameter("the path is empty")
    return Path(text)


def output_file(help: str) -> OptionInfo:
    option: OptionInfo = Option("--output", "-o", metavar="FILE", parser=path, help=help)
    return option


_MODEL_HELP = "A model folder, a tokenizer's file, or hf:owner/name."

ModelPath = Annotated[str, Argument(metavar="MODEL", help=_MODEL_HELP)]
ModelPaths = Annotated[
    list[str], Argument(metavar="MODEL", help=f"{_MODEL_HELP} A folder of tiers gives them all.")
]
ModelSplit = Annotated[
    str | None, Option("--split", metavar="NAME", help="The split of a .tiktoken model.")
]
ModelPattern = Annotated[
    str | None, Option("--pattern", metavar="REGEX", help="The pattern of a .tiktoken model.")
]
ModelSize = Annotated[
    int | None, Option("--vocab-size", metavar="N", help="Cut the model to N tokens first.")
]

Corpora = Annotated[list[Path], Argument(metavar="CORPUS", parser=path, help="Files and folders.")]
UsageCorpora = Annotated[
    list[Path] | None,
    Option(
        "--on",
        metavar="CORPUS",
        parser=path,
        help="Count each token's uses in this corpus. Repeats.",
    ),
]
Format = Annotated[
    str | None,
    Option(
        "--format",
        metavar="NAME",
        help="text, jsonl, json, csv, tsv or parquet. By default the extension decides.",
    ),
]
Field = Annotated[
    str | None, Option("--field", metavar="NAME", help="The field that holds a record's text.")
]
Encoding = Annotated[
    str, Option("--encoding", metavar="CODEC", help="For text without a byte-order mark.")
]

Threads = Annotated[
    int | None, Option("--threads", metavar="N", help="By default, one for each core.")
]
Specials = Annotated[
    bool, Option("--specials", help="Read special tokens' spellings as those tokens.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
OutputFolder = Annotated[
    Path, Option("--output", "-o", metavar="FOLDER", parser=path, help="Where to save.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what was saved there before.")]
