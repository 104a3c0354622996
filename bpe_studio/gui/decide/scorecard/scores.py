"""What each cell and header of the scorecard says."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtWidgets import QTableView

from bpe_studio.analysis.scorecard import Entrant, Line, Score, Section
from bpe_studio.gui.tables import Index
from bpe_studio.gui.widgets import tooltip

FLAG = "⚠\ufe0e"
_ROOT = QModelIndex()
_DISPLAY, _TOOLTIP = Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole


def figure(score: Score) -> str:
    return f"{FLAG} {score.text}" if score.warning else score.text


class Scores(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.models: Sequence[Entrant] = ()
        self.rows: Sequence[Section | Line] = ()
        self.line_colors: dict[str, int] = {}

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.models)

    def flags(self, index: Index) -> Qt.ItemFlag:
        row = self.rows[index.row()] if index.isValid() else None
        is_text = isinstance(row, Line) and row.text is not None
        return super().flags(index) if is_text else Qt.ItemFlag.NoItemFlags

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _TOOLTIP) or not index.isValid():
            return None
        row = self.rows[index.row()]
        if isinstance(row, Section):
            return row.meaning if role == _DISPLAY and not index.column() else None
        score = row.scores[index.column()]
        if role == _DISPLAY:
            return f"{score.subject} {figure(score)}".lstrip()
        notes = row.meaning, score.warning, "From before a change." if score.is_stale else ""
        return tooltip("\n".join(filter(None, notes))) if any(notes) else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if role != _DISPLAY:
            return None
        if orientation == Qt.Orientation.Horizontal:
            return f"{self.models[section].name}\n{self.models[section].size:,}"
        row = self.rows[section]
        return row.title if isinstance(row, Section) else row.name
