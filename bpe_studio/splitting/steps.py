"""Choosing how splits run: compiled, several in one pass where they can be, or else on `regex`."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

import numpy as np

from bpe_studio.kernels.scan import Scanner
from bpe_studio.kernels.utf8 import CODE_POINTS
from bpe_studio.splitting.automata import Compiled, adjacent
from bpe_studio.splitting.bimachine import Bimachine, chained, smallest
from bpe_studio.splitting.compiler import compile_pattern, kinds_of
from bpe_studio.splitting.splits import UNSPLIT, Split
from bpe_studio.splitting.states import Budget
from bpe_studio.splitting.syntax import CannotCompile
from bpe_studio.splitting.unicode import complement, set_of, stored_classes, union

Step = Compiled | Split
"""One pass over the text. A bare `Split` is one that runs on `regex`."""

_VOCABULARY_CLASSES = [r"\s", r"\p{Lu}", r"\p{Ll}", r"\p{L}", r"\p{M}", r"\p{N}"]


@lru_cache(maxsize=32)
def _compiled(split: Split) -> Compiled | str:
    """The split compiled, or the reason why it cannot be."""
    try:
        return Compiled(compile_pattern(split.pattern), split.dropped, lowercase=split.lowercase)
    except CannotCompile as error:
        return str(error)


def why_slow(*splits: Split | None) -> str | None:
    """A sentence for the user if one of the splits cannot be compiled, and otherwise None."""
    for split in filter(None, splits):
        if isinstance(reason := _compiled(split), str):
            return (
                f"The pattern cannot be compiled, because {reason}. "
                "It still works, but splits text many times more slowly."
            )
    return None


def compile_split(split: Split) -> Scanner:
    """The scanner for one of our own splits, all of which have one."""
    compiled = _compiled(split)
    assert isinstance(compiled, Compiled) and compiled.scanner
    return compiled.scanner


def piece_scanner(split: Split | None) -> Scanner:
    """For text that is already split. Words are split again, to drop what is between them."""
    return compile_split(split if split and split.dropped else UNSPLIT)


@lru_cache(maxsize=16)
def steps_for(splits: tuple[Split, ...]) -> tuple[Step, ...]:
    """The passes that cut text by each split in turn."""
    steps: tuple[Step, ...] = ()
    for split in splits:
        compiled = _compiled(split)
        if isinstance(compiled, str):
            steps = (*steps, split)
        elif split.dropped or split.lowercase:
            steps = (*steps, compiled)
        else:
            steps = followed_by(steps, compiled)
    return steps


def followed_by(steps: tuple[Step, ...], last: Compiled) -> tuple[Step, ...]:
    """The steps and one more, which shares a pass with the one before it if it can."""
    if steps and isinstance(steps[-1], Compiled):
        with suppress(CannotCompile):
            return (*steps[:-1], Compiled(chained(steps[-1].machine, last.machine)))
    return (*steps, last)


def compile_vocabulary(tokens: Iterable[str], *, fuses_unknown: bool = False) -> Compiled:
    """A split that cuts wherever none of the tokens could cross, so pieces can be cached.

    With `fuses_unknown`, it also keeps together the characters that are not tokens.
    """
    tokens = list(tokens)
    longer = [token for token in tokens if len(token) > 1]
    alone = complement(set_of("".join(longer)))
    # The rare control characters share a kind, so that the states fit the scanner.
    tests = [set_of(chr(point)) for point in [*b"\t\n\r", *range(0x20, 0x80)]]
    tests += [stored_classes()[name] for name in _VOCABULARY_CLASSES]
    unknown = complement(set_of("".join(tokens))) if fuses_unknown else alone
    sets = [*(union([test, alone]) for test in tests), alone, unknown]
    kinds, passes = kinds_of(sets, Budget())
    count, lengths = len(passes), np.diff(kinds.starts, append=CODE_POINTS)
    joined = adjacent(longer, np.repeat(kinds.numbers.astype(np.uint8), lengths))[:count, :count]
    joined |= np.outer(passes[:, -1], passes[:, -1]) & fuses_unknown
    # Each automaton's state is 1 + the kind that it read last.
    transitions = np.tile(np.arange(1, count + 1, dtype=np.int16), (count + 1, 1))
    cuts = np.pad(~joined, (1, 0), constant_values=True)
    return Compiled(smallest(Bimachine(kinds, transitions, transitions, cuts), Budget()))
