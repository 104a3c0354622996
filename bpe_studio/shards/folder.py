"""The folder of shards: whether it may be written, and filling it all or nothing.

Shards are too large for a model's journal. They are written to a hidden folder inside this one,
which is sure to be on the same disk, and moved into place at the end, the manifest last.
"""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from bpe_studio.errors import BpeError
from bpe_studio.formats import WouldReplace
from bpe_studio.formats.documents import blaming
from bpe_studio.formats.storage import check_can_make, locked
from bpe_studio.paths import PathLike, checked_path
from bpe_studio.shards.layouts import LAYOUTS

MANIFEST = "manifest.json"

_STAGING = ".bpe-studio-shards.part"
_LOCK = ".bpe-studio-shards.lock"
_SUFFIXES = "|".join(re.escape(suffix) for shard in LAYOUTS.values() for suffix in shard.suffixes)
_SHARD_NAME = re.compile(rf"[0-9]{{5,}}(?:{_SUFFIXES})")


class _ListedShard(msgspec.Struct):
    files: list[str]


class _Listing(msgspec.Struct):
    """As much of a manifest as shows that it is ours, and which files belong to it."""

    tokenizer_checksum: str
    shards: list[_ListedShard]


def check_shard_folder(
    folder: PathLike, *, overwrite: bool, inputs: Iterable[PathLike] = ()
) -> None:
    """Refuses a folder that cannot be written, or in which something would be lost."""
    path = checked_path(folder, "the folder")
    with blaming(f"cannot write shards to {path}"):
        check_can_make(path)
        for corpus in inputs:
            if path.resolve().is_relative_to(Path(corpus).resolve()):
                raise BpeError(f"they would become part of {corpus}; choose a folder outside it")
        _earlier_files(path, overwrite)


def _earlier_files(folder: Path, overwrite: bool) -> list[str]:
    """The shards that are there now, manifest first, once it is sure that they may be replaced."""
    own = set()
    with suppress(FileNotFoundError, msgspec.DecodeError):
        listing = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=_Listing)
        own = {MANIFEST, *(name for shard in listing.shards for name in shard.files)}
    names = sorted((path.name for path in folder.glob("*")), reverse=True)
    in_the_way = [name for name in names if name == MANIFEST or _SHARD_NAME.fullmatch(name)]
    for name in in_the_way:
        if name not in own or (folder / name).is_dir():
            raise BpeError(
                f"the {name} there is not one of ours; move it, or choose another folder"
            )
    if in_the_way and not overwrite:
        raise WouldReplace("it already holds shards; choose another folder, or overwrite it")
    return in_the_way


@contextmanager
def staged(folder: Path, *, overwrite: bool) -> Iterator[Path]:
    """An empty folder, whose files replace the earlier shards once the block has ended well."""
    from filelock import Timeout  # Importing it takes 40 ms.

    staging = folder / _STAGING
    try:
        with locked(folder, _LOCK, seconds=0), ExitStack() as cleanup:
            cleanup.callback(shutil.rmtree, staging, ignore_errors=True)
            shutil.rmtree(staging, ignore_errors=True)  # A run that was killed leaves it behind.
            staging.mkdir()
            yield staging
            with blaming(f"cannot write shards to {folder}"):
                _swap(folder, staging, _earlier_files(folder, overwrite))
    except Timeout:
        raise BpeError(f"another program is writing shards to {folder}") from None
    except OSError as error:
        raise BpeError(f"cannot write shards to {folder}: {error.strerror or error}") from None


def _swap(folder: Path, staging: Path, earlier: list[str]) -> None:
    """While the files move there is no manifest, so no mix of old and new passes for whole."""
    moves = [(folder / name, staging / f"earlier-{name}") for name in earlier]
    moves += [(path, folder / path.name) for path in sorted(staging.iterdir())]
    with ExitStack() as undo:
        for source, target in moves:
            undo.callback(_move_back, source, target)
            source.rename(target)
        undo.pop_all()


def _move_back(source: Path, target: Path) -> None:
    if not source.exists():
        target.rename(source)
