"""Writing a file all or nothing."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from bpe_studio.errors import BpeError
from bpe_studio.paths import PathLike


@contextmanager
def whole_file(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once the block has ended well."""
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
