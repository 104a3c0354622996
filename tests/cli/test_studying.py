import csv
import json
import re
from collections import Counter
from pathlib import Path

import pytest

from bpe_studio.analysis.vocabulary import KINDS, SORTS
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
    table = run(*command, "--metric", "bytes_per_token").text
    assert "[red]" in table and f"{rows[3]['bytes_per_token']:.2f}" in table
    assert "! [red] on =1+1.txt: The model does not know" in table


def test_the_scorecard_fits_the_terminal_with_no_name_cut(run, tmp_path, monkeypatch):
    names = [f"a-model-with-a-long-name-{letter * 12}" for letter in "uvwxyz"]
    for number, name in enumerate(names):
        tokenizer().truncated(270 + 20 * number).save(name)
    source = "ήταν-μια-φορά-κι-έναν-καιρό-ένα-πολύ-μακρύ-όνομα.txt"
    write(tmp_path, source, TEXT)
    for width in 40, 80, 200:
        monkeypatch.setenv("COLUMNS", str(width))
        table = run("evaluate", *names, "--on", source, "--against", names[-1]).text
        assert max(map(len, table.splitlines())) <= width and "…" not in table
        assert all(table.count(letter) >= 12 for letter in "uvwxyz") and "ή" in table
        lengths = [len(tokenizer().truncated(270 + 20 * n).encode(TEXT)) for n in range(6)]
        assert re.findall(r"\S+×", table) == [f"{n / lengths[-1]:.2f}×" for n in lengths]


def test_one_model_shows_every_measure(run):
    table = run("evaluate", "model", "--on", "corpus.txt").text
    tokens = len(tokenizer().encode(TEXT))
    assert f" {tokens} " in table and f"{len(TEXT.encode()) / tokens:.2f}" in table
    assert "Dropped" in table and "×" not in table


def test_parallel_texts_and_the_report(run, tmp_path):
    said = {"en.txt": "The cat sleeps on the tower.", "ru.txt": "Кошка спит на высокой башне."}
    texts = [x for name in said for x in ("--parallel", write(tmp_path, name, said[name]))]
    command = ["evaluate", tmp_path / "model", "--also-at", 300, *texts, "--language", "ru.txt"]
    table = run(*command, "-o", "report.html").text
    english, russian = (len(tokenizer().encode(text)) for text in said.values())
    cost = f"{english / russian:.2f}×"
    assert re.search(f"en.txt +{cost}", table) and "Gini" in table and "Dearest" in table
    page = Path("report.html").read_text("utf-8")
    assert cost in page and "<svg" in page and "300 tokens" in page
    assert tmp_path.name not in page and "Samples" not in page
    run(*command, "-o", "report.html", "--samples")
    assert "Samples" in Path("report.html").read_text("utf-8")
    assert "report" in run(*command, "--samples").error
    assert "en.txt, ru.txt" in run(*command, "--language", "Hindi").error
    assert "model at 300" in run(*command, "--against", "other").error
    assert "tokens_per_word" in run(*command, "--metric", "speed").error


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


def test_candidates_marks_the_winner_and_the_tie(run, tmp_path):
    write(tmp_path, "low.txt", "low low lot hot")
    training = ["low.txt", "-o", "low", "--recipe", "classroom", "--merges", 2]
    run("train", *training, "--write-project", "low.toml")
    command = ["candidates", "low", "--vocab-size", 8]
    assert run(*command, "--on", "low.txt", "--top", 2).text.splitlines()[1:] == [
        "",
        "left  right  count  result",
        "────  ─────  ─────  ──────",
        "lo    w          2  wins",
        "t     _          2  tied",
    ]
    assert run(*command, "--on", "low.txt").text.startswith("3 pairs tie at 2")
    [first, *_] = json.loads(run(*command, "--project", "low.toml", "--json").text)
    assert first == {"left": "lo", "right": "w", "count": 2}
    assert "--project" in run(*command).error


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


def test_the_help_lists_every_kind_and_order(run):
    words = set(re.findall(r"\w+", run("vocabulary", "--help").text))
    assert {*KINDS, *SORTS} - words <= {"all"}


@pytest.mark.parametrize(
    "command", ["health --token 5", "vocabulary --kind unused", "vocabulary --sort uses"]
)
def test_what_needs_a_corpus_names_the_option(run, command):
    assert "--on" in run(*command.split(), "model").error


@pytest.mark.parametrize(
    "arguments",
    [
        "model --on a.txt corpus.txt texts --json",
        "--json --on a.txt corpus.txt texts model",
        "--on a.txt model --json --on corpus.txt texts",
        "model --json --parallel a.txt corpus.txt texts",
    ],
)
def test_an_option_takes_all_that_a_wildcard_gives(run, tmp_path, arguments):
    Path("texts").mkdir()
    for name in "a.txt", "texts/b.txt":
        write(tmp_path, name, TEXT)
    rows = json.loads(run("evaluate", *arguments.split()).text)
    assert [(row["model"], row["source"]) for row in rows] == [
        ("model", source) for source in ("a.txt", "corpus.txt", "texts")
    ]


def test_a_texts_name_stays_on_one_line_where_there_is_room(run, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    name = write(tmp_path, "russian_conversations_of_the_year.txt", TEXT).name
    assert name in run("evaluate", "model", "--also-at", 300, "--on", name).text
