"""Uses the window as a person does: by accessible names, clicks and keys."""

from contextlib import contextmanager

from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QAction, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QDialog,
    QMessageBox,
    QRadioButton,
    QTabBar,
    QWidget,
)
from shiboken6 import isValid

from bpe_studio.gui import jobs
from bpe_studio.gui.corpus.rows import COLUMNS
from bpe_studio.gui.open_model import OpenModel
from bpe_studio.gui.window import MainWindow

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
PATIENCE = 30_000


def find(root, name):
    """The one widget with this accessible name; a visible one, where several share it."""
    found = [widget for widget in root.findChildren(QWidget) if widget.accessibleName() == name]
    (widget,) = [widget for widget in found if widget.isVisible()] or found
    return widget


def settle(qtbot, root):
    """Wait until no job under `root` has work left."""

    def idle():
        QApplication.processEvents()
        return not any(job.busy for job in root.findChildren(jobs.Job))

    qtbot.waitUntil(idle, timeout=PATIENCE)
    QApplication.processEvents()


def cells(view):
    model = view.model()
    columns = [c for c in range(model.columnCount()) if not view.isColumnHidden(c)]
    return [[model.index(r, c).data() for c in columns] for r in range(model.rowCount())]


class Driver:
    def __init__(self, qtbot, data_folder, paths):
        self.qtbot = qtbot
        self.window = MainWindow(data_folder)
        self.state = self.window.state
        self.questions = []
        self.window.show()
        self.window.resize(1280, 720)
        self.window.start(paths)
        self.activate()
        self.settle()

    def __getitem__(self, name):
        return find(self.window, name)

    def activate(self):
        self.window.activateWindow()
        self.qtbot.waitUntil(self.window.isActiveWindow)

    def dispose(self):
        """End without asking anything and without tidying up, much as a crash would."""
        if not isValid(self.window):
            return
        self.window.hide()
        jobs.end_all()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def settle(self):
        settle(self.qtbot, self.window)

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)

    def click(self, name):
        widget = self[name]
        assert widget.isVisible() and widget.isEnabled(), name
        box = isinstance(widget, QCheckBox | QRadioButton)
        QTest.mouseClick(widget, LEFT, PLAIN, QPoint(8, 8) if box else widget.rect().center())

    def press(self, keys, name=None):
        if name is not None:
            self[name].setFocus()
        QTest.keySequence(QApplication.focusWidget(), QKeySequence(keys))

    def type(self, name, text):
        """Replace what a field holds, and leave it."""
        self.press("Ctrl+A", name)
        self.press("Backspace")
        QTest.keyClicks(self[name], text)
        self.press("Tab")

    def paste(self, name, text):
        QApplication.clipboard().setText(text)
        self.press("Ctrl+A", name)
        self.press("Ctrl+V")
        self.settle()

    def choose(self, name, text):
        box = self[name]
        assert box.isEnabled(), name
        index = box.findText(text, Qt.MatchFlag.MatchStartsWith)
        assert index >= 0, text
        while box.currentIndex() != index:
            QTest.keyClick(box, Qt.Key.Key_Down if box.currentIndex() < index else Qt.Key.Key_Up)
            self.settle()

    def show_tab(self, title):
        """Click a page of the window or of a sheet, or a tab of the page on show."""
        root = QApplication.activeModalWidget() or self.window
        ((bar, index),) = [
            (bar, index)
            for bar in root.findChildren(QTabBar)
            for index in range(bar.count())
            if bar.isVisible() and bar.tabText(index) == title
        ]
        QTest.mouseClick(bar, LEFT, PLAIN, bar.tabRect(index).center())
        self.settle()

    @contextmanager
    def page(self, title):
        self.show_tab(title)
        yield
        self.show_tab("Build")

    @contextmanager
    def settings(self, page):
        self.open_dialog("Settings")
        self.show_tab(page)
        yield
        self.close_dialog()

    def set_cell(self, row, column, text):
        """Click a cell of the sources' table, and type into it."""
        table = self["Sources"]
        place = table.visualRect(table.model().index(row, COLUMNS.index(column))).center()
        QTest.mouseClick(table.viewport(), LEFT, PLAIN, place)
        if QApplication.focusWidget() is table:
            self.press("F2")
        self.press("Backspace")
        QTest.keyClicks(QApplication.focusWidget(), text)
        self.press("Return")
        self.settle()

    def menu(self, text):
        (action,) = [one for one in self.window.findChildren(QAction) if one.iconText() == text]
        assert action.isEnabled(), text
        action.trigger()
        self.settle()

    def open_dialog(self, name):
        self.click(name)
        self.wait(lambda: QApplication.activeWindow() not in (None, self.window))
        self.settle()

    def close_dialog(self, name="Done"):
        self.click(name)
        self.settle()
        assert QApplication.activeModalWidget() is None
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        self.activate()

    def drop(self, *paths, on="Size"):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        at = QPointF(self[on].mapTo(self.window, self[on].rect().center()))
        for kind in (QDragEnterEvent, QDropEvent):
            event = kind(at, Qt.DropAction.CopyAction, data, LEFT, PLAIN)
            QApplication.sendEvent(self.window.windowHandle(), event)
        self.settle()

    def show(self, tokenizer, name="model"):
        self.state.add_model(OpenModel(name, tokenizer))
        self.settle()

    def train(self):
        self.click("Train")
        self.settle()
        return self.state.tokenizer

    def when_dialog(self, act, kind=QDialog):
        """Call `act` on the next modal dialog, from inside its event loop."""
        timer, before = QTimer(self.window, interval=5), QApplication.activeModalWidget()

        def look():
            dialog = QApplication.activeModalWidget()
            if isinstance(dialog, kind) and dialog is not before:
                timer.stop()
                act(dialog)

        timer.timeout.connect(look)
        timer.start()

    def will_answer(self, text):
        def answer(box):
            self.questions.append(f"{box.text()} {box.informativeText()}")
            buttons = {button.text(): button for button in box.buttons()}
            if text not in buttons:
                box.reject()
            QTest.mouseClick(buttons[text], LEFT)

        self.when_dialog(answer, QMessageBox)
