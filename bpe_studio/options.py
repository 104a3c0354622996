"""Declaring an option once, for the API, the command line, the project file and the window."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import field, fields
from difflib import get_close_matches
from functools import cache
from numbers import Integral, Real
from typing import Any, NamedTuple

from bpe_studio.errors import BpeError, check_choice, whole_number
from bpe_studio.limits import HIGHEST_COUNT
from bpe_studio.sizes import parse_size

_ACCEPTED: dict[type, tuple[type, str]] = {
    str: (str, "a str"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    bool: (bool, "true or false"),
}


class Option(NamedTuple):
    help: str
    metavar: str = ""
    """What stands for the value in the command line's help."""
    type: Any = str
    """`str`, `int`, `float` or `bool`; or `object`, if the option takes several forms."""
    choices: Collection[str] = ()
    least: int | None = None
    affects_counts: bool = False
    """Whether `count` takes it too. The other options matter only once merging begins."""
    is_size: bool = False
    """Whether a number of bytes may also be written like 2GB."""


def option(*arguments: Any, default: object = None, **keywords: Any) -> Any:
    """A dataclass field that carries an `Option`."""
    return field(default=default, metadata={"option": Option(*arguments, **keywords)})


def declared(owner: Any) -> Mapping[str, Option]:
    """The options among a dataclass's fields, by name."""
    return _declared_by(owner if isinstance(owner, type) else type(owner))


@cache
def _declared_by(owner: Any) -> Mapping[str, Option]:
    return {each.name: each.metadata["option"] for each in fields(owner) if each.metadata}


def check_known(names: Collection[str], known: Collection[str], what: str = "option") -> None:
    for name in names:
        if name not in known:
            [nearest] = get_close_matches(name, known, 1, cutoff=0)
            raise BpeError(f"unknown {what} {name!r}: the nearest is {nearest!r}")


def typed(owner: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values as plain Python ones, which can be saved as NumPy's cannot."""
    options, plain = declared(owner), dict(values)
    check_known(values, options)
    for name, value in values.items():
        wanted = options[name].type
        if options[name].is_size and isinstance(value, str):
            value = parse_size(value)
        elif options[name].is_size and isinstance(value, float) and value.is_integer():
            value = int(value)
        if value is not None and wanted in _ACCEPTED:
            accepted, description = _ACCEPTED[wanted]
            if not isinstance(value, accepted) or isinstance(value, bool) != (wanted is bool):
                raise BpeError(f"{name} must be {description}, not {value!r:.60}")
            plain[name] = wanted(value)
    return plain


def check_values(owner: Any) -> None:
    """Holds each option that is set to its choices or its range."""
    for name, declaration in declared(owner).items():
        if (value := getattr(owner, name)) is None:
            continue
        if declaration.choices:
            check_choice(name, value, declaration.choices)
        if declaration.least is not None:
            whole_number(name, value, least=declaration.least, most=HIGHEST_COUNT)


def checked_names(what: str, given: object) -> tuple[str, ...]:
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise BpeError(f"{what} must be a list of names, not {given!r:.60}")
    names = list(given)
    for name in names:
        if not isinstance(name, str):
            raise BpeError(f"{what} must hold only text, not {name!r:.60}")
    # A set has no order of its own, so it is numbered by name.
    return tuple(map(str, sorted(names) if isinstance(given, set | frozenset) else names))
