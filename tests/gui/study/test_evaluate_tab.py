import csv

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QGraphicsView

from bpe_studio import train_from_texts
from tests.analysis.samples import HELD_OUT, TEXT, by_merges, tokenizer, write
from tests.gui.driver import LEFT, cells, find


@pytest.fixture
def tab(study):
    study.go_to("Evaluate")
    return study


def evaluate(tab):
    tab.click("Evaluate")
    tab.settle()
    return tab.rows("Evaluation")


def test_from_empty_to_a_csv(tab, tmp_path, qtbot):
    assert tab.shows("Train or open a model") and not tab["Evaluate"].isEnabled()
    tab.open(bytes=by_merges(), trained=tokenizer())
    assert tab.shows("Add or drop text")
    paths = write(tmp_path, "seen.txt", TEXT), write(tmp_path, "new.txt", HELD_OUT)
    tab.add_files("Evaluation corpora", *paths)
    assert tab.shows("Click Evaluate")

    def compression(text):
        return f"{len(text.encode()) / len(tokenizer().encode(text)):.2f}"

    assert [row[:3] for row in evaluate(tab)] == [
        ["bytes", "seen.txt", "1.00"],
        ["bytes", "new.txt", "1.00"],
        ["trained", "seen.txt", compression(TEXT)],
        ["trained", "new.txt", compression(HELD_OUT)],
    ]
    plot = tab["Compression by size plot"]
    tab.click_row("Evaluation", 1)
    assert [line.name for line in plot.lines] == ["trained", "bytes"]
    assert f"{plot.lines[0].y[-1]:.2f}" == compression(HELD_OUT)

    header = tab["Evaluation"].horizontalHeader()
    qtbot.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionPosition(1) + 20, 10))
    tab.export("Export the evaluation as CSV", tmp_path / "out.csv")
    saved = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [row["source"] for row in saved] == ["new.txt", "new.txt", "seen.txt", "seen.txt"]
    assert int(saved[3]["tokens"]) == len(tokenizer().encode(TEXT))


def test_a_click_on_the_plot_sets_the_size(tab, tmp_path, qtbot):
    tab.open(trained=tokenizer())
    tab.add_files("Evaluation corpora", write(tmp_path, "a.txt", TEXT))
    evaluate(tab)
    qtbot.wait(10)
    qtbot.mouseClick(tab["Compression by size plot"].findChild(QGraphicsView).viewport(), LEFT)
    size = len(tab.state.tokenizer)
    assert 270 < size < 360
    assert tab["Outdated figures"].isVisible()
    (row,) = evaluate(tab)
    assert not tab["Outdated figures"].isVisible()
    assert row[0] == f"trained at {size}" and str(size) in row


def test_dropped_files_of_one_name_are_told_apart_and_removable(tab, tmp_path):
    data = QMimeData()
    for language in "en", "ja":
        (tmp_path / language).mkdir()
        path = write(tmp_path / language, "test.txt", TEXT)
        data.setUrls([*data.urls(), QUrl.fromLocalFile(path)])
    details = QPointF(5, 5), Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier
    for event in QDragEnterEvent(*details), QDropEvent(*details):
        QApplication.sendEvent(tab["Evaluate"].parent(), event)
    tab.open(trained=tokenizer())
    english, japanese = (row[1] for row in evaluate(tab))
    assert (english[:2], japanese[:2]) == ("en", "ja")
    tab.choose("Evaluation corpora", english, "Remove")
    assert len(evaluate(tab)) == 1


def test_an_error_names_its_cause_and_can_be_mended(tab, tmp_path, qtbot):
    (tmp_path / "old.txt").write_bytes(b"tea caf\xe9")
    tab.open(bytes=by_merges())
    tab.add_files("Evaluation corpora", tmp_path / "old.txt")
    assert evaluate(tab) == []
    assert tab.shows("old.txt") and tab.shows("encoding")

    def answer():
        encoding = find(QApplication.activeModalWidget(), "Encoding")
        encoding.selectAll()
        qtbot.keyClicks(encoding, "cp1252")
        qtbot.keyClick(encoding.completer().popup(), Qt.Key.Key_Escape)
        qtbot.keyClick(encoding, Qt.Key.Key_Return)

    QTimer.singleShot(0, answer)
    tab.choose("Evaluation corpora", "old.txt", "Format, field and encoding…")
    assert evaluate(tab)[0][-1] == "9"
    assert not tab["Evaluation message"].isVisible()


def test_stop(tab, tmp_path):
    tab.open(**{f"copy {number}": tokenizer("longest-match") for number in range(20)})
    tab.add_files("Evaluation corpora", write(tmp_path, "long.txt", TEXT * 5000))
    tab.click("Evaluate")
    tab.click("Stop evaluation")
    tab.settle()
    assert len(tab.rows("Evaluation")) < 20 and tab.shows("Stopped after")
    assert tab["Evaluate"].isVisible() and not tab["Stop evaluation"].isVisible()


def test_in_the_whole_window_on_the_training_corpus(app, tmp_path):
    app.drop(write(tmp_path, "a.txt", TEXT))
    trained = app.train()
    app.show_tab("Decide")
    menu = app["Evaluation corpora"].menu()
    menu.popup(QPoint())
    for key in (*[Qt.Key.Key_Down] * 3, Qt.Key.Key_Return):
        app.qtbot.keyClick(menu, key)
    app.click("Evaluate")
    app.settle()
    [row] = cells(app["Evaluation"])
    assert row[3] == f"{len(trained.encode(TEXT)):,}"


def test_dropped_files_are_never_moved(tab, tmp_path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(write(tmp_path, "a.txt", TEXT))])
    actions = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
    details = QPointF(5, 5), actions, data, LEFT, Qt.KeyboardModifier.ShiftModifier
    for event in QDragEnterEvent(*details), QDropEvent(*details):
        assert event.proposedAction() == Qt.DropAction.MoveAction
        QApplication.sendEvent(tab["Evaluate"].parent(), event)
        assert event.isAccepted() and event.dropAction() == Qt.DropAction.CopyAction


def test_an_extension_fills_the_plot(tab, tmp_path):
    base = tokenizer()
    extended = train_from_texts([HELD_OUT] * 2, base=base, merges=8)
    tab.open(base=base, extended=extended)
    tab.add_files("Evaluation corpora", write(tmp_path, "a.txt", HELD_OUT))
    evaluate(tab)
    longer, shorter = tab["Compression by size plot"].lines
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
