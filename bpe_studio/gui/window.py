"""The main window: it places the panels, and guards against losing a model."""

from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QMenu, QStackedWidget, QTabBar, QTabWidget, QWidget

from bpe_studio.formats.names import PROJECT
from bpe_studio.gui import dialogs, jobs
from bpe_studio.gui.corpus.history import SourceHistory
from bpe_studio.gui.corpus.looks import Looks
from bpe_studio.gui.corpus.page import CorpusPage
from bpe_studio.gui.decide.page import DecidePage
from bpe_studio.gui.inspector.panel import InspectorPanel
from bpe_studio.gui.layouts import Splitter, column, holder, row
from bpe_studio.gui.menus import Menus
from bpe_studio.gui.model.bar import ModelChooser, SizeControl
from bpe_studio.gui.next_launch import NextLaunch
from bpe_studio.gui.open_model import OpenModel
from bpe_studio.gui.opening import Opener
from bpe_studio.gui.recovery import Recovery
from bpe_studio.gui.session import Session
from bpe_studio.gui.shipping.export_dialog import ExportDialog
from bpe_studio.gui.shipping.shard_dialog import ShardDialog
from bpe_studio.gui.startup import Startup
from bpe_studio.gui.state import State
from bpe_studio.gui.status_bar import StatusBar
from bpe_studio.gui.theme import Theme, icon
from bpe_studio.gui.train.panel import TrainPanel
from bpe_studio.gui.vocabulary.browser import Browser
from bpe_studio.gui.widgets import button, named, pop_up_under

_MOST_NAMED = 10
_PATIENCE_SECONDS = 3
_FIRST_SIZE = QSize(1440, 900)
_FRAME = QSize(8, 40)
"""Room for the title bar and borders, whose size is not known until the window is shown."""


class MainWindow(QMainWindow):
    def __init__(self, data_folder: Path) -> None:
        super().__init__()
        self.theme = Theme(self, str(QSettings().value("theme", "system")))
        self.state = State(self)
        self._looks = Looks(self.state)
        self._switch = named(QTabBar(drawBase=False, expanding=False), "Pages")
        self._pages = QStackedWidget()
        self.chooser = ModelChooser(self.state)
        self.size_control = SizeControl(self.state)
        self.train = TrainPanel(self.state, self._looks)
        self.inspector = InspectorPanel(self.state)
        self.browser = Browser(self.state)
        self.session = Session(self, self.state)
        self.history = SourceHistory(self.state)
        self._next_launch = NextLaunch(self, self.state, self.session, data_folder / "projects")
        self.opener = Opener(self, self.state, self.session)
        save = button("Save project", lambda: self.session.save(), "quiet")
        command = button("Copy as command", self.session.copy_command, "quiet")
        self._shard = button("Shard…", self.shard, "quiet")
        self._corpus = CorpusPage(self.state, self._looks, self.history, save, command, self._shard)
        self.startup = Startup(self)
        self._recovery = Recovery(self, self.state, data_folder / "recovery")
        self._menus = Menus(self)
        self._open = button("Open…", self._offer_opening)
        self._export = button("Export…", self.export, "primary")
        self._status = StatusBar()
        self.setWindowIcon(icon("icon"))
        self.setAcceptDrops(True)
        self._lay_out()
        self._restore_layout()
        self._connect()
        self._refresh()

    def _connect(self) -> None:
        self.train.corpus_wanted.connect(lambda: self.show_page("Corpus"))
        self._switch.currentChanged.connect(self._pages.setCurrentIndex)
        status = self._status
        self.opener.began.connect(status.problems.dismiss)
        self.opener.new_project_wanted.connect(self._next_launch.start_afresh)
        self.opener.failed.connect(status.problems.add_error)
        self.session.failed.connect(status.problems.add_error)
        self.session.opened.connect(self.history.forget)
        for keeper in (self._recovery, self._next_launch):
            keeper.failed.connect(status.kept_work.add_error)
            keeper.noted.connect(status.kept_work.add_note)
        self.startup.activity.connect(status.activity.setText)
        self.state.announced.connect(status.announce)
        self.session.changed.connect(self._refresh)
        self.state.models_changed.connect(self._refresh)
        self.state.tokenizer_changed.connect(self._refresh)

    def _lay_out(self) -> None:
        right = Splitter("right", (self.inspector, 38), (self.browser, 62), upright=True)
        pages = {
            "Build": Splitter("panels", (self.train, 28), (right, 72)),
            "Corpus": self._corpus,
            "Decide": DecidePage(self.state),
        }
        for title, page in pages.items():
            self._pages.addWidget(page)
            self._switch.addTab(title)
        self._switch.setObjectName("pages")
        self._switch.setUsesScrollButtons(False)
        buttons = row(self._open, self._export)
        bar = row(self._switch, self.chooser, (self.size_control, 1), buttons, spacing=18)
        self.setCentralWidget(holder(column(bar, self._pages, margin=(8, 2, 8, 0))))
        self.setStatusBar(self._status)
        # Each page remembers its focus. On Corpus it would start at a button, where Space saves.
        self._corpus.table.setFocus()
        self.inspector.editor.setFocus()

    def start(self, paths: Iterable[str] = ()) -> None:
        """Begin the work that should wait until the window is on the screen."""
        self.startup.start()
        self._recovery.start()
        self._next_launch.start()
        self.opener.open(paths, "new project")

    def open_paths(self, paths: Iterable[str]) -> None:
        self.opener.open(paths)

    def show_page(self, title: str) -> None:
        titles = [self._switch.tabText(index) for index in range(self._switch.count())]
        self._switch.setCurrentIndex(titles.index(title))
        if self._corpus.isVisible():
            self._corpus.table.setFocus()

    def go_to(self, control: QWidget) -> None:
        self.show_page("Build")
        control.setFocus()

    def show_next_tab(self) -> None:
        if (page := self._pages.currentWidget()) and (tabs := page.findChild(QTabWidget)):
            tabs.setCurrentIndex((tabs.currentIndex() + 1) % tabs.count())
            tabs.setFocus()

    def export(self) -> None:
        if self.state.current is not None:
            ExportDialog(self, self.state, self.state.current).open()

    def shard(self) -> None:
        if self.state.current is not None:
            ShardDialog(self, self.state, self.state.current).open()

    def close_model(self) -> None:
        model = self.state.current
        if model is not None and (model.saved or self._may_discard([model], "Discard")):
            self.state.close_model(model)

    def reset_layout(self) -> None:
        for each in self.findChildren(Splitter):
            each.reset()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        _accept_files(event)

    def dropEvent(self, event: QDropEvent) -> None:
        is_deciding = isinstance(self._pages.currentWidget(), DecidePage)
        self.opener.open(_accept_files(event), "measure" if is_deciding else "train")

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_quit():
            event.ignore()
            return
        settings = QSettings()
        settings.setValue("layout/window", self.saveGeometry())
        for each in self.findChildren(Splitter):
            settings.setValue(f"layout/{each.objectName()}", each.saveState())
        self.hide()
        jobs.end_all(_PATIENCE_SECONDS)
        self._next_launch.end()
        self._recovery.end()

    def _may_quit(self) -> bool:
        known = self.state.models  # A run that ends during its question is not asked about again.
        if self.train.run.running:
            answers = ["Stop and keep", "Discard and quit"]
            detail = "Stopping keeps the merges so far as a model that you can export."
            if not (has_merges := self.state.snapshot is not None):
                answers, detail = answers[1:], "It has no merges to keep yet."
            question = "Training has not finished."
            answer = dialogs.ask(self, question, detail, answers, default=has_merges)
            if answer != answers[-1]:
                if answer is not None:
                    self.train.run.stop()
                return False
        unsaved = [model for model in known if not model.saved]
        return not unsaved or self._may_discard(unsaved, "Discard and quit")

    def _may_discard(self, models: list[OpenModel], discard: str) -> bool:
        names = "\n".join(model.name for model in models[:_MOST_NAMED])
        if more := len(models[_MOST_NAMED:]):
            names += f"\nand {more:,} more"
        subject = "This model has" if len(models) == 1 else "These models have"
        question = f"{subject} not been exported."
        detail = f"{names}\n\nTo keep a model, export it at its full size."
        answer = dialogs.ask(self, question, detail, ["Export…", discard])
        if answer == "Export…":
            self.state.set_current(models[0])
            self.state.set_size(len(models[0].full))
            self.export()
        return answer == discard

    def _restore_layout(self) -> None:
        settings = QSettings()
        room = self.screen().availableSize() - _FRAME
        self.resize(room.boundedTo(_FIRST_SIZE))
        self.reset_layout()
        if isinstance(geometry := settings.value("layout/window"), QByteArray):
            self.restoreGeometry(geometry)
        for each in self.findChildren(Splitter):
            if isinstance(sizes := settings.value(f"layout/{each.objectName()}"), QByteArray):
                each.restoreState(sizes)

    def _offer_opening(self) -> None:
        menu = QMenu(self)
        menu.addActions(self._menus.open_actions)
        pop_up_under(self._open, menu)

    def _refresh(self) -> None:
        model = self.state.current
        self._export.setEnabled(model is not None and self.state.snapshot is None)
        self._shard.setEnabled(self._export.isEnabled() and bool(self.state.sources))
        titles, path = [model.name] if model else [], self.session.path
        if path is not None:
            titles.append(path.name + ("*" if self.session.is_modified else ""))
        self.train.project_name = path.stem if path and path.name != PROJECT else ""
        self.setWindowTitle(" – ".join([*titles, "BPE Studio"]))


def _accept_files(event: QDropEvent) -> list[str]:
    """The paths of the local files in a drag or drop, which is accepted if there are any."""
    paths = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
    if paths:
        event.setDropAction(Qt.DropAction.CopyAction)  # After a move, the source deletes the file.
        event.accept()
    return paths
