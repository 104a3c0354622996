"""Recipes as parts, and the one renumbering that truncating is built on."""

import pickle
from dataclasses import asdict, replace

import numpy as np
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

import bpe_studio as bpe
from bpe_studio.model import REMOVED, Model
from bpe_studio.recipes import BYTE_LEVEL, CHARACTERS, RECIPES
from bpe_studio.recipes.layouts import Layout, TokenKind
from bpe_studio.recipes.naming import Naming, TextNames
from tests.references import made_up_text
from tests.released.test_released import RELEASE, TEXTS
from tests.strategies import repetitive_text


class HexNames(Naming):
    def name(self, token):
        return token.hex()

    def token(self, name):
        return bytes.fromhex(name)


MADE_UP = [
    replace(
        BYTE_LEVEL,
        name="hex",
        naming=HexNames(),
        layout=Layout(("<end>",), last=(TokenKind.LITERAL,)),
    ),
    replace(CHARACTERS, name="pilcrow", naming=TextNames(marker="¶"), ties="last-name"),
]


@pytest.mark.parametrize("recipe", MADE_UP, ids=lambda recipe: recipe.name)
def test_a_new_recipe_trains_saves_opens_and_exports(recipe, monkeypatch, tmp_path):
    monkeypatch.setitem(RECIPES, recipe.name, recipe)
    text = made_up_text(0, 5000) + " low¶ ¶" * 9
    trained = bpe.train_from_texts([text], recipe=recipe.name, merges=80)
    assert len(trained.merges) == 80
    assert recipe.naming.name(b"e") in trained.vocab
    trained.save(tmp_path / "saved")
    opened = bpe.load(tmp_path / "saved")
    assert (opened.vocab, opened.encode(text)) == (trained.vocab, trained.encode(text))
    opened.export(tmp_path / "exported", format="huggingface")
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "exported" / "tokenizer.json"))
    assert theirs.encode(text).ids == trained.encode(text)
    smaller = bpe.train_from_texts([text], recipe=recipe.name, merges=30)
    assert opened.truncated(len(smaller)).vocab == smaller.vocab


@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
@given(text=repetitive_text)
def test_names_lead_back_to_their_tokens(recipe, text):
    specials = ["ab", "ab ", "ab</w>", "97 98"] if recipe.layout.takes_specials else None
    options = {"recipe": recipe.name, "special_tokens": specials, "min_count": 1}
    model = bpe.train_from_texts([text, "a b ab"], **options).model
    names = [name if token else None for name, token in zip(model.names, model.tokens, strict=True)]
    assert recipe.naming.tokens(names, model.special_tokens) == (model.tokens, model.shadowed)


@pytest.mark.parametrize("name", ["end-of-word", "classroom", "longest-match", "opened", "pattern"])
def test_renumbering_moves_every_id_alike(name):
    old = bpe.load(RELEASE / "models" / name)
    new_ids = np.random.default_rng(0).permutation(len(old.model.tokens) + 5)[5:]
    new = bpe.Tokenizer(old.model.renumbered(new_ids))
    assert new.vocab == {token: new_ids[id_] for token, id_ in old.vocab.items()}
    assert (len(new), new.merges) == (len(old), old.merges)
    for text in TEXTS:
        ids = old.encode(text, specials=True)
        assert new.encode(text, specials=True) == new_ids[ids].tolist()
        assert new.decode(new_ids[ids], specials=True) == old.decode(ids, specials=True)


def test_renumbering_reaches_the_post_processor_and_padding(tmp_path):
    theirs = tokenizers.Tokenizer.from_file(str(RELEASE / "models" / "opened" / "tokenizer.json"))
    theirs.enable_padding(pad_id=1, pad_token="</s>", length=3)
    theirs.save(str(tmp_path / "padded.json"))
    model = bpe.load(tmp_path / "padded.json").model
    backwards = bpe.Tokenizer(model.in_order(np.arange(len(model.tokens))[::-1]))
    backwards.export(tmp_path / "new", format="huggingface")
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "new" / "tokenizer.json"))
    vocab = backwards.vocab
    assert theirs.encode("the").ids == [vocab["<s>"], vocab["Ġthe"], vocab["</s>"]]


def test_removing_a_token_takes_its_merge_and_its_count():
    old = bpe.train_from_counts({"ab": 9, "cd": 8, "ef": 7}, special_tokens=[])
    new_ids = np.arange(len(old))
    new_ids[old.vocab["cd"]] = REMOVED
    gapped = bpe.Tokenizer(old.model.renumbered(new_ids))
    assert (gapped.merges, gapped.merge_counts) == ([("a", "b"), ("e", "f")], [9, 7])
    assert (gapped.encode("ef"), gapped.renumbered().encode("ef")) == ([258], [257])


@pytest.mark.parametrize("recipe", RECIPES)
@given(protocol=st.sampled_from([2, 4, 5]))
def test_using_a_tokenizer_does_not_change_its_pickle(recipe, protocol):
    tokenizer = bpe.train_from_texts(["the kettle, the other kettle"], recipe=recipe, merges=5)
    before = pickle.dumps(tokenizer, protocol)
    tokenizer.decode(tokenizer.encode("the kettle"))
    assert tokenizer.tokenize("the") and tokenizer.vocab and tokenizer.truncated(len(tokenizer) - 1)
    assert pickle.dumps(tokenizer, protocol) == before


def with_late_special(model):
    """As GPT-2 is published: with stored names, and a special token after the learned ones."""
    specials = {**model.special_tokens, "<late>": len(model.tokens)}
    model = replace(model, tokens=(*model.tokens, None), special_tokens=specials, history=None)
    return replace(model, stored_names=model.names)


@pytest.mark.parametrize("change", [replace, with_late_special])
@pytest.mark.parametrize("recipe", RECIPES)
@given(text=repetitive_text, share=st.floats(0, 1))
def test_truncating_by_slices_equals_renumbering(monkeypatch, recipe, change, text, share):
    model = change(bpe.train_from_texts([text, "low lower"], recipe=recipe, min_count=1).model)
    size = model.minimum_size + int(share * (model.size - model.minimum_size))
    with monkeypatch.context() as patch:
        patch.setattr(Model, "_without_last_run", lambda self, removed: None)
        expected = model.truncated(size)
    cut = model.truncated(size)
    np.testing.assert_equal(asdict(cut), asdict(expected))
    assert (cut.size, cut.byte_lengths.tolist()) == (size, expected.byte_lengths.tolist())
