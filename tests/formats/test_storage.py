"""Saving is all or nothing, and touches only the model's own files."""

import errno
import io
import itertools
import os
import shutil
from pathlib import Path

import pytest

import bpe_studio as bpe
from bpe_studio.formats import identify
from tests.formats.support import contents, trained

OTHERS = {"notes.txt": b"mine", "config.json": b"{}", "data/vocab.json": b'{"a": 1}'}
STEPS = ["mkdir", "rmdir", "rename", "replace", "unlink", "fsync"]


def writer(kind, **options):
    """A function that writes one small model as `kind`: a recipe to save, or a format."""

    def write(folder):
        if kind in ("huggingface", "gpt2", "tiktoken", "gct"):
            trained(split="gpt2", **options).export(folder, format=kind, overwrite=True)
        else:
            trained(kind, **options).save(folder, overwrite=True)

    return write


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def opened(folder):
    if not identify(folder):
        return None
    tokenizer = bpe.load(folder)
    return tokenizer.vocab, tokenizer.merges, tokenizer.merge_counts, tokenizer.model.split


def before_each_step(monkeypatch, action):
    """Call `action` before every change to the disk, and once a new file exists but is empty."""

    def announced(step):
        return lambda *args, **options: (action(), step(*args, **options))[1]

    def opening(file, mode="r", *args, **options):
        handle = real_open(file, mode, *args, **options)
        try:
            if "w" in mode:
                action()
        except OSError:
            handle.close()
            raise
        return handle

    real_open = io.open
    monkeypatch.setattr(io, "open", opening)
    for name in STEPS:
        monkeypatch.setattr(os, name, announced(getattr(os, name)))


CHANGES = [
    (None, "byte-level"),
    ("byte-level", "byte-level"),
    ("characters", "longest-match"),
    ("longest-match", "end-of-word"),
    ("byte-level", "tiktoken"),
    ("gpt2", "huggingface"),
    ("huggingface", "gpt2"),
    ("tiktoken", "gct"),
]


@pytest.fixture(params=CHANGES, ids=str)
def change(request, tmp_path):
    """A folder with the old model, how to write the new one, and a folder where that went well."""
    old, new = request.param
    for name in ("folder", "finished"):
        put(tmp_path / name, OTHERS)
    if old:
        writer(old, merges=5)(tmp_path / "folder")
    writer(new, merges=9)(tmp_path / "finished")
    return tmp_path / "folder", writer(new, merges=9), tmp_path / "finished"


def states_while_writing(write, folder, monkeypatch):
    """Copies of the folder as a kill before each step would leave it."""
    states, copying = [], []

    def copy():
        if not copying:
            copying.append(True)
            states.append(shutil.copytree(folder, f"{folder}-{len(states)}"))
            copying.clear()

    with monkeypatch.context() as patch:
        before_each_step(patch, copy)
        write(folder)
    return list(map(Path, states))


def test_a_kill_at_any_step_leaves_the_old_model_or_the_new(change, monkeypatch):
    folder, write, finished = change
    old, new = opened(folder), opened(finished)
    states = states_while_writing(write, folder, monkeypatch)
    assert contents(folder) == contents(finished)
    outcomes = []
    for state in states:
        left = contents(state)
        outcomes.append(opened(state))
        assert contents(state) == left, "loading must work without writing"
        assert OTHERS.items() <= left.items()
        write(state)
        assert contents(state) == contents(finished)
    assert [outcome for outcome, _ in itertools.groupby(outcomes)] == [old, new]


def test_a_kill_while_completing_a_killed_save_loses_nothing(monkeypatch, tmp_path):
    writer("byte-level", merges=5)(tmp_path / "m")
    states = states_while_writing(writer("longest-match", merges=7), tmp_path / "m", monkeypatch)
    committed = next(state for state in states if opened(state) == opened(tmp_path / "m"))
    again = states_while_writing(writer("gpt2", merges=9), committed, monkeypatch)
    outcomes = [outcome for outcome, _ in itertools.groupby(map(opened, again))]
    assert outcomes == [opened(tmp_path / "m"), opened(committed)]


def test_a_disk_that_fills_at_any_step_leaves_the_old_model_or_the_new(change, monkeypatch):
    original, write, finished = change
    for room in itertools.count():
        folder, steps = shutil.copytree(original, Path(f"{original}-{room}")), itertools.count()

        def fail(steps=steps, room=room):
            if next(steps) == room:
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            before_each_step(patch, fail)
            try:
                write(folder)
            except bpe.BpeError as error:
                message = str(error)
            else:
                if next(steps) <= room:
                    break
                continue  # The step was to make a folder that is there already.
        assert "No space left" in message
        if "the new model opens" in message:
            assert opened(folder) == opened(finished)
            assert OTHERS.items() <= contents(folder).items()
        else:
            assert contents(folder) == contents(original)
    assert room > 5


def test_a_failed_save_leaves_no_new_folder(monkeypatch, tmp_path):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    tokenizer = trained()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(bpe.BpeError, match="No space left"):
        tokenizer.save(tmp_path / "new/model")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("kind", ["byte-level", "longest-match", "huggingface", "gpt2", "tiktoken"])
def test_a_model_is_replaced_only_on_request(kind, tmp_path):
    assert not identify(tmp_path)
    writer(kind)(tmp_path)
    before = contents(tmp_path)
    assert identify(tmp_path)
    with pytest.raises(bpe.BpeError, match="overwrite"):
        trained().save(tmp_path)
    with pytest.raises(bpe.BpeError, match="overwrite"):
        trained().export(tmp_path, format="tiktoken")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["model.json", "training.json", "vocab.json", "tokenizer.json"])
def test_someone_elses_file_with_one_of_our_names_is_never_replaced(name, tmp_path):
    put(tmp_path, {name: b'{"layers": 12}'})
    with pytest.raises(bpe.BpeError, match=f"{name} there is not part of a model"):
        trained().save(tmp_path, overwrite=True)
    assert contents(tmp_path) == {name: b'{"layers": 12}'}


def test_files_that_the_old_model_did_not_write_outlive_it(tmp_path):
    others = dict.fromkeys(("merges.txt", "vocab.json", "tokenizer_config.json"), b"mine")
    trained("longest-match").save(tmp_path)
    put(tmp_path, others)
    trained("longest-match", merges=5).save(tmp_path, overwrite=True)
    assert others.items() <= contents(tmp_path).items()
    assert len(bpe.load(tmp_path)) == len(trained("longest-match", merges=5))


def test_someone_elses_settings_beside_a_three_file_model_are_kept(tmp_path):
    trained("end-of-word").save(tmp_path / "full")
    core = ("vocab.json", "merges.json", "special_tokens.json")
    files = {name: contents(tmp_path / "full")[name] for name in core} | {"training.json": b"[1]"}
    put(tmp_path / "three", files)
    assert bpe.load(tmp_path / "three").vocab == trained("end-of-word").vocab
    with pytest.raises(bpe.BpeError, match=r"training\.json there"):
        trained().save(tmp_path / "three", overwrite=True)
    assert contents(tmp_path / "three") == files


def test_an_earlier_tokenizer_json_is_not_left_to_contradict_the_new_model(tmp_path):
    trained().save(tmp_path)
    assert trained(pattern="^a").save(tmp_path, overwrite=True)
    assert not {"tokenizer.json", "tokenizer_config.json"} & set(contents(tmp_path))


def test_a_path_that_cannot_be_a_folder_is_refused(tmp_path):
    put(tmp_path, {"file": b"mine", "folder/vocab.json/inside": b"mine"})
    before = contents(tmp_path)
    for target in ("file", "file/below", "folder"):
        with pytest.raises(bpe.BpeError, match="cannot save to"):
            trained().save(tmp_path / target, overwrite=True)
    assert contents(tmp_path) == before
