import json
from pathlib import Path

import bpe_studio as bpe
from tests.analysis.samples import TEXT


def id_map(folder):
    return json.loads(Path(folder, "id_map.json").read_text())


def test_prune_shows_costs_and_then_saves(run):
    Path("few.txt").write_text(TEXT[:200], encoding="utf-8")
    whole = bpe.load("model")
    rows = [line.split() for line in run("prune", "model", "few.txt").text.splitlines()]
    assert rows[-1][0] == "258" and [f"{len(whole):,}", "+0.00%"] in rows
    saved = run("prune", "model", "few.txt", "--vocab-size", 270, "-o", "small", "--id-map")
    assert saved.text == "" and "more tokens" in saved.err and "adapt_embeddings" in saved.err
    pruned = bpe.load("small")
    assert pruned.vocab == whole.pruned("few.txt", vocab_size=270).vocab
    assert id_map("small") == [[whole.vocab[name]] for name in pruned.vocab]
    again = run("prune", "model", "few.txt", "--vocab-size", 260, "-o", "small", "--overwrite")
    assert again.status == 0 and not Path("small/id_map.json").exists()


def test_prune_refuses_before_it_reads(run):
    assert "must stay" in run("prune", "model", "gone.txt", "--vocab-size", 5, "-o", "x").error
    assert "--vocab-size" in run("prune", "model", "gone.txt", "-o", "x").error
    assert "--project" in run("prune", "model").error
    taken = run("prune", "model", "gone.txt", "--vocab-size", 260, "-o", "model")
    assert "overwrite" in taken.error


def test_exporting_an_extended_model_says_what_embeddings_need(run):
    Path("more.txt").write_text("чайник поёт " * 9, encoding="utf-8")
    trained = run("train", "more.txt", "--base", "model", "--merges", 5, "-o", "more")
    exported = run(
        "export", "more", "-o", "hf", "--format", "huggingface", "--id-map-from", "model"
    )
    assert "rows for the new tokens" in trained.err and "rows for the new tokens" in exported.err
    assert id_map("hf") == bpe.id_map(bpe.load("model"), bpe.load("hf"))
    converted = run("export", "more", "-o", "g", "--format", "gct", "--id-map-from", "model")
    assert "changes the IDs" in converted.error
    assert "embeddings" not in run("export", "model", "-o", "plain", "--format", "huggingface").err
