"""Opening, exporting, and never losing a model."""

import json
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
from urllib.parse import quote

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel

import bpe_studio
from bpe_studio import formats
from bpe_studio.gui import helper, opening, recovery
from bpe_studio.gui.corpus.adding import SAMPLE_CORPUS
from bpe_studio.gui.open_model import OpenModel
from bpe_studio.gui.theme import LIGHT
from tests.gui.driver import cells, find


@pytest.fixture
def folder(tmp_path, sample_tokenizer):
    sample_tokenizer.save(tmp_path / "größe 1")
    return tmp_path / "größe 1"


@pytest.fixture
def trained(app):
    app.click("Try the sample")
    app.settle()
    return app


def export(app, folder, *choices):
    app.click("Export")
    app.settle()
    for choice in choices:
        app.click(choice)
        app.settle()
    app.paste("Folder", str(folder))
    app.click("Export to folder")
    app.settle()


def finish(app):
    app.click("Done")
    app.activate()


def test_a_drop_tells_models_from_corpora(app, folder, tmp_path, sample_tokenizer):
    corpus = tmp_path / "notes.json"
    corpus.write_text('[{"text": "a b"}]')
    app.drop(folder, corpus, folder / "vocab.json")
    assert [source.path for source in app.state.sources] == [corpus]
    assert [model.name for model in app.state.models] == ["größe 1", "größe 1 (2)"]
    app.wait(lambda: app["Merge count plot"].lines)
    assert app["Merge count plot"].lines[0].y.tolist() == sample_tokenizer.merge_counts


def test_a_drop_lands_anywhere(app, tmp_path):
    places = ["Corpus", "Merge count plot", "Vocabulary", "Search vocabulary"]
    for place in places:
        (tmp_path / place).write_text("a b")
        app.drop(tmp_path / place, on=place)
    assert [source.path.name for source in app.state.sources] == places


def test_on_the_decide_page_dropped_text_is_measured_and_models_still_open(app, folder):
    app.show_tab("Decide")
    app.drop(folder, SAMPLE_CORPUS)
    assert [source.path for source in app.state.extra_sources.value] == [SAMPLE_CORPUS]
    assert app.state.current.name == folder.name and not app.state.sources


def test_a_damaged_model_is_named_and_the_current_one_stays(app, folder, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(folder))
    app.press("Ctrl+O")
    app.settle()
    (folder / "merges.json").write_text("[[")
    app.press("Ctrl+O")
    app.settle()
    assert "merges.json" in app["Window message"].text() and len(app.state.models) == 1


def test_tiers_have_a_switch(app, tmp_path, sample_tokenizer):
    sizes = {}
    for tier, size in zip(["S", "M", "L", "XL"], [300, 400, 500, 600], strict=True):
        sample_tokenizer.truncated(size).export(tmp_path / "tiers" / tier, format="gct")
        sizes[tier] = len(bpe_studio.load(tmp_path / "tiers" / tier))
    app.drop(tmp_path / "tiers")
    for tier, size in sizes.items():
        app.choose("Tier", tier)
        assert len(cells(app["Vocabulary"])) == size


@pytest.mark.parametrize("specials", ["<end> = 900", "none", "unstated"])
def test_a_bare_ranks_file_asks_for_what_it_does_not_say(app, tmp_path, sample_tokenizer, specials):
    def answer(dialog):
        find(dialog, "Split of the file").setCurrentText("llama3")
        find(dialog, "No special tokens").setChecked(specials == "none")
        find(dialog, "Special tokens of the file").setPlainText(specials * ("=" in specials))
        dialog.accept()

    sample_tokenizer.export(tmp_path / "out", format="tiktoken")
    shutil.copy(tmp_path / "out" / "tokenizer.tiktoken", tmp_path / "ranks.tiktoken")
    app.when_dialog(answer)
    app.drop(tmp_path / "ranks.tiktoken")
    assert (app.state.current.name, app.state.tokenizer.model.split.name) == ("ranks", "llama3")
    assert app.state.tokenizer.special_tokens == ({"<end>": 900} if "=" in specials else {})
    app.drop(SAMPLE_CORPUS)
    with app.settings("Extending"):
        app.choose("Base", "ranks")
    assert (len(app.train()) > 701) == (specials != "unstated")


def test_a_hub_name_goes_to_the_loader(app, sample_tokenizer, monkeypatch):
    def answer(dialog):
        QTest.keyClicks(find(dialog, "Model name"), "owner/name\r")

    hub = {"hf:owner/name": sample_tokenizer.model}
    monkeypatch.setattr(helper, "call", lambda function, *given: function(*given))
    monkeypatch.setattr(opening, "load_model", hub.__getitem__)
    app.when_dialog(answer)
    app.press("Ctrl+U")
    app.settle()
    assert app.state.current.name == "name"


@pytest.mark.parametrize("name", [None, "huggingface", "tiktoken", "gct"])
def test_the_dialog_ends_with_python_that_loads_the_export(trained, tmp_path, name):
    export(trained, tmp_path / "it's here", *([formats.FORMATS[name].title] if name else []))
    trained.click("Copy")
    made = {}
    exec(QApplication.clipboard().text(), made)
    loaded = made.get("tokenizer") or made["encoding"]
    assert loaded.decode(loaded.encode("the 猫")) == "the 猫"
    assert (loaded.encode("the 猫") == trained.state.tokenizer.encode("the 猫")) == (name != "gct")
    assert trained.state.current.saved == (name != "gct")


def test_a_format_that_would_change_ids_is_disabled_with_the_reason(trained):
    trained.click("Export")
    trained.settle()
    choice = trained[formats.FORMATS["gpt2"].title]
    assert not choice.isEnabled() and "split" in choice.accessibleDescription()


def test_export_writes_the_size_shown_and_words_only_on_request(trained, tmp_path):
    trained.type("Size shown", "300")
    export(trained, tmp_path / "plain")
    finish(trained)
    export(trained, tmp_path / "wordy", "Include words")
    plain, wordy = bpe_studio.load(tmp_path / "plain"), bpe_studio.load(tmp_path / "wordy")
    assert len(plain) == 300 and not trained.state.current.saved
    assert wordy.model.history.words and not plain.model.history.words


def test_replacing_a_model_needs_a_yes(trained, folder):
    trained.will_answer("Cancel")
    export(trained, folder)
    assert len(bpe_studio.load(folder)) == 700
    trained.will_answer("Replace")
    trained.click("Export to folder")
    trained.settle()
    assert len(bpe_studio.load(folder)) == len(trained.state.tokenizer) != 700


def test_a_folder_that_cannot_be_written_is_named(trained, tmp_path):
    (tmp_path / "file").write_text("kept")
    export(trained, tmp_path / "file" / "model")
    assert "Cannot save" in trained["Export message"].text() and not trained.state.current.saved


def test_plots_export_as_png_and_svg(trained, tmp_path, monkeypatch):
    for keys, name in [(["Down"], "plot.png"), (["Down", "Down"], "plot.svg")]:
        chosen = str(tmp_path / name), ""
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, chosen=chosen: chosen)
        trained.click("Export merge count plot")
        for key in [*keys, "Return"]:
            QTest.keySequence(QApplication.activePopupWidget(), key)
        trained.settle()
    image = QImage(str(tmp_path / "plot.png"))
    middle = {image.pixelColor(image.width() // 2, y).name() for y in range(image.height())}
    assert LIGHT.lines[0] in middle
    drawing = ET.parse(tmp_path / "plot.svg").getroot()
    assert any(element.get("stroke") == LIGHT.lines[0] for element in drawing.iter())
    assert "Count of each merge" in "".join(drawing.itertext())


def test_an_unexported_model_is_not_closed_without_asking(trained):
    trained.will_answer("Cancel")
    assert not trained.window.close()
    trained.activate()
    trained.will_answer("Cancel")
    trained.press("Ctrl+W")
    assert len(trained.state.models) == 1 and "sample" in trained.questions[-1]
    trained.will_answer("Export…")
    assert not trained.window.close()
    trained.settle()
    trained.click("Export to folder")
    trained.settle()
    finish(trained)
    assert trained.window.close()


CRASH = """
import os, sys
from pathlib import Path
from PySide6.QtCore import QSettings
from bpe_studio.gui import app, jobs
QSettings.setDefaultFormat(QSettings.Format.IniFormat)
QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, sys.argv[1])
application, window = app.open_window([], Path(sys.argv[1]))
application.processEvents()
window.train.train_sample()
while any(job.busy for job in window.findChildren(jobs.Job)):
    application.processEvents()
os._exit(0)
"""


def test_an_unexported_model_comes_back_after_a_crash(launch, tmp_path):
    subprocess.run([sys.executable, "-c", CRASH, tmp_path / ".data"], check=True, timeout=120)
    first = launch()
    (model,) = first.state.models
    assert not model.saved and model.name.startswith("sample")
    assert model.full.merges == bpe_studio.train(SAMPLE_CORPUS).merges
    assert "Recovered" in first["Recovery message"].text()
    assert launch().state.models == ()
    first.will_answer("Discard and quit")
    assert first.window.close()
    assert launch().state.models == ()


def test_the_copy_for_recovery_is_private_and_goes_once_exported(trained, launch, tmp_path):
    (copy,) = (tmp_path / ".data").rglob("training.json")
    assert not json.loads(copy.read_text(encoding="utf-8")).get("words")
    assert launch().state.models == () and copy.exists()
    trained.activate()
    export(trained, tmp_path / "out")
    assert not copy.exists()


def test_a_recovery_and_a_failed_opening_are_both_told(trained, launch, folder, tmp_path):
    (lock,) = (tmp_path / ".data" / "recovery").glob("*.lock")
    shutil.copytree(lock.with_suffix(""), lock.parent / "left-by-a-crash")
    (folder / "merges.json").write_text("[")
    app = launch(folder)
    assert "Recovered" in app["Recovery message"].text()
    assert "merges.json" in app["Window message"].text()


def test_an_unwritable_data_folder_is_told_once(launch, folder, tmp_path):
    (tmp_path / ".data").write_text("a file in the folder's place")
    app = launch(folder)
    app.click("Try the sample")
    app.settle()
    (warning,) = app["Recovery message"].text().splitlines()
    assert "A crash would lose" in warning and ".data" in warning and "Errno" not in warning


def test_a_smaller_size_is_offered_a_folder_of_its_own(trained):
    trained.type("Size shown", "400")
    trained.click("Export")
    trained.settle()
    assert trained["Folder"].text().endswith(f"{trained.state.current.name}-at-400")
    trained.click("Cancel")


def test_an_export_never_replaces_the_models_own_source(app, tmp_path):
    own = tmp_path / "chars"
    bpe_studio.train(SAMPLE_CORPUS, recipe="characters", vocab_size=500).save(own)
    before = {file.name: file.read_bytes() for file in own.iterdir()}
    app.drop(own)
    app.click("Export")
    app.settle()
    assert app["Folder"].text() == f"{own}-2"
    app.click("Longest match (GCT)")
    app.paste("Folder", str(own))
    app.click("Export to folder")
    app.settle()
    assert "the model that is being exported" in app["Export message"].text()
    assert {file.name: file.read_bytes() for file in own.iterdir()} == before


def test_a_model_whose_folder_is_replaced_is_no_longer_saved(app, folder):
    app.drop(folder)
    app.type("Size shown", "300")
    app.will_answer("Replace")
    export(app, folder)
    assert len(bpe_studio.load(folder)) == 300 and not app.state.current.saved


def test_gaps_in_the_ids_can_be_closed_on_export(app, tmp_path):
    gappy = bpe_studio.train(SAMPLE_CORPUS, merges=20, special_tokens={"<a>": 0, "<b>": 10})
    app.show(gappy)
    export(app, tmp_path / "out", "Renumber")
    assert bpe_studio.load(tmp_path / "out").vocab == gappy.renumbered().vocab != gappy.vocab


def test_a_failed_recovery_copy_is_tried_again(launch, tmp_path, monkeypatch):
    monkeypatch.setattr(recovery, "_RETRY_MILLISECONDS", 50)
    (data := tmp_path / ".data").write_text("a file in the folder's place")
    app = launch()
    app.click("Try the sample")
    app.wait(lambda: app.state.current)
    app.qtbot.wait(400)
    data.unlink()
    app.wait(lambda: list(data.rglob("name.txt")))


def test_a_copy_left_by_the_first_release_is_recovered_and_new_ones_are_short(
    launch, tmp_path, sample_tokenizer
):
    name, root = "語 " + "long" * 25, tmp_path / ".data" / "recovery"
    sample_tokenizer.save(root / ("0" * 16) / f"0123abcd-{quote(name, safe='')}")
    app = launch()
    assert app.state.current.name == name and app.state.tokenizer.vocab == sample_tokenizer.vocab
    app.state.add_model(OpenModel("x" * 300, sample_tokenizer, saved=False))
    app.settle()
    (copy,) = root.rglob("name.txt")
    assert len(str(copy.parent.relative_to(root))) < 20 and copy.read_text() == "x" * 300


def test_the_quit_dialog_shows_a_long_name_whole(app, sample_tokenizer):
    def look(box):
        shown = next(one for one in box.findChildren(QLabel) if "long" in one.text())
        words = shown.text().replace("\u200b", " ").split()
        fits.append(max(map(shown.fontMetrics().horizontalAdvance, words)) <= shown.width())
        fits.append("long" * 60 in "".join(words))
        fits.append(shown.textFormat() == Qt.TextFormat.PlainText)
        box.reject()

    fits = []
    app.state.add_model(OpenModel("long" * 60, sample_tokenizer, saved=False))
    app.when_dialog(look)
    assert not app.window.close() and fits == [True] * 3


def test_the_suggested_folder_keeps_vowel_signs_and_drops_slashes(app, sample_tokenizer, tmp_path):
    app.show(sample_tokenizer, "../हिन्दी (2)")
    app.open_dialog("Export")
    assert app["Folder"].text() == str(tmp_path / "हिन्दी-2")
    app.close_dialog("Cancel")
