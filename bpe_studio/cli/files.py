"""The models, inputs and outputs that a command's arguments name."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bpe_studio.errors import BpeError

if TYPE_CHECKING:
    from bpe_studio.tokenizer import Tokenizer

STANDARD_INPUT = Path("-")


def open_model(
    path: str, split: str | None, pattern: str | None, vocab_size: int | None = None
) -> Tokenizer:
    from bpe_studio.api import load

    tokenizer = load(path, split=split, pattern=pattern)
    return tokenizer if vocab_size is None else tokenizer.truncated(vocab_size)


def open_models(
    paths: Sequence[str], split: str | None, pattern: str | None
) -> dict[str, Tokenizer]:
    """By name as typed. `split` and `pattern` go to the models that lack their own."""
    from bpe_studio.api import load_tiers
    from bpe_studio.formats import has_tiers, needs_split

    in_need = [path for path in paths if needs_split(Path(path))] or paths
    models: dict[str, Tokenizer] = {}
    for path in paths:
        if has_tiers(path):
            models |= {str(Path(path, tier)): one for tier, one in load_tiers(path).items()}
        else:
            models[path] = open_model(
                path, *((split, pattern) if path in in_need else (None, None))
            )
    return models


def input_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def read_input(path: Path) -> bytes:
    return sys.stdin.buffer.read() if path == STANDARD_INPUT else path.read_bytes()


def is_stored(path: Path) -> bool:
    """Whether this is a file on disk, which is read as a corpus is, and not a stream."""
    return path != STANDARD_INPUT and path.is_file()


def read_text(path: Path, encoding: str) -> str:
    from bpe_studio.corpus import open_corpus
    from bpe_studio.source import Source

    if not is_stored(path):
        return as_text(read_input(path), path, encoding)
    [part] = open_corpus(Source(path, format="text", encoding=encoding)).parts()
    try:
        return b"".join(text for block in part.read() for text in block.batch.segments()).decode()
    except UnicodeDecodeError:
        part.explain_bad_text()


def as_text(data: bytes, path: Path, encoding: str) -> str:
    """By the byte-order mark, else by `encoding`. Line ends stay as they are."""
    from bpe_studio.corpus import decode_whole
    from bpe_studio.source import Source

    return decode_whole(data, Source(path, encoding=encoding), input_name(path))


def check_model_folder(folder: Path, *, overwrite: bool, source: Path | None = None) -> None:
    """Refuses now what saving would refuse after the work, and to replace an export's `source`."""
    from bpe_studio.formats import holds_model

    home = source.parent if source and source.is_file() else source
    if home and holds_model(folder) and folder.resolve() == home.resolve():
        raise BpeError(f"{folder} holds the model that is being exported: choose another folder")
    if not overwrite and holds_model(folder):
        raise BpeError(f"{folder} already holds a model: choose another folder, or add --overwrite")
    _check_writable(next(p for p in (folder, *folder.absolute().parents) if p.exists()), folder)


def check_output_file(path: Path | None, inputs: Iterable[Path]) -> None:
    """Refuses a file that cannot be written, or must not be replaced."""
    from bpe_studio.formats import looks_like_model

    if path is None:
        return
    if path.is_dir():
        raise BpeError(f"cannot write {path}: it is a folder")
    if path.is_file() and any(_is_read(path, one) for one in inputs):
        raise BpeError(f"{path} is an input of this command: choose another name for the output")
    if path.is_file() and looks_like_model(path):
        raise BpeError(f"{path} is part of a model: choose another name for the output")
    if path.is_file() or not path.exists():
        _check_writable(path.resolve().parent, path)


def _is_read(file: Path, given: Path) -> bool:
    if given.is_dir():
        return file.resolve().is_relative_to(given.resolve())
    return given.exists() and file.samefile(given)


def _check_writable(folder: Path, target: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise BpeError(f"cannot write {target}: {folder} is a file, not a folder")
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise BpeError(f"cannot write {target}: {error.strerror}") from None
