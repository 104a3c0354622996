"""A message in the status bar, where it neither moves nor covers the panels."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from bpe_studio.gui import dialogs
from bpe_studio.gui.layouts import row
from bpe_studio.gui.widgets import ElidedLabel, button, icon_button, set_role


class Banner(QFrame):
    """It stays until the user closes it. Details shows what does not fit on its one line."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self._messages: list[str] = []
        self._line = ElidedLabel()
        self._line.elision = Qt.TextElideMode.ElideMiddle  # The cause comes after the path.
        close = icon_button("close", "Dismiss", self.dismiss)
        self.setLayout(row(self._line, button("Details…", self._show_all, "quiet"), close))
        self.hide()

    def text(self) -> str:
        return "\n".join(self._messages)

    def add_error(self, message: str) -> None:
        self.add_note(message)
        set_role(self, "error")

    def add_note(self, message: str) -> None:
        self._messages.append(message)
        count = len(self._messages)
        message = " ".join(message.split())
        self._line.setText(message if count == 1 else f"{count} messages. The last: {message}")
        self.setAccessibleDescription(self.text())
        self.show()

    def dismiss(self) -> None:
        self._messages.clear()
        set_role(self, "note")
        self.hide()

    def _show_all(self) -> None:
        dialogs.tell(self.window(), "\n\n".join(self._messages[-8:]), "The latest messages")
