import pytest

import bpe_studio as bpe
from bpe_studio.splitting.splits import SPLITS
from tests.formats.support import (
    BPE_RECIPES,
    CORPUS,
    HUGGING_FACE_PEERS,
    added,
    assert_same_model,
    auto_tokenizer,
    contents,
    in_tokenizers,
    in_transformers,
    mixed_texts,
    our_ids,
    read_json,
    tokenizer_json,
    trained,
)

each_peer = pytest.mark.parametrize("peer", HUGGING_FACE_PEERS)


def assert_peer_agrees(peer, tokenizer, folder, extra=()):
    texts = mixed_texts(150, [*tokenizer.special_tokens, *extra])
    ids, decoded = peer(folder / "tokenizer.json", texts)
    assert ids == our_ids(tokenizer, texts)
    if tokenizer.model.recipe.spacing.marker:
        decoded = [text.rstrip(" ") for text in decoded]
    assert decoded == [tokenizer.decode(row, specials=True) for row in ids]


@each_peer
@pytest.mark.parametrize("recipe", BPE_RECIPES)
def test_every_recipe_gives_our_ids_and_text(recipe, peer, tmp_path):
    trained(recipe).export(tmp_path, format="huggingface")
    assert set(contents(tmp_path)) == {"tokenizer.json", "tokenizer_config.json"}
    assert_peer_agrees(peer, trained(recipe), tmp_path)


@each_peer
@pytest.mark.parametrize("split", SPLITS)
def test_a_saved_folder_of_every_split_gives_our_ids(split, peer, tmp_path):
    assert trained(split=split).save(tmp_path) is None
    assert_peer_agrees(peer, trained(split=split), tmp_path)


@each_peer
@pytest.mark.parametrize("form", ["NFC", "NFKC"])
@pytest.mark.parametrize("recipe", BPE_RECIPES)
def test_a_normalizer_is_saved_opened_and_exported(recipe, form, peer, tmp_path):
    tokenizer = trained(recipe, normalizer=form).configured(added_tokens=["мой"])
    assert tokenizer.encode("cafe\u0301") == tokenizer.encode("café")
    assert tokenizer.save(tmp_path) is None
    assert_same_model(bpe.load(tmp_path), tokenizer)
    assert_peer_agrees(peer, tokenizer, tmp_path, ["мои\u0306", "\u0301", "¨", "\u212a"])


@pytest.mark.parametrize("split", SPLITS)
def test_an_export_opens_again_on_the_named_split(split, tmp_path):
    trained(split=split).export(tmp_path, format="huggingface")
    opened = bpe.load(tmp_path)
    assert opened.model.split == SPLITS[split]
    assert (opened.vocab, opened.merges) == (
        trained(split=split).vocab,
        trained(split=split).merges,
    )


def test_transformers_knows_the_end_and_padding_tokens(tmp_path):
    trained().save(tmp_path)
    peer = auto_tokenizer(tmp_path)
    assert (peer.eos_token_id, peer.pad_token_id, len(peer)) == (0, 1, len(trained()))
    assert set(peer(["a", "a b"], padding=True)) == {"input_ids", "attention_mask"}


@each_peer
@pytest.mark.parametrize(("recipe", "special"), [("characters", "<unk>"), ("classroom", "ferry")])
def test_a_learned_token_may_spell_a_special(recipe, special, peer, tmp_path):
    text = f"{special} {special}x {special}y {special}z {CORPUS}" * 3
    tokenizer = bpe.train_from_texts([text], recipe=recipe, special_tokens=[special], merges=99)
    assert f"{special} " in tokenizer.vocab
    assert tokenizer.save(tmp_path) is None
    assert_peer_agrees(peer, tokenizer, tmp_path, [special[:3], special.upper()])


def test_end_of_word_that_learned_a_special_is_saved_without_hugging_face_files(tmp_path):
    tokenizer = bpe.train_from_texts(["<unk>a <unk>b <unk>c"], recipe="end-of-word")
    assert "'<unk>' is spelled like a learned token" in tokenizer.save(tmp_path / "saved")
    assert not {"tokenizer.json", "tokenizer_config.json"} & set(contents(tmp_path / "saved"))
    assert_same_model(bpe.load(tmp_path / "saved"), tokenizer)
    with pytest.raises(bpe.BpeError, match=r"<unk>.*save the model folder"):
        tokenizer.export(tmp_path / "exported", format="huggingface")


def test_byte_level_with_a_special_named_like_a_learned_token_is_refused(tmp_path):
    tokenizer = bpe.train_from_texts([" a a a"], special_tokens=["Ġa"])
    with pytest.raises(bpe.BpeError, match=r"'Ġa'.*export to tiktoken"):
        tokenizer.export(tmp_path, format="huggingface")


@pytest.mark.parametrize("peer", [in_tokenizers, in_transformers])
@pytest.mark.parametrize("recipe", ["byte-level", "end-of-word"])
def test_an_accented_special_decodes_intact(recipe, peer, tmp_path):
    tokenizer = trained(recipe, special_tokens=("señor", "<t>", "<t>x"))
    tokenizer.save(tmp_path)
    assert_peer_agrees(peer, tokenizer, tmp_path)


def test_an_export_with_an_accented_special_opens_again(tmp_path):
    trained(special_tokens=("señor",)).export(tmp_path, format="huggingface")
    assert bpe.load(tmp_path).decode([0], specials=True) == "señor"


@each_peer
def test_gaps_in_end_of_word_ids_are_kept(peer, tmp_path):
    specials = {"<unk>": 0, "<pad>": 1, "<s>": 2, "</s>": 30, "</w>": 7, "<mask>": 100}
    tokenizer = bpe.train_from_texts([CORPUS], recipe="end-of-word", special_tokens=specials)
    tokenizer.save(tmp_path)
    assert_peer_agrees(peer, tokenizer, tmp_path)


def test_an_added_token_outside_the_vocabulary_stays_out_of_whole_piece_lookup(tmp_path):
    tokens = [added("Ġab", 256), added("ok", 257, single_word=True)]
    source = tokenizer_json(tmp_path / "t.json", added_tokens=tokens, model={"ignore_merges": True})
    texts = ["Ġab ab", "_ok ok"]
    bpe.load(source).save(tmp_path / "saved")
    expected = in_tokenizers(source, texts)[0]
    assert in_tokenizers(tmp_path / "saved/tokenizer.json", texts)[0] == expected
    assert our_ids(bpe.load(tmp_path / "saved"), texts) == expected


def test_a_merge_listed_twice_keeps_its_first_place(tmp_path):
    bpe.train_from_counts({"ab": 3, "bc": 2}).save(tmp_path / "saved")
    (tmp_path / "saved/training.json").unlink()
    (tmp_path / "saved/merges.json").write_text('["a b", "b c", "a b"]')
    tokenizer = bpe.load(tmp_path / "saved")
    assert tokenizer.tokenize("abc") == ["ab", "c"]
    tokenizer.export(tmp_path / "out", format="huggingface")
    assert read_json(tmp_path / "out/tokenizer.json")["model"]["merges"] == [["a", "b"], ["b", "c"]]
