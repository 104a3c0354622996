"""The folder that a dialog writes to."""

import os
from collections.abc import Callable
from functools import partial
from itertools import chain, count
from pathlib import Path

import regex
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from bpe_studio.formats import WouldReplace
from bpe_studio.gui import dialogs
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.layouts import row
from bpe_studio.gui.widgets import button, named


def _unused_folder(name: str, ending: str) -> Path:
    """A folder that does not exist yet, so that Enter alone never replaces anything."""
    plain = regex.sub(r"[^\w.+-]+", "-", name).strip("-.")[:60] or "model"
    stem = dialogs.last_folder() / (plain + ending)
    folders = chain([stem], (Path(f"{stem}-{number}") for number in count(2)))
    return next(folder for folder in folders if not os.path.lexists(folder))


def _would_replace(check: Callable[[Path], object], folder: Path) -> bool:
    try:
        check(folder)
    except WouldReplace:
        return True
    return False


class Destination(QWidget):
    failed = Signal(str)

    def __init__(self, name: str, ending: str) -> None:
        super().__init__()
        self._path = named(QLineEdit(str(_unused_folder(name, ending))), "Folder")
        self._checking = Job(self, failed=self.failed.emit)
        self.setLayout(row(self._path, button("Browse…", self._browse)))
        self.setFocusProxy(self._path)

    def confirm(
        self, check: Callable[[Path], object], what: str, write: Callable[[Path, bool], object]
    ) -> None:
        """Run `check`, ask before replacing `what`, and call `write(folder, overwrite)`."""

        def go_on(overwrite: bool) -> None:
            question = f"The folder already holds {what}."
            detail = f"Replace those files in {folder.name}? Other files there stay as they are."
            if not overwrite or dialogs.may_replace(self, question, detail):
                write(folder, overwrite)

        if not (typed := self._path.text().strip()):
            self.failed.emit("Choose a folder.")
            return
        # Unlike `Path.expanduser`, this leaves a name such as "~old" alone.
        folder = dialogs.last_folder() / os.path.expanduser(typed)  # noqa: PTH111
        self._checking.run(partial(_would_replace, check, folder), go_on)

    def cancel(self) -> None:
        self._checking.cancel()

    def _browse(self) -> None:
        if folder := dialogs.choose_folder(self, "Choose a folder"):
            self._path.setText(str(folder))
