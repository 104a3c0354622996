"""Whatever transformers reads from a folder survives `load` and `save`, in both its versions."""

import pytest

import bpe_studio as bpe
from tests.formats.support import (
    BPE_RECIPES,
    CORPUS,
    added,
    ask_transformers_4,
    ask_transformers_5,
    assert_same_model,
    auto_tokenizer,
    byte_level,
    contents,
    each_transformers,
    edit_json,
    in_transformers,
    mixed_texts,
    our_ids,
    tokenizer_json,
    trained,
    write_json,
)

CHAT = "t.apply_chat_template([{'content': 'hi'}], tokenize=False, chat_template=name)"


@each_transformers
@pytest.mark.parametrize("recipe", BPE_RECIPES)
def test_a_special_token_and_a_template_added_in_transformers_are_kept(recipe, ask, tmp_path):
    trained(recipe).save(tmp_path)
    edits = (
        "t.add_special_tokens({'sep_token': '<sep>', 'additional_special_tokens': ['<tool>']}), "
        "setattr(t, 'chat_template', '<tool>{{ messages[0].content }}'), t.save_pretrained(folder)"
    )
    ask(tmp_path, f"len([{edits}])")
    texts = mixed_texts(40, ["<sep>", "<tool>"])
    expected = in_transformers(tmp_path / "tokenizer.json", texts)[0]
    opened = bpe.load(tmp_path)
    assert our_ids(opened, texts) == expected
    assert opened.merge_counts == trained(recipe).merge_counts
    opened.save(tmp_path, overwrite=True)
    assert_same_model(bpe.load(tmp_path), opened)
    for reader in (ask_transformers_4, ask_transformers_5):
        assert reader(tmp_path, f"[{CHAT}, t.sep_token]", name=None) == ["<tool>hi", "<sep>"]


def test_an_ordinary_token_and_a_normalizer_added_in_transformers_are_followed(tmp_path):
    from tokenizers import normalizers

    trained().save(tmp_path)
    peer = auto_tokenizer(tmp_path)
    peer.add_tokens(["ferryman"])
    peer.backend_tokenizer.normalizer = normalizers.NFKC()
    peer.save_pretrained(tmp_path)
    texts = mixed_texts(100, ["ferryman"])
    assert our_ids(bpe.load(tmp_path), texts) == [peer.encode(text) for text in texts]


@pytest.mark.parametrize(
    ("recipe", "change", "message"),
    [
        ("byte-level", {"normalizer": {"type": "Lowercase"}}, "Lowercase"),
        ("characters", {"normalizer": None}, "normalizer was changed"),
        ("characters", {"added_tokens": [added("new", 900, normalized=True)]}, "'new'"),
    ],
)
def test_an_edit_that_we_cannot_run_is_refused_by_name(recipe, change, message, tmp_path):
    trained(recipe).save(tmp_path)
    edit_json(tmp_path / "tokenizer.json", lambda document: document.update(change))
    with pytest.raises(bpe.BpeError, match=f"{message}.*without that file"):
        bpe.load(tmp_path)
    (tmp_path / "tokenizer.json").unlink()
    assert_same_model(bpe.load(tmp_path), trained(recipe))


@each_transformers
def test_named_templates_survive_and_go_with_their_model(ask, tmp_path):
    trained().save(tmp_path / "a")
    (tmp_path / "a/additional_chat_templates").mkdir()
    (tmp_path / "a/additional_chat_templates/tool_use.jinja").write_text("tools")
    (tmp_path / "a/chat_template.jinja").write_text("plain")
    bpe.load(tmp_path / "a").save(tmp_path / "b")
    assert [ask(tmp_path / "b", CHAT, name=n) for n in (None, "tool_use")] == ["plain", "tools"]
    trained().save(tmp_path / "a", overwrite=True)
    assert not [name for name in contents(tmp_path / "a") if name.endswith(".jinja")]


@pytest.mark.parametrize(
    "config",
    [
        {"tokenizer_class": "LlamaTokenizerFast", "add_bos_token": True, "unk_token": None},
        {"tokenizer_class": "GPTNeoXTokenizer", "add_eos_token": True, "unk_token": None},
        {"tokenizer_class": "GPT2Tokenizer", "add_prefix_space": True, "unk_token": None},
        {"tokenizer_class": "PreTrainedTokenizerFast", "add_bos_token": True},
        {"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": "[PAD]"},
        {"tokenizer_class": "PreTrainedTokenizerFast", "model_max_length": float("inf")},
        {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "added_tokens_decoder": {"257": {"content": "<e>", "special": True, "lstrip": True}},
        },
    ],
    ids=str,
)
def test_settings_that_change_the_owners_ids_survive(config, tmp_path):
    specials = [added("<b>", 256, special=True), added("<e>", 257, special=True)]
    tokenizer_json(tmp_path / "tokenizer.json", added_tokens=specials, post_processor=byte_level())
    write_json(
        tmp_path / "tokenizer_config.json", {"bos_token": "<b>", "eos_token": "<e>"} | config
    )
    question = "[t.encode('a <e>[PAD]'), t.encode('a', 'b'), t.pad_token_id]"
    expected = ask_transformers_4(tmp_path, question)
    bpe.load(tmp_path).save(tmp_path / "saved")
    assert ask_transformers_4(tmp_path / "saved", question) == expected
    assert ask_transformers_5(tmp_path / "saved", question) == expected


@each_transformers
@pytest.mark.parametrize("format", ["huggingface", "gpt2"])
def test_hugging_faces_files_have_no_holes(format, ask, tmp_path):
    specials = {"<a>": 0, "<b>": 10}
    tokenizer = bpe.train_from_texts([CORPUS], split="gpt2", special_tokens=specials, merges=9)
    tokenizer.export(tmp_path, format=format)
    next_id = max(tokenizer.vocab.values()) + 1
    question = "[len(t), t.add_tokens(['new!']), t.encode('new!'), t.encode('<unused 3>')]"
    assert ask(tmp_path, question) == [next_id, 1, [next_id], tokenizer.encode("<unused 3>")]
    assert bpe.load(tmp_path).vocab == tokenizer.vocab


def test_too_many_holes_to_fill_are_refused(tmp_path):
    tokenizer = bpe.train_from_texts([CORPUS], special_tokens={"<a>": 2_000_000}, merges=1)
    with pytest.raises(bpe.BpeError, match="unless it is renumbered"):
        tokenizer.export(tmp_path, format="huggingface")
    tokenizer.export(tmp_path, format="huggingface", renumbered=True)
    assert list(bpe.load(tmp_path).vocab.values()) == list(range(len(tokenizer)))
