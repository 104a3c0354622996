"""JSON records under a name that does not say so."""

import gzip
import json

import pytest

import bpe_studio as bpe
from tests.corpus.reading import DOCUMENTS, read, read_all, refusal, write

RECORDS = [{"id": number, "text": text} for number, text in enumerate(DOCUMENTS)]
LINES = "".join(f"{json.dumps(record)}\n" for record in RECORDS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("train", LINES),
        ("a.txt", f"\ufeff\n{LINES}".replace("\n", "\r\n")),
        ("a.ldjson", LINES.encode("utf-16")),
        ("a.gz", gzip.compress(LINES.encode())),
        ("guessed", LINES.replace('"text"', '"body"')),
        ("python", LINES.replace('"id": 0', '"id": NaN')),
        ("array", json.dumps(RECORDS, indent=2)),
    ],
    ids=range(7),
)
def test_records_are_read_as_records(tmp_path, name, content):
    assert read(write(tmp_path / name, content)) == read(tmp_path) == DOCUMENTS


def test_one_record_and_a_very_long_one(tmp_path):
    assert read(write(tmp_path / "one", '{"text": "alone"}')) == ["alone"]
    long = "word " * 1_000_000
    assert read(write(tmp_path / "long", f'{{"text": "{long}"}}\n{LINES}')) == [long, *DOCUMENTS]


@pytest.mark.parametrize(
    "content",
    [
        '{"a": 1}\nis an object, and this is a lesson on JSON.\n',
        json.dumps({"cells": [{"outputs": [{"text": "a notebook"}]}]}),
        json.dumps({"cells": [{"outputs": [{"text": "a notebook"}]}]}, indent=1),
        '[{"x": 1, "y": 2}]',
        '{"hello"} she said\n{"goodbye"} he said\n',
    ],
)
def test_other_text_stays_text(tmp_path, content):
    assert read(write(tmp_path / "a.txt", content)) == [content]


def test_every_shard_of_a_large_folder_is_recognised(tmp_path):
    for number in range(120):
        write(tmp_path / f"part-{number:05}", LINES)
    write(tmp_path / "README.md", "About these shards.")
    documents, skipped = read_all(tmp_path)
    assert documents == DOCUMENTS * 120
    assert [path.name for path, _ in skipped.files] == ["README.md"]


def test_a_log_can_still_be_read_as_text(tmp_path):
    log = '{"level": "very bad", "message": "disk full"}\n' * 3
    path = write(tmp_path / "app.log", log)
    assert "set field" in refusal(path) and "set format to text" in refusal(path)
    assert read(path, format="text") == [log]


def test_encoding_such_a_file_is_refused(tmp_path):
    tokenizer = bpe.train_from_texts(["a"], merges=0)
    with pytest.raises(bpe.BpeError, match="is JSON Lines: use shard"):
        tokenizer.encode_file(write(tmp_path / "train", LINES))
