"""A chart under its title, with a button that exports it as PNG or SVG."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QBuffer, QLineF, QPoint, QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPaintDevice, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QMenu, QWidget

from bpe_studio.gui import dialogs
from bpe_studio.gui.layouts import column, row
from bpe_studio.gui.plotting.canvas import Canvas, Mark
from bpe_studio.gui.plotting.charts import BarChart, Chart, Line, LineChart
from bpe_studio.gui.state import State
from bpe_studio.gui.theme import colors
from bpe_studio.gui.widgets import ElidedLabel, icon_button, label, pop_up_under
from bpe_studio.outputs import whole_file

_PNG_SCALE = 3
_MARGIN, _SWATCH = 8, 16


class Plot(QWidget):
    def __init__(
        self, state: State, name: str, title: str, hint: str = "", *, log: bool = False
    ) -> None:
        """`name` is the accessible name, and `hint` shows while there is nothing to draw.

        With `log`, an axis is logarithmic once its values span two powers of ten.
        """
        super().__init__()
        self.setAccessibleName(name)
        self.lines: Sequence[Line] = ()
        self.bars: Sequence[tuple[str, float]] = ()
        self.readout = ElidedLabel("caption")
        """Text at the top right, for what the pointer is on."""
        self.readout.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.canvas = Canvas(hint)
        self.hovered, self.clicked = self.canvas.hovered, self.canvas.clicked
        self._title, self._may_be_log = title, log
        self._exporting = dialogs.FileExport(self, state)
        self._export = icon_button("save", f"Export {name.lower()}", self._offer_exports)
        self._export.setProperty("role", "small")
        header = row(label(title, "caption"), self.readout, self._export, spacing=6)
        self.setLayout(column(header, (self.canvas, 1), spacing=0))
        self._show(None)

    def set_lines(self, lines: Sequence[Line]) -> None:
        self.lines, self.bars = [line for line in lines if np.size(line.x)], ()
        self._show(LineChart(self.lines, may_be_log=self._may_be_log) if self.lines else None)

    def set_bars(self, bars: Sequence[tuple[str, float]]) -> None:
        self.lines, self.bars = (), bars
        self._show(BarChart(bars) if bars else None)

    def clear(self, hint: str) -> None:
        self.canvas.hint = hint
        self.set_lines(())

    def set_cursor(self, x: float | None) -> None:
        if x != self.canvas.cursor_x:
            self.canvas.cursor_x = x
            self.canvas.update()

    def set_mark(self, mark: Mark | None) -> None:
        self.canvas.mark = mark
        self.canvas.update()

    def _show(self, chart: Chart | None) -> None:
        self.canvas.chart = chart
        self.canvas.setMinimumHeight(64 if chart else 40)
        self.canvas.update()
        self._export.setEnabled(chart is not None)

    def _offer_exports(self) -> None:
        menu = QMenu(self)
        for kind in ("png", "svg"):
            menu.addAction(f"Export as {kind.upper()}…", partial(self._ask_and_export, kind))
        pop_up_under(self._export, menu)

    def _ask_and_export(self, kind: str) -> None:
        name = f"{self.accessibleName().lower().replace(' ', '-')}.{kind}"
        self._exporting.ask("Export the plot", name, partial(_write, self._image(kind)))

    def _image(self, kind: str) -> bytes:
        """The title, a line of legend for each named line, and the chart."""
        named_lines = [line for line in self.lines if line.name]
        heading = (1 + len(named_lines)) * self.fontMetrics().lineSpacing()
        size, buffer = self.canvas.size() + QSize(2 * _MARGIN, heading + 3 * _MARGIN), QBuffer()
        if kind == "svg":
            drawing = QSvgGenerator()
            drawing.setOutputDevice(buffer)
            drawing.setResolution(self.logicalDpiX())
            drawing.setSize(size)
            drawing.setViewBox(QRect(QPoint(), size))
            drawing.setTitle(self._title)
            self._paint_image(drawing, size, named_lines)
        else:
            image = QImage(size * _PNG_SCALE, QImage.Format.Format_RGB32)
            image.setDevicePixelRatio(_PNG_SCALE)
            self._paint_image(image, size, named_lines)
            image.save(buffer, "PNG")  # type: ignore[call-overload]
        return bytes(buffer.data().data())

    def _paint_image(self, device: QPaintDevice, size: QSize, legend: Sequence[Line]) -> None:
        metrics, ink = self.fontMetrics(), QColor(colors().text)
        with QPainter(device) as painter:
            painter.fillRect(QRect(QPoint(), size), QColor(colors().card))
            painter.setFont(self.font())
            painter.setPen(ink)
            painter.translate(_MARGIN, _MARGIN + metrics.ascent())
            painter.drawText(0, 0, self._title)
            for line in legend:
                painter.translate(0, metrics.lineSpacing())
                painter.setPen(line.pen())
                painter.drawLine(QLineF(0, 0, _SWATCH, 0).translated(0, -metrics.xHeight() / 2))
                painter.setPen(ink)
                painter.drawText(_SWATCH + _MARGIN, 0, line.name)
            painter.translate(0, metrics.descent() + _MARGIN)
            self.canvas.paint_chart(painter)


def _write(image: bytes, path: Path) -> None:
    with whole_file(path) as file:
        file.write(image)
