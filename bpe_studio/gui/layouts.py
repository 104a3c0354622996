"""Arranging widgets: rows, columns, cards and splitters."""

from collections.abc import Iterable
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QSizePolicy,
    QSplitter,
    QVBoxLayout,
    QWidget,
)

from bpe_studio.gui.widgets import ElidedLabel

_W = TypeVar("_W", bound=QWidget)
_L = TypeVar("_L", bound=QBoxLayout)
_Item = QWidget | QLayout | tuple[QWidget | QLayout, int] | None
_Margin = int | tuple[int, int, int, int]
PADDING = 12, 8, 12, 8
"""The margins inside a panel."""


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


def with_any_height(widget: _W) -> _W:
    """Its layout then divides the height by stretch alone, whatever the widget would prefer."""
    policy = widget.sizePolicy()
    policy.setVerticalPolicy(QSizePolicy.Policy.Ignored)
    widget.setSizePolicy(policy)
    return widget


class Splitter(QSplitter):
    """The window remembers its sizes by its name."""

    def __init__(self, name: str, *panes: tuple[QWidget, int], upright: bool = False) -> None:
        """Each pane comes with its share of the room, which holds until the user drags it."""
        super().__init__(childrenCollapsible=False, handleWidth=8)
        self.setObjectName(name)
        self.setOrientation(Qt.Orientation.Vertical if upright else Qt.Orientation.Horizontal)
        self._shares = [share for _, share in panes]
        for pane, _ in panes:
            self.addWidget(pane)
        self.reset()

    def reset(self) -> None:
        # Qt scales sizes in proportion, once each is above its pane's minimum.
        self.setSizes([100 * share for share in self._shares])


class Card(QFrame):
    """A panel's rounded background."""


def card(layout: QLayout) -> Card:
    widget = Card()
    widget.setLayout(layout)
    return widget
