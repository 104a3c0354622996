"""Copies of the models that were never exported, so that a crash loses none.

Each running window keeps its copies in a folder of its own, and holds a lock beside it. A folder
whose lock can be taken is left from a crash, and the next window adopts its models.
Folders have short names, since paths on Windows end at 260 characters.
"""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from PySide6.QtCore import QLockFile, QObject, QTimer, Signal

from bpe_studio.errors import BpeError
from bpe_studio.formats import save_model
from bpe_studio.gui import helper
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.open_model import OpenModel
from bpe_studio.gui.opening import read_tokenizer
from bpe_studio.gui.state import State

_NAME_FILE = "name.txt"
_RETRY_MILLISECONDS, _LONGEST_WAIT_MILLISECONDS = 1000, 30_000


def lock_for(folder: Path) -> QLockFile:
    lock = QLockFile(str(folder.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # Stale only once its process has gone, however old it is.
    return lock


def _adopt(root: Path, own: Path) -> Iterator[Path]:
    for folder in sorted(root.iterdir()):
        lock = lock_for(folder)
        if folder.is_dir() and folder != own and lock.tryLock(0):
            with suppress(OSError):  # Another new window was quicker.
                for copy in sorted(folder.iterdir()):
                    yield copy.rename(own / copy.name)
                folder.rmdir()
            lock.unlock()


def _name_of(copy: Path) -> str:
    try:
        return (copy / _NAME_FILE).read_text("utf-8", "replace")
    except OSError:  # Version 0.1.0 kept the model's name in the folder's name.
        return unquote(copy.name.partition("-")[2]) or "model"


def _load(copies: list[Path]) -> dict[Path, OpenModel | BpeError]:
    loaded: dict[Path, OpenModel | BpeError] = {}
    for copy in copies:
        try:
            loaded[copy] = OpenModel(_name_of(copy), read_tokenizer(copy), saved=False)
        except BpeError as error:
            loaded[copy] = error
    return loaded


def _remove(copies: list[Path]) -> None:
    for copy in copies:
        shutil.rmtree(copy, ignore_errors=True)


class Recovery(QObject):
    noted = Signal(str)
    failed = Signal(str)

    def __init__(self, parent: QObject, state: State, root: Path) -> None:
        super().__init__(parent)
        self._state, self._root = state, root
        self._folder = root / secrets.token_hex(4)
        self._lock = lock_for(self._folder)
        self._copies: dict[OpenModel, Path] = {}
        self._disposable: list[Path] = []
        """Copies that are no longer needed, or not yet whole."""
        self._has_warned = False
        self._saving = Job(self, failed=self._fail, delay=0.2)
        self._loading = Job(self, failed=self.failed.emit)
        self._retry = QTimer(self, singleShot=True, interval=_RETRY_MILLISECONDS)
        self._retry.timeout.connect(self._keep_up)
        state.models_changed.connect(self._keep_up)

    def start(self) -> None:
        try:
            self._make_folder()
            copies = list(_adopt(self._root, self._folder))
        except OSError as error:
            self._fail(f"cannot write {self._root}: {error.strerror}")
            return
        if copies:
            self._loading.run(partial(_load, copies), self._reopen)

    def end(self) -> None:
        """The user has chosen to quit, and all jobs have ended. Copies not yet reopened stay."""
        _remove([*self._copies.values(), *self._disposable])
        with suppress(OSError):
            self._folder.rmdir()
        self._lock.unlock()

    def _reopen(self, loaded: dict[Path, OpenModel | BpeError]) -> None:
        models = {model: copy for copy, model in loaded.items() if isinstance(model, OpenModel)}
        self._copies |= models
        self._state.add_models(list(models), show=False)
        if models:
            names = ", ".join(model.name for model in models)
            self.noted.emit(f"Recovered after a crash, and not yet exported: {names}.")
        for copy, error in loaded.items():
            if isinstance(error, BpeError):
                with suppress(OSError):
                    kept = copy.rename(self._root.parent / f"damaged-{copy.name}")
                    self.failed.emit(
                        f"A model left by a crash is damaged, and now in {kept}: {error}"
                    )

    def _make_folder(self) -> None:
        self._root.mkdir(parents=True, exist_ok=True)
        self._lock.tryLock(0)
        self._folder.mkdir(mode=0o700, exist_ok=True)

    def _keep_up(self) -> None:
        if self._saving.busy:
            return
        unsaved = [model for model in self._state.models if not model.saved]
        for model in self._copies.keys() - unsaved:
            self._disposable.append(self._copies.pop(model))
        for kept, copy in self._copies.items():
            if _name_of(copy) != kept.name:
                with suppress(OSError):
                    (copy / _NAME_FILE).write_text(kept.name, "utf-8", "replace")
        if self._disposable:
            self._saving.run(partial(_remove, self._disposable), self._note_removal)
        elif wanted := [model for model in unsaved if model not in self._copies]:
            self._disposable = [self._folder / secrets.token_hex(4)]
            self._saving.run(partial(self._save, wanted[0], *self._disposable), self._note_copy)

    def _save(self, model: OpenModel, copy: Path) -> OpenModel:
        self._make_folder()
        helper.call(save_model, model.full.model, copy)
        (copy / _NAME_FILE).write_text(model.name, "utf-8", "replace")
        return model

    def _note_removal(self, _: None) -> None:
        self._disposable = []
        self._keep_up()

    def _note_copy(self, model: OpenModel) -> None:
        self._copies[model] = self._disposable.pop()
        self._keep_up()

    def _fail(self, message: str) -> None:
        self._retry.start(min(2 * self._retry.interval(), _LONGEST_WAIT_MILLISECONDS))
        if not self._has_warned:
            self._has_warned = True
            self.failed.emit(f"A crash would lose models that are not exported: {message}")
