"""The engine against the slow oracle and against Hugging Face's trainer."""

import json
import os
import random
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bpe_studio as bpe
from bpe_studio.kernels import cells as layout
from bpe_studio.kernels.assistant import IS_PRESENT
from bpe_studio.recipes import TIES
from bpe_studio.splitting.splits import SPLITS
from bpe_studio.training import assisting, merger
from tests import oracle
from tests.references import hugging_face_model, made_up_text, saved_files
from tests.strategies import BPE_RECIPES, corpora, repetitive_text

each_recipe = pytest.mark.parametrize("recipe", BPE_RECIPES)


def counted(texts, recipe):
    pattern = SPLITS["qwen3.5"].pattern
    return Counter(piece for text in texts for piece in oracle.pieces(text, recipe, pattern))


def assert_as_oracle(tokenizer, counts, recipe, **rules):
    merges, merge_counts, saved, reason = oracle.train(counts, recipe, **rules)
    names = [tuple(oracle.name(token, recipe) for token in pair) for pair in merges]
    assert [tuple(name.rstrip(" ") for name in pair) for pair in tokenizer.merges] == names
    assert tokenizer.merge_counts == merge_counts
    assert tokenizer.model.history.saved.tolist() == saved
    assert tokenizer.stop_reason == reason
    return merges


@each_recipe
@pytest.mark.parametrize("ties", TIES)
@given(
    corpora,
    repetitive_text,
    st.fixed_dictionaries(
        {
            "merges": st.integers(0, 60),
            "min_count": st.integers(1, 3),
            "max_token_length": st.none() | st.integers(1, 6),
        }
    ),
)
def test_training_and_encoding_equal_the_oracle(recipe, ties, texts, unseen, rules):
    tokenizer = bpe.train_from_texts(texts, recipe=recipe, ties=ties, **rules)
    merges = assert_as_oracle(tokenizer, counted(texts, recipe), recipe, ties=ties, **rules)
    expected = [
        oracle.name(token, recipe)
        for piece in oracle.pieces(unseen, recipe, SPLITS["qwen3.5"].pattern)
        for token in oracle.encode(piece, recipe, merges)
    ]
    assert [name.rstrip(" ") for name in tokenizer.tokenize(unseen)] == expected


@each_recipe
@given(
    st.dictionaries(
        st.text("abc", min_size=1, max_size=9),
        st.sampled_from([1, 2, 4092, 4093, 4094, 4095, 8186, 2**32 + 1, 2**53 + 1]),
        min_size=1,
    )
)
def test_light_and_heavy_counts_equal_the_oracle(recipe, counts):
    rules = {"merges": 30, "ties": "oldest", "min_count": 1}
    assert_as_oracle(bpe.train_from_counts(counts, recipe=recipe, **rules), counts, recipe, **rules)


@pytest.mark.parametrize("extends", [False, True])
@each_recipe
@given(corpora, st.integers(1, 5), st.sampled_from([8, 24, 64]), st.booleans(), st.booleans())
def test_indexing_in_many_slices_and_ranges_equals_the_oracle(
    monkeypatch, tiny_chunks, recipe, extends, texts, threads, cells, is_direct, is_wide
):
    monkeypatch.setattr(layout, "_NARROW_TOKENS", 0 if is_wide else 1 << 16)
    monkeypatch.setattr(merger, "_CELLS_PER_DIRECT_SLOT", 0 if is_direct else 1 << 30)
    monkeypatch.setattr(merger, "_SLICE_CELLS", cells)
    monkeypatch.setattr(merger, "_LEAST_RANGE", 3)
    monkeypatch.setattr(merger, "_SLICE_PLACES", 1)
    tiny_chunks(cells // 4)
    rules = {"merges": 40, "ties": "oldest", "min_count": 1}
    start = {"base": bpe.train_from_texts(texts, recipe=recipe, merges=0)} if extends else {}
    tokenizer = bpe.train_from_texts(texts, recipe=recipe, threads=threads, **start, **rules)
    assert_as_oracle(tokenizer, counted(texts, recipe), recipe, **rules)


def test_training_starts_over_if_the_frequent_pieces_may_not_merge():
    letters = [chr(0x4E00 + number) for number in range(40)]
    counts = {first + second: 500 for first in letters for second in letters}
    counts |= {"xy": 900, "ab": 7, "abc": 5, "bcd": 3}
    rules = {"merges": 50, "ties": "oldest", "min_count": 1, "max_token_length": 3}
    tokenizer = bpe.train_from_counts(counts, recipe="characters", **rules)
    assert_as_oracle(tokenizer, counts, "characters", **rules)
    assert tokenizer.merge_counts[-1] < 500


@pytest.mark.parametrize("longest", [None, 2])
def test_the_floor_on_counts_loses_no_merge(longest):
    draw = random.Random(1)
    letters = [chr(0x4E00 + number) for number in range(60)] + list("abcdefgh")
    counts = {"".join(draw.choices(letters, k=2)): draw.randint(1, 900) for _ in range(1500)}
    rules = {"merges": 70, "ties": "oldest", "min_count": 1, "max_token_length": longest}
    tokenizer = bpe.train_from_counts(counts, recipe="characters", **rules)
    assert_as_oracle(tokenizer, counts, "characters", **rules)


@pytest.mark.parametrize("split", ["gpt2", "qwen3.5"])
def test_byte_level_equals_hugging_face(split):
    texts = [made_up_text(seed, 100_000) for seed in range(4)]
    ours = bpe.train_from_texts(texts, split=split, vocab_size=6000)
    theirs = hugging_face_model(texts, SPLITS[split].pattern, 6000)
    assert len(ours) == 6000
    assert ours.vocab == theirs["vocab"]
    assert ours.merges == [tuple(merge) for merge in theirs["merges"]]


def test_sizes_on_both_sides_of_16_bits_equal_hugging_face():
    draw = random.Random(2)
    text = " ".join("".join(draw.choices("abcdefghijklmnop", k=9)) for _ in range(25_000))
    theirs = hugging_face_model([text, text], SPLITS["gpt2"].pattern, 66_000)["merges"]
    for size in [*range(65_533, 65_539), 66_000]:
        ours = bpe.train_from_texts([text, text], split="gpt2", vocab_size=size)
        assert len(ours) == size
        assert ours.merges == [tuple(merge) for merge in theirs[: size - 66_000 or None]]


@pytest.mark.parametrize("recipe", [*BPE_RECIPES, "longest-match"])
@given(texts=corpora, size=st.integers(1, 40), threads=st.integers(1, 5), order=st.randoms())
def test_files_do_not_depend_on_threads_chunks_or_order(
    tiny_chunks, tmp_path, recipe, texts, size, threads, order
):
    tiny_chunks(1 << 20)
    expected = saved_files(bpe.train_from_texts(texts, recipe=recipe, threads=1), tmp_path)
    tiny_chunks(size)
    order.shuffle(texts)
    tokenizer = bpe.train_from_texts(texts, recipe=recipe, threads=threads)
    assert saved_files(tokenizer, tmp_path) == expected


def test_ties_do_not_follow_hash_order(tmp_path):
    program = (
        "import bpe_studio as b; print(b.train_from_texts(['ab ac ad ae'], min_count=1).vocab)"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-X", "utf8", "-c", program], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in ("1", "2")
    }
    vocab = bpe.train_from_texts(["ab ac ad ae"], min_count=1).vocab
    assert [output.decode().strip() for output in outputs] == [str(vocab)]


def test_a_file_of_many_ranges_trains_like_its_text(tmp_path):
    text = made_up_text(0, 400_000) * 100
    (tmp_path / "big.txt").write_bytes(text.encode())
    from_file = bpe.train(tmp_path / "big.txt", vocab_size=2000, threads=3)
    from_text = bpe.train_from_texts([text], vocab_size=2000, threads=1)
    assert saved_files(from_file, tmp_path / "a") == saved_files(from_text, tmp_path / "b")


@pytest.mark.parametrize("recipe", [*BPE_RECIPES, "longest-match"])
@given(texts=corpora, share=st.floats(0, 1))
def test_truncating_equals_training_to_that_size(tmp_path, recipe, texts, share):
    full = bpe.train_from_texts(texts, recipe=recipe, min_count=1)
    size = int(full.model.minimum_size + share * (len(full) - full.model.minimum_size))
    trained = bpe.train_from_texts(texts, recipe=recipe, min_count=1, vocab_size=size)
    if size < len(full):
        assert saved_files(full.truncated(size), tmp_path) == saved_files(trained, tmp_path)
    assert len(trained) == size


@pytest.mark.parametrize("ties", TIES)
@given(corpora, st.integers(256, 280))
def test_longest_match_is_converted_byte_level(ties, texts, size):
    texts = [*texts, "<0x41>"]
    options = {"min_count": 1, "ties": ties, "pattern": r"\S+"}
    source = bpe.train_from_texts(texts, special_tokens=[], **options)
    kept = [
        token.decode()
        for token in source.model.tokens[256:]
        if token.decode(errors="ignore").encode() == token and token != b"<0x41>"
    ]
    tokenizer = bpe.train_from_texts(texts, recipe="longest-match", vocab_size=size, **options)
    assert list(tokenizer.vocab) == [*(f"<0x{byte:02X}>" for byte in range(256)), *kept][:size]
    assert tokenizer.merges == []


def test_training_records_name_no_file(tmp_path):
    (tmp_path / "private.txt").write_text("secretword secretword other")
    bpe.train(tmp_path / "private.txt", merges=1).save(tmp_path / "model")
    record = json.dumps(json.loads((tmp_path / "model" / "training.json").read_bytes()))
    assert "private" not in record
    assert "secretword" not in record


@each_recipe
@given(corpora)
def test_merges_made_in_two_halves_equal_the_oracle(monkeypatch, recipe, texts):
    """No thread comes, so the merge loop itself does each half that it hands over."""
    monkeypatch.setattr(assisting, "_LEAST_PLACES", 2)
    monkeypatch.setattr(
        assisting.AssistantThread, "call", lambda self: self.arrays.mail.put(IS_PRESENT, 1)
    )
    rules = {"merges": 40, "ties": "oldest", "min_count": 1}
    tokenizer = bpe.train_from_texts(texts, recipe=recipe, **rules)
    assert_as_oracle(tokenizer, counted(texts, recipe), recipe, **rules)


@pytest.mark.parametrize("letters", ["ab", "aaaaaaab ", "abcdefgh  "])
def test_a_second_thread_changes_no_merge_or_count(monkeypatch, letters):
    monkeypatch.setattr(assisting, "_LEAST_PLACES", 2)
    monkeypatch.setattr(assisting, "usable_cores", lambda: 2)
    monkeypatch.setattr(merger, "_SLICE_PLACES", 20_000)
    text = "".join(random.Random(0).choices(letters, k=600_000))
    alone, shared = (bpe.train_from_texts([text], merges=3000, threads=n) for n in (1, 2))
    assert (alone.merges, alone.merge_counts) == (shared.merges, shared.merge_counts)
    assert alone.model.history.saved.tolist() == shared.model.history.saved.tolist()
