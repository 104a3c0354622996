"""The options that describe a project, generated from the declarations in `Project`."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from click import UsageError

from bpe_studio.cli import options
from bpe_studio.cli.commands import Argument, Group
from bpe_studio.command_line import ONE_EACH_OPTIONS, flag
from bpe_studio.errors import BpeError
from bpe_studio.options import Option, check_known, declared
from bpe_studio.project import Project, as_project
from bpe_studio.source import Source

_IN_PLACE_OF = {"weight": "share", "share": "weight"}

ProjectFile = Annotated[Path | None, Option("A project file. Other options override it.", "FILE")]


class Described(NamedTuple):
    project: Project
    file: Path | None
    """The project file that it started from."""


def _special_tokens(
    special: Annotated[list[str] | None, Option("Replaces the default specials. Repeats.", "NAME")],
    special_id: Annotated[
        list[str] | None, Option("A special token with its ID. Repeats.", "NAME=ID")
    ],
    no_specials: Annotated[bool, Option("Leave out the default special tokens.")],
) -> list[str] | dict[str, int] | None:
    if sum(map(bool, (special, special_id, no_specials))) > 1:
        raise BpeError("give only one of --special, --special-id and --no-specials")
    if not special_id:
        return [] if no_specials else special or None
    ids = {}
    for entry in special_id:
        name, _, number = entry.rpartition("=")
        if not name or not number.isdecimal():
            raise BpeError(f"--special-id takes NAME=ID, such as '<unk>=0', not {entry!r}")
        if name in ids:
            raise BpeError(f"--special-id gives {name!r} twice")
        ids[name] = int(number)
    return ids


def _described(
    corpora: Annotated[list[Path] | None, Argument("CORPUS", "Files and folders.")],
    project: ProjectFile,
    text: Annotated[list[str] | None, Option("A short corpus itself. Repeats.", "TEXT")],
    reading: options.Reading,
    set: Annotated[
        list[str] | None, Option("An option of the Nth corpus alone. Repeats.", "N.KEY=VALUE")
    ],
    **settings: Any,
) -> Described:
    start = Project() if project is None else Project.read(project)
    named = [*map(Source, options.with_wildcards(corpora)), *(Source(text=t) for t in text or [])]
    sources = named or list(start.sources)
    if not sources and project is None:
        raise UsageError("name a CORPUS, or give --project")
    changes = [dict(reading) for _ in sources]
    for name, values in settings.pop("one_each").items():
        if name == "sample" and len(values) == 1:
            values = values * len(sources)
        if len(values) != len(sources):
            raise BpeError(
                f"give one {flag(name)} for each corpus, in order: "
                f"{len(sources)}, not {len(values)}"
            )
        for own, value in zip(changes, values, strict=True):
            own[name] = _source_value(name, value)
            if name in _IN_PLACE_OF:
                own.setdefault(_IN_PLACE_OF[name], None)
    for (number, name), values in _settings_by_source(set or [], len(sources)).items():
        changes[number - 1][name] = [*filter(None, values)] if name == "field" else values[-1]
    sources = [replace(source, **own) for source, own in zip(sources, changes, strict=True)]
    return Described(as_project(start, sources=sources, **options.given(**settings)), project)


def _settings_by_source(entries: list[str], sources: int) -> dict[tuple[int, str], list[Any]]:
    """Reads entries such as `2.field=post.body`. One without a value unsets the option."""
    found: dict[tuple[int, str], list[Any]] = {}
    for entry in entries:
        key, equals, value = entry.partition("=")
        number, _, name = key.partition(".")
        if not (equals and number.isdecimal()):
            raise UsageError(f"--set takes N.KEY=VALUE, such as 2.field=body, not {entry!r}")
        if not 1 <= int(number) <= sources:
            raise BpeError(f"--set {key}: the corpora are numbered from 1 to {sources}")
        check_known([name], declared(Source), "key")
        found.setdefault((int(number), name), []).append(_source_value(name, value))
    return found


def _source_value(name: str, text: str) -> Any:
    """`Source` itself reads sizes, such as 2GB."""
    try:
        return (float(text) if declared(Source)[name].type is float else text) if text else None
    except ValueError:
        raise UsageError(f"{flag(name)} takes a number, not {text!r}") from None


def _project_options(per_source: Iterable[str], names: Iterable[str]) -> Group:
    one_each = {}
    for name in per_source:
        option = declared(Source)[name]
        option = option._replace(help=f"{option.help} One for each corpus, in order.")
        one_each[name] = Annotated[list[str] | None, option]
    annotations = options.generated(Project, *names)
    if "special_tokens" in annotations:
        annotations["special_tokens"] = Annotated[Any, Group(_special_tokens)]
    annotations["one_each"] = Annotated[Any, Group(options.given, one_each)]
    return Group(_described, annotations)


_COUNTING = [name for name, option in declared(Project).items() if option.affects_counts]

ToTrain = Annotated[Described, _project_options(ONE_EACH_OPTIONS, declared(Project))]
ToCount = Annotated[Described, _project_options(ONE_EACH_OPTIONS, _COUNTING)]
ToShard = Annotated[Described, _project_options(["name"], ["hold_out", "threads"])]
