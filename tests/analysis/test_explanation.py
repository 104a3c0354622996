import pytest

import bpe_studio as bpe
from bpe_studio.api import explain
from bpe_studio.display import token_text
from tests.analysis.samples import HELD_OUT, KINDS_OF_MODEL, by_merges, tokenizer


def shape(node):
    return tuple(map(shape, node.parts)) or node.text


def test_merges_come_in_order_with_rank_and_count():
    one = bpe.train_from_counts(
        {"low": 5, "lower": 2, "newest": 6, "widest": 3}, recipe="characters", merges=5
    )
    explanation = explain(one, "lowest")
    assert [(merge.rank, merge.count, merge.text) for merge in explanation.merges] == [
        (1, 9, "es"),
        (2, 9, "est"),
        (3, 9, "est</w>"),
        (4, 7, "lo"),
        (5, 7, "low"),
    ]
    assert [shape(token) for token in explanation.tokens] == [
        (("l", "o"), "w"),
        ((("e", "s"), "t"), "</w>"),
    ]


@pytest.mark.parametrize("kind", KINDS_OF_MODEL)
def test_the_trees_end_in_the_real_tokens(kind):
    one = tokenizer(kind)
    explanation = explain(one, HELD_OUT)
    assert [token.id for token in explanation.tokens] == one.encode(HELD_OUT)
    for merge in explanation.merges:
        ids = [part.id for part in merge.parts]
        assert one.model.merges[merge.rank - 1].tolist() == [*ids, merge.id]
    learned = set(one.model.merges[:, 2].tolist())
    assert all(bool(token.parts) == (token.id in learned) for token in explanation.tokens)
    for position in range(len(HELD_OUT)):
        assert HELD_OUT[position] in explain(one, HELD_OUT, position=position).text


def test_the_merge_really_used_is_shown_where_several_make_a_token():
    one = by_merges((b"b", b"c"), (b"a", b"b"), (b"ab", b"c"), (b"a", b"bc"))
    [token] = explain(one, "abc").tokens
    assert (shape(token), token.rank, token.count) == (("a", ("b", "c")), 4, None)


def test_merges_show_also_where_whole_words_are_looked_up():
    one = by_merges((b"p", b"q"), extra=[b"pqr"], ignore_merges=True)
    assert [shape(token) for token in explain(one, "pqs").tokens] == [("p", "q"), "s"]


def test_a_position_picks_its_word():
    text = "the lowermost tower, 🦊"
    assert explain(tokenizer(), text, position=9).text == " lowermost"
    assert explain(tokenizer("characters"), text, position=15).text == "tower,"
    assert explain(tokenizer("classroom"), text, position=19).tokens == ()
    fox = explain(by_merges(), text, position=21)
    assert [token.text for token in fox.tokens] == ["<0xF0>", "<0x9F>", "<0xA6>", "<0x8A>"]


def test_longest_match_lists_the_candidates():
    one = tokenizer("longest-match")
    [token] = explain(one, " tower").tokens
    fitting = [
        token_text(one.model, id_)
        for id_, spelling in enumerate(one.model.tokens)
        if b" tower".startswith(spelling)
    ]
    assert len(fitting) > 2
    assert [node.text for node in token.candidates] == sorted(fitting, key=len, reverse=True)


def test_tokens_without_merges_say_why():
    unknown = explain(tokenizer("characters"), "Ω").tokens[0]
    assert (unknown.text, unknown.id) == ("Ω", 0) and "unknown" in unknown.note
    assert "as it is written" in explain(tokenizer("published"), "keeper").tokens[0].note
    assert "whole" in explain(by_merges(extra=[b"pqr"], ignore_merges=True), "pqr").tokens[0].note
    doubling = by_merges(*((b"=" * 2**power,) * 2 for power in range(13)))
    assert "too long" in explain(doubling, "=" * 2**13).tokens[0].note


def test_bad_input():
    with pytest.raises(bpe.BpeError, match="position 3"):
        explain(tokenizer(), "abc", position=3)
    with pytest.raises(bpe.BpeError, match="tokenizer"):
        explain("gpt2", "abc")
    with pytest.raises(bpe.BpeError):
        explain(tokenizer(), None)
