"""Short texts reach the kernel by addresses, which must follow the arrays as those are replaced."""

import gc

import numpy as np

import bpe_studio as bpe
from bpe_studio.encoding import workspace
from bpe_studio.kernels.short import SHORT_BYTES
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
