import random
import unicodedata

import pytest
from hypothesis import given

import bpe_studio as bpe
from bpe_studio.corpus import corpus
from bpe_studio.splitting.pipeline import Pipeline
from bpe_studio.splitting.splits import SCRIPT_RUNS
from tests.formats.sentencepiece_support import TEXTS, documents, processor
from tests.formats.support import assert_same_model, trained
from tests.sentencepiece_reference import AS_LLAMA, their_model, tokens_of
from tests.strategies import awkward_text


def train(texts, **options):
    return bpe.train_from_texts(texts, recipe="sentencepiece", **options)


def their_tokens(texts, vocab_size, **options):
    return tokens_of(their_model(texts, vocab_size, **AS_LLAMA | options))


@pytest.mark.parametrize("coverage", [0.99995, 0.98, 1])
def test_the_tokens_are_sentencepieces_in_order(coverage):
    texts = [*documents(length=200_000), "a rare Ж"]
    ours = train(texts, vocab_size=6000, character_coverage=coverage)
    assert list(ours.vocab) == their_tokens(texts, 6000, character_coverage=coverage)


@pytest.mark.parametrize("seed", range(4))
def test_scripts_marks_digits_and_reserved_text_are_treated_as_there(seed):
    draw = random.Random(seed)
    units = [
        *"aaé.,яかカ漢ーµ１7٣\u0301\u200d\ua7cb\t\0\x1f▁",
        " ",
        " ",
        "   ",
        "<s>",
        "<0x41>",
        "a" * 9,
    ]
    texts = ["".join(draw.choices(units, k=draw.randint(1, 40))) for _ in range(2000)]
    assert list(train(texts, vocab_size=900).vocab) == their_tokens(texts, 900)


def test_no_token_can_cross_the_pieces_that_are_counted():
    everything = [chr(point) for point in range(33, 0xD800) if chr(point) not in "▁▅"]
    before_stop = set(Pipeline(SCRIPT_RUNS).split_text("".join(f" {each}." for each in everything)))
    after_a = set(Pipeline(SCRIPT_RUNS).split_text("".join(f" a{each}" for each in everything)))
    letters = [each for each in everything if f" {each}." not in before_stop]
    signs = [each for each in everything if f" a{each}" not in after_a]
    pairs = [each + "." for each in letters[:900] + letters[900::50]] + ["a" + s for s in signs]
    tokens = their_tokens(pairs, 9000, hard_vocab_limit=False, character_coverage=1)
    assert len(pairs) > 1000 and set(tokens).isdisjoint(pairs)


@given(awkward_text)
def test_text_round_trips(text):
    tokenizer = trained("sentencepiece")
    assert tokenizer.decode(tokenizer.encode(text)) == text
    text = f"{text}</s>{text}<s>"
    assert tokenizer.decode(tokenizer.encode(text, specials=True), specials=True) == text


def test_long_text_round_trips_through_threads():
    tokenizer, text = trained("sentencepiece"), " a</s>Ω  b</s> " * 100_000
    assert tokenizer.decode(tokenizer.encode(text, specials=True), specials=True) == text
    assert tokenizer.decode([1, *tokenizer.encode(text)]) == text


def test_the_layout_of_ids_and_the_pieces():
    tokenizer = train(["ab ab  c"], special_tokens=["<x>"], merges=2)
    names = list(tokenizer.vocab)
    assert names[:5] == ["<unk>", "<s>", "</s>", "<x>", "<0x00>"]
    assert names[259:] == ["<0xFF>", "ab", "▁ab", "▁", "a", "b", "c"]
    assert tokenizer.pieces("a, b  c▁d") == [" a,", " b", "  c", " d"]


def test_encoding_equals_sentencepieces_on_the_exported_file(tmp_path):
    ours = train(documents(), vocab_size=3000)
    ours.export(tmp_path, format="sentencepiece")
    texts = [*TEXTS, *documents(1)]
    assert processor(tmp_path / "tokenizer.model").encode(texts) == list(map(ours.encode, texts))


def test_truncating_equals_training_to_that_size(tmp_path):
    train(documents(), vocab_size=900).save(tmp_path)
    assert_same_model(bpe.load(tmp_path).truncated(600), train(documents(), vocab_size=600))


def test_extending_on_the_same_text_equals_training_on():
    base, whole = (train(documents(), merges=n, character_coverage=0.99) for n in (200, 500))
    extended = bpe.train_from_texts(documents(), base=base, merges=300, character_coverage=0.99)
    assert extended.merges == whole.merges


def test_a_file_divided_among_threads_gains_one_space(tmp_path, monkeypatch):
    text = "".join(documents())
    (tmp_path / "text").write_bytes(text.encode())
    monkeypatch.setattr(corpus, "SMALLEST_PART_BYTES", 5000)
    monkeypatch.setattr(corpus, "LARGEST_PART_BYTES", 5000)
    divided = bpe.train(tmp_path / "text", recipe="sentencepiece", merges=400, threads=2)
    whole = train([text], merges=400)
    assert_same_model(divided, whole)
    assert divided.merge_counts == whole.merge_counts
    bpe.count(tmp_path / "text", tmp_path / "counts.parquet", recipe="sentencepiece")
    assert_same_model(bpe.train(tmp_path / "counts.parquet", merges=400), whole)


def test_a_normalizer_comes_first():
    decomposed = [unicodedata.normalize("NFD", text) for text in documents()]
    composed = [unicodedata.normalize("NFC", text) for text in decomposed]
    assert (
        train(decomposed, merges=300, normalizer="NFC").vocab == train(composed, merges=300).vocab
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipe": "sentencepiece", "character_coverage": 0}, "above 0 and up to 1"),
        ({"recipe": "sentencepiece", "character_coverage": 99.9}, "above 0 and up to 1"),
        ({"recipe": "sentencepiece", "split": "gpt2"}, "takes no split"),
        ({"recipe": "sentencepiece", "special_tokens": ["<0x41>"]}, "starting token"),
        ({"recipe": "sentencepiece", "vocab_size": 260}, "minimum is 262"),
        ({"character_coverage": 0.9}, "takes no character_coverage"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(bpe.BpeError, match=message):
        bpe.train_from_texts(["ab ab"], **options)
