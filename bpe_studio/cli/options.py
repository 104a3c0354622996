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
    """The annotations of these among a dataclass's declared options."""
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
    chat_template_file: Annotated[Path | None, Option("Take the chat template from here.", "FILE")],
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
Reading = Annotated[dict[str, Any], Group(given, generated(Source, *READING_OPTIONS))]
Encoding = Annotated[dict[str, Any], Group(given, generated(Source, "encoding"))]
Threads = Annotated[dict[str, Any], Group(given, generated(Project, "threads"))]

_MODEL_HELP = "A model folder, a tokenizer's file, or hf:owner/name."
_RANKS_OPTIONS = {
    "split": Annotated[str | None, Option("The split of a .tiktoken model.", "NAME")],
    "pattern": Annotated[str | None, Option("Or its pattern.", "REGEX")],
}


def _load(model: Annotated[str, Argument("MODEL", _MODEL_HELP)], **split: Any) -> "bpe.Tokenizer":
    # `bpe.load` would also import all of training and the analyses, which a short encode notices.
    from bpe_studio.formats import load_model
    from bpe_studio.tokenizer import Tokenizer

    return Tokenizer(load_model(model, **split), source=model)


WholeModel = Annotated["bpe.Tokenizer", Group(_load, _RANKS_OPTIONS)]


def _open_model(
    tokenizer: WholeModel,
    vocab_size: Annotated[int | None, Option("Cut the model to N tokens first.", "N")],
) -> "bpe.Tokenizer":
    return tokenizer if vocab_size is None else tokenizer.truncated(vocab_size)


def _open_models(
    models: Annotated[list[str], Argument("MODEL", f"{_MODEL_HELP} A folder of tiers gives all.")],
    **split: Any,
) -> dict[str, "bpe.Tokenizer"]:
    """By name as typed. The split goes to the models that lack their own."""
    from bpe_studio.formats import identify

    found = {path: identify(path) for path in with_wildcards(models)}
    in_need = [path for path, one in found.items() if one and one.needs_split] or found
    opened: dict[str, bpe.Tokenizer] = {}
    for path, one in found.items():
        if one and one.tiers:
            opened |= {str(Path(path, name)): tier for name, tier in bpe.load_tiers(path).items()}
        else:
            opened[path] = bpe.load(path, **(split if path in in_need else {}))
    return opened


Model = Annotated["bpe.Tokenizer", Group(_open_model)]
Models = Annotated[dict[str, "bpe.Tokenizer"], Group(_open_models, _RANKS_OPTIONS)]
