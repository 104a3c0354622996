"""Tokens drawn as coloured chips."""

import re
from collections.abc import Sequence
from itertools import cycle

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter

from bpe_studio.gui.theme import colors
from bpe_studio.gui.wording import shortened

CHIP_PADDING, CHIP_GAP = 4, 3
_ESCAPE = re.compile(r"<(?:0x|U\+)[0-9A-F]+>")
_LEFT_TO_RIGHT = "\u200e"


def fitted(metrics: QFontMetrics, text: str, width: int) -> str:
    """A token's text, ready to be drawn in this width."""
    text = shortened(text)
    if _ESCAPE.search(text):  # Beside Arabic or Hebrew, <0xD8> would be reordered.
        text = _LEFT_TO_RIGHT + _ESCAPE.sub(f"{_LEFT_TO_RIGHT}\\g<0>{_LEFT_TO_RIGHT}", text)
    return metrics.elidedText(text, Qt.TextElideMode.ElideRight, width)


def paint_chips(
    painter: QPainter,
    area: QRect,
    tokens: Sequence[str],
    fills: Sequence[str] = (),
    *,
    cut: bool = True,
) -> None:
    """As many tokens as fit, from the left. With `cut`, the last may be shortened."""
    metrics = painter.fontMetrics()
    height = min(metrics.height() + 2, area.height())
    left, top = area.left(), area.top() + (area.height() - height) // 2
    for token, fill in zip(tokens, fills or cycle(colors().tokens), strict=False):
        room = area.right() - left - 2 * CHIP_PADDING
        text = fitted(metrics, token, room)
        is_cut = text.replace(_LEFT_TO_RIGHT, "") != token
        if not text or (is_cut and not cut and left > area.left()):
            break
        width = metrics.horizontalAdvance(text) + 2 * CHIP_PADDING
        paint_chip(painter, QRectF(left, top, width, height), text, fill)
        left += width + CHIP_GAP


def paint_chip(painter: QPainter, box: QRectF, text: str, fill: str) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(fill))
    painter.drawRoundedRect(box, 4, 4)
    painter.setPen(QColor(colors().text))
    # On the font's own baseline: centring would shift text that needs a taller fallback font.
    metrics = painter.fontMetrics()
    baseline = box.center().y() + (metrics.ascent() - metrics.descent()) / 2
    painter.drawText(round(box.left() + CHIP_PADDING), round(baseline), text)


def token_color(index: int) -> str:
    fills = colors().tokens
    return fills[index % len(fills)]
