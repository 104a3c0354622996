"""The same documents give the same model, however they are stored."""

import csv
import gzip
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bpe_studio as bpe
from bpe_studio.corpus import open_corpus
from tests.corpus.reading import DOCUMENTS, divide_finely, read, read_part, write

TEXTS = [*DOCUMENTS * 200, "one long record\n" * 200_000]


def save_folder(path):
    for number, text in enumerate(TEXTS):
        write(path / f"{number}.txt", text.encode(["utf-8", "utf-8-sig", "utf-16"][number % 3]))


def save_json_lines(path):
    write(path, gzip.compress("\r\n".join(json.dumps({"Text": t}) for t in TEXTS).encode(), 1))


def save_table(path):
    with path.open("w", encoding="utf-16", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["Export"], ["id", "text"], *enumerate(TEXTS)])


SAVERS = {
    "folder": save_folder,
    "a.jsonl.gz": save_json_lines,
    "a.json": lambda path: write(path, json.dumps(TEXTS)),
    "a.csv": save_table,
    "a.parquet": lambda path: pq.write_table(pa.table({"content": TEXTS}), path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_files_train_like_their_texts(tmp_path, name):
    SAVERS[name](tmp_path / name)
    trained, expected = (
        bpe.train(tmp_path / name, merges=200),
        bpe.train_from_texts(TEXTS, merges=200),
    )
    assert (trained.merges, trained.merge_counts) == (expected.merges, expected.merge_counts)


def test_a_file_is_not_read_by_lines(tmp_path):
    assert "ĊĊ" in bpe.train(write(tmp_path / "a.txt", "go\n\n\n" * 100), merges=5).vocab


def test_a_wrong_encoding_is_an_error_and_the_right_one_trains(tmp_path):
    path = write(tmp_path / "menu.txt", b"tea caf\xe9 tea")
    with pytest.raises(bpe.BpeError, match=r"menu\.txt .* line 1, byte 7 .* encoding"):
        bpe.train(path)
    trained = bpe.train(path, encoding="cp1252", min_count=1)
    assert trained.merges == bpe.train_from_texts(["tea café tea"], min_count=1).merges


@pytest.mark.parametrize(
    ("name", "content"), [("a.txt", ""), ("a.csv", "text\n"), ("a.json", "[]")]
)
def test_an_empty_file_has_no_text(tmp_path, name, content):
    with pytest.raises(bpe.BpeError, match="no text"):
        bpe.train(write(tmp_path / name, content))


@pytest.mark.parametrize("split", ["gpt2", "qwen2"])
def test_held_out_lines_train_as_if_they_had_been_deleted(tmp_path, monkeypatch, split):
    monkeypatch.setattr("bpe_studio.corpus.selecting.SMALL_SOURCE_BYTES", 0)
    chance = random.Random(1)
    text = "".join(chance.choices(["tea", " cake", "  ", "\n", "\n\n", "猫", "12", "."], k=200_000))
    source = bpe.Source(write(tmp_path / "a.txt", text), sample=250_000)
    [part] = open_corpus(source, hold_out=0.2).parts()
    expected = bpe.train_from_texts([read_part(part)[0][0].decode()], split=split, merges=100)
    divide_finely(monkeypatch, 5000)
    for threads in (1, 3):
        trained = bpe.train(source, hold_out=0.2, split=split, merges=100, threads=threads)
        assert (trained.merges, trained.merge_counts) == (expected.merges, expected.merge_counts)


def test_a_sources_options_survive_the_project_file(tmp_path):
    source = bpe.Source(tmp_path / "a.tsv", field=[3, 1], sample="2MB", parallel=tmp_path / "p.txt")
    bpe.Project([source, bpe.Source(text="a\nb", name="Typed")]).write(tmp_path / "a.toml")
    assert 'parallel = "p.txt"' in (tmp_path / "a.toml").read_text()
    assert bpe.Project.read(tmp_path / "a.toml").sources[0] == source


def test_word_counts_train_like_the_counts():
    typed = bpe.Source(text="low 5\r\n\n lowest\t2 \nnever 0\nnewer 70000\n", format="wordcounts")
    trained = bpe.train(typed, recipe="characters")
    expected = bpe.train_from_counts({"low": 5, "lowest": 2, "newer": 70_000}, recipe="characters")
    assert (trained.merges, trained.merge_counts) == (expected.merges, expected.merge_counts)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("low", "line 2"),
        ("7", "line 2"),
        ("low -1", "line 2"),
        ("low 1 200", "line 2"),
        ("l o w 5", "line 2"),
        ("low 2\nTotal 3", "line 3: this is the total"),
        ("low 9000000000", "over 1,024 MiB"),
    ],
)
def test_bad_word_counts(line, cause):
    with pytest.raises(bpe.BpeError, match=cause):
        bpe.train(bpe.Source(text=f"tea 1\n{line}", format="wordcounts"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("low: 2\nnew:1", ["low", "low", "new"]),
        ("low,2\nnew, 1", ["low", "low", "new"]),
        ("low;2", ["low", "low"]),
        ("low, 2\nnew 1", ["low,", "low,", "new"]),
    ],
)
def test_word_counts_with_other_separators(tmp_path, text, words):
    assert read(write(tmp_path / "counts", text), format="wordcounts") == words
