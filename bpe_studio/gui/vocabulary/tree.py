"""Merge trees, drawn with their starting tokens at the bottom."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QScrollArea, QWidget

from bpe_studio.gui.chips import CHIP_PADDING, paint_chip, token_color
from bpe_studio.gui.state import State
from bpe_studio.gui.theme import colors, scaled_font
from bpe_studio.gui.wording import shortened

_MOST_LEVELS = 8
"""A very long token has thousands of parts."""
_LONGEST_LABEL = 28
_GAP, _MARGIN = 7, 6
_STEM = 5
_CAPTION_SCALE = 0.75


@dataclass(frozen=True)
class Branch:
    id: int
    text: str
    caption: str = ""
    parts: tuple["Branch", ...] = ()


def shows_parts(text: str, level: int) -> bool:
    """The root is at level 1. Drawn down to its bytes, a word would be several panels wide."""
    return level == 1 or (level < _MOST_LEVELS and len(text) > 1)


class _Placed(NamedTuple):
    branch: Branch
    box: QRectF
    level: int
    root: int
    parts: tuple["_Placed", ...]


class _Canvas(QWidget):
    clicked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._placed: list[_Placed] = []
        self.roots: Sequence[Branch] = ()
        self._extent = QSize()
        self._right = 0.0
        self.setMouseTracking(True)

    def set_roots(self, roots: Sequence[Branch]) -> None:
        self.roots, self._placed, self._right = roots, [], 0.0
        for number, root in enumerate(roots):
            self._place(root, number)
            self._right += _GAP
        top = min((placed.box.top() for placed in self._placed), default=0)
        height = self.fontMetrics().height() + 2 - top
        for placed in self._placed:
            placed.box.translate(_MARGIN, _MARGIN - top)
        self._extent = QSize(int(self._right) - 2 * _GAP + 2 * _MARGIN, int(height) + 2 * _MARGIN)
        self.setMinimumSize(self._extent.expandedTo(QSize(0, 0)))
        self.update()

    def first_root(self) -> QPointF:
        """The middle of the first tree's root."""
        root = next(placed for placed in self._placed if placed.branch is self.roots[0])
        return root.box.center() + self._origin()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = colors()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(self._origin())
            painter.setPen(QPen(QColor(theme.outline), 1.3))
            for placed in self._placed:
                for part in placed.parts:
                    painter.drawPath(_edge(placed.box, part.box))
            for branch, box, _, root, parts in self._placed:
                fill = token_color(root) if parts or branch in self.roots else theme.hover
                paint_chip(painter, box, shortened(branch.text, _LONGEST_LABEL), fill)
            font = painter.font()
            font.setPointSizeF(font.pointSizeF() * _CAPTION_SCALE)
            painter.setFont(font)
            painter.setPen(QColor(theme.muted))
            for placed in self._placed:
                if placed.parts:
                    below = QRectF(0, placed.box.bottom() + _STEM, 80, self._edge_height() - _STEM)
                    below.moveLeft(placed.box.center().x() - 40)
                    painter.drawText(below, Qt.AlignmentFlag.AlignCenter, placed.branch.caption)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        shape = Qt.CursorShape
        self.setCursor(shape.PointingHandCursor if self._at(event) else shape.ArrowCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if branch := self._at(event):
            self.clicked.emit(branch.id)

    def _edge_height(self) -> int:
        """Between two levels, with room for a caption."""
        return self.fontMetrics().height() + 2

    def _origin(self) -> QPointF:
        return QPointF((self.width() - self._extent.width()) // 2, 0)

    def _at(self, event: QMouseEvent) -> Branch | None:
        point = event.position() - self._origin()
        return next((each.branch for each in self._placed if each.box.contains(point)), None)

    def _place(self, branch: Branch, root: int) -> _Placed:
        metrics, left = self.fontMetrics(), self._right
        width = metrics.horizontalAdvance(shortened(branch.text, _LONGEST_LABEL)) + 2 * CHIP_PADDING
        parts: tuple[_Placed, ...] = ()
        for part in branch.parts:
            if parts:  # The caption stands between the edges that lead to the parts.
                caption = _CAPTION_SCALE * metrics.horizontalAdvance(branch.caption)
                self._right = max(self._right, parts[0].box.center().x() + caption)
            parts += (self._place(part, root),)
        level = max((part.level + 1 for part in parts), default=0)
        if parts:
            middle = (parts[0].box.center().x() + parts[-1].box.center().x()) / 2
            left = max(min(middle - width / 2, self._right - _GAP - width), left)
        self._right = max(self._right, left + width + _GAP)
        height = metrics.height() + 2
        box = QRectF(round(left), -level * (height + self._edge_height()), width, height)
        self._placed.append(_Placed(branch, box, level, root, parts))
        return self._placed[-1]


def _edge(whole: QRectF, part: QRectF) -> QPainterPath:
    """Down from the whole, across, and round a corner down to the part."""
    start, x, y = whole.center().x(), part.center().x(), whole.bottom() + _STEM
    bend = min(abs(start - x), 5)
    path = QPainterPath(QPointF(start, whole.bottom()))
    path.lineTo(start, y)
    path.lineTo(x + (bend if start > x else -bend), y)
    path.quadTo(x, y, x, y + bend)
    path.lineTo(x, part.top())
    return path


class MergeTree(QScrollArea):
    def __init__(self, state: State, name: str) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName(name)
        self._state, self._canvas = state, _Canvas()
        self._canvas.clicked.connect(state.select_token)
        state.zoom_changed.connect(lambda: self.set_roots(self._canvas.roots))
        self.setWidget(self._canvas)

    def set_roots(self, roots: Sequence[Branch]) -> None:
        self._canvas.setFont(scaled_font(self._state.zoom))
        self._canvas.set_roots(roots)
        self.setAccessibleDescription(" ".join(map(_spelled, roots)))
        self.setMaximumHeight(self._canvas.minimumHeight() + 12)
        self.setVisible(bool(roots))
        QTimer.singleShot(0, self, self._show_first_root)  # Once the canvas has its new size.

    def _show_first_root(self) -> None:
        if not self.isHidden():
            middle = self._canvas.first_root().x() - self.viewport().width() / 2
            self.horizontalScrollBar().setValue(round(middle))
            self.verticalScrollBar().setValue(0)

    def sizeHint(self) -> QSize:
        return QSize(200, self.maximumHeight())


def _spelled(branch: Branch) -> str:
    parts = " + ".join(map(_spelled, branch.parts))
    return f"({parts})" if parts else shortened(branch.text)
