"""Replacing several files of a folder as one step.

No file system does that, so a save goes through a journal inside the folder:

1. The new files, and a list of the old ones, are written to a hidden staging folder.
2. That folder is renamed to `PENDING`. This one rename is the save.
3. The old files are deleted, the new ones are moved into place, and `PENDING` is removed.

A kill before step 2 leaves the old files. After it, `Folder` reads through the journal without
changing anything, and the next save completes step 3 first.

Savers take turns through a lock. Readers need none, and so work in a read-only folder: they check
afterwards that no file which they looked at has changed.
"""

import os
import secrets
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from stat import S_ISREG
from typing import TypeVar

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import blaming, dump, parse, quoted
from bpe_studio.formats.names import MORE_TEMPLATES

_T = TypeVar("_T")

PENDING = ".bpe-studio-pending"
_STAGING = ".bpe-studio-staging-"
_LOCK = ".bpe-studio-lock"
_STALE_LIST = "stale.json"
_LOCK_SECONDS = 120
_READ_ATTEMPTS = 50
_FEW_FILES = 200


class Folder:
    """A folder's files as of its last save, even if that save was cut short."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stale = _stale_names(path / PENDING)
        self._versions: dict[str, object] = {}

    def find(self, name: str) -> Path | None:
        path, version = self._look_up(name)
        self._versions.setdefault(name, version)
        return path

    def has(self, *names: str) -> bool:
        return all(map(self.find, names))

    def require(self, name: str) -> Path:
        if path := self.find(name):
            return path
        raise BpeError(f"{self.path / name}: the file is missing")

    def few_names(self, inner: str = "") -> list[str]:
        """The files here, or in a sub-folder. Empty if there are so many that it is a corpus."""
        paths = list(islice((self.path / inner).glob("[!.]*"), _FEW_FILES))
        names = sorted(path.relative_to(self.path).as_posix() for path in paths)
        return list(filter(self.has, names)) if len(names) < _FEW_FILES else []

    def has_changed(self) -> bool:
        """Whether a file that was looked for has since appeared, gone, moved or been replaced."""
        now = Folder(self.path)
        return any(now._look_up(name)[1] != seen for name, seen in self._versions.items())

    def _look_up(self, name: str) -> tuple[Path | None, object]:
        places = [self.path / PENDING] + ([] if name in self._stale else [self.path])
        for path in (place / name for place in places):
            with suppress(FileNotFoundError, NotADirectoryError):
                if S_ISREG((status := path.stat()).st_mode):
                    return path, (path, status.st_ino, status.st_mtime_ns)
        return None, None


def read_steadily(path: Path, read: Callable[[Folder], _T]) -> _T:
    """What `read` gives for one state of a folder that another process may be saving to."""
    for attempt in range(_READ_ATTEMPTS):
        with ExitStack() as stack:
            if attempt:
                with suppress(OSError):  # If we can write here, make the savers wait this time.
                    stack.enter_context(locked(path))
            folder = Folder(path)
            try:
                result = read(folder)
            except (BpeError, OSError):
                if not folder.has_changed():
                    raise
            else:
                if not folder.has_changed():
                    return result
    raise BpeError(f"{path}: another program keeps changing its files")


def check_is_no_file(folder: Path) -> None:
    if folder.is_file():
        raise BpeError("it is a file, not a folder")


def check_can_make(folder: Path) -> None:
    """Refuses a folder that cannot be written to, or, if it does not exist, cannot be made."""
    check_is_no_file(folder)
    check_writable(next(each for each in (folder, *folder.absolute().parents) if each.exists()))


def check_writable(folder: Path) -> None:
    if folder.is_file():
        raise BpeError(f"{folder} is a file, not a folder")
    # Not with `tempfile`, which on Windows tries name after name in a folder that denies access.
    probe = folder / f".{secrets.token_hex(6)}.part"
    probe.touch(exist_ok=False)
    probe.unlink()


@contextmanager
def locked(folder: Path, name: str = _LOCK, seconds: float = _LOCK_SECONDS) -> Iterator[None]:
    """Keeps other writers out. A folder that had to be made is removed again if it stays empty."""
    from filelock import FileLock  # Importing it takes 40 ms, and only saving needs it.

    created = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        # The window may go on with the work, or stop it, from another thread.
        with FileLock(folder / name, timeout=seconds, thread_local=False):
            try:
                yield
            finally:
                # A waiter sees that the file it has locked is gone, and makes a new one.
                # Windows refuses this, but there the library removes the file itself.
                with suppress(OSError):
                    (folder / name).unlink()
    finally:
        for path in created:
            with suppress(OSError):
                path.rmdir()


def replace_files(folder: Path, files: Mapping[str, bytes], stale: Collection[str]) -> None:
    """Writes `files` and deletes `stale`, all or nothing. The caller has `locked` the folder."""
    staging = folder / f"{_STAGING}{secrets.token_hex(6)}"
    _complete(folder)
    for abandoned in list(folder.glob(f"{_STAGING}*")):
        shutil.rmtree(abandoned)
    try:
        staging.mkdir()
        for name, content in {**files, _STALE_LIST: dump(sorted(stale))}.items():
            _write_through(staging / name, content)
        staging.rename(folder / PENDING)
    except BaseException:
        shutil.rmtree(staging, ignore_errors=True)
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
    try:
        listed = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return []
    with blaming(path):
        names = parse(listed, list[str])
        for name in names:
            if Path(name).name != name.removeprefix(f"{MORE_TEMPLATES}/"):
                raise BpeError(f"{quoted(name)} is not a file of this folder")
    return names
