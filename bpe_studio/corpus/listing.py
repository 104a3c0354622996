"""Finding a corpus's files."""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from operator import attrgetter
from pathlib import Path

from bpe_studio.corpus.datasets import ABOUT_A_DATASET, is_readme_or_like, not_data
from bpe_studio.corpus.files import File, kind_by_extensions, unreadable
from bpe_studio.corpus.sniffing import with_json_recognised
from bpe_studio.errors import BpeError
from bpe_studio.progress import Skipped
from bpe_studio.source import Source

_IN_SOURCE_TREES = ("json", "csv", "tsv")
_ENTRIES_PER_STEP = 500
_stamp = attrgetter("st_mtime_ns", "st_ctime_ns", "st_ino")


def list_files(
    path: Path, source: Source, cancelled: Callable[[], bool] | None
) -> tuple[list[File], Skipped]:
    """The file at `path`, or those under it by name, and what was passed over."""

    def check_cancelled() -> None:
        if cancelled and cancelled():
            raise BpeError(f"listing {path} was cancelled")

    try:
        status = path.stat()
        if not stat.S_ISDIR(status.st_mode):
            file = _named_file(path, status, source.format)
            return with_json_recognised([file], source, check_cancelled), Skipped()
        walk = _Walk(source.format)
        for _ in walk.steps(str(path)):
            check_cancelled()
    except UnicodeEncodeError:
        raise BpeError(f"cannot read {path}: this system's locale cannot spell its name") from None
    except OSError as error:
        raise unreadable(error.filename or path, error) from None
    files, readmes = _without_readmes(with_json_recognised(walk.files, source, check_cancelled))
    if 2 * sum(file.format == "text" for file in files) > len(files):
        files = [f._replace(may_be_text=True) if f.format in _IN_SOURCE_TREES else f for f in files]
    return files, Skipped((*walk.skipped, *((Path(f.path), ABOUT_A_DATASET) for f in readmes)))


def _without_readmes(files: list[File]) -> tuple[list[File], list[File]]:
    """Where all else is records, a README or a licence only describes them."""
    data, readmes = [], []
    for file in files:
        if is_readme_or_like(file.path.rpartition(os.sep)[2]):
            readmes.append(file)
        elif file.format == "text":
            return files, []
        else:
            data.append(file)
    return (data, readmes) if data else (files, [])


def _named_file(path: Path, status: os.stat_result, format: str | None) -> File:
    if not stat.S_ISREG(status.st_mode):
        raise BpeError(f"{path} is a pipe or a device: save its text to a file first")
    by_name, compression = kind_by_extensions(path.name.partition(".")[2])
    format = format or by_name
    if format is None:
        raise BpeError(
            f"{path} is a binary file, not text: unpack it, or save its contents as text or CSV"
        )
    return File(str(path), status.st_size, _stamp(status), format, compression, named=True)


class _Walk:
    """Follows links, and enters each folder once however many links lead to it."""

    def __init__(self, format: str | None) -> None:
        self.files: list[File] = []
        self.skipped: list[tuple[Path, str]] = []
        self._format = format
        self._entered: set[str] = set()
        self._open_folders: list[Iterator[os.DirEntry[str]]] = []

    def steps(self, root: str) -> Iterator[None]:
        """Walks on, a few milliseconds at a time."""
        # A link to a folder above the root is a loop too, and would bring in its neighbours.
        self._entered.update(map(str, Path(root).resolve().parents))
        self._enter(root)
        while folders := self._open_folders:
            yield
            entries = folders[-1]
            for count, entry in enumerate(entries):
                if reason := self._visit(entry):
                    self.skipped.append((Path(entry.path), reason))
                if folders[-1] is not entries or count == _ENTRIES_PER_STEP:
                    break
            else:
                folders.pop()

    def _enter(self, folder: str) -> str | None:
        real = os.path.realpath(folder)
        if real in self._entered:
            return "a folder already reached by another path"
        self._entered.add(real)
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=attrgetter("name"))
        left_out = not_data(folder, [entry.name for entry in entries])
        self.skipped += [(Path(folder, name), reason) for name, reason in left_out.items()]
        self._open_folders.append(entry for entry in entries if entry.name not in left_out)
        return None

    def _visit(self, entry: os.DirEntry[str]) -> str | None:
        """Takes the entry in, or says why not."""
        stem, _, extensions = entry.name.partition(".")
        if not stem:
            return "hidden"
        try:
            status = entry.stat()
        except OSError as error:
            if entry.is_symlink() and not isinstance(error, PermissionError):
                return "a broken link"
            raise
        if sys.platform == "win32" and status.st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN:
            return "hidden"
        if not stat.S_ISREG(status.st_mode):
            return self._enter(entry.path) if stat.S_ISDIR(status.st_mode) else "not a regular file"
        format, compression = kind_by_extensions(extensions)
        if format is None:
            return "binary"
        format = self._format or format
        self.files.append(File(entry.path, status.st_size, _stamp(status), format, compression))
        return None
