"""Finding a corpus's files, and what their names say about them."""

import os
import stat
from collections.abc import Callable, Iterator
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from bpe_studio.corpus.blocks import Skipped
from bpe_studio.errors import BpeError

COMPRESSION_TITLES = {"gz": "gzip", "bz2": "bzip2", "xz": "xz", "zst": "Zstandard"}

_RECORD_EXTENSIONS = {
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "jsonlines": "jsonl",
    "json": "json",
    "csv": "csv",
    "tsv": "tsv",
    "parquet": "parquet",
    "pq": "parquet",
}


class File(NamedTuple):
    path: str  # making a Path would cost more than reading a small file
    size: int
    identity: tuple[int, int, int]  # changes when the file is edited or replaced
    format: str
    compression: str | None
    named: bool  # given by the user, so never skipped


def list_files(
    path: Path, format: str | None, cancelled: Callable[[], bool] | None
) -> tuple[list[File], Skipped]:
    """The file at `path`, or those under it by name, and what was passed over."""
    try:
        status = path.stat()
        if stat.S_ISREG(status.st_mode):
            return [_file(str(path), path.name, status, format, named=True)], Skipped()
        if not stat.S_ISDIR(status.st_mode):
            raise BpeError(f"{path} is a pipe or a device. Save its text to a file first.")
        walk = _Walk(format, cancelled)
        walk.run(str(path))
    except OSError as error:
        raise unreadable(error.filename or path, error) from None
    return walk.files, Skipped(tuple(walk.skipped))


def unreadable(path: str | Path, error: OSError) -> BpeError:
    if isinstance(error, FileNotFoundError):
        return BpeError(f"Cannot read {path}: it does not exist.")
    return BpeError(f"Cannot read {path}: {error.strerror or error}.")


def _file(path: str, name: str, status: os.stat_result, format: str | None, named: bool) -> File:
    extensions = name.lower().split(".")[1:]
    compression = extensions.pop() if extensions and extensions[-1] in COMPRESSION_TITLES else None
    format = format or _RECORD_EXTENSIONS.get(extensions[-1] if extensions else "", "text")
    identity = (status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    return File(path, status.st_size, identity, format, compression, named)


class _Walk:
    """Follows links, and enters each folder once however many links lead to it."""

    def __init__(self, format: str | None, cancelled: Callable[[], bool] | None) -> None:
        self.files: list[File] = []
        self.skipped: list[tuple[Path, str]] = []
        self._format = format
        self._cancelled = cancelled
        self._entered: set[str] = set()
        self._open_folders: list[Iterator[os.DirEntry[str]]] = []

    def run(self, root: str) -> None:
        self._enter(root)
        while self._open_folders:
            if self._cancelled and self._cancelled():
                raise BpeError(f"Listing {root} was cancelled.")
            entry = next(self._open_folders[-1], None)
            if entry is None:
                self._open_folders.pop()
            elif reason := self._visit(entry):
                self.skipped.append((Path(entry.path), reason))

    def _enter(self, folder: str) -> str | None:
        real = os.path.realpath(folder)
        if real in self._entered:
            return "a folder that is already included"
        self._entered.add(real)
        with os.scandir(folder) as entries:
            self._open_folders.append(iter(sorted(entries, key=attrgetter("name"))))
        return None

    def _visit(self, entry: os.DirEntry[str]) -> str | None:
        """Takes the entry in, or says why not."""
        if entry.name.startswith("."):
            return "hidden"
        try:
            status = entry.stat()
        except OSError as error:
            if entry.is_symlink() and not isinstance(error, PermissionError):
                return "a broken link"
            raise
        if getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN:
            return "hidden"
        if stat.S_ISDIR(status.st_mode):
            return self._enter(entry.path)
        if not stat.S_ISREG(status.st_mode):
            return "not a regular file"
        self.files.append(_file(entry.path, entry.name, status, self._format, named=False))
        return None
