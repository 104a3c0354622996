"""Making a Click command of a function, from its parameters' annotations.

    def export(
        tokenizer: Annotated[Tokenizer, Group(open_model)],         # open_model's own options
        output: Annotated[Path, Option("Where to save.", "FOLDER")],  # --output FOLDER, required
        on: Annotated[list[Path] | None, Option(...)],              # optional, and repeats
        overwrite: Annotated[bool, Option(...)],                    # a flag
    ): ...

Click's decorators would spell each option out again, though the core has declared most of them.
"""

import os
import platform
from collections.abc import Callable, Iterator, Mapping
from inspect import Parameter, signature
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_origin

import click

from bpe_studio.cli.signals import stopping_on_signals
from bpe_studio.command_line import flag
from bpe_studio.options import Option

CORPUS = "CORPUS"
"""The metavar of a corpus. An option that has it takes several, as in `--on data/*`."""

_OTHER_FLAGS = {
    "output": ["-o"],
    "special": ["--special-tokens"],
    "special_tokens": ["--special"],
    "weight": ["--weights"],
}
_MAIN_SECTION = "Options"


class Argument(NamedTuple):
    metavar: str
    help: str


class Group(NamedTuple):
    """Stands for the parameters of `make`, which is run first. The command gets its result."""

    make: Callable[..., Any]
    keywords: Mapping[str, Any] = {}
    """The annotations of further parameters, which `make` takes as `**keywords`."""
    section: str | None = None
    """The heading in the help, if it is not that of the group around this one."""

    def parameters(self) -> list[Parameter]:
        own = [p for p in signature(self.make).parameters.values() if p.kind != p.VAR_KEYWORD]
        more = self.keywords.items()
        return own + [Parameter(name, Parameter.KEYWORD_ONLY, annotation=a) for name, a in more]

    def result(self, values: Mapping[str, Any]) -> Any:
        arguments = {}
        for parameter in self.parameters():
            name, (_, role) = parameter.name, get_args(parameter.annotation)
            arguments[name] = role.result(values) if isinstance(role, Group) else values[name]
        return self.make(**arguments)


class Command(click.Command):
    def __init__(self, function: Callable[..., None]) -> None:
        self._group = Group(function)
        self._sections = dict(_click_parameters(self._group, _MAIN_SECTION))
        super().__init__(
            function.__name__,
            callback=self._run,
            params=list(self._sections),
            help=function.__doc__,
        )

    def _run(self, **values: Any) -> None:
        # Click gives a tuple for whatever repeats, which is empty if it was left out.
        lists = {name: list(v) or None for name, v in values.items() if isinstance(v, tuple)}
        with stopping_on_signals():
            self._group.result(values | lists)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Reads `--on a b` as `--on a --on b`, since Click has no options of varying length."""
        flags = {name for one in self.params if one.metavar == CORPUS for name in one.opts}
        words: list[str] = []
        for word in args:
            if len(words) >= 2 and words[-2] in flags and _is_corpus(word):
                words.append(words[-2])
            words.append(word)
        return super().parse_args(ctx, words)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows: dict[str, list[tuple[str, str]]] = {_MAIN_SECTION: []}
        for one in self.get_params(ctx):
            if isinstance(one, click.Option) and (row := one.get_help_record(ctx)):
                rows.setdefault(self._sections.get(one, _MAIN_SECTION), []).append(row)
        for section, section_rows in rows.items():
            with formatter.section(section):
                formatter.write_dl(section_rows)


def _is_corpus(word: str) -> bool:
    """After `--on a` may also come another option, or the command's model."""
    if word.startswith("-") or not os.path.exists(word):  # noqa: PTH110 (this never raises)
        return False
    from bpe_studio.formats import identify

    return identify(word) is None


def _path(text: str | Path) -> Path:
    """`Path` alone would take an unset shell variable for the current folder."""
    if not text:
        raise ValueError("the path is empty")
    return Path(text).expanduser() if platform.system() == "Windows" else Path(text)


def _click_parameters(group: Group, section: str) -> Iterator[tuple[click.Parameter, str]]:
    """Each with its section of the help."""
    for parameter in group.parameters():
        kind, role = get_args(parameter.annotation)
        if isinstance(role, Group):
            yield from _click_parameters(role, role.section or section)
        else:
            yield _click_parameter(parameter.name, kind, role, parameter.default), section


def _click_parameter(
    name: str, kind: Any, role: Argument | Option, default: Any
) -> click.Parameter:
    may_be_none = type(None) in get_args(kind)
    kind = get_args(kind)[0] if may_be_none else kind
    repeats = get_origin(kind) is list
    kind = get_args(kind)[0] if repeats else kind
    details: dict[str, Any] = {"type": _path if kind is Path else kind, "help": role.help}
    if default is not Parameter.empty:
        details["default"] = default
    is_required = not (may_be_none or kind is bool or "default" in details)
    if isinstance(role, Argument):
        shown = role.metavar if is_required else f"[{role.metavar}]"
        details |= {"nargs": -1, "metavar": f"{shown}..."} if repeats else {"metavar": shown}
        return click.Argument([name], is_required, **details)
    flags = [flag(name), *_OTHER_FLAGS.get(name, [])]
    if kind is bool and may_be_none:  # Left out, it leaves a setting as it is.
        flags, details["default"] = [f"{flag(name)}/{flag(f'no_{name}')}"], None
    if role.choices:
        details["help"] += f" One of {', '.join(role.choices)}."
    details |= {"is_flag": True} if kind is bool else {"metavar": role.metavar, "multiple": repeats}
    return click.Option([name, *flags], required=is_required, **details)
