"""The list of corpus files and folders, and a first look at each."""

from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from bpe_studio.corpus import Preview, open_corpus, preview
from bpe_studio.errors import BpeError
from bpe_studio.gui.jobs import Job, stop_check
from bpe_studio.gui.state import State
from bpe_studio.gui.tables import Index
from bpe_studio.gui.theme import colors
from bpe_studio.gui.widgets import Hint, tooltip
from bpe_studio.gui.wording import byte_size, counted
from bpe_studio.source import Source

_SUMMARY = Qt.ItemDataRole.UserRole
_PROBLEM = "needs attention"
_MOST_ROWS = 4


@dataclass(frozen=True)
class Look:
    summary: str
    text: str = ""
    """The start of the first documents."""
    preview: Preview | None = None
    problem: str | None = None
    is_counts: bool = False


def _look_at(source: Source) -> Look:
    from bpe_studio.counting.files import describe

    path = source.path
    try:
        if description := describe(path):
            return Look(f"{byte_size(path.stat().st_size)} · counts", description, is_counts=True)
        corpus = open_corpus(source, cancelled=stop_check())
        seen = preview(corpus, characters=400)
    except (BpeError, OSError) as error:
        return Look(_PROBLEM, problem=str(error))
    kind = counted(seen.files, "file") if path.is_dir() else seen.format
    summary = f"{byte_size(corpus.stored_bytes)} · {_PROBLEM if seen.problem else kind}"
    return Look(summary, "\n\n".join(text.strip() for text in seen.documents), seen, seen.problem)


class _RowPainter(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, option.fontMetrics.height() + 8)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        theme, align = colors(), Qt.AlignmentFlag
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.selection))
            painter.drawRoundedRect(option.rect, 4, 4)
        area, summary = option.rect.adjusted(6, 0, -6, 0), index.data(_SUMMARY)
        painter.setPen(QColor(theme.error if _PROBLEM in summary else theme.muted))
        painter.drawText(area, align.AlignRight | align.AlignVCenter, summary)
        room = area.width() - option.fontMetrics.horizontalAdvance(summary) - 10
        name = option.fontMetrics.elidedText(index.data(), Qt.TextElideMode.ElideMiddle, room)
        painter.setPen(QColor(theme.text))
        painter.drawText(area, align.AlignLeft | align.AlignVCenter, name)


class SourceList(QListWidget):
    look_changed = Signal()
    """Another source is selected, or more is known about it."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._looks: dict[Source, Look] = {}
        self._looking_at: Source | None = None
        self._job = Job(self, failed=self._fail, needs_engine=False)
        self._hint = Hint(self)
        self.setAccessibleName("Corpus")
        self.setItemDelegate(_RowPainter(self))
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        state.sources_changed.connect(self._refresh)
        self.currentRowChanged.connect(self.look_changed)
        self._refresh()

    @property
    def source(self) -> Source | None:
        sources, row = self._state.sources, self.currentRow()
        return sources[row] if 0 <= row < len(sources) else None

    @property
    def look(self) -> Look | None:
        source = self.source
        return None if source is None else self._looks.get(replace(source, weight=None))

    def replace_selected(self, *replacement: Source) -> None:
        sources, row = self._state.sources, self.currentRow()
        if self.source is not None:
            self._state.set_sources([*sources[:row], *replacement, *sources[row + 1 :]])

    def remove_selected(self) -> None:
        self.replace_selected()

    def look_again(self) -> None:
        """At the sources with a problem, which may have been mended on disk."""
        self._looks = {key: look for key, look in self._looks.items() if not look.problem}
        if self._looking_at is None:
            self._look_at_next()

    def select_by_problem(self, problem: str) -> bool:
        for row, source in enumerate(self._state.sources):
            look = self._looks.get(replace(source, weight=None))
            if look and look.problem == problem:
                self.setCurrentRow(row)
                return True
        return False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.remove_selected()
        else:
            super().keyPressEvent(event)

    def _refresh(self) -> None:
        sources = self._state.sources
        row = len(sources) - 1 if len(sources) > self.count() else self.currentRow()
        keys = {replace(source, weight=None) for source in sources}
        self._looks = {key: look for key, look in self._looks.items() if key in keys}
        self.blockSignals(True)
        self.clear()
        for source in sources:
            item = QListWidgetItem(source.path.name or str(source.path), self)
            item.setToolTip(tooltip(str(source.path)))
            self._summarize(item, source)
        self.setCurrentRow(min(row, len(sources) - 1))
        self.blockSignals(False)
        self._hint.setText("" if sources else "Drop text files or folders here")
        rows = min(len(sources), _MOST_ROWS) or 3
        self.setFixedHeight(rows * (self.fontMetrics().height() + 8) + 2 * self.frameWidth())
        if self._looking_at not in keys:
            self._look_at_next()
        self.look_changed.emit()

    def _summarize(self, item: QListWidgetItem, source: Source) -> None:
        look = self._looks.get(replace(source, weight=None))
        weight = "" if source.weight in (None, 1) else f"×{source.weight:g} · "
        item.setData(_SUMMARY, weight + (look.summary if look else "reading…"))
        item.setData(Qt.ItemDataRole.AccessibleDescriptionRole, item.data(_SUMMARY))

    def _look_at_next(self) -> None:
        keys = (replace(source, weight=None) for source in self._state.sources)
        self._looking_at = next((key for key in keys if key not in self._looks), None)
        if self._looking_at is None:
            self._job.cancel()
        else:
            self._job.run(partial(_look_at, self._looking_at), self._take)

    def _fail(self, message: str) -> None:
        self._take(Look(_PROBLEM, problem=message))

    def _take(self, look: Look) -> None:
        assert self._looking_at is not None
        self._looks[self._looking_at] = look
        for row, source in enumerate(self._state.sources):
            if replace(source, weight=None) == self._looking_at:
                self._summarize(self.item(row), source)
        if look is self.look:
            self.look_changed.emit()
        self._look_at_next()
