"""The Export dialog: a format, a folder, and the Python that loads the result."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QDialog,
    QGridLayout,
    QLabel,
    QLayout,
    QPlainTextEdit,
    QRadioButton,
    QWidget,
)

from bpe_studio.embeddings import check_id_map, embeddings_note, write_id_map
from bpe_studio.formats import (
    FORMATS,
    check_output_folder,
    export_formats,
    export_model,
    save_model,
)
from bpe_studio.formats.names import ID_MAP, PROJECT
from bpe_studio.gui import dialogs, helper, recent
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.layouts import column, holder, row
from bpe_studio.gui.messages import Notice
from bpe_studio.gui.open_model import OpenModel
from bpe_studio.gui.shipping.destination import Destination
from bpe_studio.gui.state import State
from bpe_studio.gui.theme import fixed_font
from bpe_studio.gui.widgets import button, label, named, set_role
from bpe_studio.gui.wording import counted, menu_text, wrappable
from bpe_studio.model import Model
from bpe_studio.outputs import check_output_file
from bpe_studio.project import Project
from bpe_studio.project_file import attach_project
from bpe_studio.tokenizer import Tokenizer

_FOLDER = "folder"
_WIDTH = 700
_AS_TRAINED = "The project file gives the model as it was trained, without your later changes."


def _examine(model: Model, renumbered: bool) -> tuple[Model, dict[str, str | None]]:
    model = model.without_gaps() if renumbered else model
    return model, helper.call(helper.refusals, model)


def _project_of(entry: OpenModel) -> Project | None:
    """The project that trains the model at the size shown, if a file can describe that."""
    training = entry.training
    if training is None or isinstance(training.project.base, Tokenizer):
        return None
    if entry.shown is entry.full and entry.full.stop_reason != "stopped":
        return training.project
    project = replace(training.project, vocab_size=len(entry.shown), merges=None)
    if not project.phrase_tokens:
        return project
    # Cutting removes the phrases first. Without any, a project would get another split.
    history = entry.shown.model.history
    if history is None or history.first_phrase is None:
        return None
    return replace(project, phrase_tokens=len(history.counts) - history.first_phrase)


def _option(name: str, text: str) -> QCheckBox:
    return named(QCheckBox(text), name)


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
        group, grid = QButtonGroup(self), QGridLayout()
        grid.setSpacing(10)
        grid.setColumnStretch(1, 1)
        formats = {_FOLDER: FORMATS[_FOLDER], **export_formats()}
        for place, (name, each) in enumerate(formats.items()):
            choice = named(QRadioButton(each.title), each.title)
            choice.setChecked(name == _FOLDER)
            choice.setEnabled(name == _FOLDER)
            group.addButton(choice)
            self._choices[name] = choice, label(each.purpose, "muted", wrap=True)
            grid.addWidget(choice, place, 0, Qt.AlignmentFlag.AlignTop)
            grid.addWidget(self._choices[name][1], place, 1)
        is_cut = self._entry.shown is not self._entry.full
        ending = f"-at-{self._model.size}" if is_cut else ""
        self._folder = Destination(self._entry.name, ending)
        self._folder.failed.connect(self._notice.show_error)
        gaps = len(self._model.tokens) - self._model.size
        self._words = _option(
            "Include words", "Include the Words view. It holds pieces of your corpus."
        )
        self._project = _option("Include project", "Include the project file. It names your paths.")
        self._renumber = _option(
            "Renumber", f"Renumber the tokens, closing {counted(gaps, 'unused ID')}."
        )
        original = self._entry.original
        since = menu_text(original.name) if original else ""
        self._id_map = _option("Include ID map", f"Include the map from the IDs of {since}.")
        self._choices[_FOLDER][0].toggled.connect(self._words.setEnabled)
        options = column(self._words, self._project, self._renumber, self._id_map)
        form = holder(column(grid, row(label("Folder"), self._folder), options, spacing=14))
        self._words.setVisible(bool(self._model.history and self._model.history.words))
        self._project.setVisible(_project_of(self._entry) is not None)
        self._renumber.setVisible(gaps > 0)
        self._id_map.setVisible(original is not None)
        return form

    def _make_outcome(self) -> QWidget:
        self._code = named(QPlainTextEdit(readOnly=True, tabChangesFocus=True), "Python code")
        self._code.setFont(fixed_font())
        self._code.setFixedHeight(14 * self._code.fontMetrics().lineSpacing())
        return holder(column(label("Load it in Python:"), self._code, spacing=6))

    def reject(self) -> None:
        self._folder.cancel()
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

    def _show_busy(self, busy: bool) -> None:
        for widget in (self._form, self._export, self._close):
            widget.setEnabled(not busy)
        self._folder.setFocus()

    def _start(self) -> None:
        kind = next(name for name, (choice, _) in self._choices.items() if choice.isChecked())
        model, source, words = self._model, self._entry.full.source, self._words.isChecked()
        project = _project_of(self._entry) if self._project.isChecked() else None
        original = self._entry.original if self._id_map.isChecked() else None

        def check(folder: Path) -> None:
            if original is not None:
                check_id_map(kind, model)
            options: dict[str, Any] = {"format": kind, "model": model, "source": source}
            helper.call(check_output_folder, folder, overwrite=False, **options)
            if project is not None and folder.exists():
                check_output_file(folder / PROJECT, overwrite=False)

        def write(folder: Path, overwrite: bool) -> str | None:
            if kind == _FOLDER:
                note = helper.call(save_model, model, folder, overwrite=overwrite, words=words)
            else:
                options: dict[str, Any] = {"format": kind, "source": source}
                note = helper.call(export_model, model, folder, overwrite=overwrite, **options)
            if project is not None:
                attach_project(project, folder)
            if original is not None:
                write_id_map(original.full, Tokenizer(model), folder / ID_MAP)
            return note

        def begin(folder: Path, overwrite: bool) -> None:
            self._writing.run(
                partial(write, folder, overwrite), partial(self._finish, folder, kind)
            )

        self._notice.dismiss()
        self._folder.confirm(check, "a model" if project is None else "a model or a project", begin)

    def _finish(self, folder: Path, kind: str, note: str | None) -> None:
        is_whole = self._model is self._entry.full.model and FORMATS[kind].reopens(self._model)
        self._state.note_written(folder, self._entry if is_whole else None)
        dialogs.remember_folder(folder)
        recent.remember(str(folder))
        self._title.setText(wrappable(f"Exported {self._entry.name}"))
        self._subtitle.setText(wrappable(str(folder)))
        self._code.setPlainText(self._snippet(folder, kind, note))
        training = self._entry.training
        is_outdated = self._project.isChecked() and training and training.is_edited
        notes = note, _AS_TRAINED if is_outdated else None, embeddings_note(self._model)
        self._notice.show_note(" ".join(filter(None, notes)))
        self._form.hide()
        self._export.hide()
        self._outcome.show()
        self._copy.show()
        self._close.setText("Done")
        self._close.setAccessibleName("Done")
        set_role(self._close, "primary")
        self._close.setDefault(True)
        self._close.setFocus()

    def _snippet(self, folder: Path, kind: str, note: str | None) -> str:
        snippet, theirs = FORMATS[kind].snippet(folder), FORMATS["huggingface"].snippet(folder)
        also = kind == _FOLDER and not note and self._choices["huggingface"][0].isEnabled()
        return f"{snippet}\n\n# Or, with the same IDs:\n{theirs}" if also else snippet

    def _copy_code(self) -> None:
        QGuiApplication.clipboard().setText(self._code.toPlainText())
