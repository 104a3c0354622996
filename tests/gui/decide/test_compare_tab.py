import pytest
from PySide6.QtCore import Qt

from tests.analysis.samples import KINDS_OF_MODEL, TEXT, by_merges, tokenizer


@pytest.fixture(autouse=True)
def _on_the_tab(study):
    study.go_to("Compare")


def test_it_says_what_to_do_next(study):
    assert study.shows("Open or train two models")
    study.open(first=by_merges(), second=by_merges())
    assert study.shows("Type or paste text")
    study.choose("Models to compare", "second")
    assert study.shows("Choose two or more")


def test_counts_boundaries_and_tokens(study, qtbot):
    markup = "<i>R&D"
    study.open(first=by_merges((b"a", b"b")), **{markup: by_merges((b"b", b"c"), (b"q", b"q"))})
    study.state.set_text("abc qq")
    study.settle()
    assert study["Tokens under first"].text() == "5 tokens  ·  +25.0%"
    assert study[f"Tokens under {markup}"].text() == "4 tokens"
    assert study["Text under first"].spans.ids.tolist() == [256, *b"c qq"]
    assert "3 places" in study["Differences"].text()

    which = study["Tokens to list"]
    assert which.currentText() == "256 shared"
    qtbot.keyClick(which, Qt.Key.Key_End)
    assert which.currentText() == f"2 only in {markup}"
    assert study.rows("Compared tokens") == [["256", "bc"], ["257", "qq"]]
    study.click_row("Compared tokens", 1)
    assert study.state.selected_token == 257

    study.state.set_size(257)
    study.settle()
    assert study.rows("Compared tokens") == [["256", "bc"]]
    assert study["Tokens under first"].text() == "5 tokens"
    study.choose("Models to compare", "<i>R&&D")
    assert study.shows("Choose two or more") and not which.isVisible()


def test_every_recipe_at_once_and_scrolling_together(study, qtbot):
    study.open(**{kind: tokenizer(kind) for kind in KINDS_OF_MODEL})
    study.state.set_text(TEXT * 3)
    study.settle()
    panes = {kind: study[f"Text under {kind}"] for kind in KINDS_OF_MODEL}
    for kind, pane in panes.items():
        assert pane.spans.ids.tolist() == tokenizer(kind).encode(TEXT * 3)
    panes["byte-level"].setFocus()
    qtbot.keyClick(panes["byte-level"], Qt.Key.Key_PageDown)
    qtbot.waitUntil(lambda: panes["published"].visible_range()[0] > 0)
    assert panes["published"].visible_range()[0] == panes["byte-level"].visible_range()[0]


def test_a_hidden_tab_catches_up_when_shown(study):
    study.open(first=by_merges(), second=by_merges())
    study.go_to("Health")
    study.state.set_text("abc")
    study.go_to("Compare")
    assert study["Tokens under first"].text() == "3 tokens"


def test_text_typed_here_is_the_inspectors_too(study, qtbot):
    study.open(first=by_merges(), second=by_merges((b"a", b"b")))
    qtbot.keyClicks(study["Text to compare"], "abc")
    study.settle()
    assert study.state.text == "abc" and study["Tokens under second"].text() == "2 tokens"
