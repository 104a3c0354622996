"""Copies of the models that were never exported, so that a crash loses none.

Each running window keeps its copies in a folder of its own, and holds a lock beside it. A folder
whose lock can be taken is left from a crash, and the next window adopts its models.
"""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote, unquote

from PySide6.QtCore import QLockFile, QObject, Signal

from bpe_studio.errors import BpeError
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.opening import ready_tokenizer
from bpe_studio.gui.state import OpenModel, State

_LONGEST_NAME = 120


def _lock_for(folder: Path) -> QLockFile:
    lock = QLockFile(str(folder.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # Stale only once its process has gone, however old it is.
    return lock


def _adopt(root: Path, own: Path) -> Iterator[Path]:
    for folder in sorted(root.iterdir()):
        lock = _lock_for(folder)
        if folder.is_dir() and folder != own and lock.tryLock(0):
            with suppress(OSError):  # Another new window was quicker.
                for copy in sorted(folder.iterdir()):
                    yield copy.rename(own / copy.name)
                folder.rmdir()
            lock.unlock()


def _load(copies: list[Path]) -> dict[Path, OpenModel | BpeError]:
    from bpe_studio.formats import load_model

    loaded: dict[Path, OpenModel | BpeError] = {}
    for copy in copies:
        try:
            name = unquote(copy.name.partition("-")[2])
            loaded[copy] = OpenModel(name, ready_tokenizer(load_model(copy)), saved=False)
        except BpeError as error:
            loaded[copy] = error
    return loaded


class Recovery(QObject):
    noted = Signal(str)
    failed = Signal(str)

    def __init__(self, parent: QObject, state: State, root: Path) -> None:
        super().__init__(parent)
        self._state, self._root = state, root
        self._folder = root / secrets.token_hex(8)
        self._lock = _lock_for(self._folder)
        self._copies: dict[OpenModel, Path] = {}
        self._has_warned = False
        self._saving = Job(self, failed=self._fail, delay=0.2)
        self._loading = Job(self, failed=self.failed.emit)
        state.models_changed.connect(self._keep_up)

    def start(self) -> None:
        try:
            self._root.mkdir(parents=True, exist_ok=True)
            self._lock.tryLock(0)
            self._folder.mkdir(mode=0o700)
            copies = list(_adopt(self._root, self._folder))
        except OSError as error:
            self._fail(f"cannot write {self._root}: {error.strerror}")
            return
        if copies:
            self._loading.run(partial(_load, copies), self._reopen)

    def end(self) -> None:
        """The user has chosen to quit, and all jobs have ended. Copies not yet reopened stay."""
        for copy in self._copies.values():
            shutil.rmtree(copy, ignore_errors=True)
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

    def _keep_up(self, _: object = None) -> None:
        if self._saving.busy:
            return
        unsaved = [model for model in self._state.models if not model.saved]
        for model in [model for model in self._copies if model not in unsaved]:
            shutil.rmtree(self._copies.pop(model), ignore_errors=True)
        if uncopied := next((model for model in unsaved if model not in self._copies), None):
            name = quote(uncopied.name, safe="", errors="replace")[:_LONGEST_NAME]
            self._copies[uncopied] = self._folder / f"{secrets.token_hex(4)}-{name}"
            self._saving.run(partial(uncopied.full.save, self._copies[uncopied]), self._keep_up)

    def _fail(self, message: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            self.failed.emit(f"A crash would lose models that are not exported: {message}")
