"""One open model: its name, how it was trained, and what can be changed without training."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit, QTabWidget, QWidget

from bpe_studio.analysis.description import model_facts
from bpe_studio.gui.layouts import column, holder, row, scrolling
from bpe_studio.gui.messages import Hint
from bpe_studio.gui.model.changes import ChangesPage
from bpe_studio.gui.open_model import OpenModel
from bpe_studio.gui.state import State
from bpe_studio.gui.tables import Column, Rows, rows_view
from bpe_studio.gui.widgets import button, label, named
from bpe_studio.gui.wording import changed_settings, percent, wrappable
from bpe_studio.sizes import byte_size

_SIZE = QSize(1080, 620)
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


class ModelSheet(QDialog):
    def __init__(self, parent: QWidget, state: State, entry: OpenModel) -> None:
        super().__init__(parent)
        self.setWindowTitle("Model")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._state, self._entry = state, entry
        self._name = named(QLineEdit(entry.name, maxLength=200), "Name of the model")
        self._changes = ChangesPage(state, entry)
        self._note = label("", "muted", wrap=True)
        self._cancel = button("Cancel", self.reject)
        self._done = button("Done", self._finish, "primary")
        self.pages = named(QTabWidget(), "Model pages")
        self.pages.addTab(self._training_page(), "Training")
        self.pages.addTab(self._changes, "Special tokens and chat")
        footer = row((self._note, 1), self._cancel, self._done, margin=(18, 0, 14, 14))
        self.setLayout(column(self.pages, footer, spacing=0))
        self._done.setDefault(True)
        self._name.setFocus()
        self._name.selectAll()
        self.resize(parent.size().boundedTo(_SIZE))
        self._changes.wanted.changed.connect(self._refresh)
        self._changes.applied.connect(self.accept)

    def _training_page(self) -> QWidget:
        form = QFormLayout(horizontalSpacing=14, verticalSpacing=8)
        form.addRow(label("Name", "muted"), self._name)
        for title, fact in _facts(self._entry).items():
            form.addRow(
                label(title, "muted"),
                named(label(wrappable(fact), wrap=True), f"Model's {title.lower()}"),
            )
        rows, summary = (
            Rows(self, _SOURCE_COLUMNS),
            self._entry.training and self._entry.training.summary,
        )
        rows.set_list(
            [
                [
                    one.name,
                    ", ".join(one.fields),
                    one.documents,
                    byte_size(one.text_bytes),
                    percent(one.share),
                ]
                for one in (summary.sources if summary else ())
            ]
        )
        sources = rows_view("Trained on", rows, stretched=0)
        if summary is None:
            sources.horizontalHeader().hide()
            Hint(sources, "The sources are listed for a run that was finished in this window.")
        return holder(row((scrolling(form), 2), (sources, 3), spacing=20, margin=16))

    def _refresh(self) -> None:
        changed = self._changes.has_changes
        self._done.setText("Apply" if changed else "Done")
        self._note.setText("Apply adds a changed copy to the models. No ID moves." * changed)

    def _finish(self) -> None:
        self._state.rename_model(self._entry, self._name.text().strip() or self._entry.name)
        if self._changes.has_changes:
            self.pages.setCurrentWidget(self._changes)
            self._changes.apply()
        else:
            self.accept()
