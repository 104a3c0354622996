import pytest

import bpe_studio as bpe
from bpe_studio.analysis.words import word_rows
from bpe_studio.display import readable, token_text
from tests.analysis.samples import tokenizer


@pytest.mark.parametrize(
    ("token", "shown"),
    [
        (b" cat", "·cat"),
        ("ሰላም".encode(), "ሰላም"),
        (b"\xe7\x8c", "<0xE7><0x8C>"),
        (b"\xab" + "猫".encode() + b"\xe7", "<0xAB>猫<0xE7>"),
        (b"\t\r\n", "→␍↵"),
        (b"\x00\x1b\x7f", "<0x00><0x1B><0x7F>"),
        ("\u00a0\u200b\u202e\ufe0f\x85".encode(), "<U+00A0><U+200B><U+202E><U+FE0F><U+0085>"),
        (b"x<i>y &amp;", "x<i>y·&amp;"),
    ],
)
def test_nothing_is_invisible(token, shown):
    assert readable(token) == shown


def test_whitespace_can_stay_as_it_is():
    assert readable(b" a\t\n\r", whitespace=False) == " a\t\n␍"


def test_the_marker_is_told_from_the_space_byte():
    model = tokenizer("end-of-word").model
    assert token_text(model, model.special_tokens["</w>"]) == "</w>"
    assert token_text(model, 5 + 32) == "·"
    assert [token_text(model, id_) for id_ in tokenizer("end-of-word").encode("the")] == ["the</w>"]


def test_special_and_added_tokens_go_by_their_text():
    model = tokenizer("published").model
    assert [token_text(model, id_) for id_ in (265, 270)] == ["keeper", "<|end|>"]


def test_words_follow_the_size():
    trained = bpe.train_from_counts({"low": 5, "lot": 5, "a": 9}, recipe="classroom", merges=2)

    def split(one):
        return [(w, n, [token_text(one.model, id_) for id_ in ids]) for w, n, ids in word_rows(one)]

    assert split(trained) == [
        ("a", 9, ["a_"]),
        ("lot", 5, ["lo", "t", "_"]),
        ("low", 5, ["lo", "w", "_"]),
    ]
    assert split(trained.truncated(len(trained) - 1))[0] == ("a", 9, ["a", "_"])
    assert word_rows(tokenizer("published")) == []
