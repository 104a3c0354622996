"""The copies that bring the project, and the texts added to Decide, back at the next launch.

Only the first of several open windows writes them. The others keep their unsaved project under
Open recent, so that no window overwrites another's work.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QSettings, QTimer, Signal

from bpe_studio.errors import BpeError
from bpe_studio.gui import recent
from bpe_studio.gui.corpus.adding import SAMPLE_CORPUS
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.recovery import lock_for
from bpe_studio.gui.session import Session, read_if_possible
from bpe_studio.gui.state import State
from bpe_studio.project import Project
from bpe_studio.tokenizer import Tokenizer

_PATH, _MODIFIED = "project/path", "project/modified"
_QUIET_MILLISECONDS = 500


def _write(project: Project, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    project.write(path)


class _Copy(QObject):
    """A project file that is written a moment after each change, and when the window closes."""

    written = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject, path: Path, content: Callable[[], Project]) -> None:
        super().__init__(parent)
        self._path, self._content = path, content
        self._is_behind = False
        self._job = Job(self, failed=self.failed.emit, needs_engine=False)
        self._timer = QTimer(self, singleShot=True, interval=_QUIET_MILLISECONDS)
        self._timer.timeout.connect(self._start_writing)

    def note_change(self) -> None:
        self._is_behind = True
        self._timer.start()

    def end(self) -> None:
        self._timer.stop()
        if self._is_behind:
            with suppress(BpeError, OSError):
                _write(self._content(), self._path)
                self.written.emit()

    def _start_writing(self) -> None:
        self._job.run_next(partial(_write, self._content(), self._path), self._finish)

    def _finish(self, _: None) -> None:
        self._is_behind = self._timer.isActive() or self._job.busy
        self.written.emit()


class NextLaunch(QObject):
    noted = Signal(str)
    failed = Signal(str)

    def __init__(self, parent: QObject, state: State, session: Session, folder: Path) -> None:
        super().__init__(parent)
        self._state, self._session, self._folder = state, session, folder
        self._last, self._texts = folder / "last.toml", folder / "texts.toml"
        self._lock = lock_for(folder)
        self._copies: list[_Copy] = []
        self._noted: tuple[str, bool] | None = None
        self._has_warned = False

    def start(self) -> None:
        with suppress(OSError):  # The first copy that fails will tell.
            self._folder.mkdir(parents=True, exist_ok=True)
        self._lock.tryLock(0)
        self._restore()
        session, texts = self._session, self._state.extra_sources
        if self._lock.error() == self._lock.LockError.LockFailedError:
            path = self._unsaved_path(f"-window-{os.getpid()}")
            project = self._add_copy(path, self._project)
            project.written.connect(partial(self._offer_if_unsaved, path))
            self._state.draft.changed.connect(project.note_change)
        else:
            project = self._add_copy(self._last, self._project)
            project.written.connect(self._note_project_file)
            added = self._add_copy(self._texts, lambda: Project(texts.value))
            texts.changed.connect(added.note_change)
            session.changed.connect(project.note_change)

    def start_afresh(self) -> None:
        """A new project, without a question. Unsaved changes stay under Open recent."""
        if self._session.is_modified:
            kept = self._unsaved_path()
            try:
                _write(self._project(), kept)
            except (BpeError, OSError) as error:
                self._warn(str(error))
            else:
                recent.remember(str(kept))
                self.noted.emit(f"The last project is under File › Open recent, as {kept.name}.")
            for old in sorted(self._folder.glob("unsaved-*.toml"))[: -recent.MOST_KEPT]:
                old.unlink(missing_ok=True)
        self._session.take(Project())

    def end(self) -> None:
        """The window is closing, and all jobs have ended."""
        for copy in self._copies:
            copy.end()
        self._lock.unlock()

    def _add_copy(self, path: Path, content: Callable[[], Project]) -> _Copy:
        self._copies.append(copy := _Copy(self, path, content))
        copy.failed.connect(self._warn)
        return copy

    def _restore(self) -> None:
        """The project's own file comes first, unless the window had changes that it lacks."""
        settings = QSettings()
        path = Path(name) if (name := str(settings.value(_PATH, ""))) else None
        as_saved = project = read_if_possible(path)
        if (as_saved is None or settings.value(_MODIFIED, False, bool)) and self._last.is_file():
            try:
                project = Project.read(self._last)
            except BpeError as error:
                with suppress(OSError):
                    kept = self._last.replace(self._folder / "damaged.toml")
                    self.failed.emit(f"The last project is damaged, and now in {kept}: {error}")
        if project is not None and project != Project(SAMPLE_CORPUS):
            self._session.take(project, path, as_saved)
        if texts := read_if_possible(self._texts):
            self._state.extra_sources.set(texts.sources)

    def _project(self) -> Project:
        """A base is named by its file, at its full size. One that has no file cannot come back."""
        draft, base = self._state.draft.value, self._state.base
        if not isinstance(draft.base, Tokenizer):
            return draft
        return replace(draft, base=base.origin if base else None)

    def _note_project_file(self) -> None:
        """Only when it changes, since Qt writes the settings to disk on the GUI thread."""
        noted = str(self._session.path or ""), self._session.is_modified
        if noted != self._noted:
            self._noted, settings = noted, QSettings()
            settings.setValue(_PATH, noted[0])
            settings.setValue(_MODIFIED, noted[1])

    def _offer_if_unsaved(self, path: Path) -> None:
        if self._session.is_modified:
            recent.remember(str(path))

    def _unsaved_path(self, ending: str = "") -> Path:
        return self._folder / time.strftime(f"unsaved-%Y-%m-%d-%H%M%S{ending}.toml")

    def _warn(self, message: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            self.failed.emit(f"The next launch will not find this project: {message}")
