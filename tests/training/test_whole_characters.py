import pytest
from hypothesis import given
from hypothesis import strategies as st

import bpe_studio as bpe
from tests import oracle
from tests.formats.support import in_transformers, our_ids
from tests.references import made_up_text
from tests.training.test_exactness import assert_as_oracle, counted

texts = st.lists(st.text("a  éя猫犬猿🦊🦋", max_size=30), max_size=4).map(
    lambda some: [*some, "ab"]
)
TEXT = made_up_text(0, 30_000)


def broken(tokenizer, first=0):
    learned = (tokenizer.model.tokens[id_] for id_ in tokenizer.model.learned_ids[first:])
    return [token for token in learned if not oracle.keeps_characters(token)]


@pytest.mark.parametrize("recipe", ["byte-level", "end-of-word"])
@given(texts, st.integers(0, 60))
def test_training_equals_the_oracle(recipe, texts, merges):
    rules = {"merges": merges, "ties": "oldest", "min_count": 1, "whole_characters": True}
    tokenizer = bpe.train_from_texts(texts, recipe=recipe, **rules)
    assert_as_oracle(tokenizer, counted(texts, recipe), recipe, **rules)


def test_the_rule_holds_in_both_stages_of_phrases(tmp_path):
    (tmp_path / "text").write_bytes(TEXT.encode())
    options = {"vocab_size": 1500, "phrase_tokens": 400}
    assert broken(bpe.train(tmp_path / "text", **options))
    assert not broken(bpe.train(tmp_path / "text", whole_characters=True, **options))


def test_transformers_gives_our_ids(tmp_path):
    tokenizer = bpe.train_from_texts([TEXT], vocab_size=1500, whole_characters=True)
    tokenizer.save(tmp_path)
    unseen = [made_up_text(1, 3000)]
    assert in_transformers(tmp_path / "tokenizer.json", unseen)[0] == our_ids(tokenizer, unseen)


def test_a_saved_base_passes_the_rule_on(tmp_path):
    bpe.train_from_texts([TEXT], merges=3, whole_characters=True).save(tmp_path)
    extended = bpe.train_from_texts([TEXT], base=tmp_path, merges=300)
    assert extended.merges == bpe.train_from_texts([TEXT], merges=303, whole_characters=True).merges
    assert broken(bpe.train_from_texts([TEXT], base=tmp_path, merges=300, whole_characters=False))


def test_a_base_with_broken_tokens_gains_no_more():
    base = bpe.train_from_texts([TEXT], merges=40)
    extended = bpe.train_from_texts([TEXT], base=base, merges=300, whole_characters=True)
    assert broken(base) and not broken(extended, 40) and len(extended) == len(base) + 300


def test_a_recipe_of_characters_takes_no_such_rule():
    with pytest.raises(bpe.BpeError, match="never cuts a character"):
        bpe.train_from_texts([TEXT], recipe="characters", whole_characters=True)
