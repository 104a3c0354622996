"""The Train panel."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from bpe_studio.display import token_text
from bpe_studio.gui.chips import paint_chips
from bpe_studio.gui.corpus import adding
from bpe_studio.gui.corpus.looks import Looks
from bpe_studio.gui.corpus.source_list import SourceList
from bpe_studio.gui.layouts import PADDING, Card, column, holder, row, scrolling
from bpe_studio.gui.messages import Notice
from bpe_studio.gui.state import State
from bpe_studio.gui.train.basics import BasicSettings
from bpe_studio.gui.train.plots import TrainingPlots
from bpe_studio.gui.train.run import TrainingRun
from bpe_studio.gui.widgets import ProgressBar, button, label, named
from bpe_studio.gui.wording import shortened, stem
from bpe_studio.source import Source

SAMPLE_TEXT = (
    "The tokenizer learns which letters belong together.\n"
    "Токенизатор читает текст. 猫が窓のそばで寝ている。 किताब كتاب 🦊\n"
    "def count(words): return len(words) + 2048"
)
_LATEST_SHOWN = 8
_ROOM_FOR_RESULTS = 130, 240
"""The height that the sources leave free, without a model and with one."""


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


class TrainPanel(Card):
    corpus_wanted = Signal()
    """The user asks for the Corpus page."""

    def __init__(self, state: State, looks: Looks) -> None:
        super().__init__()
        self._state, self._looks = state, looks
        self.project_name = ""
        """What to call new models, in place of the first source's name."""
        self.run = TrainingRun(self, state)
        self.settings = BasicSettings(state, looks)
        self._sources = SourceList(state, looks)
        self._remove = button("Remove", state.remove_source, "quiet")
        self._mend = button("Show what needs attention", self._show_problem, "quiet")
        self._sample = button("Try the sample", self.train_sample, "quiet")
        self._train = button("Train", self.train, "primary")
        self._pause = button("Pause", self.run.toggle_pause)
        self._stop = button("Stop", self.run.stop)
        self._progress = ProgressBar("Training progress")
        self._status = named(label("", "muted", wrap=True), "Training status")
        self._latest = _LatestMerges()
        self._latest_row = holder(row(label("Latest", "muted"), (self._latest, 1)))
        self._notice = Notice("Training message")
        self._lay_out()

        self._sources.activated.connect(self.corpus_wanted)
        self.run.changed.connect(self._refresh)
        self.run.failed.connect(self._notice.show_error)
        self.run.ended.connect(lambda report: looks.look_again(report.skipped))
        looks.changed.connect(self._refresh)
        state.sources_changed.connect(self._follow_sources)
        state.tokenizer_changed.connect(self._show_latest)
        self._refresh()
        self._show_latest()

    def _lay_out(self) -> None:
        header = row(label("Train", "heading"), None, self._sample, self._mend)
        header.addStrut(self._sample.sizeHint().height())
        buttons = row((self._train, 1), self._pause, self._stop, spacing=6)
        results = self._notice, self._status, self._latest_row, (TrainingPlots(self._state), 1)
        self._results = scrolling(column(*results, spacing=6))
        setup = (
            header,
            self._sources,
            row(*adding.buttons(self, self._state), None, self._remove, spacing=6),
            self.settings,
        )
        running = buttons, self._progress, (self._results, 1)
        self.setLayout(column(*setup, *running, spacing=6, margin=PADDING))
        self.setMinimumWidth(320)

    def train_sample(self) -> None:
        if not self.run.running and not self._state.sources:
            self._state.draft.edit(sources=[Source(adding.SAMPLE_CORPUS)])
            self._state.set_text(self._state.text or SAMPLE_TEXT)
            self.train()

    def train(self) -> None:
        if self.run.running:
            return
        self._notice.dismiss()
        sources, base = self._state.sources, self._state.base
        if not sources:
            self._notice.show_error("Add a file or a folder to train on, or try the sample.")
            return
        name = base.name if base else self.project_name or stem(sources[0].title)
        self.run.start(name or "model", self._state.project)

    def _follow_sources(self) -> None:
        self._notice.dismiss()
        if not self._state.sources:
            self.run.forget_counts()  # They can take gigabytes.

    def _rows_with_problems(self) -> list[int]:
        return [row for row, one in enumerate(self._state.sources) if self._looks.of(one).problem]

    def _show_problem(self) -> None:
        self._state.select_source(self._rows_with_problems()[0])
        self.corpus_wanted.emit()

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
        self._mend.setVisible(bool(self._rows_with_problems()))
        self._sample.setVisible(not has_sources and not run.running)
        self._status.setText(run.status)
        self._status.setVisible(bool(run.status))
        self._progress.show_report(run.report)

    def _show_latest(self) -> None:
        """They follow a run or the slider, and say nothing about a whole published model."""
        tokenizer, tokens = self._state.tokenizer, []
        if tokenizer and (tokenizer.model.history or tokenizer is not self._state.full_tokenizer):
            latest = tokenizer.model.steps[: -_LATEST_SHOWN - 1 : -1].tolist()
            tokens = [shortened(token_text(tokenizer.model, token)) for token in latest]
        self._latest.set_tokens(tokens)
        self._latest_row.setVisible(bool(tokens))
        self._results.setMinimumHeight(_ROOM_FOR_RESULTS[tokenizer is not None])
