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
_WORTH_COLLECTING = 200
"""New containers since the last collection."""
_TOO_MANY_TO_WALK = 50_000
"""New objects of any kind since the last freeze."""


class Collector(QObject):
    """Collects garbage on the GUI thread while it is idle, in place of Python's own schedule.

    A collection on a worker could destroy a widget there. And it takes over 100 ms to walk Numba's
    objects, and 15 ms more for each model of 250,000 tokens. So whenever many objects have come,
    they are frozen. The collector then skips them, and reference counting still frees a model.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._fewest_objects = 0
        gc.disable()
        sys.setswitchinterval(_SWITCH_SECONDS)
        timer = QTimer(self, interval=_TICK_MILLISECONDS)
        timer.timeout.connect(self._tick)
        timer.start()

    def _tick(self) -> None:
        if jobs.any_running():
            return
        objects = sys.getallocatedblocks()
        self._fewest_objects = min(self._fewest_objects, objects)
        if objects - self._fewest_objects > _TOO_MANY_TO_WALK:
            self._fewest_objects = objects
            gc.freeze()
        elif gc.get_count()[0] > _WORTH_COLLECTING:
            gc.collect()
