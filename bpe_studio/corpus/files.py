"""Finding a corpus's files, and what their names say about them."""

import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from bpe_studio.corpus.datasets import ABOUT_A_DATASET, is_paper, not_data
from bpe_studio.corpus.thinning import Thinning
from bpe_studio.errors import BpeError
from bpe_studio.progress import Skipped
from bpe_studio.source import FORMAT_TITLES

COMPRESSION_TITLES = {"gz": "gzip", "bz2": "bzip2", "xz": "xz", "zst": "Zstandard"}

_COMPRESSION_EXTENSIONS = {name: name for name in COMPRESSION_TITLES} | {
    "gzip": "gz",
    "zstd": "zst",
}
# Containers whose first bytes may pass for text.
_BINARY_EXTENSIONS = frozenset({"pdf", "tar", "tgz", "zip", "docx", "xlsx", "ods", "odt", "epub"})
_RECORD_EXTENSIONS = {name: name for name in FORMAT_TITLES if name != "wordcounts"} | {
    "ndjson": "jsonl",
    "jsonlines": "jsonl",
    "pq": "parquet",
    "feather": "arrow",
}
# As in `a.jsonl.7`, `a.jsonl.part_07.gz`, `a.json-00007-of-00128` and `a.jsonl07`.
_SHARD_NUMBER = re.compile(r"([-_.](part|shard|chunk)?[-_]?\d+(-of-\d+)?|\d\d+)(?=\.|$)")
# The `split` command numbers its pieces with letters: `a.jsonl.aa`, `a.jsonl.ab` and on.
_SHARD_LETTERS = re.compile(r"(?<=jsonl)[-_.](part[-_]?)?(?!gz|xz|pq)[a-z]{2}(?=\.|$)")
_LFS_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n(oid|ext-\S+) sha256:"
)
_IN_SOURCE_TREES = ("json", "csv", "tsv")
_ENTRIES_PER_STEP = 500

_stamp = attrgetter("st_mtime_ns", "st_ctime_ns", "st_ino")


class Span(NamedTuple):
    """A range of a file's stored bytes. In Parquet the rows count as spread evenly over those."""

    start: int
    stop: int


class File(NamedTuple):
    path: str  # making a Path would cost more than reading a small file
    size: int
    stamp: tuple[int, int, int]  # changes when the file is edited or replaced
    format: str
    compression: str | None
    named: bool = False  # given by the user, so never skipped
    among_text: bool = False  # records in a folder of mostly text, which may be a source tree
    spans: tuple[Span, ...] = ()  # if any, only these are read
    thinning: Thinning | None = None  # if set, only some of what is read is passed on

    @property
    def stored_bytes(self) -> int:
        """How much is to be read."""
        return sum(stop - start for start, stop in self.spans) if self.spans else self.size


def list_files(
    path: Path, format: str | None, cancelled: Callable[[], bool] | None
) -> tuple[list[File], Skipped]:
    """The file at `path`, or those under it by name, and what was passed over."""
    try:
        status = path.stat()
        if not stat.S_ISDIR(status.st_mode):
            return [_named_file(path, status, format)], Skipped()
        walk = _Walk(format)
        for _ in walk.steps(str(path)):
            if cancelled and cancelled():
                raise BpeError(f"listing {path} was cancelled")
    except UnicodeEncodeError:
        raise BpeError(f"cannot read {path}: this system's locale cannot spell its name") from None
    except OSError as error:
        raise unreadable(error.filename or path, error) from None
    walk.leave_out_papers()
    files = walk.files
    if 2 * sum(file.format == "text" for file in files) > len(files):
        files = [f._replace(among_text=True) if f.format in _IN_SOURCE_TREES else f for f in files]
    return files, Skipped(tuple(walk.skipped))


def unreadable(path: str | Path, error: OSError) -> BpeError:
    if isinstance(error, FileNotFoundError):
        return BpeError(f"cannot read {path}: it does not exist")
    return BpeError(f"cannot read {path}: {error.strerror or error}")


def changed(file: File) -> BpeError:
    return BpeError(f"{file.path} changed while it was being read: try again")


def is_lfs_pointer(head: bytes) -> bool:
    return _LFS_POINTER.match(head) is not None


def refuse_lfs_pointer(head: bytes, name: str | Path) -> None:
    """Raises if a file that begins with `head` is what Git LFS leaves in place of a large file."""
    if is_lfs_pointer(head):
        raise BpeError(
            f"{name} is only a Git LFS pointer, not the file itself: "
            "run 'git lfs pull' in its repository, or download the file"
        )


def _named_file(path: Path, status: os.stat_result, format: str | None) -> File:
    if not stat.S_ISREG(status.st_mode):
        raise BpeError(f"{path} is a pipe or a device: save its text to a file first")
    by_name, compression = _kind(path.name.partition(".")[2])
    format = format or by_name
    if format is None:
        raise BpeError(
            f"{path} is a binary file, not text: unpack it, or save its contents as text or CSV"
        )
    return File(str(path), status.st_size, _stamp(status), format, compression, named=True)


def usual_format(name: str) -> str | None:
    return _kind(name.partition(".")[2])[0]


@lru_cache(maxsize=256)
def _kind(extensions: str) -> tuple[str | None, str | None]:
    """Format and compression: ("jsonl", "gz") for `v2.JSONL.gz`. A binary file has no format."""
    plain = _SHARD_LETTERS.sub("", _SHARD_NUMBER.sub("", extensions.lower()))
    rest, _, last = plain.rpartition(".")
    compression = _COMPRESSION_EXTENSIONS.get(last)
    if compression:
        last = rest.rpartition(".")[2]
    return None if last in _BINARY_EXTENSIONS else _RECORD_EXTENSIONS.get(last, "text"), compression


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
        format, compression = _kind(extensions)
        if format is None:
            return "binary"
        format = self._format or format
        self.files.append(File(entry.path, status.st_size, _stamp(status), format, compression))
        return None

    def leave_out_papers(self) -> None:
        """Where all else is records, a README or a licence only describes them."""
        data, papers = [], []
        for file in self.files:
            if is_paper(file.path.rpartition(os.sep)[2]):
                papers.append((Path(file.path), ABOUT_A_DATASET))
            elif file.format == "text":
                return
            else:
                data.append(file)
        if data:
            self.files, self.skipped = data, self.skipped + papers
