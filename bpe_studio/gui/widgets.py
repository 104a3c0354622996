"""The small parts that panels are made of. None reads its text as rich text."""

import html
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import TypeVar

from PySide6.QtCore import QAbstractItemModel, QLocale, Qt
from PySide6.QtGui import QDropEvent, QPainter, QPaintEvent, QShowEvent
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
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSpinBox,
    QSplitter,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QTableView,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from bpe_studio.gui.theme import icon
from bpe_studio.gui.wording import wrappable

_W = TypeVar("_W", bound=QWidget)
_L = TypeVar("_L", bound=QBoxLayout)
_Item = QWidget | QLayout | tuple[QWidget | QLayout, int] | None
_Margin = int | tuple[int, int, int, int]
_LONGEST_NOTICE = 600
_COMBO_MARGINS = 38
"""The padding and the arrow, as theme.qss sets them."""
PADDING = 12, 8, 12, 8
"""The margins inside a panel."""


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


class _ElidedCombo(QComboBox):
    def paintEvent(self, event: QPaintEvent) -> None:
        self.initStyleOption(option := QStyleOptionComboBox())
        text = self.currentText() or self.placeholderText()
        room = self.width() - _COMBO_MARGINS
        option.currentText = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, room)
        painter = QStylePainter(self)
        with painter:
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)


def combo(name: str, tip: str | None = None, *, characters: int = 8) -> QComboBox:
    """A drop-down list whose entries, however long, do not widen its panel."""
    widget = named(_ElidedCombo(), name, tip)
    widget.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    widget.setMinimumContentsLength(characters)
    return widget


def number_box(name: str, value: int = 0, *, step: int = 1) -> QSpinBox:
    """It takes numbers past the engine's limits, so that a refusal can name the limit."""
    box = named(QSpinBox(maximum=2_000_000_000, singleStep=step), name)
    box.setLocale(QLocale(QLocale.Language.English))
    box.setGroupSeparatorShown(True)
    box.setValue(value)
    return box


def row(*items: _Item, spacing: int = 8, margin: _Margin = 0) -> QHBoxLayout:
    """Side by side. None is empty room, and `(item, n)` takes n parts of the spare room."""
    wide = ((item, 1) if isinstance(item, ElidedLabel) else item for item in items)
    return _filled(QHBoxLayout(), wide, spacing, margin)


def column(*items: _Item, spacing: int = 8, margin: _Margin = 0) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, spacing, margin)


def _filled(layout: _L, items: Iterable[_Item], spacing: int, margin: _Margin) -> _L:
    layout.setSpacing(spacing)
    layout.setContentsMargins(*(margin if isinstance(margin, tuple) else [margin] * 4))
    for item in items:
        part, stretch = item if isinstance(item, tuple) else (item, 0)
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QWidget):
            layout.addWidget(part, stretch)
        else:
            layout.addLayout(part, stretch)
    return layout


def holder(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scrolling(layout: QLayout) -> QScrollArea:
    """Scrolls when the layout is too tall for its room, where Qt would overlap its widgets."""
    area = QScrollArea(widgetResizable=True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(holder(layout))
    return area


def splitter(name: str, first: QWidget, second: QWidget, *, upright: bool = False) -> QSplitter:
    """The window remembers its sizes by this name."""
    widget = QSplitter(Qt.Orientation.Vertical if upright else Qt.Orientation.Horizontal)
    widget.setObjectName(name)
    widget.setHandleWidth(8)
    widget.setChildrenCollapsible(False)
    widget.addWidget(first)
    widget.addWidget(second)
    return widget


def set_up_table(view: QTableView, name: str, model: QAbstractItemModel) -> QTableView:
    """Make it a read-only table of whole rows, whose cost does not grow with their number."""
    view.setAccessibleName(name)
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


def pop_up_under(widget: QWidget, menu: QMenu) -> None:
    """The menu is deleted when it closes."""
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    menu.popup(widget.mapToGlobal(widget.rect().bottomLeft()))


class Card(QFrame):
    """A panel's rounded background."""


def card(layout: QLayout) -> Card:
    widget = Card()
    widget.setLayout(layout)
    return widget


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


class OnDemand(QWidget):
    """A view that does its work only while it is visible, and catches up when it is shown."""

    _stale = True

    def refresh(self) -> None:
        raise NotImplementedError

    def invalidate(self) -> None:
        self._stale = not self.isVisible()
        if not self._stale:
            self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self.invalidate()


class Deferred(OnDemand):
    """A page that is built when it is first shown, so that its sheet opens at once."""

    def __init__(self, build: Callable[[], QLayout]) -> None:
        super().__init__()
        self._build = build

    def refresh(self) -> None:
        self.setLayout(self._build())
        # Tab goes by order of creation, which would put the sheet's buttons before this page.
        direct = Qt.FindChildOption.FindDirectChildrenOnly
        last = [one for one in self.findChildren(QWidget) if one.focusPolicy().value][-1]
        for pair in pairwise([last, *self.window().findChildren(QPushButton, options=direct)]):
            QWidget.setTabOrder(*pair)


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
        self.setText(wrappable(message))
        set_role(self, role)
        self.setVisible(bool(message))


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
