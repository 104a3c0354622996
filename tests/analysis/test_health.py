import json
from collections import Counter

import pytest

import bpe_studio as bpe
from bpe_studio.analysis.scripts import script_of
from bpe_studio.api import health
from tests.analysis.samples import HELD_OUT, KINDS_OF_MODEL, TEXT, by_merges, tokenizer, write


@pytest.mark.parametrize("kind", KINDS_OF_MODEL)
def test_frequencies_are_those_of_encoding(kind, tmp_path):
    one = tokenizer(kind)
    result = health(one, [write(tmp_path, "a.txt", TEXT), write(tmp_path, "b.txt", HELD_OUT)])
    expected = Counter(one.encode(TEXT) + one.encode(HELD_OUT))
    assert Counter({id_: result.uses(id_) for id_ in one.vocab.values()}) == expected
    assert all(bool(result.examples(id_)) == (id_ in expected) for id_ in one.vocab.values())
    assert sum(share.tokens for share in result.scripts) == len(one)
    assert sum(share.uses for share in result.scripts) == expected.total()


def test_unused_tokens_and_steps(tmp_path):
    one = by_merges((b"a", b"b"), (b"ab", b"c"), (b"abc", b"d"), (b"x", b"y"), (b"xy", b"z"))
    result = health(one, write(tmp_path, "a.txt", "abcd,abc,c"))
    assert result.kinds["step"] == [*b"abd", 256]
    assert set(range(261)) - set(result.kinds["unused"]) == {*b",c", 257, 258}


def test_examples_stay_inside_their_document(tmp_path):
    records = "\n".join(json.dumps({"text": text}) for text in ("first", "a\nQ b", "猫猫猫Q猫猫猫"))
    result = health(by_merges(), write(tmp_path, "a.jsonl", records))
    assert result.examples(ord("Q")) == [("a↵", "Q", " b"), ("猫猫", "Q", "猫猫")]


def test_examples_spread_over_the_corpus(tmp_path):
    text = "".join(f"{number:08}Q" for number in range(1, 100))
    examples = health(by_merges(), write(tmp_path, "a.txt", text)).examples(ord("Q"))
    assert sorted(int(example.before) for example in examples) == [8, 16, 32, 64]


def test_examples_and_counts_are_whole_across_chunks(tmp_path):
    rare = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    text = "x " * (2**19 - 13) + " ".join(rare) + " x" * 2**19
    result = health(by_merges(), write(tmp_path, "a.txt", text))
    assert {chr(byte): result.uses(byte) for byte in set(text.encode())} == Counter(text)
    for letter in rare:
        at = text.index(letter)
        assert result.examples(ord(letter)) == [(text[at - 8 : at], letter, text[at + 1 : at + 9])]


def test_without_a_corpus():
    result = health(tokenizer("published"))
    assert list(result.kinds) == ["unreachable", "partial", "long", "digits"]
    assert ("Special", 2, None) in result.scripts
    with pytest.raises(bpe.BpeError, match="corpus"):
        result.uses(0)


@pytest.mark.parametrize("token_id", [-1, 261, 271, "a"])
def test_an_id_outside_the_vocabulary_is_named(token_id, tmp_path):
    result = health(tokenizer("published"), write(tmp_path, "a.txt", TEXT))
    with pytest.raises(bpe.BpeError, match=str(token_id)):
        result.examples(token_id)


def test_tokens_that_no_piece_can_hold_are_unreachable():
    decomposed = [(b"\xcc", b"\x81"), (b"e", "\u0301".encode())]
    across_a_split = [(b"a", b"1"), (b"1", b"2")]
    one = by_merges(*decomposed, *across_a_split, (b"\n", b" "), normalizers=("NFC",))
    assert [one.decode([id_]) for id_ in health(one).kinds["unreachable"]] == ["e\u0301", "a1"]
    assert one.vocab["ĊĠ"] in one.encode("a\n  b")


def test_partial_tokens_are_counted_alike_by_kind_and_by_script():
    result = health(by_merges((b"a", b"\xcc"), (b"\xcc", b"\x81")))
    assert ("Partial UTF-8", len(result.kinds["partial"]), None) in result.scripts
    assert len(result.kinds["partial"]) == 129


def test_scripts():
    expected = {
        " Кот": "Cyrillic",
        "(x": "Latin",
        "ーの": "Hiragana",
        "ि": "Devanagari",
        "ᐊ": "Canadian Aboriginal",
        "ᚠ": "Other scripts",
        " 42": "Digits",
        "\n\t": "Whitespace",
        "🦊": "Emoji",
        "->": "Symbols",
    }
    assert {text: script_of(text, partial=False) for text in expected} == expected
    assert script_of(" \ufffd", partial=True) == "Partial UTF-8"


@pytest.mark.parametrize("amounts", [({}, {}), ({"weight": 1}, {"weight": 50})])
def test_rare_tokens_really_occurred_under_ten_times(amounts):
    sources = [
        bpe.Source(text="ab\n" * 10 + "cd\n" * 9, **amounts[0]),
        bpe.Source(text="xy\n" * 2, **amounts[1]),
    ]
    whole = bpe.train(sources, merges=3)
    rare = bpe.health(whole).kinds["rare"]
    assert sorted(whole.decode([id_]) for id_ in rare) == ["cd", "xy"]
    smaller = whole.truncated(len(whole) - 1)
    assert bpe.health(smaller).kinds["rare"] == rare[:1]
    assert "rare" not in bpe.health(tokenizer("published")).kinds
