"""Replacing several files of a folder as one step.

No file system does that, so a save goes through a journal inside the folder:

1. The new files, and a list of the old ones, are written to a hidden staging folder.
2. That folder is renamed to `PENDING`. This one rename is the save.
3. The old files are deleted, the new ones are moved into place, and `PENDING` is removed.

A kill before step 2 leaves the old files. After it, `Folder` reads through the journal without
changing anything, and the next save completes step 3 first.
"""

import os
import shutil
import threading
import uuid
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import blaming, dump, parse, quoted, read_json

PENDING = ".bpe-studio-pending"
_STAGING = ".bpe-studio-staging-"
_STALE_LIST = "stale.json"

_one_save_at_a_time = threading.Lock()


class Folder:
    """A folder's files as of its last save, even if that save was cut short."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stale = _stale_names(path / PENDING)

    def find(self, name: str) -> Path | None:
        if (self.path / PENDING / name).is_file():
            return self.path / PENDING / name
        if name not in self._stale and (self.path / name).is_file():
            return self.path / name
        return None

    def has(self, *names: str) -> bool:
        return all(map(self.find, names))

    def require(self, name: str) -> Path:
        if path := self.find(name):
            return path
        raise BpeError(f"{self.path / name}: the file is missing")


def replace_files(folder: Path, files: Mapping[str, bytes], stale: Collection[str]) -> None:
    """Write `files` and delete `stale`, all or nothing."""
    with _one_save_at_a_time:
        created = [path for path in (folder, *folder.parents) if not path.exists()]
        staging = folder / f"{_STAGING}{uuid.uuid4().hex}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _complete(folder)
            for abandoned in list(folder.glob(f"{_STAGING}*")):
                # If another process still writes there, it must fail rather than commit a part.
                shutil.rmtree(abandoned.rename(staging))
            staging.mkdir()
            for name, content in {**files, _STALE_LIST: dump(sorted(stale))}.items():
                _write_through(staging / name, content)
            staging.rename(folder / PENDING)
        except BaseException:
            shutil.rmtree(staging, ignore_errors=True)
            for path in created:
                with suppress(OSError):
                    path.rmdir()
            raise
        try:
            _complete(folder)
        except OSError as error:
            raise BpeError(
                f"{error.strerror or error}; the new model opens in BPE Studio, "
                "but save it again before other programs read it"
            ) from None


def _write_through(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _complete(folder: Path) -> None:
    pending = folder / PENDING
    if not pending.is_dir():
        return
    new = sorted(path.name for path in pending.iterdir() if path.name != _STALE_LIST)
    # Deleting first means that other programs never see files of both models at once.
    for name in (*_stale_names(pending), *new):
        (folder / name).unlink(missing_ok=True)
    for name in new:
        (pending / name).replace(folder / name)
    (pending / _STALE_LIST).unlink(missing_ok=True)
    pending.rmdir()


def _stale_names(pending: Path) -> list[str]:
    path = pending / _STALE_LIST
    if not path.is_file():
        return []
    with blaming(path):
        names = parse(read_json(path), list[str])
        for name in names:
            if Path(name).name != name:
                raise BpeError(f"{quoted(name)} is not a file of this folder")
    return names
