"""Choosing how splits run: compiled, several in one pass where they can be, or else on `regex`."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

import numpy as np

from bpe_studio.kernels.scan import Scanner
from bpe_studio.kernels.utf8 import CODE_POINTS
from bpe_studio.splitting.automata import Compiled, adjacent
from bpe_studio.splitting.bimachine import Bimachine, chained
from bpe_studio.splitting.compiler import compile_pattern, kinds_of
from bpe_studio.splitting.splits import Split
from bpe_studio.splitting.states import Budget
from bpe_studio.splitting.syntax import CannotCompile
from bpe_studio.splitting.unicode import stored_classes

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


@lru_cache(maxsize=16)
def steps_for(splits: tuple[Split, ...]) -> tuple[Step, ...]:
    """The passes that cut text by each split in turn."""
    steps: list[Step] = []
    for split in splits:
        compiled = _compiled(split)
        is_plain = not (split.dropped or split.lowercase)
        if isinstance(compiled, str):
            steps.append(split)
        elif is_plain and steps and (both := _in_one_pass(steps[-1], compiled)):
            steps[-1] = both
        else:
            steps.append(compiled)
    return tuple(steps)


def _in_one_pass(outer: Step, inner: Compiled) -> Compiled | None:
    if isinstance(outer, Compiled):
        with suppress(CannotCompile):
            return Compiled(chained(outer.machine, inner.machine))
    return None


def compile_vocabulary(tokens: Iterable[str]) -> Compiled:
    """A split that cuts wherever none of the tokens could cross, so pieces can be cached."""
    # The rare control characters share a kind, so that the states fit the scanner.
    singles = [np.array([point, point + 1]) for point in [*b"\t\n\r", *range(0x20, 0x80)]]
    classes = [stored_classes()[name] for name in _VOCABULARY_CLASSES]
    kinds, passes = kinds_of([*singles, *classes], Budget())
    by_point = np.repeat(kinds.numbers.astype(np.uint8), np.diff(kinds.starts, append=CODE_POINTS))
    # Each automaton's state is 1 + the kind that it read last.
    count = len(passes)
    transitions = np.tile(np.arange(1, count + 1, dtype=np.int16), (count + 1, 1))
    cuts = np.ones((count + 1, count + 1), bool)
    cuts[1:, 1:] = ~adjacent(tokens, by_point)[:count, :count]
    return Compiled(Bimachine(kinds, transitions, transitions, cuts))
