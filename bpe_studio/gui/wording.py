"""Numbers as people read them."""

_SUFFIXES = ("", "k", "M", "G", "T")


def _scaled(number: float) -> tuple[str, str]:
    power = 0
    while abs(number) >= 999.5 and power < len(_SUFFIXES) - 1:
        number /= 1000
        power += 1
    return f"{number:.3g}", _SUFFIXES[power]


def compact(number: float) -> str:
    """913k, 1.25M."""
    return "".join(_scaled(number))


def byte_size(size: float) -> str:
    """95.1 MB."""
    return "{} {}B".format(*_scaled(size))


def counted(number: int, noun: str) -> str:
    """1 token, 32,000 tokens."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
