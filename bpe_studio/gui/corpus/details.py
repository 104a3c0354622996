"""The selected source: how it is read, and its first documents."""

from PySide6.QtWidgets import QPlainTextEdit

from bpe_studio.gui.binding import choice
from bpe_studio.gui.corpus.looks import Looks
from bpe_studio.gui.corpus.reading import ReadingForm
from bpe_studio.gui.settings.previews import Preview, pieces
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import Card, ElidedLabel, Notice, column, named
from bpe_studio.gui.wording import counted
from bpe_studio.progress import Skipped

_MOST_LISTED = 200


def _skipped_list(skipped: Skipped) -> str:
    lines = [f"Skipped {path.name}: {why}" for path, why in skipped.files[:_MOST_LISTED]]
    if len(skipped.files) > _MOST_LISTED:
        lines.append(f"and {len(skipped.files) - _MOST_LISTED:,} more")
    if skipped.records:
        lines.append(f"Skipped {counted(skipped.records, 'record')}: blank or null")
    return "\n".join(lines)


class SourceDetails(Card):
    def __init__(self, state: State, looks: Looks) -> None:
        super().__init__()
        self._state, self._looks = state, looks
        self._title, self._problem = ElidedLabel("heading"), Notice("Corpus message")
        self._form = ReadingForm(state.source)
        self._field = choice(state.source, "field", "Field", ())
        self._form.add_option("field", "Field", self._field)
        self._form.add_option("weight", "Weight")
        self._skipped = named(QPlainTextEdit(readOnly=True, tabChangesFocus=True), "Skipped")
        self._skipped.setMaximumHeight(70)
        documents = Preview(state, looks, "Corpus preview", pieces, stand_in="")
        parts = self._title, self._form, self._problem, self._skipped, documents
        self.setLayout(column(*parts, margin=12))
        state.source.changed.connect(self._refresh)
        looks.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        source = self._state.source.value
        look = self._looks.of(source)
        self._title.setText(source.path.name if source else "")
        self._form.setEnabled(source is not None)
        for field, *_ in look.preview.candidates if look.preview else ():
            if self._field.findData(field) < 0:
                self._field.addItem(field, field)
        self._problem.show_error(look.problem or "")
        skipped = self._looks.skipped_in_training or (look.preview and look.preview.skipped)
        self._skipped.setPlainText(_skipped_list(skipped or Skipped()))
        self._skipped.setVisible(bool(self._skipped.toPlainText()))
