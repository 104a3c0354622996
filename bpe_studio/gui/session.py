"""The project's file, and the copy that brings the project back at the next launch."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QSettings, QTimer, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from bpe_studio.command_line import command_line
from bpe_studio.errors import BpeError
from bpe_studio.formats.names import PROJECT
from bpe_studio.gui import dialogs, recent
from bpe_studio.gui.corpus.adding import SAMPLE_CORPUS
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.state import State
from bpe_studio.project import Project
from bpe_studio.tokenizer import Tokenizer

_PATH, _MODIFIED = "project/path", "project/modified"
_QUIET_MILLISECONDS = 500


def _read_if_possible(path: Path | None) -> Project | None:
    with suppress(BpeError):
        return Project.read(path) if path else None
    return None


def _write_copy(project: Project, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    project.write(path)


class Session(QObject):
    changed = Signal()
    """`path` or `is_modified` may have."""
    opened = Signal()
    noted = Signal(str)
    failed = Signal(str)

    def __init__(self, window: QWidget, state: State, folder: Path) -> None:
        super().__init__(window)
        self.path: Path | None = None
        self._window, self._state, self._copy = window, state, folder / "last.toml"
        self._as_saved: Project | None = None
        """The window's project when it was last opened or saved."""
        self._on_disk: Project | None = None
        """What the file said then, which leaves out the options that do not apply."""
        self._is_copied = True
        self._reading = Job(self, failed=self.failed.emit, needs_engine=False)
        self._saving = Job(self, failed=self.failed.emit, needs_engine=False)
        self._copying = Job(self, failed=self._warn, needs_engine=False)
        self._has_warned = False
        self._timer = QTimer(self, singleShot=True, interval=_QUIET_MILLISECONDS)
        self._timer.timeout.connect(self._keep_copy)
        state.draft.changed.connect(self._note_change)

    @property
    def is_modified(self) -> bool:
        """Whether replacing the project would lose anything."""
        project = self._state.located(self._state.draft.value)
        return project not in (self._as_saved, Project(), Project(SAMPLE_CORPUS))

    def restore(self) -> None:
        """The project's own file comes first, unless the window had changes that it lacks."""
        settings = QSettings()
        path = Path(name) if (name := str(settings.value(_PATH, ""))) else None
        as_saved = project = _read_if_possible(path)
        if (as_saved is None or settings.value(_MODIFIED, False, bool)) and self._copy.is_file():
            try:
                project = Project.read(self._copy)
            except BpeError as error:
                with suppress(OSError):
                    kept = self._copy.replace(self._copy.with_name("damaged.toml"))
                    self.failed.emit(f"The last project is damaged, and now in {kept}: {error}")
        if project is not None and project != Project(SAMPLE_CORPUS):
            self._take(project, path, as_saved)

    def set_aside(self) -> None:
        """Start afresh without a question. Unsaved changes stay under Open recent."""
        if self.is_modified:
            kept = self._copy.with_name(time.strftime("unsaved-%Y-%m-%d-%H%M%S.toml"))
            try:
                _write_copy(self._for_the_copy(), kept)
            except (BpeError, OSError) as error:
                self._warn(str(error))
            else:
                recent.remember(str(kept))
                self.noted.emit(f"The last project is under File › Open recent, as {kept.name}.")
            for old in sorted(kept.parent.glob("unsaved-*.toml"))[: -recent.MOST_KEPT]:
                old.unlink(missing_ok=True)
        self._take(Project(), None, None)

    def new(self) -> None:
        self._after_asking(partial(self._take, Project(), None, None))

    def ask_to_open(self) -> None:
        for path in dialogs.choose_files(self._window, "Open a project", "Projects (*.toml)")[:1]:
            self.open(path)

    def open(self, path: Path) -> None:
        """The present project stays unless the file can be read."""

        def take(project: Project) -> None:
            recent.remember(str(path))
            self._after_asking(partial(self._take, project, path, project))

        self._reading.run(partial(Project.read, path), take)

    def save(self, then: Callable[[], object] | None = None) -> None:
        def write(path: Path, on_disk: Project | None) -> None:
            question = "The file has changed since it was opened. Replace it?"
            is_safe = on_disk == self._on_disk or not path.exists()
            if is_safe or dialogs.ask(
                self._window, question, path.name, ["Replace"], default=False
            ):
                self._write(path, then)

        if self.path is None:
            self.save_as(then)
        else:
            self._saving.run_next(partial(_read_if_possible, self.path), partial(write, self.path))

    def save_as(self, then: Callable[[], object] | None = None) -> None:
        name = self.path.name if self.path else PROJECT
        if path := dialogs.choose_save_path(self._window, "Save the project", name):
            self._write(path if path.suffix else path.with_suffix(".toml"), then)

    def copy_command(self) -> None:
        try:
            QGuiApplication.clipboard().setText(command_line(self._state.shareable_project()))
        except BpeError as error:
            self.failed.emit(str(error))
        else:
            self._state.announced.emit("Copied the command that trains this project.")

    def end(self) -> None:
        """The window is closing, and all jobs have ended."""
        self._timer.stop()
        if not self._is_copied:
            with suppress(BpeError, OSError):
                _write_copy(self._for_the_copy(), self._copy)
                self._note_copy(None)

    def _after_asking(self, replace_project: Callable[[], object]) -> None:
        answer: str | None = "Discard"
        if self.is_modified:
            question, detail = "Save this project first?", "Your open models stay in any case."
            answer = dialogs.ask(self._window, question, detail, ["Save", "Discard"])
        if answer == "Save":
            self.save(replace_project)
        elif answer == "Discard":
            replace_project()

    def _take(self, project: Project, path: Path | None, as_saved: Project | None) -> None:
        self.path, self._as_saved, self._on_disk = path, as_saved, as_saved
        self._state.draft.set(project)
        self._state.select_source(0)
        self._note_change()
        self.opened.emit()

    def _write(self, path: Path, then: Callable[[], object] | None) -> None:
        draft = self._state.located(self._state.draft.value)

        def done(written: Project) -> None:
            self.path, self._as_saved, self._on_disk = path, draft, written
            self._note_change()
            recent.remember(str(path))
            self._state.announced.emit(f"Saved {path.name}.")
            if then:
                then()

        def write(project: Project) -> Project:
            project.write(path)
            return Project.read(path)

        try:
            self._saving.run_next(partial(write, self._state.shareable_project()), done)
        except BpeError as error:
            self.failed.emit(str(error))

    def _for_the_copy(self) -> Project:
        """A base that was never exported will not be there at the next launch."""
        project = self._state.located(self._state.draft.value)
        return replace(project, base=None) if isinstance(project.base, Tokenizer) else project

    def _note_change(self) -> None:
        self._is_copied = False
        self._timer.start()
        self.changed.emit()

    def _keep_copy(self) -> None:
        self._copying.run_next(
            partial(_write_copy, self._for_the_copy(), self._copy), self._note_copy
        )

    def _note_copy(self, _: None) -> None:
        self._is_copied = not (self._timer.isActive() or self._copying.busy)
        QSettings().setValue(_PATH, str(self.path or ""))
        QSettings().setValue(_MODIFIED, self.is_modified)

    def _warn(self, message: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            self.failed.emit(f"The next launch will not find this project: {message}")
