"""The Train panel."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication, QProgressBar, QScrollArea, QSizePolicy, QWidget

from bpe_studio.display import token_text
from bpe_studio.errors import BpeError
from bpe_studio.gui import dialogs
from bpe_studio.gui.state import State
from bpe_studio.gui.tables import paint_chips, shortened
from bpe_studio.gui.theme import RESOURCES
from bpe_studio.gui.train.plots import TrainingPlots, step_token
from bpe_studio.gui.train.run import TrainingRun
from bpe_studio.gui.train.settings import TrainingSettings
from bpe_studio.gui.train.source_details import SourceDetails
from bpe_studio.gui.train.source_list import SourceList
from bpe_studio.gui.widgets import Card, Notice, button, column, holder, label, named, row
from bpe_studio.source import Source

if TYPE_CHECKING:
    from bpe_studio.progress import Progress

SAMPLE_CORPUS = RESOURCES / "sample.txt"
SAMPLE_TEXT = (
    "The tokenizer learns which letters belong together.\n"
    "Токенизатор читает текст. 猫が窓のそばで寝ている。 किताब كتاب 🦊\n"
    "def count(words): return len(words) + 2048"
)
_LATEST_SHOWN = 8
_PROGRESS_STEPS = 1000
_LAYOUT_MILLISECONDS = 30
"""Scrolling waits until the layout has made room."""


class _LatestMerges(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._tokens: list[str] = []
        self.setAccessibleName("Latest merges")
        self.setFixedHeight(self.fontMetrics().height() + 2)

    def set_tokens(self, tokens: list[str]) -> None:
        self._tokens = tokens
        self.setAccessibleDescription(" ".join(tokens))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_chips(painter, self.rect(), self._tokens, cut=False)


class _SnugScroll(QScrollArea):
    """As tall as its content, and scrolls only when there is no room for that."""

    def __init__(self, content: QWidget) -> None:
        super().__init__(widgetResizable=True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._content = content
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.setWidget(content)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._reveal)

    def _reveal(self, _: QWidget | None, focused: QWidget | None) -> None:
        """Qt follows the Tab key within the area, but not into it."""
        if focused and self._content.isAncestorOf(focused) and focused.visibleRegion().isEmpty():
            self.ensureWidgetVisible(focused)

    def sizeHint(self) -> QSize:
        wrapped = self._content.heightForWidth(self.viewport().width())
        return QSize(0, wrapped if wrapped > 0 else self._content.sizeHint().height())

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self.updateGeometry()
        return super().eventFilter(watched, event)


class TrainPanel(Card):
    corpora_chosen = Signal(object)
    """Paths from this panel's own dialogs."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.run = TrainingRun(self, state)
        self.sources = SourceList(state)
        self._remove = button("Remove", self.sources.remove_selected, "quiet")
        self._sample = button("Try the sample", self.train_sample, "quiet")
        self._details = SourceDetails(self.sources)
        self._settings = TrainingSettings(state)
        self._train = button("Train", self.train, "primary")
        self._pause = button("Pause", self.run.toggle_pause)
        self._stop = button("Stop", self.run.stop)
        self._progress = named(QProgressBar(maximum=_PROGRESS_STEPS), "Training progress")
        self._status = named(label("", "muted", wrap=True), "Training status")
        self._latest = _LatestMerges()
        self._latest_row = holder(row(label("Latest", "muted"), self._latest))
        self._notice = Notice("Training message")
        self._lay_out()

        self._settings.more.toggled.connect(self._bring_up_settings)
        self.run.changed.connect(self._refresh)
        self.run.failed.connect(self._show_failure)
        self.run.ended.connect(self._show_what_was_read)
        self.sources.look_changed.connect(self._preview_split)
        state.sources_changed.connect(self._follow_sources)
        state.tokenizer_changed.connect(self._show_latest)
        self._refresh()
        self._show_latest()

    def _lay_out(self) -> None:
        adding = row(
            button("Add files…", self.add_files),
            button("Add folder…", self.add_folder),
            None,
            self._remove,
            spacing=6,
        )
        setup = column(self.sources, adding, self._details, self._settings, spacing=6)
        setup.setContentsMargins(12, 0, 12, 0)
        self._setup = holder(setup)
        buttons = row(self._train, self._pause, self._stop, spacing=6)
        buttons.setStretch(0, 1)
        self._latest.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        plots = TrainingPlots(self._state)
        results = column(
            buttons, self._progress, self._notice, self._status, self._latest_row, plots, spacing=6
        )
        results.setStretchFactor(plots, 1)
        results.setContentsMargins(12, 0, 12, 8)
        header = row(label("Train", "heading"), None, self._sample)
        header.setContentsMargins(12, 8, 8, 0)
        self._scroll = _SnugScroll(self._setup)
        layout = column(header, self._scroll, results, spacing=6)
        layout.setStretchFactor(results, 1)
        self.setLayout(layout)
        self.setMinimumWidth(max(self._setup.minimumSizeHint().width(), 320))

    def add_files(self) -> None:
        self.corpora_chosen.emit(dialogs.choose_files(self, "Add corpus files"))

    def add_folder(self) -> None:
        if folder := dialogs.choose_folder(self, "Add a corpus folder"):
            self.corpora_chosen.emit([folder])

    def train_sample(self) -> None:
        if not self.run.running and not self._state.sources:
            self._state.set_sources([Source(SAMPLE_CORPUS)])
            self._state.set_text(self._state.text or SAMPLE_TEXT)
            self.train()

    def train(self) -> None:
        if self.run.running:
            return
        self._notice.dismiss()
        sources, base = self._state.sources, self._settings.base
        try:
            if not sources:
                raise BpeError("Add a file or a folder to train on, or try the sample.")
            name = base.name if base else sources[0].path.name.lstrip(".").split(".")[0]
            self.run.start(name or "model", self._settings.options())
        except BpeError as error:
            self._notice.show_error(str(error))

    def _bring_up_settings(self, unfolded: bool) -> None:
        if unfolded:
            QTimer.singleShot(_LAYOUT_MILLISECONDS, self, self._scroll_to_settings)
        else:
            self._scroll.verticalScrollBar().setValue(0)

    def _scroll_to_settings(self) -> None:
        self._scroll.verticalScrollBar().setValue(self._settings.y())

    def _follow_sources(self) -> None:
        self._notice.dismiss()
        self._details.forget_skipped()
        if not self._state.sources:
            self.run.forget_counts()  # They can take gigabytes.
        self._refresh()

    def _preview_split(self) -> None:
        look = self.sources.look
        self._settings.set_sample(look.text if look and not look.is_counts else "")

    def _show_failure(self, message: str) -> None:
        self._notice.show_error(message)
        if self.sources.select_by_problem(message):
            options = self._details.offer_options()
            scroll = partial(self._scroll.ensureWidgetVisible, options, 0, 20)
            QTimer.singleShot(_LAYOUT_MILLISECONDS, self, scroll)

    def _show_what_was_read(self, report: Progress) -> None:
        self.sources.look_again()
        self._details.show_skipped(report.skipped)

    def _refresh(self) -> None:
        run, has_sources = self.run, bool(self._state.sources)
        focused = next((b for b in (self._train, self._pause, self._stop) if b.hasFocus()), None)
        for control, enabled in (
            (self._train, not run.running),
            (self._pause, run.running),
            (self._stop, run.running),
        ):
            control.setEnabled(enabled)
        if focused is not None and not focused.isEnabled():
            (self._pause if run.running else self._train).setFocus()
        self._pause.setText("Resume" if run.paused else "Pause")
        self._remove.setVisible(has_sources)
        self._sample.setVisible(not has_sources and not run.running)
        self._status.setText(run.status)
        self._status.setVisible(bool(run.status))
        report = run.report
        share = report.done / report.total if report and report.total else 0
        self._progress.setUpdatesEnabled(False)  # Or it repaints the whole window then and there.
        self._progress.setValue(int(_PROGRESS_STEPS * (1 if report and report.finished else share)))
        self._progress.setUpdatesEnabled(True)

    def _show_latest(self) -> None:
        tokenizer, tokens = self._state.tokenizer, []
        if tokenizer is not None:
            model = tokenizer.model
            steps = len(model.merges) if model.recipe.has_merges else len(model.learned_ids)
            latest = range(steps - 1, max(steps - _LATEST_SHOWN, 0) - 1, -1)
            tokens = [shortened(token_text(model, step_token(model, step))) for step in latest]
        self._latest.set_tokens(tokens)
        self._latest_row.setVisible(bool(tokens))
