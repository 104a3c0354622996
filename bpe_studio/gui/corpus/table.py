"""The sources as a table, whose names, samples, weights and shares are edited in place."""

from PySide6.QtCore import QModelIndex, QRect, QRectF, Qt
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

from bpe_studio.gui.corpus import mix
from bpe_studio.gui.corpus.balancing import Balancer
from bpe_studio.gui.corpus.looks import Looks
from bpe_studio.gui.corpus.rows import COLUMNS, EDITABLE, UNSET, WIDTHS, SourceRows
from bpe_studio.gui.messages import Hint
from bpe_studio.gui.state import State
from bpe_studio.gui.tables import Index, set_up_table
from bpe_studio.gui.theme import colors
from bpe_studio.gui.widgets import named
from bpe_studio.source import has_shares

_Align = Qt.AlignmentFlag
_PERCENT_WIDTH = 54


class _CellPainter(QStyledItemDelegate):
    def __init__(self, view: QTableView, sources: SourceRows) -> None:
        super().__init__(view)
        self._view, self._sources = view, sources

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        editor = named(QLineEdit(parent), "Cell")
        editor.setProperty("role", "cell")
        if COLUMNS[index.column()] in UNSET:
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
        if column in UNSET or is_current:
            painter.setPen(QColor(theme.accent if is_current else theme.border))
            painter.setBrush(QColor(theme.field) if column in UNSET else Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(QRectF(option.rect).adjusted(4.5, 3.5, -2.5, -3.5), 4, 4)
        if column in ("mix", "cost") and text:
            self._paint_bar(painter, area.adjusted(6, 0, -_PERCENT_WIDTH, 0), index.row(), column)
        ink = theme.text if text and column in (*EDITABLE, "mix", "cost") else theme.muted
        if column == "field" and self._sources.has_problem(index.row()):
            ink = theme.error
        side = _Align.AlignLeft if column in ("name", "field") else _Align.AlignRight
        text = option.fontMetrics.elidedText(
            text or UNSET.get(column, ""), Qt.TextElideMode.ElideMiddle, area.width()
        )
        painter.setPen(QColor(ink))
        painter.drawText(area, side | _Align.AlignVCenter, text)

    def _paint_bar(self, painter: QPainter, area: QRect, row: int, column: str) -> None:
        """The largest source fills the width, so that a dozen small ones can still be compared."""
        sources, theme = self._sources, colors()
        if column == "cost":
            width = area.width() * sources.balancer.costs[row] / sources.balancer.scale
            fill = theme.lines[1] if row in sources.balancer.short_of_text else theme.lines[2]
        else:
            width = area.width() * sources.fractions[row] / (max(sources.fractions) or 1)
            fill = theme.disabled if sources.sources[row].share is None else theme.accent_fill
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(fill))
        painter.drawRoundedRect(QRectF(area.left(), area.center().y() - 4, max(width, 2), 10), 2, 2)


class SourceTable(QTableView):
    def __init__(self, state: State, looks: Looks, balancer: Balancer) -> None:
        super().__init__()
        self._state, self._sources = state, SourceRows(self, state, looks, balancer)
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
        for column, width in enumerate(WIDTHS.values()):
            self.setColumnWidth(column, width)
        for stretched in map(COLUMNS.index, ("name", "mix")):
            self.horizontalHeader().setSectionResizeMode(stretched, QHeaderView.ResizeMode.Stretch)
        self.clicked.connect(self._edit_box)
        self.selectionModel().currentRowChanged.connect(self._take_row)
        looks.changed.connect(self._refresh)
        balancer.changed.connect(self._refresh)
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
        if COLUMNS[index.column()] in UNSET and self.state() != QTableView.State.EditingState:
            self.edit(index)

    def _take_row(self, index: QModelIndex) -> None:
        if index.isValid():
            self._state.select_source(index.row())

    def _refresh(self) -> None:
        sources, row = self._state.sources, self._state.source_row
        self._sources.refresh()
        self.viewport().update()
        is_needless = has_shares(sources) and not mix.has_weights(sources)
        has_costs = bool(self._sources.balancer.costs)
        self.setColumnHidden(COLUMNS.index("weight"), is_needless or has_costs)
        self.setColumnHidden(COLUMNS.index("cost"), not has_costs)
        self._hint.setText("" if sources else "Drop text files, datasets or folders here")
        if row != self.currentIndex().row():
            self.setCurrentIndex(self._sources.index(row, max(self.currentIndex().column(), 0)))
