"""The arguments and options that several commands share."""

import glob
import platform
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import bpe_studio as bpe
from bpe_studio.cli.commands import Argument, Group
from bpe_studio.errors import BpeError
from bpe_studio.options import Option, declared
from bpe_studio.project import Project
from bpe_studio.source import READING_OPTIONS, Source
from bpe_studio.splitting.splits import SPLITS

_REPEATING = ("field", "special_tokens", "added_tokens", "rename")


def with_wildcards(paths: Iterable[Any] | None) -> list[Any]:
    """Windows' shells leave `*.txt` to the program."""
    expanded = []
    for path in paths or []:
        is_pattern = platform.system() == "Windows" and not Path(path).exists()
        found = sorted(glob.glob(str(path), recursive=True)) if is_pattern else []  # noqa: PTH207
        expanded += found or [path]
    return expanded


def generated(owner: Any, *names: str) -> dict[str, Any]:
    """Annotations for these of the options that a dataclass declares."""
    annotations = {}
    for name in names:
        option = declared(owner)[name]
        kind = str if option.type is object or option.is_size else option.type
        if name in _REPEATING:
            kind, option = list[str], option._replace(help=f"{option.help} Repeats.")
        annotations[name] = Annotated[kind | None, option]
    if "chat_template" in names:
        inline = {"chat_template": annotations["chat_template"]}
        annotations["chat_template"] = Annotated[str | None, Group(_chat_template, inline)]
    return annotations


def _chat_template(
    chat_template_file: Annotated[Path | None, Option("Read the chat template from here.", "FILE")],
    **inline: str | None,
) -> str | None:
    if chat_template_file is None:
        return inline["chat_template"]
    if inline["chat_template"] is not None:
        raise BpeError("give either --chat-template or --chat-template-file, not both")
    from bpe_studio.cli.streams import read_text

    return read_text(Source(chat_template_file, format="text"))


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


Json = Annotated[bool, Option("Print JSON, with nothing left out.")]
Specials = Annotated[bool, Option("Read special tokens' spellings as those tokens.")]
OutputFolder = Annotated[Path, Option("Where to save.", "FOLDER")]
Overwrite = Annotated[bool, Option("Replace what was saved there before.")]
Reading = Annotated[
    dict[str, Any], Group(given, generated(Source, *READING_OPTIONS), "For all corpora")
]
Encoding = Annotated[dict[str, Any], Group(given, generated(Source, "encoding"))]
Threads = Annotated[dict[str, Any], Group(given, generated(Project, "threads"))]

_MODEL_HELP = "A model folder, a tokenizer's file, or hf:owner/name."
_SPLIT_OPTIONS = {
    "split": Annotated[str | None, Option("A named split.", "NAME", choices=SPLITS)],
    "pattern": Annotated[str | None, Option("Or a regular expression.", "REGEX")],
}
_Split = Annotated[
    dict[str, Any],
    Group(given, _SPLIT_OPTIONS, "For a model whose file does not say how to split text"),
]


def _load(
    model: Annotated[str, Argument("MODEL", _MODEL_HELP)], split_options: _Split
) -> "bpe.Tokenizer":
    # `bpe.load` would also import training and the analyses, which slows a short encode.
    from bpe_studio.formats import load_model
    from bpe_studio.tokenizer import Tokenizer

    return Tokenizer(load_model(model, **split_options), source=model)


WholeModel = Annotated["bpe.Tokenizer", Group(_load)]


def _open_model(
    tokenizer: WholeModel,
    vocab_size: Annotated[int | None, Option("Cut the model to N tokens first.", "N")],
) -> "bpe.Tokenizer":
    return tokenizer if vocab_size is None else tokenizer.truncated(vocab_size)


def _open_models(
    models: Annotated[list[str], Argument("MODEL", _MODEL_HELP)],
    split_options: _Split,
) -> dict[str, "bpe.Tokenizer"]:
    """By name as typed. A folder of tiers stands for each of them."""
    from bpe_studio.formats import identify

    found = {path: identify(path) for path in with_wildcards(models)}
    # If no model lacks a split, all are given it, so that one which takes none refuses it.
    in_need = [path for path, one in found.items() if one and one.needs_split] or found
    opened: dict[str, bpe.Tokenizer] = {}
    for path, one in found.items():
        if one and one.tiers:
            opened |= {str(Path(path, name)): tier for name, tier in bpe.load_tiers(path).items()}
        else:
            opened[path] = bpe.load(path, **(split_options if path in in_need else {}))
    return opened


Model = Annotated["bpe.Tokenizer", Group(_open_model)]
Models = Annotated[dict[str, "bpe.Tokenizer"], Group(_open_models)]
