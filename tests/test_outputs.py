import errno
import os
from unittest.mock import Mock

import pytest

import bpe_studio as bpe
from bpe_studio.errors import BpeError
from bpe_studio.formats import WouldReplace
from bpe_studio.outputs import check_output_file, whole_file


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_bytes(b"old")
    with pytest.raises(BpeError, match=r"out\.csv: No space"), whole_file(path) as file:
        file.write(b"new")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [(one, one.read_bytes()) for one in tmp_path.iterdir()] == [(path, b"old")]


def test_replacing_keeps_links_and_permissions(tmp_path):
    private, link = tmp_path / "private", tmp_path / "link"
    private.touch(0o600)
    mode = private.stat().st_mode
    link.symlink_to(private)
    with whole_file(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (private.read_bytes(), private.stat().st_mode) == (b"new", mode)


def test_an_input_is_never_replaced_under_any_name(tmp_path):
    corpus, outside = tmp_path / "corpus", tmp_path / "outside.txt"
    corpus.mkdir()
    for path in (corpus / "a.txt", outside):
        path.write_text("mine")
    (corpus / "link.txt").symlink_to(outside)
    (tmp_path / "hard.txt").hardlink_to(corpus / "a.txt")
    with outside.open("a") as opened:
        for output, given in [
            (corpus / "a.txt", corpus),
            (corpus / "../corpus/a.txt", corpus / "a.txt"),
            (tmp_path / "hard.txt", corpus),
            (outside, corpus),
            (outside, opened.fileno()),
            (opened.fileno(), outside),
        ]:
            with pytest.raises(BpeError, match="one of the inputs"):
                check_output_file(output, inputs=[given], overwrite=True)
    check_output_file(corpus / "new.txt", inputs=[corpus])


def test_no_writer_replaces_a_models_file_or_counts(tmp_path):
    bpe.train_from_texts(["low lower"]).save(tmp_path / "model")
    (tmp_path / "a.txt").write_text("low lower")
    bpe.count(tmp_path / "a.txt", tmp_path / "counts")
    for path in (*(tmp_path / "model").iterdir(), tmp_path / "counts"):
        before = path.read_bytes()
        with pytest.raises(BpeError, match=r"part of a model|holds counts"), whole_file(path):
            pass
        assert path.read_bytes() == before
    with pytest.raises(BpeError, match="part of a model"):
        bpe.count(tmp_path / "a.txt", tmp_path / "model/vocab.json", overwrite=True)
    with pytest.raises(WouldReplace):
        check_output_file(tmp_path / "counts", overwrite=False)
    check_output_file(tmp_path / "counts", overwrite=True)


def test_a_folder_that_denies_access_is_tried_once(monkeypatch, tmp_path):
    denied = Mock(side_effect=PermissionError(13, "Permission denied"))
    monkeypatch.setattr(os, "open", denied)
    with pytest.raises(BpeError, match="Permission denied"):
        check_output_file(tmp_path / "out.txt")
    assert denied.call_count == 1
