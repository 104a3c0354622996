"""A chart on the screen, with a cursor over it. It tells which x the pointer is on."""

from typing import NamedTuple

from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetrics, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from bpe_studio.gui.plotting.charts import Chart
from bpe_studio.gui.theme import colors


class Mark(NamedTuple):
    """An upright line that stays, with a caption on its left at a `height` from 0 to 1."""

    x: float
    caption: str
    height: float


class Canvas(QWidget):
    hovered = Signal(object)
    """The x under the pointer, or None when it leaves."""
    clicked = Signal(float)

    def __init__(self, hint: str) -> None:
        super().__init__()
        self.chart: Chart | None = None
        self.hint = hint
        """Shown while there is no chart."""
        self.cursor_x: float | None = None
        self.mark: Mark | None = None
        self.setMouseTracking(True)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def paint_chart(self, painter: QPainter) -> None:
        assert self.chart is not None
        painter.setFont(self._label_font())
        self.chart.paint(painter, QRectF(self.rect()))
        area, theme = self._area(self.chart), colors()
        if self.mark is not None:
            painter.setPen(QColor(theme.lines[1]))
            x = self._draw_upright(painter, self.chart, self.mark.x)
            left = x - painter.fontMetrics().horizontalAdvance(self.mark.caption) - 4
            baseline = area.bottom() - self.mark.height * area.height()
            painter.drawText(QPointF(max(left, area.left()), baseline), self.mark.caption)
        if self.cursor_x is not None:
            painter.setPen(QPen(QColor(theme.muted), 1, Qt.PenStyle.DashLine))
            self._draw_upright(painter, self.chart, self.cursor_x)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.chart is not None:
                self.paint_chart(painter)
            else:
                painter.setPen(QColor(colors().muted))
                centred = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect(), centred, self.hint)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.chart is not None:
            self.hovered.emit(self._x_under(self.chart, event))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.chart is not None:
            self.clicked.emit(self._x_under(self.chart, event))

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def _label_font(self) -> QFont:
        font = self.font()
        font.setPointSizeF(0.85 * font.pointSizeF())
        return font

    def _area(self, chart: Chart) -> QRectF:
        return chart.area(QRectF(self.rect()), QFontMetrics(self._label_font()))

    def _x_under(self, chart: Chart, event: QMouseEvent) -> float:
        area = self._area(chart)
        part = (event.position().x() - area.left()) / max(area.width(), 1)
        return float(chart.across.value(min(max(part, 0), 1)))

    def _draw_upright(self, painter: QPainter, chart: Chart, x: float) -> float:
        """Returns where on the screen. A value beyond the axis is drawn at its end."""
        area = self._area(chart)
        place = round(area.left() + float(chart.across.part(x).clip(0, 1)) * area.width()) + 0.5
        painter.drawLine(QLineF(place, area.top(), place, area.bottom()))
        return place
