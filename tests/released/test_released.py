"""What release 0.1.0 saved, from model-written text. Never write these files again."""

import json
from pathlib import Path

import pytest

import bpe_studio as bpe

RELEASE = Path(__file__).with_name("0.1.0")
EXPECTED = json.loads((RELEASE / "expected.json").read_bytes())
TEXTS = EXPECTED["texts"]
each_model = pytest.mark.parametrize("name", EXPECTED["models"])


def observed(tokenizer):
    with_specials = [tokenizer.encode(text, specials=True) for text in TEXTS]
    return {
        "size": len(tokenizer),
        "special_tokens": tokenizer.special_tokens,
        "merges": len(tokenizer.merges),
        "merge_counts": tokenizer.merge_counts,
        "stop_reason": tokenizer.stop_reason,
        "ids": [tokenizer.encode(text) for text in TEXTS],
        "ids_with_specials": with_specials,
        "decoded": [tokenizer.decode(ids, specials=True) for ids in with_specials],
    }


@each_model
def test_a_folder_opens_whole_and_survives_another_save(name, tmp_path):
    folder = RELEASE / "models" / name
    opened = bpe.load(folder)
    assert observed(opened) == EXPECTED["models"][name]
    opened.save(tmp_path, words=True)
    assert observed(bpe.load(tmp_path)) == EXPECTED["models"][name]
    for file in ("vocab.json", "merges.json", "special_tokens.json", "training.json"):
        if (folder / file).exists():
            assert (tmp_path / file).read_bytes() == (folder / file).read_bytes()


@pytest.mark.parametrize("name", ["opened", "extended", "truncated"])
def test_an_opened_tokenizer_keeps_its_settings_for_transformers(name, tmp_path):
    from transformers import AutoTokenizer

    bpe.load(RELEASE / "models" / name).save(tmp_path)
    theirs = AutoTokenizer.from_pretrained(tmp_path)
    expected = EXPECTED["models"][name]["ids_with_specials"]
    assert [theirs.encode(text) for text in TEXTS] == [[0, *ids] for ids in expected]
    assert (theirs.eos_token, theirs.mask_token, theirs.model_max_length) == ("</s>", "<mask>", 512)
    assert theirs.apply_chat_template([{"content": "hi"}], tokenize=False) == "hi</s>"


@pytest.mark.parametrize(
    "recipe", ["byte-level", "end-of-word", "characters", "classroom", "longest-match"]
)
def test_training_still_gives_what_the_release_did(recipe):
    trained = bpe.train(RELEASE / "first.txt", recipe=recipe, merges=60)
    assert observed(trained) == EXPECTED["models"][recipe]
    assert trained.vocab == bpe.load(RELEASE / "models" / recipe).vocab


@pytest.mark.parametrize(("name", "expected"), EXPECTED["counts"].items())
def test_a_count_file_trains_the_same_model_as_it_did_and_as_its_text(name, expected):
    from_counts = bpe.train(RELEASE / "counts" / f"{name}.parquet", merges=40)
    texts = [RELEASE / "first.txt", RELEASE / "second.txt"]
    for tokenizer in (from_counts, bpe.train(texts, merges=40, **expected["options"])):
        assert tokenizer.special_tokens == expected["special_tokens"]
        assert list(map(list, tokenizer.merges)) == expected["merges"]
        assert tokenizer.merge_counts == expected["merge_counts"]
        assert tokenizer.model.history.text_bytes == expected["text_bytes"]
        assert [tokenizer.encode(text) for text in TEXTS] == expected["ids"]
