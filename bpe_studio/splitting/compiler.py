"""Compiling a pattern to a bimachine, by way of its program.

At a place in a text, each node of the program has an *outcome*: `FAIL`, `ACCEPT`, or the node that
takes the next character on the path that a backtracking engine would end on. Three automata are
built in turn:

    contexts   reads forwards    which look-behinds match here; one state if there are none
    right      reads backwards   for each context, the outcome of every node that a path can be at
    left       reads forwards    the context and, for each right state, the node that the path is at

A piece ends where the outcome of the path's node is `ACCEPT`.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from bpe_studio.kernels.utf8 import CODE_POINTS
from bpe_studio.splitting.bimachine import Bimachine, Kinds, smallest
from bpe_studio.splitting.program import ACCEPT, FAIL, Program
from bpe_studio.splitting.states import STEP_COST, Budget, Table, explore, number_rows, too_complex
from bpe_studio.splitting.syntax import CannotCompile, parse
from bpe_studio.splitting.unicode import EVERYTHING, CharacterSet, contains

_MOST_NODES = 10_000


def compile_pattern(pattern: str) -> Bimachine:
    """Raises `CannotCompile` with the reason, after a bounded amount of work."""
    budget = Budget()
    tree, sets = parse(pattern)
    program = Program(tree, budget)
    if program.size > _MOST_NODES:
        raise too_complex()
    kinds, passes = kinds_of([*sets, EVERYTHING], budget)  # The last is `ANY_CHARACTER`.
    return smallest(Bimachine(kinds, *_Compiler(program, passes, budget).tables()), budget)


def kinds_of(sets: Sequence[CharacterSet], budget: Budget) -> tuple[Kinds, Table]:
    """The kinds that the sets tell apart, and by kind and set, whether it is in the set."""
    starts = np.unique(np.concatenate([[0], *sets]))
    starts = starts[starts < CODE_POINTS]
    budget.spend(4 * len(starts) * len(sets))
    is_member = np.column_stack([contains(characters, starts) for characters in sets])
    numbers, firsts = number_rows(is_member)
    return Kinds(starts, numbers), is_member[firsts]


def _columns(nodes: Mapping[int, tuple[int, ...]], width: int) -> Table:
    """The nodes' numbers, and then each of their fields."""
    rows = [(number, *node) for number, node in nodes.items()]
    return np.array(rows, np.int16).reshape(-1, 1 + width).T


class _Compiler:
    def __init__(self, program: Program, passes: Table, budget: Budget) -> None:
        self._size, self._start, self._passes = program.size, program.start, passes
        self._budget = budget
        self._takes, self._take_tests, self._take_following = _columns(program.takes, 2)
        self._behinds, self._behind_tests, self._behind_earlier = _columns(program.behinds, 2)
        self._levels = self._in_levels(_columns(program.branches, 3))
        self._entries = np.union1d(self._take_following, [ACCEPT, program.start])
        """The nodes that a path can be at between two characters."""
        self._contexts, self._next_context = self._context_automaton()

    def _in_levels(self, branches: Table) -> list[Table]:
        """The branches in groups, each of which refers to no branch of its own or a later group."""
        is_known = np.ones(self._size, bool)
        is_known[branches[0]] = False
        levels = []
        while branches.size:
            self._budget.spend(branches.size + 5 * STEP_COST)
            is_ready = is_known[branches[1:]].all(axis=0)
            levels.append(branches[:, is_ready])
            is_known[branches[0, is_ready]] = True
            branches = branches[:, ~is_ready]
        return levels

    def _outcomes(self, behinds: Table, takes: Table) -> Table:
        """Every node's outcome, given which look-behinds and which takes can match.

        The first axis is the node. The other axes are any number of cases.
        """
        self._budget.spend(5 * STEP_COST * len(self._levels))
        outcomes = np.zeros((self._size, *takes.shape[1:]), np.int16)
        outcomes[ACCEPT] = ACCEPT
        outcomes[self._behinds] = behinds * ACCEPT
        outcomes[self._takes] = (takes.T * self._takes).T
        for nodes, tests, if_true, if_false in self._levels:
            outcomes[nodes] = np.where(outcomes[tests], outcomes[if_true], outcomes[if_false])
        return outcomes

    def _context_automaton(self) -> tuple[Table, Table]:
        """By look-behind and context, whether it matches; and the contexts' transitions."""
        if not len(self._behinds):
            return np.zeros((0, 1), bool), np.zeros((1, len(self._passes)), np.int16)

        def step(contexts: Table) -> Table:
            outcomes = self._outcomes(contexts.T, np.zeros((len(self._takes), len(contexts)), bool))
            matched_earlier = outcomes[self._behind_earlier].T != FAIL
            return np.asarray(matched_earlier[:, None] & self._passes[:, self._behind_tests])

        start, cost = np.zeros(len(self._behinds), bool), self._size * len(self._passes)
        contexts, transitions = explore(start, step, cost, self._budget)
        return contexts.T, transitions

    def _right_automaton(self) -> tuple[Table, Table]:
        """The outcomes by state, context and entry; and the states' transitions."""
        contexts, kinds = self._next_context.shape
        following = np.searchsorted(self._entries, self._take_following)
        passes = self._passes[:, self._take_tests].T

        def step(states: Table) -> Table:
            later = states.reshape(len(states), contexts, -1).transpose(2, 0, 1)[following]
            takes = (later != FAIL)[:, :, self._next_context.T] & passes[:, None, :, None]
            outcomes = self._outcomes(self._contexts[:, None, None], takes)
            return np.asarray(np.moveaxis(outcomes[self._entries], 0, -1))

        at_end = self._outcomes(self._contexts, np.zeros((len(self._takes), contexts), bool))
        start = at_end[self._entries].T.ravel()
        states, transitions = explore(start, step, self._size * contexts * kinds, self._budget)
        return states.reshape(len(states), contexts, -1), transitions

    def tables(self) -> tuple[Table, Table, Table]:
        """The left and right automata, and the cuts."""
        outcomes, right = self._right_automaton()
        accept, start = np.searchsorted(self._entries, [ACCEPT, self._start])
        first_takes = outcomes[:, :, start, None]
        if (first_takes == ACCEPT).any():
            raise CannotCompile("it can match empty text")
        ends_piece = outcomes == ACCEPT
        entry_after = np.zeros(self._size, np.int16)
        entry_after[self._takes] = np.searchsorted(self._entries, self._take_following)
        next_entries = entry_after[np.where(ends_piece, first_takes, outcomes)]
        every_right = np.arange(len(right))

        def step(states: Table) -> Table:
            contexts, entries = states[:, :1], states[:, 1:]
            after = next_entries[every_right, contexts, entries][:, right.T]
            return np.concatenate([self._next_context[contexts[:, 0], :, None], after], axis=2)

        first = np.array([0, *[accept] * len(right)], np.int16)
        states, left = explore(first, step, right.size, self._budget)
        return left, right, ends_piece[every_right, states[:, :1], states[:, 1:]]
