import csv
import json
from collections import Counter
from pathlib import Path

from tests.analysis.samples import HELD_OUT, TEXT, tokenizer, write


def test_evaluate_prints_a_row_for_each_model_and_source(run, tmp_path):
    tokenizer("characters").save("[red]")
    texts = {"corpus.txt": TEXT, "=1+1.txt": HELD_OUT}
    write(tmp_path, "=1+1.txt", HELD_OUT)
    command = ["evaluate", "model", "[red]", "--on", "corpus.txt", "--on", "=1+1.txt"]
    rows = json.loads(run(*command, "--json", "-o", "rows.csv").text)
    assert [(row["model"], row["source"], row["bytes"], row["tokens"]) for row in rows] == [
        (name, source, len(text.encode()), len(one.encode(text)))
        for name, one in [("model", tokenizer()), ("[red]", tokenizer("characters"))]
        for source, text in texts.items()
    ]
    assert rows[0]["bytes_per_token"] == rows[0]["bytes"] / rows[0]["tokens"]
    assert '"\'=1+1.txt"' in Path("rows.csv").read_text("utf-8-sig")
    table = run(*command).text
    assert "[red]" in table and f"{rows[3]['bytes_per_token']:.3f}" in table


def test_evaluate_sizes_and_tiers(run):
    sizes = ["--vocab-size", 258, "--vocab-size", 300]
    rows = json.loads(run("evaluate", "model", "--on", "corpus.txt", "--json", *sizes).text)
    assert [row["vocab_size"] for row in rows] == [258, 300]
    assert rows[0]["bytes_per_token"] == 1
    for tier, size in ("S", 260), ("M", 300):
        tokenizer("longest-match").truncated(size).save(Path("tiers", tier))
    rows = json.loads(run("evaluate", "tiers", "--on", "corpus.txt", "--json").text)
    assert [(Path(row["model"]).name, row["vocab_size"]) for row in rows] == [
        ("S", 260),
        ("M", 300),
    ]
    assert "--on" in run("evaluate", "model").error


def test_explain_draws_a_tree(run, tmp_path):
    write(tmp_path, "low.txt", "low low lot")
    run("train", "low.txt", "-o", "low", "--recipe", "classroom", "--merges", 2)
    assert run("explain", "low", "low").text.splitlines() == [
        "low  (ID 6, rank 2, count 2)",
        "├─ lo  (ID 5, rank 1, count 3)",
        "│  ├─ l  (ID 1)",
        "│  └─ o  (ID 2)",
        "└─ w  (ID 4)",
        "_  (ID 0)",
        "",
        "rank  count  merge   result",
        "────  ─────  ──────  ──────",
        "   1      3  l + o   lo",
        "   2      2  lo + w  low",
    ]
    explained = json.loads(run("explain", "low", "a lot", "--position", 3, "--json").text)
    assert [token["text"] for token in explained["tokens"]] == ["lo", "t", "_"]


def test_compare(run):
    tokenizer().truncated(258).save("bytes")
    lines = run("compare", "model", "bytes", "--text", "Q tower").text.splitlines()
    assert lines[-1].split() == ["1", "·tower", "·│t│o│w│e│r"]
    result = json.loads(
        run("compare", "model", "bytes", "--file", "-", "--json", stdin=b"Q tower").text
    )
    assert [model["tokens"] for model in result["models"]] == [2, 7]
    assert (result["differences"], len(result["shared"])) == ([[1, 7]], 258)
    assert "·tower" in result["models"][0]["only"]
    assert "two or more" in run("compare", "model").error


def test_health(run):
    [tower] = tokenizer().encode(" tower")
    result = json.loads(
        run("health", "model", "--on", "corpus.txt", "--token", tower, "--json").text
    )
    used = set(tokenizer().encode(TEXT))
    assert result["kinds"]["unused"] == [id_ for id_ in range(2, 380) if id_ not in used]
    assert result["tokens"][0]["uses"] == tokenizer().encode(TEXT).count(tower)
    assert (
        " lowest│·tower│ is" in run("health", "model", "--on", "corpus.txt", "--token", tower).text
    )
    summary = run("health", "model").text
    assert "Cyrillic" in summary and "Unreachable" in summary and "Unused" not in summary


def test_vocabulary_csv(run):
    rows = list(csv.DictReader(run("vocabulary", "model").text.splitlines()))
    assert [int(row["id"]) for row in rows] == list(range(380))
    order = ["--sort", "uses", "--descending", "--on", "corpus.txt"]
    run("vocabulary", "model", "--search", "^ to", "--regex", *order, "-o", "out.csv")
    first = next(csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines()))
    uses = Counter(tokenizer().tokenize(TEXT))["Ġtower"]
    assert (first["text"], first["name"], first["uses"]) == ("·tower", "Ġtower", str(uses))
