"""The vocabulary table, the Words view, the token's details and the size slider."""

import csv

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

import bpe_studio
from bpe_studio.analysis.usage import Usage
from tests.gui.driver import LEFT, PLAIN, cells

COUNTS = {"low": 9, " lower": 4, "猫": 3, "=1+1": 2}


@pytest.fixture(scope="module")
def tokenizer():
    return bpe_studio.train_from_counts(COUNTS)


@pytest.fixture
def app(app, tokenizer):
    app.show(tokenizer)
    return app


def texts(app):
    app.settle()
    return [row[1] for row in cells(app["Vocabulary"])]


def click_header(app, section):
    header = app["Vocabulary"].horizontalHeader()
    at = QPoint(header.sectionViewportPosition(section) + 20, 8)
    QTest.mouseClick(header.viewport(), LEFT, PLAIN, at)


def test_a_row_tells_all_about_a_token(app, tokenizer, qtmodeltester):
    rows = cells(app["Vocabulary"])
    assert len(rows) == len(tokenizer)
    assert rows[259] == ["259", "low", "low", "3", "13", "lo w"]
    assert rows[tokenizer.vocab["ç"]][:4] == [str(tokenizer.vocab["ç"]), "<0xE7>", "ç", "1"]
    qtmodeltester.check(app["Vocabulary"].model())


def test_search_by_text_id_and_expression(app):
    app.press("Ctrl+F")
    QTest.keyClicks(app["Search vocabulary"], "lower")
    assert texts(app) == ["·lower"]
    app.type("Search vocabulary", "259")
    assert texts(app) == ["low"]
    app.click("Regular expression")
    app.type("Search vocabulary", "^lo.?$")
    assert texts(app) == ["lo", "low"]
    app.type("Search vocabulary", "(")
    app.settle()
    assert "regular expression" in app["Vocabulary message"].text()


def test_filter_and_sort(app):
    app.choose("Show", "Special")
    assert texts(app) == ["<|endoftext|>", "<|padding|>"]
    app.choose("Show", "Learned")
    click_header(app, 3)
    click_header(app, 3)
    assert texts(app)[0] == "·lower"


def test_selecting_a_token_shows_its_tree_and_marks_it_in_the_text(app, tokenizer):
    app.type("Search vocabulary", "low")
    app.settle()
    view = app["Vocabulary"]
    QTest.mouseClick(
        view.viewport(), LEFT, PLAIN, view.visualRect(view.model().index(0, 1)).center()
    )
    assert app["Merge tree"].accessibleDescription() == "((l + o) + w)"
    assert app["Text to inspect"].selected_id == tokenizer.vocab["low"]
    user = cells(app["Used in"])[0]
    app.press("Down", "Used in")
    app.press("Return")
    assert str(app.state.selected_token) == user[1]
    assert view.currentIndex().data() == user[1]


def test_the_csv_holds_the_listed_tokens_as_text(app, tmp_path, monkeypatch):
    path = tmp_path / "tokens.csv"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
    app.type("Search vocabulary", "=1+1")
    app.settle()
    app.click("Export the listed tokens as CSV")
    app.settle()
    (row,) = csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())
    assert "=1+1" in row["text"] and not row["text"].startswith("=")


def test_real_frequencies_add_a_column_until_the_model_changes(app, tokenizer):
    app.state.set_usage(Usage(tokenizer.model, np.arange(len(tokenizer)), contexts=None))
    app.settle()
    assert cells(app["Vocabulary"])[259][5] == "259"
    app.press("Ctrl+[")
    app.settle()
    assert cells(app["Vocabulary"])[259][5] == "lo w"


def test_everything_follows_the_size(app, tokenizer):
    app.paste("Text to inspect", "low lower")
    app.show_tab("Words")
    assert cells(app["Words"])[:2] == [["low", "9", "1", "low"], ["·lower", "4", "1", "·lower"]]
    app.press("Home", "Size")
    app.press("Right")
    app.settle()
    smaller = bpe_studio.train_from_counts(COUNTS, vocab_size=259)
    assert app["Token IDs"].toPlainText().split() == list(map(str, smaller.encode("low lower")))
    assert cells(app["Words"])[0] == ["low", "9", "2", "lo w"]
    assert len(texts(app)) == 259
    assert app["Compression plot"].readout.text().endswith("at merge 1")


def test_step_and_play_replay_one_merge_at_a_time(app, tokenizer):
    sizes = []
    app.state.tokenizer_changed.connect(lambda: sizes.append(len(app.state.tokenizer)))
    app.click("Play")
    app.wait(lambda: len(sizes) >= 2)
    app.click("Play")
    app.click("Step")
    app.settle()
    assert sizes == list(range(258, 258 + len(sizes)))
    assert app.state.selected_token == sizes[-1] - 1


def test_each_model_keeps_its_own_size(app, tokenizer, sample_tokenizer):
    app.type("Size shown", "260")
    app.show(sample_tokenizer, "sample")
    assert app["Size"].value() == 700
    app.choose("Model", "model")
    assert app["Size"].value() == len(texts(app)) == 260


def test_a_tree_ends_at_characters_and_a_wide_one_shows_its_root(app):
    alphabet = "абвгдежзийклмнопрстуфхцчшщъыьэюя"
    model = bpe_studio.train_from_counts({"д": 20, "а": 20, "да": 9, alphabet: 2}, merges=200)
    app.show(model)
    tree = app["Merge tree"]
    for text, drawn in ("да", "(д + а)"), ("д", "(<0xD0> + <0xB4>)"):
        app.state.select_token(*model.encode(text))
        assert tree.accessibleDescription() == drawn
    app.state.select_token(*model.encode(alphabet))
    app.wait(lambda: tree.horizontalScrollBar().value() > 0)
    assert tree.widget().visibleRegion().contains(tree.widget().first_root().toPoint())


def test_a_words_tree_stops_at_whole_characters_and_follows_the_zoom(app):
    app.show(bpe_studio.train_from_texts(["да", "да", "д", "д", "а", "а"], merges=3))
    app.paste("Text to inspect", "да")
    app.press("Ctrl+I")
    app.settle()
    tree = app["Split tree"]
    assert tree.accessibleDescription() == "(д + а)"
    height = tree.widget().minimumHeight()
    app.press("Ctrl+=")
    assert tree.widget().minimumHeight() > height


def test_play_stops_under_a_dialog_that_works_on_the_size_shown(app, sample_tokenizer):
    app.show(sample_tokenizer)
    timer = app.window.size_control.findChild(QTimer)
    app.click("Play")
    app.click("Export")
    size = len(app.state.tokenizer)
    app.wait(lambda: not timer.isActive())
    assert len(app.state.tokenizer) == size
