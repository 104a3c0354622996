import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bpe_studio import limits
from bpe_studio.errors import BpeError
from tests.corpus.reading import DOCUMENTS, divide_finely, read, read_all, refusal, write

RECORDS = [{"id": number, "text": text, "url": "a.b"} for number, text in enumerate(DOCUMENTS)]
# Enough lines before a record to take it past the sample, and into a chunk for Arrow.
FILLER = '{"id": 0, "text": "filler", "url": "a.b"}\n'
both_parsers = pytest.mark.parametrize("before", [1, 3000])


def lines(records, end="\n", **options):
    return "".join(json.dumps(record, **options) + end for record in records)


SAVED = {
    "plain": lambda records: lines(records),
    "unescaped": lambda records: lines(records, ensure_ascii=False),
    "mark": lambda records: "\ufeff" + lines(records),
    "joined marks": lambda records: "".join("\ufeff" + lines([each]) for each in records),
    "utf-16": lambda records: lines(records, "\r\n", ensure_ascii=False).encode("utf-16"),
    "crlf": lambda records: lines(records, "\r\n"),
    "cr": lambda records: lines(records, "\r"),
    "no last line end": lambda records: lines(records).rstrip(),
    "blank lines": lambda records: "\n" + lines(records, "\n\n"),
    "spaces": lambda records: lines(records, " \n  "),
    "capitals": lambda records: lines(records).replace('"text"', '"Text"'),
    "content": lambda records: lines(records).replace('"text"', '"CONTENT"'),
    "only text field": lambda records: lines({"n": 1, "body": each["text"]} for each in records),
    "strings": lambda records: lines(each["text"] for each in records),
    "indented": lambda records: lines(records, indent=2),
    "array": lambda records: json.dumps(records),
    "indented array": lambda records: "\ufeff\n" + json.dumps(records, indent=2) + "\r\n",
    "array of strings": lambda records: json.dumps([each["text"] for each in records]),
}


@pytest.mark.parametrize("repeats", [1, 200])
@pytest.mark.parametrize("way", SAVED)
def test_json_as_people_save_it(tmp_path, monkeypatch, way, repeats):
    divide_finely(monkeypatch, 30_000)
    for name in ("a.jsonl", "a.JSON"):
        assert read(write(tmp_path / name, SAVED[way](RECORDS * repeats))) == DOCUMENTS * repeats


@both_parsers
@pytest.mark.parametrize(
    ("line", "text"),
    [
        (r'{"text": "ok\ud83e!"}', "ok\ufffd!"),
        (r'{"text": "\udc00 \ud83e\udd8a"}', "\ufffd 🦊"),
        (r'{"text": "a\u0000b"}', "a\0b"),
        ('{"text": "2024-01-02T03:04:05"}', "2024-01-02T03:04:05"),
        ('{"id": [{"text": 1}], "url": NaN, "text": "mixed"}', "mixed"),
        ('{"text": "first", "text": "last"}', "last"),
        ('{"Text": "other case"}', "other case"),
        ('{"content": "other name"}', "other name"),
        ('{"text": " "}', " "),
    ],
)
def test_unusual_records(tmp_path, before, line, text):
    path = write(tmp_path / "a.jsonl", f"{FILLER * before}{line}\n{FILLER}")
    assert read(path) == ["filler"] * before + [text, "filler"]


@both_parsers
@pytest.mark.parametrize(
    "line", ["", "  ", "null", '{"text": null}', '{"text": NaN}', '{"text": ""}', '{"url": "c"}']
)
def test_blanks_and_nulls_are_skipped_and_counted(tmp_path, before, line):
    documents, skipped = read_all(write(tmp_path / "a.jsonl", f"{FILLER * before}{line}\n" * 2))
    assert (documents, skipped.records) == (["filler"] * 2 * before, 2)


@both_parsers
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "cut', "not valid JSON"),
        ('{"text": "a",}', "not valid JSON"),
        ('{"text": "a", "id": tru}', "not valid JSON"),
        ('{"text": "a"} {"text": "b"}', "more follows"),
        ('{"text":\n"split"}', "not valid JSON"),
        ('{"id": ' + "[" * 100_000, "nested too deeply"),
        ('{"text": 5}', "'text' is a number"),
        ('{"text": ["a"]}', "'text' is a list"),
        ("[1]", "the record is a list"),
        ('{"body": "would be lost"}', "'body'"),
    ],
    ids=range(10),
)
def test_a_damaged_record_is_named_by_file_and_line(tmp_path, monkeypatch, before, line, cause):
    divide_finely(monkeypatch, 50_000)
    path = write(tmp_path / "a.jsonl", f"{FILLER * before}\n{line}\n{FILLER}".replace("\n", "\r\n"))
    message = refusal(path)
    assert message.startswith(f"{path}, line {before + 2}: ") and cause in message


@both_parsers
@pytest.mark.parametrize("line", [b'{"text": "caf\xe9"}', b'{"text": "a", "url": "caf\xe9"}'])
def test_records_in_another_encoding(tmp_path, before, line):
    path = write(tmp_path / "a.jsonl", (FILLER * before).encode() + line)
    message = refusal(path)
    assert f"not valid utf-8 at line {before + 1}," in message and "encoding" in message
    assert read(path, encoding="cp1252")[-1] == json.loads(line.decode("cp1252"))["text"]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ('[\n{"text": "a"},\n{"text": b}\n]', 3),
        ('[\n{"text": "a"}\n{"text": "b"}\n]', 3),
        ('[\n{"text": "a"},\n{"text": "b"', 3),
        ('[\n"a",\n"b"', 3),
        ('["a"]\n["b"]', 2),
        ('["a",\n7]', 2),
        ("[" * 100_000, 1),
        ("[\n" + '{"text": "filler"},\n' * 9000 + "oops]", 9002),
    ],
    ids=range(8),
)
def test_a_damaged_array_is_named_by_line(tmp_path, content, line):
    assert f"a.json, line {line}: " in refusal(write(tmp_path / "a.json", content))


@pytest.mark.parametrize("content", ["", "\n", "[]", " [\n] ", "{}"])
def test_files_without_records(tmp_path, content):
    assert read(write(tmp_path / "a.json", content)) == []


@pytest.mark.parametrize(
    ("record", "field", "text"),
    [
        ({"content": "no", "text": "yes"}, None, "yes"),
        ({"Text": "no", "text": "yes"}, None, "yes"),
        ({"date": "2024-01-02", "id": "7", "body": "yes"}, None, "yes"),
        ({"body": "yes", "meta": {"source": "wiki"}}, None, "yes"),
        ({"body": "今日は晴れ", "meta": {"source": "a wiki"}}, None, "今日は晴れ"),
        ({"body": "yes it is", "replies": [{"text": "no"}]}, None, "yes it is"),
        ({"text": "no", "Title": "yes"}, "title", "yes"),
    ],
)
def test_the_field(tmp_path, record, field, text):
    assert read(write(tmp_path / "a.jsonl", lines([record])), field=field) == [text]


@pytest.mark.parametrize(
    ("record", "field"),
    [
        ({"title": "a", "body": "b"}, None),
        ({"Text": "a", "TEXT": "b"}, None),
        ({"id": 1}, None),
        ({"id": "a1", "messages": [{"content": "the real text"}]}, None),
        ({"version": "1.0", "data": [{"text": "the real text"}]}, None),
        ({"id": "a1", "turns": [{"value": "今日は晴れです"}]}, None),
        ({"version": "v1", "data": [{"Text": "word"}]}, None),
        ({"title": "My data", "data": [{"text": "the real text"}]}, None),
        ({"text": "a"}, "txet"),
    ],
)
def test_an_unclear_field_is_an_error_that_lists_them(tmp_path, record, field):
    message = refusal(write(tmp_path / "a.jsonl", lines([record])), field=field)
    assert all(repr(name) in message for name in record) and "format" in message


def test_a_named_field_may_be_absent_from_some_records(tmp_path):
    path = write(tmp_path / "a.jsonl", lines([{"title": "a"}] * 100 + [{"body": "b"}]))
    documents, skipped = read_all(path, field="body")
    assert (documents, skipped.records) == (["b"], 100)


@pytest.mark.parametrize("way", ["plain", "unescaped", "array"])
def test_a_record_may_be_large_up_to_the_limit(tmp_path, monkeypatch, way):
    texts = ["small", "wörd " * 1_000_000, "small"]
    path = write(tmp_path / "a.json", SAVED[way]([{"text": text} for text in texts]))
    assert read(path) == texts
    monkeypatch.setattr(limits, "RECORD_BYTES", 5 * limits.MIB)
    line = 1 if way == "array" else 2
    assert f"line {line}: the record is larger than the limit of 5 MiB" in refusal(path)


def test_the_limit_is_on_a_record_not_on_a_line_of_them(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 100_000)
    assert read(write(tmp_path / "a.json", json.dumps(["a" * 99] * 9000))) == ["a" * 99] * 9000


@settings(max_examples=30)
@given(st.lists(st.none() | st.text(), min_size=1), st.sampled_from(sorted(SAVED)))
def test_any_texts_come_back(tmp_path_factory, texts, way):
    records = [{"text": text} for text in ["first", *texts]] * 150
    path = write(tmp_path_factory.getbasetemp() / "any.json", SAVED[way](records))
    assert read(path) == [record["text"] for record in records if record["text"]]


@settings(max_examples=300)
@given(st.integers(0, 80), st.integers(0, 3), st.text('{}[]",:\\ \r\n\0nul1e.-', max_size=3))
def test_both_parsers_agree_on_damaged_lines(tmp_path_factory, place, cut, inserted):
    line = r'{"id": [1.5, {"a": "b\n"}], "text": "some text", "url": null}' + "\n" + FILLER
    damaged = line[:place] + inserted + line[place + cut :]

    def outcome(before):
        path = write(tmp_path_factory.getbasetemp() / "damaged.jsonl", FILLER * before + damaged)
        try:
            documents, skipped = read_all(path)
        except BpeError:
            return None
        return documents[before:], skipped.records

    # Arrow passes over a misspelled `null` in a field that it is not asked for.
    intact = (["some text", "filler"], 0)
    assert outcome(500) == outcome(40) or (outcome(40), outcome(500)) == (None, intact)
