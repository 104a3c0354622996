"""Words to the user, in the view that they are about. They are never read as rich text."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractScrollArea, QLabel, QSizePolicy

from bpe_studio.gui.layouts import column
from bpe_studio.gui.widgets import set_role
from bpe_studio.gui.wording import sentence, without_middle, wrappable

_LONGEST_NOTICE = 600


class Notice(QLabel):
    """A message in the place where it belongs. It takes no room while empty."""

    def __init__(self, name: str = "Message") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setAccessibleName(name)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setMinimumWidth(1)  # A long path must not widen the panel.
        self.hide()

    def show_error(self, message: str) -> None:
        self._show(sentence(message), "error")

    def show_note(self, message: str) -> None:
        self._show(message, "note")

    def dismiss(self) -> None:
        self.clear()
        self.hide()

    def _show(self, message: str, role: str) -> None:
        self.setText(wrappable(without_middle(message, _LONGEST_NOTICE)))
        set_role(self, role)
        self.setVisible(bool(message))


class Hint(QLabel):
    """What to do next, written across an empty view. Set the text to "" to remove it."""

    def __init__(self, view: QAbstractScrollArea, text: str = "") -> None:
        super().__init__(text, view.viewport(), textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setProperty("role", "muted")
        self.setMargin(10)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        view.viewport().setLayout(column(self))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
