"""The corpora that Evaluate and Health read, and the controls that run over them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMenu, QProgressBar, QWidget

from bpe_studio.analysis.inputs import open_held_out, open_text
from bpe_studio.corpus import Corpus
from bpe_studio.gui import dialogs
from bpe_studio.gui.binding import Bound
from bpe_studio.gui.corpus.reading import ReadingForm
from bpe_studio.gui.jobs import Job, stop_check
from bpe_studio.gui.state import State
from bpe_studio.gui.study.parts import menu_text
from bpe_studio.gui.widgets import (
    PADDING,
    ElidedLabel,
    MenuButton,
    Notice,
    OnDemand,
    accept_files,
    button,
    column,
    named,
    row,
)
from bpe_studio.gui.wording import counted
from bpe_studio.progress import Progress
from bpe_studio.source import Source

_BAR_STEPS = 1000


class Text(NamedTuple):
    """Something to measure models on."""

    name: str
    source: Source
    hold_out: float | None = None
    """If set, only that part of the source is meant."""


def open_texts(texts: Sequence[Text]) -> list[Corpus]:
    return [
        open_held_out(source, hold_out, stop_check())
        if hold_out
        else open_text(source, stop_check())
        for _, source, hold_out in texts
    ]


def _short_names(sources: Sequence[Source]) -> list[str]:
    """Each source's title, with as much of its folder as tells all of them apart."""
    places = [source.path.parent.parts if source.path else () for source in sources]
    for depth in range(max(map(len, places), default=0) + 1):
        names = [
            str(Path(*place[max(len(place) - depth, 0) :], source.title))
            for place, source in zip(places, sources, strict=True)
        ]
        if len(set(names)) == len(names):
            return names
    return [f"{source.title} ({number})" for number, source in enumerate(sources, 1)]


class CorpusTab(OnDemand):
    """A tab with a job over the held-out corpora, which can also be dropped on it."""

    def __init__(self, state: State, name: str, verb: str, start: Callable[[], None]) -> None:
        super().__init__()
        self._state = state
        self._extra = state.extra_sources
        self._notice = Notice(f"{name} message")
        self._status = named(ElidedLabel("muted"), f"{name} status")
        self._job = Job(self, failed=self._fail)
        self._sources = MenuButton(f"{name} corpora", self._list_sources)
        self._start = button(verb, start, "primary")
        self._stop = named(button("Stop", self._job.stop), f"Stop {name.lower()}")
        self._bar = QProgressBar(maximum=_BAR_STEPS, textVisible=False)
        policy = self._bar.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self._bar.setSizePolicy(policy)
        self._job.busy_changed.connect(self._show_busy)
        self._job.busy_changed.connect(self.invalidate)
        self._extra.changed.connect(self.invalidate)
        state.draft.changed.connect(self.invalidate)
        self.setAcceptDrops(True)

    @property
    def texts(self) -> list[Text]:
        """The project's held-out text, and then what was added here."""
        hold_out, extra = self._state.draft.value.hold_out, self._extra.value
        held = self._state.sources if hold_out else ()
        parts = [hold_out] * len(held) + [None] * len(extra)
        # Shares and weights are left out, since they do not change the text.
        sources = [replace(source.reading, name=source.name) for source in (*held, *extra)]
        return list(map(Text, _short_names(sources), sources, parts))

    def _lay_out(self, pickers: Sequence[QWidget], export: QWidget, body: QWidget) -> None:
        header = row(*pickers, self._start, self._stop, self._status, export)
        self.setLayout(
            column(header, self._bar, self._notice, (body, 1), spacing=3, margin=PADDING)
        )
        self._show_busy(False)

    def _show_progress(self, report: Progress) -> None:
        self._bar.setValue(report.done * _BAR_STEPS // max(report.total, 1))

    def _fail(self, message: str) -> None:
        self._status.clear()
        self._notice.show_error(message)

    def _show_busy(self, busy: bool) -> None:
        had_focus = (self._start if busy else self._stop).hasFocus()
        self._bar.setValue(0)
        self._bar.setVisible(busy)
        self._stop.setVisible(busy)
        self._start.setVisible(not busy)
        if had_focus:
            (self._stop if busy else self._start).setFocus()

    def refresh(self) -> None:
        texts = self.texts
        noun = "held-out source" if all(text.hold_out for text in texts) else "source"
        self._sources.setText(counted(len(texts), noun) if texts else "Add text")

    def _list_sources(self, menu: QMenu) -> None:
        menu.addAction("Add files…", self._add_files)
        menu.addAction("Add folder…", self._add_folder)
        training = menu.addAction("Add the training corpus", self._add_training_corpus)
        training.setEnabled(bool(self._state.sources))
        if sources := self._extra.value:
            menu.addSeparator()
            for source, name in zip(sources, _short_names(sources), strict=True):
                choices = menu.addMenu(menu_text(name))
                menu.aboutToShow.connect(choices.deleteLater)
                choices.addAction("Format, field and encoding…", partial(self._ask_reading, source))
                choices.addAction("Remove", partial(self._remove, source))
            menu.addAction("Remove all", partial(self._extra.set, ()))

    def _add(self, sources: Iterable[Source]) -> None:
        self._extra.set(tuple(dict.fromkeys([*self._extra.value, *sources])))

    def _add_files(self) -> None:
        self._add(map(Source, dialogs.choose_files(self, "Add text to measure on")))

    def _add_folder(self) -> None:
        if folder := dialogs.choose_folder(self, "Add a folder to measure on"):
            self._add([Source(folder)])

    def _add_training_corpus(self) -> None:
        self._add(self._state.sources)

    def _ask_reading(self, source: Source) -> None:
        edited = Bound(self, source)
        form = ReadingForm(edited)
        if dialogs.Question(self, "Reading", source.title, "OK", form).is_accepted():
            self._extra.set(tuple(edited.value if s is source else s for s in self._extra.value))

    def _remove(self, source: Source) -> None:
        self._extra.set(tuple(one for one in self._extra.value if one is not source))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        accept_files(event)

    def dropEvent(self, event: QDropEvent) -> None:
        self._add(map(Source, accept_files(event)))
