"""A split as a bimachine: two automata that together say where text is cut.

The left automaton reads the text before a place, and the right one reads the text after it,
backwards. A table by their two states says whether a piece starts there. Both read *kinds*:
characters that the split never tells apart are of one kind.

In this form any split has one smallest version, two splits in a row are again one bimachine, and
the places where text may be divided can be read off the tables.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.kernels.arrays import Int64s
from bpe_studio.splitting.states import Budget, Table, explore, minimize, number_rows


class Kinds(NamedTuple):
    """The code points from `starts[i]` up to the next start are of the kind `numbers[i]`."""

    starts: Int64s
    numbers: Int64s

    def of(self, points: NDArray[np.integer]) -> Int64s:
        return self.numbers[np.searchsorted(self.starts, points, "right") - 1]


class Bimachine(NamedTuple):
    """Each automaton is in state 0 when it has read nothing. There, text is always cut."""

    kinds: Kinds
    left: Table
    """The next state, by state and kind. So is `right`."""
    right: Table
    cuts: NDArray[np.bool_]
    """By left state and right state."""


def smallest(machine: Bimachine, budget: Budget) -> Bimachine:
    """The same split with the fewest states and kinds."""
    left, rows = minimize(machine.left, machine.cuts, budget)
    right, columns = minimize(machine.right, machine.cuts[rows].T, budget)
    merged, kept = number_rows(left.T, right.T)
    numbers = merged[machine.kinds.numbers]
    changes = np.diff(numbers, prepend=-1) != 0
    kinds = Kinds(machine.kinds.starts[changes], numbers[changes])
    return Bimachine(kinds, left[:, kept], right[:, kept], machine.cuts[np.ix_(rows, columns)])


def chained(outer: Bimachine, inner: Bimachine) -> Bimachine:
    """One machine that cuts as `outer` does, and then cuts each piece as `inner` does."""
    budget = Budget()
    starts = np.union1d(outer.kinds.starts, inner.kinds.starts)
    outer_kinds, inner_kinds = outer.kinds.of(starts), inner.kinds.of(starts)
    numbers, kept = number_rows(outer_kinds, inner_kinds)
    outer_left, outer_right = (table[:, outer_kinds[kept]] for table in (outer.left, outer.right))
    inner_left, inner_right = (table[:, inner_kinds[kept]] for table in (inner.left, inner.right))
    lefts, left = _chained_side(outer_left, outer_right, outer.cuts, inner_left, budget)
    rights, right = _chained_side(outer_right, outer_left, outer.cuts.T, inner_right, budget)
    # Where `outer` cuts, `inner` is in state 0, and so cuts too.
    cuts = inner.cuts[lefts[:, 1 + rights[:, 0]], rights[:, 1 + lefts[:, 0]].T]
    return smallest(Bimachine(Kinds(starts, numbers), left, right, cuts), budget)


def _chained_side(
    outer: Table, opposite: Table, cuts: Table, inner: Table, budget: Budget
) -> tuple[Table, Table]:
    """The states and transitions of one side of a chain.

    The inner automaton starts again at each outer cut, but those also depend on the text that is
    not yet read. So a state is the outer state, followed by the inner state for each state that
    the opposite outer automaton may turn out to be in.
    """
    kinds = np.arange(outer.shape[1])[:, None]

    def step(states: Table) -> Table:
        outer_states = outer[states[:, 0]]
        inner_states = inner[states[:, 1 + opposite.T], kinds] * ~cuts[outer_states]
        return np.concatenate([outer_states[:, :, None], inner_states], axis=2)

    return explore(np.zeros(1 + len(opposite), np.int16), step, 2 * opposite.size, budget)


def safe_cuts(machine: Bimachine) -> NDArray[np.bool_]:
    """By two kinds: whether any text may be divided between them without changing a piece.

    A piece must always start there, and one character to either side, each automaton must be in
    the state that it would have if the text ended at the cut. This finds every such pair only if
    the machine is the smallest, in which states that act alike are equal.
    """
    after, before = _states_by_kind(machine.left), _states_by_kind(machine.right)
    may_be_joined = after @ ~machine.cuts @ before.T
    right_side_differs = after @ (machine.left != machine.left[0])
    left_side_differs = before @ (machine.right != machine.right[0])
    safe: NDArray[np.bool_] = may_be_joined + right_side_differs + left_side_differs.T == 0
    return safe


def _states_by_kind(transitions: Table) -> NDArray[np.float32]:
    """By kind and state: 1 if the automaton can be in that state just after reading that kind."""
    states, kinds = transitions.shape
    possible = np.zeros((kinds, states), np.float32)
    possible[np.arange(kinds), transitions] = 1
    return possible
