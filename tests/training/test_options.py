"""Settings, limits, weights, extension, and the trainer as a generator."""

import sqlite3
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

import bpe_studio as bpe
from bpe_studio import limits
from bpe_studio.batch import Batch
from bpe_studio.counting import threads as counting
from bpe_studio.plan import make_plan
from bpe_studio.recipes import TIES
from bpe_studio.training import merger
from bpe_studio.training import steps as trainer
from bpe_studio.training.steps import training_steps
from tests.references import made_up_text, saved_files
from tests.released.test_released import RELEASE
from tests.strategies import BPE_RECIPES, corpora

END_OF_WORD = {"<unk>": 0, "<pad>": 1, "<s>": 2, "</s>": 3, "</w>": 4}


def written(path, text):
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vocab_size": 300, "merges": 3}, "either vocab_size or merges"),
        ({"vocab_size": 257}, "minimum is 258"),
        ({"vocab_size": -5}, "minimum is 258"),
        ({"vocab_size": 255, "recipe": "longest-match"}, "minimum is 256"),
        ({"vocab_size": 1_000_001}, "limit of 1,000,000"),
        ({"vocab_size": 300.5}, "whole number"),
        ({"merges": -1}, "at least 0"),
        ({"threads": 0}, "threads"),
        ({"max_token_length": -1}, "max_token_length"),
        ({"recipe": "unigram"}, "unknown recipe"),
        ({"recipe": ["classroom"]}, "recipe must be a str"),
        ({"pattern": b"a"}, "pattern must be a str"),
        ({"pattern": "(?a)(?u)a"}, "bad pattern"),
        ({"pattern": "\ud800+"}, "bad pattern"),
        ({"split": "gpt5"}, "unknown split"),
        ({"ties": "newest"}, "unknown ties"),
        ({"split": "gpt2", "pattern": "a"}, "split or pattern"),
        ({"recipe": "classroom", "split": "gpt2"}, "classroom .* no split"),
        ({"special_tokens": "<s>"}, "list of names"),
        ({"special_tokens": ["<s>", "<s>"]}, "twice"),
        ({"special_tokens": [""]}, "needs a name"),
        ({"special_tokens": ["Ġ"]}, "starting token"),
        ({"recipe": "characters", "special_tokens": ["t"]}, "starting token"),
        ({"recipe": "characters", "special_tokens": ["</w>"]}, "starting token"),
        ({"recipe": "end-of-word", "special_tokens": ["32"]}, "starting token"),
        ({"recipe": "end-of-word", "special_tokens": {"<unk>": 0}}, "must include <pad>"),
        ({"recipe": "end-of-word", "special_tokens": END_OF_WORD | {"<unk>": 9}}, "ID 0"),
        ({"recipe": "end-of-word", "special_tokens": END_OF_WORD | {"<x>": 4}}, "share ID 4"),
        ({"recipe": "end-of-word", "special_tokens": END_OF_WORD | {"<x>": -1}}, "at least 0"),
        ({"special_tokens": {"<x>": 3_999_999}}, "limit of 4,000,000"),
        ({"recipe": "longest-match", "special_tokens": ["<s>"]}, "no special tokens"),
        ({"recipe": "longest-match", "bos_token": "<s>"}, "no special tokens, .* no bos_token"),
        ({"recipe": "longest-match", "normalizer": "NFC"}, "takes no normalizer"),
        ({"normalizer": "nfd"}, "choose one of NFC, NFKC"),
        ({"base": "folder"}, "folder: no such file"),
        ({"base": 3}, "base, if it is not a tokenizer, must be given as a path"),
        ({"vocabsize": 300}, "unknown option 'vocabsize': the nearest is 'vocab_size'"),
    ],
    ids=str,
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(bpe.BpeError, match=message):
        bpe.train_from_texts(["some text"], **options)


def test_the_minimum_size_counts_the_characters():
    text = "".join(chr(0x4E00 + number) for number in range(500))
    for size in (100, 1):
        with pytest.raises(bpe.BpeError, match="minimum is 502"):
            bpe.train_from_texts([text], recipe="characters", vocab_size=size)


def test_tens_of_thousands_of_characters():
    text = " ".join(chr(0x4E00 + n) + chr(0x20000 + n * 7 % 20_000) for n in range(20_000))
    tokenizer = bpe.train_from_texts([text], recipe="characters", merges=5000)
    assert len(tokenizer) == 45_002
    assert tokenizer.decode(tokenizer.encode(text)) == text


@pytest.mark.parametrize("texts", [[], [""], ["<|endoftext|>"]])
def test_no_text_is_an_error(texts):
    with pytest.raises(bpe.BpeError, match="no text"):
        bpe.train_from_texts(texts)


def test_an_empty_file_is_an_error(tmp_path):
    with pytest.raises(bpe.BpeError, match=r"no text.*empty\.txt"):
        bpe.train(written(tmp_path / "empty.txt", ""))


def test_counts_do_not_wrap():
    tokenizer = bpe.train_from_counts({"of": 2**32 + 1, "up": 9}, merges=1)
    assert (tokenizer.merges, tokenizer.merge_counts) == ([("o", "f")], [2**32 + 1])
    assert bpe.train_from_counts({"of": 2**63 - 1}).merge_counts == [2**63 - 1]
    with pytest.raises(bpe.BpeError, match="64 bits"):
        bpe.train_from_counts({"of": 2**62, "off": 2**62})


def test_a_run_counts_overlaps_and_saves_whole_pairs():
    tokenizer = bpe.train_from_texts(["zzzzz\nox\nox\nox"], merges=1)
    assert (tokenizer.merges, tokenizer.merge_counts) == ([("z", "z")], [4])
    assert tokenizer.model.history.bytes_per_token().tolist() == [14 / 12]


def test_a_file_is_not_read_by_lines(tmp_path):
    assert "ĊĊ" in bpe.train(written(tmp_path / "go.txt", "go\n\n\n" * 100)).vocab


def test_special_tokens_are_not_learned_from():
    assert bpe.train_from_texts(["x<|doc|>" * 200], special_tokens=["<|doc|>"]).merges == []


@pytest.mark.parametrize(("min_count", "reason"), [(1, "no-pairs"), (2, "min-count")])
def test_running_out_of_pairs_says_why(min_count, reason):
    assert (
        bpe.train_from_texts(["hi hi"], vocab_size=1000, min_count=min_count).stop_reason == reason
    )


def test_words_are_ranked_by_count_and_then_by_name():
    counts = {f"w{number}": 1 + (number % 3000 == 0) for number in range(9000)}
    words = bpe.train_from_counts(counts, merges=0).model.history.words
    assert list(words) == sorted(counts.items(), key=lambda row: (-row[1], row[0]))[:1000]


def test_texts_are_read_on_the_callers_thread():
    database = sqlite3.connect(":memory:")
    rows = (text for (text,) in database.execute("select 'ab' union all select 'ab'"))
    assert bpe.train_from_texts(rows).merges == [("a", "b")]
    database.close()


def test_training_stops_at_the_limit_of_token_text(monkeypatch):
    monkeypatch.setattr(limits, "TOKEN_TEXT_BYTES", 2000)
    tokenizer = bpe.train_from_texts(["=" * 100_000], max_token_length=0)
    assert tokenizer.stop_reason == "limit"
    assert 1000 < sum(map(len, filter(None, tokenizer.model.tokens))) <= 2000


@pytest.mark.parametrize("recipe", ["byte-level", "longest-match"])
def test_a_long_run_makes_no_giant_token_unless_the_bound_is_lifted(recipe):
    def longest(**options):
        tokens = bpe.train_from_texts(["=" * 5000], **options).model.tokens
        return max(map(len, filter(None, tokens)))

    assert longest(recipe=recipe) == 256
    assert longest(recipe=recipe, max_token_length=0) == 2048
    assert longest(base=bpe.load(RELEASE / "models" / "byte-level"), merges=99) == 256
    assert longest(base=bpe.train_from_texts(["a"], max_token_length=0), merges=99) == 2048


def test_a_failure_in_mid_merge_first_reports_the_merges_so_far(monkeypatch):
    merge, reports = merger.Merger.merge, []

    def merge_until_memory_ends(self, count):
        if self.merges == 20:
            raise MemoryError
        return merge(self, 1)

    monkeypatch.setattr(merger.Merger, "merge", merge_until_memory_ends)
    with pytest.raises(bpe.BpeError, match="memory"):
        bpe.train_from_texts([made_up_text(0, 5000)], progress=reports.append)
    assert len(reports[-1].tokenizer.merges) == 20


@pytest.mark.parametrize("length", [1 << 20 | 1, 9 << 20])
def test_a_piece_over_the_limit_is_refused(monkeypatch, length):
    monkeypatch.setattr(limits, "PIECE_BYTES", 1 << 20)
    tokenizer = bpe.train_from_texts(["a" * (1 << 20)], merges=1)
    for work in (tokenizer.encode, lambda text: bpe.train_from_texts([text])):
        with pytest.raises(bpe.BpeError, match=r"one piece .* limit of 1 MiB"):
            work("a" * length)


def test_too_many_distinct_pieces_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "DISTINCT_PIECE_BYTES", 1000)
    with pytest.raises(bpe.BpeError, match="distinct pieces"):
        bpe.train_from_texts([made_up_text(0, 10_000)])


def test_training_stops_with_advice_before_memory_runs_out(monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: 260 << 20)
    with pytest.raises(bpe.BpeError, match=r"not enough free memory: .* a sample"):
        bpe.train_from_texts(["ACGT" * 1_000_000])


def test_a_set_of_special_tokens_is_numbered_by_name():
    names = [f"<{letter}>" for letter in "abcdefgh"]
    tokenizer = bpe.train_from_texts(["a"], special_tokens=set(names))
    assert tokenizer.special_tokens == {name: id_ for id_, name in enumerate(names)}


def test_numpy_values_train_and_save_as_pythons_do(tmp_path):
    plain = {"merges": 9, "min_count": 3, "ties": "last-name", "pattern": r"\p{L}+"}
    texts, specials = [made_up_text(0, 1000)], ["<a>", "<b>"]
    expected = bpe.train_from_texts(texts, special_tokens=specials, **plain)
    wrapped = {name: np.array(value)[()] for name, value in plain.items()}
    found = bpe.train_from_texts(np.array(texts), special_tokens=np.array(specials), **wrapped)
    assert saved_files(found, tmp_path / "found") == saved_files(expected, tmp_path / "expected")
    assert bpe.explain(found, "a b", position=np.int64(2)).text == "b"


def test_a_whole_weight_equals_repeating_and_a_fraction_is_exact(tmp_path):
    a, b = (written(tmp_path / f"{seed}.txt", made_up_text(seed, 3000)) for seed in range(2))
    weighted = bpe.train([a, b], weights=[1, 3], min_count=4)
    repeated = bpe.train([b, a, b, b], min_count=4)
    assert (weighted.vocab, weighted.merge_counts) == (repeated.vocab, repeated.merge_counts)
    assert bpe.train([a, b], weights=[0.5, 1.5], min_count=2).merges == weighted.merges
    assert bpe.train([a, b], weights=[1, 0]).merges == bpe.train(a).merges


@pytest.mark.parametrize("weights", [[1], [1, -1], [1, float("nan")], [1, "2"], 3])
def test_bad_weights_are_refused(tmp_path, weights):
    path = written(tmp_path / "a.txt", "text")
    with pytest.raises(bpe.BpeError, match="weight"):
        bpe.train([path, path], weights=weights)


@pytest.mark.parametrize("recipe", BPE_RECIPES)
@given(texts=corpora, first=st.integers(0, 12), more=st.integers(0, 12), ties=st.sampled_from(TIES))
def test_extending_on_the_same_corpus_equals_training_further(recipe, texts, first, more, ties):
    options = {"recipe": recipe, "ties": ties, "min_count": 1}
    base = bpe.train_from_texts(texts, merges=first, **options)
    extended = bpe.train_from_texts(texts, base=base, merges=more)
    further = bpe.train_from_texts(texts, merges=first + more, **options)
    assert (extended.merges, extended.merge_counts) == (further.merges, further.merge_counts)
    assert base.vocab.items() <= extended.vocab.items()
    assert extended.truncated(len(base)).vocab == base.vocab
    assert recipe == "classroom" or extended.vocab == further.vocab


@pytest.mark.parametrize("recipe", BPE_RECIPES)
def test_extending_on_new_text_adds_reachable_tokens(tmp_path, recipe):
    base = bpe.train_from_texts(["the tent then tore"], recipe=recipe)
    text = made_up_text(0, 5000)
    extended = bpe.train_from_texts([text], base=base, merges=40)
    assert base.vocab.items() <= extended.vocab.items()
    assert extended.merges[:-40] == base.merges
    assert "\ufffd" not in extended.decode(extended.encode(text))
    if recipe == "byte-level":
        ids, _ = extended.encoder.encode_pieces(Batch.of(extended.model.tokens[-40:]))
        assert ids.tolist() == list(range(len(base), len(base) + 40))
    extended.save(tmp_path)
    assert bpe.load(tmp_path).encode(text) == extended.encode(text)


def test_extending_does_not_spell_an_unreachable_token_again():
    model = bpe.train_from_texts(["x"]).model
    base = bpe.Tokenizer(replace(model, tokens=(*model.tokens, b"ab")))
    assert bpe.train_from_texts(["ab ab ab abc abc"], base=base, merges=1).merges == [("Ġ", "a")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "gpt2"}, "base keeps split qwen3.5, so it cannot go with split gpt2"),
        ({"recipe": "characters"}, "base has recipe byte-level, so recipe cannot be characters"),
        ({"special_tokens": {"<s>": 7}}, "beside base, .* give a list"),
        ({"normalizer": "NFC"}, "base has no normalizer"),
        ({"vocab_size": 258}, "minimum is 259, since the base"),
    ],
)
def test_settings_that_contradict_the_base_name_both(options, message):
    with pytest.raises(bpe.BpeError, match=message):
        bpe.train_from_texts(["text"], base=bpe.train_from_texts(["abab"]), **options)


def test_special_tokens_beside_a_base_are_added_before_the_new_merges():
    base = bpe.train_from_texts(["abab"])
    options = {"special_tokens": ["<|padding|>", "<cd>"], "chat_template": "chatml", "merges": 5}
    more = bpe.train_from_texts(["xy<cd>xy<cd><|im_end|><|im_end|>"], base=base, **options)
    assert list(more.vocab) == [*base.vocab, "<cd>", "<|im_start|>", "<|im_end|>", "xy"]


@pytest.mark.parametrize("recipe", BPE_RECIPES)
def test_chat_tokens_are_laid_out_with_the_specials_and_count_in_the_size(tmp_path, recipe):
    path = written(tmp_path / "a.txt", made_up_text(0, 20_000))
    chat = {"recipe": recipe, "bos_token": "<b>", "add_bos": True, "reserved_tokens": 2}
    trained = bpe.train(path, vocab_size=500, **chat)
    assert (len(trained), trained.roles["bos"]) == (500, "<b>")
    assert list(trained.special_tokens)[-3:] == ["<b>", "<|reserved_0|>", "<|reserved_1|>"]
    trained.save(tmp_path / "model")
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "model" / "tokenizer.json"))
    assert theirs.encode("the").ids == [trained.vocab["<b>"], *trained.encode("the")]
    bpe.count(path, tmp_path / "counts.parquet", **chat)
    assert bpe.train(tmp_path / "counts.parquet", vocab_size=500, **chat).vocab == trained.vocab


def test_a_bad_template_is_refused_before_any_text_is_read():
    def texts():
        raise AssertionError
        yield

    with pytest.raises(bpe.BpeError, match="template"):
        bpe.train_from_texts(texts(), chat_template="{% for %}")


def test_counts_are_reused_until_a_file_or_the_split_changes(tmp_path):
    sources, cache = [written(tmp_path / "a.txt", "abab abab")], {}

    def counts(**options):
        *_, last = training_steps(bpe.Project(sources, **options), cache=cache)
        return next(iter(cache.values())), last.tokenizer.merges[0]

    first, _ = counts(merges=1)
    assert counts(merges=2, ties="last-name")[0] is first
    assert (second := counts(split="gpt2")[0]) is not first
    written(tmp_path / "a.txt", "cdcd cdcd!")
    counted, merge = counts(split="gpt2")
    assert (counted is second, merge) == (False, ("c", "d"))


def test_a_new_weight_needs_no_new_count(tmp_path):
    paths, cache = [written(tmp_path / f"{word}.txt", word * 9) for word in ("ab ", "cd ")], {}

    def first_merge(weights):
        *_, last = training_steps(
            bpe.Project(paths, weights=weights, recipe="classroom"), cache=cache
        )
        return last.tokenizer.merges[0]

    assert first_merge([2, 1]) == ("a", "b")
    counted = list(cache.values())
    assert first_merge([1, 2]) == ("c", "d")
    assert list(map(id, cache.values())) == list(map(id, counted))


def test_each_report_while_merging_is_a_usable_prefix(tmp_path, monkeypatch):
    monkeypatch.setattr(merger, "_SLICE_PLACES", 3000)
    monkeypatch.setattr(trainer, "REPORT_SECONDS", 0)
    text = made_up_text(0, 20_000)
    reports = list(training_steps(bpe.Project(written(tmp_path / "a.txt", text), merges=300)))
    *earlier, last = [report for report in reports if report.phase == "merging"]
    assert [report.finished for report in reports].count(True) == last.finished == 1
    assert len(earlier) > 3
    for report in earlier:
        assert report.tokenizer.stop_reason == "stopped"
        assert report.tokenizer.encode(text) == last.tokenizer.truncated(report.done).encode(text)


def test_counting_rests_while_paused_and_ends_when_closed():
    read, scanner = [], make_plan(bpe.Project()).piece_rules.pipeline().scanner

    def endless():
        while True:
            read.append(None)
            yield counting.Countable(Batch.whole(b"some text"), scanner, 9)

    threads = set(threading.enumerate())
    steps = counting.count_streams([endless()], 0, 2)
    next(steps)
    before = len(read)
    time.sleep(0.05)
    assert len(read) <= before + 1
    steps.close()
    assert set(threading.enumerate()) <= threads
