"""The classes of Unicode 16 that the named splits tell apart, the same on every Python."""

import json
from functools import cache
from importlib import resources

import numpy as np

from bpe_studio.kernels.arrays import Bytes, read_only
from bpe_studio.kernels.scan import FIRST_CLASS_CODE
from bpe_studio.kernels.utf8 import CODE_POINTS


@cache
def code_table() -> Bytes:
    """Each code point's scanner code: itself for ASCII, its class's for the rest."""
    runs = json.loads(
        (resources.files("bpe_studio.resources") / "unicode-classes.json").read_bytes()
    )
    lengths = np.diff(runs["starts"], append=CODE_POINTS)
    classes = np.repeat(np.array(runs["classes"], np.uint8) + FIRST_CLASS_CODE, lengths)
    return read_only(np.concatenate([np.arange(runs["starts"][0], dtype=np.uint8), classes]))


@cache
def examples() -> dict[int, str]:
    """A character for each code. They are old enough for every `regex` to agree on them."""
    table = code_table()
    codes, firsts = np.unique(table[:0x3000], return_index=True)
    return {int(code): chr(first) for code, first in zip(codes, firsts, strict=True)}
