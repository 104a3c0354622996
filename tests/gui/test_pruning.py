import json

import pytest

import bpe_studio as bpe
from tests.analysis.samples import TEXT, write


def go_to_health(app):
    app.show_tab("Decide")
    app.show_tab("Health")


def add_text(app, corpus):
    go_to_health(app)
    assert not app["Prune"].isEnabled()
    app.drop(corpus, on="Count uses")


def test_from_health_to_a_pruned_export_with_its_id_map(app, tmp_path):
    whole = bpe.train_from_texts([TEXT], merges=60, min_count=1)
    corpus = write(tmp_path, "few.txt", TEXT[:100])
    app.show(whole)
    add_text(app, corpus)
    app.open_dialog("Prune")
    assert "takes no more tokens" in app["Pruning cost"].text()
    [line] = app["Pruning cost plot"].lines
    assert (line.x[-1], line.y[-1]) == (len(whole), 0) and line.y[0] > 0
    app.type("Pruned size", "262")
    assert f"Removes {len(whole) - 262} tokens. The text takes about" in app["Pruning cost"].text()
    app.close_dialog("Prune to this size")
    assert [model.name for model in app.state.models] == ["model", "model-pruned"]
    assert app.state.tokenizer.vocab == whole.pruned(corpus, vocab_size=262).vocab

    app.open_dialog("Export")
    app.click("Include ID map")
    app.paste("Folder", str(tmp_path / "out"))
    app.click("Export to folder")
    app.settle()
    assert "IDs have moved" in app["Export message"].text()
    written = json.loads((tmp_path / "out" / "id_map.json").read_text())
    assert written == bpe.id_map(whole, bpe.load(tmp_path / "out"))


def test_a_model_without_merges_is_refused_in_the_dialog(app, tmp_path):
    app.show(bpe.train_from_texts([TEXT], recipe="longest-match", merges=20))
    add_text(app, write(tmp_path, "a.txt", TEXT))
    app.open_dialog("Prune")
    assert "longest-match has none" in app["Prune message"].text()
    assert not app["Prune to this size"].isEnabled()


@pytest.mark.parametrize("amount", ["weight", "share"])
def test_a_project_is_pruned_for_its_own_text_by_its_weights_or_shares(launch, tmp_path, amount):
    cats = write(tmp_path, "cats.txt", "cats purr softly\n" * 400)
    dogs = write(tmp_path, "dogs.txt", "dogs bark loudly\n" * 100)
    app = launch(cats, dogs)
    with app.page("Corpus"):
        app.set_cell(1, amount, "900")
        app.type("Hold out", "10")
    whole = app.train()
    size = len(whole) - 8
    go_to_health(app)
    app.drop(cats, on="Count uses")

    def pruned(text):
        app.choose("Model", "cats")
        app.open_dialog("Prune")
        if text:
            app.choose("Text to prune for", text)
        app.type("Pruned size", str(size))
        app.close_dialog("Prune to this size")
        return app.state.tokenizer.vocab

    for_the_project = pruned(None)
    assert for_the_project == whole.pruned(app.state.project, vocab_size=size).vocab
    assert for_the_project != whole.pruned([cats, dogs], vocab_size=size).vocab
    assert pruned("The 1 text added") == whole.pruned(cats, vocab_size=size).vocab
