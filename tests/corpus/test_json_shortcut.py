"""The kernel for ordinary JSON records, held to the general reader."""

import json
import random

import pytest

import bpe_studio as bpe
from bpe_studio.corpus import open_corpus
from bpe_studio.corpus.json_fields import joined_texts
from bpe_studio.corpus.json_shortcut import Shortcut
from bpe_studio.corpus.json_values import line_values, spread_values
from tests.corpus.reading import DOCUMENTS, read_part, write

PATHS = [[("text",)], [("messages",)], [("a", "b")], [("a",), ("b", "a"), ("text",)]]
KEYS = ["a", "b", "text", "messages", "content", "value", "é"]
STRINGS = [*DOCUMENTS, "", "\\", "\0\x7f\x80\u07ff\u0800\uffff\U0010ffff/\b\f", "long " * 40]
SCALARS = [None, True, False, 0, -7, 120, 1.5e-9, 1e30]
DAMAGE = [*'{}[]",:\\ \t\n\r\0u0e.-+', "", r"\ud83e", r"\udd8a", r"\/", '"text":"x",', "null"]


def value(chance, depth):
    kind = chance.random()
    if depth == 0 or kind < 0.45:
        return chance.choice(STRINGS if chance.random() < 0.85 else SCALARS)
    if kind < 0.7:
        return [value(chance, depth - 1) for _ in range(chance.randrange(3))]
    return record(chance, depth)


def record(chance, depth=4):
    return {key: value(chance, depth - 1) for key in chance.sample(KEYS, chance.randrange(4))}


@pytest.mark.parametrize("is_array", [False, True])
@pytest.mark.parametrize("paths", PATHS, ids=str)
def test_it_gives_up_or_agrees_with_the_general_reader(paths, is_array):
    chance, shortcut, agreed = random.Random(0), Shortcut(paths), 0
    for _ in range(4000):
        text = json.dumps(record(chance), ensure_ascii=chance.random() < 0.5)
        if chance.random() < 0.5:
            place = chance.randrange(len(text))
            text = text[:place] + chance.choice(DAMAGE) + text[place + chance.randrange(2) :]
        data = (f" [{text}]\n" if is_array else text).encode()
        if documents := (shortcut.of_array if is_array else shortcut.of_lines)(data):
            parsed = spread_values([data], True, None) if is_array else line_values([data], None)
            records = [record for values in parsed for record in values.records]
            assert documents.segments() == [*map(str.encode, joined_texts(records, paths))], data
            agreed += documents.text_bytes > 0
    assert agreed > 15


@pytest.mark.parametrize(
    ("paths", "record", "document"),
    [
        (PATHS[0], {"id": [1.5, None], "text": "é\n🦊", "meta": {"text": "no"}}, "é\n🦊"),
        (PATHS[0], {"text": None}, ""),
        (PATHS[1], {"messages": [{"content": "a"}, {}, {"value": [{"text": "b"}]}]}, "a\nb"),
        (PATHS[3], {"a": "1", "b": [{"a": ""}, {"a": "2"}], "text": "3"}, "1\n2\n3"),
    ],
)
def test_ordinary_records_take_it(paths, record, document):
    lines, wanted = f"{json.dumps(record)}\r\n\n" * 2, [document.encode(), b""] * 2
    assert Shortcut(paths).of_lines(lines.encode()).segments() == wanted
    array = json.dumps([record] * 2, indent=2)
    assert Shortcut(paths).of_array(array.encode()).segments() == wanted[::2]


@pytest.mark.parametrize("bad", [b"caf\xe9 noir", b"cut \xe7\x8c"])
def test_bytes_that_are_not_utf8_are_refused_by_those_who_use_the_text(tmp_path, bad):
    path = write(tmp_path / "a.jsonl", b'{"text": "fine"}\n' * 3000 + b'{"text": "%b"}\n' % bad * 2)
    tokenizer = bpe.train_from_texts(["a"], merges=0)
    for use in (
        lambda: bpe.train(path),
        lambda: bpe.evaluate(tokenizer, path),
        lambda: bpe.shard(tokenizer, path, tmp_path / "shards"),
    ):
        with pytest.raises(bpe.BpeError, match="not valid utf-8 at line 3001"):
            use()


@pytest.mark.parametrize(
    ("usual", "field"),
    [
        ({"text": "the usual text"}, None),
        ({"messages": [{"content": "the usual turn"}]}, None),
        ({"a": {"b": "a guessed field, long enough"}, "value": 1}, None),
        ({"a": "one", "b": "two"}, ["a", "b"]),
    ],
)
def test_a_file_reads_alike_with_and_without_it(monkeypatch, usual, field):
    def outcome(text):
        try:
            return [read_part(part) for part in open_corpus(text).parts()]
        except bpe.BpeError as error:
            return str(error)

    monkeypatch.setattr("bpe_studio.corpus.json_records._SAMPLE_CHUNK_BYTES", 100)
    monkeypatch.setattr("bpe_studio.corpus.json_records._SAMPLE_BYTES", 200)
    chance = random.Random(1)
    for _ in range(80):
        last = record(chance, 3) | (usual if chance.random() < 0.3 else {})
        lines = "\n".join(map(json.dumps, [usual] * 40 + [last]))
        text = bpe.Source(text=lines, format="jsonl", field=field)
        with_shortcut = outcome(text)
        with monkeypatch.context() as patch:
            patch.setattr(Shortcut, "fits", lambda paths: False)
            assert outcome(text) == with_shortcut, last
