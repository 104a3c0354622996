"""The Export dialog: a format, a folder, and the Python that loads the result."""

import os
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QDialog,
    QLabel,
    QLayout,
    QLineEdit,
    QPlainTextEdit,
    QRadioButton,
    QWidget,
)

from bpe_studio.formats import EXPORT_FORMATS, export_model, holds_model, save_model
from bpe_studio.gui import dialogs
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.opening import remember
from bpe_studio.gui.state import OpenModel, State
from bpe_studio.gui.theme import fixed_font
from bpe_studio.gui.widgets import Notice, button, column, holder, label, named, row
from bpe_studio.gui.wording import counted
from bpe_studio.model import Model

_FOLDER = "folder"
_WIDTH = 560


def _refusals(model: Model) -> dict[str, str | None]:
    return {name: export.refusal(model) for name, export in EXPORT_FORMATS.items()}


def _write(model: Model, folder: Path, kind: str, overwrite: bool, words: bool) -> str | None:
    if kind == _FOLDER:
        return save_model(model, folder, overwrite=overwrite, words=words)
    export_model(model, folder, format=kind, overwrite=overwrite)
    return None


class ExportDialog(QDialog):
    def __init__(self, parent: QWidget, state: State, entry: OpenModel) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._state, self._entry, self._model = state, entry, entry.shown.model
        self._notice = Notice("Export message")
        self._writing = Job(self, failed=self._notice.show_error)
        self._checking = Job(self, failed=self._notice.show_error)
        self._choices: dict[str, tuple[QRadioButton, QLabel]] = {}
        size = counted(self._model.size, "token")
        if entry.shown is not entry.full:
            size += f", the size shown, of {len(entry.full):,}"
        self._title = label(f"Export {entry.name}", "figure", wrap=True)
        self._title.setFixedWidth(_WIDTH)
        self._subtitle = label(size, "muted", wrap=True)
        self._form, self._outcome = self._make_form(), self._make_outcome()
        self._export = named(button("Export", self._start, "primary"), "Export to folder")
        self._close = button("Cancel", self.reject)
        self._copy = button("Copy", self._copy_code)
        buttons = row(self._copy, None, self._close, self._export)
        heading = column(self._title, self._subtitle, spacing=2)
        parts = heading, self._form, self._outcome, self._notice, buttons
        layout = column(*parts, spacing=14, margin=20)
        layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.setLayout(layout)
        self._export.setDefault(True)
        self._outcome.hide()
        self._copy.hide()
        self._folder.setFocus()
        self._writing.busy_changed.connect(self._show_busy)
        self._checking.run(partial(_refusals, self._model), self._show_refusals)

    def _make_form(self) -> QWidget:
        group, layout = QButtonGroup(self), column(spacing=9)
        readers = "BPE Studio and transformers" if self._model.recipe.has_merges else "BPE Studio"
        formats = {_FOLDER: ("Model folder", f"Everything, plots included, for {readers}.")}
        formats |= {name: (each.title, each.purpose) for name, each in EXPORT_FORMATS.items()}
        for name, (title, purpose) in formats.items():
            choice, caption = named(QRadioButton(title), title), label(purpose, "muted", wrap=True)
            choice.setChecked(name == _FOLDER)
            choice.setEnabled(name == _FOLDER)
            caption.setIndent(22)
            group.addButton(choice)
            layout.addLayout(column(choice, caption, spacing=0))
            self._choices[name] = choice, caption
        name = self._entry.name.replace(" ", "-")
        if self._entry.shown is not self._entry.full:
            name += f"-at-{self._model.size}"
        self._folder = named(QLineEdit(str(dialogs.last_folder() / name)), "Folder")
        self._words = named(
            QCheckBox("Include the Words view. It holds pieces of your corpus."), "Include words"
        )
        history = self._model.history
        self._choices[_FOLDER][0].toggled.connect(self._words.setEnabled)
        layout.addSpacing(4)
        layout.addLayout(row(label("Folder"), self._folder, button("Browse…", self._browse)))
        layout.addWidget(self._words)
        form = holder(layout)
        self._words.setVisible(bool(history and history.words))
        return form

    def _make_outcome(self) -> QWidget:
        self._code = named(QPlainTextEdit(readOnly=True, tabChangesFocus=True), "Python code")
        self._code.setFont(fixed_font())
        self._code.setFixedHeight(11 * self._code.fontMetrics().lineSpacing())
        return holder(column(label("Load it in Python:"), self._code, spacing=6))

    def reject(self) -> None:
        if not self._writing.busy:
            super().reject()

    def _show_refusals(self, refusals: dict[str, str | None]) -> None:
        for name, refusal in refusals.items():
            choice, caption = self._choices[name]
            choice.setEnabled(refusal is None)
            choice.setAccessibleDescription(refusal or caption.text())
            if refusal:
                caption.setText(refusal)

    def _browse(self) -> None:
        if folder := dialogs.choose_folder(self, "Export to a folder"):
            self._folder.setText(str(folder))

    def _show_busy(self, busy: bool) -> None:
        for widget in (self._form, self._export, self._close):
            widget.setEnabled(not busy)
        self._folder.setFocus()

    def _start(self) -> None:
        typed = self._folder.text().strip()
        if not typed:
            self._notice.show_error("Choose a folder to export to.")
            return
        # Unlike `Path.expanduser`, this leaves a name such as "~old" alone.
        folder = dialogs.last_folder() / os.path.expanduser(typed)  # noqa: PTH111
        self._writing.run(partial(holds_model, folder), partial(self._write_to, folder))

    def _write_to(self, folder: Path, overwrite: bool) -> None:
        detail = "The model's files will be replaced. Other files there stay as they are."
        question = f"{folder.name} already holds a model. Replace it?"
        if overwrite and not dialogs.ask(self, question, detail, ["Replace"], default=False):
            return
        self._notice.dismiss()
        kind = next(name for name, (choice, _) in self._choices.items() if choice.isChecked())
        work = partial(_write, self._model, folder, kind, overwrite, self._words.isChecked())
        self._writing.run(work, partial(self._finish, folder, kind))

    def _finish(self, folder: Path, kind: str, note: str | None) -> None:
        converted = kind == "gct" and self._model.recipe.has_merges
        if self._model is self._entry.full.model and not converted:
            self._state.mark_saved(self._entry)
        dialogs.remember_folder(folder)
        remember(str(folder))
        self._title.setText(f"Exported {self._entry.name}")
        self._subtitle.setText(str(folder))
        self._code.setPlainText(self._snippet(folder, kind, note))
        if note:
            self._notice.show_note(note)
        self._form.hide()
        self._export.hide()
        self._outcome.show()
        self._copy.show()
        self._close.setText("Done")
        self._close.setAccessibleName("Done")
        self._close.setDefault(True)
        self._close.setFocus()

    def _snippet(self, folder: Path, kind: str, note: str | None) -> str:
        if kind != _FOLDER:
            return EXPORT_FORMATS[kind].snippet(folder)
        ours = f"import bpe_studio\n\ntokenizer = bpe_studio.load({str(folder)!r})"
        if note or not self._model.recipe.has_merges:
            return ours
        return (
            f"{ours}\n\n# Or, with the same IDs:\n{EXPORT_FORMATS['huggingface'].snippet(folder)}"
        )

    def _copy_code(self) -> None:
        QGuiApplication.clipboard().setText(self._code.toPlainText())
