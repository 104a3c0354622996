"""Labelled settings in two columns, and the number boxes that they use."""

from PySide6.QtCore import QLocale
from PySide6.QtWidgets import QFormLayout, QPlainTextEdit, QSpinBox, QWidget

from bpe_studio.gui.widgets import WheelGuard, label, named

_LARGEST = 999_999_999


class Form(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 0, 0, 4)
        self._rows.setVerticalSpacing(6)
        self._rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._guard = WheelGuard(self)

    def add(self, title: str | None, field: QWidget) -> None:
        """Without a title, the field takes both columns."""
        if field.inherits("QComboBox") or field.inherits("QAbstractSpinBox"):
            self._guard.guard(field)
        if title is None:
            self._rows.addRow(field)
        else:
            self._rows.addRow(label(title, "muted"), field)

    def show_row(self, field: QWidget, shown: bool) -> None:
        self._rows.setRowVisible(field, shown)


def number_box(name: str, tip: str, *, unset: str = "") -> QSpinBox:
    """It takes numbers past the engine's limits too, so that a refusal can name the limit.

    With `unset`, 0 reads as that text and means that the setting is left alone.
    """
    box = named(QSpinBox(), name, tip)
    box.setLocale(QLocale(QLocale.Language.English))
    box.setRange(0, _LARGEST)
    box.setSpecialValueText(unset)
    box.setGroupSeparatorShown(True)
    box.setMinimumWidth(90)
    return box


def set_lines_tall(box: QPlainTextEdit, lines: int) -> None:
    box.setFixedHeight(lines * box.fontMetrics().lineSpacing() + 11)
    box.setTabChangesFocus(True)
