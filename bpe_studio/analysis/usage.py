"""How often a corpus uses each token, and where."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.model import Model


class Example(NamedTuple):
    """A token in its context, as readable text."""

    before: str
    token: str
    after: str


@dataclass(frozen=True, eq=False)
class Usage:
    model: Model
    counts: NDArray[np.int64]
    """By ID."""
