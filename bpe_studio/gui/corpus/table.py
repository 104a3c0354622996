"""The sources as a table, whose names, samples, weights and shares are edited in place."""

import math
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QAbstractItemDelegate,
    QHeaderView,
    QLineEdit,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from bpe_studio.errors import BpeError
from bpe_studio.gui.corpus import mix
from bpe_studio.gui.corpus.looks import Looks
from bpe_studio.gui.state import State
from bpe_studio.gui.tables import Index
from bpe_studio.gui.theme import colors
from bpe_studio.gui.widgets import Hint, named, set_up_table, tooltip
from bpe_studio.gui.wording import percent
from bpe_studio.options import declared
from bpe_studio.sizes import byte_size, parse_size
from bpe_studio.source import Source

_Role, _Align = Qt.ItemDataRole, Qt.AlignmentFlag
_WIDTHS = {"name": 0, "field": 130, "size": 78, "sample": 84, "weight": 66, "share": 66, "mix": 160}
COLUMNS = list(_WIDTHS)
_TITLES = {"name": "Source", "mix": "  Part of the mix"}
_UNSET = {"sample": "all", "weight": "1", "share": "–"}
"""What the boxed cells show while they are empty."""
_EDITABLE = ("name", *_UNSET)
_ROOT = QModelIndex()
_PERCENT_WIDTH = 54


def _parse(column: str, text: str) -> object:
    if not (text := text.strip()) or text == _UNSET.get(column):
        return None
    if column in ("name", "sample"):
        return text if column == "name" else parse_size(text)
    try:
        if 0 <= (number := float(text.removesuffix("%"))) < math.inf:
            return number
    except ValueError:
        pass
    raise BpeError(f"A {column} is a number such as 40 or 2.5, not {text!r:.40}.")


class _Sources(QAbstractTableModel):
    refused = Signal(str)

    def __init__(self, parent: QWidget, state: State, looks: Looks) -> None:
        super().__init__(parent)
        self.sources: tuple[Source, ...] = ()
        self.fractions: list[float] = []
        self._state, self._looks = state, looks

    def refresh(self) -> None:
        """Only another number of rows resets the view, so an edit never scrolls it."""
        sources = self._state.sources
        self.fractions = mix.fractions(sources, self._text_bytes())
        if len(sources) == len(self.sources):
            self.sources = sources
            self.dataChanged.emit(
                self.index(0, len(COLUMNS) - 1), self.index(len(sources) - 1, len(COLUMNS) - 1)
            )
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
        editable = index.isValid() and COLUMNS[index.column()] in _EDITABLE
        return super().flags(index) | (Qt.ItemFlag.ItemIsEditable if editable else Qt.ItemFlag(0))

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        column, options = COLUMNS[section % len(COLUMNS)], declared(Source)
        if role == _Role.DisplayRole:
            return _TITLES.get(column, column.title())
        if role == _Role.ToolTipRole and column in options:
            return tooltip(options[column].help)
        if role == _Role.TextAlignmentRole and (column in _UNSET or column == "size"):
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
            case _:
                return "" if (number := getattr(source, column)) is None else f"{number:.10g}"


class _CellPainter(QStyledItemDelegate):
    def __init__(self, view: QTableView, sources: _Sources) -> None:
        super().__init__(view)
        self._view, self._sources = view, sources

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        editor = named(QLineEdit(parent), "Cell")
        editor.setProperty("role", "cell")
        if COLUMNS[index.column()] in _UNSET:
            editor.setAlignment(_Align.AlignRight)
        return editor

    def updateEditorGeometry(
        self, editor: QWidget, option: QStyleOptionViewItem, index: Index
    ) -> None:
        editor.setGeometry(option.rect.adjusted(4, 3, -2, -3))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        theme, column, text = colors(), COLUMNS[index.column()], index.data()
        is_current = bool(option.state & QStyle.StateFlag.State_HasFocus)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, QColor(theme.selection))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        area = option.rect.adjusted(7, 0, -8, 0)
        if column in _UNSET or is_current:
            painter.setPen(QColor(theme.accent if is_current else theme.border))
            painter.setBrush(QColor(theme.field) if column in _UNSET else Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(QRectF(option.rect).adjusted(4.5, 3.5, -2.5, -3.5), 4, 4)
        if column == "mix":
            self._paint_bar(painter, area.adjusted(6, 0, -_PERCENT_WIDTH, 0), index.row())
        ink = theme.text if text and column in (*_EDITABLE, "mix") else theme.muted
        if column == "field" and self._sources.has_problem(index.row()):
            ink = theme.error
        side = _Align.AlignLeft if column in ("name", "field") else _Align.AlignRight
        text = option.fontMetrics.elidedText(
            text or _UNSET.get(column, ""), Qt.TextElideMode.ElideMiddle, area.width()
        )
        painter.setPen(QColor(ink))
        painter.drawText(area, side | _Align.AlignVCenter, text)

    def _paint_bar(self, painter: QPainter, area: QRect, row: int) -> None:
        """The largest source fills the width, so that a dozen small ones can still be compared."""
        fractions, theme = self._sources.fractions, colors()
        is_exact = self._sources.sources[row].share is not None
        width = area.width() * fractions[row] / (max(fractions) or 1)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(theme.accent_fill if is_exact else theme.disabled))
        painter.drawRoundedRect(QRectF(area.left(), area.center().y() - 4, max(width, 2), 10), 2, 2)


class SourceTable(QTableView):
    def __init__(self, state: State, looks: Looks) -> None:
        super().__init__()
        self._state, self._sources = state, _Sources(self, state, looks)
        self.refused = self._sources.refused
        set_up_table(self, "Sources", self._sources)
        self._hint = Hint(self)
        self.setItemDelegate(_CellPainter(self, self._sources))
        triggers = QTableView.EditTrigger
        self.setEditTriggers(
            triggers.DoubleClicked | triggers.EditKeyPressed | triggers.AnyKeyPressed
        )
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 13)
        self.horizontalHeader().setStretchLastSection(False)
        for column, width in enumerate(_WIDTHS.values()):
            self.setColumnWidth(column, width)
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.clicked.connect(self._edit_box)
        self.selectionModel().currentRowChanged.connect(self._take_row)
        looks.changed.connect(self._refresh)
        state.source.changed.connect(self._refresh)
        self._refresh()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_editing = self.state() == QTableView.State.EditingState
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if not is_editing and self.currentIndex().flags() & Qt.ItemFlag.ItemIsEditable:
                self.edit(self.currentIndex())
        elif event.key() == Qt.Key.Key_Delete:
            self._state.remove_source()
        else:
            super().keyPressEvent(event)

    def closeEditor(self, editor: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        """Enter goes on to the next source, so that a column can be typed from top to bottom."""
        super().closeEditor(editor, hint)
        if hint == QAbstractItemDelegate.EndEditHint.SubmitModelCache:
            self._state.select_source(self._state.source_row + 1)
            self._refresh()

    def _edit_box(self, index: QModelIndex) -> None:
        if COLUMNS[index.column()] in _UNSET and self.state() != QTableView.State.EditingState:
            self.edit(index)

    def _take_row(self, index: QModelIndex) -> None:
        if index.isValid():
            self._state.select_source(index.row())

    def _refresh(self) -> None:
        sources, row = self._state.sources, self._state.source_row
        self._sources.refresh()
        self.viewport().update()
        is_needless = mix.has_shares(sources) and not mix.has_weights(sources)
        self.setColumnHidden(COLUMNS.index("weight"), is_needless)
        self._hint.setText("" if sources else "Drop text files, datasets or folders here")
        if row != self.currentIndex().row():
            self.setCurrentIndex(self._sources.index(row, max(self.currentIndex().column(), 0)))
