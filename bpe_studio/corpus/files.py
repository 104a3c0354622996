"""One file of a corpus, and what its name says about it."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from bpe_studio.corpus.thinning import Thinning
from bpe_studio.errors import BpeError
from bpe_studio.source import FORMAT_TITLES

COMPRESSION_TITLES = {"gz": "gzip", "bz2": "bzip2", "xz": "xz", "zst": "Zstandard"}

_COMPRESSION_EXTENSIONS = {name: name for name in COMPRESSION_TITLES} | {
    "gzip": "gz",
    "zstd": "zst",
}
# Containers, whose first bytes may pass for text; and pictures, which often lie beside a dataset.
_BINARY_EXTENSIONS = frozenset(
    {"pdf", "tar", "tgz", "zip", "docx", "xlsx", "ods", "odt", "epub"}
    | {"png", "jpg", "jpeg", "gif", "webp"}
)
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
    may_be_text: bool = False  # taken for records, though it could be a log or source code
    spans: tuple[Span, ...] = ()  # if any, only these are read
    thinning: Thinning | None = None  # if set, only some of what is read is passed on

    @property
    def stored_bytes(self) -> int:
        """How much is to be read."""
        return sum(stop - start for start, stop in self.spans) if self.spans else self.size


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


@lru_cache(maxsize=256)
def kind_by_extensions(extensions: str) -> tuple[str | None, str | None]:
    """Format and compression: ("jsonl", "gz") for `v2.JSONL.gz`. A binary file has no format."""
    plain = _SHARD_LETTERS.sub("", _SHARD_NUMBER.sub("", extensions.lower()))
    rest, _, last = plain.rpartition(".")
    compression = _COMPRESSION_EXTENSIONS.get(last)
    if compression:
        last = rest.rpartition(".")[2]
    return None if last in _BINARY_EXTENSIONS else _RECORD_EXTENSIONS.get(last, "text"), compression
