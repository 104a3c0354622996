"""Labels, buttons and other controls. None reads its text as rich text."""

import html
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QLocale, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QComboBox,
    QLabel,
    QMenu,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QSpinBox,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QToolButton,
    QWidget,
)

from bpe_studio.gui.theme import icon
from bpe_studio.progress import Progress

_W = TypeVar("_W", bound=QWidget)
CONTROL_MARGINS = 38
"""The padding and arrows of a drop-down list or a number box, as theme.qss sets them."""
_WIDEST_LIST = 600


def named(widget: _W, name: str, tip: str | None = None) -> _W:
    """Give a widget the name that screen readers and tests know it by."""
    widget.setAccessibleName(name)
    if tip is not None:
        widget.setToolTip(tooltip(tip))
    return widget


def tooltip(text: str) -> str:
    """A tooltip that shows this very text; Qt would read markup in it."""
    return f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>"


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """Roles: "heading", "title" (of a setting), "caption", "muted", "figure" (large)."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setProperty("role", role)
    return widget


def set_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().polish(widget)


def button(text: str, clicked: Callable[[], object], role: str = "") -> QPushButton:
    """Roles: "primary", "quiet". The accessible name is the text without its ellipsis."""
    widget = named(QPushButton(text), text.rstrip("…"))
    widget.setProperty("role", role)
    widget.clicked.connect(clicked)
    return widget


def icon_button(icon_name: str, name: str, clicked: Callable[[], object]) -> QToolButton:
    widget = named(QToolButton(), name, name)
    widget.setIcon(icon(icon_name))
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.clicked.connect(clicked)
    return widget


class Combo(QComboBox):
    """A drop-down list whose entries, however long, do not widen its panel."""

    def __init__(self, name: str, tip: str | None = None, *, characters: int = 8) -> None:
        super().__init__(minimumContentsLength=characters)
        named(self, name, tip)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    def full_width(self) -> int:
        """What the longest entry needs."""
        texts = map(self.itemText, range(self.count()))
        return max(map(self.fontMetrics().horizontalAdvance, texts), default=0) + CONTROL_MARGINS

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(self.full_width(), _WIDEST_LIST))
        super().showPopup()

    def paintEvent(self, event: QPaintEvent) -> None:
        self.initStyleOption(option := QStyleOptionComboBox())
        text, room = self.currentText() or self.placeholderText(), self.width() - CONTROL_MARGINS
        # Models often differ only in the end of their names.
        option.currentText = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, room)
        painter = QStylePainter(self)
        with painter:
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)


class ProgressBar(QProgressBar):
    def __init__(self, name: str) -> None:
        super().__init__(maximum=1000, textVisible=False)
        self.setAccessibleName(name)

    def show_report(self, report: Progress | None) -> None:
        part = 0 if report is None else 1 if report.finished else report.done / max(report.total, 1)
        self.setUpdatesEnabled(False)  # Or Qt repaints the whole window then and there.
        self.setValue(round(part * self.maximum()))
        self.setUpdatesEnabled(True)


def number_box(name: str, value: int = 0, *, step: int = 1) -> QSpinBox:
    """It takes numbers past the engine's limits, so that a refusal can name the limit."""
    box = named(QSpinBox(maximum=2_000_000_000, singleStep=step), name)
    box.setLocale(QLocale(QLocale.Language.English))
    box.setGroupSeparatorShown(True)
    box.setValue(value)
    return box


def pop_up_under(widget: QWidget, menu: QMenu) -> None:
    """The menu is deleted when it closes."""
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    menu.popup(widget.mapToGlobal(widget.rect().bottomLeft()))


class MenuButton(QPushButton):
    """A button whose menu is filled each time it opens."""

    def __init__(self, name: str, fill: Callable[[QMenu], None]) -> None:
        super().__init__()
        named(self, name)
        self._fill = fill
        self._menu = QMenu(self)
        self._menu.aboutToShow.connect(self._refill)
        self.setMenu(self._menu)

    def _refill(self) -> None:
        self._menu.clear()
        self._fill(self._menu)


class ElidedLabel(QLabel):
    """One line that has an ellipsis where it would otherwise widen its panel."""

    elision = Qt.TextElideMode.ElideRight

    def __init__(self, role: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), self.elision, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)
