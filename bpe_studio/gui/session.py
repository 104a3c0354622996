"""The project's file: opening and saving it, and asking before unsaved changes are lost."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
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


def read_if_possible(path: Path | None) -> Project | None:
    with suppress(BpeError):
        return Project.read(path) if path else None
    return None


class Session(QObject):
    changed = Signal()
    """The project, `path` or `is_modified` may have changed."""
    opened = Signal()
    failed = Signal(str)

    def __init__(self, window: QWidget, state: State) -> None:
        super().__init__(window)
        self.path: Path | None = None
        self._window, self._state = window, state
        self._as_saved: Project | None = None
        """The window's project when it was last opened or saved."""
        self._on_disk: Project | None = None
        """What the file said then, which leaves out the options that do not apply."""
        self._reading = Job(self, failed=self.failed.emit, needs_engine=False)
        self._saving = Job(self, failed=self.failed.emit, needs_engine=False)
        state.project_changed.connect(self.changed)

    @property
    def is_modified(self) -> bool:
        """Whether replacing the project would lose anything."""
        project = self._state.located(self._state.draft.value)
        return project not in (self._as_saved, Project(), Project(SAMPLE_CORPUS))

    def new(self) -> None:
        self._after_asking(partial(self.take, Project()))

    def ask_to_open(self) -> None:
        if path := dialogs.choose_file(self._window, "Open a project", "Projects (*.toml)"):
            self.open(path)

    def open(self, path: Path) -> None:
        """The present project stays unless the file can be read."""

        def take(project: Project) -> None:
            recent.remember(str(path))
            self._after_asking(partial(self.take, project, path, project))

        self._reading.run(partial(Project.read, path), take)

    def save(self, then: Callable[[], object] | None = None) -> None:
        def write(path: Path, on_disk: Project | None) -> None:
            question = "The file has changed since it was opened. Replace it?"
            is_safe = on_disk == self._on_disk or not path.exists()
            if is_safe or dialogs.may_replace(self._window, question, path.name):
                self._write(path, then)

        if self.path is None:
            self.save_as(then)
        else:
            self._saving.run_next(partial(read_if_possible, self.path), partial(write, self.path))

    def save_as(self, then: Callable[[], object] | None = None) -> None:
        name = self.path.name if self.path else PROJECT
        if path := dialogs.choose_save_path(self._window, "Save the project", name):
            self._write(path, then)

    def copy_command(self) -> None:
        try:
            QGuiApplication.clipboard().setText(command_line(self._state.shareable_project()))
        except BpeError as error:
            self.failed.emit(str(error))
        else:
            self._state.announced.emit("Copied the command that trains this project.")

    def _after_asking(self, replace_project: Callable[[], object]) -> None:
        answer: str | None = "Discard"
        if self.is_modified:
            question, detail = "Save this project first?", "Your open models stay in any case."
            answer = dialogs.ask(self._window, question, detail, ["Save", "Discard"])
        if answer == "Save":
            self.save(replace_project)
        elif answer == "Discard":
            replace_project()

    def take(
        self, project: Project, path: Path | None = None, as_saved: Project | None = None
    ) -> None:
        """Replace the project without asking. `as_saved` is what the file at `path` says."""
        self.path, self._as_saved, self._on_disk = path, as_saved, as_saved
        self._state.draft.set(project)
        self._state.select_source(0)
        self.changed.emit()
        self.opened.emit()

    def _write(self, path: Path, then: Callable[[], object] | None) -> None:
        draft = self._state.located(self._state.draft.value)

        def done(written: Project) -> None:
            self.path, self._as_saved, self._on_disk = path, draft, written
            self.changed.emit()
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
