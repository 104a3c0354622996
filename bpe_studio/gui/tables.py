"""Tables whose cells are text, numbers or tokens drawn as coloured chips."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from PySide6.QtCore import (
    QAbstractItemModel,
    QAbstractTableModel,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    Qt,
)
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from bpe_studio.gui.chips import fitted, paint_chips
from bpe_studio.gui.theme import colors
from bpe_studio.gui.widgets import tooltip
from bpe_studio.gui.wording import shortened

Index = QModelIndex | QPersistentModelIndex
Cell = str | int | tuple[str, ...] | None
"""A tuple is a row of tokens, each as `display.token_text` gives it."""
_ROOT = QModelIndex()
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_DISPLAY, _TOOLTIP = Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole


@dataclass(frozen=True)
class Column:
    title: str
    width: int
    numeric: bool = False
    muted: bool = False


class Rows(QAbstractTableModel):
    """Asks for a row's cells only when it is shown."""

    def __init__(self, parent: QObject, columns: Sequence[Column]) -> None:
        super().__init__(parent)
        self.columns = columns
        self._count = 0
        self._make_row: Callable[[int], Sequence[Cell]] = _no_cells
        self._made: dict[int, Sequence[Cell]] = {}

    def set_rows(self, count: int, make_row: Callable[[int], Sequence[Cell]]) -> None:
        self.beginResetModel()
        self._count, self._make_row, self._made = count, make_row, {}
        self.endResetModel()

    def set_list(self, rows: Sequence[Sequence[Cell]]) -> None:
        self.set_rows(len(rows), rows.__getitem__)

    def retitle(self, titles: Sequence[str]) -> None:
        """Rename the first columns. It shows with the next rows."""
        renamed = [replace(old, title=new) for old, new in zip(self.columns, titles, strict=False)]
        self.columns = [*renamed, *self.columns[len(renamed) :]]

    def cell(self, row: int, column: int) -> Cell:
        if row not in self._made:
            self._made[row] = self._make_row(row)
        return self._made[row][column]

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else self._count

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _TOOLTIP) or not index.isValid():
            return None
        text = _text(self.cell(index.row(), index.column()))
        if role == _DISPLAY:
            return text
        return tooltip(shortened(text)) if text else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if orientation == Qt.Orientation.Horizontal:
            if role == _DISPLAY:
                return self.columns[section].title
            if role == Qt.ItemDataRole.TextAlignmentRole and self.columns[section].numeric:
                return _RIGHT
        return None


class _CellPainter(QStyledItemDelegate):
    # One Python call a cell. Qt's own delegate makes seven, one for each role.
    def __init__(self, parent: QTableView, rows: Rows) -> None:
        super().__init__(parent)
        self._view, self._rows = parent, rows

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        theme, column = colors(), self._rows.columns[index.column()]
        if option.state & QStyle.StateFlag.State_Selected:
            fill = theme.selection if self._view.hasFocus() else theme.hover
            painter.fillRect(option.rect, QColor(fill))
        cell = self._rows.cell(index.row(), index.column())
        area = option.rect.adjusted(6, 0, -7, 0)
        if isinstance(cell, tuple):
            paint_chips(painter, area, cell)
        elif cell is not None:
            text = fitted(painter.fontMetrics(), _text(cell), area.width())
            painter.setPen(QColor(theme.muted if column.muted else theme.text))
            painter.drawText(area, _RIGHT if column.numeric else _LEFT, text)


def rows_view(name: str, rows: Rows, *, stretched: int | None = None) -> QTableView:
    """The `stretched` column, or else the last, takes the spare room."""
    view = set_up_table(QTableView(), name, rows)
    view.setItemDelegate(_CellPainter(view, rows))
    for index, column in enumerate(rows.columns):
        view.setColumnWidth(index, column.width)
    if stretched is not None:
        view.horizontalHeader().setStretchLastSection(False)
        view.horizontalHeader().setSectionResizeMode(stretched, QHeaderView.ResizeMode.Stretch)
    return view


def _text(cell: Cell) -> str:
    if isinstance(cell, tuple):
        return " ".join(cell)
    return f"{cell:,}" if isinstance(cell, int) else cell or ""


def _no_cells(row: int) -> Sequence[Cell]:
    return ()


def set_up_table(view: QTableView, name: str, model: QAbstractItemModel) -> QTableView:
    """Make it a read-only table of whole rows, whose cost does not grow with their number."""
    view.setAccessibleName(name)
    view.setModel(model)
    view.setShowGrid(False)
    view.setWordWrap(False)
    view.setTabKeyNavigation(False)
    view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
    view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
    view.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
    view.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
    view.verticalHeader().hide()
    view.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 9)
    view.horizontalHeader().setHighlightSections(False)
    view.horizontalHeader().setStretchLastSection(True)
    view.horizontalHeader().setDefaultAlignment(
        Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
    )
    return view
