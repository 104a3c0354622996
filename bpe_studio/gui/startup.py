"""Loading the engine behind a window that is already open."""

import subprocess
from collections.abc import Generator
from contextlib import suppress

from PySide6.QtCore import QObject, Signal

from bpe_studio import warmup
from bpe_studio.gui.jobs import Job, engine_free
from bpe_studio.kernels.cache import being_filled

_COMPILING = "Compiling the engine for this computer. This happens once; add a corpus meanwhile."
_COMPILING_EVERY_TIME = (
    "Compiling the engine, as at every launch: its cache cannot be written. "
    "Set NUMBA_CACHE_DIR to a folder that can."
)


def _follow(child: "subprocess.Popen[bytes]") -> Generator[str, None, None]:
    """Frees the engine once the essentials are there. Work that needs more waits for its kernel."""
    try:
        while child.poll() is None:
            if not engine_free.is_set() and warmup.has_essentials():
                warmup.load_essentials()
                being_filled.set()
                engine_free.set()
            yield "" if engine_free.is_set() else _COMPILING
            with suppress(subprocess.TimeoutExpired):
                child.wait(0.05)
    finally:
        being_filled.clear()
        child.terminate()
        child.wait()
    yield ""


def _prepare() -> Generator[str, None, None]:
    try:
        if not warmup.can_cache():
            yield _COMPILING_EVERY_TIME  # A child process could not pass on what it compiled.
        elif not warmup.is_compiled():
            yield from _follow(warmup.compile_in_child())
        warmup.load()
    finally:
        engine_free.set()


class Startup(QObject):
    activity = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._job = Job(self, failed=self.activity.emit, needs_engine=False, delay=0.1)

    def start(self) -> None:
        engine_free.clear()
        self._job.follow(_prepare, self.activity.emit, self._finish)

    def _finish(self, _: object) -> None:
        self.activity.emit("")
