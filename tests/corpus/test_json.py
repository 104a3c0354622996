import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bpe_studio import limits
from tests.corpus.reading import DOCUMENTS, divide_finely, read, read_all, refusal, write

RECORDS = [{"id": number, "text": text, "url": "a.b"} for number, text in enumerate(DOCUMENTS)]
FILLER = '{"id": 0, "text": "filler", "url": "a.b"}\n'
# Enough lines before a record take it past those from which the field is chosen.
early_and_late = pytest.mark.parametrize("before", [1, 3000])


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


@early_and_late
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
        ('{"text": "NaN, Infinity", "a": -Infinity, "b": 1e999}', "NaN, Infinity"),
        (r'{"text": "\\ud83e \\\ud83e"}', "\\ud83e \\\ufffd"),
        ('"bare"', "bare"),
        ('{"messages": [{"content": "a"}, {"content": "b"}]}', "a\nb"),
    ],
)
def test_unusual_records(tmp_path, before, line, text):
    path = write(tmp_path / "a.jsonl", f"{FILLER * before}{line}\n{FILLER}")
    assert read(path) == ["filler"] * before + [text, "filler"]


@early_and_late
@pytest.mark.parametrize(
    "line", ["", "  ", "null", '{"text": null}', '{"text": NaN}', '{"text": ""}', '{"url": "c"}']
)
def test_blanks_and_nulls_are_skipped_and_counted(tmp_path, before, line):
    documents, skipped = read_all(write(tmp_path / "a.jsonl", f"{FILLER * before}{line}\n" * 2))
    assert (documents, skipped.records) == (["filler"] * 2 * before, 2)


@early_and_late
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "cut', "not valid JSON"),
        ('{"text": "a",}', "not valid JSON"),
        ('{"text": "a", "id": tru}', "not valid JSON"),
        ('{"text": "a"} {"text": "b"}', "trailing characters"),
        ('{"text":\n"split"}', "not valid JSON"),
        ('{"id": ' + "[" * 100_000, "nested too deeply"),
        ('{"text": 5}', "'text' is a number"),
        ('{"text": {"en": "a"}}', "text"),
        ("[1]", "not text"),
        ('{"body": "would be lost"}', "'body'"),
    ],
    ids=range(10),
)
def test_a_damaged_record_is_named_by_file_and_line(tmp_path, monkeypatch, before, line, cause):
    divide_finely(monkeypatch, 50_000)
    path = write(
        tmp_path / "a.jsonl", f"{FILLER * before}\n\n{line}\n{FILLER}".replace("\n", "\r\n")
    )
    message = refusal(path)
    assert message.startswith(f"{path}, line {before + 3}: ") and cause in message
    assert "format" not in message


@early_and_late
def test_records_in_another_encoding(tmp_path, before):
    line = b'{"text": "caf\xe9"}'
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


def test_a_named_field_may_be_absent_from_some_records(tmp_path):
    path = write(tmp_path / "a.jsonl", lines([{"title": "a"}] * 50_000 + [{"body": "b"}]))
    documents, skipped = read_all(path, field="body")
    assert (documents, skipped.records) == (["b"], 50_000)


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
@given(st.integers(0, 80), st.integers(0, 3), st.text('{}[]",:\\ \0nul1e.-', max_size=3))
def test_a_damaged_line_is_read_as_python_reads_it_or_refused(
    tmp_path_factory, place, cut, inserted
):
    line = r'{"id": [1.5, {"a": "b\n"}], "text": "some text", "url": null}'
    line = line[:place] + inserted + line[place + cut :]
    path = write(tmp_path_factory.getbasetemp() / "damaged.jsonl", FILLER * 500 + line)
    try:
        expected = [json.loads(line)["text"]]
    except (ValueError, KeyError):
        assert "line 501: " in refusal(path)
    else:
        assert read(path)[500:] == expected


@settings(max_examples=40)
@given(st.lists(st.text('a"\\,[]{}\né', min_size=1), min_size=1), st.sampled_from([None, 1]))
def test_an_array_may_be_cut_anywhere(tmp_path_factory, texts, indent):
    records = [{"tags": [[], {"a": text}], "text": text} for text in texts] * 20
    folder = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bpe_studio.corpus.json_records._CHUNK_BYTES", 7)
        for content in (json.dumps(records, indent=indent), lines(records, indent=1)):
            assert read(write(folder / "cut.json", content)) == texts * 20


def test_the_items_in_a_wrapper_object_are_its_records(tmp_path):
    articles = [
        {"title": "Tea", "paragraphs": [{"context": "one", "qas": []}, {"context": "two"}]},
        {"title": "Cake", "paragraphs": [{"context": "three", "qas": [{"question": "Why?"}]}]},
    ]
    for indent in (None, 2):
        content = json.dumps({"version": "v2.0", "data": articles}, indent=indent)
        path = write(tmp_path / "squad.json", content)
        assert read(path, field="data.paragraphs.context") == ["one\ntwo", "three"]
        both = ["data.title", "data.paragraphs.context"]
        assert read(path, field=both) == ["Tea\none\ntwo", "Cake\nthree"]
        assert "'data.paragraphs.context' (11 bytes: 'one')" in refusal(path)
    write(path, json.dumps({"version": "1.0", "a": {"rows": [{"body": "x"}, {"body": "y"}]}}))
    assert read(path) == ["x", "y"]
    assert read(write(path, json.dumps({"id": [1, 2], "text": ["a", "b"]}))) == ["a", "b"]
    write(path, json.dumps({"train": ["a", "b"], "test": ["c"]}))
    assert read(path, field=["train", "test"]) == ["a", "b", "c"]
    write(path, json.dumps({"messages": [{"content": "one"}, {"content": "chat"}]}))
    assert read(path) == ["one\nchat"]


def test_a_turn_may_be_a_string_or_parts(tmp_path):
    parts = [{"type": "text", "text": "two"}, {"type": "image_url", "image_url": {"url": "a b"}}]
    turns = [{"content": "one"}, {"content": parts}, {"content": None}, {"content": {"value": 22}}]
    path = write(tmp_path / "a.jsonl", lines([{"messages": [*turns, {"value": "three"}]}] * 2))
    assert read(path) == read(path, field="messages") == ["one\ntwo\nthree"] * 2


@pytest.mark.parametrize(
    ("turn", "text"),
    [({"value": "b"}, "a\nb"), ({"content": None, "text": "b"}, "a\nb"), ({"content": ""}, "a")],
)
def test_an_unusual_turn_among_usual_ones(tmp_path, turn, text):
    records = [{"messages": [{"content": "a"}]}] * 999 + [{"messages": [{"content": "a"}, turn]}]
    assert read(write(tmp_path / "a.jsonl", lines(records)))[-2:] == ["a", text]


@pytest.mark.parametrize("late", [{"text": "a"}, {"messages": [{"content": "a"}]}])
def test_a_known_field_outranks_a_guess_however_late(tmp_path, late):
    records = [{"title": "A long enough title " * 5}] * 5000
    path = write(tmp_path / "a.jsonl", lines([*records, records[0] | late]))
    assert "outside 'title' further on" in refusal(path)


def test_an_input_that_most_records_lack_is_read(tmp_path):
    records = [{"instruction": "a", "output": "c"}] * 9000
    records.append({"output": "c", "input": "b", "instruction": "a"})
    assert read(write(tmp_path / "a.jsonl", lines(records)))[-2:] == ["a\nc", "a\nb\nc"]


@early_and_late
def test_each_line_may_be_a_list_of_turns(tmp_path, before):
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    assert (
        read(write(tmp_path / "a.jsonl", lines([turns] * 2 * before))) == ["Hi\nHello"] * 2 * before
    )
