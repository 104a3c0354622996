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

_COMPRESSION_EXTENSIONS = {name: name for name in COMPRESSION_TITLES} | {
    "gzip": "gz",
    "zstd": "zst",
}
# Containers whose first bytes may pass for text.
_BINARY_EXTENSIONS = frozenset({"pdf", "tar", "tgz", "zip", "docx", "xlsx", "ods", "odt", "epub"})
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
            if file := _file(str(path), path.name, status, format, named=True):
                return [file], Skipped()
            raise BpeError(
                f"{path} is a .{_extensions(path.name)[0]} file, not text. "
                "Unpack it, or save its contents as text or CSV."
            )
        if not stat.S_ISDIR(status.st_mode):
            raise BpeError(f"{path} is a pipe or a device. Save its text to a file first.")
        walk = _Walk(format, cancelled)
        walk.run(str(path))
    except UnicodeEncodeError:
        raise BpeError(f"Cannot read {path}: this system's locale cannot spell its name.") from None
    except OSError as error:
        raise unreadable(error.filename or path, error) from None
    return walk.files, Skipped(tuple(walk.skipped))


def unreadable(path: str | Path, error: OSError) -> BpeError:
    if isinstance(error, FileNotFoundError):
        return BpeError(f"Cannot read {path}: it does not exist.")
    return BpeError(f"Cannot read {path}: {error.strerror or error}.")


def _extensions(name: str) -> tuple[str, str | None]:
    """("jsonl", "gz") for `shard.JSONL.gz`."""
    stem, dot, extension = name.lower().rpartition(".")
    compression = _COMPRESSION_EXTENSIONS.get(extension) if dot else None
    if compression:
        _, dot, extension = stem.rpartition(".")
    return extension if dot else "", compression


def _file(
    path: str, name: str, status: os.stat_result, format: str | None, *, named: bool
) -> File | None:
    """None for a file that is binary by its name."""
    extension, compression = _extensions(name)
    if extension in _BINARY_EXTENSIONS and not (named and format):
        return None
    format = format or _RECORD_EXTENSIONS.get(extension, "text")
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
        # A link to a folder above the root is a loop too, and would bring in its neighbours.
        self._entered.update(map(str, Path(root).resolve().parents))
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
            return "a folder already reached by another path"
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
        if file := _file(entry.path, entry.name, status, self._format, named=False):
            self.files.append(file)
            return None
        return "binary"
