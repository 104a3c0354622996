"""The one exception that bad input raises."""

from numbers import Integral


class BpeError(ValueError):
    """Bad input. The message is one line that names the cause and what to change."""


def whole_number(name: str, value: object, *, least: int, most: int | None = None) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise BpeError(f"{name} must be a whole number, not {value!r}")
    number = int(value)
    if number < least:
        raise BpeError(f"{name} must be at least {least:,}, not {number:,}")
    if most is not None and number > most:
        raise BpeError(f"{name} is {number:,}, and the limit is {most:,}")
    return number
