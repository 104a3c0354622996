import pytest

import bpe_studio as bpe
from bpe_studio.api import compare
from bpe_studio.display import token_text
from tests.analysis.samples import HELD_OUT, KINDS_OF_MODEL, by_merges, tokenizer


def test_boundaries_and_vocabularies():
    first = by_merges((b"a", b"b"), (b"x", b"y"))
    second = by_merges((b"x", b"y"), (b"b", b"c"), (b"q", b"q"))
    result = compare({"first": first, "second": second}, "abc xy qq")
    assert result.token_counts == {"first": 7, "second": 6}
    assert result.differences == [(0, 3), (7, 9)]
    assert result.ids_in(0, 3) == {"first": [256, ord("c")], "second": [ord("a"), 257]}
    assert result.boundaries == {"first": [2, 8], "second": [1]}
    assert result.only == {"first": [256], "second": [257, 258]}
    assert result.shared == {"first": [*range(256), 257], "second": [*range(256), 256]}


def test_cuts_inside_one_character_count():
    result = compare([by_merges((b"\xe7", b"\x8c")), by_merges((b"\x8c", b"\xab"))], "a猫")
    assert result.token_counts == {"model 1": 3, "model 2": 3}
    assert result.differences == [(1, 2)]


def test_a_lone_marker_belongs_to_its_word():
    one = bpe.train_from_counts({"a": 2}, recipe="characters", merges=1)
    result = compare([one, one.truncated(len(one) - 1)], "a a")
    assert result.differences == [(0, 1), (2, 3)]
    assert [len(ids) for ids in result.ids_in(2, 3).values()] == [1, 2]


def test_differences_that_overlap_are_joined_and_those_that_touch_are_not():
    first, second = by_merges((b"a", b"b"), (b"c", b"d")), by_merges((b"b", b"c"))
    assert compare([first, second], "abcdab").differences == [(0, 4), (4, 6)]


def test_a_token_of_two_models_out_of_three_is_neither_shared_nor_exclusive():
    result = compare([by_merges((b"a", b"b")), by_merges((b"a", b"b")), by_merges()])
    assert list(result.only.values()) == [[], [], []]
    assert len(result.shared["model 1"]) == 256


def test_tokens_match_by_bytes_across_recipes():
    models = {kind: tokenizer(kind) for kind in ("byte-level", "longest-match", "end-of-word")}
    result = compare(models)
    texts = [
        [token_text(models[kind].model, id_) for id_ in result.shared[kind]] for kind in models
    ]
    assert texts[0] == texts[1] == texts[2] and len(texts[0]) > 256
    assert tokenizer("end-of-word").encode("the")[0] in result.only["end-of-word"]


@pytest.mark.parametrize("kind", KINDS_OF_MODEL)
def test_a_model_equals_itself_and_differs_from_bytes(kind):
    one = tokenizer(kind)
    same = compare([one, one], HELD_OUT)
    assert (same.differences, len(same.shared["model 1"])) == ([], len(one))
    assert compare([one, by_merges()], HELD_OUT).differences


def test_one_model_is_not_enough():
    with pytest.raises(bpe.BpeError, match="two or more"):
        compare([tokenizer()], "text")
