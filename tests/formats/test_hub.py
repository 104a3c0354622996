"""Published tokenizers from the real Hub; its failures by mocks."""

from functools import cache
from pathlib import Path
from unittest.mock import Mock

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
    trained,
)

GPT2, ROBERTA = "openai-community/gpt2", "FacebookAI/roberta-base"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PUBLISHED = [GPT2, ROBERTA, SMOL, "EleutherAI/pythia-70m", "answerdotai/ModernBERT-base"]


@cache
def owners_file(name):
    try:
        return Path(huggingface_hub.hf_hub_download(name, "tokenizer.json"))
    except errors.LocalEntryNotFoundError as error:
        pytest.skip(f"the Hub cannot be reached: {error}")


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
    published(name).truncated(1000).save(tmp_path)
    peer = auto_tokenizer(tmp_path)
    assert {role: getattr(peer, f"{role}_token") for role in roles} == roles


def test_gpt2_goes_to_tiktoken_and_back(tmp_path):
    published(GPT2).export(tmp_path, format="tiktoken")
    peer, texts = run_snippet("tiktoken", tmp_path)["tokenizer"], texts_for(published(GPT2))
    ids = [peer.encode(text, allowed_special="all") for text in texts]
    assert ids == our_ids(published(GPT2), texts)
    assert bpe.load(tmp_path).merges == published(GPT2).merges


def test_only_tokenizer_files_are_asked_for(monkeypatch, tmp_path):
    trained(split="gpt2").export(tmp_path, format="gpt2")
    download = Mock(return_value=str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert bpe.load("hf:owner/name").vocab == trained(split="gpt2").vocab
    asked = {name for call in download.call_args_list for name in call.kwargs["allow_patterns"]}
    assert {Path(name).suffix for name in asked} == {".json", ".txt", ".jinja"}
    assert not any("*" in name for name in asked)


def refusal(kind, status):
    return kind("refused", response=Mock(status_code=status, headers={}))


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (errors.LocalEntryNotFoundError("no connection\nand no copy"), "offline"),
        (errors.OfflineModeIsEnabled("HF_HUB_OFFLINE is set"), "offline"),
        (RuntimeError("timed out"), "cannot reach.*timed out"),
        (refusal(errors.GatedRepoError, 403), "accept its terms"),
        (refusal(errors.RepositoryNotFoundError, 404), "no such model"),
        (refusal(errors.HfHubHTTPError, 429), "refused.*429"),
        (errors.HFValidationError("bad"), "hf:owner/name"),
        (OSError(28, "No space left on device", "cache/blob"), "No space left"),
    ],
)
def test_a_failure_is_one_clear_line(error, message, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "snapshot_download", Mock(side_effect=error))
    with pytest.raises(bpe.BpeError, match=f"^hf:a/b: .*{message}.*$"):
        bpe.load("hf:a/b")


def test_a_refused_tokenizer_is_called_by_its_name_on_the_hub(monkeypatch, tmp_path):
    (tmp_path / "tokenizer.json").write_text('{"model": {"type": "WordPiece"}}')
    monkeypatch.setattr(huggingface_hub, "snapshot_download", Mock(return_value=str(tmp_path)))
    with pytest.raises(bpe.BpeError, match=r"^hf:a/b.tokenizer\.json: 'WordPiece'"):
        bpe.load("hf:a/b")


def test_a_repository_without_a_tokenizer_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr(huggingface_hub, "snapshot_download", Mock(return_value=str(tmp_path)))
    with pytest.raises(bpe.BpeError, match=r"hf:a/b: it has neither a tokenizer\.json"):
        bpe.load("hf:a/b")
