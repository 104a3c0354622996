"""Large numbers and sizes as people read and type them."""

import re
from fractions import Fraction

from bpe_studio.errors import BpeError

_PREFIXES = ("", "k", "M", "G", "T")
_SIZE = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,20})?) ?(?:([kmgt])(i?))?b?")


def _scaled(number: float) -> tuple[str, str]:
    power = 0
    while abs(number) >= 999.5 and power < len(_PREFIXES) - 1:
        number /= 1000
        power += 1
    return f"{number:.3g}", _PREFIXES[power]


def compact(number: float) -> str:
    """913k, 1.25M."""
    return "".join(_scaled(number))


def byte_size(size: float) -> str:
    """95.1 MB."""
    return "{} {}B".format(*_scaled(size))


def parse_size(text: str) -> int:
    """Reads 2GB, 1.5 MB, 100M and 5000 in powers of 1,000, and 64KiB in powers of 1,024."""
    if not (found := _SIZE.fullmatch(text.strip().lower().replace("_", ""))):
        raise BpeError(f"{text!r:.40} is not a size: write it like 500MB, 2GB or 2000000")
    number, prefix, binary = found.groups("")
    power = [known.lower() for known in _PREFIXES].index(prefix)
    return round(Fraction(number) * Fraction(1024 if binary else 1000) ** power)
