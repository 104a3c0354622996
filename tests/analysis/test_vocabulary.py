import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bpe_studio as bpe
from bpe_studio.analysis.search import sorted_order
from bpe_studio.analysis.vocabulary import KINDS, SORTS, VocabularyTable, write_vocabulary_csv
from tests.analysis.samples import KINDS_OF_MODEL, by_merges, tokenizer


def texts(table, *args, **options):
    return [table.text(id_) for id_ in table.select(*args, **options)]


@pytest.mark.parametrize("kind", KINDS_OF_MODEL)
def test_the_table_lists_the_vocabulary(kind):
    one = tokenizer(kind)
    table = VocabularyTable(one.model)
    assert {table.name(id_): id_ for id_ in table.select().tolist()} == dict(one.vocab)
    for sort in set(SORTS) - {"uses"}:
        assert sorted(table.select(sort=sort, descending=True)) == sorted(one.vocab.values())
    assert [table.name(id_) for id_ in table.select(sort="name")] == sorted(one.vocab)


def test_parts_counts_and_uses():
    one = bpe.train_from_counts({"abc": 7, "ab": 2, "abd": 3}, merges=3)
    table, ids = VocabularyTable(one.model), one.vocab
    assert (table.count(ids["ab"]), table.count(ids["abc"]), table.count(ids["a"])) == (12, 7, None)
    assert table.parts(ids["abc"]) == (ids["ab"], ids["c"])
    assert table.parts(ids["a"]) is None
    assert table.used_in(ids["ab"]).tolist() == [ids["abc"], ids["abd"]]
    assert texts(table, sort="count", descending=True)[:3] == ["ab", "abc", "abd"]


def test_search_by_text_name_id_and_expression():
    table = VocabularyTable(by_merges((b" ", b"T"), (b" T", b"o"), (b"t", b"o")).model)
    assert texts(table, "TO") == ["·To", "to"]
    assert texts(table, " t") == texts(table, "·t") == texts(table, "ĠT") == ["·T", "·To"]
    assert texts(table, "258") == ["to"]
    assert texts(table, "<0xE7>") == ["<0xE7>"]
    assert texts(table, r"^\s\p{Lu}$", regex=True) == ["·T"]
    assert texts(table, "to$", regex=True) == ["to"]
    assert texts(table, "\ud83e") == texts(table, "\ufffd")


def test_bad_and_runaway_expressions_are_refused(monkeypatch):
    monkeypatch.setattr("bpe_studio.analysis.search._REGEX_SECONDS", 0.2)
    table = VocabularyTable(by_merges(extra=[b"a" * 60 + b"!"]).model)
    with pytest.raises(bpe.BpeError, match="bad regular expression"):
        table.select("(", regex=True)
    with pytest.raises(bpe.BpeError, match="too long"):
        table.select(r"(a|aa)+\1$", regex=True)


def test_kinds():
    one = by_merges(
        (b"b", b"c"),
        (b"a", b"b"),
        (b"ab", b"c"),
        (b"4", b"2"),
        (b"\xe7", b"\x8c"),
        (b"\xe7\x8c", b"\xab"),
        extra=[b"=" * 24],
    )
    table = VocabularyTable(one.model)
    assert texts(table, kind="unreachable") == ["abc", "=" * 24]
    assert texts(table, kind="long") == ["=" * 24]
    assert texts(table, kind="digits") == [*"0123456789", "42"]
    assert table.select(kind="partial").tolist() == [*range(128, 256), 260]
    assert table.select(kind="learned").tolist() == list(range(256, 262))
    with pytest.raises(bpe.BpeError, match="corpus"):
        table.select(kind="unused")
    with pytest.raises(bpe.BpeError, match="unreachable"):
        table.select(kind="odd")


def test_a_name_that_a_later_one_replaces_is_unreachable(tmp_path):
    vocab = {f"<0x{byte:02X}>": byte for byte in range(256)} | {"A": 256, "AB": 257}
    (tmp_path / "tokenizer.json").write_text(json.dumps({"type": "GCT", "vocab": vocab}))
    assert VocabularyTable(bpe.load(tmp_path).model).select(kind="unreachable").tolist() == [65]


def test_a_whole_word_lookup_reaches_a_token_without_merges():
    table = VocabularyTable(by_merges(extra=[b"pqr"], ignore_merges=True).model)
    assert texts(table, kind="unreachable") == []


@pytest.mark.parametrize("kind", KINDS_OF_MODEL)
def test_trained_tokens_are_reachable(kind):
    table = VocabularyTable(tokenizer(kind).model)
    whitespace_bytes = [5 + byte for byte in range(128) if chr(byte).isspace()]
    expected = whitespace_bytes if kind == "end-of-word" else []
    if fallback := table.model.fallback_ids:  # A byte is not needed if its character has a token.
        ascii_ = [byte for byte in range(128) if bytes([byte]) in table.model.mergeable_tokens]
        expected = [fallback[byte] for byte in [*ascii_, 0xC0, 0xC1, *range(0xF5, 0x100)]]
    assert table.select(kind="unreachable").tolist() == expected


@pytest.mark.parametrize("kind", KINDS_OF_MODEL)
def test_a_truncated_table_equals_a_new_one(kind):
    one = tokenizer(kind)
    smaller = one.truncated(len(one) - 2).model
    quick, fresh = VocabularyTable(one.model).truncated(smaller), VocabularyTable(smaller)
    for name in (name for name, about in KINDS.items() if not about.needs_usage):
        assert texts(quick, kind=name, sort="text") == texts(fresh, kind=name, sort="text")


@given(
    st.lists(st.tuples(st.sampled_from(["", "x" * 31, "é" * 20]), st.text("a\0é猫", max_size=3)))
)
def test_sorting_equals_pythons(parts):
    strings = ["".join(pair) for pair in parts]
    assert [strings[index] for index in sorted_order(strings)] == sorted(strings)


def test_csv_keeps_text_as_text(tmp_path):
    risky = ["=1+1", "+1", "-x", "@a", "007", "1e5", "TRUE", "Mar1", "'tis", ".5", "#N/A"]
    plain = ["cat", "a,b", 'say"', "a;=1", "猫"]
    table = VocabularyTable(by_merges(extra=[text.encode() for text in risky + plain]).model)
    write_vocabulary_csv(table, table.select()[256:], tmp_path / "out.csv")
    data = (tmp_path / "out.csv").read_bytes()
    assert data.startswith(b"\xef\xbb\xbf") and b'"a;=1"' in data
    rows = list(csv.DictReader(data.decode("utf-8-sig").splitlines()))
    assert [row["text"] for row in rows] == ["'" + text for text in risky] + plain
    assert (rows[0]["id"], rows[0]["name"], rows[0]["bytes"]) == ("256", "'=1+1", "4")
