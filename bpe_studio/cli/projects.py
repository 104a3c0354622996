"""The options that describe a project, generated from the declarations in `Project`."""

from pathlib import Path
from typing import Annotated, Any

from bpe_studio.cli import options
from bpe_studio.cli.commands import Group, argument
from bpe_studio.errors import BpeError
from bpe_studio.options import Option, declared
from bpe_studio.project import Project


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


def _project(
    corpora: Annotated[list[Path], argument("CORPUS", "Files and folders.")],
    reading: options.Reading,
    weight: Annotated[list[float] | None, Option("Multiplies counts. One for each corpus.", "X")],
    **settings: Any,
) -> Project:
    paths = options.with_wildcards(corpora)
    if weight and len(weight) != len(paths):
        raise BpeError(
            f"give one --weight for each corpus, in order: {len(paths)}, not {len(weight)}"
        )
    return Project(paths, weights=weight or None, **reading, **options.given(**settings))


def _with_options(*names: str) -> Group:
    spelled_apart = {"special_tokens": Annotated[Any, Group(_special_tokens)]}
    return Group(_project, options.generated(Project, *names) | spelled_apart)


_COUNTING = [name for name, option in declared(Project).items() if option.affects_counts]

ToTrain = Annotated[Project, _with_options(*declared(Project))]
ToCount = Annotated[Project, _with_options(*_COUNTING)]
