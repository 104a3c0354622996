"""Compiling a named split's pattern to the scanner's two automata.

Each character test in the pattern is a *step*, with the steps that may follow it in the order a
backtracking engine would try them. A backward state is the set of steps from which the rest of
the text can be matched. The forward automaton always takes the first step that is in that set,
which is the path on which a backtracking engine would have ended.

The syntax is what the named splits use: alternatives, groups, `? * + {m,n}`, and a last `(?!x)`.
"""

from collections.abc import Callable, Hashable, Iterable
from functools import cache
from typing import TypeVar

import numpy as np
import regex
from numpy.typing import NDArray

from bpe_studio.kernels.arrays import Bytes, read_only
from bpe_studio.kernels.scan import (
    CONTINUATION_CODES,
    DROPPED,
    GAP,
    GAP_CODE,
    STARTS_PIECE,
    Scanner,
    automaton,
)
from bpe_studio.splitting.splits import Split
from bpe_studio.splitting.unicode import code_table, examples

_State = TypeVar("_State", bound=Hashable)
_Steps = list[int]
_Part = Callable[[_Steps], _Steps]
"""A part of a pattern: given the steps that follow it, it adds its own and returns its first."""

_SYNTAX = regex.compile(r"\(\?i?:|\(\?!|\[(?:\\.|[^\]])+\]|\\p\{\w+\}|\\.|\{\d,\d\}|.")
_DONE, _GAP_STEP = 0, 1
_INSIDE_CHARACTER = 0x80
"""Marks a backward state on a continuation byte."""


@cache
def _codes_matching(test: str) -> frozenset[int]:
    matches = regex.compile(test).match
    return frozenset(code for code, character in examples().items() if matches(character))


class _Pattern:
    def __init__(self, source: str) -> None:
        everything = frozenset([*examples(), GAP_CODE])
        self.codes = [everything, frozenset([GAP_CODE])]
        self.follows: list[_Steps] = [[], [_DONE]]
        self.endings = {_DONE}
        """Steps that take no character: the end of the pattern, and its look-aheads."""
        self._words = _SYNTAX.findall(source)[::-1]
        self.first = [_GAP_STEP, *self._alternatives("{}")([_DONE])]

    def _step(self, codes: frozenset[int], follows: _Steps) -> _Steps:
        self.codes.append(codes)
        self.follows.append(list(follows))
        return [len(self.codes) - 1]

    def _alternatives(self, flags: str) -> _Part:
        branches: list[list[_Part]] = [[]]
        while self._words and (word := self._words.pop()) != ")":
            if word == "|":
                branches.append([])
            elif word[0] in "?*+{":
                branches[-1][-1] = self._repeated(branches[-1][-1], word)
            else:
                branches[-1].append(self._single(word, flags))

        def add(after: _Steps) -> _Steps:
            return [step for branch in branches for step in _in_turn(branch, after)]

        return add

    def _single(self, word: str, flags: str) -> _Part:
        if word in ("(?:", "(?i:"):
            return self._alternatives("(?i:{})" if "i" in word else flags)
        if word != "(?!":
            return lambda after: self._step(_codes_matching(flags.format(word)), after)
        test, _closing = self._words.pop(), self._words.pop()
        ending = self._step(self.codes[_DONE] - _codes_matching(test), [])
        self.endings.update(ending)
        return lambda _after: ending

    def _repeated(self, part: _Part, quantifier: str) -> _Part:
        def add(after: _Steps) -> _Steps:
            if quantifier == "?":
                return part(after) + after
            if quantifier in "*+":
                [step] = part(after)
                self.follows[step].insert(0, step)
                return [step, *after] if quantifier == "*" else [step]
            least, most = int(quantifier[1]), int(quantifier[3])
            optional = after
            for _ in range(most - least):
                optional = part(optional) + after
            return _in_turn([part] * least, optional)

        return add

    def viable(self, later: frozenset[int], matching: frozenset[int]) -> frozenset[int]:
        """The steps that lead to a match, among those that match a character."""
        return frozenset(
            step
            for step in matching
            if step in self.endings or not later.isdisjoint(self.follows[step])
        )

    def take(self, last: int, viable: frozenset[int]) -> tuple[int, bool]:
        """The step that takes the next character, and whether it starts a piece."""
        step = next((step for step in self.follows[last] if step in viable), _DONE)
        if step not in self.endings:
            return step, False
        return next(step for step in self.first if step in viable), True


def _in_turn(parts: list[_Part], after: _Steps) -> _Steps:
    for part in reversed(parts):
        after = part(after)
    return after


def _reachable(start: _State, successors: Callable[[_State], Iterable[_State]]) -> list[_State]:
    states = [start]
    for state in states:
        states += [new for new in dict.fromkeys(successors(state)) if new not in states]
    return states


def _scanner(
    backward: Bytes, forward: Bytes, fates: Bytes, joined: NDArray[np.bool_], *, lowercase: bool
) -> Scanner:
    """Completes the tables with continuation bytes, on which both automata stand still."""
    plain = np.arange(_INSIDE_CHARACTER)
    backward[plain[:, None], CONTINUATION_CODES] = (plain | _INSIDE_CHARACTER)[:, None]
    backward[_INSIDE_CHARACTER:] = backward[:_INSIDE_CHARACTER]
    forward[:STARTS_PIECE, _INSIDE_CHARACTER:] = np.arange(STARTS_PIECE)[:, None]
    forward[STARTS_PIECE:] = forward[:STARTS_PIECE]
    if lowercase:  # Cuts are sought in text that is not yet lowered.
        upper, lower = slice(ord("A"), ord("Z") + 1), slice(ord("a"), ord("z") + 1)
        joined[upper] = joined[lower]
        joined[:, upper] = joined[:, lower]
    tables = (
        automaton(backward),
        automaton(forward),
        np.tile(fates, 2),
        (~joined).astype(np.uint8),
    )
    flat = (read_only(table.ravel()) for table in tables)
    return Scanner._make([code_table(), *flat, DROPPED in fates, lowercase])


def _empty_tables() -> tuple[Bytes, Bytes, Bytes]:
    backward, forward = np.zeros((2, 256, 256), np.uint8)
    return backward, forward, np.zeros(STARTS_PIECE, np.uint8)


@cache
def compile_split(split: Split) -> Scanner:
    pattern = _Pattern(split.pattern)
    steps = range(len(pattern.codes))
    alike: dict[frozenset[int], list[int]] = {}
    for code in pattern.codes[_DONE]:
        alike.setdefault(frozenset(s for s in steps if code in pattern.codes[s]), []).append(code)

    at_end = frozenset([_GAP_STEP, *pattern.endings])
    ahead = _reachable(at_end, lambda later: (pattern.viable(later, kind) for kind in alike))
    backward, forward, fates = _empty_tables()
    for number, viable in enumerate(ahead):
        for matching, codes in alike.items():
            backward[number, codes] = ahead.index(pattern.viable(viable, matching))
        for last in steps:
            step, starts = pattern.take(last, viable)
            forward[last, number] = step | (STARTS_PIECE * starts)

    fates[_GAP_STEP] = GAP
    if split.dropped:
        fates[[s for s in steps if pattern.codes[s] <= _codes_matching(split.dropped)]] = DROPPED
    joined = np.zeros((256, 256), bool)
    for step in np.flatnonzero(
        fates[: len(steps)] != DROPPED
    ).tolist():  # What is dropped may be cut.
        for following in set(pattern.follows[step]) - {_DONE}:
            # What precedes a look-ahead would match otherwise if the text ended after it.
            codes_after = pattern.codes[_DONE if following in pattern.endings else following]
            joined[np.ix_(list(pattern.codes[step]), list(codes_after))] = True
    return _scanner(backward, forward, fates, joined, lowercase=split.lowercase)


def adjacent_codes(texts: Iterable[str]) -> NDArray[np.bool_]:
    """By two codes: whether they stand side by side in one of the texts."""
    texts = list(texts)
    points = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
    codes = code_table()[points]
    inside = np.ones(len(codes) + 1, bool)
    inside[np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)))] = False
    adjacent = np.zeros((256, 256), bool)
    adjacent[codes[:-1][inside[1:-1]], codes[1:][inside[1:-1]]] = True
    return adjacent


def compile_vocabulary(tokens: Iterable[str]) -> Scanner:
    """A scanner that cuts wherever none of the tokens could cross, so pieces can be cached."""
    # A state is the kind of the last character. Rare control characters share one, to fit.
    rare = {code for code in range(ord(" ")) if chr(code) not in "\t\n\r"}
    kinds = [[GAP_CODE], list(rare), *([code] for code in examples() if code not in rare)]
    backward, forward, fates = _empty_tables()
    members = np.zeros((len(kinds), 256), np.int64)
    for kind, codes in enumerate(kinds):
        backward[:, codes], members[kind, codes] = kind, 1
    joined_kinds = members @ adjacent_codes(tokens) @ members.T > 0
    forward[: len(kinds), : len(kinds)] = np.arange(len(kinds)) | (STARTS_PIECE * ~joined_kinds)
    fates[0] = GAP
    return _scanner(
        backward, forward, fates, members.T @ joined_kinds @ members > 0, lowercase=False
    )
