"""Special tokens as lines of text: a name on each, or `name = ID`."""

import re
from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QCheckBox, QPlainTextEdit, QWidget

from bpe_studio.gui.binding import Bound, Link
from bpe_studio.gui.layouts import column
from bpe_studio.gui.widgets import named
from bpe_studio.recipes.layouts import SpecialTokens

_WITH_ID = re.compile(r"(.+?)\s+=\s+([0-9]{1,18})")


def parse(text: str) -> SpecialTokens:
    """Once one line has an ID, a line without one takes the ID after the line before."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if not any(map(_WITH_ID.fullmatch, lines)):
        return tuple(lines)
    ids, token_id = {}, -1
    for line in lines:
        name, given = match.groups() if (match := _WITH_ID.fullmatch(line)) else (line, None)
        ids[name] = token_id = token_id + 1 if given is None else int(given)
    return ids


class SpecialTokensBox(QWidget):
    def __init__(self, project: Bound[Any]) -> None:
        super().__init__()
        self._own = named(QCheckBox("Choose my own"), "Own special tokens")
        self._lines = named(QPlainTextEdit(tabChangesFocus=True), "Special tokens")
        self._lines.setFixedHeight(4 * self.fontMetrics().lineSpacing() + 12)
        self._defaults: tuple[str, ...] = ()
        self.setLayout(column(self._own, self._lines, spacing=4))
        self._link = Link(self._lines, project, "special_tokens", self._show)
        self._own.clicked.connect(self._take_choice)
        self._lines.textChanged.connect(lambda: self._link.write(parse(self._lines.toPlainText())))

    def set_defaults(self, defaults: tuple[str, ...]) -> None:
        self._defaults = defaults
        self._link.show_again()

    def _take_choice(self, own: bool) -> None:
        self._link.write(self._defaults if own else None)
        self._link.show_again()

    def _show(self, tokens: SpecialTokens | None) -> None:
        lines = self._defaults if tokens is None else tokens
        if isinstance(lines, Mapping):
            lines = tuple(f"{name} = {token_id}" for name, token_id in lines.items())
        self._own.setChecked(tokens is not None)
        self._lines.setEnabled(tokens is not None)
        if parse(self._lines.toPlainText()) != parse(text := "\n".join(lines)):
            self._lines.setPlainText(text)
