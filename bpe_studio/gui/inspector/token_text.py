"""Text with a colour behind each token."""

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QGuiApplication,
    QHelpEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QTextOption,
)
from PySide6.QtWidgets import QToolTip

from bpe_studio.display import token_text
from bpe_studio.gui.inspector.boxes import Box, Layout, Measures, lay_out, visible_lines
from bpe_studio.gui.inspector.buffer import Edit
from bpe_studio.gui.inspector.paged_edit import PagedEdit
from bpe_studio.gui.inspector.spans import NO_SPANS, Spans
from bpe_studio.gui.theme import colors
from bpe_studio.gui.widgets import tooltip
from bpe_studio.gui.wording import shortened
from bpe_studio.model import Model

_LONGEST_PATCH = 64
"""After an edit up to this long, the old colours stay until the new ones come."""


class TokenText(PagedEdit):
    """To show a text: `setReadOnly(True)`, `set_text(text)`, `set_tokens(Spans(*annotation))`."""

    token_hovered = Signal(object)
    """The `Box` under the pointer, or None."""
    token_clicked = Signal(object)

    def __init__(self, *, colored: bool = True) -> None:
        super().__init__()
        self.spans = NO_SPANS
        self.fresh = False
        """Whether `spans` are of this very text, and not patched after an edit."""
        self.linked_number: int | None = None
        self.selected_id: int | None = None
        self._colored, self._dims_rest = colored, False
        self._model: Model | None = None
        self._marks = np.empty(0, np.int64)
        self._hovered: int | None = None
        self._layout: Layout | None = None
        self._layout_key: object = None
        self._measures: dict[int, Measures] = {}
        self.viewport().setMouseTracking(True)
        self.edited.connect(self._patch)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.FontChange:  # Qt's tabs are too wide for indented code.
            self.setTabStopDistance(self.fontMetrics().horizontalAdvance("000"))

    def set_scale(self, scale: float) -> None:
        """Draw the text this many times as large as the application's font."""
        sheet = f"TokenText {{ font-size: {QGuiApplication.font().pointSizeF() * scale:.2f}pt }}"
        if sheet != self.styleSheet():  # Unlike `setFont`, this outlasts a change of theme.
            self.setStyleSheet(sheet)

    def set_text(self, text: str) -> None:
        self.set_tokens(None)
        super().set_text(text)

    def set_tokens(
        self, spans: Spans | None, model: Model | None = None, *, dim_rest: bool = True
    ) -> None:
        """With the model, tooltips name tokens and unknown characters stand out.

        Text in no span is dimmed as dropped, unless `dim_rest` is off.
        """
        self._dims_rest = dim_rest and spans is not None
        self.spans, self.fresh, self._model = spans or NO_SPANS, spans is not None, model
        self._layout = None
        self.viewport().update()

    def set_marks(self, offsets: ArrayLike) -> None:
        """Draw a wedge before each of these code points, which are in ascending order."""
        self._marks = np.asarray(offsets, np.int64)
        self.viewport().update()

    def set_linked(self, number: int | None) -> None:
        """Outline the token at this place in the text."""
        self.linked_number = number
        self.viewport().update()

    def set_selected(self, token_id: int | None) -> None:
        """Outline every token with this ID."""
        self.selected_id = token_id
        self.viewport().update()

    def set_whitespace_shown(self, shown: bool) -> None:
        option = self.document().defaultTextOption()
        flag = QTextOption.Flag.ShowTabsAndSpaces
        option.setFlags(option.flags() | flag if shown else option.flags() & ~flag)
        self.document().setDefaultTextOption(option)
        self._layout_key = None
        self.viewport().update()

    def token_layout(self) -> Layout:
        scrolled = self.firstVisibleBlock().blockNumber(), self.contentOffset()
        key = (self.page, scrolled, self.viewport().size(), self.font(), self.document().revision())
        if key != self._layout_key:
            self._measures, self._layout, self._layout_key = {}, None, key
        if self._layout is None:
            self._layout = lay_out(visible_lines(self, self._measures), self.spans)
        return self._layout

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._colored and self.linked_number is None and self.selected_id is None:
            super().paintEvent(event)
            return
        layout, area = self.token_layout(), QRectF(event.rect())
        boxes = [box for box in layout.boxes if box.rect.intersects(area)]
        if self._colored:
            with QPainter(self.viewport()) as painter:
                self._paint_fills(painter, boxes)
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_outlines(painter, boxes)
            if self._colored:
                self._paint_signs(painter, layout)
                self._paint_marks(painter)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        self._hover(self._box_at(event.position()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        clicked = event.button() == Qt.MouseButton.LeftButton
        if clicked and not self.textCursor().hasSelection():
            self.token_clicked.emit(self._box_at(event.position()))

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self._hover(None)
        elif isinstance(event, QHelpEvent) and self._model is not None:
            box = self._box_at(QPointF(event.pos()))
            tip = box and f"{shortened(token_text(self._model, box.id))}   ID {box.id}"
            QToolTip.showText(event.globalPos(), tooltip(tip) if tip else "", self)
            return True
        return super().viewportEvent(event)

    def _box_at(self, point: QPointF) -> Box | None:
        boxes = self.token_layout().boxes if self.fresh else []
        return next((box for box in boxes if box.rect.adjusted(0, -1, 0, 1).contains(point)), None)

    def _hover(self, box: Box | None) -> None:
        number = box.number if box else None
        if number != self._hovered:
            self._hovered = number
            self.set_linked(number)
            self.token_hovered.emit(box)

    def _patch(self, edit: Edit) -> None:
        spans = NO_SPANS
        if max(len(edit.removed), len(edit.inserted)) <= _LONGEST_PATCH:
            near = self.spans.overlapping(self.page.start, self.page.end + _LONGEST_PATCH)
            old_end = edit.start + len(edit.removed)
            starts, ends = (
                np.where(at >= old_end, at + (edit.end - old_end), np.minimum(at, edit.start))
                for at in (near.starts.astype(np.int64), near.ends.astype(np.int64))
            )
            spans = Spans(near.ids, starts, ends, near.first)
        self.set_tokens(spans, self._model, dim_rest=False)
        self.fresh = False

    def _paint_fills(self, painter: QPainter, boxes: list[Box]) -> None:
        fills = [QColor(fill) for fill in colors().tokens]
        unknown = self._model.unknown_id if self._model else None
        for rect, number, token_id, _ in boxes:
            fill = (
                QColor(colors().error_fill) if token_id == unknown else fills[number % len(fills)]
            )
            painter.fillRect(rect, fill)

    def _paint_outlines(self, painter: QPainter, boxes: list[Box]) -> None:
        theme = colors()
        unknown = self._model.unknown_id if self._model else None
        for rect, number, token_id, _ in boxes:
            if number == self.linked_number:
                painter.setPen(QPen(QColor(theme.text), 1.5))
            elif token_id == self.selected_id:
                painter.setPen(QPen(QColor(theme.accent), 2 if self._colored else 1))
            elif token_id == unknown:
                painter.setPen(QPen(QColor(theme.error), 1.5, Qt.PenStyle.DashLine))
                painter.drawLine(rect.bottomLeft(), rect.bottomRight())
                continue
            else:
                continue
            painter.drawRoundedRect(rect if self._colored else rect.adjusted(-2, 0, 2, 0), 3, 3)

    def _paint_signs(self, painter: QPainter, layout: Layout) -> None:
        theme, centered = colors(), Qt.AlignmentFlag.AlignCenter
        veil = QColor(theme.field)
        veil.setAlpha(150)
        for rect in layout.dropped if self._dims_rest else []:
            painter.fillRect(rect.adjusted(0, -1, 0, 1), veil)
        font = painter.font()
        if self.document().defaultTextOption().flags() & QTextOption.Flag.ShowTabsAndSpaces:
            painter.setPen(QColor(theme.muted))
            for rect in layout.newlines:
                painter.drawText(rect, centered, "↵")
        font.setPixelSize(max(self.fontMetrics().height() // 3, 7))
        font.setBold(True)
        painter.setFont(font)
        ink = QColor(theme.text)
        ink.setAlpha(170)
        painter.setPen(ink)
        above = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignTop | Qt.TextFlag.TextDontClip
        for rect, count in layout.shared:
            painter.fillRect(QRectF(rect.left() + 1, rect.bottom() - 1, rect.width() - 2, 1), ink)
            painter.drawText(rect.adjusted(0, -3, -1, 0), above, str(count))

    def _paint_marks(self, painter: QPainter) -> None:
        marks = self._marks
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colors().error))
        for line in visible_lines(self, self._measures) if len(marks) else ():
            first, last = np.searchsorted(marks, [line.start, line.end])
            for x in map(line.x, marks[first:last].tolist()):
                # Under the letters, since a bar through joined ones makes them unreadable.
                y = line.rect(x, x).bottom()
                painter.drawPolygon(
                    [QPointF(x, y - 4), QPointF(x - 3.5, y + 2), QPointF(x + 3.5, y + 2)]
                )
