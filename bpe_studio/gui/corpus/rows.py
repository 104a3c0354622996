"""What each cell of the sources' table says, and what typing into it does."""

import math
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from PySide6.QtWidgets import QWidget

from bpe_studio.errors import BpeError
from bpe_studio.gui.corpus import mix
from bpe_studio.gui.corpus.balancing import Balancer
from bpe_studio.gui.corpus.looks import Looks
from bpe_studio.gui.state import State
from bpe_studio.gui.tables import Index
from bpe_studio.gui.widgets import tooltip
from bpe_studio.gui.wording import percent
from bpe_studio.options import declared
from bpe_studio.sizes import byte_size, parse_size
from bpe_studio.source import Source

_Role, _Align = Qt.ItemDataRole, Qt.AlignmentFlag
WIDTHS = {
    "name": 0,
    "field": 110,
    "size": 74,
    "sample": 84,
    "weight": 66,
    "share": 66,
    "mix": 0,
    "cost": 130,
}
COLUMNS = list(WIDTHS)
_TITLES = {"name": "Source", "mix": "  Part of the mix", "cost": "  Cost"}
UNSET = {"sample": "all", "weight": "1", "share": "–"}
"""What the boxed cells show while they are empty."""
EDITABLE = ("name", *UNSET)
_ROOT = QModelIndex()


def _parse(column: str, text: str) -> object:
    if not (text := text.strip()) or text == UNSET.get(column):
        return None
    if column in ("name", "sample"):
        return text if column == "name" else parse_size(text)
    try:
        if 0 <= (number := float(text.removesuffix("%"))) < math.inf:
            return number
    except ValueError:
        pass
    raise BpeError(f"A {column} is a number such as 40 or 2.5, not {text!r:.40}.")


class SourceRows(QAbstractTableModel):
    refused = Signal(str)

    def __init__(self, parent: QWidget, state: State, looks: Looks, balancer: Balancer) -> None:
        super().__init__(parent)
        self.sources: tuple[Source, ...] = ()
        self.fractions: list[float] = []
        self._state, self._looks, self.balancer = state, looks, balancer

    def refresh(self) -> None:
        """Only another number of rows resets the view, so an edit never scrolls it."""
        sources = self._state.sources
        self.fractions = mix.fractions(sources, self._text_bytes())
        if len(sources) == len(self.sources):
            self.sources = sources
            # Telling Qt that an editable cell has changed would reset the text being typed in it.
            first, last = COLUMNS.index("mix"), len(COLUMNS) - 1
            self.dataChanged.emit(self.index(0, first), self.index(len(sources) - 1, last))
        else:
            self.beginResetModel()
            self.sources = sources
            self.endResetModel()

    def has_problem(self, row: int) -> bool:
        return bool(self._looks.of(self.sources[row]).problem)

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.sources)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(COLUMNS)

    def flags(self, index: Index) -> Qt.ItemFlag:
        editable = index.isValid() and COLUMNS[index.column()] in EDITABLE
        return super().flags(index) | (Qt.ItemFlag.ItemIsEditable if editable else Qt.ItemFlag(0))

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        column, options = COLUMNS[section % len(COLUMNS)], declared(Source)
        if role == _Role.DisplayRole:
            return _TITLES.get(column, column.title())
        if role == _Role.ToolTipRole and column in options:
            return tooltip(options[column].help)
        if role == _Role.TextAlignmentRole and (column in UNSET or column == "size"):
            return _Align.AlignRight | _Align.AlignVCenter
        return None

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if role not in (_Role.DisplayRole, _Role.EditRole, _Role.ToolTipRole):
            return None
        source, column = self.sources[index.row()], COLUMNS[index.column()]
        text = self._text(index.row(), column)
        if role == _Role.ToolTipRole:
            return tooltip(str(source.path or text) if column == "name" else text) if text else None
        return text

    def setData(self, index: Index, text: Any, role: int = _Role.EditRole) -> bool:
        row, column, sources = index.row(), COLUMNS[index.column()], list(self.sources)
        if text == self.data(index):  # A size is shown rounded, and must not be stored so.
            return False
        try:
            changes: dict[str, Any] = {column: _parse(column, text)}
            if column == "share" and changes[column] is None:
                raise BpeError("Every source needs a share. Clear shares removes them all.")
            if column == "share":
                sources = mix.with_shares(sources, self._text_bytes())
            sources[row] = replace(sources[row], **changes)
        except BpeError as error:
            self.refused.emit(str(error))
            return False
        self._state.draft.edit(sources=sources)
        return True

    def _text_bytes(self) -> list[int]:
        return [self._looks.of(source).text_bytes for source in self._state.sources]

    def _text(self, row: int, column: str) -> str:
        source = self.sources[row]
        look = self._looks.of(source)
        match column:
            case "name":
                return source.title
            case "field":
                return look.reading
            case "size":
                return "" if look.size is None else byte_size(look.size)
            case "sample":
                return "" if source.sample is None else byte_size(source.sample)
            case "mix":
                return ("" if source.share is not None else "≈ ") + percent(self.fractions[row])
            case "cost":
                warning = "⚠ " if row in self.balancer.short_of_text else ""
                return f"{warning}{cost:.2f}×" if (cost := self.balancer.costs.get(row)) else ""
            case _:
                return "" if (number := getattr(source, column)) is None else f"{number:.10g}"
