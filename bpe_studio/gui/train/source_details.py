"""The selected source: its first documents, and how it is read."""

from dataclasses import replace

from PySide6.QtCore import QLocale
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QPlainTextEdit, QWidget

from bpe_studio.gui.inspector.page import stand_ins
from bpe_studio.gui.train.form import Form, set_lines_tall
from bpe_studio.gui.train.source_list import Look, SourceList
from bpe_studio.gui.widgets import ElidedLabel, Fold, Notice, column, combo, named, row
from bpe_studio.gui.wording import counted
from bpe_studio.progress import Skipped
from bpe_studio.source import FORMAT_TITLES

_ENCODINGS = ("utf-8", "utf-16-le", "cp1252", "latin-1", "cp1251", "shift_jis", "gb18030", "euc_kr")
_MOST_LISTED = 200


def skipped_summary(skipped: Skipped) -> str:
    amounts = (len(skipped.files), "file"), (skipped.records, "record")
    parts = [counted(number, noun) for number, noun in amounts if number]
    return f"{' and '.join(parts)} skipped" if parts else ""


def skipped_list(skipped: Skipped) -> str:
    lines = [f"{path.name}: {why}" for path, why in skipped.files[:_MOST_LISTED]]
    if len(skipped.files) > _MOST_LISTED:
        lines.append(f"and {len(skipped.files) - _MOST_LISTED:,} more")
    if skipped.records:
        lines.append(f"{counted(skipped.records, 'record')}: blank or null")
    return "\n".join(lines)


class _WeightBox(QDoubleSpinBox):
    def textFromValue(self, value: float) -> str:
        return f"{value:.10g}"


class SourceDetails(QWidget):
    def __init__(self, sources: SourceList) -> None:
        super().__init__()
        self._sources = sources
        self._found_in_training = Skipped()
        self._problem = Notice("Corpus message")
        self._preview = named(QPlainTextEdit(readOnly=True), "Corpus preview")
        self._preview.setProperty("role", "muted")
        self._skipped = named(QPlainTextEdit(readOnly=True), "Skipped")
        for box in (self._preview, self._skipped):
            set_lines_tall(box, 3)
        self._format = combo("Format", "Text reads every file as it is, as suits source code")
        self._format.addItem("By extension", None)
        for name, title in FORMAT_TITLES.items():
            self._format.addItem(title, name)
        self._field = combo("Field", "The field or column that holds the text")
        self._encoding = combo("Encoding", "Any Python codec. A byte-order mark overrides it.")
        self._encoding.setEditable(True)
        self._encoding.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self._encoding.addItems(_ENCODINGS)
        self._weight = named(_WeightBox(), "Weight", "Multiplies this source's counts")
        self._weight.setLocale(QLocale.c())
        self._weight.setDecimals(6)
        self._weight.setRange(0, 1_000_000)
        self._weight.setKeyboardTracking(False)
        self._form = Form()
        self._form.add("Format", self._format)
        self._form.add("Field", self._field)
        self._form.add("Encoding", self._encoding)
        self._form.add("Weight", self._weight)
        self._form.add("Skipped", self._skipped)
        self._fold = Fold("Reading options", self._form)
        self._note = ElidedLabel("caption")
        heading = row(self._fold, self._note)
        heading.setStretch(1, 1)
        self.setLayout(column(self._problem, self._preview, heading, self._form, spacing=4))

        sources.look_changed.connect(self._refresh)
        for choice in (self._format, self._field, self._encoding):
            choice.activated.connect(self._apply)
        if (typed := self._encoding.lineEdit()) is not None:
            typed.editingFinished.connect(self._apply)
        self._weight.valueChanged.connect(self._apply)
        self._refresh()

    def show_skipped(self, skipped: Skipped) -> None:
        """A run has read everything, so it knows more than the preview."""
        self._found_in_training = skipped
        self._refresh()

    def forget_skipped(self) -> None:
        self.show_skipped(Skipped())

    def offer_options(self) -> QWidget:
        """For a problem that is now told elsewhere. Gives the options, to be scrolled to."""
        self._problem.dismiss()
        self._fold.setChecked(True)
        return self._encoding

    def _apply(self) -> None:
        source = self._sources.source
        if source is not None:
            changed = replace(
                source,
                format=self._format.currentData(),
                field=self._field.currentData(),
                encoding=self._encoding.currentText().strip() or "utf-8",
                weight=self._weight.value(),
            )
            if changed != source:
                self._sources.replace_selected(changed)

    def _refresh(self) -> None:
        source, look = self._sources.source, self._sources.look
        self.setHidden(source is None)
        if source is None:
            return
        self._format.setCurrentIndex(max(self._format.findData(source.format), 0))
        self._encoding.setCurrentText(source.encoding or "utf-8")
        self._weight.blockSignals(True)
        self._weight.setValue(1 if source.weight is None else source.weight)
        self._weight.blockSignals(False)
        self._offer_fields(source.field, look)
        self._show_look(look or Look(""))

    def _offer_fields(self, chosen: str | None, look: Look | None) -> None:
        seen = look.preview if look else None
        fields = dict.fromkeys([*(seen.fields if seen else ()), *([chosen] if chosen else [])])
        default = seen.field if seen and chosen is None else None
        self._field.clear()
        self._field.addItem(f"Automatic ({default})" if default else "Automatic", None)
        for field in fields:
            self._field.addItem(field, field)
        self._field.setCurrentIndex(self._field.findData(chosen) if chosen else 0)
        self._form.show_row(self._field, bool(fields))

    def _show_look(self, look: Look) -> None:
        self._preview.setPlainText(stand_ins(look.text.replace("\r\n", "\n")))
        self._preview.setHidden(bool(look.problem) and not look.text)
        self._problem.dismiss()
        if look.problem:
            self._problem.show_error(look.problem)
            self._fold.setChecked(True)
        skipped = look.preview.skipped if look.preview else Skipped()
        if self._found_in_training != Skipped():
            skipped = self._found_in_training
        self._skipped.setPlainText(skipped_list(skipped))
        self._form.show_row(self._skipped, skipped != Skipped())
        for option in (self._format, self._encoding):
            self._form.show_row(option, not look.is_counts)
        reading = f"{look.preview.format}, {look.preview.encoding}" if look.preview else ""
        self._note.setText(skipped_summary(skipped) or reading)
