import csv

import pytest
from PySide6.QtCore import Qt

from bpe_studio import train_from_texts
from tests.analysis.samples import KINDS_OF_MODEL, TEXT, by_merges, tokenizer, write


@pytest.fixture
def tab(study):
    study.go_to("Health")
    return study


def count_uses(tab):
    tab.click("Count uses")
    tab.settle()
    return dict(tab.rows("Kinds of token"))


def test_rare_tokens_are_listed_where_training_is_known(tab):
    tab.open(own=train_from_texts(["ab"] * 10 + ["cd"] * 9, merges=2))
    row = [title for title, _ in tab.rows("Kinds of token")].index("Rare in training")
    tab.click_row("Kinds of token", row)
    assert [row[1] for row in tab.rows("Token uses")] == ["cd"]
    assert tab.shows("fewer than ten times")
    tab.open(published=by_merges())
    assert tab.rows("Kinds of token")[row][1] == "–" and tab.shows("without the counts")


def test_from_empty_to_examples_and_a_csv(tab, tmp_path, qtbot):
    assert tab.shows("Train or open a model")
    tab.open(small=by_merges((b"b", b"c"), (b"a", b"b"), (b"ab", b"c"), (b"bc", b"d")))
    kinds = dict(tab.rows("Kinds of token"))
    assert (kinds["All"], kinds["Unreachable"], kinds["Unused"]) == ("260", "1", "–")
    assert dict(tab["Script chart"].bars)["Latin"] == 52 + 4
    tab.click_row("Kinds of token", 1)
    assert tab.shows("depends on a corpus")

    tab.add_files("Health corpora", write(tmp_path, "a.txt", "<i>bcd,bcd"))
    assert count_uses(tab)["Unused"] == "255"
    qtbot.keyClick(tab["Kinds of token"], Qt.Key.Key_Down)
    assert [row[1] for row in tab.rows("Token uses")] == ["b", "c", "d", "bc"]
    tab.export("Export these tokens as CSV", tmp_path / "out.csv")
    saved = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert [(row["text"], row["uses"]) for row in saved][-1] == ("bc", "0")

    tab.click_row("Kinds of token", 0)
    assert tab.rows("Token uses")[0] == ["259", "bcd", "2"]
    tab.click_row("Token uses", 0)
    examples = tab["Examples"]
    assert tab.state.selected_token == 259 and examples.isVisible()
    assert examples.text.split() == ["<i>bcd,bcd"] * 2
    assert examples.spans.starts.tolist() == [3, 19]


@pytest.mark.parametrize("kind", KINDS_OF_MODEL)
def test_counts_are_dropped_when_the_size_changes(tab, tmp_path, kind):
    one = tokenizer(kind)
    tab.open(model=one)
    tab.add_files("Health corpora", write(tmp_path, "a.txt", TEXT))
    count_uses(tab)
    assert tab.state.usage.counts.sum() == len(one.encode(TEXT))
    tab.state.set_size(len(one) - 2)
    tab.settle()
    kinds = dict(tab.rows("Kinds of token"))
    assert (kinds["All"], kinds["Unused"]) == (str(len(one) - 2), "–")
    assert count_uses(tab)["Unused"] != "–"


def test_stopping_or_changing_the_model_keeps_no_partial_counts(tab, tmp_path):
    tab.open(model=tokenizer())
    tab.add_files("Health corpora", write(tmp_path, "long.txt", TEXT * 30_000))
    tab.click("Count uses")
    tab.click("Stop health")
    tab.settle()
    assert tab.state.usage is None and tab.shows("Stopped")
    tab.click("Count uses")
    tab.open(other=by_merges())
    assert tab.state.usage is None and not tab.shows("Counting")


def test_it_waits_while_a_model_is_training(tab):
    tab.state.show_snapshot(tokenizer(), training=True)
    assert tab.shows("when training ends")
    tab.state.show_snapshot(tokenizer(), training=False)
    tab.settle()
    assert dict(tab.rows("Kinds of token"))["All"] == "380"
