"""The options that describe a project, generated from the declarations in `Project`."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from click import UsageError

from bpe_studio.chat.settings import ChatSettings
from bpe_studio.cli import options
from bpe_studio.cli.commands import CORPUS, Argument, Group
from bpe_studio.command_line import ONE_EACH_OPTIONS, flag
from bpe_studio.errors import BpeError
from bpe_studio.options import Option, check_known, declared
from bpe_studio.project import Project, as_project
from bpe_studio.source import Source

_IN_PLACE_OF = {"weight": "share", "share": "weight"}

_SetOptions = Annotated[
    list[str] | None,
    Option("Any option of the Nth corpus alone, such as 2.field=body. Repeats.", "N.KEY=VALUE"),
]


class Described(NamedTuple):
    project: Project
    file: Path | None
    """The project file that it started from."""


def _described(
    corpora: Annotated[list[Path] | None, Argument(CORPUS, "Files and folders.")],
    project: Annotated[Path | None, Option("A project file. Other options override it.", "FILE")],
    text: Annotated[list[str] | None, Option("A short corpus itself. Repeats.", "TEXT")],
    reading: options.Reading,
    **groups: dict[str, Any],
) -> Described:
    start = Project() if project is None else Project.read(project)
    named = [*map(Source, options.with_wildcards(corpora)), *(Source(text=t) for t in text or [])]
    if not named and project is None:
        raise UsageError("name a CORPUS, or give --project")
    sources = [replace(source, **reading) for source in named or start.sources]
    sources = _with_own_options(sources, **groups["each_corpus"])
    return Described(
        as_project(start, sources=sources, **groups["settings"], **groups["tokens"]), project
    )


def _with_own_options(
    sources: list[Source], set: Iterable[str] = (), **one_each: list[str]
) -> list[Source]:
    changes: list[dict[str, Any]] = [{} for _ in sources]
    for name, values in one_each.items():
        if name == "sample" and len(values) == 1:
            values = values * len(sources)
        if len(values) != len(sources):
            raise BpeError(
                f"give one {flag(name)} for each corpus, in order: {len(sources)}, not "
                f"{len(values)}; or --set N.{name}=VALUE for the Nth alone"
            )
        for own, value in zip(changes, values, strict=True):
            own[name] = _source_value(name, value)
            if name in _IN_PLACE_OF:  # The project file may have given the other one.
                own.setdefault(_IN_PLACE_OF[name], None)
    for (number, name), values in _settings_by_source(set, len(sources)).items():
        changes[number - 1][name] = [*filter(None, values)] if name == "field" else values[-1]
    return [replace(source, **own) for source, own in zip(sources, changes, strict=True)]


def _settings_by_source(entries: Iterable[str], sources: int) -> dict[tuple[int, str], list[Any]]:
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
    """Only weights and shares are parsed here. `Source` itself reads sizes, such as 2GB."""
    if not text:
        return None
    try:
        return float(text) if declared(Source)[name].type is float else text
    except ValueError:
        raise UsageError(f"{flag(name)} takes a number, not {text!r}") from None


def _special_tokens(
    special: Annotated[
        list[str] | None,
        Option("A special token, in place of the defaults or added to a base's. Repeats.", "NAME"),
    ],
    special_id: Annotated[
        list[str] | None, Option("A special token with its ID. Repeats.", "NAME=ID")
    ],
    no_specials: Annotated[bool, Option("Leave out the default special tokens.")],
) -> list[str] | dict[str, int] | None:
    if sum(map(bool, (special, special_id, no_specials))) > 1:
        raise BpeError("give only one of --special, --special-id and --no-specials")
    if not special_id:
        return [] if no_specials else special
    ids = {}
    for entry in special_id:
        name, _, number = entry.rpartition("=")
        if not name or not number.isdecimal():
            raise BpeError(f"--special-id takes NAME=ID, such as '<unk>=0', not {entry!r}")
        if name in ids:
            raise BpeError(f"--special-id gives {name!r} twice")
        ids[name] = int(number)
    return ids


def _project_options(of_sources: Iterable[str], of_project: Collection[str]) -> Group:
    """These options of `Source` and of `Project`, in three sections of the help."""
    each_corpus = {name: Annotated[list[str] | None, declared(Source)[name]] for name in of_sources}
    settings = options.generated(Project, *of_project)
    tokens = {name: settings.pop(name) for name in declared(ChatSettings) if name in settings}
    if settings.pop("special_tokens", None):
        tokens = {"special_tokens": Annotated[Any, Group(_special_tokens)], **tokens}
    groups = {
        "each_corpus": Group(
            options.given,
            {**each_corpus, "set": _SetOptions},
            "For each corpus (repeat an option once for each, in order)",
        ),
        "settings": Group(options.given, settings, "Settings"),
        "tokens": Group(options.given, tokens, "Special tokens and chat"),
    }
    return Group(_described, {name: Annotated[Any, group] for name, group in groups.items()})


_COUNTING = [name for name, option in declared(Project).items() if option.affects_counts]

ToTrain = Annotated[Described, _project_options(ONE_EACH_OPTIONS, declared(Project))]
ToCount = Annotated[Described, _project_options(ONE_EACH_OPTIONS, _COUNTING)]
ToShard = Annotated[Described, _project_options(["name"], ["hold_out", "threads"])]
