"""Text that is broken into lines of a given width, and drawn on evenly spaced baselines."""

import re

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QFont, QPainter, QTextLayout, QTextOption

_JOINTS = re.compile(r"(?<=[-_/])")
"""Where a name may be broken. Qt would not break after a hyphen that a digit follows."""


class Wrapped:
    def __init__(
        self,
        text: str,
        font: QFont,
        width: float,
        side: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft,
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
        """Returns the bottom edge. The painter's font spaces the lines, not a taller fallback."""
        metrics = painter.fontMetrics()
        for number in range(self.lines):
            line = self._layout.lineAt(number)
            line.draw(painter, QPointF(left, top + metrics.ascent() - line.ascent()))
            top += metrics.height()
        return top
