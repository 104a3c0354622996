"""The bottom line of the window, where messages neither move nor cover the panels."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QFrame, QStatusBar

from bpe_studio.gui import dialogs
from bpe_studio.gui.layouts import row
from bpe_studio.gui.widgets import ElidedLabel, button, icon_button, label, named, set_role
from bpe_studio.gui.wording import sentence

_ANNOUNCEMENT_MILLISECONDS = 8000
_MOST_DETAILED = 8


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
        self.add_note(sentence(message))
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
        latest = "\n\n".join(self._messages[-_MOST_DETAILED:])
        dialogs.tell(self.window(), latest, "The latest messages")


class StatusBar(QStatusBar):
    def __init__(self) -> None:
        super().__init__(sizeGripEnabled=False)
        self.kept_work = Banner("Recovery message")
        """About the copies that outlive the window. Only the user dismisses it."""
        self.problems = Banner("Window message")
        self.activity = named(label("", "muted"), "Activity")
        self._announcement = named(ElidedLabel("muted"), "Announcement")
        self.setContentsMargins(6, 0, 6, 0)
        self.setFixedHeight(self.fontMetrics().height() + 16)
        for widget, stretch in (self._announcement, 1), (self.kept_work, 2), (self.problems, 2):
            self.addPermanentWidget(widget, stretch)
        self.addPermanentWidget(self.activity)
        self.messageChanged.connect(self._show_announcement)
        self._show_announcement("")

    def announce(self, message: str) -> None:
        """One that ends in an ellipsis tells of work under way, and stays until the next."""
        self.showMessage(message, 0 if message.endswith("…") else _ANNOUNCEMENT_MILLISECONDS)

    def paintEvent(self, event: QPaintEvent) -> None:
        """A label shows the message, since Qt would draw it in the room that a banner takes."""

    def _show_announcement(self, message: str) -> None:
        self._announcement.setText(message)
        self._announcement.setVisible(bool(message))
