"""Turning a pattern's tree into a program: a graph with no repeats or groups left in it.

A node either takes one character and goes on to another node, or is a branch: "if the test node
can match here, go to this node, else to that one". A backtracking engine ends on the first path
that matches, so `x|y` is "if x and all that follows it can match, x, else y". A look-ahead is a
branch whose test is its body. Nothing is ever tried and undone.
"""

from typing import NamedTuple

from bpe_studio.splitting.states import STEP_COST, Budget
from bpe_studio.splitting.syntax import (
    Atomic,
    CannotCompile,
    Character,
    Choice,
    LookAround,
    Repeat,
    Series,
    Tree,
)

FAIL, ACCEPT = range(2)
ANY_CHARACTER = -1
"""A test that every character passes."""


class Take(NamedTuple):
    test: int
    following: int


class Branch(NamedTuple):
    test: int
    if_true: int
    if_false: int


class Behind(NamedTuple):
    """Matches if the last character passed the test, and the node `earlier` matched before it."""

    test: int
    earlier: int


class _Rest(NamedTuple):
    """What follows a part of the pattern.

    The two nodes differ only inside an atomic group, which chooses its path as if the pattern
    ended with the group, and then follows that path on to the real end.
    """

    follow: int
    choose_by: int


_END = _Rest(ACCEPT, ACCEPT)


class Program:
    """`start` matches the next piece: a match of the pattern, or the text up to the next match."""

    def __init__(self, tree: Tree, budget: Budget) -> None:
        self._budget = budget
        self.takes: dict[int, Take] = {}
        self.branches: dict[int, Branch] = {}
        self.behinds: dict[int, Behind] = {}
        self.size = 2
        self._known: dict[tuple[type, tuple[int, ...]], int] = {}
        match, unmatched = self._build(tree, _END).follow, self._new_node()
        one_more = self._node(Take(ANY_CHARACTER, unmatched))
        more_if_any = self._node(Branch(one_more, one_more, ACCEPT))
        self.branches[unmatched] = Branch(match, ACCEPT, more_if_any)
        self.start = self._node(Branch(match, match, one_more))

    def _new_node(self) -> int:
        self.size += 1
        return self.size - 1

    def _node(self, node: Take | Branch | Behind) -> int:
        key = type(node), node
        if key not in self._known:
            number = self._known[key] = self._new_node()
            if isinstance(node, Take):
                self.takes[number] = node
            elif isinstance(node, Branch):
                self.branches[number] = node
            else:
                self.behinds[number] = node
        return self._known[key]

    def _build(self, tree: Tree, rest: _Rest) -> _Rest:
        """Adds a part's nodes, given what follows it. Returns where they start."""
        self._budget.spend(4 * STEP_COST)
        match tree:
            case Character(test):
                return _Rest(*(self._node(Take(test, after)) for after in rest))
            case Series(parts):
                for part in reversed(parts):
                    rest = self._build(part, rest)
                return rest
            case Choice(branches):
                return self._first_of([self._build(branch, rest) for branch in branches])
            case Atomic(body):
                starts = {after: self._build(body, _Rest(after, ACCEPT)) for after in set(rest)}
                return _Rest(*(starts[after].follow for after in rest))
            case LookAround(body, behind, negated):
                test = self._behind(body, ACCEPT) if behind else self._build(body, _END).follow
                outcomes = ((FAIL, after) if negated else (after, FAIL) for after in rest)
                return _Rest(*(self._node(Branch(test, *outcome)) for outcome in outcomes))
            case Repeat():
                return self._repeat(tree, rest)

    def _first_of(self, paths: list[_Rest]) -> _Rest:
        if len(paths) == 1:
            return paths[0]
        # Halving keeps the graph shallow, and each level of it costs a pass when it is run.
        half = len(paths) // 2
        first, second = self._first_of(paths[:half]), self._first_of(paths[half:])
        return _Rest(*map(self._node, _either(first, second)))

    def _repeat(self, repeat: Repeat, rest: _Rest) -> _Rest:
        body, least, most, lazy = repeat
        if most not in (0, 1) and _can_be_empty(body):
            raise CannotCompile("it repeats a group that can match empty text")
        if most is None:
            follow = self._new_node()
            start = _Rest(follow, follow if rest.follow == rest.choose_by else self._new_node())
            again = self._build(body, start)
            branches = _either(rest, again) if lazy else _either(again, rest)
            self.branches.update(zip(start, branches, strict=True))
        else:
            start = rest
            for _ in range(most - least):
                again = self._build(body, start)
                start = self._first_of([rest, again] if lazy else [again, rest])
        for _ in range(least):
            start = self._build(body, start)
        return start

    def _behind(self, tree: Tree, earlier: int) -> int:
        """A node that matches where the tree has just matched, right after `earlier` did."""
        self._budget.spend(4 * STEP_COST)
        match tree:
            case Character(test):
                return self._node(Behind(test, earlier))
            case Series(parts):
                for part in parts:
                    earlier = self._behind(part, earlier)
                return earlier
            case Choice(branches):
                nodes = (self._behind(branch, earlier) for branch in branches)
                return self._first_of([_Rest(node, node) for node in nodes]).follow
            case Repeat(body, least, most) if least == most:
                for _ in range(least):
                    earlier = self._behind(body, earlier)
                return earlier
        raise CannotCompile("a look-behind holds more than characters and alternatives")


def _either(first: _Rest, second: _Rest) -> list[Branch]:
    return [Branch(first.choose_by, *both) for both in zip(first, second, strict=True)]


def _can_be_empty(tree: Tree) -> bool:
    match tree:
        case Series(parts):
            return all(map(_can_be_empty, parts))
        case Choice(branches):
            return any(map(_can_be_empty, branches))
        case Repeat(body, least):
            return least == 0 or _can_be_empty(body)
        case Atomic(body):
            return _can_be_empty(body)
    return isinstance(tree, LookAround)
