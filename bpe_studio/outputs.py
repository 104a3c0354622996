"""Writing one output file: whether it may be written, and doing so all or nothing.

The same check for a model's folder is `formats.check_output_folder`.
"""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from bpe_studio.errors import BpeError
from bpe_studio.formats import WouldReplace, identify
from bpe_studio.formats.documents import blaming, read_start
from bpe_studio.formats.storage import check_writable
from bpe_studio.paths import PathLike, checked_path

Inputs = Iterable[PathLike | int]
"""Files, folders, and open descriptors such as 0 for standard input."""


def check_output_file(
    path: PathLike | int, *, inputs: Inputs = (), overwrite: bool | None = None
) -> None:
    """Refuses a file that cannot be written, or that must not be replaced.

    `overwrite` is None where the user has no such choice. An ordinary file is then replaced.
    A descriptor, such as 1 for standard output, is open already and need only not be an input.
    """
    if isinstance(path, int):
        if os.path.isfile(path) and any(_is_among(path, given) for given in inputs):  # noqa: PTH113
            raise BpeError("the output is one of the inputs; send it to another file")
        return
    path = checked_path(path, "the output")
    with blaming(f"cannot write {path}"):
        if path.is_dir():
            raise BpeError("it is a folder; name a file")
        if path.exists() and not path.is_file():
            return  # A device or a pipe loses nothing.
        target = Path(os.path.realpath(path))
        check_writable(target.parent)
        if not path.exists():
            return
        if any(_is_among(target, given) for given in inputs):
            raise BpeError("it is one of the inputs; choose another name")
        if identify(path) or identify(target):
            raise BpeError("it is part of a model; choose another name")
        if overwrite is None and read_start(path).startswith(b"PAR1"):
            raise BpeError("it holds counts or other Parquet data; choose another name")
        if overwrite is not None and not overwrite:
            raise WouldReplace("it already exists; choose another name, or overwrite it")


@contextmanager
def whole_file(
    path: PathLike, *, inputs: Inputs = (), overwrite: bool | None = None
) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once the block has ended well."""
    check_output_file(path, inputs=inputs, overwrite=overwrite)
    try:
        if Path(path).exists() and not Path(path).is_file():
            with Path(path).open("wb") as stream:  # A device or a pipe must not be replaced.
                yield stream
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{secrets.token_hex(6)}.part")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise BpeError(f"cannot write {path}: {error.strerror or error}") from None


def _is_among(file: Path | int, given: PathLike | int) -> bool:
    """Whether the input is this file or a folder that has it, under any name or link."""
    if not isinstance(given, int) and os.path.isdir(given):  # noqa: PTH112 (this never raises)
        inside = (Path(root, name) for root, _, names in os.walk(given) for name in names)
        return any(_is_among(file, each) for each in inside)
    with suppress(OSError):
        return os.path.samefile(file, given)  # noqa: PTH121 (this takes descriptors too)
    return False
