"""From adding a corpus to a trained model."""

import gzip
import itertools
import json
import random
import threading
import time
from contextlib import closing

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

import bpe_studio
from bpe_studio.counting import sources
from bpe_studio.gui.binding import Form
from bpe_studio.gui.corpus.adding import SAMPLE_CORPUS
from bpe_studio.gui.train import run as trainer
from bpe_studio.options import declared
from bpe_studio.project import Project
from bpe_studio.training.merger import Merger
from tests.gui.driver import LEFT, PLAIN, cells

SPECIALS = "Special tokens and chat"
TEXT = "low lower lowest newer wider widest " * 20


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "words.txt"
    path.write_text(TEXT)
    return path


class Gate:
    """Keeps the real trainer at one report, which it repeats, until the test opens it."""

    def __init__(self, steps):
        self.phase, self.yields, self.opened = "merging", 0, threading.Event()
        self._steps = steps

    def __call__(self, *arguments, **options):
        with closing(self._steps(*arguments, **options)) as steps:
            for report in steps:
                while report.phase == self.phase and not self.opened.wait(0.005):
                    self.yields += 1
                    yield report
                yield report


@pytest.fixture(scope="module")
def long_corpus(tmp_path_factory):
    rng, path = random.Random(0), tmp_path_factory.mktemp("long") / "long.txt"
    path.write_text(" ".join("".join(rng.choices("abcdefghij", k=9)) for _ in range(150_000)))
    return path


@pytest.fixture
def gate(monkeypatch):
    gate = Gate(trainer.training_steps)
    monkeypatch.setattr(trainer, "training_steps", gate)
    return gate


@pytest.fixture
def mid_training(app, gate, long_corpus):
    app.drop(long_corpus)
    app.paste("Text to inspect", "abcdefghij jihgfedcba")
    app.click("Train")
    app.wait(lambda: app.state.snapshot is not None)
    assert len(app.state.snapshot) < 32_000
    return app


def test_a_corpus_becomes_a_folder_that_transformers_opens(app, corpus, tmp_path, monkeypatch):
    from transformers import AutoTokenizer

    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(corpus)], ""))
    app.click("Add files")
    app.settle()
    with app.page("Corpus"):
        assert app["Corpus preview"].toPlainText().startswith("low lower")
    app.type("Vocabulary size", "266")
    assert app.train().merges == bpe_studio.train(corpus, vocab_size=266).merges
    assert "Reached the size" in app["Training status"].text()
    app.paste("Text to inspect", "slower 猫")
    app.click("Export")
    app.settle()
    app.type("Folder", str(tmp_path / "out"))
    app.click("Export to folder")
    app.settle()
    theirs = AutoTokenizer.from_pretrained(tmp_path / "out").encode("slower 猫")
    assert app["Token IDs"].toPlainText() == " ".join(map(str, theirs))
    assert app.state.current.saved


def test_the_sample_gives_a_result_in_one_click_and_gives_way_to_a_real_corpus(app, corpus):
    app.click("Try the sample")
    app.settle()
    assert app.state.tokenizer.merges == bpe_studio.train(SAMPLE_CORPUS).merges
    assert app["Token IDs"].toPlainText()
    assert "minimum count" in app["Training status"].text()
    app.drop(corpus)
    assert [source.path for source in app.state.sources] == [corpus]


def test_panels_follow_a_run_that_pauses_and_resumes(mid_training, gate, long_corpus):
    app = mid_training
    expected = " ".join(map(str, app.state.snapshot.encode(app.state.text)))
    app.wait(lambda: app["Token IDs"].toPlainText() == expected)
    app.wait(lambda: app["Merge count plot"].lines and app["Compression plot"].lines)
    assert not app["Export"].isEnabled()
    app.click("Pause")
    app.wait(lambda: app["Vocabulary"].model().rowCount() == len(app.state.snapshot))
    yields = gate.yields
    time.sleep(0.1)
    assert gate.yields == yields and app["Training status"].text().startswith("Paused")
    gate.opened.set()
    app.click("Pause")
    app.settle()
    assert app.state.tokenizer.merges == bpe_studio.train(long_corpus).merges


@pytest.mark.parametrize("paused", [False, True])
def test_stop_keeps_the_merges_so_far(mid_training, gate, long_corpus, paused):
    app, size = mid_training, len(mid_training.state.snapshot)
    if paused:
        app.click("Pause")
    app.click("Stop")
    app.settle()
    assert app.state.tokenizer.stop_reason == "stopped" and app["Export"].isEnabled()
    assert app.state.tokenizer.merges == bpe_studio.train(long_corpus, vocab_size=size).merges


def test_stop_while_counting_leaves_the_model_as_it_was(app, gate, corpus, sample_tokenizer):
    gate.phase = "counting"
    app.show(sample_tokenizer)
    app.drop(corpus)
    app.click("Train")
    app.wait(lambda: gate.yields)
    app.click("Stop")
    app.settle()
    assert app.state.tokenizer is sample_tokenizer and len(app.state.models) == 1
    assert app["Training progress"].value() == 0


def test_closing_while_counting_offers_nothing_to_keep(app, gate, corpus):
    gate.phase, answers = "counting", []
    app.drop(corpus)
    app.click("Train")
    app.wait(lambda: gate.yields)
    app.when_dialog(lambda box: (answers.extend(b.text() for b in box.buttons()), box.reject()))
    assert not app.window.close() and app.window.train.run.running
    assert sorted(answers) == ["Cancel", "Discard and quit"]


def test_closing_in_mid_training_asks_first(mid_training):
    app = mid_training
    app.will_answer("Cancel")
    assert not app.window.close() and app.window.train.run.running
    app.will_answer("Discard and quit")
    assert app.window.close()


def test_closing_in_mid_training_can_keep_the_model(mid_training):
    mid_training.will_answer("Stop and keep")
    assert not mid_training.window.close()
    mid_training.settle()
    assert mid_training.state.current.full.stop_reason == "stopped"


def test_retraining_keeps_the_earlier_model_and_reuses_the_counts(app, corpus, monkeypatch):
    counted, count = [], sources.count_streams
    monkeypatch.setattr(
        sources, "count_streams", lambda *a, **k: counted.append(1) or count(*a, **k)
    )
    app.drop(corpus)
    app.type("Vocabulary size", "260")
    app.train()
    app.type("Vocabulary size", "264")
    app.train()
    assert [len(model.full) for model in app.state.models] == [260, 264] and len(counted) == 1
    corpus.write_text("zz zz zz zz zz")
    assert app.train().merges[0] == ("z", "z")


@pytest.mark.parametrize(
    ("content", "size", "cause"),
    [(b"", "300", "no text"), (b"tea caf\xe9 tea", "300", "encoding"), (b"a a", "5", "258")],
)
def test_bad_input_names_its_cause_and_keeps_the_model(
    app, corpus, sample_tokenizer, content, size, cause
):
    app.show(sample_tokenizer)
    corpus.write_bytes(content)
    app.drop(corpus)
    app.type("Vocabulary size", size)
    assert app.train() is sample_tokenizer
    assert cause in app["Training message"].text() and app["Train"].isEnabled()


def test_train_without_a_corpus_says_what_to_do(app):
    assert app.train() is None
    assert "Add a file" in app["Training message"].text()


def test_every_setting_reaches_the_trainer(app, corpus):
    app.drop(corpus)
    with app.settings("Splitting"):
        app.choose("Split", "gpt2")
        app.show_tab("Extending")
        app.choose("Size counts", "New merges")
        app.show_tab("Learning")
        app.choose("Ties", "last-name")
        for name, value in [("Minimum count", "30"), ("Longest token", "3"), ("Threads", "1")]:
            app.type(name, value)
        app.show_tab(SPECIALS)
        app.click("Own special tokens")
        assert app["Special tokens"].toPlainText() == "<|endoftext|>\n<|padding|>"
        app.paste("Special tokens", "<s>\n<end of text>")
    app.type("Vocabulary size", "7")
    assert {"split gpt2", "2 special tokens"} < set(app["Other settings"].text().split(", "))
    options = {"split": "gpt2", "ties": "last-name", "min_count": 30, "max_token_length": 3}
    expected = bpe_studio.train(
        corpus, merges=7, special_tokens=["<s>", "<end of text>"], **options
    )
    model = app.train().model
    assert app.state.tokenizer.vocab == expected.vocab
    assert (model.split.name, model.history.min_count) == ("gpt2", 30)
    with app.settings(SPECIALS):
        app.paste("Special tokens", "<s> = 0\n</s> = 2\n<pad>")
    assert app.train().special_tokens == {"<s>": 0, "</s>": 2, "<pad>": 3}


def test_every_option_has_a_control_that_follows_the_project(app):
    with app.settings("Learning"):
        for page in ("Extending", SPECIALS, "Learning"):
            app.show_tab(page)
        forms = QApplication.activeModalWidget().findChildren(Form)
        in_the_sheet = {name for form in forms for name in form.controls}
        assert set(declared(Project)) - in_the_sheet == {
            "recipe",
            "vocab_size",
            "merges",
            "hold_out",
        }
        app.state.draft.set(Project(recipe="characters", merges=9, min_count=4, ties="oldest"))
        assert (app["Minimum count"].text(), app["Ties"].currentText()) == ("4", "oldest")
        app.type("Minimum count", "")
        assert app.state.project == Project(recipe="characters", merges=9, ties="oldest")
    assert (app["Recipe"].currentText(), app["Vocabulary size"].value()) == ("characters", 9)


def test_tab_goes_through_a_settings_page_in_reading_order(app):
    visited = []
    with app.settings("Splitting"):
        app["Settings pages"].setFocus()
        for _ in range(5):
            app.press("Tab")
            visited.append(QApplication.focusWidget().accessibleName())
    assert visited == ["Split", "Pattern", "Normalizer", "Split preview", "Done"]


def test_the_longest_token_is_bounded_until_zero_lifts_the_bound(app, corpus):
    corpus.write_text("=" * 4096)
    app.drop(corpus)
    assert max(map(len, app.train().vocab)) == 256
    with app.settings("Learning"):
        assert app["Longest token"].placeholderText() == "256"
        app.type("Longest token", "0")
    assert max(map(len, app.train().vocab)) == 2048


def test_a_failure_in_mid_merge_keeps_the_merges_so_far(app, long_corpus, monkeypatch):
    merge, calls = Merger.merge, itertools.count()

    def fail_later(merger, most):
        if next(calls) == 2:
            raise MemoryError
        return merge(merger, most)

    monkeypatch.setattr(Merger, "merge", fail_later)
    app.drop(long_corpus)
    kept = app.train()
    monkeypatch.undo()
    assert "memory" in app["Training message"].text() and app["Export"].isEnabled()
    assert kept.merges == bpe_studio.train(long_corpus, vocab_size=len(kept)).merges != []


@pytest.mark.parametrize("recipe", ["end-of-word", "characters", "classroom", "longest-match"])
def test_each_recipe_trains_and_shows(app, corpus, recipe):
    app.drop(corpus)
    with app.settings("Splitting"):
        app.choose("Split", "gpt2")
    app.choose("Recipe", recipe)
    split = "gpt2" if recipe == "longest-match" else None
    expected = bpe_studio.train(corpus, recipe=recipe, split=split)
    assert app.train().vocab == expected.vocab
    app.paste("Text to inspect", "Lower Ω slow!")
    assert app["Token IDs"].toPlainText().split() == [
        str(i) for i in expected.encode("Lower Ω slow!")
    ]
    assert [row[2] for row in cells(app["Vocabulary"])] == list(expected.vocab)
    app.press("Ctrl+[")
    app.settle()
    smaller = expected.truncated(len(expected) - 1)
    assert [row[2] for row in cells(app["Vocabulary"])] == list(smaller.vocab)
    app.window.grab()


def test_the_split_preview_cuts_the_corpus_itself(app, corpus):
    def pieces():
        view = app["Split preview"]
        return [view.text[a:b] for a, b in zip(view.spans.starts, view.spans.ends, strict=True)]

    corpus.write_text("pay 12345 now")
    app.drop(corpus)
    with app.settings("Splitting"):
        app.choose("Split", "llama3")
        assert pieces() == ["pay", " ", "123", "45", " now"]
        app.paste("Pattern", "[a-z]+")
        assert pieces() == ["pay", " 12345 ", "now"] and not app["Split"].isEnabled()
        app.paste("Pattern", "ab(")
        assert "Bad pattern" in app["Split preview message"].text()


def test_a_field_and_an_encoding_are_offered_where_needed(app, tmp_path):
    table = tmp_path / "rows.jsonl.gz"
    rows = [{"title": "aa aa", "body": "café café"}, {"title": "aa", "body": None}]
    lines = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    table.write_bytes(gzip.compress(lines.encode("cp1252")))
    app.drop(table)
    app.click("Show what needs attention")
    assert "encoding" in app["Corpus message"].text()
    app.paste("Encoding", "cp1252")
    assert "Tick the fields" in app["Corpus message"].text()
    app.paste("Field", "body")
    assert app["Corpus preview"].toPlainText() == "café café"
    assert not app["Corpus message"].isVisible() and "1 record" in app["Skipped"].toPlainText()
    app.show_tab("Build")
    assert app.train().merges == bpe_studio.train_from_texts(["café café"]).merges
    app.show_tab("Corpus")
    app.choose("Format", "Text")
    assert app["Corpus preview"].toPlainText().startswith('{"title"')


def test_a_folder_lists_what_is_skipped_and_can_be_removed(app, tmp_path, monkeypatch):
    folder = tmp_path / "<b>tree"
    folder.mkdir()
    (folder / "a.txt").write_text(TEXT)
    (folder / ".secret").write_text("hidden")
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(folder))
    app.click("Add folder")
    app.settle()
    assert app["Corpus"].item(0).text() == "<b>tree"
    assert ".secret" in app["Skipped"].toPlainText()
    app.press("Del", "Corpus")
    assert app.state.sources == ()


def test_weights_and_a_base(app, corpus, tmp_path, sample_tokenizer):
    other = tmp_path / "other.txt"
    other.write_text("qxqx qxqx zqzq")
    app.show(sample_tokenizer, "sample")
    app.drop(corpus, other)
    with app.page("Corpus"):
        app.set_cell(1, "weight", "50")
    with app.settings("Extending"):
        app.choose("Base", "sample")
        assert not app["Recipe"].isEnabled() and not app["Split"].isEnabled()
        assert "New IDs start at 700" in app["Base preview caption"].text()
    app.type("Vocabulary size", "4")
    expected = bpe_studio.train([corpus, other], weights=[1, 50], base=sample_tokenizer, merges=4)
    assert app.train().merges == expected.merges and ("q", "x") in expected.merges


def test_a_count_file_is_a_corpus(app, corpus, tmp_path):
    bpe_studio.count(corpus, tmp_path / "counts.parquet")
    app.drop(tmp_path / "counts.parquet")
    with app.page("Corpus"):
        assert "byte-level" in app["Corpus preview"].toPlainText()
    assert app.train().merges == bpe_studio.train(corpus).merges


def test_the_plot_names_a_merge_and_a_click_selects_it(app, corpus):
    app.drop(corpus)
    tokenizer, plot = app.train(), app["Merge count plot"]
    assert plot.lines[0].y.tolist() == tokenizer.merge_counts
    canvas = plot.canvas
    QTest.mouseMove(canvas, QPoint(2, 30))
    left, right = tokenizer.merges[0]
    app.wait(lambda: f"{left} + {right}".replace("Ġ", "·") in plot.readout.text())
    QTest.mouseClick(canvas, LEFT, PLAIN, QPoint(canvas.width() - 2, 30))
    assert app.state.selected_token == len(tokenizer) - 1


def test_a_bad_source_is_pointed_out_until_it_is_mended(app, corpus, tmp_path):
    bad = tmp_path / "old.txt"
    bad.write_bytes(b"tea caf\xe9 tea")
    app.drop(bad, corpus)
    assert app.train() is None and "old.txt" in app["Training message"].text()
    app.click("Show what needs attention")
    assert app.state.source.value.path == bad and app["Encoding"].isVisible()

    bad.write_text("tea café tea", "utf-8")
    app.show_tab("Build")
    assert app.train() is not None and not app["Show what needs attention"].isVisible()
