"""Views that cost nothing until they are shown."""

from collections.abc import Callable
from itertools import pairwise
from weakref import WeakMethod

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLayout, QPushButton, QWidget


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
        self._build = WeakMethod(build)  # It is a method of this page or of its sheet.

    def refresh(self) -> None:
        build = self._build()
        assert build is not None
        self.setLayout(build())
        # Tab goes by order of creation, which would put the sheet's buttons before this page.
        direct = Qt.FindChildOption.FindDirectChildrenOnly
        last = [one for one in self.findChildren(QWidget) if one.focusPolicy().value][-1]
        for pair in pairwise([last, *self.window().findChildren(QPushButton, options=direct)]):
            QWidget.setTabOrder(*pair)
