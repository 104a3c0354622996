"""Roles, BOS and EOS, templates and new tokens, as transformers 4.57 and 5 see them."""

import pickle

import pytest

import bpe_studio as bpe
from bpe_studio.chat.roles import current_settings
from bpe_studio.chat.settings import ChatSettings
from tests.formats.support import (
    BPE_RECIPES,
    CORPUS,
    HUGGING_FACE_PEERS,
    added,
    assert_same_model,
    contents,
    each_transformers,
    mixed_texts,
    our_ids,
    ranks_file,
    tokenizer_json,
    trained,
)
from tests.formats.test_hub import GPT2, ROBERTA, SMOL, WHISPER, published

CHAT = {
    "bos_token": "<|begin|>",
    "eos_token": "<|stop|>",
    "pad_token": "<|fill|>",
    "add_bos": True,
    "chat_template": "chatml",
    "model_max_length": 512,
    "reserved_tokens": 3,
}
MESSAGES = [{"role": "user", "content": "the ferry"}]
PROMPT = "<|im_start|>user\nthe ferry<|im_end|>\n<|im_start|>assistant\n"
APPLY = "t.apply_chat_template(messages, add_generation_prompt=True, {})"


def assert_ready_for_chat(tokenizer, folder, ask, *, add_eos=False):
    assert tokenizer.save(folder) is None
    assert_same_model(bpe.load(folder), tokenizer)
    bos, eos, pad = (tokenizer.vocab[tokenizer.roles[role]] for role in ("bos", "eos", "pad"))
    short, long = ([bos, *tokenizer.encode(x), *[eos][:add_eos]] for x in ("a", "the old ferry"))
    questions = {
        "[t.bos_token_id, t.eos_token_id, t.pad_token_id]": [bos, eos, pad],
        "t(['a', 'the old ferry'], padding=True)['input_ids']": [
            short + [pad] * (len(long) - len(short)),
            long,
        ],
        "t.decode(t.encode('the old ferry'), skip_special_tokens=True).rstrip()": "the old ferry",
        APPLY.format("tokenize=False"): PROMPT,
        APPLY.format("return_dict=False"): tokenizer.encode(PROMPT, specials=True),
        "[t.model_max_length, len(t)]": [512, max(tokenizer.vocab.values()) + 1],
    }
    assert ask(folder, f"[{', '.join(questions)}]", messages=MESSAGES) == list(questions.values())


@each_transformers
@pytest.mark.parametrize("recipe", BPE_RECIPES)
def test_any_recipe_is_made_ready_for_chat_and_stays_so(recipe, ask, tmp_path):
    tokenizer = trained(recipe).configured(**CHAT)
    assert trained(recipe).vocab.items() < tokenizer.vocab.items()
    assert tokenizer.encode("the ferry") == trained(recipe).encode("the ferry")
    assert_ready_for_chat(tokenizer, tmp_path / "first", ask)
    smaller = bpe.load(tmp_path / "first").truncated(len(tokenizer) - 40)
    extended = bpe.train_from_texts([CORPUS * 2], base=smaller, merges=9)
    renamed = extended.configured(rename={"<|begin|>": "<go>"}, add_eos=True)
    assert renamed.roles["bos"] == "<go>"
    assert_ready_for_chat(renamed, tmp_path / "last", ask, add_eos=True)


@each_transformers
@pytest.mark.parametrize("recipe", BPE_RECIPES)
def test_training_lays_the_tokens_out_within_the_size(recipe, ask, tmp_path):
    options = {"recipe": recipe, "vocab_size": 300, "normalizer": "NFC", **CHAT}
    if recipe == "classroom":
        options["vocab_size"] = 80
    tokenizer = bpe.train_from_texts([CORPUS * 2], **options)
    assert len(tokenizer) == options["vocab_size"]
    assert list(tokenizer.special_tokens)[-4:-2] == ["<|im_end|>", "<|reserved_0|>"]
    assert_ready_for_chat(tokenizer, tmp_path / "whole", ask)
    assert_ready_for_chat(tokenizer.truncated(len(tokenizer) - 9), tmp_path / "smaller", ask)


@each_transformers
@pytest.mark.parametrize("name", [GPT2, SMOL, ROBERTA])
def test_a_published_model_is_made_ready_for_chat(name, ask, tmp_path):
    tokenizer = published(name).truncated(2000).renumbered().configured(**CHAT, add_eos=False)
    assert_ready_for_chat(tokenizer, tmp_path, ask)


@each_transformers
def test_a_published_template_follows_a_renamed_token(ask, tmp_path):
    old = published(SMOL).truncated(2000)
    new = old.configured(rename={"<|im_end|>": "<|eot|>"})
    assert new.roles == old.roles | {"eos": "<|eot|>", "pad": "<|eot|>"}
    old.save(tmp_path / "old")
    new.save(tmp_path / "new")
    question = f"[{APPLY.format('return_dict=False')}, len(t)]"
    answers = [ask(tmp_path / each, question, messages=MESSAGES) for each in ("old", "new")]
    assert answers[0] == answers[1]


@each_transformers
def test_turning_off_eos_keeps_a_prefix_of_several_tokens(ask, tmp_path):
    whisper = published(WHISPER)
    whisper = whisper.truncated(whisper.model.minimum_size).renumbered()
    whisper.configured(add_eos=False).save(tmp_path)
    prefix = [whisper.vocab[name] for name in ("<|startoftranscript|>", "<|notimestamps|>")]
    assert ask(tmp_path, "t.encode('')") == prefix


@pytest.mark.parametrize("peer", HUGGING_FACE_PEERS)
@pytest.mark.parametrize("recipe", BPE_RECIPES)
def test_added_and_renamed_tokens_give_our_ids_elsewhere(recipe, peer, tmp_path):
    base = trained(recipe).configured(reserved_tokens=2)
    tokenizer = base.configured(
        rename={"<|reserved_0|>": "<think>"},
        special_tokens=["<señor>"],
        added_tokens=["ferryman", "two words"],
        reserved_tokens=1,
    )
    new = ["<think>", "<|reserved_1|>", "<señor>", "<|reserved_2|>", "ferryman", "two words"]
    assert list(tokenizer.vocab.items())[-6:] == list(
        zip(new, range(len(base) - 2, 9999), strict=False)
    )
    assert tokenizer.encode("ferryman") == [tokenizer.vocab["ferryman"]]
    assert tokenizer.save(tmp_path) is None
    assert_same_model(bpe.load(tmp_path), tokenizer)
    texts = mixed_texts(100, new)
    assert peer(tmp_path / "tokenizer.json", texts)[0] == our_ids(tokenizer, texts)


@pytest.mark.parametrize("peer", HUGGING_FACE_PEERS)
def test_a_token_that_the_vocabulary_has_keeps_its_id(peer, tmp_path):
    tokenizer = trained().configured(pad_token="!", added_tokens=["er"])
    assert tokenizer.vocab == trained().vocab
    tokenizer.save(tmp_path)
    assert_same_model(bpe.load(tmp_path), tokenizer)
    texts = mixed_texts(100)
    assert peer(tmp_path / "tokenizer.json", texts)[0] == our_ids(tokenizer, texts)


def test_guessed_roles_are_known_as_such_and_can_be_stated_or_removed(tmp_path):
    trained().save(tmp_path)
    opened = bpe.load(tmp_path)
    assert opened.roles == {"eos": "<|endoftext|>", "pad": "<|padding|>"}
    assert opened.guessed_roles == {"eos", "pad"}
    stated = opened.configured(eos_token="<|endoftext|>", pad_token="")
    assert (stated.roles, stated.guessed_roles) == ({"eos": "<|endoftext|>"}, set())
    assert opened.configured(rename={"<|padding|>": "<x>"}).roles["pad"] == "<x>"


@each_transformers
def test_settings_can_be_taken_off_again(ask, tmp_path):
    tokenizer = trained().configured(**CHAT, add_eos=True)
    assert current_settings(tokenizer.model) == ChatSettings(
        **CHAT | {"add_eos": True, "reserved_tokens": None}
    )
    tokenizer.configured(bos_token="", add_eos=False, chat_template="").save(tmp_path)
    assert ask(tmp_path, "[t.encode(''), t.bos_token, t.chat_template]") == [[], None, None]


def test_padding_in_tokenizer_json_follows_the_role(tmp_path):
    from tokenizers import Tokenizer

    padding = {"strategy": {"Fixed": 2}, "direction": "Right", "pad_to_multiple_of": None}
    padding |= {"pad_id": 256, "pad_type_id": 0, "pad_token": "<p>"}
    tokens = [added("<p>", 256, special=True)]
    opened = bpe.load(tokenizer_json(tmp_path / "t.json", added_tokens=tokens, padding=padding))
    opened.configured(pad_token="<q>").configured(rename={"<q>": "<r>"}).save(tmp_path / "out")
    encoded = Tokenizer.from_file(str(tmp_path / "out/tokenizer.json")).encode("a")
    assert (encoded.ids[1], encoded.tokens[1]) == (257, "<r>")


def test_equal_settings_give_equal_folders(tmp_path):
    first = trained().configured(**CHAT)
    second = pickle.loads(pickle.dumps(trained())).configured(model_max_length=512)
    for settings in ({"bos_token": "<|begin|>"}, CHAT):
        second = second.configured(**settings)
    first.save(tmp_path / "first")
    second.save(tmp_path / "second")
    bpe.load(tmp_path / "first").configured().save(tmp_path / "third")
    assert (
        contents(tmp_path / "first")
        == contents(tmp_path / "second")
        == contents(tmp_path / "third")
    )


def test_an_export_opens_with_its_settings(tmp_path):
    tokenizer = trained().configured(**CHAT)
    tokenizer.export(tmp_path, format="huggingface")
    assert current_settings(bpe.load(tmp_path).model) == current_settings(tokenizer.model)


@pytest.mark.parametrize(
    ("recipe", "changes", "message"),
    [
        ("byte-level", {"bos_tokn": "<s>"}, "nearest is 'bos_token'"),
        ("byte-level", {"add_bos": True}, "give bos_token"),
        ("byte-level", {"add_bos": "yes"}, "true or false"),
        ("byte-level", {"model_max_length": 0}, "at least 1"),
        ("byte-level", {"reserved_tokens": 10**12}, "limit is 1,000,000"),
        ("byte-level", {"special_tokens": "<a>"}, "list of names"),
        ("byte-level", {"special_tokens": ["<a>", "<a>"]}, "twice"),
        ("byte-level", {"special_tokens": ["<a>"], "added_tokens": ["<a>"]}, "twice"),
        ("byte-level", {"added_tokens": [""]}, "valid text"),
        ("byte-level", {"eos_token": "\ud800"}, "valid text"),
        ("byte-level", {"added_tokens": ["<|padding|>"]}, "is a special token"),
        ("byte-level", {"special_tokens": ["Ġ"]}, "name of the token"),
        ("byte-level", {"rename": {"<none>": "<a>"}}, "no such token"),
        ("byte-level", {"rename": {"er": "<a>"}}, "merges or the recipe"),
        ("byte-level", {"rename": {"<|padding|>": "er"}}, "which is a token"),
        ("byte-level", {"rename": ["<a>"]}, "map old names"),
        ("byte-level", {"chat_template": "llama3"}, "Jinja text or chatml"),
        ("end-of-word", {"rename": {"</w>": "<a>"}}, "merges or the recipe"),
        ("characters", {"rename": {"<unk>": "<a>"}}, "merges or the recipe"),
        ("characters", {"added_tokens": ["e"]}, "name of the token"),
        ("longest-match", {"eos_token": "<e>"}, "no special tokens"),
        ("longest-match", {"model_max_length": 9}, "no model_max_length"),
    ],
)
def test_a_bad_change_is_refused_by_name(recipe, changes, message):
    with pytest.raises(bpe.BpeError, match=message):
        trained(recipe).configured(**changes)


def test_two_tokens_can_swap_names():
    swap = {"<|endoftext|>": "<|padding|>", "<|padding|>": "<|endoftext|>"}
    swapped = trained().configured(rename=swap)
    assert swapped.special_tokens == {"<|padding|>": 0, "<|endoftext|>": 1}
    assert swapped.roles["eos"] == "<|padding|>"


def test_a_rename_that_would_break_the_template_is_refused():
    with pytest.raises(bpe.BpeError, match="cannot safely be changed"):
        trained().configured(chat_template="chatml").configured(rename={"<|im_end|>": "it's"})


def test_no_token_is_added_where_an_owners_special_tokens_may_be(tmp_path):
    ranks_file(tmp_path / "r.tiktoken", [])
    with pytest.raises(bpe.BpeError, match="state its special_tokens"):
        bpe.load(tmp_path / "r.tiktoken", split="gpt2").configured(chat_template="chatml")
