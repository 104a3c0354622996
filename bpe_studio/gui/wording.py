"""Amounts and names as people read them."""

import re

from bpe_studio.progress import Skipped

_UNBROKEN = re.compile(r"[!-,.0-~]{32}(?=\S)")


def counted(number: int, noun: str) -> str:
    """1 token, 32,000 tokens."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def skipped_summary(skipped: Skipped) -> str:
    amounts = (len(skipped.files), "file"), (skipped.records, "record")
    parts = [counted(number, noun) for number, noun in amounts if number]
    return f"{' and '.join(parts)} skipped." if parts else ""


def wrappable(text: str) -> str:
    """Qt clips a word that is wider than its label, so long words get zero-width spaces."""
    return _UNBROKEN.sub("\\g<0>\u200b", text)
