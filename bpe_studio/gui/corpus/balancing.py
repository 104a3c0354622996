"""One run of Balance: its rounds as they come, and the shares that it ends with."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from bpe_studio.balancing import Balance, BalanceReport, Round, advice, balancing_steps
from bpe_studio.counting.sources import CountCache
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.state import State
from bpe_studio.progress import Progress
from bpe_studio.project import Project
from bpe_studio.sizes import byte_size


class Balancer(QObject):
    changed = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject, state: State) -> None:
        super().__init__(parent)
        self.running = False
        self.status = ""
        self.costs: dict[int, float] = {}
        """By source's row: its parallel text's tokens, relative to the cheapest language's."""
        self.short_of_text: set[int] = set()
        self.scale = 1.0
        """The highest cost that this run has shown, so that the bars visibly level out."""
        self._state, self._project = state, Project()
        self._cache: CountCache = {}
        self._found: Balance | None = None
        self._job = Job(self, failed=self._fail)
        state.project_changed.connect(self._follow_project)

    def start(self) -> None:
        self._reset()
        self.running, self.status, self._project = True, "Starting…", self._state.project
        self._cache = dict(self._state.count_cache)  # A training run may be using the original.
        steps = partial(balancing_steps, self._project, cache=self._cache, with_before=True)
        self._job.follow(steps, self._show, self._end)
        self.changed.emit()

    def stop(self) -> None:
        report = self._job.latest
        self._job.cancel()
        self._end(report)

    def _show(self, report: Progress) -> None:
        if isinstance(report, BalanceReport):
            self.status = f"Round {min(report.done + 1, report.total)} of at most {report.total}…"
            if report.balance:
                self._found = report.balance
                self._show_costs(report.balance, report.balance.rounds[-1])
        elif report.total:
            self.status = f"Counting {byte_size(report.done)} of {byte_size(report.total)}…"
        self.changed.emit()

    def _show_costs(self, found: Balance, shown: Round) -> None:
        cheapest, languages = min(shown.costs.values()), dict(enumerate(found.languages))
        self.costs = {row: shown.costs[name] / cheapest for row, name in languages.items() if name}
        self.short_of_text = {row for row in languages if languages[row] in found.short_of_text}
        self.scale = max(self.scale, *self.costs.values())

    def _end(self, report: Progress | None) -> None:
        if report is not None:
            self._show(report)
        found, self.running = self._found, False
        if found is None:
            self.status = "Stopped before the first round, so the shares are as they were."
        else:
            self.status = ""  # So that `_follow_project` ignores the edit below.
            self._state.count_cache = self._cache
            self._state.draft.edit(sources=found.sources)
            self._project = self._state.project
            self._show_costs(found, found.best)
            before = f", and took {found.before.dearest:,} before" if found.before else ""
            self.status = f"The dearest language takes {found.best.dearest:,} tokens{before}."
            self.status = f"{self.status} {advice(found) or ''}".strip()
        self.changed.emit()

    def _follow_project(self) -> None:
        """The costs hold only for the project that was balanced."""
        if self.status and self._state.project != self._project:
            was_running = self.running
            self._reset()
            if was_running:
                self.failed.emit("Balancing was stopped, because the project changed.")
            self.changed.emit()

    def _fail(self, message: str) -> None:
        self._reset()
        self.failed.emit(message)
        self.changed.emit()

    def _reset(self) -> None:
        self._job.cancel()
        self.running, self.status, self.scale = False, "", 1.0
        self.costs, self.short_of_text, self._found = {}, set(), None
