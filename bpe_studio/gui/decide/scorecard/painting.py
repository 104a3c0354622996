"""Painting the scorecard's headers and cells."""

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPen
from PySide6.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from bpe_studio.analysis.scorecard import Section
from bpe_studio.gui.decide.scorecard.scores import FLAG, Scores
from bpe_studio.gui.decide.scorecard.wrapping import Wrapped
from bpe_studio.gui.tables import Index
from bpe_studio.gui.theme import DARK, colors

_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
_LEFT, _RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
PAD = 8


def shade_color(shade: float) -> QColor:
    """From blue through grey to orange, which red-green colour blindness leaves apart."""
    best, worst = ("#24518f", "#8a4a17") if colors() is DARK else ("#a9cdf8", "#f8b982")
    middle, end = QColor(colors().hover), QColor(best if shade < 0.5 else worst)
    part = abs(2 * shade - 1)
    channels = zip(middle.getRgb(), end.getRgb(), strict=True)  # type: ignore[call-overload]
    return QColor(*(round(start + part * (stop - start)) for start, stop in channels))


def _styled(font: QFont, *, bold: bool = False, italic: bool = False) -> QFont:
    font = QFont(font)
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    font.setItalic(italic)
    return font


class Header(QHeaderView):
    def __init__(self, orientation: Qt.Orientation, view: QTableView, scores: Scores) -> None:
        super().__init__(orientation, view)
        self._view, self._scores, self.thickness = view, scores, 0
        self.setMinimumSectionSize(1)
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.setSectionsClickable(True)

    def sizeHint(self) -> QSize:
        return QSize(self.thickness, self.thickness)

    def name(self, section: int, width: int) -> Wrapped:
        scores, font = self._scores, self._view.font()
        if self.orientation() == _ACROSS:
            bold = _styled(font, bold=True)
            return Wrapped(scores.models[section].name, bold, width - 2 * PAD, _RIGHT)
        row = scores.rows[section]
        is_bold = isinstance(row, Section) or row.text is None
        return Wrapped(scores.headerData(section, _DOWN), _styled(font, bold=is_bold), width - PAD)

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        theme, scores, line = colors(), self._scores, self._view.fontMetrics().height()
        painter.fillRect(rect, QColor(theme.card))
        painter.setFont(self._view.font())
        name = self.name(section, rect.width())
        if self.orientation() == _DOWN:
            is_title = isinstance(scores.rows[section], Section)
            painter.setPen(QColor(theme.muted if is_title else theme.text))
            name.draw(painter, rect.left(), _top(rect, name.lines * line, at_foot=is_title))
            return
        painter.setPen(QColor(theme.text))
        top = name.draw(painter, rect.left() + PAD, rect.bottom() - (name.lines + 1) * line)
        painter.setPen(QColor(theme.muted))
        below = QRectF(rect.left(), top, rect.width() - PAD, line)
        model = scores.models[section]
        painter.drawText(below, _RIGHT, size := f"{model.size:,}")
        # A stroke in the colour of the model's curve makes this header the plot's legend.
        left = below.right() - painter.fontMetrics().horizontalAdvance(size) - 20
        color = theme.lines[scores.line_colors[model.name] % len(theme.lines)]
        painter.fillRect(QRectF(left, below.center().y() - 1, 14, 3), QColor(color))


def _top(rect: QRect, height: int, *, at_foot: bool = False) -> float:
    spare = rect.height() - height
    return rect.top() + (max(spare - 3, 0) if at_foot else spare // 2)


class CellPainter(QStyledItemDelegate):
    def __init__(self, view: QTableView, scores: Scores) -> None:
        super().__init__(view)
        self._view, self._scores = view, scores

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        theme, view, rect = colors(), self._view, option.rect
        row, line = self._scores.rows[index.row()], view.fontMetrics().height()
        painter.setFont(view.font())
        if isinstance(row, Section):
            meaning = Wrapped(row.meaning, view.font(), rect.width() - 2)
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
            subject = Wrapped(score.subject, view.font(), rect.width() - PAD - 4, _RIGHT)
            top = subject.draw(painter, rect.left() + 4, _top(rect, (subject.lines + 1) * line))
        painter.setFont(_styled(view.font(), bold=row.text is None, italic=score.is_stale))
        area = QRectF(rect.left() + PAD - 2, top, rect.width() - 2 * PAD + 2, line)
        painter.drawText(area, _RIGHT, score.text)
        if score.warning:
            painter.setPen(QColor(theme.error))
            painter.drawText(area, _LEFT, FLAG)
