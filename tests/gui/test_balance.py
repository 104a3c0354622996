"""Balance on the Corpus page, and phrases in the plots."""

import threading
from contextlib import closing

import pytest
from PySide6.QtWidgets import QFileDialog

import bpe_studio
from bpe_studio.gui.corpus import balancing
from bpe_studio.gui.corpus.adding import SAMPLE_CORPUS
from tests.gui.driver import cells
from tests.test_balancing import sources  # noqa: F401


@pytest.fixture
def languages(launch, sources, monkeypatch):  # noqa: F811
    app = launch(*(source.path for source in sources))
    app.type("Vocabulary size", "1100")
    app.press("Ctrl+2")
    app.press("Ctrl+Home")
    for source in sources:
        chosen = [str(source.parallel)], ""
        monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_, chosen=chosen: chosen)
        app.click("Choose a parallel text")
        app.press("Down", "Sources")
    assert list(app.state.sources) == sources
    return app


@pytest.fixture
def held_after_one_round(languages, monkeypatch):
    def held(*arguments, **options):
        with closing(real(*arguments, **options)) as steps:
            first = next(report for report in steps if getattr(report, "balance", None))
            rounds.append(first.balance)
            while not threading.Event().wait(0.005):
                yield first

    real, rounds = balancing.balancing_steps, []
    monkeypatch.setattr(balancing, "balancing_steps", held)
    languages.click("Balance")
    languages.wait(lambda: "Round 2" in languages["Mix status"].text())
    return rounds[0]


def test_balance_fills_in_the_shares_and_can_be_undone(languages):
    app, before = languages, languages.state.project
    app.click("Balance")
    app.settle()
    assert list(app.state.sources) == bpe_studio.balance(before)
    tokenizer = bpe_studio.train(app.state.project)
    tokens = [len(tokenizer.encode_file(source.parallel)) for source in before.sources]
    assert [row[-1] for row in cells(app["Sources"])] == [f"{n / min(tokens):.2f}×" for n in tokens]
    assert f"{max(tokens):,} tokens" in app["Mix status"].text()
    app.click("Undo")
    assert app.state.project == before and "×" not in cells(app["Sources"])[0][-1]


def test_stop_keeps_the_best_round_so_far(languages, held_after_one_round):
    languages.click("Balance")
    languages.settle()
    assert languages.state.sources == held_after_one_round.sources


def test_an_edit_during_balancing_wins(languages, held_after_one_round):
    languages.set_cell(0, "sample", "50 kB")
    assert "project changed" in languages["Sources message"].text()
    assert (languages.state.sources[0].sample, languages.state.sources[0].share) == (50_000, None)


def test_balance_without_parallel_texts_says_what_it_needs(languages):
    languages.type("Parallel text", "")
    languages.press("Up", "Sources")
    languages.type("Parallel text", "")
    languages.click("Balance")
    languages.settle()
    assert "two languages" in languages["Sources message"].text()


def test_the_plots_mark_where_phrases_start(launch):
    app = launch(SAMPLE_CORPUS)
    app.type("Vocabulary size", "500")
    with app.settings("Learning"):
        app.type("Phrases", "42")
        app.type("Sample for phrases", "1 MB")
        app.settle()
        assert not app["Learning preview message"].isVisible()
    expected = bpe_studio.train(SAMPLE_CORPUS, vocab_size=500, phrase_tokens=42)
    assert app.train().merges == expected.merges and app.state.project.phrase_sample == 10**6
    canvases = [app[name].canvas for name in ("Merge count plot", "Compression plot")]
    app.wait(lambda: [one.mark and one.mark.x for one in canvases] == [201, 201])


def test_several_parallel_texts_go_to_the_sources_of_their_names(launch, tmp_path, monkeypatch):
    (tmp_path / "said").mkdir()
    said = [tmp_path / "said" / name for name in ("French.txt", "german.txt", "greek.txt")]
    paths = [tmp_path / name for name in ("german.2024.txt", "code.txt", "french.txt")]
    for path in (*said, *paths):
        path.write_text("some text")
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (list(map(str, said)), ""))
    app = launch(*paths)
    app.show_tab("Corpus")
    app.click("Choose a parallel text")
    assert [source.parallel for source in app.state.sources] == [said[1], None, said[0]]
    assert app["Corpus message"].text().endswith("greek.txt")
