"""Making a Typer command of a function.

Each parameter is annotated with an `argument`, with an `Option` as the core declares them, or with
a `Group`. An option is named after its parameter, and is optional if it is a bool or may be None.
"""

import platform
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_args

import typer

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


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help, show_default=False)


def _path(text: str) -> Path:
    """`Path` alone would take an unset shell variable for the current folder."""
    if not text:
        raise typer.BadParameter("the path is empty")
    return Path(text).expanduser() if platform.system() == "Windows" else Path(text)


def _for_typer(group: Group) -> Iterator[Parameter]:
    for parameter in group.parameters():
        name, default = parameter.name, parameter.default
        kind, mark = get_args(parameter.annotation)
        if isinstance(mark, Group):
            yield from _for_typer(mark)
            continue
        if isinstance(mark, Option):
            flags = [flag(name), *_OTHER_FLAGS.get(name, [])]
            if kind == bool | None:  # Left out, it leaves a setting as it is.
                flags = [f"{flag(name)}/{flag(f'no_{name}')}"]
            choices = f"One of {', '.join(mark.choices)}. " if mark.choices else ""
            mark = typer.Option(*flags, metavar=mark.metavar or None, help=choices + mark.help)
        if kind in (Path, Path | None, list[Path], list[Path] | None):
            mark.parser = _path
        if kind is bool or type(None) in get_args(kind):
            default = False if kind is bool else None
        annotation = Annotated[kind, mark]  # type: ignore[valid-type]
        yield Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def command(function: Callable[..., None]) -> Callable[..., None]:
    @wraps(function)
    def run(**values: Any) -> None:
        with _stopping_on_signals():
            Group(function).result(values)

    flat = list(_for_typer(Group(function)))
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    vars(run)["__signature__"] = Signature(flat)
    return run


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
