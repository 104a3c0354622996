"""The corpora, models and projects that were opened last."""

from PySide6.QtCore import QSettings

_KEY = "recent"
MOST_KEPT = 12


def paths() -> list[str]:
    return [line for line in str(QSettings().value(_KEY, "")).split("\n") if line]


def remember(*origins: str) -> None:
    newest_first = dict.fromkeys([*reversed(origins), *paths()])
    QSettings().setValue(_KEY, "\n".join(list(newest_first)[:MOST_KEPT]))


def forget() -> None:
    QSettings().remove(_KEY)
