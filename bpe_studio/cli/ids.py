"""Token IDs in files: as text, and as .npy."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bpe_studio.cli.files import as_text, input_name, read_input
from bpe_studio.errors import BpeError
from bpe_studio.id_text import Ids, id_parts, parse_ids


def id_line(ids: Ids) -> Iterator[bytes]:
    yield from id_parts(ids)
    yield b"\n"


def read_ids(path: Path, encoding: str) -> Ids:
    """From a .npy array, or from numbers between spaces, commas or brackets."""
    data = read_input(path)
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        return _from_npy(data, input_name(path))
    return parse_ids(as_text(data, path, encoding), input_name(path))


def _from_npy(data: bytes, name: str) -> Ids:
    try:
        ids: Ids = np.load(io.BytesIO(data), allow_pickle=False)
    except Exception as error:  # NumPy parses the header as Python, which fails in many ways.
        raise BpeError(f"{name} is not a readable .npy file: {error}") from None
    if ids.dtype.kind not in "iu" or ids.squeeze().ndim > 1:
        raise BpeError(f"{name} must hold one row of integers, not {ids.dtype} in {ids.shape}")
    return ids.ravel().astype(ids.dtype.newbyteorder("="), copy=False)
