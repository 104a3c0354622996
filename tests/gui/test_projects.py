"""From datasets to a shipped chat tokenizer, and project files on the way."""

import json
import shlex
import subprocess
import sys
import threading
from contextlib import closing

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PySide6.QtCore import QPoint, QSettings, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

import bpe_studio
from bpe_studio import Project, Source
from bpe_studio.chat.roles import current_settings
from bpe_studio.counting import sources as counting
from bpe_studio.gui.corpus.adding import SAMPLE_CORPUS
from bpe_studio.gui.shipping import shard_dialog
from tests.gui.decide.reading import scores
from tests.gui.driver import LEFT, PLAIN, cells, find
from tests.references import made_up_text

CHAT = "Special tokens and chat"


def lines(seed):
    words = made_up_text(seed, 40_000).split()
    return [" ".join(words[start : start + 12]) for start in range(0, len(words), 12)]


@pytest.fixture
def datasets(tmp_path):
    """Plain text, nested records whose field is in doubt, a chat, and a Parquet table."""
    paths = [tmp_path / name for name in ("a.txt", "forum.jsonl", "chat.jsonl", "b.parquet")]
    paths[0].write_text("\n".join(lines(0)), "utf-8")
    posts = ({"post": {"title": "A fine title", "body": line}} for line in lines(1))
    paths[1].write_text("\n".join(map(json.dumps, posts)))
    chats = ({"messages": [{"role": "user", "content": line}]} for line in lines(2))
    paths[2].write_text("\n".join(map(json.dumps, chats)))
    pq.write_table(pa.table({"text": lines(3)}), paths[3])
    return paths


@pytest.fixture
def save_to(monkeypatch):
    return lambda path: monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda *_: (str(path), "")
    )


def tick(app, field):
    fields = app["Fields"]
    (item,) = fields.findItems(field, Qt.MatchFlag.MatchExactly)
    place = QPoint(10, fields.visualItemRect(item).center().y())
    QTest.mouseClick(fields.viewport(), LEFT, PLAIN, place)
    app.settle()


def export(app, folder, *options):
    app.open_dialog("Export")
    for option in options:
        app.click(option)
    app.paste("Folder", str(folder))
    app.click("Export to folder")
    app.settle()
    app.close_dialog()


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def run_command(*arguments, cwd):
    command = [sys.executable, "-m", "bpe_studio", *map(str, arguments)]
    subprocess.run(command, cwd=cwd, check=True, timeout=120)


def test_from_datasets_to_a_chat_tokenizer_and_its_shards(launch, datasets, tmp_path, save_to):
    from transformers import AutoTokenizer

    app = launch()
    app.drop(*datasets)
    app.click("Show what needs attention")
    assert [row[1] for row in cells(app["Sources"])][1] == "choose a field"
    assert ["post.title", "A fine title"] in cells(app["Fields"])
    tick(app, "post.body")
    assert app["Corpus preview"].text.startswith(lines(1)[0])
    app.set_cell(1, "name", "Forum")
    for row, share in enumerate(["40", "30", "20", "10"]):
        app.set_cell(row, "share", share)
    assert [row[-1] for row in cells(app["Sources"])] == ["40%", "30%", "20%", "10%"]
    app.type("Hold out", "5")
    save_to(tmp_path / "chat.toml")
    app.show_tab("Build")
    app.type("Vocabulary size", "768")
    with app.settings("Splitting"):
        app.choose("Normalizer", "NFC")
        app.show_tab(CHAT)
        assert app["EOS token"].placeholderText() == "<|endoftext|> (guessed)"
        app.type("BOS token", "<s>")
        app.click("Add BOS")
        app.choose("Chat template", "ChatML")
        assert "<|im_start|>user\n" in app["Chat preview"].text
    app.press("Ctrl+Shift+S")
    app.settle()
    trained = app.train()
    assert app.window.windowTitle() == "chat-768 – chat.toml – BPE Studio"

    with app.page("Decide"):
        app.click("Evaluate")
        app.settle()
        expected = bpe_studio.evaluate(trained, Project.read(tmp_path / "chat.toml"))
        app.choose("Metric", "Tokens")
        shown = scores(app["Scorecard"])["Held-out text"]
        assert list(shown) == ["a.txt", "Forum", "chat.jsonl", "b.parquet"]
        assert list(shown.values()) == [[f"{row.tokens:,}"] for row in expected]
        assert not app["Held-out message"].isVisible()

    export(app, tmp_path / "model")
    theirs = AutoTokenizer.from_pretrained(tmp_path / "model")
    assert theirs.encode("cafe\u0301") == [trained.vocab["<s>"], *trained.encode("caf\xe9")]
    chat = theirs.apply_chat_template([{"role": "user", "content": "Hi"}], tokenize=False)
    assert "<|im_start|>user\nHi<|im_end|>" in chat
    run_command("train", "--project", "chat.toml", "-o", "again", cwd=tmp_path)
    assert contents(tmp_path / "again") == contents(tmp_path / "model")

    with app.page("Corpus"):
        app.open_dialog("Shard")
        app.paste("Folder", str(tmp_path / "shards"))
        app.click("Write shards")
        app.settle()
        ids = np.load(tmp_path / "shards" / "00000.npy")
        assert f"{len(ids):,} tokens" in app["Shard status"].text()
        app.close_dialog("Close")
    bpe_studio.shard(trained, Project.read(tmp_path / "chat.toml"), tmp_path / "expected")
    assert contents(tmp_path / "shards") == contents(tmp_path / "expected")

    assert app.window.close()
    app = launch()
    assert app.state.project == Project.read(tmp_path / "chat.toml")
    with app.page("Corpus"):
        app.set_cell(0, "share", "400")
    assert app.window.windowTitle() == "chat.toml* – BPE Studio"
    assert app.train().merges == bpe_studio.train(app.state.project).merges != trained.merges


def test_another_share_or_size_reads_no_text_again(launch, datasets, monkeypatch):
    app = launch(datasets[0], datasets[3])
    counted, count = [], counting.count_here
    monkeypatch.setattr(counting, "count_here", lambda *a: counted.append(1) or count(*a))
    first = app.train()
    with app.page("Corpus"):
        app.set_cell(1, "share", "900")
    app.type("Vocabulary size", "500")
    assert app.train().merges != first.truncated(500).merges and len(counted) == 1


def test_a_dozen_shares_are_in_view_and_typed_from_top_to_bottom(launch, tmp_path):
    for number in range(12):
        (tmp_path / f"{number:02}.txt").write_text("word " * 100)
    app = launch(*sorted(tmp_path.glob("*.txt")))
    app.show_tab("Corpus")
    app.set_cell(0, "share", "1")
    for share in range(2, 13):
        QTest.keyClick(QApplication.focusWidget(), str(share)[0])
        QTest.keyClicks(QApplication.focusWidget(), f"{str(share)[1:]}\r")
        app.settle()
    assert [source.share for source in app.state.sources] == list(range(1, 13))
    table = app["Sources"]
    assert table.verticalScrollBar().maximum() == table.horizontalScrollBar().maximum() == 0
    app.click("Clear shares")
    assert app.state.sources == tuple(Source(path) for path in sorted(tmp_path.glob("*.txt")))


def test_a_shortcut_takes_the_cell_that_is_being_edited(launch, datasets):
    app = launch(datasets[0], datasets[3])
    app.press("Ctrl+2")
    app.set_cell(0, "weight", "1")
    QTest.keyClick(QApplication.focusWidget(), "0")
    app.press("Ctrl+Return")
    app.settle()
    assert app.state.tokenizer.merges == bpe_studio.train(datasets[0]).merges
    assert app["Training status"].isVisible()


def test_an_edit_never_scrolls_the_sources(launch, tmp_path):
    for number in range(40):
        (tmp_path / f"{number:02}.txt").write_text("word")
    app = launch(*sorted(tmp_path.glob("*.txt")))
    app.show_tab("Corpus")
    bar = app["Sources"].verticalScrollBar()
    bar.setValue(15)
    app.set_cell(20, "weight", "3")
    assert bar.value() == 15 and app.state.sources[20].weight == 3


@pytest.mark.parametrize(
    ("column", "text"), [("sample", "lots"), ("share", "-1"), ("weight", "nan")]
)
def test_a_bad_cell_is_named_and_changes_nothing(launch, datasets, column, text):
    app = launch(datasets[0])
    app.show_tab("Corpus")
    app.set_cell(0, column, text)
    assert text in app["Sources message"].text() and app.state.sources == (Source(datasets[0]),)
    app.set_cell(0, "sample", "10 kB")
    assert app.state.sources[0].sample == 10_000 and not app["Sources message"].isVisible()


def test_weights_become_shares_and_a_new_source_gets_one(launch, tmp_path):
    for name in "abc":
        (tmp_path / name).write_text("word " * 100)
    app = launch(tmp_path / "a", tmp_path / "b")
    app.show_tab("Corpus")
    app.set_cell(0, "weight", "3")
    app.set_cell(1, "share", "15")
    app.drop(tmp_path / "c")
    assert [(one.weight, one.share) for one in app.state.sources] == [
        (None, x) for x in (75, 15, 45)
    ]


def test_typed_text_is_a_source_and_comes_back(launch):
    def write(dialog):
        QTest.keyClicks(find(dialog, "Typed text"), "low low lower")
        QTest.keyClicks(find(dialog, "Name of the text"), "Mine\r")

    app = launch()
    with app.page("Corpus"):
        app.when_dialog(write)
        app.click("Type")
        app.activate()
    assert app.train().merges == bpe_studio.train_from_texts(["low low lower"]).merges
    app.wait(lambda: QSettings().value("project/modified"))
    app.dispose()  # As in a crash.
    assert launch().state.sources == (Source(text="low low lower", name="Mine"),)


def test_typed_word_counts_train_the_textbook_example(app):
    def write(dialog):
        QTest.keyClicks(find(dialog, "Typed text"), "low 5\rlower 2\rnewest 6\rwidest 3")
        QTest.keyClick(find(dialog, "Word counts"), Qt.Key.Key_Space)
        QTest.mouseClick(find(dialog, "Add"), LEFT)

    app.when_dialog(write)
    app.menu("Type a corpus")
    app.choose("Recipe", "characters")
    trained = app.train()
    assert (trained.merges[0], trained.merge_counts[0]) == (("e", "s"), 9)


def test_a_long_paste_is_sent_to_a_file(app):
    def paste(dialog):
        QApplication.clipboard().setText("word " * 50_000)
        find(dialog, "Typed text").paste()
        seen.extend([find(dialog, "Add").isEnabled(), find(dialog, "Typed text message").text()])
        dialog.reject()

    seen = []
    app.when_dialog(paste)
    app.menu("Type a corpus")
    assert seen[0] is False and "200,000 characters" in seen[1]


def test_a_typo_in_a_project_is_named_and_the_present_one_stays(launch, datasets, tmp_path):
    (tmp_path / "typo.toml").write_text("format_version = 1\nvocab_sise = 300\n")
    app = launch(datasets[0])
    app.drop(tmp_path / "typo.toml")
    assert "vocab_size" in app["Window message"].text()
    assert app.state.project == Project(datasets[0])


def test_a_missing_source_keeps_its_settings_and_can_be_located(
    launch, datasets, tmp_path, monkeypatch
):
    Project(Source(tmp_path / "gone.txt", name="Old", share=5)).write(tmp_path / "p.toml")
    app = launch(tmp_path / "p.toml")
    assert app.train() is None and "gone.txt" in app["Training message"].text()
    app.click("Show what needs attention")
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(datasets[0])], ""))
    app["Locate"].menu().popup(QPoint())
    QTest.keyClick(app["Locate"].menu(), Qt.Key.Key_Down)
    QTest.keyClick(app["Locate"].menu(), Qt.Key.Key_Return)
    assert app.state.sources == (Source(datasets[0], name="Old", share=5),)


def test_unsaved_changes_are_never_replaced_without_a_trace(launch, datasets, tmp_path, save_to):
    app = launch(datasets[0])
    app.will_answer("Cancel")
    app.press("Ctrl+N")
    assert app.state.sources
    app.activate()
    save_to(tmp_path / "kept")
    app.will_answer("Save")
    app.press("Ctrl+N")
    app.settle()
    assert app.state.project == Project()
    assert Project.read(tmp_path / "kept.toml") == Project(datasets[0])

    app.drop(datasets[2])
    assert app.window.close()
    app = launch(datasets[3])
    (aside,) = (tmp_path / ".data").rglob("unsaved-*.toml")
    assert app.state.project == Project(datasets[3]) and Project.read(aside) == Project(datasets[2])
    assert aside.name in app["Recovery message"].text()


def test_edits_to_the_file_are_followed_and_not_overwritten(launch, datasets, tmp_path):
    Project(datasets[0], vocab_size=300).write(path := tmp_path / "p.toml")
    assert launch(path).window.close()
    Project(datasets[0], vocab_size=400).write(path)
    app = launch()
    assert app["Vocabulary size"].value() == 400
    Project(datasets[0], vocab_size=500).write(path)
    app.will_answer("Cancel")
    app.menu("Save project")
    assert "has changed" in app.questions[0] and Project.read(path).vocab_size == 500


def test_a_projects_base_is_opened_and_an_unsaved_one_is_refused(
    launch, tmp_path, sample_tokenizer
):
    sample_tokenizer.save(tmp_path / "base")
    Project(SAMPLE_CORPUS, base=tmp_path / "base", merges=5).write(tmp_path / "p.toml")
    app = launch(tmp_path / "p.toml")
    assert app.state.base.name == "base" and not app.window.session.is_modified
    app.type("Size shown", "400")
    app.menu("Save project")
    assert "Export that model" in app["Window message"].text() and len(app.train()) == 405


def test_the_copied_command_and_the_exported_project_repeat_the_run(launch, datasets, tmp_path):
    app = launch(datasets[0], datasets[3])
    with app.page("Corpus"):
        app.set_cell(0, "weight", "2")
        app.click("Copy as command")
    trained = app.train()
    run_command(*shlex.split(QApplication.clipboard().text())[1:], cwd=tmp_path)
    assert bpe_studio.load(tmp_path / "tokenizer").merges == trained.merges
    app.type("Size shown", "400")
    export(app, tmp_path / "plain")
    export(app, tmp_path / "out", "Include project")
    assert not list((tmp_path / "plain").glob("*.toml"))
    again = bpe_studio.train(Project.read(tmp_path / "out" / "tokenizer.toml"))
    assert again.vocab == trained.truncated(400).vocab


def test_a_model_shows_its_training_and_takes_a_new_name(launch, datasets, tmp_path):
    app = launch(datasets[0], datasets[2])
    app.train()
    app.open_dialog("Model details")
    name, field, documents, *_ = cells(app["Trained on"])[1]
    assert (name, documents) == ("chat.jsonl", f"{len(lines(2)):,}") and "messages" in field
    assert "fewer than ten times" in app["Model's rare tokens"].text()
    app.type("Name of the model", "<b>mine")
    app.close_dialog()
    assert app["Model"].currentText().startswith("<b>mine")
    assert [file.read_text() for file in (tmp_path / ".data").rglob("name.txt")] == ["<b>mine"]


def test_an_open_model_gets_roles_a_template_and_tokens_without_training(app, sample_tokenizer):
    app.show(sample_tokenizer)
    app.open_dialog("Model details")
    app.show_tab(CHAT)
    app.choose("Chat template", "My own")
    app.paste("Template text", "{% for")
    assert "template" in app["Chat message"].text()
    app.paste("Template text", "{{ bos_token }}{{ messages[-1].role }}")
    app.paste("Add special tokens", "<s>")
    app.paste("Add ordinary tokens", "<think>")
    app.paste("BOS token", "<s>")
    app.type("EOS token", "")
    app.choose("Token to rename", "<|padding|>")
    app.paste("New name", "<pad>")
    assert app["Chat preview"].text.startswith("<s>")
    app.close_dialog()
    original, changed = (model.full for model in app.state.models)
    assert original is sample_tokenizer and not app.state.current.saved
    assert changed.roles == {"bos": "<s>", "pad": "<pad>"}
    assert changed.encode("<s><think><pad>", specials=True) == [
        700,
        701,
        original.vocab["<|padding|>"],
    ]


def test_a_model_that_saw_the_held_out_text_is_pointed_out(launch, datasets):
    app = launch(datasets[0])
    app.train()
    app.show_tab("Corpus")
    app.type("Hold out", "10")
    app.show_tab("Decide")
    app.click("Evaluate")
    app.settle()
    assert app.state.current.name in app["Held-out message"].text()


def test_the_size_snaps_to_multiples_of_128(app, sample_tokenizer):
    app.show(sample_tokenizer)
    app.click("Snap to 128")
    assert len(app.state.tokenizer) == 640
    sizes = []
    for key in ("Left", "Home", "End"):
        app.press(key, "Size")
        sizes.append(len(app.state.tokenizer))
    app.click("Snap to 128")
    app.press("End", "Size")
    assert [*sizes, len(app.state.tokenizer)] == [512, 384, 640, 700]


def test_stopping_leaves_no_shards(launch, datasets, sample_tokenizer, tmp_path, monkeypatch):
    def slowly(*arguments, **options):
        with closing(real(*arguments, **options)) as steps:
            progress = next(report for report in steps if report.done)
            while not threading.Event().wait(0.005):
                yield progress

    real = shard_dialog.sharding_steps
    monkeypatch.setattr(shard_dialog, "sharding_steps", slowly)
    app = launch(datasets[0])
    app.show(sample_tokenizer)
    app.show_tab("Corpus")
    before = set(tmp_path.iterdir())
    app.open_dialog("Shard")
    app.click("Write shards")
    app.wait(lambda: app["Shard progress"].value() > 0)
    app.click("Stop sharding")
    app.settle()
    assert "Nothing was written" in app["Shard status"].text()
    assert {path.name for path in set(tmp_path.iterdir()) - before} <= {".data", ".ini"}


def test_text_can_be_zoomed(app):
    usual = app["Text to inspect"].font().pointSizeF()
    app.press("Ctrl+=")
    app.window.theme.choose("dark")
    assert app["Text to inspect"].font().pointSizeF() == pytest.approx(1.25 * usual)
    app.window.theme.choose("light")
    app.press("Ctrl+0")
    assert app["Text to inspect"].font().pointSizeF() == usual


def test_an_extension_shows_the_bos_of_its_base_and_can_drop_it(launch, datasets, sample_tokenizer):
    app = launch(datasets[0])
    app.show(sample_tokenizer.configured(bos_token="<s>", add_bos=True), "base")
    with app.settings("Extending"):
        app.choose("Base", "base")
        app.show_tab(CHAT)
        assert app["Add BOS"].isChecked() and app.state.project.add_bos is None
        app.click("Add BOS")
    assert not current_settings(app.train().model).add_bos


def test_the_field_list_starts_with_a_chat_and_offers_no_numbers(launch, tmp_path):
    turn = {"from": "human", "value": "The kettle sings."}
    (tmp_path / "chat.jsonl").write_text(json.dumps({"id": 7, "conversations": [turn]}))
    app = launch(tmp_path / "chat.jsonl")
    app.show_tab("Corpus")
    rows = cells(app["Fields"])
    assert rows[0] == ["conversations", "The kettle sings."] and "id" not in dict(rows)


def test_the_exported_project_gives_a_model_that_was_cut_among_its_phrases(launch, tmp_path):
    Project(SAMPLE_CORPUS, vocab_size=500, phrase_tokens=40).write(tmp_path / "p.toml")
    app = launch(tmp_path / "p.toml")
    trained = app.train()
    app.type("Size shown", "470")
    export(app, tmp_path / "out", "Include project")
    again = bpe_studio.train(Project.read(tmp_path / "out" / "tokenizer.toml"))
    assert again.vocab == trained.truncated(470).vocab
    app.type("Size shown", "450")
    app.open_dialog("Export")
    assert not app["Include project"].isVisible()


def test_a_name_without_its_ending_replaces_no_file_unasked(launch, datasets, tmp_path, save_to):
    Project(datasets[3]).write(tmp_path / "chat.toml")
    app = launch(datasets[0])
    save_to(tmp_path / "chat")
    for answer, kept in ("Cancel", datasets[3]), ("Replace", datasets[0]):
        app.will_answer(answer)
        app.menu("Save project")
        assert Project.read(tmp_path / "chat.toml").sources == (Source(kept),)
