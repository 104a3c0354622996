"""What SentencePiece's rule for merging needs to know about each starting token."""

import json
from collections.abc import Sequence
from functools import cache
from importlib import resources

import numpy as np

from bpe_studio.kernels.eligibility import ANY_SCRIPT, NEVER, SPACES, Scripts
from bpe_studio.splitting.bimachine import Kinds
from bpe_studio.splitting.unicode import code_points

NO_SCRIPTS = Scripts(0, *np.empty((3, 0), np.int32))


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
    columns = (
        np.resize(each, room).astype(np.int32) for each in (lengths, highest, is_space[starts])
    )
    return Scripts(most_characters, *columns)
