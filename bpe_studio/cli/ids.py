"""Token IDs as text and as .npy, by the million."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpe_studio.cli.files import as_text, input_name, read_input
from bpe_studio.errors import BpeError

Ids = NDArray[np.integer[Any]]

_IDS_PER_WRITE = 1 << 18
_SEPARATORS = b" \t\r\n,[]"
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
_NOT_AN_ID = re.compile(rb"(?<!\S)(?![0-9]{1,18}(?!\S))\S+|[\v\f]")


def id_line(ids: Ids) -> Iterator[bytes]:
    """One line, in parts. Each ID's digits are looked up as one word, padded with zero bytes."""
    if len(ids):
        # An ID has at most seven digits, which leaves room for the space before it.
        digits = np.arange(int(ids.max()) + 1).astype("S7")
        spellings = np.strings.add(b" ", digits).astype("S8").view(np.uint64)
        for start in range(0, len(ids), _IDS_PER_WRITE):
            padded = spellings[ids[start : start + _IDS_PER_WRITE]].tobytes()
            yield padded.translate(None, b"\0")[start == 0 :]
    yield b"\n"


def read_ids(path: Path, encoding: str) -> Ids:
    """From a .npy array, or from numbers between spaces, commas or brackets."""
    data = read_input(path)
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        return _from_npy(data, input_name(path))
    text = as_text(data, path, encoding).encode().translate(_TO_SPACES).strip(b" ")
    if not text.translate(None, b"0123456789 "):
        ids = np.fromstring(text, np.int64, sep=" ")
        if ids.max(initial=0) < 10**18:  # A longer number may have been cut down to fit.
            return ids
    match = _NOT_AN_ID.search(text)
    found = match[0][:40].decode(errors="replace") if match else ""
    raise BpeError(f"{input_name(path)} holds {found!r}, which is not a token ID")


def _from_npy(data: bytes, name: str) -> Ids:
    try:
        ids: Ids = np.load(io.BytesIO(data), allow_pickle=False)
    except Exception as error:  # NumPy parses the header as Python, which fails in many ways.
        raise BpeError(f"{name} is not a readable .npy file: {error}") from None
    if ids.dtype.kind not in "iu" or ids.squeeze().ndim > 1:
        raise BpeError(f"{name} must hold one row of integers, not {ids.dtype} in {ids.shape}")
    return ids.ravel().astype(ids.dtype.newbyteorder("="), copy=False)
