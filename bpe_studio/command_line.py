"""How options are spelled on the command line, and the command that trains a given project."""

import platform
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bpe_studio.errors import BpeError
from bpe_studio.options import declared
from bpe_studio.paths import PathLike
from bpe_studio.project import Project
from bpe_studio.source import READING_OPTIONS, Source

ONE_EACH_OPTIONS = tuple(
    name for name in declared(Source) if name not in (*READING_OPTIONS, "text")
)
"""The options of a source that the command line takes once for each corpus, in order."""

# Windows takes 32,767 characters in all, and Linux 128 KiB in one argument.
_MOST_BYTES = 32_000


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def command_line(project: Project, output: PathLike = "tokenizer") -> str:
    """Quoted for a POSIX shell or, on Windows, for PowerShell 7.3 and later."""
    quote = _for_powershell if platform.system() == "Windows" else shlex.quote
    line = " ".join(map(quote, ["bpe-studio", "train", *_arguments(project), "-o", str(output)]))
    if "\0" in line or len(line.encode(errors="replace")) > _MOST_BYTES:
        raise BpeError("this project does not fit a command line: save it, and use train --project")
    return line


def _for_powershell(word: str) -> str:
    if re.fullmatch(r"-{0,2}[A-Za-z][A-Za-z0-9-]*", word):
        return word
    # PowerShell takes curly quotes for straight ones.
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"


def _arguments(project: Project) -> Iterator[str]:
    # Typed text comes after the paths there. The order of sources has no effect on a model.
    sources = sorted(project.sources, key=lambda source: source.path is None)
    for source in sources:
        yield from [_text(source.path)] if source.path else ["--text", str(source.text)]
    for name in (*READING_OPTIONS, *ONE_EACH_OPTIONS):
        yield from _source_option(name, [getattr(source, name) for source in sources])
    if project.base is not None:
        from bpe_studio.project_file import base_location  # `--help` must not wait for NumPy.

        project = replace(project, base=base_location(project))
    for name in declared(Project):
        yield from _option(name, getattr(project, name))


def _source_option(name: str, values: Sequence[Any]) -> Iterator[str]:
    if name in READING_OPTIONS and len(set(values)) == 1:
        yield from _option(name, values[0])
    elif name in ONE_EACH_OPTIONS and None not in values:
        yield from _option(name, tuple(values))
    else:
        for number, value in enumerate(values, 1):
            for text in _texts(value):
                yield from ["--set", f"{number}.{name}={text}"]


def _option(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, bool):
        yield flag(name if value else f"no_{name}")
    elif name == "special_tokens" and value is not None and not value:
        yield "--no-specials"
    elif isinstance(value, Mapping):
        yield from _option("special_id", tuple(f"{token}={id_}" for token, id_ in value.items()))
    else:
        for text in _texts(value):
            yield from ["--special" if name == "special_tokens" else flag(name), text]


def _texts(value: Any) -> list[str]:
    several = value if isinstance(value, tuple) else [] if value is None else [value]
    return list(map(_text, several))


def _text(value: Any) -> str:
    if isinstance(value, Path):
        return str(value.absolute())  # So that the command can be run in any folder.
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
