"""Painting lines or bars with their axes, on the screen or into a file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPen, QPolygonF

from bpe_studio.gui.plotting.axis import Axis
from bpe_studio.gui.theme import colors
from bpe_studio.sizes import compact

_MOST_POINTS = 300
_GAP, _RIGHT_MARGIN = 5, 12
_TALLEST_BAR = 24
_STYLES = Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine
"""For when there are more lines than colours."""


@dataclass(frozen=True)
class Line:
    """Points in ascending order of x."""

    x: ArrayLike
    y: ArrayLike
    color: int = 0
    """Which of the theme's colours."""
    name: str = ""
    """For the legend of an exported image."""

    def pen(self) -> QPen:
        rounds, color = divmod(self.color, len(colors().lines))
        return QPen(QColor(colors().lines[color]), 2, _STYLES[rounds % len(_STYLES)])


class Chart:
    """The axes. Each kind of chart paints its own data between them."""

    def __init__(self, across: Axis, left_labels: Sequence[tuple[float, str]]) -> None:
        """Each label comes with its height, from 0 at the bottom to 1 at the top."""
        self.across, self._left_labels = across, left_labels

    def area(self, whole: QRectF, metrics: QFontMetrics) -> QRectF:
        """What is left for the data, beside the labels."""
        texts = ["100k", *(text for _, text in self._left_labels)]
        left, line = max(map(metrics.horizontalAdvance, texts)) + 2 * _GAP, metrics.height()
        return whole.adjusted(left, line / 2, -_RIGHT_MARGIN, -line - _GAP)

    def paint(self, painter: QPainter, whole: QRectF) -> None:
        metrics = painter.fontMetrics()
        area, labels = self.area(whole, metrics), self._labels_that_fit(whole, metrics)
        painter.setPen(QColor(colors().muted))
        middle = (metrics.ascent() - metrics.descent()) / 2
        for part, text in labels:
            left = area.left() - _GAP - metrics.horizontalAdvance(text)
            painter.drawText(QPointF(left, area.bottom() - part * area.height() + middle), text)
        for part, text in self.across.ticks():
            width = metrics.horizontalAdvance(text)
            left = min(area.left() + part * area.width() - width / 2, whole.right() - width)
            painter.drawText(QPointF(left, whole.bottom() - metrics.descent() - 1), text)
        painter.setPen(QColor(colors().border))
        painter.drawLines(self._grid(area, [part for part, _ in labels]))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._paint_data(painter, area)

    def _labels_that_fit(self, whole: QRectF, metrics: QFontMetrics) -> Sequence[tuple[float, str]]:
        return self._left_labels

    def _grid(self, area: QRectF, heights: Sequence[float]) -> list[QLineF]:
        raise NotImplementedError

    def _paint_data(self, painter: QPainter, area: QRectF) -> None:
        raise NotImplementedError


class LineChart(Chart):
    def __init__(self, lines: Sequence[Line], *, may_be_log: bool) -> None:
        self._lines = lines
        self._up = Axis.spanning([line.y for line in lines], may_be_log=may_be_log)
        if not self._up.is_log and 0 < self._up.low < self._up.high / 2:
            self._up = replace(self._up, low=0)  # Or the lowest value would look like zero.
        across = Axis.spanning([line.x for line in lines], may_be_log=may_be_log)
        super().__init__(across, self._up.ticks())

    def _labels_that_fit(self, whole: QRectF, metrics: QFontMetrics) -> Sequence[tuple[float, str]]:
        labels, height = self._left_labels, self.area(whole, metrics).height()
        while len(labels) > 2 and (labels[1][0] - labels[0][0]) * height < metrics.height():
            labels = labels[::2]
        return labels

    def _grid(self, area: QRectF, heights: Sequence[float]) -> list[QLineF]:
        ys = (round(area.bottom() - part * area.height()) for part in (0, *heights))
        return [QLineF(area.left(), y, area.right(), y) for y in ys]

    def _paint_data(self, painter: QPainter, area: QRectF) -> None:
        for line in self._lines:
            points, pen = self._points(line, area), line.pen()
            if len(self._lines) == 1:
                wash = pen.color()
                wash.setAlpha(28)
                feet = (QPointF(end.x(), area.bottom()) for end in (points[-1], points[0]))
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(wash)
                painter.drawPolygon(QPolygonF([*points, *feet]))
            painter.setPen(pen)
            painter.drawPolyline(QPolygonF(points))
            if len(points) == 1:
                painter.drawEllipse(points[0], 2, 2)

    def _points(self, line: Line, area: QRectF) -> list[QPointF]:
        """A long line is thinned evenly on the screen, which on a log axis is not evenly in x."""
        x, y = np.asarray(line.x), np.asarray(line.y)
        if len(x) > _MOST_POINTS:
            wanted = self.across.value(np.linspace(0, 1, _MOST_POINTS)).astype(x.dtype)
            kept = np.union1d(np.searchsorted(x[:-1], wanted), [len(x) - 1])
            x, y = x[kept], y[kept]
        xs = area.left() + self.across.part(x) * area.width()
        ys = area.bottom() - self._up.part(y) * area.height()
        return list(map(QPointF, xs.tolist(), ys.tolist()))


class BarChart(Chart):
    """Horizontal bars of (label, value), the first at the top."""

    def __init__(self, bars: Sequence[tuple[str, float]]) -> None:
        self._values = [value for _, value in bars]
        labels = [
            (1 - (row + 0.5) / len(bars), f"{name}  {compact(value)}")
            for row, (name, value) in enumerate(bars)
        ]
        super().__init__(Axis(0, 1.03 * max(*self._values, 1)), labels)

    def _grid(self, area: QRectF, heights: Sequence[float]) -> list[QLineF]:
        xs = (round(area.left() + part * area.width()) for part, _ in self.across.ticks())
        return [QLineF(x, area.top(), x, area.bottom()) for x in xs]

    def _paint_data(self, painter: QPainter, area: QRectF) -> None:
        height = min(0.66 * area.height() / len(self._values), _TALLEST_BAR)
        for (part, _), value in zip(self._left_labels, self._values, strict=True):
            top = area.bottom() - part * area.height() - height / 2
            width = float(self.across.part(value)) * area.width()
            painter.fillRect(QRectF(area.left(), top, width, height), QColor(colors().lines[0]))
