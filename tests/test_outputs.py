import errno

import pytest

from bpe_studio.errors import BpeError
from bpe_studio.outputs import whole_file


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
