"""The exception that bad input raises, and two checks that are needed everywhere."""

from collections.abc import Collection
from numbers import Integral


class BpeError(ValueError):
    """Bad input. The message is one line that names the cause and what to change."""


class FieldNeeded(BpeError):
    """A file's records cannot be read until the user says which field holds their text."""


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise BpeError(f"unknown {name} {value!r}: choose one of {', '.join(choices)}")


def whole_number(name: str, value: object, *, least: int, most: int | None = None) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise BpeError(f"{name} must be a whole number, not {value!r}")
    number = int(value)
    if number < least:
        raise BpeError(f"{name} must be at least {least:,}, not {number:,}")
    if most is not None and number > most:
        raise BpeError(f"{name} is {number:,}, and the limit is {most:,}")
    return number
