"""Paths as callers give them, checked."""

import os
from pathlib import Path

from bpe_studio.errors import BpeError

PathLike = str | os.PathLike[str]


def checked_path(path: object, what: str) -> Path:
    """An empty path is refused, since `Path` would take it for the current folder."""
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(text, str) or not text or "\0" in text:
        raise BpeError(f"{what} must be given as a path, not {path!r:.60}")
    return Path(text)
