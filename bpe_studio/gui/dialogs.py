"""Questions to the user, and the files that they choose."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

_LAST_FOLDER = "last_folder"


def last_folder() -> Path:
    return Path(str(QSettings().value(_LAST_FOLDER, str(Path.home()))))


def remember_folder(chosen: Path) -> None:
    QSettings().setValue(_LAST_FOLDER, str(chosen.parent))


def choose_files(parent: QWidget, title: str, filters: str = "") -> list[Path]:
    names, _ = QFileDialog.getOpenFileNames(parent, title, str(last_folder()), filters)
    if names:
        remember_folder(Path(names[0]))
    return [Path(name) for name in names]


def choose_folder(parent: QWidget, title: str) -> Path | None:
    return _chosen(QFileDialog.getExistingDirectory(parent, title, str(last_folder())))


def choose_save_path(parent: QWidget, title: str, name: str) -> Path | None:
    """Ask where to write a file like `name`. The dialog asks before replacing one."""
    suffix = Path(name).suffix
    filters = f"{suffix[1:].upper()} (*{suffix})"
    return _chosen(
        QFileDialog.getSaveFileName(parent, title, str(last_folder() / name), filters)[0]
    )


def _chosen(name: str) -> Path | None:
    if not name:
        return None
    remember_folder(Path(name))
    return Path(name)


def ask(
    parent: QWidget, question: str, detail: str, answers: Sequence[str], *, default: bool = True
) -> str | None:
    """The answer clicked, or None for Cancel. Enter gives the first answer, if `default`."""
    box = _box(parent, QMessageBox.Icon.NoIcon, question)
    box.setInformativeText(detail)
    box.setContentsMargins(0, 10, 10, 8)
    buttons = [box.addButton(answer, QMessageBox.ButtonRole.AcceptRole) for answer in answers]
    cancel = box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole)
    box.setDefaultButton(buttons[0] if default else cancel)
    box.exec()
    answer = box.clickedButton().text() if box.clickedButton() in buttons else None
    box.deleteLater()
    return answer


def tell(parent: QWidget, message: str) -> None:
    box = _box(parent, QMessageBox.Icon.Warning, message)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


def _box(parent: QWidget, icon: QMessageBox.Icon, text: str) -> QMessageBox:
    box = QMessageBox(icon, "BPE Studio", text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    return box
