import itertools

import pytest
import regex
import tiktoken
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from tokenizers import Regex, pre_tokenizers

import bpe_studio as bpe
from bpe_studio.formats.patterns import Engine, exported_pattern, imported_split, leaves_no_gaps
from bpe_studio.splitting.splits import SPLITS, Split, pattern_split
from tests.formats.support import (
    HUGGING_FACE_PEERS,
    mixed_texts,
    our_ids,
    run_snippet,
    trained,
)

PORTABLE = [
    r"\w+|\s+",
    r"[^\s]+",
    r"\p{L}+|\p{N}{1,3}+|\W",
    r"(?i:[sdmt]|ll)|(?<![a-z])\d{2}|[\x00-\x1f\u3040-\u30ff]+?|\U0001F98A",
    r"(\p{Han}|\p{Cyrillic})+ ?|.",
]


def our_pieces(pattern, text):
    cuts = {0, len(text), *(at for found in regex.finditer(pattern, text) for at in found.span())}
    return [text[start:end] for start, end in itertools.pairwise(sorted(cuts))]


def hugging_face_pieces(pattern, text):
    splitter = pre_tokenizers.Split(Regex(pattern), "isolated")
    return [piece for piece, _ in splitter.pre_tokenize_str(text)]


def tiktoken_matches(pattern, text):
    pairs = itertools.combinations(range(len(text) + 1), 2)
    tokens = list(dict.fromkeys(text[start:end].encode() for start, end in pairs))
    ranks = {token: rank for rank, token in enumerate(tokens or [b"a"])}
    peer = tiktoken.Encoding("pieces", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    return [tokens[rank].decode() for rank in peer.encode(text)]


@pytest.mark.parametrize("peer", HUGGING_FACE_PEERS)
@pytest.mark.parametrize("pattern", PORTABLE)
def test_a_portable_pattern_gives_our_ids_in_hugging_face(pattern, peer, tmp_path):
    trained(pattern=pattern).export(tmp_path, format="huggingface")
    texts = mixed_texts(100, ["12345"])
    assert peer(tmp_path / "tokenizer.json", texts)[0] == our_ids(trained(pattern=pattern), texts)


@pytest.mark.parametrize("pattern", PORTABLE)
def test_a_portable_pattern_gives_our_ids_in_tiktoken_even_between_matches(pattern, tmp_path):
    trained(pattern=pattern).export(tmp_path, format="tiktoken")
    texts, peer = mixed_texts(100, ["12345"]), run_snippet("tiktoken", tmp_path)["tokenizer"]
    expected = our_ids(trained(pattern=pattern), texts)
    assert [peer.encode(text) for text in texts] == our_ids(bpe.load(tmp_path), texts) == expected


@pytest.mark.parametrize(
    "pattern",
    [
        *(r"^\w+", r"\w+$", r"[[:alpha:]]+", r"(?P<word>\w+)", r"\bx", r"(?i)a", r"(?i:ss)"),
        *(r"(?i:i)", r"\pL", r"[a&&b]", r"(a)\1", r"\X", r"a{,2}b", r"(?=a)", r"(?:a*)+b"),
        *(r"(?<=a+)b", r"\p{InBasicLatin}", r"(?:a){e<=1}bc", r"[\d-z]"),
    ],
)
def test_a_pattern_that_may_mean_something_else_is_not_exported(pattern):
    for engine in (Engine.HUGGING_FACE, Engine.TIKTOKEN):
        with pytest.raises(bpe.BpeError, match="pattern"):
            exported_pattern(Split(pattern), engine)


def test_alternatives_that_tiktoken_would_reorder_are_not_exported_to_it():
    pattern = r"a{1,2}a|a{1,2}b"
    with pytest.raises(bpe.BpeError, match="tiktoken"):
        exported_pattern(Split(pattern), Engine.TIKTOKEN)


def test_a_model_with_such_a_pattern_is_still_saved(tmp_path):
    assert ":alpha:" in trained(pattern="[[:alpha:]]+").save(tmp_path)
    assert not (tmp_path / "tokenizer.json").exists()
    assert bpe.load(tmp_path).pieces("ab, c") == ["ab", ", ", "c"]


_ATOMS = ["a", "b", " ", ".", r"\n", r"\s", r"\S", r"\w", r"\W", r"\d", "[^a]", r"[\w-]", "(?i:s)"]
_REPEATS = ["", "", "+", "*", "?", "+?", "++", "?+", "{2}", "{1,2}", "{1,2}+", "{0,2}?", "{2}+"]
_patterns = st.recursive(
    st.builds(str.__add__, st.sampled_from(_ATOMS), st.sampled_from(_REPEATS)),
    lambda inner: st.one_of(
        st.builds("{}{}".format, inner, inner),
        st.builds("{}|{}".format, inner, inner),
        st.builds("(?:{}){}".format, inner, st.sampled_from(_REPEATS)),
        st.builds(
            str.format, st.sampled_from(["a(?!{})", "(?={}).", "(?>{})", "{}$", "^{}"]), inner
        ),
    ),
    max_leaves=4,
)
_texts = st.text("aab  \n1²sſ\u200d-", max_size=10)
seeded = settings(
    max_examples=120, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)


def or_skip(translate, *arguments):
    try:
        return translate(*arguments)
    except bpe.BpeError:
        assume(False)


@seeded
@given(_patterns, _texts)
def test_what_is_exported_cuts_text_alike_in_every_engine(pattern, text):
    split = or_skip(pattern_split, pattern)
    for_hugging_face = or_skip(exported_pattern, split, Engine.HUGGING_FACE)
    assert hugging_face_pieces(for_hugging_face, text) == our_pieces(pattern, text)
    matches = [found[0] for found in regex.finditer(pattern, text)]
    assert tiktoken_matches(or_skip(exported_pattern, split, Engine.TIKTOKEN), text) == matches


@seeded
@given(_patterns, _texts)
def test_what_is_imported_cuts_text_as_hugging_face_does(pattern, text):
    split = or_skip(imported_split, pattern, Engine.HUGGING_FACE)
    assert our_pieces(split.pattern, text) == hugging_face_pieces(pattern, text)


_WORDS = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+"
_CL100K = r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*"


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        (_WORDS + r"|\s+(?!\S)|\s+", "gpt2"),
        (_WORDS.replace("+", "++") + r"|\s++$|\s+(?!\S)|\s", "gpt2"),
        (_CL100K + r"|\s*[\r\n]|\s+(?!\S)|\s+", "llama3"),
        (_CL100K + r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s", None),
        (SPLITS["gpt4o"].pattern, "gpt4o"),
    ],
)
def test_tiktokens_spellings_are_named_splits_only_where_equivalent(pattern, name):
    split = imported_split(pattern, Engine.TIKTOKEN)
    assert split.name == name
    short = [
        "".join(text) for size in range(6) for text in itertools.product(" \nS'1", repeat=size)
    ]
    # In tiktoken, `$` is the very end of the text.
    original, ours = regex.compile(pattern.replace("$", r"\Z")), regex.compile(split.pattern)
    assert [ours.findall(text) for text in short] == [original.findall(text) for text in short]


@pytest.mark.parametrize(
    ("pattern", "complete"), [(r"\s+|\S+", True), (".", False), (r"\S+|\s+(?!\S)", False)]
)
def test_gaps_between_matches_are_foreseen(pattern, complete):
    assert leaves_no_gaps(Split(pattern)) is complete
