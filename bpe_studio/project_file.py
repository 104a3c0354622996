"""The project file: TOML for people to edit, with only what differs from the defaults.

format_version = 1
vocab_size = 49152

[[sources]]
path = "english"
share = 70
"""

import os
import tomllib
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from bpe_studio.errors import BpeError, whole_number
from bpe_studio.formats import hub, load_model
from bpe_studio.formats.attachments import stamped, unstamped
from bpe_studio.formats.documents import blaming, read_text
from bpe_studio.formats.names import PROJECT
from bpe_studio.options import check_known, check_values, declared
from bpe_studio.outputs import whole_file
from bpe_studio.paths import checked_path
from bpe_studio.project import Project
from bpe_studio.source import READING_OPTIONS, Source
from bpe_studio.tokenizer import Tokenizer
from bpe_studio.toml_editing import updated_toml

FORMAT_VERSION = 1
_LARGEST_FILE = 16 << 20
_PATH_ADVICE = "; write paths with / or in single quotes"
_PATH_KEYS = ("path", "parallel")
_FOR_ALL_SOURCES = (*READING_OPTIONS, "weights")


def is_project_file(path: Path) -> bool:
    """Whether to open this as a project, mistakes and all, rather than as a corpus."""
    with suppress(BpeError, OSError):
        if path.suffix.lower() == ".toml" and path.stat().st_size <= _LARGEST_FILE:
            text = read_text(path)
            return "format_version" in text or "[[sources]]" in text
    return False


def read_project(path: Path) -> Project:
    with blaming(path):
        content = _parsed(path)
        version = content.pop("format_version", FORMAT_VERSION)
        if whole_number("format_version", version, least=1) != FORMAT_VERSION:
            raise BpeError(
                f"format_version is {version!r:.20}, and this release reads {FORMAT_VERSION}: "
                "upgrade BPE Studio"
            )
        check_known(
            content, [*declared(Project), *_FOR_ALL_SOURCES, "sources", "format_version"], "key"
        )
        tables = content.pop("sources", [])
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise BpeError("give each source as a [[sources]] table")
        sources = [_read_source(table, number, path) for number, table in enumerate(tables, 1)]
        if "base" in content and not hub.is_name(str(content["base"])):
            content["base"] = _found_from(path, content["base"], "base")
        project = Project(sources, **content)
        check_values(project)
        return project


def _parsed(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _LARGEST_FILE:
        raise BpeError(f"it is over {_LARGEST_FILE >> 20} MiB, too large for a project file")
    try:
        return tomllib.loads(read_text(path) + "\n")  # An error at the very end has no line.
    except (ValueError, RecursionError) as error:
        is_escape = any(sign in str(error) for sign in ("\\", "hex value", "Escaped"))
        advice = _PATH_ADVICE if is_escape else ""
        raise BpeError(f"not valid TOML: {error}{advice}") from None


def _read_source(table: dict[str, Any], number: int, file: Path) -> Source:
    with blaming(f"source {number}"):
        own_keys = ["path", *declared(Source)]
        if misplaced := sorted(table.keys() & declared(Project).keys() - set(own_keys)):
            raise BpeError(f"{misplaced[0]} is not a source's: put it above the first [[sources]]")
        check_known(table, own_keys, "key")
        if table.keys().isdisjoint({"path", "text"}):
            raise BpeError("it needs a path, or a text")
        for key in table.keys() & _PATH_KEYS:
            table[key] = _found_from(file, table[key], key)
        source = Source(**table)
        check_values(source)
        return source


def _found_from(file: Path, written: object, key: str) -> Path:
    if isinstance(written, str) and not set(written).isdisjoint("\b\t\n\f\r"):
        raise BpeError(f"TOML reads the backslash in {written!r:.60} as an escape{_PATH_ADVICE}")
    joined = file.parent / os.path.expanduser(checked_path(written, key))  # noqa: PTH111
    # Dropping `..` from a path leads elsewhere if the folder before it is a link.
    tidy = Path(os.path.normpath(joined))
    return tidy if tidy.resolve() == joined.resolve() else joined


def _seen_from(file: Path, path: Path) -> str:
    try:
        written = Path(os.path.relpath(path.parent.resolve() / path.name, file.parent.resolve()))
    except ValueError:  # On Windows, there is no relative path to another drive.
        return path.absolute().as_posix()
    is_misread = written.as_posix().startswith("~") or hub.is_name(written)
    return f"./{written.as_posix()}" if is_misread else written.as_posix()


def attach_project(project: Project, folder: Path) -> None:
    """Puts the project beside the model that it gave. A file of the user's there stays theirs."""
    write_project(project, folder / PROJECT, is_attached=not (folder / PROJECT).exists())


def write_project(project: Project, path: Path, *, is_attached: bool = False) -> None:
    """A project file that is there already keeps its comments and the order of its keys."""
    earlier, base = "", base_location(project)
    inputs = [*project.inputs, base] if isinstance(base, Path) else project.inputs
    if is_project_file(path):
        inputs, earlier = [], unstamped(read_text(path).replace("\r\n", "\n"))
    if isinstance(base, Path):
        base = _seen_from(path, base)
    settings = {"format_version": FORMAT_VERSION, **_options_of(replace(project, base=base))}
    sources = []
    for source in project.sources:
        given = {key: getattr(source, key) for key in _PATH_KEYS}
        place = {key: _seen_from(path, value) for key, value in given.items() if value}
        sources.append(place | _options_of(replace(source, parallel=None)))
    try:
        text = updated_toml(earlier, settings, sources)
        content = (stamped(text) if is_attached else text).encode()
    except UnicodeEncodeError as error:
        shown = error.object[max(error.start - 30, 0) : error.end]
        raise BpeError(f"cannot write {path}: {shown!r} is not valid text") from None
    with whole_file(path, inputs=inputs) as file:
        file.write(content)


def base_location(project: Project) -> Path | str | None:
    """Where another process would find the base: a path, or a name on the Hub."""
    base = project.base
    if base is None:
        return None
    if not isinstance(base, Tokenizer):
        return os.fspath(base) if hub.is_name(base) else checked_path(base, "base")
    with suppress(BpeError):
        if base.source and _is_same(Tokenizer(load_model(base.source)), base):
            return base.source
    raise BpeError("the base is not saved as it is now: save it, and give its folder as base")


def _is_same(one: Tokenizer, other: Tokenizer) -> bool:
    parts = attrgetter("vocab", "merges", "special_tokens", "model.split", "model.conventions")
    return bool(parts(one) == parts(other))


def _options_of(owner: Project | Source) -> dict[str, Any]:
    values = {name: getattr(owner, name) for name in declared(owner)}
    return {name: _plain(value) for name, value in values.items() if value is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return list(value) if isinstance(value, tuple) else value
