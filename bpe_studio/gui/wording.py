"""Amounts and names as people read them."""

import re
from typing import Any

from bpe_studio.options import declared
from bpe_studio.progress import Skipped
from bpe_studio.project import Project
from bpe_studio.sizes import byte_size

_UNBROKEN = re.compile(r"[!-,.0-~]{32}(?=\S)")
_SHOWN_ELSEWHERE = ("recipe", "vocab_size", "merges", "base")


def percent(fraction: float) -> str:
    """40%, 2.5%, 0.03%."""
    return f"{fraction:.0%}" if fraction >= 0.0995 else f"{round(100 * fraction, 3):.2g}%"


def changed_settings(project: Project) -> list[str]:
    """A few words for each option that is set."""
    values = {name: getattr(project, name) for name in declared(Project)}
    words = [
        _setting(name, value)
        for name, value in values.items()
        if value is not None and name not in _SHOWN_ELSEWHERE
    ]
    return sorted(words, key=len)  # So that the most fit on one line.


def _setting(name: str, value: Any) -> str:
    title = re.sub("[be]os", lambda role: role[0].upper(), name.replace("_", " "))
    match name:
        case "special_tokens":
            return counted(len(value), "special token")
        case "reserved_tokens":
            return counted(value, "reserved token")
        case "hold_out":
            return f"{percent(value)} held out"
        case "phrase_sample":
            return f"phrases from {byte_size(value)}"
        case "phrase_tokens":
            return counted(value, "phrase")
        case "normalizer":
            return str(value)
        case "chat_template":
            return "ChatML" if value == "chatml" else "own chat template"
    return title if value is True else f"no {title}" if value is False else f"{title} {value}"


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


def menu_text(text: str) -> str:
    """A menu would read & as the mark of a shortcut."""
    return without_middle(text, 70).replace("&", "&&")


_LONGEST_SHOWN = 200


def shortened(text: str, longest: int = _LONGEST_SHOWN) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def sentence(message: str) -> str:
    """The library's messages start in lower case. A path or an option's name stays as it is."""
    message = re.sub(r"^[a-z]+(?= )", lambda word: word[0].capitalize(), message)
    return f"{message}." if re.search(r" [a-z]+$", message) else message


def stem(name: str) -> str:
    """german.jsonl.gz gives german."""
    return name.lstrip(".").split(".")[0]


def without_middle(text: str, longest: int) -> str:
    """For paths and for messages about them, whose end matters as much as their start."""
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[-longest // 2 :]}"
