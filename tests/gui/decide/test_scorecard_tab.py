import csv

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QFileDialog

from bpe_studio import Source, train_from_texts
from bpe_studio.analysis import scoring
from bpe_studio.gui.decide.scorecard.scores import FLAG
from tests.analysis.samples import HELD_OUT, SAID, TEXT, by_merges, tokenizer, write
from tests.gui.decide.reading import scores
from tests.gui.driver import LEFT, find


@pytest.fixture
def tab(study):
    study.go_to("Scorecard")
    return study


def evaluate(tab, section="Text"):
    tab.click("Evaluate")
    tab.settle()
    return scores(tab["Scorecard"])[section]


def pick(tab, name, text):
    box = tab[name]
    assert box.isVisible()
    tab.qtbot.keyClick(box, Qt.Key.Key_Home)
    for _ in range(box.findText(text)):
        tab.qtbot.keyClick(box, Qt.Key.Key_Down)
    assert box.currentText() == text


def click_cell(tab, row, column):
    view = tab["Scorecard"]
    place = view.visualRect(view.model().index(row, column)).center()
    tab.qtbot.mouseClick(view.viewport(), LEFT, pos=place)
    tab.settle()


def in_dialog(tab, button, act):
    QTimer.singleShot(0, lambda: act(QApplication.activeModalWidget()))
    tab.click(button)
    tab.settle()


def add_sizes(tab, text):
    def answer(dialog):
        find(dialog, "Sizes to show").selectAll()
        tab.qtbot.keyClicks(find(dialog, "Sizes to show"), text)
        tab.qtbot.keyClick(dialog, Qt.Key.Key_Return)

    in_dialog(tab, "Sizes", answer)


def add_parallel(tab, tmp_path):
    answer = [str(write(tmp_path, name, text)) for name, text in SAID.items()], ""
    tab.monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: answer)
    tab.choose("Evaluation corpora", "Add parallel texts…")


def times(tokens, other):
    return f"{len(tokens) / len(other):.2f}×"


def test_from_empty_to_a_csv(tab, tmp_path, qtbot):
    assert tab.shows("Train or open a model") and not tab["Evaluate"].isEnabled()
    tab.open(bytes=by_merges(), trained=tokenizer())
    assert tab.shows("Add or drop text")
    paths = write(tmp_path, "seen.txt", TEXT), write(tmp_path, "new.txt", HELD_OUT)
    tab.add_files("Evaluation corpora", *paths)
    assert tab.shows("Click Evaluate to measure 4 cells")
    shown, ids = evaluate(tab), tokenizer().encode(HELD_OUT)
    assert shown["seen.txt"] == ["1.00×", times(tokenizer().encode(TEXT), TEXT.encode())]

    header = tab["Scorecard"].horizontalHeader()
    qtbot.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionPosition(1) + 20, 10))
    assert tab["Against"].currentText() == "trained"
    assert scores(tab["Scorecard"])["Text"]["new.txt"] == [times(HELD_OUT.encode(), ids), "1.00×"]
    pick(tab, "Metric", "Bytes per token")
    compression = f"{len(HELD_OUT.encode()) / len(ids):.2f}"
    assert scores(tab["Scorecard"])["Text"]["new.txt"] == ["1.00", compression]

    click_cell(tab, 2, 1)
    text, plot = tab["Text of the cell"], tab["Compression by size plot"]
    assert text.text == HELD_OUT.strip()
    assert text.spans.ids.tolist() == tokenizer().encode(text.text)
    assert [line.name for line in plot.lines] == ["bytes", "trained"]
    assert f"{plot.lines[1].y[-1]:.2f}" == compression
    for key in Qt.Key.Key_Up, Qt.Key.Key_Left:
        qtbot.keyClick(tab["Scorecard"], key)
    tab.settle()
    assert len(text.spans.ids) == len(TEXT.strip().encode())

    tab.export("Export the evaluation as CSV", tmp_path / "out.csv")
    saved = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [row["model"] for row in saved] == ["bytes", "bytes", "trained", "trained"]
    assert int(saved[3]["tokens"]) == len(ids)


def test_a_new_size_is_stale_and_the_rest_is_kept(tab, tmp_path, qtbot, monkeypatch):
    tab.open(bytes=by_merges(), trained=tokenizer())
    tab.add_files("Evaluation corpora", write(tmp_path, "a.txt", TEXT))
    before = evaluate(tab)
    qtbot.wait(10)
    qtbot.mouseClick(tab["Compression by size plot"].canvas, LEFT)
    smaller = tab.state.tokenizer
    assert 270 < len(smaller) < 360
    tips = [tab["Scorecard"].model().index(1, n).data(Qt.ItemDataRole.ToolTipRole) for n in (0, 1)]
    assert scores(tab["Scorecard"])["Text"] == before and tips[0] is None and "before" in tips[1]
    assert tab.shows("stale") and not tab["Report"].isEnabled()

    measured, steps = [], scoring.trial_steps
    monkeypatch.setattr(scoring, "trial_steps", lambda x, **k: measured.extend(x) or steps(x, **k))
    assert evaluate(tab)["a.txt"] == ["1.00×", times(smaller.encode(TEXT), TEXT.encode())]
    assert [len(trial.tokenizer) for trial in measured] == [len(smaller)]
    tab.state.set_size(len(tokenizer()))
    assert scores(tab["Scorecard"])["Text"] == before and not tab.shows("stale")

    tab.go_to("Compare")
    write(tmp_path, "a.txt", HELD_OUT)
    tab.go_to("Scorecard")
    assert tab.shows("stale")
    assert evaluate(tab)["a.txt"][1] == times(tokenizer().encode(HELD_OUT), HELD_OUT.encode())


def test_another_cells_text_is_shown_from_its_start(tab, tmp_path, qtbot):
    tab.open(trained=tokenizer())
    tab.add_files("Evaluation corpora", *(write(tmp_path, n, f"{n}\n" * 500) for n in "ab"))
    evaluate(tab)
    text = tab["Text of the cell"]
    qtbot.keyClick(text, Qt.Key.Key_End, Qt.KeyboardModifier.ControlModifier)
    assert text.visible_range()[0] > 0
    click_cell(tab, 2, 0)
    assert text.text[0] == "b" and text.visible_range()[0] == 0


def test_one_model_at_several_sizes(tab, tmp_path, qtbot):
    tab.open(trained=tokenizer())
    tab.add_files("Evaluation corpora", write(tmp_path, "a.txt", TEXT))
    problems = []

    def mistype(dialog):
        for text in "300 many", "1,000":
            find(dialog, "Sizes to show").setText(text)
            qtbot.keyClick(dialog, Qt.Key.Key_Return)
            problems.append(find(dialog, "Problem with the sizes").text())
        qtbot.keyClick(dialog, Qt.Key.Key_Escape)

    in_dialog(tab, "Sizes", mistype)
    assert "“many” is not a size" in problems[0] and "258 to 380 tokens, not 1,000" in problems[1]
    add_sizes(tab, "0.3k, 340 340")
    ids = [tokenizer().truncated(size).encode(TEXT) for size in (380, 340, 300)]
    assert evaluate(tab)["a.txt"] == [times(each, ids[0]) for each in ids]
    add_sizes(tab, " ")
    assert scores(tab["Scorecard"])["Text"]["a.txt"] == [f"{len(TEXT.encode()) / len(ids[0]):.2f}"]
    assert tab.shows("Add sizes or open another model")


def test_parallel_texts_and_what_flatters(tab, tmp_path):
    tab.open(bytes=by_merges(), lossy=tokenizer("characters"))
    add_parallel(tab, tmp_path)
    shown, section = evaluate(tab, "Added parallel text"), "Added parallel text"
    hindi, english = SAID["Hindi"].encode(), SAID["English"].encode()
    assert shown["Hindi"][0] == times(hindi, english) and shown["Hindi"][1].startswith("⚠")
    assert shown["Dearest"][0] == f"Hindi {times(hindi, english)}"
    click_cell(tab, 3, 1)
    assert "does not know" in tab["Warning about the cell"].text()
    pick(tab, "Language", "Hindi")
    assert scores(tab["Scorecard"])[section]["English"][0] == times(english, hindi)
    tab.choose("Evaluation corpora", "Greek", "Parallel text")
    shown = scores(tab["Scorecard"])
    assert shown["Text"]["Greek"][0] == "1.00×" and "Greek" not in shown[section]


def test_the_report_quotes_text_only_if_that_is_ticked(tab, tmp_path, qtbot):
    tab.open(**{"<b>model</b>": tokenizer()})
    tab.add_files("Evaluation corpora", write(tmp_path, "a.txt", "a secret tower"))
    assert not tab["Report"].isEnabled()
    evaluate(tab)
    path = tmp_path / "report.html"
    tab.monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
    in_dialog(tab, "Report", lambda dialog: qtbot.mouseClick(find(dialog, "Save"), LEFT))
    page = path.read_text("utf-8")
    assert "&lt;b&gt;model" in page and "tower" not in page and tmp_path.name not in page

    def tick(dialog):
        qtbot.keyClick(find(dialog, "Quote samples"), Qt.Key.Key_Space)
        qtbot.mouseClick(find(dialog, "Save"), LEFT)

    in_dialog(tab, "Report", tick)
    assert "tower" in path.read_text("utf-8")


def test_thirteen_texts_by_six_models_fit_the_smallest_screen(app, tmp_path):
    names = [*SAID, "Ελληνικά", "हिन्दी", "العربية", *(f"source-{n}" for n in range(5))]
    names.append("a-source-with-a-name-that-is-too-long-for-one-line")
    sources = [Source(text=TEXT, name=name) for name in names[4:]]
    parallel = [write(tmp_path, name, text) for name, text in SAID.items()]
    app.state.extra_sources.set((*sources, *(Source(path, parallel=path) for path in parallel)))
    for number in range(6):
        app.show(tokenizer().truncated(380 - number), f"SomeOwner/A-Model-{number}B-Instruct")
    app.show_tab("Decide")
    app.click("Evaluate")
    app.settle()
    view = app["Scorecard"]
    assert app.window.size().toTuple() == (1280, 720)
    assert sum(map(len, scores(view).values())) == 13 + 3
    assert view.horizontalScrollBar().maximum() == view.verticalScrollBar().maximum() == 0
    line, across, down = view.fontMetrics().height(), view.horizontalHeader(), view.verticalHeader()
    assert across.name(0, across.sectionSize(0)).lines + 1 <= across.height() / line
    for row in range(down.count()):
        assert down.name(row, down.width()).lines * line <= down.sectionSize(row)


def test_files_of_one_name_are_told_apart_and_removable(tab, tmp_path):
    for language in "en", "ja":
        (tmp_path / language).mkdir()
        tab.add_files("Evaluation corpora", write(tmp_path / language, "test.txt", TEXT))
    tab.open(trained=tokenizer())
    assert list(evaluate(tab)) == ["test.txt (en)", "test.txt (ja)"]
    tab.choose("Evaluation corpora", "test.txt (en)", "Remove")
    assert list(scores(tab["Scorecard"])["Text"]) == ["test.txt"]


def test_an_error_names_its_cause_and_can_be_mended(tab, tmp_path, qtbot):
    (tmp_path / "old.txt").write_bytes(b"tea caf\xe9")
    tab.open(bytes=by_merges())
    tab.add_files("Evaluation corpora", tmp_path / "old.txt")
    pick(tab, "Metric", "Tokens")
    assert evaluate(tab) == {"old.txt": [""]}
    assert tab.shows("old.txt") and tab.shows("encoding")

    def answer():
        encoding = find(QApplication.activeModalWidget(), "Encoding")
        encoding.selectAll()
        qtbot.keyClicks(encoding, "cp1252")
        qtbot.keyClick(encoding.completer().popup(), Qt.Key.Key_Escape)
        qtbot.keyClick(encoding, Qt.Key.Key_Return)

    QTimer.singleShot(0, answer)
    tab.choose("Evaluation corpora", "old.txt", "Format, field and encoding…")
    assert evaluate(tab) == {"old.txt": ["9"]}
    assert not tab["Evaluation message"].isVisible()


def test_stop(tab, tmp_path):
    tab.open(**{f"copy {n}": tokenizer("longest-match").truncated(300 + n) for n in range(20)})
    tab.add_files("Evaluation corpora", write(tmp_path, "long.txt", TEXT * 5000))
    tab.click("Evaluate")
    tab.click("Stop evaluation")
    tab.settle()
    assert "" in scores(tab["Scorecard"])["Text"]["long.txt"] and tab.shows("Stopped")
    assert tab["Evaluate"].isVisible() and not tab["Stop evaluation"].isVisible()


def test_in_the_whole_window_on_the_training_corpus(app, tmp_path):
    app.drop(write(tmp_path, "a.txt", TEXT))
    trained = app.train()
    app.show_tab("Decide")
    menu = app["Evaluation corpora"].menu()
    menu.popup(QPoint())
    for key in (*[Qt.Key.Key_Down] * 4, Qt.Key.Key_Return):
        app.qtbot.keyClick(menu, key)
    app.click("Evaluate")
    app.settle()
    app.choose("Metric", "Tokens")
    assert scores(app["Scorecard"])["Text"] == {"a.txt": [f"{FLAG} {len(trained.encode(TEXT)):,}"]}
    assert "was trained on this text" in app["Warning about the cell"].text()


def test_dropped_files_are_never_moved(app, tmp_path):
    app.show_tab("Decide")
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(write(tmp_path, "a.txt", TEXT))])
    actions = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
    details = QPointF(500, 400), actions, data, LEFT, Qt.KeyboardModifier.ShiftModifier
    for event in QDragEnterEvent(*details), QDropEvent(*details):
        assert event.proposedAction() == Qt.DropAction.MoveAction
        QApplication.sendEvent(app.window, event)
        assert event.isAccepted() and event.dropAction() == Qt.DropAction.CopyAction
    app.settle()
    assert app["Evaluation corpora"].text() == "1 text"


def test_an_extension_fills_the_plot(tab, tmp_path):
    base = tokenizer()
    extended = train_from_texts([HELD_OUT] * 2, base=base, merges=8)
    tab.open(base=base, extended=extended)
    tab.add_files("Evaluation corpora", write(tmp_path, "a.txt", HELD_OUT))
    evaluate(tab)
    shorter, longer = tab["Compression by size plot"].lines
    assert (longer.x[0], shorter.x[-1], longer.x[-1]) == (len(base) - 2, len(base), len(base) + 8)
    tokens = len(base.truncated(len(base) - 2).encode(HELD_OUT))
    assert longer.y[0] == shorter.y[0] == pytest.approx(len(HELD_OUT.encode()) / tokens)


def test_an_export_never_replaces_the_text_that_was_measured(tab, tmp_path):
    path = write(tmp_path, "held-out.csv", "text\nsome words\n")
    tab.open(trained=tokenizer())
    tab.add_files("Evaluation corpora", path)
    evaluate(tab)
    tab.export("Export the evaluation as CSV", path)
    box = QApplication.activeModalWidget()
    assert "one of the inputs" in box.informativeText()
    assert (tmp_path / "held-out.csv").read_text() == "text\nsome words\n"
    box.close()


def test_a_model_alone_starts_with_a_metric_that_says_something(tab, tmp_path):
    tab.open(trained=tokenizer())
    tab.add_files("Evaluation corpora", write(tmp_path, "a.txt", TEXT))
    assert tab["Metric"].currentText() == "Bytes per token"
    tab.open(bytes=by_merges())
    assert tab["Metric"].currentText() == "Relative cost"
    pick(tab, "Metric", "Tokens")
    tab.choose("Models to evaluate", "bytes")
    assert tab["Metric"].currentText() == "Tokens"
