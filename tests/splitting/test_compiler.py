import itertools
import random
import tracemalloc

import pytest
import regex
import tokenizers
from hypothesis import given
from tokenizers import pre_tokenizers

from bpe_studio.batch import Batch
from bpe_studio.splitting import scanner_tables
from bpe_studio.splitting.automata import Compiled
from bpe_studio.splitting.compiler import compile_pattern
from bpe_studio.splitting.conventions import Conventions
from bpe_studio.splitting.pipeline import Pipeline
from bpe_studio.splitting.punctuation import punctuation_split
from bpe_studio.splitting.splits import EACH_DIGIT, SPLITS, Split, pattern_split
from bpe_studio.splitting.steps import why_slow
from bpe_studio.splitting.unicode import stored_classes
from tests import oracle
from tests.splitting.patterns import (
    CL100K,
    DEEPSEEK,
    NANOCHAT,
    O200K,
    random_split,
    random_text,
    split_in_turn,
)
from tests.strategies import AWKWARD, awkward_text

CHAINS = {
    "cl100k": [CL100K],
    "nanochat": [NANOCHAT],
    "o200k": [O200K],
    "deepseek": DEEPSEEK,
    "digits from the right": [r"\d{1,3}(?=(?:\d{3})*\b)", O200K],
    "falcon": [
        punctuation_split().pattern + "+",
        SPLITS["gpt2"].pattern,
        r"\p{N}+",
        "[0-9][0-9][0-9]",
    ],
}
each_chain = pytest.mark.parametrize("patterns", CHAINS.values(), ids=CHAINS)
EVERY_CHARACTER = [chr(point) for point in range(0x110000) if not 0xD800 <= point < 0xE000]


def chain(patterns):
    *presplits, split = map(Split, patterns)
    return Pipeline(split, conventions=Conventions(presplits=tuple(presplits)))


def their_pieces(step, text):
    return [piece for piece, _ in step.pre_tokenize_str(text)]


def their_split(pattern):
    return pre_tokenizers.Split(tokenizers.Regex(pattern), "isolated")


@each_chain
def test_published_splits_run_as_one_pass_of_the_scanner_and_divide_at_words(patterns):
    pipeline = chain(patterns)
    assert pipeline.is_plain
    assert pipeline.last_cut(b"some words") == 4


@each_chain
@given(awkward_text)
def test_published_splits_equal_regex(patterns, text):
    assert chain(patterns).split_text(text) == split_in_turn(text, patterns)


@each_chain
def test_published_splits_equal_regex_across_lanes_and_windows(patterns):
    draw = random.Random(0)
    text = "".join(draw.choice(AWKWARD) * draw.choice([1] * 30 + [2, 7, 900]) for _ in range(2500))
    assert chain(patterns).split_text(text) == split_in_turn(text, patterns)


@pytest.mark.parametrize("length", [1, 2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_random_patterns_and_chains_equal_regex_and_their_cuts_are_safe(seed, length):
    draw, cuts = random.Random(f"{seed} {length}"), 0
    for _ in range(30 // length):
        patterns = [random_split(draw).pattern for _ in range(length)]
        pipeline = chain(patterns)
        for text in (random_text(draw) for _ in range(25)):
            expected, data = split_in_turn(text, patterns), text.encode()
            assert pipeline.split_text(text) == expected, (patterns, text)
            if cut := pipeline.last_cut(data):
                halves = [
                    split_in_turn(half.decode(), patterns) for half in (data[:cut], data[cut:])
                ]
                assert halves[0] + halves[1] == expected, (patterns, text)
                cuts += 1
    assert cuts


@pytest.mark.parametrize(
    "pattern",
    [
        *[
            r"(?i)s|[^k]+",
            r"(?i:[i-k]+)",
            r"(?i)é\p{Lu}",
            r"(?s).a",
            r"(?m)^a|b$",
            r"(?P<x>a)(?<y>b)+",
            r"a}]",
            r"[a\]]+",
        ],
        *[
            r"[+--]+",
            r"[\s-a]+",
            r"[[a]+",
            r"[^]a]+",
            r"\p{^L}+",
            r"\P{^Ll}+",
            r"\p{Script=Greek}+",
            r"\U0001f98a|\.",
            r"a{0}b",
        ],
        *[
            r"(?>a|ab)b",
            r"(?:ab|a)++b",
            r"(?>a+?)b",
            r"(?=(?>a*)b)a",
            r"(?<=a{2}|b)a",
            r"(?:a*)?b",
            r"(?:a|)b",
            r"a\z",
        ],
    ],
)
def test_syntax_means_what_it_does_in_regex(pattern):
    assert why_slow(pattern_split(pattern)) is None
    letters = [*"ab\n", "s ſ", "K\u212ak", "İıiI", "Éé", "+,-[]}.", "λ🦊"]
    for text in map("".join, itertools.product(letters, repeat=3)):
        assert Pipeline(Split(pattern)).split_text(text) == oracle.split(text, pattern)


@pytest.mark.parametrize("stride", [2, 1, None])
@pytest.mark.parametrize(
    "pattern", [r"\p{L}{1,300}", r"\S{200}|\s", r"(?<=a{130})b|a", r"\d(?=\d*b)", CL100K, O200K]
)
def test_a_machine_splits_alike_at_either_stride_and_without_the_scanner(
    monkeypatch, pattern, stride
):
    most = {each: (1 << 22) * (each == stride) for each in (1, 2)}
    monkeypatch.setattr(scanner_tables, "_MOST_EFFECTS", most)
    compiled = Compiled(compile_pattern(pattern))
    assert (compiled.scanner and compiled.scanner.stride) == stride
    draw = random.Random(1)
    runs = [draw.choice([*"aé1b \n猫", "'s"]) * draw.choice([1, 2, 3, 700]) for _ in range(300)]
    texts = ["é" * 700 + " " + "a" * 140 + "bb ab", "", "猫" * 301, "".join(runs), "a"]
    packed = Batch.of([part for text in texts for part in (text.encode(), b"skip")])
    batch = Batch(packed.data, packed.starts[::2].copy(), packed.ends[::2].copy())
    expected = [piece.encode() for text in texts for piece in oracle.split(text, pattern)]
    assert compiled.pieces(batch).segments() == expected


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        (r"(a)\1", r"from '\\1'"),
        (r"\X", "syntax"),
        (r"\p{*}", "syntax"),  # `regex` reads a malformed property as plain text.
        ("=\\p{(?i:\nLl})", "syntax"),
        (r"[[:alpha:]]+", "syntax"),
        (r"(?:ab){e<=1}b", "syntax"),
        (r"(?x) a + ", "syntax"),
        (r"a(?i)b", "syntax"),
        (r"(?<=a+)b", "look-behind"),
        (r"(?:a*)+b", "repeats a group"),
        (r"a|(?=z)", "empty text"),
        (r"[ab]{20}a", "too large"),
        ("|".join(chr(0x4E00 + n) * 2 for n in range(70)), "beyond ASCII"),
    ],
)
def test_a_pattern_that_cannot_be_compiled_runs_and_says_why_it_is_slow(pattern, reason):
    split = pattern_split(pattern)
    assert reason in why_slow(None, EACH_DIGIT, split)
    text = "aab AB 一一 " + "ab" * 15
    assert Pipeline(split).split_text(text) == oracle.split(text, pattern)
    patterns = [r"\S+", pattern, r"a.|b"]
    assert chain(patterns).split_text(text) == split_in_turn(text, patterns)


HOSTILE = {
    "nested counts": "(?:(?:(?:a{999}){999}){999}){999}",
    "a huge count": "a{1,999999999}",
    "many right states": "[ab]{200}a",
    "many left states": "a[ab]{200}c|b",
    "many contexts": "(?<=a[ab]{40})b",
    "nested atomic groups": "(?>" * 35 + "a" + "|b)+c" * 35,
    "deep nesting": "(" * 100 + "a" + ")" * 100,
    "a deep graph": "a?" * 4000 + "b",
    "coprime cycles": "|".join(f"(?:a{{{n}}})+b" for n in (7, 11, 13, 17, 19, 23)),
    "many classes": "".join(rf"[\w{chr(0x2200 + n)}]" for n in range(2000)),
    "many properties": "|".join(rf"\p{{ccc={n}}}" for n in range(10, 36)),
    "a long pattern": "a" * 100_000,
}


@pytest.mark.parametrize("pattern", HOSTILE.values(), ids=HOSTILE)
def test_compiling_gives_up_on_a_hostile_pattern(pattern):
    assert "cannot be compiled" in why_slow(Split(pattern))


@pytest.mark.parametrize("name", ["many right states", "many left states", "coprime cycles"])
def test_giving_up_takes_little_memory(name):
    tracemalloc.start()
    try:
        assert why_slow(Split(HOSTILE[name] + "|x"))
        assert tracemalloc.get_traced_memory()[1] < 100_000_000
    finally:
        tracemalloc.stop()


def test_classes_are_unicode_16s_as_in_tokenizers():
    names = [name for name in stored_classes() if name.startswith("\\") and name != r"\w"]
    bounds = {int(point) for name in names for point in stored_classes()[name]}
    points = sorted({point + step for point in bounds for step in (-1, 0)} - {-1, 0x110000})
    text = "".join(chr(point) for point in points if not 0xD800 <= point < 0xE000)
    for name in names:
        assert Pipeline(Split(name + "+")).split_text(text) == their_pieces(
            their_split(name + "+"), text
        )
    assert Pipeline(Split(r"\p{L}+")).split_text("a\u1c89\ua7ce") == ["a\u1c89", "\ua7ce"]


def test_word_characters_are_those_of_regex():
    text = "".join(EVERY_CHARACTER[:0x500])
    assert "".join(regex.findall(r"\w", text)) == "".join(
        Pipeline(Split(r"\w+")).split_text(text)[1::2]
    )


def test_punctuation_is_what_tokenizers_isolates():
    text = "a".join(EVERY_CHARACTER[:0x20000])
    expected = their_pieces(pre_tokenizers.Punctuation(), text)
    assert Pipeline(punctuation_split()).split_text(text) == expected
    assert their_pieces(their_split(punctuation_split().pattern), text) == expected
