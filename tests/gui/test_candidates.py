import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import bpe_studio as bpe
from tests.analysis.samples import TEXT, tokenizer, write
from tests.gui.driver import LEFT, PLAIN, cells

CLASS = bpe.Source(text="low " * 5 + "lower " * 2 + "newest " * 6 + "widest " * 3)


@pytest.fixture
def lesson(app):
    app.state.draft.set(bpe.Project(CLASS, recipe="classroom", merges=6))
    app.train()
    app.show_tab("Candidates")
    app.press("Home", "Size")
    app.settle()
    return app


def says(app, words):
    view = app["Candidates"]
    return any(words in one.text() for one in view.viewport().children() if one.inherits("QLabel"))


def test_a_tie_is_marked_and_explained_with_its_words(lesson):
    assert cells(lesson["Candidates"])[:4] == [
        ["e s", "9", "wins"],
        ["s t", "9", "tied"],
        ["t _", "9", "tied"],
        ["w e", "8", ""],
    ]
    verdict = lesson["Why the winner wins"].text()
    assert "Merge 1 " in verdict and "3 pairs tie at 9" in verdict and "first-name" in verdict
    words = lesson["Words with the pair"]
    assert cells(words) == [["n e w e s t _", "6"], ["w i d e s t _", "3"]]

    view = lesson["Candidates"]
    QTest.mouseClick(
        view.viewport(), LEFT, PLAIN, view.visualRect(view.model().index(3, 0)).center()
    )
    lesson.settle()
    assert cells(words) == [["n e w e s t _", "6"], ["l o w e r _", "2"]]
    QTest.keyClick(view, Qt.Key.Key_Down)
    lesson.settle()
    assert cells(words) == [["l o w _", "5"], ["l o w e r _", "2"]]
    assert view.currentIndex().row() == 4


def test_it_follows_step_and_play(lesson):
    merges = lesson.state.current.full.merges

    def winner():
        lesson.settle()
        return tuple(cells(lesson["Candidates"])[0][0].split())

    for merge in merges[:3]:
        assert winner() == merge
        lesson.click("Step")
    lesson.click("Step back")
    assert winner() == merges[2]
    lesson.click("Play")
    lesson.wait(lambda: lesson.state.tokenizer is lesson.state.current.full)
    assert winner() == bpe.train(CLASS, recipe="classroom", merges=7).merges[-1]
    assert "Merge 7 " in lesson["Why the winner wins"].text()


def test_a_trained_model_keeps_its_own_corpus_and_counts(app, tmp_path):
    app.drop(write(tmp_path, "a.txt", TEXT))
    trained = app.train()
    cache = dict(app.state.count_cache)
    app.state.draft.edit(sources=[CLASS])
    app.state.set_size(300)
    app.show_tab("Candidates")
    assert cells(app["Candidates"])[0][1] == str(trained.merge_counts[300 - 258])
    assert app.state.count_cache == cache and cache


def test_an_opened_model_takes_the_projects_corpus(app):
    app.show_tab("Candidates")
    assert says(app, "Train a model")
    app.show(tokenizer().truncated(262))
    assert says(app, "holds no corpus")
    app.state.draft.edit(sources=[bpe.Source(text="qz\nqz\n")])
    app.state.set_size(260)
    app.settle()
    assert cells(app["Candidates"]) == [["q z", "2", "wins"]]
    assert "instead" in app["Why the winner wins"].text()
    app.state.draft.edit(sources=[bpe.Source(text="qz")])
    app.settle()
    assert "No pair is left" in app["Why the winner wins"].text()
    app.show(tokenizer("longest-match"), "other")
    assert says(app, "has no merges") and not cells(app["Candidates"])


def test_a_paused_run_shows_the_merge_that_it_is_about_to_make(lesson):
    whole = lesson.state.current.full
    so_far = whole.truncated(len(whole) - 2)
    lesson.state.show_snapshot(so_far, training=True)
    lesson.settle()
    assert says(lesson, "paused") and not cells(lesson["Candidates"])
    lesson.state.show_snapshot(so_far, training=False)
    lesson.settle()
    assert cells(lesson["Candidates"])[0][0] == " ".join(whole.merges[-2])


def test_it_grows_with_the_zoom(lesson):
    view = lesson["Candidates"]
    before = view.rowHeight(0), view.viewport().fontMetrics().height()
    lesson.state.set_zoom(2)
    assert view.rowHeight(0) > 1.4 * before[0]
    assert view.viewport().fontMetrics().height() > 1.8 * before[1]
    assert view.horizontalScrollBar().maximum() == 0
    assert view.columnWidth(0) > view.columnWidth(1) + view.columnWidth(2)
