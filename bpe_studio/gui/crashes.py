"""An unexpected exception is logged and shown, and the window carries on."""

import logging
import sys
import threading
import traceback
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from bpe_studio.gui.layouts import column, row
from bpe_studio.gui.theme import fixed_font
from bpe_studio.gui.widgets import button, label, named

_LOG_BYTES = 1_000_000


class _ErrorDialog(QDialog):
    def __init__(self, parent: QWidget, log: Path) -> None:
        super().__init__(parent)
        self.setWindowTitle("Unexpected error")
        self.details = named(QPlainTextEdit(readOnly=True, tabChangesFocus=True), "Error details")
        self.details.setFont(fixed_font())
        self.details.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        advice = f"Your models are still open, and you can carry on. This is also in {log}."
        carry_on = button("Carry on", self.accept, "primary")
        buttons = row(button("Copy details", self._copy), None, carry_on)
        parts = label("Something went wrong", "figure"), label(advice, "muted", wrap=True)
        self.setLayout(column(*parts, self.details, buttons, spacing=10, margin=20))
        carry_on.setDefault(True)
        self.resize(680, 420)

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self.details.toPlainText())


class CrashReporter(QObject):
    _caught = Signal(str)

    def __init__(self, window: QWidget, log: Path) -> None:
        super().__init__(window)
        self._window, self._log = window, log
        self._dialog: _ErrorDialog | None = None
        # Queued, since the exception may come from a thread, or from the middle of painting.
        self._caught.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def install(self) -> None:
        sys.excepthook = self._report
        threading.excepthook = self._report_from_thread

    def _report_from_thread(self, caught: threading.ExceptHookArgs) -> None:
        self._report(caught.exc_type, caught.exc_value, caught.exc_traceback)

    def _report(
        self, kind: type[BaseException], error: BaseException | None, trace: TracebackType | None
    ) -> None:
        details = "".join(traceback.format_exception(kind, error, trace))
        with suppress(OSError):
            self._log.parent.mkdir(parents=True, exist_ok=True)
            file = RotatingFileHandler(
                self._log, "a", _LOG_BYTES, 1, encoding="utf-8", errors="backslashreplace"
            )
            file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
            file.handle(logging.makeLogRecord({"msg": details}))
            file.close()
        self._caught.emit(details)

    def _show(self, details: str) -> None:
        self._dialog = self._dialog or _ErrorDialog(self._window, self._log)
        if not self._dialog.isVisible():
            self._dialog.details.setPlainText(details)
            self._dialog.open()
