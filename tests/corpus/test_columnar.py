import gzip
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bpe_studio import limits
from bpe_studio.corpus import open_corpus
from bpe_studio.errors import BpeError
from bpe_studio.source import Source
from tests.corpus.reading import DOCUMENTS, divide_finely, read, read_all, refusal, write


def parquet(path, columns, **options):
    pq.write_table(pa.table(columns), path, **options)
    return path


@pytest.mark.parametrize(
    "kind",
    [pa.string(), pa.large_string(), pa.binary(), pa.dictionary(pa.int32(), pa.string())],
    ids=str,
)
def test_any_string_column_with_nulls_counted(tmp_path, kind):
    texts = pa.array([None, *DOCUMENTS, "", None], kind)
    path = parquet(tmp_path / "a.PARQUET", {"id": range(9), "Text": texts}, row_group_size=4)
    documents, skipped = read_all(path)
    assert (documents, skipped.records) == (DOCUMENTS, 3)


@pytest.mark.parametrize("texts", [pa.array([], pa.string()), pa.nulls(3)])
def test_a_file_without_text(tmp_path, texts):
    assert read(parquet(tmp_path / "a.parquet", {"text": texts})) == []


def test_a_field_that_is_not_text(tmp_path):
    path = parquet(tmp_path / "a.parquet", {"body": ["b"], "n": [1]})
    assert "'n' is int64, not text" in refusal(path, field="n")


def test_a_map_is_not_hidden_by_a_guess(tmp_path):
    pairs = pa.array([[("en", "Good day"), ("de", "Guten Tag")]], pa.map_(pa.string(), pa.string()))
    path = parquet(tmp_path / "a.parquet", {"title": ["A title"], "says": pairs})
    assert "'says.value' (17 bytes" in refusal(path)
    assert read(path, field="says.value") == ["Good day\nGuten Tag"]


def test_the_only_string_column_is_read_though_it_begins_empty(tmp_path):
    path = parquet(tmp_path / "a.parquet", {"body": [None] * 999 + ["late"], "n": range(1000)})
    assert read(path) == ["late"]


@pytest.mark.skipif(not hasattr(pa, "json_"), reason="needs pyarrow 19")
def test_turns_of_varying_types_as_datasets_stores_them(tmp_path):
    turns = [{"content": [{"text": "one"}]}, {"content": None}, {"content": 'два "2"'}, {"id": 1}]
    stored = pa.array([json.dumps(turn) for turn in turns] * 2, pa.json_())
    path = parquet(
        tmp_path / "a.parquet", {"messages": pa.ListArray.from_arrays([0, 4, 8], stored)}
    )
    assert read(path) == read(path, field="messages.content") == ['one\nдва "2"'] * 2


@pytest.mark.parametrize("form", [pa.ipc.new_file, pa.ipc.new_stream])
@pytest.mark.parametrize("compression", [None, "zstd"])
def test_arrow_files_in_either_form(tmp_path, form, compression):
    texts = DOCUMENTS * 30_000
    table, path = pa.table({"id": range(len(texts)), "text": texts}), tmp_path / "a.arrow"
    with form(path, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as file:
        file.write_table(table, 100_000)
    assert read(path) == texts
    whole = path.read_bytes()
    assert read(write(tmp_path / "a.feather.gz", gzip.compress(whole, 1))) == texts
    for data in (b"", b"plain text", whole[: len(whole) // 2]):
        assert f"{path} is cut short, damaged or not Arrow" in refusal(write(path, data))


def test_row_groups_are_divided_among_parts(tmp_path, monkeypatch):
    divide_finely(monkeypatch, 5000)
    texts = [f"document {number}" for number in range(5000)]
    path = parquet(tmp_path / "a.parquet", {"text": texts}, row_group_size=300)
    assert len(open_corpus(Source(path)).parts()) > 3
    assert read(path) == texts


def test_compressed_outside_or_only_inside(tmp_path):
    inside = parquet(tmp_path / "a.parquet.gzip", {"text": DOCUMENTS}, compression="gzip")
    write(tmp_path / "b.parquet.gz", gzip.compress(inside.read_bytes()))
    assert read(tmp_path) == DOCUMENTS * 2


def test_bad_text_is_named_by_row(tmp_path):
    path = parquet(tmp_path / "a.parquet", {"text": [b"a", None, b"caf\xe9"]}, row_group_size=2)
    assert f"{path}, row 3: not valid utf-8 at byte 3" in refusal(path)


def test_a_record_may_be_large_up_to_the_limit(tmp_path, monkeypatch):
    texts = ["small", "wörd " * 1_000_000, "small"]
    path = parquet(tmp_path / "a.parquet", {"text": texts})
    assert read(path) == texts
    monkeypatch.setattr(limits, "RECORD_BYTES", 5 * limits.MIB)
    assert "row 2: the record is larger than the limit of 5 MiB" in refusal(path)


def test_a_damaged_file_is_an_error(tmp_path):
    path = parquet(tmp_path / "a.parquet", {"text": DOCUMENTS}, write_page_checksum=True)
    whole = path.read_bytes()
    for data in (b"", b"version 1 of a pointer", whole[:-9], whole.replace(b"twice", b"twine")):
        assert f"{path} is cut short, damaged or not Parquet" in refusal(write(path, data))


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_random_damage_gives_text_or_a_message(tmp_path, name):
    table, path = pa.table({"id": range(6), "text": DOCUMENTS}), tmp_path / name
    if name == "a.parquet":
        pq.write_table(table, path, row_group_size=4)
    else:
        with pa.ipc.new_stream(path, table.schema) as file:
            file.write_table(table, 4)
    whole, chance, refused = path.read_bytes(), random.Random(5), 0
    for _ in range(400):
        data = bytearray(whole)
        data[chance.randrange(len(data))] = chance.randrange(256)
        try:
            read(write(path, bytes(data)))
        except BpeError as error:
            refused += str(path) in str(error)
    assert refused > 50
