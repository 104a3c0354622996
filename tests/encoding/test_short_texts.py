"""Short texts reach the kernel by addresses, which must follow the arrays as those are replaced."""

import gc

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import bpe_studio as bpe
from bpe_studio.batch import Batch
from bpe_studio.encoding import workspace
from bpe_studio.encoding.workspace import SHORT_BYTES
from bpe_studio.splitting.conventions import AddedToken, Conventions, Metaspace
from bpe_studio.splitting.pipeline import Pipeline
from bpe_studio.splitting.splits import EACH_DIGIT, SPLITS
from tests.references import made_up_text


def test_while_the_cache_and_the_buffers_are_replaced(monkeypatch):
    monkeypatch.setattr(workspace, "_MOST_CACHED_PIECES", 9000)
    letters = np.random.default_rng(0).choice(list(b"abcdefghij  "), 900_000).astype(np.uint8)
    words = letters.tobytes().decode()
    texts = [words[start : start + 150] for start in range(0, 600_000, 150)]
    for number, size in enumerate([0, SHORT_BYTES - 1, SHORT_BYTES, 4 * SHORT_BYTES, 1]):
        texts.insert(800 * number, words[len(words) - size :])
    tokenizer = bpe.train_from_texts([made_up_text(0, 20_000), words[:9000]], vocab_size=600)
    expected = bpe.Tokenizer(tokenizer.model).encode_batch(texts)
    for number, (text, ids) in enumerate(zip(texts, expected, strict=True)):
        assert tokenizer.encode(text, specials=number % 7 == 0) == ids.tolist()
        if number % 1000 == 0:
            gc.collect()


added_tokens = st.lists(
    st.builds(
        AddedToken,
        st.sampled_from(["<s>", "  ", "]", "a-", "é", "▁x", "\\^"]),
        st.just(0),
        normalized=st.booleans(),
    ),
    max_size=3,
)
metaspaces = st.builds(
    Metaspace,
    st.sampled_from(["always", "first", "never"]),
    st.sampled_from(["sentencepiece", "prepend", "metaspace"]),
    collapses_spaces=st.booleans(),
)
conventions = st.builds(
    Conventions,
    normalizers=st.lists(st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"]), max_size=2).map(tuple),
    presplits=st.sampled_from([(), (EACH_DIGIT,)]),
    add_prefix_space=st.booleans(),
    metaspace=st.none() | metaspaces,
)
parts = ["<s>", " ", "]", "a", "-", "é", "e\u0301", "\u0323", "\u1df6", "ﬁ", "▁", "x", "\\^", "1"]
documents = st.lists(st.sampled_from([*map(str.encode, parts), b"\xff"]), max_size=4).map(b"".join)


@settings(max_examples=600)
@given(added_tokens, conventions, st.lists(documents, min_size=8, max_size=8))
def test_a_quick_look_gives_what_preparing_does_or_nothing(tokens, conventions, documents):
    pipeline = Pipeline(SPLITS["gpt2"], tokens, conventions)
    for data in documents:
        if (quick := pipeline.prepare_quickly(data)) is not None:
            chunk = pipeline.prepare(Batch.whole(data))
            assert chunk.text.segments() == [quick] and not len(chunk.literals.ids)
            assert chunk.scanner is pipeline.scanner


def test_an_ordinary_sentence_needs_only_the_quick_look():
    like_llama = Conventions(normalizers=("NFC",), metaspace=Metaspace())
    pipeline = Pipeline(SPLITS["gpt2"], [AddedToken("<s>", 0)], like_llama)
    assert pipeline.prepare_quickly("1 < 2, déjà".encode()) == " 1 < 2, déjà".encode()
