"""The same documents give the same model, however they are stored."""

import csv
import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bpe_studio as bpe
from tests.corpus.reading import DOCUMENTS, write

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
