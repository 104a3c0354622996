"""Where a model may be saved, alone and beside other processes."""

import multiprocessing
import os
import pickle
import random
import time

import pytest

import bpe_studio as bpe
from bpe_studio.formats import WouldReplace, check_output_folder
from tests.formats.support import (
    contents,
    in_transformers,
    mixed_texts,
    our_ids,
    read_json,
    trained,
    write_json,
)


@pytest.mark.parametrize("opened_as", ["model", "model/vocab.json", "link", "model/../model"])
def test_an_export_never_replaces_its_own_source(opened_as, monkeypatch, tmp_path):
    trained("characters").save(tmp_path / "model")
    (tmp_path / "link").symlink_to(tmp_path / "model")
    before = contents(tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    opened = bpe.load(opened_as)
    monkeypatch.chdir(tmp_path / "model")
    for tokenizer in (opened, opened.truncated(len(opened) - 1)):
        with pytest.raises(bpe.BpeError, match="the model that is being exported"):
            tokenizer.export(".", format="huggingface", overwrite=True)
    assert contents(tmp_path / "model") == before
    opened.save(".", overwrite=True)
    assert contents(tmp_path / "model") == before
    assert str(tmp_path).encode() not in pickle.dumps(opened)


def test_an_export_may_go_beside_a_source_that_it_does_not_replace(tmp_path):
    trained().export(tmp_path, format="huggingface")
    (tmp_path / "tokenizer_config.json").unlink()
    source = (tmp_path / "tokenizer.json").rename(tmp_path / "mine.json")
    bpe.load(source).export(tmp_path, format="tiktoken")
    assert set(contents(tmp_path)) == {"mine.json", "tokenizer.tiktoken", "tiktoken.json"}


@pytest.mark.parametrize("name", ["model.json", "added_tokens.json", "chat_template.jinja"])
def test_what_saving_would_refuse_is_refused_beforehand(name, tmp_path):
    write_json(tmp_path / name, {"layers": 12})
    for attempt in (check_output_folder, trained().save):
        with pytest.raises(bpe.BpeError, match=f"{name} there is not part of a model"):
            attempt(tmp_path, overwrite=True)
    assert list(contents(tmp_path)) == [name]


def test_the_early_check_leaves_nothing_and_tells_when_consent_is_lacking(tmp_path):
    check_output_folder(tmp_path / "new/model", overwrite=False)
    assert not list(tmp_path.iterdir())
    trained().save(tmp_path)
    with pytest.raises(WouldReplace):
        check_output_folder(tmp_path, overwrite=False)
    with pytest.raises(bpe.BpeError, match="is a file"):
        check_output_folder(tmp_path / "model.json/below", overwrite=True)


@pytest.mark.parametrize(("model_type", "split"), [("qwen2", "qwen2"), ("qwen3_5", "qwen3.5")])
def test_beside_qwens_config_only_qwens_split_and_normalizer_are_written(
    model_type, split, tmp_path
):
    folder = tmp_path / "checkpoint"
    folder.mkdir()
    write_json(folder / "config.json", {"model_type": model_type})
    for tokenizer in (trained(split="gpt2"), trained(split=split)):
        with pytest.raises(bpe.BpeError, match=f"{model_type} model.*folder of its own"):
            tokenizer.export(folder, format="huggingface")
        with pytest.raises(bpe.BpeError, match="other IDs"):
            tokenizer.save(folder)
    trained(split=split).export(tmp_path / "plain", format="huggingface")
    document = read_json(tmp_path / "plain/tokenizer.json") | {"normalizer": {"type": "NFC"}}
    alike = bpe.load(write_json(tmp_path / "nfc.json", document))
    alike.save(folder)
    texts = mixed_texts(100)
    assert in_transformers(folder / "tokenizer.json", texts)[0] == our_ids(alike, texts)


def test_beside_other_configs_transformers_keeps_our_split(tmp_path):
    texts = mixed_texts(30)
    for model_type in ("llama", "gpt2", "qwen3", "phi3"):
        write_json(tmp_path / "config.json", {"model_type": model_type})
        trained().save(tmp_path, overwrite=True)
        assert in_transformers(tmp_path / "tokenizer.json", texts)[0] == our_ids(trained(), texts)


def save_each_round(tokenizer, folder, rounds, barrier):
    chance = random.Random(len(tokenizer))
    for _ in range(rounds):
        barrier.wait()
        time.sleep(chance.random() / 100)
        tokenizer.save(folder, overwrite=True)
        barrier.wait()


def test_two_savers_leave_one_whole_model_and_a_reader_sees_only_whole_ones(tmp_path):
    rounds = int(os.environ.get("SAVING_ROUNDS", "40"))
    models = [trained(merges=9), trained("longest-match")]
    for number, tokenizer in enumerate([*models, models[0]]):
        tokenizer.save(tmp_path / str(number))
    whole, folder = [contents(tmp_path / name) for name in "01"], tmp_path / "2"
    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(3, timeout=60)
    savers = [
        context.Process(target=save_each_round, args=(each, folder, rounds, barrier), daemon=True)
        for each in models
    ]
    for saver in savers:
        saver.start()
    for _ in range(rounds):
        barrier.wait()
        while barrier.n_waiting < 2 and all(saver.is_alive() for saver in savers):
            opened = bpe.load(folder)
            assert (opened.vocab, opened.stop_reason) in [(m.vocab, m.stop_reason) for m in models]
        barrier.wait()
        assert contents(folder) in whole
    for saver in savers:
        saver.join()


def test_a_model_opens_without_writing_even_if_it_changes_meanwhile(monkeypatch, tmp_path):
    from bpe_studio.formats import storage
    from bpe_studio.formats.folder.core import read_core

    def change_once(*arguments):
        monkeypatch.undo()
        trained(merges=9).save(tmp_path, overwrite=True)
        monkeypatch.setattr(storage, "locked", read_only)
        return read_core(*arguments)

    def read_only(path):
        raise PermissionError(13, "Read-only file system")

    trained().save(tmp_path)
    monkeypatch.setattr("bpe_studio.formats.folder.contents.read_core", change_once)
    assert bpe.load(tmp_path).vocab == trained(merges=9).vocab


def test_a_second_model_is_never_deleted_nor_left_to_hide_the_new_one(tmp_path):
    trained().export(tmp_path / "ranks", format="tiktoken")
    trained().save(folder := tmp_path / "both")
    others = contents(tmp_path / "ranks") | {"merges.txt": b"mine"}
    for name, content in others.items():
        (folder / name).write_bytes(content)
    with pytest.raises(bpe.BpeError, match=r"tokenizer\.tiktoken there is a second model"):
        trained(merges=9).export(folder, format="gguf", overwrite=True)
    trained(merges=9).save(folder, overwrite=True)
    assert others.items() <= contents(folder).items()
    assert bpe.load(folder).vocab == trained(merges=9).vocab
