"""The window as a whole: names, keys, theme, memory, start-up and unexpected errors."""

import gc
import itertools
import shutil
import subprocess
import sys
import threading
import weakref

import pytest
from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QSplitter

from bpe_studio import Tokenizer, warmup
from bpe_studio.gui import theme
from bpe_studio.gui.corpus.adding import SAMPLE_CORPUS
from bpe_studio.gui.crashes import CrashReporter
from bpe_studio.gui.open_model import OpenModel
from bpe_studio.gui.window import MainWindow
from bpe_studio.gui.wording import sentence
from bpe_studio.kernels.cache import being_filled
from tests.gui.driver import find

NAMES = [
    "Corpus",
    "Recipe",
    "Vocabulary size",
    "Train",
    "Pause",
    "Stop",
    "Merge count plot",
    "Compression plot",
    "Text to inspect",
    "Token IDs",
    "Vocabulary",
    "Search vocabulary",
    "Size",
    "Export",
]


def action(app, text):
    return next(each for each in app.window.findChildren(QAction) if each.iconText() == text)


def test_every_panel_shows_at_once_at_1280_by_720(launch):
    app = launch(SAMPLE_CORPUS)
    app.train()
    assert app.window.size().toTuple() == (1280, 720)
    for name in NAMES:
        middle = app[name].mapTo(app.window, app[name].rect().center())
        assert app[name] is (top := app.window.childAt(middle)) or app[name].isAncestorOf(top), name


def test_tab_reaches_every_control_and_is_never_trapped(launch):
    app = launch(SAMPLE_CORPUS)
    app.press("Ctrl+Return")
    app.settle()
    app.paste("Text to inspect", "text")
    visited = []
    for _ in range(60):
        app.press("Tab")
        visited.append(QApplication.focusWidget().accessibleName())
    order = [
        "Corpus",
        "Recipe",
        "Vocabulary size",
        "Settings",
        "Train",
        "Text to inspect",
        "Token IDs",
    ]
    order += ["Copy IDs", "Search vocabulary", "Vocabulary", "Model", "Size", "Export"]
    tour = visited[visited.index("Corpus") :]
    assert list(dict.fromkeys(name for name in tour if name in order)) == order
    assert app.state.text == "text"


def test_the_theme_follows_the_system_unless_overridden(app, launch, monkeypatch):
    hints = QApplication.styleHints()
    monkeypatch.setattr(type(hints), "colorScheme", lambda _: Qt.ColorScheme.Dark)
    hints.colorSchemeChanged.emit(Qt.ColorScheme.Dark)
    assert app.window.grab().toImage().pixelColor(2, 300).name() == theme.DARK.window
    action(app, "Light").trigger()
    assert theme.colors() is theme.LIGHT
    assert launch().window.theme.choice == "light"


def test_layout_and_recent_files_are_remembered(launch, tmp_path, sample_tokenizer):
    sample_tokenizer.save(tmp_path / "a&b")
    first = launch(tmp_path / "a&b")
    first.window.findChild(QSplitter, "right").setSizes([400, 200])
    first.window.close()
    second = launch()
    above, below = second.window.findChild(QSplitter, "right").sizes()
    assert above > below
    recent = action(second, "Open recent").menu()
    recent.aboutToShow.emit()
    recent.actions()[0].trigger()
    second.settle()
    assert second.state.current.name == "a&b"


@pytest.mark.qt_no_exception_capture
def test_an_unexpected_error_is_shown_and_logged(app, tmp_path, sample_tokenizer, monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    CrashReporter(app.window, tmp_path / "errors.log").install()
    with monkeypatch.context() as broken:
        broken.setattr(Tokenizer, "annotate", lambda *_, **__: 1 / 0)
        app.show(sample_tokenizer)
    app.click("Copy details")
    assert "ZeroDivisionError" in QApplication.clipboard().text()
    assert "ZeroDivisionError" in (tmp_path / "errors.log").read_text()
    app.click("Carry on")
    app.activate()
    app.paste("Text to inspect", "the")
    assert app["Token IDs"].toPlainText() and not app["Inspector message"].isVisible()


@pytest.mark.parametrize("child_ends_first", [False, True])
def test_a_first_launch_compiles_in_a_child_while_the_window_works(
    qtbot, tmp_path, sample_tokenizer, monkeypatch, child_ends_first
):
    essentials = threading.Event()
    monkeypatch.setattr(warmup, "has_essentials", essentials.is_set)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as child:
        monkeypatch.setattr(warmup, "is_compiled", lambda: False)
        monkeypatch.setattr(warmup, "compile_in_child", lambda: child)
        window = MainWindow(tmp_path)
        qtbot.addWidget(window, before_close_func=lambda w: w.state.close_model(w.state.current))
        window.start([str(SAMPLE_CORPUS)])
        qtbot.waitUntil(lambda: "Compiling" in find(window, "Activity").text())
        qtbot.waitUntil(lambda: bool(window.state.sources), timeout=60_000)
        find(window, "Train").click()
        qtbot.wait(200)
        assert window.train.run.running and window.state.tokenizer is None
        if not child_ends_first:
            essentials.set()
            qtbot.waitUntil(lambda: window.state.current is not None, timeout=60_000)
            assert being_filled.is_set()
        child.stdin.write(b"\n")
        child.stdin.flush()
        qtbot.waitUntil(lambda: window.state.current is not None, timeout=60_000)
        qtbot.waitUntil(lambda: not being_filled.is_set() and find(window, "Activity").text() == "")


def test_the_window_opens_without_numba():
    code = "import sys, bpe_studio.gui.app; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_without_a_cache_the_engine_is_compiled_once_and_the_window_says_why(
    qtbot, tmp_path, monkeypatch
):
    compiled, children = threading.Event(), []
    monkeypatch.setattr(warmup, "can_cache", lambda: False)
    monkeypatch.setattr(warmup, "is_compiled", lambda: False)
    monkeypatch.setattr(warmup, "compile_in_child", lambda: children.append("started"))
    monkeypatch.setattr(warmup, "load", lambda: compiled.wait(10))
    window = MainWindow(tmp_path)
    qtbot.addWidget(window)
    window.start()
    qtbot.waitUntil(lambda: "NUMBA_CACHE_DIR" in find(window, "Activity").text())
    compiled.set()
    qtbot.waitUntil(lambda: not find(window, "Activity").text())
    assert not children


def test_the_first_window_leaves_room_for_its_title_bar(qtbot, tmp_path):
    window = MainWindow(tmp_path)
    qtbot.addWidget(window)
    assert window.height() <= window.screen().availableSize().height() - 30


def test_a_search_leads_to_its_results_by_keyboard(app, sample_tokenizer):
    app.show(sample_tokenizer)
    for key, token_id in ("Return", 300), ("Down", 400):
        app.press("Ctrl+F")
        app.paste("Search vocabulary", str(token_id))
        app.press(key)
        assert app["Vocabulary"].hasFocus() and app.state.selected_token == token_id


def test_a_message_moves_nothing_and_nothing_overlaps(launch, tmp_path):
    paths = [shutil.copy(SAMPLE_CORPUS, tmp_path / f"{number}.txt") for number in range(12)]
    app = launch(*paths)
    app.train()
    app.type("Vocabulary size", "5")
    app.train()

    def places():
        return [QRect(app[name].mapTo(app.window, QPoint()), app[name].size()) for name in NAMES]

    before = places()
    app.drop(tmp_path / ("missing " * 20) / "tokenizer.json")
    assert app["Window message"].isVisible() and places() == before
    assert not any(one.intersects(other) for one, other in itertools.combinations(before, 2))
    assert app.window.size().toTuple() == (1280, 720)


STUCK = """
import sys, threading
from pathlib import Path
from PySide6.QtCore import QSettings, QTimer
from bpe_studio.gui import app, jobs, window
QSettings.setDefaultFormat(QSettings.Format.IniFormat)
QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, sys.argv[1])
app.user_data_path = lambda _: Path(sys.argv[1])
window._PATIENCE_SECONDS = 0.1
def start(self, paths):
    jobs.Job(self, failed=print).run(threading.Event().wait, print)
    QTimer.singleShot(50, self.close)
window.MainWindow.start = start
app.main()
"""


def test_the_process_ends_with_its_window_though_a_thread_is_stuck(tmp_path):
    assert subprocess.run([sys.executable, "-c", STUCK, tmp_path], timeout=60).returncode == 0


def fits(dialog):
    labels = [one for one in dialog.findChildren(QLabel) if one.isVisible() and not one.wordWrap()]
    is_whole = all(one.width() >= one.sizeHint().width() for one in labels)
    return is_whole and dialog.width() <= 1280 and dialog.height() <= 680


def test_the_list_of_shortcuts_is_whole_and_fits_a_small_screen(app):
    app.press("F1")
    dialog = QApplication.activeModalWidget()
    shown = {one.text() for one in dialog.findChildren(QLabel)}
    keys = {one.shortcut().toString() for one in app.window.findChildren(QAction)} - {"", "F1"}
    assert len(keys) > 30 and keys <= shown and fits(dialog)


def test_the_quit_dialog_fits_however_many_models_are_unexported(app, sample_tokenizer):
    seen = []

    def look(box):
        seen.append((fits(box), box.informativeText()))
        box.reject()

    models = [OpenModel(f"run {number}", sample_tokenizer) for number in range(50)]
    app.state.add_models(models)
    for model in models:
        model.saved = False  # Only now, so that no copies are written for a crash.
    app.when_dialog(look)
    app.press("Ctrl+Q")
    [(is_whole, text)] = seen
    assert is_whole and "and 40 more" in text


def test_a_standing_error_hides_no_later_news(launch, tmp_path):
    app = launch(SAMPLE_CORPUS)
    app.drop(tmp_path / "missing" / "tokenizer.json")
    app.menu("Copy as command")
    news = app["Announcement"]
    assert app["Window message"].isVisible() and news.isVisible()
    assert news.text().startswith("Copied") and news.width() >= news.sizeHint().width()


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("there is no text", "There is no text."),
        ("vocab_size 5 is too small: use 258", "vocab_size 5 is too small: use 258"),
        ("notes.txt: not found in /home/me", "notes.txt: not found in /home/me"),
    ],
)
def test_messages_become_sentences_and_names_stay_as_they_are(message, shown):
    assert sentence(message) == shown


@pytest.mark.parametrize("page", ["Corpus", "Scorecard", "Compare", "Health"])
def test_tab_reaches_every_button_of_the_other_pages(launch, page):
    app = launch(SAMPLE_CORPUS)
    app.train()
    app.show_tab("Corpus" if page == "Corpus" else "Decide")
    app.show_tab(page)
    visited = set()
    for _ in range(50):
        app.press("Tab")
        visited.add(QApplication.focusWidget())
    buttons = app.window.findChildren(QAbstractButton)
    assert {one for one in buttons if one.isVisible() and one.isEnabled()} <= visited
    assert app["Pages"].width() >= app["Pages"].sizeHint().width() and app.window.width() == 1280


def test_a_closed_model_is_freed_without_the_collector(launch, tmp_path, sample_tokenizer):
    sample_tokenizer.save(tmp_path / "model")
    app = launch(tmp_path / "model", SAMPLE_CORPUS)
    model = weakref.ref(app.state.tokenizer.model)
    gc.disable()
    try:
        app.paste("Text to inspect", "some text")
        for dialog, way_out in ("Model details", "Cancel"), ("Export", "Cancel"):
            app.open_dialog(dialog)
            app.close_dialog(way_out)
        app.show_tab("Candidates")
        with app.page("Corpus"):
            app.open_dialog("Shard")
            app.close_dialog("Close")
        app.press("Ctrl+W")
        app.wait(lambda: model() is None)
    finally:
        gc.enable()
