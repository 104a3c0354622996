"""The corpora that Evaluate and Health read, and the controls that run over them."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QHBoxLayout, QMenu, QProgressBar, QWidget

from bpe_studio.corpus import Corpus
from bpe_studio.gui import dialogs
from bpe_studio.gui.jobs import Job, stop_check
from bpe_studio.gui.state import State
from bpe_studio.gui.study.parts import MenuButton, Tab, menu_text
from bpe_studio.gui.study.reading_dialog import ask_how_to_read
from bpe_studio.gui.train.source_details import skipped_summary
from bpe_studio.gui.widgets import ElidedLabel, Notice, accept_files, button, column, named, row
from bpe_studio.gui.wording import counted
from bpe_studio.progress import Progress, Skipped
from bpe_studio.source import Source

_BAR_STEPS = 1000


class HeldOut(QObject):
    """Kept apart from the Train list: a model is best judged on text that it has not seen."""

    changed = Signal()

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.sources: tuple[Source, ...] = ()

    def set_sources(self, sources: Iterable[Source]) -> None:
        self.sources = tuple({source.path: source for source in sources}.values())
        self.changed.emit()

    def add(self, paths: Iterable[Path]) -> None:
        listed = {source.path for source in self.sources}
        added = [Source(path.absolute()) for path in paths if path.absolute() not in listed]
        self.set_sources([*self.sources, *added])


def open_sources(sources: Sequence[Source]) -> list[Corpus]:
    from bpe_studio.analysis.inputs import open_text

    return [open_text(source, stop_check()) for source in sources]


def short_names(paths: Sequence[Path]) -> list[str]:
    """Each path's last parts: as few as tell all of them apart."""
    for depth in range(1, max((len(path.parts) for path in paths), default=0)):
        names = [str(Path(*path.parts[-depth:])) for path in paths]
        if len(set(names)) == len(set(paths)):
            return names
    return [str(path) for path in paths]


def skipped_note(skipped: Skipped) -> str:
    summary = skipped_summary(skipped)
    return f" {summary}." if summary else ""


class CorpusTab(Tab):
    """A tab with a job over the held-out corpora, which can also be dropped on it."""

    def __init__(
        self, state: State, held_out: HeldOut, name: str, verb: str, start: Callable[[], None]
    ) -> None:
        super().__init__(state)
        self._held_out = held_out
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
        held_out.changed.connect(self._show_sources)
        self.setAcceptDrops(True)

    def _lay_out(self, pickers: Sequence[QWidget], export: QWidget, body: QWidget) -> None:
        header: QHBoxLayout = row(*pickers, self._start, self._stop, self._status, export)
        header.setStretchFactor(self._status, 1)
        layout = column(header, self._bar, self._notice, body, spacing=3)
        layout.setContentsMargins(12, 8, 12, 6)
        layout.setStretchFactor(body, 1)
        self.setLayout(layout)
        self._show_busy(False)
        self._show_sources()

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

    def _show_sources(self) -> None:
        sources = self._held_out.sources
        self._sources.setText(counted(len(sources), "source") if sources else "Add text")
        self.invalidate()

    def _list_sources(self, menu: QMenu) -> None:
        menu.addAction("Add files…", self._add_files)
        menu.addAction("Add folder…", self._add_folder)
        training = menu.addAction("Add the training corpus", self._add_training_corpus)
        training.setEnabled(bool(self._state.sources))
        if sources := self._held_out.sources:
            menu.addSeparator()
            for index, name in enumerate(short_names([source.path for source in sources])):
                choices = menu.addMenu(menu_text(name))
                menu.aboutToShow.connect(choices.deleteLater)
                choices.addAction("Format, field and encoding…", self._ask_reading).setData(index)
                choices.addAction("Remove", self._remove).setData(index)
            menu.addAction("Remove all", self._remove_all)

    def _add_files(self) -> None:
        self._held_out.add(dialogs.choose_files(self, "Add text to measure on"))

    def _add_folder(self) -> None:
        if folder := dialogs.choose_folder(self, "Add a folder to measure on"):
            self._held_out.add([folder])

    def _add_training_corpus(self) -> None:
        self._held_out.set_sources([*self._held_out.sources, *self._state.sources])

    def _chosen_source(self) -> Source:
        action = self.sender()
        assert isinstance(action, QAction)
        return self._held_out.sources[int(action.data())]

    def _ask_reading(self) -> None:
        source = self._chosen_source()
        if changed := ask_how_to_read(self, source):
            self._held_out.set_sources([*self._held_out.sources, changed])

    def _remove(self) -> None:
        source = self._chosen_source()
        self._held_out.set_sources(one for one in self._held_out.sources if one is not source)

    def _remove_all(self) -> None:
        self._held_out.set_sources(())

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        accept_files(event)

    def dropEvent(self, event: QDropEvent) -> None:
        self._held_out.add(map(Path, accept_files(event)))
