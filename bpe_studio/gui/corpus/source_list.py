"""The short list of sources on the Build page."""

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QShowEvent
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QSizePolicy,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from bpe_studio.gui.corpus import mix
from bpe_studio.gui.corpus.looks import Looks
from bpe_studio.gui.messages import Hint
from bpe_studio.gui.state import State
from bpe_studio.gui.tables import Index
from bpe_studio.gui.theme import colors
from bpe_studio.gui.widgets import tooltip
from bpe_studio.gui.wording import percent

_SUMMARY = Qt.ItemDataRole.AccessibleDescriptionRole
_HAS_PROBLEM = Qt.ItemDataRole.UserRole
_FEWEST_ROWS = 3


class _RowPainter(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, option.fontMetrics.height() + 6)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        theme, align = colors(), Qt.AlignmentFlag
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.selection))
            painter.drawRoundedRect(option.rect, 4, 4)
        area, summary = option.rect.adjusted(6, 0, -6, 0), index.data(_SUMMARY)
        painter.setPen(QColor(theme.error if index.data(_HAS_PROBLEM) else theme.muted))
        painter.drawText(area, align.AlignRight | align.AlignVCenter, summary)
        room = area.width() - option.fontMetrics.horizontalAdvance(summary) - 10
        name = option.fontMetrics.elidedText(index.data(), Qt.TextElideMode.ElideMiddle, room)
        painter.setPen(QColor(theme.text))
        painter.drawText(area, align.AlignLeft | align.AlignVCenter, name)


class SourceList(QListWidget):
    """As tall as its rows, where there is room for that."""

    def __init__(self, state: State, looks: Looks) -> None:
        super().__init__()
        self.setAccessibleName("Corpus")
        self._state, self._looks = state, looks
        self._hint = Hint(self)
        self.setItemDelegate(_RowPainter(self))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.currentRowChanged.connect(state.select_source)
        state.source.changed.connect(self._refresh)
        looks.changed.connect(self._refresh)
        self._refresh()

    def sizeHint(self) -> QSize:
        return self._size_for(self.count() or _FEWEST_ROWS)

    def minimumSizeHint(self) -> QSize:
        return self._size_for(min(self.count() or _FEWEST_ROWS, _FEWEST_ROWS))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self._state.remove_source()
        else:
            super().keyPressEvent(event)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._refresh()

    def _size_for(self, rows: int) -> QSize:
        return QSize(0, rows * (self.fontMetrics().height() + 6) + 2 * self.frameWidth())

    def _refresh(self) -> None:
        """The items stay and are rewritten, so that the list does not scroll."""
        if not self.isVisible():
            return
        sources = self._state.sources
        fractions = mix.fractions(sources, [0] * len(sources))
        with QSignalBlocker(self):
            while self.count() > len(sources):
                self.takeItem(self.count() - 1)
            for row, source in enumerate(sources):
                item, look = self.item(row) or QListWidgetItem(self), self._looks.of(source)
                weight = "" if source.weight in (None, 1) else f"×{source.weight:g} · "
                if source.share is not None:
                    weight = f"{percent(fractions[row])} · "
                item.setText(source.title)
                item.setToolTip(tooltip(str(source.path or source.title)))
                item.setData(_SUMMARY, weight + look.summary)
                item.setData(_HAS_PROBLEM, bool(look.problem))
            self.setCurrentRow(self._state.source_row)
        self._hint.setText("" if sources else "Drop text files or folders here")
        self.updateGeometry()
