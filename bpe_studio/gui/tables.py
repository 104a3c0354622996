"""Tables whose cells are text, numbers or tokens drawn as coloured chips."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QRect,
    QRectF,
    Qt,
)
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from bpe_studio.gui.theme import colors
from bpe_studio.gui.widgets import set_up_table, tooltip

Index = QModelIndex | QPersistentModelIndex
Cell = str | int | tuple[str, ...] | None
"""A tuple is a row of tokens, each as `display.token_text` gives it."""
CHIP_PADDING = 4
_LONGEST_SHOWN = 200
_ESCAPE = re.compile(r"<(?:0x|U\+)[0-9A-F]+>")
_LEFT_TO_RIGHT = "\u200e"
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
            painter.setPen(QColor(theme.muted if column.muted else theme.text))
            painter.drawText(area, _RIGHT if column.numeric else _LEFT, _fit(painter, cell, area))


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


def paint_chips(painter: QPainter, area: QRect, tokens: Sequence[str], *, cut: bool = True) -> None:
    """As many tokens as fit, from the left. With `cut`, the last may be shortened."""
    metrics = painter.fontMetrics()
    height = min(metrics.height() + 2, area.height())
    left, top = area.left(), area.top() + (area.height() - height) // 2
    for index, token in enumerate(tokens):
        room = QRect(left, top, area.right() - left - 2 * CHIP_PADDING, height)
        if room.width() < 8:
            break
        text = _fit(painter, token, room)
        if index and not cut and text.replace(_LEFT_TO_RIGHT, "") != token:
            break
        width = metrics.horizontalAdvance(text) + 2 * CHIP_PADDING
        paint_chip(painter, QRectF(left, top, width, height), text, token_color(index))
        left += width + 3


def paint_chip(painter: QPainter, box: QRectF, text: str, fill: str) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(fill))
    painter.drawRoundedRect(box, 4, 4)
    painter.setPen(QColor(colors().text))
    # On the font's own baseline: centring would shift text that needs a taller fallback font.
    metrics = painter.fontMetrics()
    baseline = box.center().y() + (metrics.ascent() - metrics.descent()) / 2
    painter.drawText(round(box.left() + CHIP_PADDING), round(baseline), text)


def token_color(index: int) -> str:
    fills = colors().tokens
    return fills[index % len(fills)]


def shortened(text: str, longest: int = _LONGEST_SHOWN) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _fit(painter: QPainter, cell: Cell, area: QRect) -> str:
    text = shortened(_text(cell))
    if _ESCAPE.search(text):  # Beside Arabic or Hebrew, <0xD8> would be reordered.
        text = _LEFT_TO_RIGHT + _ESCAPE.sub(f"{_LEFT_TO_RIGHT}\\g<0>{_LEFT_TO_RIGHT}", text)
    return painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, area.width())


def _text(cell: Cell) -> str:
    if isinstance(cell, tuple):
        return " ".join(cell)
    return f"{cell:,}" if isinstance(cell, int) else cell or ""


def _no_cells(row: int) -> Sequence[Cell]:
    return ()
