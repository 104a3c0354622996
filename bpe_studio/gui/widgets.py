"""The small parts that panels are made of. None reads its text as rich text."""

import html
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QAbstractItemModel, QEvent, QObject, QSize, Qt
from PySide6.QtGui import QDropEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QAbstractScrollArea,
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QLayout,
    QPushButton,
    QSizePolicy,
    QSplitter,
    QTableView,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from bpe_studio.gui.theme import icon

_W = TypeVar("_W", bound=QWidget)
_L = TypeVar("_L", bound=QBoxLayout)
_LONGEST_NOTICE = 600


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
    """Roles: "heading", "caption" (small and muted), "muted", "figure" (large)."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setProperty("role", role)
    return widget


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


def combo(name: str, tip: str | None = None, *, characters: int = 8) -> QComboBox:
    """A drop-down list whose entries, however long, do not widen its panel."""
    widget = named(QComboBox(), name, tip)
    widget.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    widget.setMinimumContentsLength(characters)
    return widget


def row(*items: QWidget | QLayout | None, spacing: int = 8, margin: int = 0) -> QHBoxLayout:
    """Side by side; None is a stretch."""
    return _filled(QHBoxLayout(), items, spacing, margin)


def column(*items: QWidget | QLayout | None, spacing: int = 8, margin: int = 0) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, spacing, margin)


def _filled(
    layout: _L, items: tuple[QWidget | QLayout | None, ...], spacing: int, margin: int
) -> _L:
    layout.setSpacing(spacing)
    layout.setContentsMargins(margin, margin, margin, margin)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)
    return layout


def holder(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def splitter(name: str, first: QWidget, second: QWidget, *, upright: bool = False) -> QSplitter:
    """The window remembers its sizes by this name."""
    widget = QSplitter(Qt.Orientation.Vertical if upright else Qt.Orientation.Horizontal)
    widget.setObjectName(name)
    widget.setHandleWidth(8)
    widget.setChildrenCollapsible(False)
    widget.addWidget(first)
    widget.addWidget(second)
    return widget


def table_view(name: str, model: QAbstractItemModel) -> QTableView:
    """A read-only table of whole rows, whose cost does not grow with their number."""
    view = named(QTableView(), name)
    view.setModel(model)
    view.setShowGrid(False)
    view.setWordWrap(False)
    view.setTabKeyNavigation(False)
    view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
    view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
    view.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
    view.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
    view.verticalHeader().hide()
    view.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 9)
    view.horizontalHeader().setHighlightSections(False)
    view.horizontalHeader().setStretchLastSection(True)
    view.horizontalHeader().setDefaultAlignment(
        Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
    )
    return view


def accept_files(event: QDropEvent) -> list[str]:
    """The paths of the local files in a drag or drop, which is accepted if there are any."""
    paths = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
    if paths:
        event.setDropAction(Qt.DropAction.CopyAction)  # After a move, the source deletes the file.
        event.accept()
    return paths


class Card(QFrame):
    """A panel's rounded background."""


class Notice(QLabel):
    """A message in the place where it belongs. It takes no room while empty."""

    def __init__(self, name: str = "Message") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setAccessibleName(name)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setMinimumWidth(1)  # A long path must not widen the panel.
        self.hide()

    def show_error(self, message: str) -> None:
        self._show(message, "error")

    def show_note(self, message: str) -> None:
        self._show(message, "note")

    def dismiss(self) -> None:
        self.clear()
        self.hide()

    def _show(self, message: str, role: str) -> None:
        if len(message) > _LONGEST_NOTICE:
            half = _LONGEST_NOTICE // 2
            message = f"{message[:half]} … {message[-half:]}"
        self.setText(message)
        if self.property("role") != role:
            self.setProperty("role", role)
            self.style().polish(self)
        self.show()


class Banner(Notice):
    """A notice that stays until the user closes it."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._close = icon_button("close", "Dismiss", self.dismiss)
        self._close.setParent(self)

    def add_error(self, message: str) -> None:
        self.show_error(f"{self.text()}\n{message}".lstrip())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._close.setGeometry(self.width() - 27, 3, 23, 23)


class ElidedLabel(QLabel):
    """One line that ends in an ellipsis where it would otherwise widen its panel."""

    def __init__(self, role: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


class Hint(QLabel):
    """What to do next, written across an empty view. Set the text to "" to remove it."""

    def __init__(self, view: QAbstractScrollArea, text: str = "") -> None:
        super().__init__(text, view.viewport(), textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setProperty("role", "muted")
        self.setMargin(10)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        view.viewport().setLayout(column(self))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)


class Fold(QToolButton):
    """A heading that shows or hides `content`, which the caller places."""

    def __init__(self, text: str, content: QWidget) -> None:
        super().__init__()
        self.setText(text)
        self.setAccessibleName(text)
        self.setCheckable(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.setIconSize(QSize(12, 12))
        self._content = content
        self.toggled.connect(self._show_content)
        self._show_content(False)

    def _show_content(self, shown: bool) -> None:
        self.setIcon(icon("down" if shown else "right"))
        if self._content.parent() is not None or not shown:
            self._content.setVisible(shown)


class WheelGuard(QObject):
    """Lets the wheel scroll a form without changing the settings that pass under the pointer."""

    def guard(self, widget: QWidget) -> None:
        widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Wheel and isinstance(watched, QWidget):
            event.ignore()
            return not watched.hasFocus()
        return False
