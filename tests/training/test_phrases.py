"""Phrases against the slow oracle, and in other libraries."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bpe_studio as bpe
from bpe_studio.splitting.splits import PHRASES
from bpe_studio.training.steps import training_steps
from tests import oracle
from tests.analysis.samples import by_merges
from tests.formats.support import in_tokenizers, in_transformers, mixed_texts, our_ids
from tests.references import saved_files

PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?(?:\p{L}\p{M}*(?: \p{L}\p{M}*)*)+|\p{N}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n/]?|\s*[\r\n]|\s+(?!\S)|\s+"
)
WORD_PATTERN = PATTERN.replace(r"(?:\p{L}\p{M}*(?: \p{L}\p{M}*)*)+", r"\p{L}[\p{L}\p{M}]*")
wordy_text = st.lists(
    st.sampled_from([*"aab  à\xa0,\n9\u0301猫\u3000", " a", " b", "'s", "\xa0 "]), max_size=60
).map("".join)


def sentences(seed, count):
    """Model-written."""
    draw = random.Random(seed)
    parts = [
        ["The kettle", "A cat", "Der Kessel", "Кошка"],
        ["sits on the", "sings in the", "is one of the", "спит на"],
        ["stove.\n", "old kitchen, and ", "best.\n", "печке 2 раза.\n"],
    ]
    return "".join(" ".join(map(draw.choice, parts)) for _ in range(count))


def counted(texts, pattern):
    return Counter(piece for text in texts for piece in oracle.split(text, pattern))


@given(st.lists(wordy_text, max_size=3), wordy_text, st.integers(0, 15), st.integers(1, 15))
def test_both_stages_and_encoding_equal_the_oracle(texts, unseen, words, phrases):
    texts, rules = [*texts, "a b"], {"ties": "oldest", "min_count": 1}
    first = oracle.train(counted(texts, WORD_PATTERN), "byte-level", merges=words, **rules)[0]
    second = oracle.train(
        counted(texts, PATTERN), "byte-level", merges=phrases, base=first, **rules
    )[0]
    trained = bpe.train_from_texts(texts, merges=words + phrases, phrase_tokens=phrases, **rules)
    names = [tuple(oracle.name(token, "byte-level") for token in pair) for pair in first + second]
    assert trained.merges == names
    assert trained.model.history.first_phrase == len(first)
    for text in (unseen, *texts):
        pieces = oracle.split(text, PATTERN)
        tokens = [t for piece in pieces for t in oracle.encode(piece, "byte-level", first + second)]
        expected = [trained.vocab[oracle.name(token, "byte-level")] for token in tokens]
        # A batch is encoded word by word, and one short text piece by piece.
        assert trained.encode_batch(["", text])[1].tolist() == trained.encode(text) == expected


@given(st.lists(wordy_text, max_size=3), st.integers(1, 15), st.integers(1, 20))
def test_leaving_rare_pairs_out_of_the_index_changes_no_merge(texts, phrases, best):
    options = {"merges": 5 + phrases, "phrase_tokens": phrases, "min_count": 1}
    expected = bpe.train_from_texts([*texts, "a b"], **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bpe_studio.training.steps._PAIRS_PER_MERGE", 0)
        patch.setattr("bpe_studio.training.steps._FLOOR_MARGIN", best)
        found = bpe.train_from_texts([*texts, "a b"], **options)
    assert (found.merges, found.merge_counts) == (expected.merges, expected.merge_counts)
    assert found.stop_reason == expected.stop_reason


def test_an_early_merge_of_a_stray_byte_and_a_space_is_not_missed():
    model = by_merges((b"\xa0", b" "), (b"\xc3", b"\xa0"), (b" ", b"b")).model
    tokenizer = bpe.Tokenizer(replace(model, split=PHRASES))
    assert tokenizer.encode_batch(["à b"])[0].tolist() == [0xC3, 256, ord("b")]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("phrases") / "sentences.txt"
    path.write_bytes(sentences(0, 20_000).encode())
    return path


@pytest.fixture(scope="module")
def trained(corpus):
    return bpe.train(corpus, vocab_size=360, phrase_tokens=20)


def test_phrases_shorten_text_and_other_libraries_give_our_ids(trained, corpus, tmp_path):
    text = sentences(1, 300)
    assert len(trained) == 360
    assert len(trained.encode(text)) < 0.9 * len(bpe.train(corpus, vocab_size=360).encode(text))
    assert trained.save(tmp_path) is None
    texts = [text, "a b " * 50_000, *mixed_texts(100)]
    for peer in (in_tokenizers, in_transformers):
        assert peer(tmp_path / "tokenizer.json", texts)[0] == our_ids(trained, texts)


def test_truncating_removes_the_phrases_first_and_keeps_the_split(trained, tmp_path):
    trained.save(tmp_path)
    opened = bpe.load(tmp_path)
    assert (
        opened.model.history.first_phrase == opened.truncated(341).model.history.first_phrase == 82
    )
    words = opened.truncated(340)
    assert (words.pieces("a cat, sits"), words.model.history.first_phrase) == (
        ["a cat", ",", " sits"],
        None,
    )
    assert not any(b" " in token.strip() for token in words.model.tokens if token)


def test_the_compression_curve_runs_through_both_stages(trained, corpus):
    curve, size = trained.model.history.bytes_per_token(), corpus.stat().st_size
    for step in (30, 82, 102):
        tokens = len(trained.truncated(258 + step).encode_file(corpus))
        assert curve[step - 1] == pytest.approx(size / tokens)


def test_a_phrase_is_explained_down_to_its_bytes(trained):
    explanation = bpe.explain(trained, "A cat sits on the stove")
    assert any("·" in token.text[1:] for token in explanation.tokens)
    assert len(explanation.merges) == len(explanation.text) - len(explanation.tokens)


@pytest.mark.parametrize("amounts", [{}, {"share": 1}, {"weight": 3}], ids=str)
def test_the_second_stage_reads_a_sample_of_every_source(corpus, tmp_path, amounts):
    small = bpe.Source(text="zu zweit,\n" * 12_000, **amounts)
    project = bpe.Project(
        [bpe.Source(corpus, **amounts), small], merges=90, phrase_tokens=30, phrase_sample="100kB"
    )
    reports = list(training_steps(project))
    assert [report.finished for report in reports].count(True) == 1
    assert 70_000 < reports[-1].summary.phrase_bytes < 130_000
    assert len(reports[-1].tokenizer.encode("zu zweit")) == 1
    # Stopping at any moment of the second stage keeps the first.
    second = [report for report in reports if report.tokenizer and report.phase != "merging"]
    assert {(len(r.tokenizer), r.tokenizer.stop_reason) for r in second} == {(318, "stopped")}
    again = bpe.train(project, threads=1)
    assert saved_files(again, tmp_path) == saved_files(reports[-1].tokenizer, tmp_path)


def test_texts_from_a_generator_are_sampled_evenly():
    texts = (f"{'ab cd' if number < 5000 else 'ef gh'}," for number in range(10_000))
    trained = bpe.train_from_texts(texts, merges=8, phrase_tokens=2, phrase_sample=3000)
    assert [len(trained.encode(text)) for text in ("ab cd", "ef gh")] == [1, 1]
    assert np.all(np.array(trained.merge_counts[-2:]) <= 250)


def test_a_model_with_phrases_is_extended_with_more(trained):
    more = bpe.train_from_texts(["zu zweit, " * 50], base=trained, merges=12, phrase_tokens=2)
    assert trained.vocab.items() <= more.vocab.items()
    assert len(more.encode(" zu zweit")) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "gpt2"}, "needs the split phrases, so it cannot go with split gpt2"),
        ({"pattern": "a+"}, "cannot go with a pattern"),
        ({"base": by_merges()}, "base splits text into words"),
        ({"recipe": "characters"}, "always splits into words, so it takes no phrase_tokens"),
        ({"recipe": "longest-match"}, "takes no phrase_tokens"),
        ({"vocab_size": 260}, "phrase_tokens is 5, but only 2 tokens"),
    ],
)
def test_what_cannot_take_phrases_is_refused(options, message):
    with pytest.raises(bpe.BpeError, match=message):
        bpe.train_from_texts(["a b"], phrase_tokens=5, **options)


def test_counts_cannot_give_phrases(corpus, tmp_path):
    bpe.count(corpus, tmp_path / "c.parquet")
    for work in (
        lambda: bpe.train(tmp_path / "c.parquet", phrase_tokens=5),
        lambda: bpe.count(corpus, tmp_path / "d.parquet", phrase_tokens=5),
        lambda: bpe.train_from_counts({"a b": 9}, phrase_tokens=5),
    ):
        with pytest.raises(bpe.BpeError, match="phrase_tokens needs text"):
            work()
