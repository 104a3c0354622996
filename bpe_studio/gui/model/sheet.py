"""One open model: its name, how it was trained, and what can be changed without training."""

from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from bpe_studio.analysis.description import model_facts
from bpe_studio.gui.dialogs import Sheet
from bpe_studio.gui.layouts import holder, row, scrolling
from bpe_studio.gui.messages import Hint
from bpe_studio.gui.model.changes import ChangesPage
from bpe_studio.gui.open_model import OpenModel
from bpe_studio.gui.state import State
from bpe_studio.gui.tables import Cell, Column, Rows, rows_view
from bpe_studio.gui.widgets import button, label, named
from bpe_studio.gui.wording import changed_settings, percent, wrappable
from bpe_studio.progress import SourceSummary
from bpe_studio.sizes import byte_size

_SOURCE_COLUMNS = [
    Column("Source", 0),
    Column("Field", 104, muted=True),
    Column("Documents", 84, numeric=True),
    Column("Text", 72, numeric=True),
    Column("Share", 56, numeric=True),
]


def _facts(entry: OpenModel) -> dict[str, str]:
    """A model's file names no source, so a model that was trained here has more to tell."""
    facts, training = model_facts(entry.full.model), entry.training
    if training:
        settings = [f"extends {training.base_name}"] if training.base_name else []
        facts["Settings"] = (
            ", ".join(settings + changed_settings(training.project)) or "The defaults"
        )
        facts["Time"] = f"{training.seconds:.2f} s"
    if training and training.summary and training.summary.phrase_bytes:
        facts["Phrases"] = f"Learned from {byte_size(training.summary.phrase_bytes)} of the text"
    if entry.origin:
        facts["Location"] = entry.origin
    return facts


def _source_cells(source: SourceSummary) -> list[Cell]:
    fields, size = ", ".join(source.fields), byte_size(source.text_bytes)
    return [source.name, fields, source.documents, size, percent(source.share)]


class ModelSheet(Sheet):
    def __init__(self, parent: QWidget, state: State, entry: OpenModel) -> None:
        super().__init__(parent, "Model", "Model pages")
        self._state, self._entry = state, entry
        self._name = named(QLineEdit(entry.name, maxLength=200), "Name of the model")
        self._changes = ChangesPage(state, entry)
        self._done = button("Done", self._finish, "primary")
        self.pages.addTab(self._training_page(), "Training")
        self.pages.addTab(self._changes, "Special tokens and chat")
        self.add_buttons(button("Cancel", self.reject), self._done)
        self._name.setFocus()
        self._name.selectAll()
        self._changes.wanted.changed.connect(self._refresh)
        self._changes.applied.connect(self.accept)

    def _training_page(self) -> QWidget:
        form = QFormLayout(horizontalSpacing=14, verticalSpacing=8)
        form.addRow(label("Name", "muted"), self._name)
        for title, fact in _facts(self._entry).items():
            shown = named(label(wrappable(fact), wrap=True), f"Model's {title.lower()}")
            form.addRow(label(title, "muted"), shown)
        rows, training = Rows(self, _SOURCE_COLUMNS), self._entry.training
        summary = training.summary if training else None
        rows.set_list(list(map(_source_cells, summary.sources if summary else ())))
        sources = rows_view("Trained on", rows, stretched=0)
        if summary is None:
            sources.horizontalHeader().hide()
            Hint(sources, "The sources are listed for a run that was finished in this window.")
        return holder(row((scrolling(form), 2), (sources, 3), spacing=20, margin=16))

    def _refresh(self) -> None:
        changed = self._changes.has_changes
        self._done.setText("Apply" if changed else "Done")
        self.note.setText("Apply adds a changed copy of the model. No ID moves." if changed else "")

    def _finish(self) -> None:
        self._state.rename_model(self._entry, self._name.text().strip() or self._entry.name)
        if self._changes.has_changes:
            self.pages.setCurrentWidget(self._changes)
            self._changes.apply()
        else:
            self.accept()
