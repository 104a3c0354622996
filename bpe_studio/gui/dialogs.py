"""Questions to the user, and the files that they choose."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSettings, QSize, Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QPushButton, QTabWidget, QWidget

from bpe_studio.gui import helper
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.layouts import column, row
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import button, label, named, set_role
from bpe_studio.gui.wording import sentence, without_middle, wrappable
from bpe_studio.outputs import check_output_file

_LAST_FOLDER = "last_folder"
_SHEET_SIZE = QSize(1080, 620)
_LONGEST_DETAIL = 1200
"""A message box does not scroll, and must fit on a small screen."""


def last_folder() -> Path:
    return Path(str(QSettings().value(_LAST_FOLDER, str(Path.home()))))


def remember_folder(chosen: Path) -> None:
    QSettings().setValue(_LAST_FOLDER, str(chosen.parent))


def choose_files(parent: QWidget, title: str, filters: str = "") -> list[Path]:
    names, _ = QFileDialog.getOpenFileNames(parent, title, str(last_folder()), filters)
    if names:
        remember_folder(Path(names[0]))
    return [Path(name) for name in names]


def choose_file(parent: QWidget, title: str, filters: str = "") -> Path | None:
    return next(iter(choose_files(parent, title, filters)), None)


def choose_folder(parent: QWidget, title: str) -> Path | None:
    return _chosen(QFileDialog.getExistingDirectory(parent, title, str(last_folder())))


class FileExport(Job):
    """Asks where to write a file, refuses a source or a model's file, and writes it."""

    def __init__(self, parent: QWidget, state: State) -> None:
        super().__init__(parent, failed=partial(tell, parent), needs_engine=False)
        self._widget, self._state = parent, state

    def ask(self, title: str, name: str, write: Callable[[Path], object]) -> None:
        if path := choose_save_path(self._widget, title, name):
            self.run_next(partial(_write, write, path, self._state.inputs), self._announce)

    def _announce(self, path: Path) -> None:
        self._state.announced.emit(f"Exported {path.name}.")


def _write(write: Callable[[Path], object], path: Path, inputs: list[Path]) -> Path:
    helper.call(check_output_file, path, inputs=inputs)
    write(path)
    return path


def choose_save_path(parent: QWidget, title: str, name: str) -> Path | None:
    """Ask where to write a file like `name`. None is replaced without a question."""
    suffix, start = Path(name).suffix, str(last_folder() / name)
    filters = f"{suffix[1:].upper()} (*{suffix})"
    path = _chosen(QFileDialog.getSaveFileName(parent, title, start, filters)[0])
    if path is None or path.suffix:
        return path
    path = path.with_suffix(suffix)  # The dialog has not asked about this name.
    is_free = not path.exists() or may_replace(parent, "Replace this file?", path.name)
    return path if is_free else None


def _chosen(name: str) -> Path | None:
    if not name:
        return None
    remember_folder(Path(name))
    return Path(name)


def ask(
    parent: QWidget, question: str, detail: str, answers: Sequence[str], *, default: bool = True
) -> str | None:
    """The answer clicked, or None for Cancel. Enter gives the first answer, if `default`."""
    box = _box(parent, question, detail)
    buttons = [box.addButton(answer, QMessageBox.ButtonRole.AcceptRole) for answer in answers]
    cancel = box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole)
    box.setDefaultButton(buttons[0] if default else cancel)
    set_role(box.defaultButton(), "primary")
    box.exec()
    answer = box.clickedButton().text() if box.clickedButton() in buttons else None
    box.deleteLater()
    return answer


def may_replace(parent: QWidget, question: str, detail: str) -> bool:
    return ask(parent, question, detail, ["Replace"], default=False) is not None


def tell(parent: QWidget, message: str, heading: str = "That did not work.") -> None:
    box = _box(parent, heading, sentence(message))
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


def _box(parent: QWidget, heading: str, detail: str) -> QMessageBox:
    """Only the detail wraps, so names and paths belong there."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, "BPE Studio", heading, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setInformativeText(wrappable(without_middle(detail, _LONGEST_DETAIL)))
    box.setContentsMargins(0, 10, 10, 8)
    return box


class Question(QDialog):
    """A few fields to fill in."""

    def __init__(self, parent: QWidget, title: str, text: str, verb: str, *fields: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(460)
        self.accept_button = accept = button(verb, self.accept, "primary")
        buttons = row(None, button("Cancel", self.reject), accept)
        question = label(wrappable(text), wrap=True)
        self.setLayout(column(question, *fields, buttons, spacing=12, margin=18))
        accept.setDefault(True)

    def is_accepted(self) -> bool:
        self.exec()
        self.deleteLater()
        return self.result() == QDialog.DialogCode.Accepted


class Sheet(QDialog):
    """A roomy dialog with pages, above a note and its buttons."""

    def __init__(self, parent: QWidget, title: str, pages_name: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.pages, self.note = named(QTabWidget(), pages_name), label("", "muted", wrap=True)
        self._footer = row((self.note, 1), margin=(18, 0, 14, 14))
        self.setLayout(column(self.pages, self._footer, spacing=0))
        self.resize(parent.size().boundedTo(_SHEET_SIZE))

    def add_buttons(self, *buttons: QPushButton) -> None:
        """Enter clicks the last."""
        for each in buttons:
            self._footer.addWidget(each)
        buttons[-1].setDefault(True)
