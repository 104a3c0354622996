"""One training run at a time, from the Train button to an open model."""

import time
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from bpe_studio.analysis.description import WHY_IT_ENDED
from bpe_studio.counting.sources import CountCache
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.open_model import OpenModel, Training
from bpe_studio.gui.state import State
from bpe_studio.gui.wording import counted
from bpe_studio.progress import Progress, Steps
from bpe_studio.project import Project
from bpe_studio.sizes import byte_size, compact
from bpe_studio.training.steps import training_steps


class TrainingRun(QObject):
    changed = Signal()
    """One of the public attributes changed."""
    failed = Signal(str)
    ended = Signal(object)
    """With the last `Progress`, once its model is open."""

    def __init__(self, parent: QObject, state: State) -> None:
        super().__init__(parent)
        self.running = self.paused = False
        self.status = ""
        self.report: Progress | None = None
        self._state = state
        self._name, self._training = "", Training(Project(), None)
        self._original: OpenModel | None = None
        self._started = self._paused_at = 0.0
        self._phase_start = ("", 0.0, 0)
        self._job = Job(self, failed=self._fail)
        state.models_changed.connect(self._forget_status)

    def start(self, name: str, project: Project) -> None:
        self._name, self.report, self.running = name, None, True
        base = self._state.base
        self._training = Training(self._state.located(project), base.name if base else None)
        self._original = base and (base.original or base)
        self._started, self._phase_start = time.perf_counter(), ("", 0.0, 0)
        self._job.follow(
            partial(self._steps, project, self._state.count_cache), self._show, self._end
        )
        self._set_status("Starting…")

    def toggle_pause(self) -> None:
        if not self.running:
            return
        self._set_paused(not self.paused)
        if self.report is not None:
            self._show(self.report)
        else:
            self._set_status("Paused" if self.paused else "Starting…")

    def stop(self) -> None:
        """Answers at once, even if the thread is inside a slow read and ends a little later."""
        if self.running:
            report = self._job.latest
            self._job.cancel()
            self._end(report)

    def forget_counts(self) -> None:
        self._state.count_cache = {}

    def _steps(self, project: Project, cache: CountCache) -> Steps[object]:
        self._started = time.perf_counter()  # The wait for the engine is not part of the run.
        return training_steps(project, cache=cache)

    def _set_paused(self, paused: bool) -> None:
        if paused:
            self._paused_at = time.perf_counter()
        elif self.paused:
            self._started += time.perf_counter() - max(self._paused_at, self._started)
        self.paused = paused
        self._job.set_paused(paused)

    def _seconds(self) -> float:
        return max((self._paused_at if self.paused else time.perf_counter()) - self._started, 0)

    def _show(self, report: Progress) -> None:
        self.report = report
        if report.tokenizer is not None:
            self._state.show_snapshot(report.tokenizer, training=not self.paused)
        if report.phase != self._phase_start[0]:
            self._phase_start = (report.phase, self._seconds(), report.done)
        _, since, done_before = self._phase_start
        rate = (report.done - done_before) / max(self._seconds() - since, 1e-3)
        parts = ["Paused" if self.paused else report.phase.capitalize()]
        if report.phase == "merging":
            parts += [f"{report.done:,} of {report.total:,}", f"{compact(rate)} merges/s"]
        elif report.phase == "counting" and report.total:
            amount = f"{byte_size(report.done)} of {byte_size(report.total)}"
            parts += [amount, f"{byte_size(rate)}/s"]
        self._set_status("  ·  ".join(parts if rate and not self.paused else parts[:2]))

    def _end(self, report: Progress | None) -> None:
        seconds, self.report = self._seconds(), report
        self.running = self.paused = False
        if report is None or report.tokenizer is None:
            self.report = None
            self._state.end_training(None)
            self._set_status("Stopped before the first merge, so there is no new model.")
            return
        tokenizer = report.tokenizer
        name = f"{self._name}-{compact(len(tokenizer))}"
        training = replace(self._training, seconds=seconds, summary=report.summary)
        model = OpenModel(name, tokenizer, saved=False, training=training, original=self._original)
        self._state.end_training(model)
        why = WHY_IT_ENDED[tokenizer.stop_reason or "stopped"]
        self._set_status(f"{counted(len(tokenizer), 'token')} in {seconds:.2f} s. {why}")
        self.ended.emit(report)

    def _fail(self, message: str) -> None:
        self._end(self._job.latest)
        if self.report is None:
            self._set_status("")
        self.failed.emit(message)

    def _forget_status(self) -> None:
        """The status describes the trained model, so it goes when another is shown."""
        trained = self.report.tokenizer if self.report and not self.running else None
        if trained is not None and trained is not self._state.full_tokenizer:
            self.report = None
            self._set_status("")

    def _set_status(self, status: str) -> None:
        self.status = status
        self.changed.emit()
