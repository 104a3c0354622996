"""Shares, real counts, the summary, and the advice on memory."""

import json
import random
import re
from collections import Counter
from fractions import Fraction
from math import ceil, lcm

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bpe_studio as bpe
from bpe_studio import limits
from bpe_studio.counting import sources as counting
from bpe_studio.training.steps import training_steps
from tests import oracle
from tests.references import made_up_text, saved_files
from tests.strategies import repetitive_text


def last_report(project, **options):
    *_, last = training_steps(project, **options)
    return last


@given(
    st.lists(st.tuples(repetitive_text, st.integers(1, 900)), min_size=2, max_size=3),
    st.integers(1, 12),
)
def test_training_by_shares_equals_the_oracle(mix, min_count):
    mix = [(f"{text} ab", share) for text, share in mix]
    sizes = [len(text.encode()) for text, _ in mix]
    bytes_per_share = Fraction(sum(sizes), sum(share for _, share in mix))
    exact = [share * bytes_per_share / size for (_, share), size in zip(mix, sizes, strict=True)]
    scale = min(lcm(*(weight.denominator for weight in exact)), 10**6)
    weighted, real = Counter(), Counter()
    for (text, _), weight in zip(mix, exact, strict=True):
        for word in text.split():
            weighted[word] += ceil(weight * scale)
            real[word] += 1
    rules = {"merges": 40, "ties": "oldest", "min_count": min_count}
    real_counts = []
    merges, _, _, reason = oracle.train(weighted, "end-of-word", real=(real, real_counts), **rules)

    sources = [bpe.Source(text=text, share=share) for text, share in mix]
    report = last_report(bpe.Project(sources, recipe="end-of-word", **rules))
    names = [tuple(oracle.name(token, "end-of-word") for token in pair) for pair in merges]
    assert (report.tokenizer.merges, report.tokenizer.stop_reason) == (names, reason)
    assert report.summary.rare_tokens == sum(count < 10 for count in real_counts)


def test_text_seen_once_never_becomes_a_token_however_it_is_favoured():
    sources = [bpe.Source(text="qz jx jx", share=99), bpe.Source(text="ab " * 1000, share=1)]
    assert {"".join(merge) for merge in bpe.train(sources).merges} == {"jx", "Ġjx", "ab", "Ġab"}


@pytest.mark.parametrize("recipe", ["characters", "sentencepiece"])
def test_that_holds_also_where_the_recipe_would_merge_what_was_seen_once(recipe, tmp_path):
    sources = [bpe.Source(text="qz jx jx", share=99), bpe.Source(text="ab " * 1000, share=1)]
    bpe.count(sources, tmp_path / "c.parquet", recipe=recipe)
    for corpus in (sources, tmp_path / "c.parquet"):
        merged = "".join(map("".join, bpe.train(corpus, recipe=recipe).merges))
        assert ("jx" in merged, "q" in merged) == (True, False)
    assert ("q", "z") in bpe.train(sources, recipe=recipe, min_count=1).merges


def test_rare_tokens_are_counted_whatever_the_weights_and_survive_saving(tmp_path):
    sources = [bpe.Source(text="qz\n" * 9, weight=100), bpe.Source(text="ab\n" * 10, weight=0.5)]
    report = last_report(bpe.Project(sources))
    assert (report.tokenizer.merge_counts, report.summary.rare_tokens) == ([900, 5], 1)
    report.tokenizer.save(tmp_path)
    extended = bpe.train_from_texts(["xy\n" * 3], base=bpe.load(tmp_path), merges=1)
    assert extended.model.history.rare_steps().tolist() == [0, 2]
    assert extended.truncated(len(extended) - 1).model.history.rare_steps().tolist() == [0]


@pytest.fixture
def two(tmp_path):
    (tmp_path / "a.txt").write_bytes(made_up_text(0, 30_000).encode())
    records = (json.dumps({"id": 1, "body": made_up_text(seed, 100)}) for seed in range(1, 41))
    (tmp_path / "b.jsonl").write_text("\n".join(records))
    return tmp_path / "a.txt", tmp_path / "b.jsonl"


def test_the_summary_tells_what_was_read(two):
    sizes = [two[0].stat().st_size, sum(len(made_up_text(n, 100).encode()) for n in range(1, 41))]
    sources = [bpe.Source(two[0], share=1), bpe.Source(two[1], name="Forum", share=3)]
    report = last_report(bpe.Project(sources, merges=50))
    assert report.summary.sources == (
        ("a.txt", (), 1, sizes[0], 0.25),
        ("Forum", ("body",), 40, sizes[1], 0.75),
    )
    assert report.tokenizer.model.history.text_bytes == pytest.approx(sum(sizes), abs=1)
    unweighted = last_report(bpe.Project([*two, two[1]], merges=1)).summary.sources
    assert [source.text_bytes for source in unweighted] == [*sizes, sizes[1]]
    assert unweighted[0].share == pytest.approx(sizes[0] / (sizes[0] + 2 * sizes[1]))


def test_a_new_share_or_size_reads_nothing_again(two, monkeypatch):
    def project(first, second, **options):
        sources = [bpe.Source(two[0], share=first), bpe.Source(two[1], share=second)]
        return bpe.Project(sources, hold_out=0.1, **options)

    runs = [project(1, 9, merges=70), project(0, 1, merges=9), project(5, 2, vocab_size=300)]
    expected, cache = [bpe.train(run).merges for run in runs], {}
    last_report(project(1, 1), cache=cache)
    monkeypatch.setattr(counting, "count_here", None)
    assert [last_report(run, cache=cache).tokenizer.merges for run in runs] == expected


def test_count_files_take_shares_and_keep_them(two, tmp_path):
    def with_shares(paths):
        return [bpe.Source(path, share=share) for path, share in zip(paths, [1, 30], strict=True)]

    expected = saved_files(bpe.train(with_shares(two), merges=900), tmp_path / "model")
    bpe.count(two[1], tmp_path / "b.parquet")
    bpe.count(with_shares(two), tmp_path / "mix.parquet")
    for corpus in (with_shares([two[0], tmp_path / "b.parquet"]), tmp_path / "mix.parquet"):
        assert saved_files(bpe.train(corpus, merges=900), tmp_path / "model") == expected
    with pytest.raises(bpe.BpeError, match="hold_out needs text"):
        bpe.train(tmp_path / "b.parquet", hold_out=0.1)
    with pytest.raises(bpe.BpeError, match="sample needs text"):
        bpe.train(bpe.Source(tmp_path / "b.parquet", sample=100))


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({"share": 1}, {}, r"b\.jsonl has no share"),
        ({"share": 1}, {"weight": 2}, "shares or weights, not both"),
        ({"share": 1, "weight": 2}, {"share": 1}, "shares or weights, not both"),
        ({"share": 0}, {"share": 0}, "every share is 0"),
        ({"share": 1}, {"share": -1}, "share"),
        ({"share": 1}, {"share": float("nan")}, "share"),
    ],
    ids=str,
)
def test_bad_shares_are_refused(two, first, second, message):
    with pytest.raises(bpe.BpeError, match=message):
        bpe.train([bpe.Source(two[0], **first), bpe.Source(two[1], **second)])


def test_a_share_of_nothing_is_refused(two):
    two[0].write_bytes(b"")
    with pytest.raises(bpe.BpeError, match=r"a\.txt has a share, but no text"):
        bpe.train([bpe.Source(path, share=1) for path in two])


@pytest.mark.parametrize("free_mebibytes", [200, 300])
def test_a_refusal_for_memory_names_a_sample_that_fits(tmp_path, monkeypatch, free_mebibytes):
    lines = (
        f"{number * 7919:x}".translate(str.maketrans("0123456789", "ghijklmnop"))
        for number in range(10**6)
    )
    (tmp_path / "big.txt").write_text("\n".join(lines))
    monkeypatch.setattr(limits, "free_memory", lambda: free_mebibytes << 20)
    with pytest.raises(bpe.BpeError, match="not enough free memory") as refusal:
        bpe.train(tmp_path / "big.txt")
    [sample] = re.findall("a sample of (.*) in all would fit", str(refusal.value))
    assert len(bpe.train(bpe.Source(tmp_path / "big.txt", sample=sample), vocab_size=999)) == 999


def test_phrases_that_do_not_fit_name_a_phrase_sample_that_does(tmp_path, monkeypatch):
    words = random.Random(0).choices(["the", "cat", "sat", "on", "a", "warm", "mat"], k=2_000_000)
    lines = (" ".join(words[start : start + 10]) for start in range(0, len(words), 10))
    (tmp_path / "big.txt").write_text("\n".join(lines))
    monkeypatch.setattr(limits, "free_memory", lambda: 200 << 20)
    options = {"merges": 20, "phrase_tokens": 10}
    with pytest.raises(bpe.BpeError, match="give it as phrase_sample") as refusal:
        bpe.train(tmp_path / "big.txt", **options)
    [sample] = re.findall("a sample of (.*) in all would fit", str(refusal.value))
    assert len(bpe.train(tmp_path / "big.txt", phrase_sample=sample, **options).merges) == 20
