"""The scorecard's table. Names wrap and rows shrink, so that all stays in view and uncut."""

import re
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPen, QResizeEvent, QTextLayout, QTextOption
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from bpe_studio.analysis.curves import line_colors
from bpe_studio.analysis.scorecard import Entrant, Line, Score, Scorecard, Section
from bpe_studio.gui.tables import Index
from bpe_studio.gui.theme import DARK, colors
from bpe_studio.gui.widgets import set_up_table, tooltip

FLAG = "⚠\ufe0e"
_ROOT = QModelIndex()
_DISPLAY, _TOOLTIP = Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole
_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
_LEFT, _RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
_JOINTS = re.compile(r"(?<=[-_/])")
"""Where a name may be broken. Qt would not break after a hyphen that a digit follows."""
_PAD = 8
_NARROWEST, _WIDEST = 88, 210
"""The bounds of a model's column."""
_LEAST_AIR, _MOST_AIR = 2, 16
"""The bounds of what a row adds to the height of its text."""


def shade_color(shade: float) -> QColor:
    """From blue through grey to orange, which red-green colour blindness leaves apart."""
    best, worst = ("#24518f", "#8a4a17") if colors() is DARK else ("#a9cdf8", "#f8b982")
    middle, end = QColor(colors().hover), QColor(best if shade < 0.5 else worst)
    part = abs(2 * shade - 1)
    channels = zip(middle.getRgb(), end.getRgb(), strict=True)  # type: ignore[call-overload]
    return QColor(*(round(start + part * (stop - start)) for start, stop in channels))


class _Wrapped:
    """Text that is broken into lines of a given width."""

    def __init__(
        self, text: str, font: QFont, width: float, side: Qt.AlignmentFlag = _LEFT
    ) -> None:
        option = QTextOption(side | Qt.AlignmentFlag.AlignAbsolute)
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self._layout = QTextLayout(_JOINTS.sub("\u200b", " ".join(text.split())), font)
        self._layout.setTextOption(option)
        self._layout.beginLayout()
        while (line := self._layout.createLine()).isValid():
            line.setLineWidth(width)
        self._layout.endLayout()
        self.lines = self._layout.lineCount() if text else 0

    def draw(self, painter: QPainter, left: float, top: float) -> float:
        """On the painter's own baselines, since a fallback font may be taller. Returns the end."""
        metrics = painter.fontMetrics()
        for number in range(self.lines):
            line = self._layout.lineAt(number)
            line.draw(painter, QPointF(left, top + metrics.ascent() - line.ascent()))
            top += metrics.height()
        return top


def _styled(font: QFont, *, bold: bool = False, italic: bool = False) -> QFont:
    font = QFont(font)
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    font.setItalic(italic)
    return font


def _figure(score: Score) -> str:
    return f"{FLAG} {score.text}" if score.warning else score.text


def _shape(rows: Sequence[Section | Line]) -> list[str | int | None]:
    """A section's title, a text's number, or None for a line that sums up."""
    return [row.title if isinstance(row, Section) else row.text for row in rows]


class _Scores(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.models: Sequence[Entrant] = ()
        self.rows: Sequence[Section | Line] = ()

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
            return f"{score.subject} {_figure(score)}".lstrip()
        notes = row.meaning, score.warning, "From before a change." * score.is_stale
        return tooltip("\n".join(filter(None, notes))) if any(notes) else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if role != _DISPLAY:
            return None
        if orientation == _ACROSS:
            return f"{self.models[section].name}\n{self.models[section].size:,}"
        row = self.rows[section]
        return row.title if isinstance(row, Section) else row.name


class _Header(QHeaderView):
    def __init__(self, orientation: Qt.Orientation, view: "ScorecardView") -> None:
        super().__init__(orientation, view)
        self._view, self.thickness = view, 0
        self.setMinimumSectionSize(1)
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.setSectionsClickable(True)

    def sizeHint(self) -> QSize:
        return QSize(self.thickness, self.thickness)

    def name(self, section: int, width: int) -> _Wrapped:
        scores, font = self._view.scores, self._view.font()
        if self.orientation() == _ACROSS:
            bold = _styled(font, bold=True)
            return _Wrapped(scores.models[section].name, bold, width - 2 * _PAD, _RIGHT)
        row = scores.rows[section]
        is_bold = isinstance(row, Section) or row.text is None
        return _Wrapped(
            scores.headerData(section, _DOWN), _styled(font, bold=is_bold), width - _PAD
        )

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        theme, scores, line = colors(), self._view.scores, self._view.fontMetrics().height()
        painter.fillRect(rect, QColor(theme.card))
        painter.setFont(self._view.font())
        name = self.name(section, rect.width())
        if self.orientation() == _DOWN:
            is_title = isinstance(scores.rows[section], Section)
            painter.setPen(QColor(theme.muted if is_title else theme.text))
            name.draw(painter, rect.left(), _top(rect, name.lines * line, at_foot=is_title))
            return
        painter.setPen(QColor(theme.text))
        top = name.draw(painter, rect.left() + _PAD, rect.bottom() - (name.lines + 1) * line)
        painter.setPen(QColor(theme.muted))
        below = QRectF(rect.left(), top, rect.width() - _PAD, line)
        model = scores.models[section]
        painter.drawText(below, _RIGHT, size := f"{model.size:,}")
        # A stroke in the colour of the model's curve makes this header the plot's legend.
        left = below.right() - painter.fontMetrics().horizontalAdvance(size) - 20
        color = theme.lines[self._view.line_colors[model.name] % len(theme.lines)]
        painter.fillRect(QRectF(left, below.center().y() - 1, 14, 3), QColor(color))


def _top(rect: QRect, height: int, *, at_foot: bool = False) -> float:
    spare = rect.height() - height
    return rect.top() + (max(spare - 3, 0) if at_foot else spare // 2)


class _CellPainter(QStyledItemDelegate):
    def __init__(self, view: "ScorecardView") -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        theme, view, rect = colors(), self._view, option.rect
        row, line = view.scores.rows[index.row()], view.fontMetrics().height()
        painter.setFont(view.font())
        if isinstance(row, Section):
            meaning = _Wrapped(row.meaning, view.font(), rect.width() - 2)
            painter.setPen(QColor(theme.muted))
            meaning.draw(painter, rect.left() + 2, _top(rect, meaning.lines * line, at_foot=True))
            return
        score = row.scores[index.column()]
        is_selected = bool(option.state & QStyle.StateFlag.State_Selected)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(QColor(theme.field) if score.shade is None else shade_color(score.shade))
        outline = theme.accent if view.hasFocus() else theme.text
        painter.setPen(QPen(QColor(outline), 1.5) if is_selected else Qt.PenStyle.NoPen)
        painter.drawRoundedRect(QRectF(rect).adjusted(1, 1, -1, -1), 4, 4)

        painter.setPen(QColor(theme.muted if score.is_stale else theme.text))
        top = _top(rect, line)
        if score.subject:
            subject = _Wrapped(score.subject, view.font(), rect.width() - _PAD - 4, _RIGHT)
            top = subject.draw(painter, rect.left() + 4, _top(rect, (subject.lines + 1) * line))
        painter.setFont(_styled(view.font(), bold=row.text is None, italic=score.is_stale))
        area = QRectF(rect.left() + _PAD - 2, top, rect.width() - 2 * _PAD + 2, line)
        painter.drawText(area, _RIGHT, score.text)
        if score.warning:
            painter.setPen(QColor(theme.error))
            painter.drawText(area, _LEFT, FLAG)


class ScorecardView(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self.scores = _Scores(self)
        self.line_colors: dict[str, int] = {}
        set_up_table(self, "Scorecard", self.scores)
        self._across, self._down = _Header(_ACROSS, self), _Header(_DOWN, self)
        self.setHorizontalHeader(self._across)
        self.setVerticalHeader(self._down)
        self._down.show()
        self.setCornerButtonEnabled(False)
        self.setStyleSheet("QTableCornerButton::section { background: transparent; border: none }")
        self.setItemDelegate(_CellPainter(self))
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectItems)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)

    @property
    def place(self) -> tuple[int, int] | None:
        """The numbers of the chosen cell's text and model."""
        index = self.currentIndex()
        row = self.scores.rows[index.row()] if index.isValid() else None
        return (
            (row.text, index.column()) if isinstance(row, Line) and row.text is not None else None
        )

    def show_table(self, card: Scorecard, sections: Sequence[Section]) -> None:
        """The chosen cell and the scrolling stay where they were, as far as they can."""
        scores, (text, model) = self.scores, self.place or (0, 0)
        models, self.line_colors = card.models, line_colors(card)
        rows: list[Section | Line] = []
        for section in sections:
            rows += [section, *section.lines]
        shape = _shape(rows)
        if len(models) == len(scores.models) and shape == _shape(scores.rows):
            scores.models, scores.rows = models, rows
        else:
            scores.beginResetModel()
            scores.models, scores.rows = models if rows else (), rows
            scores.endResetModel()
            self.clearSpans()
            for number, row in enumerate(rows):
                if isinstance(row, Section) and len(models) > 1:
                    self.setSpan(number, 0, 1, len(models))
            if rows:
                chosen = shape.index(text) if text in shape else 1
                self.setCurrentIndex(scores.index(chosen, min(model, len(models) - 1)))
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        """Goes by the whole widget's size, which no scroll bar changes."""
        scores, metrics = self.scores, self.fontMetrics()
        line, columns = metrics.height(), range(len(scores.models))
        room = self.width() - self.verticalScrollBar().sizeHint().width()
        names = (scores.headerData(row, _DOWN) for row in range(len(scores.rows)))
        wanted = max(map(metrics.horizontalAdvance, names), default=0) * 11 // 10 + 2 * _PAD
        self._down.thickness = min(wanted, max(room // 5, room - len(columns) * _WIDEST * 2 // 3))
        lines = [row for row in scores.rows if isinstance(row, Line)]
        figures = (_figure(score) for row in lines for score in row.scores)
        least = max([_NARROWEST, *(metrics.horizontalAdvance(x) + 3 * _PAD for x in figures)])
        most = max(_WIDEST, 2 * _WIDEST // max(len(columns), 1))
        width = max(min((room - self._down.thickness) // max(len(columns), 1), most), least)
        self._across.setDefaultSectionSize(width)
        headings = (self._across.name(column, width).lines + 1 for column in columns)
        self._across.thickness = max(headings, default=0) * line + 2

        heights = [line * self._lines_of(row, width) for row in range(len(scores.rows))]
        spare = self.height() - self._across.thickness - sum(heights) - 4
        titles = sum(isinstance(row, Section) for row in scores.rows)
        air = min(max(spare // max(len(heights) + titles, 1), _LEAST_AIR), _MOST_AIR)
        for number, (row, height) in enumerate(zip(scores.rows, heights, strict=True)):
            self.setRowHeight(number, height + air * (1 + isinstance(row, Section)))
        self.updateGeometries()
        for widget in (self, self._across, self._down):
            widget.viewport().update()

    def _lines_of(self, number: int, width: int) -> int:
        row, name = self.scores.rows[number], self._down.name(number, self._down.thickness)
        if isinstance(row, Section):
            whole = width * len(self.scores.models) - 2
            return max(name.lines, _Wrapped(row.meaning, self.font(), whole).lines)
        subjects = (score.subject for score in row.scores if score.subject)
        beside = (_Wrapped(text, self.font(), width - _PAD - 4).lines + 1 for text in subjects)
        return max([1, name.lines, *beside])
