"""The Export dialog: a format, a folder, and the Python that loads the result."""

import os
import re
from collections.abc import Callable
from functools import partial
from itertools import chain, count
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

from bpe_studio.formats import (
    FORMATS,
    WouldReplace,
    export_formats,
    export_model,
    save_model,
)
from bpe_studio.gui import dialogs, helper
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.opening import remember
from bpe_studio.gui.state import OpenModel, State
from bpe_studio.gui.theme import fixed_font
from bpe_studio.gui.widgets import Notice, button, column, holder, label, named, row
from bpe_studio.gui.wording import counted, wrappable
from bpe_studio.model import Model

_FOLDER = "folder"
_WIDTH = 560
_Write = Callable[..., str | None]


def _examine(model: Model, renumbered: bool) -> tuple[Model, dict[str, str | None]]:
    model = model.without_gaps() if renumbered else model
    return model, helper.call(helper.refusals, model)


def _free_folder(name: str) -> Path:
    """A folder that does not exist yet, so that Enter alone never replaces a model."""
    stem = dialogs.last_folder() / re.sub(r"[^\w.+-]+", "-", name).strip("-.")
    folders = chain([stem], (Path(f"{stem}-{number}") for number in count(2)))
    return next(folder for folder in folders if not os.path.lexists(folder))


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
        self._title = label(wrappable(f"Export {entry.name}"), "figure", wrap=True)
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
        self._renumber.toggled.connect(self._check)
        self._check(False)

    def _make_form(self) -> QWidget:
        group, layout = QButtonGroup(self), column(spacing=9)
        for name, each in ({_FOLDER: FORMATS[_FOLDER]} | export_formats()).items():
            title, purpose = each.title, each.purpose
            choice, caption = named(QRadioButton(title), title), label(purpose, "muted", wrap=True)
            choice.setChecked(name == _FOLDER)
            choice.setEnabled(name == _FOLDER)
            caption.setIndent(22)
            group.addButton(choice)
            layout.addLayout(column(choice, caption, spacing=0))
            self._choices[name] = choice, caption
        name = self._entry.name
        if self._entry.shown is not self._entry.full:
            name += f"-at-{self._model.size}"
        self._folder = named(QLineEdit(str(_free_folder(name))), "Folder")
        self._words = named(
            QCheckBox("Include the Words view. It holds pieces of your corpus."), "Include words"
        )
        history = self._model.history
        self._choices[_FOLDER][0].toggled.connect(self._words.setEnabled)
        layout.addSpacing(4)
        layout.addLayout(row(label("Folder"), self._folder, button("Browse…", self._browse)))
        gaps = len(self._model.tokens) - self._model.size
        text = f"Renumber the tokens, to close the gaps of {counted(gaps, 'unused ID')}."
        self._renumber = named(QCheckBox(text), "Renumber")
        layout.addLayout(column(self._words, self._renumber))
        form = holder(layout)
        self._words.setVisible(bool(history and history.words))
        self._renumber.setVisible(gaps > 0)
        return form

    def _make_outcome(self) -> QWidget:
        self._code = named(QPlainTextEdit(readOnly=True, tabChangesFocus=True), "Python code")
        self._code.setFont(fixed_font())
        self._code.setFixedHeight(11 * self._code.fontMetrics().lineSpacing())
        return holder(column(label("Load it in Python:"), self._code, spacing=6))

    def reject(self) -> None:
        if not self._writing.busy:
            super().reject()

    def _check(self, renumbered: bool) -> None:
        self._export.setEnabled(not renumbered and self._model is self._entry.shown.model)
        self._checking.run(partial(_examine, self._entry.shown.model, renumbered), self._offer)

    def _offer(self, result: tuple[Model, dict[str, str | None]]) -> None:
        self._model, refusals = result
        self._export.setEnabled(not self._writing.busy)
        for name, refusal in refusals.items():
            choice, caption = self._choices[name]
            caption.setText(f"{refusal}." if refusal else FORMATS[name].purpose)
            choice.setEnabled(refusal is None)
            choice.setAccessibleDescription(caption.text())
            if refusal and choice.isChecked():
                self._choices[_FOLDER][0].setChecked(True)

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
        kind = next(name for name, (choice, _) in self._choices.items() if choice.isChecked())
        write: _Write
        if kind == _FOLDER:
            write = partial(save_model, self._model, folder, words=self._words.isChecked())
        else:
            source = self._entry.full.source
            write = partial(export_model, self._model, folder, format=kind, source=source)
        self._notice.dismiss()
        self._try(write, folder, kind, overwrite=False)

    def _try(self, write: _Write, folder: Path, kind: str, *, overwrite: bool) -> None:
        def work() -> str | WouldReplace | None:
            try:
                return helper.call(write, overwrite=overwrite)
            except WouldReplace as question:
                return question

        def done(result: str | WouldReplace | None) -> None:
            question = "The folder already holds a model. Replace it?"
            detail = f"The model's files in {folder.name} will be replaced. Other files stay."
            if not isinstance(result, WouldReplace):
                self._finish(folder, kind, result)
            elif dialogs.ask(self, question, detail, ["Replace"], default=False):
                self._try(write, folder, kind, overwrite=True)

        self._writing.run(work, done)

    def _finish(self, folder: Path, kind: str, note: str | None) -> None:
        is_whole = self._model is self._entry.full.model and FORMATS[kind].reopens(self._model)
        self._state.note_written(folder, self._entry if is_whole else None)
        dialogs.remember_folder(folder)
        remember(str(folder))
        self._title.setText(wrappable(f"Exported {self._entry.name}"))
        self._subtitle.setText(wrappable(str(folder)))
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
        snippet, theirs = FORMATS[kind].snippet(folder), FORMATS["huggingface"].snippet(folder)
        also = kind == _FOLDER and not note and self._choices["huggingface"][0].isEnabled()
        return f"{snippet}\n\n# Or, with the same IDs:\n{theirs}" if also else snippet

    def _copy_code(self) -> None:
        QGuiApplication.clipboard().setText(self._code.toPlainText())
