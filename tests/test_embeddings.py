import numpy as np
import pytest

import bpe_studio as bpe
from bpe_studio.embeddings import embeddings_note
from tests.references import made_up_text

RUSSIAN = "чайник поёт, чайник кипит. " * 20


@pytest.fixture(scope="module")
def old():
    return bpe.train_from_texts([made_up_text(1, 20_000)], merges=200)


@pytest.fixture(scope="module")
def extended(old):
    return bpe.train_from_texts([RUSSIAN], base=old, merges=30)


@pytest.fixture(scope="module")
def new(extended):
    more = extended.configured(special_tokens=["<think>"], added_tokens=["a kettle"])
    return more.pruned(bpe.Source(text=RUSSIAN + made_up_text(2, 300)), vocab_size=350)


def test_old_ids_spell_each_new_token(old, new):
    found, known = bpe.id_map(old, new), old.vocab
    assert len(found) == len(new) and found[new.vocab["<think>"]] == []
    for name, id_ in new.vocab.items():
        if name in known:
            assert found[id_] == [known[name]]
        elif name != "<think>":
            assert found[id_] == old.encode_bytes(new.decode_bytes([id_])) and len(found[id_]) > 1


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("shape", [(), (8,)])
def test_rows_are_kept_exactly_or_averaged(old, new, dtype, shape):
    matrix = np.random.default_rng(0).normal(size=(len(old) + 5, *shape)).astype(dtype)
    matrix[len(old) :] = np.nan
    adapted = bpe.adapt_embeddings(matrix, old, new)
    assert (adapted.shape, adapted.dtype) == ((len(new), *shape), dtype)
    for row, ids in zip(adapted, bpe.id_map(old, new), strict=True):
        expected = matrix[ids or slice(len(old))].astype(np.float64).mean(axis=0).astype(dtype)
        assert row.tobytes() == expected.tobytes()


def test_a_marker_or_an_unknown_character_does_not_spoil_the_spelling():
    old = bpe.train_from_texts(["low low"], recipe="characters", merges=0)
    new = bpe.train_from_texts(["low low wo wo é"], recipe="characters", merges=9)
    names = [*old.vocab]
    found = dict(zip(new.vocab, bpe.id_map(old, new), strict=True))
    assert [found.pop(name) for name in list(found) if "é" in name] == [[], []]
    assert all("".join(names[id_] for id_ in ids) == name for name, ids in found.items())


def test_gaps_in_the_ids_have_rows_too():
    old = bpe.train_from_texts(["tea tea"], special_tokens={"<a>": 0, "<b>": 500})
    closed = old.renumbered()
    assert bpe.id_map(old, closed) == [[id_] for id_ in old.vocab.values()]
    assert len(bpe.adapt_embeddings(np.ones((len(closed), 2)), closed, old)) == 759


def test_bad_input(old, new):
    with pytest.raises(
        bpe.BpeError, match="has 400 rows, and the old tokenizer's IDs go up to 457"
    ):
        bpe.adapt_embeddings(np.ones((400, 2)), old, new)
    with pytest.raises(bpe.BpeError, match="floating-point"):
        bpe.adapt_embeddings(np.ones((len(old), 2), int), old, new)
    with pytest.raises(bpe.BpeError, match="must be tokenizers"):
        bpe.id_map("old", new)


def test_a_saved_model_remembers_that_embeddings_need_adapting(old, extended, new, tmp_path):
    def note(tokenizer):
        tokenizer.save(tmp_path, overwrite=True)
        return embeddings_note(bpe.load(tmp_path).model)

    assert note(old) is note(old.truncated(300)) is None
    assert "need rows for the new tokens" in note(extended)
    assert "IDs have moved" in note(new)
