"""The same records give the same text, or the same refusal, in every format that nests."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bpe_studio.corpus import Tally, open_corpus
from bpe_studio.errors import FieldNeeded
from bpe_studio.source import Source
from tests.corpus.reading import divide_finely, read, refusal, write

NAMES = ["a.jsonl", "a.json", "a.parquet", "a.arrow"]
every_format = pytest.mark.parametrize("name", NAMES)


def saved(path, records):
    if path.suffix == ".jsonl":
        return write(path, "".join(json.dumps(record) + "\n" for record in records))
    if path.suffix == ".json":
        return write(path, json.dumps(records))
    table = pa.Table.from_struct_array(pa.array(records))
    if path.suffix == ".parquet":
        pq.write_table(table, path, row_group_size=1000)
    else:
        with pa.ipc.new_stream(path, table.schema) as file:
            file.write_table(table, 1000)
    return path


def turns(key, *contents):
    return [{"role": "the speaker", key: content} for content in contents]


@every_format
@pytest.mark.parametrize(
    ("record", "field", "text"),
    [
        ({"content": "no", "text": "yes"}, None, "yes"),
        ({"Text": "no", "text": "yes"}, None, "yes"),
        ({"meta": [{"text": "no"}], "content": "yes"}, None, "yes"),
        ({"html": "far more than the text", "text": "yes"}, None, "yes"),
        ({"system": "Be brief.", "conversations": turns("value", "a", "", "b")}, None, "a\nb"),
        ({"id": "a1", "messages": turns("content", "a", None, "b")}, None, "a\nb"),
        (
            {"messages": turns("content", [{"text": "a"}, {"url": "u"}], [{"text": "b"}])},
            None,
            "a\nb",
        ),
        ({"conversations": {"from": ["x", "y"], "value": ["a", "b"]}}, None, "a\nb"),
        ({"output": "c", "input": "b", "instruction": "a"}, None, "a\nb\nc"),
        ({"instruction": "a", "input": "", "output": "c", "source": "x y"}, None, "a\nc"),
        ({"date": "2024-01-02", "id": "7", "body": "yes"}, None, "yes"),
        ({"body": "yes it is", "meta": {"source": "wiki"}}, None, "yes it is"),
        ({"id": 1, "post": {"lines": ["a", "b"]}}, None, "a\nb"),
        ({"text": "no", "Title": "yes"}, "title", "yes"),
        ({"translation": {"de": "ja", "en": "yes"}}, "translation.en", "yes"),
        ({"t": {"de": "ja", "en": "yes"}}, ["t.en", "t.de"], "yes\nja"),
        ({"a": [{"b": [["x"], ["y"]]}, {"b": None}, {"b": [["z"]]}]}, "a.b", "x\ny\nz"),
        ({"a.b": "yes", "a": {"b": "no"}}, "a.b", "yes"),
        ({"a": {"b.c": "yes"}}, "a.b.c", "yes"),
        ({"chosen": turns("content", "a", "b"), "prompt": "no"}, "chosen", "a\nb"),
    ],
)
def test_the_field(tmp_path, name, record, field, text):
    assert read(saved(tmp_path / name, [record] * 2), field=field) == [text] * 2


@every_format
@pytest.mark.parametrize(
    ("record", "field", "listed"),
    [
        ({"title": "a", "body": "b c"}, None, "'body' (3 bytes: 'b c'), 'title' (1 bytes: 'a')"),
        ({"Text": "a", "TEXT": "b"}, None, "'TEXT', 'Text'"),
        ({"id": 1}, None, "'id'"),
        ({"id": "a1", "turns": [{"value": "今日は晴れ"}]}, None, "'turns.value' (15 bytes"),
        ({"system": "Be brief.", "chat": [{"said": "Hi"}]}, None, "'chat.said'"),
        ({"instruction": "a b", "response": "c d"}, None, "'response'"),
        ({"translation": {"de": "ja", "en": "yes"}}, None, "'translation.en' (3 bytes: 'yes')"),
        ({"translation": {"de": "ja", "en": "yes"}}, "translation", "'translation.de'"),
        (
            {"text": "a"},
            ["text", "txet"],
            "no text field 'txet': set field to one or more of 'text'",
        ),
    ],
)
def test_an_unclear_field_is_an_error_that_lists_them(tmp_path, name, record, field, listed):
    message = refusal(saved(tmp_path / name, [record]), field=field)
    assert listed in message and "format" not in message


@pytest.mark.parametrize("name", [*NAMES, "a.csv"])
def test_a_guess_hides_no_larger_text_further_on(tmp_path, name):
    records = [{"title": "A title", "body": None}] * 20_000
    records += [{"title": "A title", "body": "The real text. " * 100}] * 2000
    if name == "a.csv":
        rows = "".join(f"{record['title']},{record['body'] or ''}\n" for record in records)
        path = write(tmp_path / name, "title,body\n" + rows)
    else:
        path = saved(tmp_path / name, records)
    assert "more text outside 'title' further on: set field to one or more of 'body'" in refusal(
        path
    )


TEXTS = st.none() | st.text("aé\n", max_size=2)
POSTS = st.none() | st.lists(st.none() | st.fixed_dictionaries({"lines": st.lists(TEXTS)}))


@settings(max_examples=40)
@given(st.lists(st.fixed_dictionaries({"title": TEXTS, "posts": POSTS})))
def test_a_record_is_its_strings_joined(tmp_path_factory, records):
    records = [{"title": "first", "posts": [{"lines": ["a"]}]}, *records]

    def document(record):
        lines = [line for post in record["posts"] or () if post for line in post["lines"]]
        return "\n".join(filter(None, [record["title"], *lines]))

    for name in NAMES:
        path = saved(tmp_path_factory.getbasetemp() / name, records)
        assert read(path, field=["title", "posts.lines"]) == [*filter(None, map(document, records))]


def test_blocks_tell_what_was_read(tmp_path, monkeypatch):
    divide_finely(monkeypatch, 100_000)
    saved(tmp_path / "a.jsonl", [{"text": "a" * 3_000_000}, {"text": None}, {"text": "b"}])
    saved(tmp_path / "b.parquet", [{"messages": turns("content", "a", "b")}] * 5)
    write(tmp_path / "c.txt", "word " * 500_000)
    write(tmp_path / "d.txt", "short")
    parts = open_corpus(Source(tmp_path)).parts(lambda window: 1)
    tally = sum((block.tally for part in parts for block in part.read()), Tally())
    assert tally == Tally(9, 3_000_001 + 15 + 2_500_005, ("messages", "text"))


@every_format
@pytest.mark.parametrize("empty", [None, ""])
def test_rows_of_joined_datasets_are_each_read_by_the_field_that_they_fill(tmp_path, name, empty):
    blank = {"text": empty, "messages": None, "instruction": empty, "output": empty}
    filled = [{"text": "a"}, {"messages": turns("content", "b")}, {}]
    filled += [{"instruction": "c", "output": "42"}]
    path = saved(tmp_path / name, [blank | record for record in filled])
    assert read(path) == ["a", "b", "c\n42"]
    assert read(path, field="text") == ["a"]
    blocks = (block for part in open_corpus(Source(path)).parts() for block in part.read())
    tally = sum((block.tally for block in blocks), Tally())
    assert set(tally.fields) == set(blank)


def test_a_table_of_joined_datasets_is_read_whole(tmp_path):
    assert read(write(tmp_path / "a.csv", "text,content\na,\n,b\n")) == ["a", "b"]


@every_format
def test_a_field_that_is_filled_beside_the_text_does_not_stand_in_for_it(tmp_path, name):
    records = [{"text": "a", "content": "<p>a</p>"}, {"text": None, "content": "<br>"}]
    assert read(saved(tmp_path / name, records)) == ["a"]


@every_format
def test_a_guess_of_short_texts_hides_no_larger_field_further_on(tmp_path, name):
    records = [{"title": "a b", "body": None}] * 999 + [{"title": "a b", "body": "c d " * 2000}]
    assert "'body'" in refusal(saved(tmp_path / name, records))


@pytest.mark.parametrize("name", ["a.jsonl.aa", "a.jsonl.part_bc", "a.jsonl-ab"])
def test_json_lines_that_the_split_command_divided_are_records(tmp_path, name):
    for other in "README.md", "CHANGELOG.md", "_delta_log/0.json":
        write(tmp_path / other, '{"text": "not data"}')
    write(tmp_path / name, '{"text": "a"}\n')
    assert read(tmp_path) == ["a"]


def test_a_renamed_datasets_loading_script_is_not_data(tmp_path):
    write(tmp_path / "dataset_infos.json", "{}")
    write(
        tmp_path / "squad.py", "import datasets\nclass Squad(datasets.GeneratorBasedBuilder): ..."
    )
    write(tmp_path / "train.jsonl", '{"text": "a"}\n')
    assert read(tmp_path) == ["a"]


def test_a_refusal_offers_only_fields_with_text_and_has_a_type_of_its_own(tmp_path):
    path = write(tmp_path / "a.jsonl", '{"id": 1, "de": "Guten Tag", "en": "Good day"}\n' * 2)
    with pytest.raises(FieldNeeded, match=r"of 'de' .*, 'en' .*'Good day'\)$"):
        read(path)


def test_a_list_of_tags_is_no_rival_unless_it_outgrows_the_text(tmp_path):
    tagged = json.dumps({"body": "A paragraph about tea.", "tags": ["tea", "help"]}) + "\n"
    path = write(tmp_path / "a.jsonl", tagged * 5000)
    assert read(path) == ["A paragraph about tea."] * 5000
    words = json.dumps({"body": "A title", "tags": ["word"] * 50}) + "\n"
    assert "more text outside 'body'" in refusal(write(path, tagged * 5000 + words * 5000))
