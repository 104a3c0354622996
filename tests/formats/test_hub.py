"""Published tokenizers from the real Hub."""

from functools import cache
from pathlib import Path

import huggingface_hub
import pytest
from huggingface_hub import errors

import bpe_studio as bpe
from tests.formats.support import (
    CORPUS,
    HUGGING_FACE_PEERS,
    assert_same_model,
    auto_tokenizer,
    in_tokenizers,
    mixed_texts,
    our_ids,
    run_snippet,
    unavailable,
)

GPT2, ROBERTA = "openai-community/gpt2", "FacebookAI/roberta-base"
SMOL, WHISPER = "HuggingFaceTB/SmolLM2-135M-Instruct", "openai/whisper-tiny"
PUBLISHED = [GPT2, ROBERTA, SMOL, "EleutherAI/pythia-70m", "answerdotai/ModernBERT-base"]


@cache
def owners_file(name):
    try:
        return Path(huggingface_hub.hf_hub_download(name, "tokenizer.json"))
    except errors.LocalEntryNotFoundError as error:
        unavailable(f"the Hub cannot be reached: {error}")


@cache
def published(name):
    owners_file(name)
    return bpe.load(f"hf:{name}")


def texts_for(tokenizer):
    return mixed_texts(400, [token.text for token in tokenizer.model.added_tokens])


@pytest.mark.parametrize("name", PUBLISHED)
def test_ids_equal_the_owners_also_after_saving(name, tmp_path):
    tokenizer = published(name)
    texts = texts_for(tokenizer)
    ids, decoded = in_tokenizers(owners_file(name), texts)
    assert our_ids(tokenizer, texts) == ids
    assert [tokenizer.decode(row, specials=True) for row in ids] == decoded
    assert tokenizer.save(tmp_path) is None
    assert_same_model(bpe.load(tmp_path), tokenizer)
    assert in_tokenizers(tmp_path / "tokenizer.json", texts)[0] == ids


@pytest.mark.parametrize("name", [ROBERTA, "EleutherAI/pythia-70m"])
def test_truncated_then_extended_it_exports_with_our_ids(name, tmp_path):
    tokenizer = bpe.train_from_texts([CORPUS * 2], base=published(name).truncated(3000), merges=50)
    assert tokenizer.save(tmp_path) is None
    assert_same_model(bpe.load(tmp_path), tokenizer)
    texts = texts_for(tokenizer)
    for peer in HUGGING_FACE_PEERS:
        assert peer(tmp_path / "tokenizer.json", texts)[0] == our_ids(tokenizer, texts)


def test_the_chat_template_and_post_processor_are_kept(tmp_path):
    published(SMOL).truncated(1000).save(tmp_path / "smol")
    chat = [{"role": "user", "content": "Hi"}]
    prompt = auto_tokenizer(tmp_path / "smol").apply_chat_template(chat, tokenize=False)
    assert prompt.endswith("<|im_start|>user\nHi<|im_end|>\n")
    published(ROBERTA).truncated(1000).export(tmp_path / "roberta", format="huggingface")
    assert auto_tokenizer(tmp_path / "roberta").encode("") == [0, 2]


@pytest.mark.parametrize(
    ("name", "roles"),
    [
        (GPT2, dict.fromkeys(["bos", "eos", "unk"], "<|endoftext|>")),
        (ROBERTA, {"cls": "<s>", "sep": "</s>", "pad": "<pad>", "mask": "<mask>"}),
    ],
)
def test_roles_that_the_owners_class_implied_are_written_out(name, roles, tmp_path):
    assert name != GPT2 or not published(name).guessed_roles
    published(name).truncated(1000).save(tmp_path)
    peer = auto_tokenizer(tmp_path)
    assert {role: getattr(peer, f"{role}_token") for role in roles} == roles


def test_gpt2_goes_to_tiktoken_and_back(tmp_path):
    published(GPT2).export(tmp_path, format="tiktoken")
    peer, texts = run_snippet("tiktoken", tmp_path)["tokenizer"], texts_for(published(GPT2))
    ids = [peer.encode(text, allowed_special="all") for text in texts]
    assert ids == our_ids(published(GPT2), texts)
    assert bpe.load(tmp_path).merges == published(GPT2).merges


def test_whisper_opens_though_one_of_its_tokens_is_empty(tmp_path):
    tokenizer = published(WHISPER)
    texts = mixed_texts(4000, ["<|endoftext|>", "<|en|>", "<|0.02|>"])
    ids = in_tokenizers(owners_file(WHISPER), texts)[0]
    assert our_ids(tokenizer, texts) == ids
    assert tokenizer.save(tmp_path) is None
    assert in_tokenizers(tmp_path / "tokenizer.json", texts)[0] == ids
