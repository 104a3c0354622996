"""What a user has made survives a slip of the hand, another window and the next launch."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from bpe_studio import Project, Source
from bpe_studio.gui import recent
from tests.analysis.samples import TEXT, write
from tests.gui.driver import find


def test_a_removed_source_comes_back_with_its_text_and_share(launch, tmp_path):
    sources = Source(write(tmp_path, "a.txt", TEXT), share=1), Source(text="my own", share=3)
    Project(sources).write(tmp_path / "p.toml")
    app = launch(tmp_path / "p.toml")
    app.press("Ctrl+Z", "Corpus")
    assert app.state.sources == sources, "opening a project is not undone"
    app.press("Down")
    app.press("Delete")
    assert app.state.sources == sources[:1] and "Undo" in app["Announcement"].text()
    app.press("Ctrl+Z")
    assert app.state.sources == sources
    app.press("Ctrl+Shift+Z")
    assert app.state.sources == sources[:1]


def test_cleared_shares_and_a_typed_option_are_each_undone_in_one_step(launch, tmp_path):
    app = launch(write(tmp_path, "a.txt", TEXT), write(tmp_path, "b.txt", TEXT))
    app.show_tab("Corpus")
    assert app["Sources"].hasFocus()
    app.set_cell(0, "share", "70")
    with_shares = app.state.sources
    app.click("Clear shares")
    without = app.state.sources
    app.type("Encoding", "cp1252")
    for expected in (without, with_shares):
        assert app.state.sources != expected
        app.click("Undo")
        assert app.state.sources == expected


def test_undo_in_the_inspector_leaves_the_sources_alone(launch, tmp_path):
    app = launch(write(tmp_path, "a.txt", TEXT))
    app.paste("Text to inspect", "text")
    for _ in range(2):
        app.press("Ctrl+Z")
    assert app.state.text == "" and len(app.state.sources) == 1


def test_two_windows_keep_both_their_projects(launch, tmp_path):
    first = launch(write(tmp_path, "a.txt", TEXT))
    second = launch(write(tmp_path, "b.txt", TEXT))
    assert first.window.close() and second.window.close()
    assert Project.read(Path(recent.paths()[0])).sources == (Source(tmp_path / "b.txt"),)
    assert launch().state.sources == (Source(tmp_path / "a.txt"),)


def test_a_base_comes_back_though_the_slider_was_moved(launch, tmp_path, sample_tokenizer):
    sample_tokenizer.save(tmp_path / "base")
    app = launch(tmp_path / "base", write(tmp_path, "a.txt", TEXT))
    with app.settings("Extending"):
        app.choose("Base", "base")
    app.type("Size shown", "500")
    assert app.window.close()
    assert launch().state.base.name == "base"


def test_added_texts_and_sizes_come_back_with_their_model(launch, tmp_path):
    def add_sizes(dialog):
        QTest.keyClicks(find(dialog, "Sizes to show"), "270")
        QTest.keyClick(dialog, Qt.Key.Key_Return)

    app = launch(write(tmp_path, "a.txt", TEXT))
    size = len(app.train())
    app.show_tab("Decide")
    app.drop(write(tmp_path, "unseen.txt", TEXT), on="Evaluate")
    app.when_dialog(add_sizes)
    app.click("Sizes")
    app.activate()
    app.open_dialog("Export")
    app.paste("Folder", str(tmp_path / "out"))
    app.click("Export to folder")
    app.settle()
    app.close_dialog()
    assert app.window.close()

    app = launch(tmp_path / "out")
    app.show_tab("Decide")
    table = app["Scorecard"].model()
    assert table.headerData(1, Qt.Orientation.Vertical) == "unseen.txt"
    headers = [table.headerData(number, Qt.Orientation.Horizontal) for number in range(2)]
    assert headers == [f"out\n{size}", "out\n270"]
