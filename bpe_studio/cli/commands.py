"""Making a Click command of a function.

Each parameter is annotated with an `Argument`, with an `Option` as the core declares them, or with
a `Group`. An option is named after its parameter, and is optional if it is a bool or may be None.
"""

import platform
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from inspect import Parameter, signature
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_origin

import click

from bpe_studio.command_line import flag
from bpe_studio.options import Option

_OTHER_FLAGS = {
    "output": ["-o"],
    "special": ["--special-tokens"],
    "special_tokens": ["--special"],
    "weight": ["--weights"],
}
# Windows has no SIGHUP.
_ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


class Group(NamedTuple):
    """Stands for the parameters of `make`, which is run first. The command gets its result."""

    make: Callable[..., Any]
    keywords: Mapping[str, Any] = {}
    """The annotations of further parameters, which `make` takes as `**keywords`."""

    def parameters(self) -> list[Parameter]:
        own = [p for p in signature(self.make).parameters.values() if p.kind != p.VAR_KEYWORD]
        more = self.keywords.items()
        return own + [Parameter(name, Parameter.KEYWORD_ONLY, annotation=a) for name, a in more]

    def result(self, values: Mapping[str, Any]) -> Any:
        marks = {p.name: get_args(p.annotation)[1] for p in self.parameters()}
        inner = {name: mark.result(values) for name, mark in marks.items() if type(mark) is Group}
        return self.make(**{name: {**values, **inner}[name] for name in marks})


class Argument(NamedTuple):
    metavar: str
    help: str


def _path(text: str | Path) -> Path:
    """`Path` alone would take an unset shell variable for the current folder."""
    if not text:
        raise ValueError("the path is empty")
    return Path(text).expanduser() if platform.system() == "Windows" else Path(text)


def _click_parameters(group: Group) -> Iterator[click.Parameter]:
    for parameter in group.parameters():
        kind, mark = get_args(parameter.annotation)
        if isinstance(mark, Group):
            yield from _click_parameters(mark)
        else:
            yield _click_parameter(parameter.name, kind, mark, parameter.default)


def _click_parameter(
    name: str, kind: Any, mark: Argument | Option, default: Any
) -> click.Parameter:
    may_be_none = type(None) in get_args(kind)
    kind = get_args(kind)[0] if may_be_none else kind
    repeats = get_origin(kind) is list
    kind = get_args(kind)[0] if repeats else kind
    details: dict[str, Any] = {"type": _path if kind is Path else kind, "help": mark.help}
    if default is not Parameter.empty:
        details["default"] = default
    is_required = not (may_be_none or kind is bool or "default" in details)
    if isinstance(mark, Argument):
        shown = mark.metavar if is_required else f"[{mark.metavar}]"
        details |= {"nargs": -1, "metavar": f"{shown}..."} if repeats else {"metavar": shown}
        return click.Argument([name], is_required, **details)
    flags = [flag(name), *_OTHER_FLAGS.get(name, [])]
    if kind is bool and may_be_none:  # Left out, it leaves a setting as it is.
        flags, details["default"] = [f"{flag(name)}/{flag(f'no_{name}')}"], None
    if mark.choices:
        details["help"] += f" One of {', '.join(mark.choices)}."
    details |= {"is_flag": True} if kind is bool else {"metavar": mark.metavar, "multiple": repeats}
    return click.Option([name, *flags], required=is_required, show_default=True, **details)


def command(function: Callable[..., Any]) -> click.Command:
    def run(**values: Any) -> Any:
        # Click gives a tuple for whatever repeats, which is empty if it was left out.
        lists = {name: list(v) or None for name, v in values.items() if isinstance(v, tuple)}
        with _stopping_on_signals():
            return Group(function).result(values | lists)

    parameters = list(_click_parameters(Group(function)))
    return click.Command(function.__name__, None, run, parameters, function.__doc__)


class Terminated(BaseException):
    """SIGTERM or SIGHUP came. Like `KeyboardInterrupt`, it lets unfinished files be removed."""


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    def stop(number: int, _: object) -> None:
        handle_by(signal.SIG_IGN)  # A second signal must not cut the cleaning up short.
        raise Terminated(signal.Signals(number))

    def handle_by(handler: Any) -> None:
        for number in ours if threading.current_thread() is threading.main_thread() else []:
            signal.signal(number, handler)

    # Under nohup, SIGHUP is ignored and must stay so.
    ours = [number for number in _ENDING_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    handle_by(stop)
    try:
        yield
    finally:
        handle_by(signal.SIG_DFL)
