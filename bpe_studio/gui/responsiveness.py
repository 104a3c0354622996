"""Keeps Python itself from stalling the window."""

import gc
import sys

from PySide6.QtCore import QObject, QTimer

from bpe_studio.gui import jobs

_SWITCH_SECONDS = 0.0001
"""Qt asks for the GIL hundreds of times in one repaint, and waits this long each time.

The wait starts again whenever the holder lets go and takes it back. So a loop of tiny calls that
each release the GIL, as `regex`'s do without `concurrent=False`, can keep it from the window.
"""
_TICK_MILLISECONDS = 2000
_WORTH_COLLECTING = 5000


class Collector(QObject):
    """Collects garbage on the GUI thread while it is idle, in place of Python's own schedule.

    A collection on a worker could destroy a widget there, and one that walks all of Numba's
    objects takes over 100 ms. The objects that imports create are never freed, so they are
    frozen, which makes the collector skip them.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._modules = 0
        gc.disable()
        sys.setswitchinterval(_SWITCH_SECONDS)
        timer = QTimer(self, interval=_TICK_MILLISECONDS)
        timer.timeout.connect(self._tick)
        timer.start()

    def _tick(self) -> None:
        if jobs.any_running():
            return
        if len(sys.modules) != self._modules:
            self._modules = len(sys.modules)
            gc.freeze()
        elif gc.get_count()[0] > _WORTH_COLLECTING:
            gc.collect()
