"""How one held-out source is read."""

from dataclasses import replace

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from bpe_studio.gui.widgets import combo, named
from bpe_studio.source import FORMAT_TITLES, Source


def ask_how_to_read(parent: QWidget, source: Source) -> Source | None:
    formats = combo("Format", characters=20)
    formats.addItem("By extension", None)
    for name, title in FORMAT_TITLES.items():
        formats.addItem(title, name)
    formats.setCurrentIndex(max(formats.findData(source.format), 0))
    field = named(QLineEdit(source.field or "", placeholderText="text or content"), "Field")
    encoding = named(QLineEdit(source.encoding or "", placeholderText="utf-8"), "Encoding")
    buttons = QDialogButtonBox(
        QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
    )
    dialog = QDialog(parent)
    dialog.setWindowTitle(f"Read {source.path.name}")
    form = QFormLayout(dialog)
    for widget in (formats, field, encoding):
        form.addRow(widget.accessibleName(), widget)
    form.addRow(buttons)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    accepted = dialog.exec()
    chosen = replace(
        source,
        format=formats.currentData(),
        field=field.text() or None,
        encoding=encoding.text().strip() or "utf-8",
    )
    dialog.deleteLater()
    return chosen if accepted else None
