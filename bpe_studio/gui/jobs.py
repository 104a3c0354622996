"""Work off the GUI thread.

    self._job = Job(self, failed=self._notice.show_error)
    self._job.run(partial(tokenizer.annotate, text), self._show_tokens)
    self._job.follow(partial(training_steps, project), self._show_report, self._finish)

The work runs on a thread and must touch no widget. Callbacks run on the GUI thread. Bad input
(`BpeError`, `OSError`) goes to `failed` as one line; anything else is unexpected, and is raised
again on the GUI thread.
"""

import threading
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeVar

from PySide6.QtCore import QDeadlineTimer, QObject, QThread, QTimer, Signal

from bpe_studio.errors import BpeError
from bpe_studio.gui import helper
from bpe_studio.progress import Progress, Steps

_T = TypeVar("_T")
_POLL_MILLISECONDS = 20
_PROGRESS_MILLISECONDS = 100

engine_free = threading.Event()
"""Clear while the kernels are being compiled or loaded. Work that calls them waits for it."""
engine_free.set()
_this_thread = threading.local()


@dataclass(frozen=True)
class _Task:
    steps: Callable[[], Generator[Any, None, Any]]
    progress: Callable[[Any], object] | None
    done: Callable[["_Worker"], object]


class _Worker(QThread):
    def __init__(self, task: _Task, needs_engine: bool, delay: float) -> None:
        super().__init__()
        self.task = task
        self.latest: Any = None
        self.result: Any = None
        self.error: Exception | None = None
        self.unwanted = threading.Event()
        self.cancelled = False
        self.is_last = False
        """The window is closing, so work that waits for this must not start."""
        self.unpaused = threading.Event()
        self.unpaused.set()
        self._needs_engine, self._delay = needs_engine, delay

    def run(self) -> None:
        _this_thread.unwanted = self.unwanted
        if self.unwanted.wait(self._delay):
            return
        while self._needs_engine and not engine_free.wait(_POLL_MILLISECONDS / 1000):
            if self.unwanted.is_set():
                return
        try:
            with closing(self.task.steps()) as steps:
                while not self.unwanted.is_set():
                    self.latest = next(steps)
                    self.unpaused.wait()
        except StopIteration as end:
            self.result = end.value
        except Exception as error:
            self.error = error

    def stop(self) -> None:
        self.unwanted.set()
        self.unpaused.set()


# Destroying a running QThread aborts, so workers are kept here and not by the job's widget.
_workers: set[_Worker] = set()


class Job(QObject):
    """One slot of background work. New work cancels the old, and starts when that has ended."""

    busy_changed = Signal(bool)

    def __init__(
        self,
        parent: QObject,
        *,
        failed: Callable[[str], object],
        needs_engine: bool = True,
        delay: float = 0,
    ) -> None:
        """A `delay`, in seconds, lets the window repaint before work that competes for the GIL."""
        super().__init__(parent)
        self._failed = failed
        self._needs_engine, self._delay = needs_engine, delay
        self._worker: _Worker | None = None
        self._waiting: _Task | None = None
        self._reported: object = None
        self._failed_at: object = None
        self._paused = False
        self._timer = QTimer(self, interval=_PROGRESS_MILLISECONDS)
        self._timer.timeout.connect(self._report)
        # `failed` usually leads back to the parent, and that cycle would keep a closed dialog's
        # model in memory.
        attributes = vars(self)
        self.destroyed.connect(lambda: attributes.pop("_failed"))

    @property
    def busy(self) -> bool:
        return self._worker is not None

    @property
    def latest(self) -> Any:
        """What the generator has yielded last, while it runs and during the call of `failed`."""
        worker = self._worker
        return worker.latest if worker and not worker.cancelled else self._failed_at

    def run(self, work: Callable[[], _T], done: Callable[[_T], object]) -> None:
        self.cancel()
        self.run_next(work, done)

    def run_next(self, work: Callable[[], _T], done: Callable[[_T], object]) -> None:
        """Like `run`, but work under way still delivers, so a dragged slider shows results."""

        def steps() -> Generator[_T, None, None]:
            yield work()

        self._submit(_Task(steps, None, lambda worker: done(worker.latest)))

    def follow(
        self,
        steps: Callable[[], Generator[_T, None, Any]],
        progress: Callable[[_T], object],
        done: Callable[[_T | None], object],
    ) -> None:
        """Drive a generator, which can be paused or stopped wherever it yields.

        `progress` gets the latest item ten times a second, so it misses some. `done` gets the
        last item, also after `stop`, or None if there was none.
        """
        self.cancel()
        self._paused = False
        self._submit(_Task(steps, progress, lambda worker: done(worker.latest)))

    def run_steps(
        self,
        steps: Callable[[], Steps[_T]],
        progress: Callable[[Progress], object],
        done: Callable[[_T | None], object],
    ) -> None:
        """Like `follow`, but `done` gets what the generator returns, or None after `stop`."""
        self.cancel()
        self._submit(_Task(steps, progress, lambda worker: done(worker.result)))

    def set_paused(self, paused: bool) -> None:
        self._paused = paused
        if self._worker is not None and not self._worker.unwanted.is_set():
            (self._worker.unpaused.clear if paused else self._worker.unpaused.set)()

    def stop(self) -> None:
        """End a generator at its next yield, and deliver what it has so far."""
        if self._worker is not None:
            self._worker.stop()

    def cancel(self) -> None:
        """Stop, and deliver nothing."""
        self._waiting = None
        if self._worker is not None:
            self._worker.cancelled = True
            self._worker.stop()

    def _submit(self, task: _Task) -> None:
        if self._worker is None:
            self._start(task)
            self.busy_changed.emit(True)
        else:
            self._waiting = task

    def _start(self, task: _Task) -> None:
        self._worker = _Worker(task, self._needs_engine, self._delay)
        self._worker.finished.connect(self._finish)
        # Workers whose job was destroyed before they ended are still in the set.
        _workers.difference_update([worker for worker in _workers if worker.isFinished()])
        _workers.add(self._worker)
        self.set_paused(self._paused)
        self._worker.start()
        if task.progress is not None:
            self._timer.start()

    def _report(self) -> None:
        worker = self._worker
        if worker is None or worker.cancelled or worker.task.progress is None:
            return
        latest = worker.latest
        if latest is not self._reported:
            self._reported = latest
            worker.task.progress(latest)

    def _finish(self) -> None:
        worker, waiting = self._worker, self._waiting
        assert worker is not None
        worker.wait()
        _workers.discard(worker)
        self._timer.stop()
        self._worker = self._waiting = self._reported = None
        if waiting is None or worker.is_last:
            self.busy_changed.emit(False)
        else:
            self._start(waiting)
        # The error's traceback leads back to the worker. That cycle would keep a run's memory.
        error, worker.error = worker.error, None
        if worker.cancelled:
            return
        if error is None:
            worker.task.done(worker)
            return
        is_expected = isinstance(error, BpeError | OSError)
        self._failed_at = worker.latest
        self._failed(str(error) if is_expected else f"unexpected error: {error!r}")
        self._failed_at = None
        if not is_expected:
            raise error


def stop_check() -> Callable[[], bool]:
    """For work that takes a `cancelled` callback. Call it on the job's thread."""
    unwanted: threading.Event = _this_thread.unwanted
    return unwanted.is_set


def any_running() -> bool:
    return any(worker.isRunning() for worker in _workers)


def end_all(patience: float = 60) -> None:
    """Cancel every job, and wait at most this many seconds for the threads to end."""
    for worker in _workers:
        worker.cancelled = worker.is_last = True
        worker.stop()
    deadline = QDeadlineTimer(round(1000 * patience))
    for worker in list(_workers):
        while not (worker.wait(_POLL_MILLISECONDS) or deadline.hasExpired()):
            helper.interrupt()
        if not worker.isRunning():
            _workers.discard(worker)
    engine_free.set()
