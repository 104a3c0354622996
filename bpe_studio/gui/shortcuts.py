"""The list of keyboard shortcuts, a column for each menu."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QFormLayout, QLayout, QMenu, QWidget

from bpe_studio.gui.layouts import column, row
from bpe_studio.gui.widgets import button, label


def _listed(menu: QMenu) -> QLayout:
    rows = QFormLayout(horizontalSpacing=16, verticalSpacing=6)
    for action in menu.actions():
        if keys := action.shortcut().toString(QKeySequence.SequenceFormat.NativeText):
            rows.addRow(label(action.iconText()), label(keys, "muted"))
    return column(label(menu.menuAction().iconText(), "heading"), rows, None)


class ShortcutsDialog(QDialog):
    def __init__(self, parent: QWidget, *menus: QMenu) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keyboard shortcuts")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        lists, done = row(*map(_listed, menus), spacing=36), button("Done", self.accept, "primary")
        self.setLayout(column(lists, row(None, done), spacing=12, margin=20))
