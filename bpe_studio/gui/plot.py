"""A themed chart of lines or bars, which exports itself as PNG and SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from html import escape
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PySide6.QtCore import QBuffer, QEvent, QObject, QPoint, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPaintDevice, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QFrame, QMenu, QSizePolicy, QWidget

from bpe_studio.gui import dialogs
from bpe_studio.gui.state import State
from bpe_studio.gui.theme import colors
from bpe_studio.gui.widgets import ElidedLabel, Hint, column, icon_button, label, row
from bpe_studio.outputs import whole_file
from bpe_studio.sizes import compact

# isort: split
import pyqtgraph as pg  # After PySide6, or it would pick PyQt where that is installed.

_MOST_POINTS = 400
_PNG_SCALE = 3
_STYLES = Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine
"""For when there are more lines than colours."""
_PREFERRED = Qt.SizeHint.PreferredSize


@dataclass(frozen=True)
class Line:
    """Points in ascending order of x. A long line is thinned for drawing."""

    x: ArrayLike
    y: ArrayLike
    name: str = ""
    """For the legend."""
    color: int | None = None
    """Which of the theme's colours, if not the next."""


class Plot(QWidget):
    hovered = Signal(object)
    """The x under the pointer, or None when it leaves."""
    clicked = Signal(float)

    def __init__(
        self,
        state: State,
        name: str,
        title: str,
        hint: str = "",
        *,
        log: bool = False,
        first_color: int = 0,
        legend: bool = True,
    ) -> None:
        """`name` is the accessible name; `hint` shows while there is nothing to draw.

        With `log`, an axis is logarithmic once its values span two powers of ten.
        Without `legend`, only an exported image names the lines.
        """
        super().__init__()
        self.setAccessibleName(name)
        self.lines: Sequence[Line] = ()
        self.bars: Sequence[tuple[str, float]] = ()
        self.readout = ElidedLabel("caption")
        """Text at the top right, for what the pointer is on."""
        self.readout.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._title, self._hint_text = title, hint
        self._may_be_log, self._first_color = log, first_color
        self._log_x = self._log_y = False
        self._has_legend = legend
        self._exporting = dialogs.FileExport(self, state)
        self._view = pg.PlotWidget(enableMenu=False)
        self._view.setFrameShape(QFrame.Shape.NoFrame)
        self._view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._view.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._view.viewport().installEventFilter(self)
        self._chart = self._view.getPlotItem()
        self._chart.hideButtons()
        self._chart.setMouseEnabled(False, False)
        self._chart.disableAutoRange()
        self._chart.layout.setContentsMargins(0, 6, 12, 0)
        self._legend = self._chart.addLegend(verSpacing=-6)
        self._chart.vb.sigResized.connect(self._fit_left_axis)
        self._chart.vb.sigResized.connect(self._place_legend)
        self._y_extent = 0.0, 1.0
        self._left_ticks: list[tuple[float, str]] = []
        self._drawn: list[object] = []
        self._cursor = pg.InfiniteLine()
        self._cursor.hide()
        self._chart.addItem(self._cursor, ignoreBounds=True)
        self._mark = pg.InfiniteLine(label=" ", labelOpts={"anchors": [(1, 0.5)] * 2})
        self._mark.hide()
        self._chart.addItem(self._mark, ignoreBounds=True)
        self.marked: float | None = None
        self._hint = Hint(self._view)
        self._export = icon_button("save", f"Export {name.lower()}", self._offer_exports)
        self._export.setProperty("role", "small")
        header = row(label(title, "caption"), self.readout, self._export, spacing=6)
        self.setLayout(column(header, (self._view, 1), spacing=0))
        self._restyle()

    def set_lines(self, lines: Sequence[Line]) -> None:
        self.lines, self.bars = lines, ()
        self._log_x = self._may_be_log and any(_is_wide(line.x) for line in lines)
        self._log_y = self._may_be_log and any(_is_wide(line.y) for line in lines)
        self._redraw()

    def set_bars(self, bars: Sequence[tuple[str, float]]) -> None:
        """Horizontal bars of (label, value), the first at the top."""
        self.lines, self.bars = (), bars
        self._redraw()

    def clear(self, hint: str) -> None:
        self._hint_text = hint
        self.set_lines(())

    def set_cursor(self, x: float | None) -> None:
        self._cursor.setVisible(x is not None)
        if x is not None:
            self._cursor.setPos(float(_scaled(x, self._log_x)))

    def set_mark(self, x: float | None, caption: str, height: float) -> None:
        """A line that stays. Its caption is on its left, at a `height` from 0 to 1."""
        self.marked = x
        self._mark.setVisible(x is not None)
        if x is not None:
            self._mark.setPos(float(_scaled(x, self._log_x)))
            self._mark.label.setFormat(caption)
            self._mark.label.setPosition(height)

    def _image(self, image_format: str) -> bytes:
        """The chart under its title, as "png" or "svg"."""
        buffer = QBuffer()
        size = self._view.size() + QSize(16, 36)
        if image_format == "svg":
            drawing = QSvgGenerator()
            drawing.setOutputDevice(buffer)
            drawing.setResolution(self.logicalDpiX())
            drawing.setSize(size)
            drawing.setViewBox(QRectF(QPoint(), size))
            drawing.setTitle(self._title)
            self._render(drawing, 1)
        else:
            image = QImage(size * _PNG_SCALE, QImage.Format.Format_RGB32)
            image.setDevicePixelRatio(_PNG_SCALE)
            self._render(image, _PNG_SCALE)
            image.save(buffer, "PNG")  # type: ignore[call-overload]
        return bytes(buffer.data().data())

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange:
            self._restyle()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self.hovered.emit(None)
        elif isinstance(event, QMouseEvent) and self.lines:
            x = self._chart.vb.mapSceneToView(event.position()).x()
            x = 10 ** min(x, 18) if self._log_x else x
            if event.type() == QEvent.Type.MouseMove:
                self.hovered.emit(x)
            elif event.type() == QEvent.Type.MouseButtonPress:
                self.clicked.emit(x)
        return False

    def _render(self, device: QPaintDevice, scale: float) -> None:
        self._redraw(scale)
        area = QRectF(self._view.rect())
        with QPainter(device) as painter:
            painter.fillRect(area.adjusted(0, 0, 16, 36), QColor(colors().card))
            painter.setPen(QColor(colors().text))
            painter.setFont(self.font())
            painter.drawText(10, 19, self._title)
            self._view.scene().render(painter, area.translated(8, 28), area)
        self._redraw()

    def _offer_exports(self) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for kind in ("png", "svg"):
            menu.addAction(f"Export as {kind.upper()}…", partial(self._ask_and_export, kind))
        menu.popup(self._export.mapToGlobal(self._export.rect().bottomLeft()))

    def _ask_and_export(self, image_format: str) -> None:
        name = f"{self.accessibleName().lower().replace(' ', '-')}.{image_format}"
        self._exporting.ask("Export the plot", name, partial(_write, self._image(image_format)))

    def _restyle(self) -> None:
        theme = colors()
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 0.85)
        self._view.setBackground(theme.card)
        self._cursor.setPen(pg.mkPen(theme.muted, style=Qt.PenStyle.DashLine))
        self._mark.setPen(theme.lines[1])
        self._mark.label.setColor(theme.lines[1])
        self._mark.label.setFont(font)
        self._legend.setLabelTextColor(theme.text)
        backing = QColor(theme.card)
        backing.setAlpha(200)
        self._legend.setBrush(backing)
        for side in ("left", "bottom"):
            axis = self._chart.getAxis(side)
            axis.setPen(theme.outline if side == "bottom" else pg.mkPen(None))
            axis.setTickPen(theme.border)
            axis.setTextPen(theme.muted)
            axis.setStyle(tickFont=font, tickLength=0, tickAlpha=255, hideOverlappingLabels=False)
            axis.setZValue(-1000)
        self._redraw()

    def _redraw(self, scale: float | None = None) -> None:
        """Pens are measured in device pixels, of which `scale` make one of the window's."""
        for item in self._drawn:
            self._chart.removeItem(item)
        self._drawn.clear()
        points = [(line, *self._thinned(line)) for line in self.lines if np.size(line.x)]
        filled = bool(points or self.bars)
        self._hint.setText("" if filled else self._hint_text)
        self._view.setMinimumHeight(64 if filled else 40)
        self._export.setEnabled(filled)
        self._chart.setVisible(filled)
        is_named = any(line.name for line in self.lines)
        self._legend.setVisible(is_named and (self._has_legend or scale is not None))
        self._chart.getAxis("left").setGrid(255 if points else False)
        self._chart.getAxis("bottom").setGrid(255 if self.bars else False)
        if points:
            self._draw_lines(points, 2 * (scale or self.devicePixelRatioF()))
        elif self.bars:
            self._draw_bars()
        for item in self._drawn:
            self._chart.addItem(item)
        self._place_legend()

    def _place_legend(self) -> None:
        """Where it hides least of the lines."""
        if not self._legend.isVisible():
            return
        room, size = self._chart.vb.size(), self._legend.effectiveSizeHint(_PREFERRED)
        (left, right), (bottom, top) = self._chart.vb.viewRange()
        across = np.linspace(left, right, _MOST_POINTS)
        curves = (self._thinned(line) for line in self.lines if np.size(line.x))
        heights = np.array([np.interp(across, *curve, np.nan, np.nan) for curve in curves])
        x = (across - left) / (right - left) * room.width()
        y = (top - heights.reshape(-1, len(across))) / (top - bottom) * room.height()

        def hidden(at: QPointF) -> int:
            beside = (x >= at.x()) & (x <= at.x() + size.width())
            return int(np.sum(beside & (y >= at.y()) & (y <= at.y() + size.height())))

        spare = room - size
        places = [
            QPointF(side * spare.width(), depth * spare.height())
            for depth in np.linspace(0.03, 0.97, 7)
            for side in (0.03, 0.97)
        ]
        self._legend.anchor((0, 0), (0, 0), min(places, key=hidden))

    def _thinned(self, line: Line) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        x, y = np.asarray(line.x), np.asarray(line.y)
        if len(x) > _MOST_POINTS:
            # Evenly on the screen, which on a log axis is not evenly in the data.
            spread = np.geomspace if self._log_x else np.linspace
            wanted = spread(max(x[0], 1) if self._log_x else x[0], x[-1], _MOST_POINTS)
            kept = np.minimum(np.searchsorted(x, wanted.astype(x.dtype)), len(x) - 1)
            x, y = x[kept], y[kept]
        return _scaled(x, self._log_x), _scaled(y, self._log_y)

    def _draw_lines(
        self, points: list[tuple[Line, NDArray[np.float64], NDArray[np.float64]]], width: float
    ) -> None:
        left, right = _extent([x for _, x, _ in points])
        bottom, top = _extent([y for _, _, y in points])
        self._y_extent = bottom, top
        is_short = not self._log_x and right - left < 5  # Its labels are at its very ends.
        for index, (line, x, y) in enumerate(points):
            color = self._color(index if line.color is None else line.color)
            wash = QColor(color)
            wash.setAlpha(28)
            fill = {"fillLevel": 2 * bottom - top, "brush": wash} if len(points) == 1 else {}
            style = _STYLES[index // len(colors().lines) % len(_STYLES)]
            pen = pg.mkPen(color, width=width, style=style)
            name = escape(line.name) or None
            self._drawn.append(pg.PlotCurveItem(x, y, pen=pen, name=name, antialias=True, **fill))
            if len(x) == 1:
                self._drawn.append(pg.ScatterPlotItem(x, y, pen=pen, brush=color, size=5))
        self._chart.setRange(xRange=(left, right), padding=0.1 if is_short else 0)
        self._chart.getAxis("bottom").setTicks([_ticks(left, right, self._log_x, 1)])
        are_counts = all(np.asarray(line.y).dtype.kind in "iu" for line, _, _ in points)
        self._label_left(_ticks(bottom, top, self._log_y, 1 if are_counts else 0))

    def _draw_bars(self) -> None:
        values = [value for _, value in self.bars]
        places = -np.arange(len(values))
        bars = pg.BarGraphItem(x0=0, y=places, height=0.66, width=values, brush=self._color(0))
        bars.setOpts(pen=pg.mkPen(None))
        self._drawn.append(bars)
        right = max(*values, 1) * 1.03
        self._chart.setRange(xRange=(0, right), yRange=(0.4 - len(values), 0.6), padding=0)
        self._chart.getAxis("bottom").setTicks([_ticks(0, right, False, 1)])
        labels = (f"{name}  {compact(value)}" for name, value in self.bars)
        self._label_left([(-index, text) for index, text in enumerate(labels)])

    def _label_left(self, ticks: list[tuple[float, str]]) -> None:
        widths = [self.fontMetrics().horizontalAdvance(text) for _, text in [*ticks, (0, "100k")]]
        self._chart.getAxis("left").setWidth(max(widths) + 6)
        self._left_ticks = ticks
        self._fit_left_axis()

    def _fit_left_axis(self) -> None:
        """A label that crosses the edge is not drawn, so the lines keep half a label from it."""
        ticks, height = self._left_ticks, self.fontMetrics().height()
        if not self.bars:
            room = max(self._chart.vb.height() - height, height)
            self._chart.setRange(yRange=self._y_extent, padding=height / 2 / room)
            ticks = ticks[::2] if len(ticks) > 2 and (len(ticks) - 1) * height > room else ticks
        self._chart.getAxis("left").setTicks([ticks])

    def _color(self, index: int) -> str:
        lines = colors().lines
        return lines[(self._first_color + index) % len(lines)]


def _write(image: bytes, path: Path) -> None:
    with whole_file(path) as file:
        file.write(image)


def _is_wide(values: ArrayLike) -> bool:
    return bool(np.max(values) >= 100 * max(np.min(values), 1))


def _scaled(values: ArrayLike, log: bool) -> NDArray[np.float64]:
    array = np.asarray(values, np.float64)
    return np.asarray(np.log10(np.maximum(array, 1))) if log else array


def _extent(arrays: list[NDArray[np.float64]]) -> tuple[float, float]:
    joined = np.concatenate(arrays)
    low, high = float(joined.min()), float(joined.max())
    return (low, high) if high > low else (low - 1, high + 1)


def _ticks(low: float, high: float, log: bool, least_step: float) -> list[tuple[float, str]]:
    """Two to five round values, as (position, label)."""
    unit = max(10.0 ** math.floor(math.log10((high - low) / 5)), 1 if log else least_step)
    for step in (unit, 2 * unit, 5 * unit, 10 * unit):
        values = [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
        if len(values) <= 5:
            break
    labels = [compact(10**value if log else value) for value in values]
    if len(set(labels)) < len(labels):
        labels = [f"{value:,.10g}" for value in values]
    return list(zip(values, labels, strict=True))
