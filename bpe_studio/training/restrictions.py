"""What the rules for scripts and for whole characters need to know about the first tokens."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import Int32s, zero_padded
from bpe_studio.kernels.eligibility import ANY_SCRIPT, NEVER, SPACES, Characters, Scripts
from bpe_studio.splitting.bimachine import Kinds
from bpe_studio.splitting.unicode import code_points

NO_SCRIPTS = Scripts(0, *np.empty((3, 0), np.int32))
ANY_BYTES = Characters(*np.empty((3, 0), np.int32))


def characters_of(tokens: Sequence[bytes], room: int) -> Characters:
    """Token 0 is empty."""
    data, starts, _ = Batch.of([token or b"\0" for token in tokens])
    # How long a character with this first byte is; 0 for a byte that continues one.
    lengths = np.array([1, 0, 2, 3, 4])[np.searchsorted([0x80, 0xC0, 0xE0, 0xF0], data, "right")]
    begun, lacking = (np.add.reduceat(each, starts) for each in (lengths.clip(max=1), lengths - 1))
    return Characters(*_with_room((lengths[starts] == 0, begun, lacking), room))


def _with_room(columns: Iterable[NDArray[Any]], room: int) -> list[Int32s]:
    return [zero_padded(column, room, np.int32) for column in columns]


@cache
def _script_table() -> Kinds:
    """Each character's script as sentencepiece 0.2.3 has it, to which Kana are Han."""
    path = resources.files("bpe_studio.resources") / "sentencepiece-scripts.json"
    table = json.loads(path.read_bytes())
    return Kinds(np.array(table["starts"]), np.array(table["scripts"]))


def scripts_of(tokens: Sequence[bytes], most_characters: int, room: int) -> Scripts:
    """Token 0 is empty. A base's token that breaks the rule is never part of a new one."""
    texts = [token.decode() or "\0" for token in tokens]
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    starts, points = np.cumsum(lengths) - lengths, code_points("".join(texts))
    is_space = points == ord(" ")
    scripts = np.where(is_space, ANY_SCRIPT, _script_table().of(points))
    highest = np.maximum.reduceat(scripts, starts)
    differs = (scripts != ANY_SCRIPT) & (scripts != np.repeat(highest, lengths))
    spaces = np.add.reduceat(is_space, starts, dtype=np.int64)
    highest[np.logical_or.reduceat(differs, starts) | (spaces > is_space[starts])] = NEVER
    highest[spaces == lengths] = SPACES
    return Scripts(most_characters, *_with_room((lengths, highest, is_space[starts]), room))
