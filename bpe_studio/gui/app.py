"""Starting the application."""

import os
import signal
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from platformdirs import user_data_path
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from bpe_studio.gui import jobs
from bpe_studio.gui.crashes import CrashReporter
from bpe_studio.gui.responsiveness import Collector
from bpe_studio.gui.window import MainWindow


def open_window(paths: Sequence[str], data_folder: Path) -> tuple[QApplication, MainWindow]:
    application = QApplication(sys.argv[:1])
    application.setOrganizationName("bpe-studio")
    application.setApplicationName("bpe-studio")
    application.setDesktopFileName("bpe-studio")
    Collector(application)
    window = MainWindow(data_folder)
    CrashReporter(window, data_folder / "errors.log").install()
    window.show()
    QTimer.singleShot(0, window, partial(window.start, paths))
    return application, window


def main(paths: Sequence[str] = ()) -> int:
    """Show the window with these corpora and models, until it is closed."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's own handler cannot end Qt's loop.
    application, _window = open_window(paths, user_data_path("bpe-studio"))
    status = application.exec()
    jobs.end_all(patience=0.5)
    if jobs.any_running():
        os._exit(status)  # Python would wait for a thread that is stuck in a read.
    return status
