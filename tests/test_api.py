"""The public functions as a program calls them: odd arguments, other processes, hard inputs."""

import multiprocessing
import random
import threading

import pytest

import bpe_studio as bpe
from bpe_studio.batch import BATCH_BYTES
from tests.references import made_up_text

TEXT = made_up_text(0, 5000)


@pytest.fixture(scope="module")
def tokenizer():
    return bpe.train_from_texts([TEXT], merges=100)


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus.txt").write_bytes(TEXT.encode())
    return tmp_path / "corpus.txt"


@pytest.mark.parametrize("path", [None, "", b"model", "a\0b", 3])
def test_what_is_no_path_is_refused(tokenizer, corpus, monkeypatch, path):
    monkeypatch.chdir(corpus.parent)
    for call in (
        bpe.train,
        bpe.load,
        bpe.load_tiers,
        tokenizer.save,
        tokenizer.encode_file,
        lambda path: tokenizer.export(path, format="gct"),
        lambda path: bpe.count(corpus, path),
        lambda path: bpe.evaluate(tokenizer, path),
    ):
        with pytest.raises(bpe.BpeError, match="must be given as a path"):
            call(path)
    assert list(corpus.parent.iterdir()) == [corpus]


def test_specials_is_a_switch_and_not_a_list_of_names(tokenizer, corpus):
    for call, value in [
        (tokenizer.encode, "a"),
        (tokenizer.spans, "a"),
        (tokenizer.encode_batch, ["a"]),
        (tokenizer.encode_file, corpus),
        (tokenizer.decode, [0]),
    ]:
        for names in ({"<|padding|>"}, "<|padding|>"):
            with pytest.raises(bpe.BpeError, match="specials must be True or False"):
                call(value, specials=names)


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_a_callbacks_exception_passes_through_and_leaves_nothing(tokenizer, corpus, error):
    def fail(report):
        raise error

    threads = set(threading.enumerate())
    for call in (
        lambda: bpe.train(corpus, progress=fail),
        lambda: bpe.train_from_texts([TEXT], progress=fail),
        lambda: bpe.count(corpus, corpus.with_name("counts.parquet"), progress=fail),
        lambda: tokenizer.encode_file(corpus, progress=fail),
        lambda: bpe.evaluate(tokenizer, corpus, progress=fail),
    ):
        with pytest.raises(error) as caught:
            call()
        assert set(threading.enumerate()) <= threads, caught.traceback
    assert list(corpus.parent.iterdir()) == [corpus]


def test_a_tokenizer_works_in_a_spawned_process(tokenizer):
    expected = tokenizer.encode(TEXT)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(tokenizer.encode, [TEXT]) == expected


def test_one_line_of_random_dna_trains_and_round_trips():
    text = "".join(random.Random(0).choices("ACGT", k=5_000_000))
    tokenizer = bpe.train_from_texts([text], vocab_size=2000)
    ids = tokenizer.encode(text)
    assert len(tokenizer) == 2000
    assert len(ids) == len(text) - tokenizer.model.history.saved.sum()
    assert tokenizer.decode(ids) == text


@pytest.mark.parametrize("filler", ["ab ", "a"])
@pytest.mark.parametrize("before_the_end", [1, 7, 8])
def test_a_special_token_may_cross_a_blocks_end(tmp_path, filler, before_the_end):
    text = (filler * BATCH_BYTES)[: BATCH_BYTES - before_the_end] + "<|doc|>x ab"
    (tmp_path / "a.txt").write_bytes(text.encode())
    specials = ["<|doc|>", "<|doc|>x"]
    tokenizer = bpe.train(tmp_path / "a.txt", special_tokens=specials, min_count=1, merges=60)
    assert set("".join(map("".join, tokenizer.merges))) <= set("abĠ")
    ids = tokenizer.encode_file(tmp_path / "a.txt", specials=True).tolist()
    assert (ids.count(0), ids.count(1)) == (0, 1)
