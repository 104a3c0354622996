import random

import pytest
import regex
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

import bpe_studio as bpe
from bpe_studio.batch import Batch
from bpe_studio.splitting import matching
from bpe_studio.splitting.pipeline import Pipeline
from bpe_studio.splitting.splits import CLASSROOM_WORDS, SPLITS, WORDS, Split
from tests import oracle
from tests.strategies import AWKWARD, awkward_text

each_split = pytest.mark.parametrize("split", SPLITS.values(), ids=SPLITS)
PATTERNS = [Split(r"\w+|\s"), Split(r"^.{3}|(?<=a)b+|.{1,5}"), Split(r"(\w)\1|é$")]


def pieces_of(batch, split):
    pipeline = Pipeline(split)
    return pipeline.pieces(pipeline.prepare(batch)).segments()


@each_split
@settings(max_examples=400)
@given(awkward_text)
def test_a_compiled_split_equals_its_expression(split, text):
    assert Pipeline(split).split_text(text) == oracle.split(text, split.pattern)


@each_split
@pytest.mark.parametrize("longest_run", [1, 30, 3000, 40_000])
def test_long_text_splits_alike_across_lanes_and_windows(split, longest_run):
    draw = random.Random(longest_run)
    text = ""
    while len(text) < 150_000:
        unit = "".join(draw.choices(AWKWARD, k=draw.randint(1, 2)))
        text += unit * draw.choice([1, 1, draw.randint(1, longest_run)])
    theirs = tokenizers.pre_tokenizers.Split(tokenizers.Regex(split.pattern), "isolated")
    assert Pipeline(split).split_text(text) == [piece for piece, _ in theirs.pre_tokenize_str(text)]


@pytest.mark.parametrize("name", ["qwen3.5", "gpt4o", "simple"])
def test_every_code_point_is_classed_as_in_tokenizers(name):
    points = [*range(0xD800), *range(0xE000, 0x1FC00), *range(0x1FC00, 0x110000, 37)]
    text = "".join(f"a{chr(point)}A{chr(point)}!" for point in points)
    theirs = tokenizers.pre_tokenizers.Split(tokenizers.Regex(SPLITS[name].pattern), "isolated")
    assert Pipeline(SPLITS[name]).split_text(text) == [
        piece for piece, _ in theirs.pre_tokenize_str(text)
    ]


def test_words_are_what_str_split_gives():
    text = "x".join(map(chr, range(0x3100)))
    assert Pipeline(WORDS).split_text(text) == text.split()


@given(awkward_text)
def test_classroom_words(text):
    assert Pipeline(CLASSROOM_WORDS).split_text(text) == oracle.pieces(text, "classroom")


@each_split
@given(
    st.lists(st.sampled_from([b"a", b" ", b"!", b"\xff", b"\xe7", b"\x8c", b"\xab", b"\xed\xa0"]))
)
def test_an_invalid_byte_counts_as_punctuation(split, parts):
    data = b"".join(parts)
    pieces = pieces_of(Batch.whole(data), split)
    expected = oracle.split(data.decode(errors="surrogateescape"), split.pattern)
    assert pieces == [piece.encode(errors="surrogateescape") for piece in expected]


@pytest.mark.parametrize("split", PATTERNS, ids=str)
@given(st.lists(awkward_text, max_size=4))
def test_a_pattern_keeps_the_text_between_its_matches(split, texts):
    pieces = pieces_of(Batch.of([text.encode() for text in texts]), split)
    assert pieces == [p.encode() for text in texts for p in oracle.split(text, split.pattern)]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("ab(c", "position 4"),
        ("a*", "empty string"),
        (r"\b", "empty string"),
        ("(?r)a", "forwards"),
    ],
)
def test_a_bad_pattern_is_refused(pattern, message):
    with pytest.raises(bpe.BpeError, match=message):
        bpe.train_from_texts(["some text"], pattern=pattern)


def test_a_pattern_that_backtracks_without_end_is_stopped(monkeypatch):
    monkeypatch.setattr(matching, "_PATIENCE_SECONDS", 0.1)
    with pytest.raises(bpe.BpeError, match="backtracks"):
        bpe.train_from_texts(["a" * 60 + "!"], pattern=r"(?:a|aa)+(?<=b)|(a|a)*\1c")


def test_marks_stay_inside_words_by_default():
    assert bpe.train_from_texts(["x"]).pieces("किताब") == ["किताब"]
    assert len(regex.findall(SPLITS["gpt2"].pattern, "किताब")) > 1
