import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from bpe_studio.gui import jobs
from bpe_studio.gui.decide.page import DecidePage
from bpe_studio.gui.open_model import OpenModel
from tests.gui.driver import LEFT, cells, find, settle


class Study:
    """The three tabs on their own, driven by clicks and keys."""

    def __init__(self, qtbot, monkeypatch, state):
        self.qtbot, self.monkeypatch = qtbot, monkeypatch
        self.state = state
        self.page = DecidePage(state)
        self.tabs = self.page.tabs
        qtbot.addWidget(self.page)
        self.page.resize(1260, 620)
        with qtbot.waitActive(self.page):
            self.page.show()
            self.page.activateWindow()

    def open(self, **tokenizers):
        for name, tokenizer in tokenizers.items():
            self.state.add_model(OpenModel(name, tokenizer))
        self.settle()

    def go_to(self, title):
        bar = self.tabs.tabBar()
        index = [bar.tabText(index) for index in range(bar.count())].index(title)
        self.qtbot.mouseClick(bar, LEFT, pos=bar.tabRect(index).center())
        self.settle()

    def __getitem__(self, name):
        return find(self.tabs.currentWidget(), name)

    def click(self, name):
        assert self[name].isVisible() and self[name].isEnabled()
        self.qtbot.mouseClick(self[name], LEFT)

    def choose(self, name, *entries):
        """Opens a button's menu, and walks to an entry by keyboard."""
        menu = self[name].menu()
        menu.popup(self[name].mapToGlobal(self[name].rect().bottomLeft()))
        for entry in entries:
            [action] = [action for action in menu.actions() if action.text() == entry]
            menu.setActiveAction(action)
            submenu = action.menu()
            self.qtbot.keyClick(menu, Qt.Key.Key_Return)
            menu = submenu
        self.settle()

    def add_files(self, name, *paths):
        answer = ([str(path) for path in paths], "")
        self.monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: answer)
        self.choose(name, "Add files…")

    def export(self, name, path):
        self.monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
        self.click(name)
        self.settle()

    def click_row(self, name, row):
        view = self[name]
        place = view.visualRect(view.model().index(row, 0)).center()
        self.qtbot.mouseClick(view.viewport(), LEFT, pos=place)

    def rows(self, name):
        return cells(self[name])

    def shows(self, words):
        labels = self.tabs.currentWidget().findChildren(QWidget)
        return any(
            words in one.text() for one in labels if one.inherits("QLabel") and one.isVisible()
        )

    def settle(self):
        settle(self.qtbot, self.tabs)


@pytest.fixture
def study(qtbot, monkeypatch, state):
    yield Study(qtbot, monkeypatch, state)
    jobs.end_all()
