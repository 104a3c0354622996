"""Building and minimizing deterministic automata, within a budget of work."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpe_studio.kernels.arrays import Int64s
from bpe_studio.splitting.syntax import CannotCompile

Table = NDArray[Any]

MOST_STATES = 2048
STEP_COST = 500
"""What one step of Python, or one small NumPy call, costs in the budget's unit."""

_ROW_COST = 60
_CELLS_AT_ONCE = 1 << 20


class Budget:
    """Bounds the time and memory of compiling. The unit is one cell of an array.

    It counts work and not seconds, so that a pattern compiles on every machine or on none.
    """

    def __init__(self) -> None:
        self._left = 60_000_000

    def spend(self, cells: int) -> None:
        self._left -= cells
        if self._left < 0:
            raise too_complex()


def too_complex() -> CannotCompile:
    return CannotCompile("its automaton would be too large")


def _keys(rows: Table) -> list[bytes]:
    rows = np.ascontiguousarray(rows)
    keys: list[bytes] = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel().tolist()
    return keys


def number_rows(*columns: Table) -> tuple[Int64s, Int64s]:
    """Numbers the distinct rows as they appear. Returns each row's number, and each one's first."""
    numbers: dict[bytes, int] = {}
    keys = _keys(np.column_stack(columns))
    labels = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
    return labels, np.flatnonzero(np.diff(np.maximum.accumulate(labels), prepend=-1))


def explore(
    start: Table, step: Callable[[Table], Table], cost: int, budget: Budget
) -> tuple[Table, Table]:
    """All states that can be reached from `start`, which is state 0, and their transitions.

    A state is a vector. `step` maps an array [state, cell] to [state, input, cell], and touches
    about `cost` cells for each state.
    """
    states, numbers = [start], {start.tobytes(): 0}
    transitions: list[int] = []
    done = 0
    while done < len(states):
        some = np.array(states[done : done + 1 + _CELLS_AT_ONCE // cost])
        budget.spend(len(some) * cost + 10 * STEP_COST)
        successors = step(some).astype(start.dtype, copy=False).reshape(-1, len(start))
        budget.spend(len(successors) * _ROW_COST)
        for key in _keys(successors):
            if key not in numbers:
                if len(states) == MOST_STATES:
                    raise too_complex()
                numbers[key] = len(states)
                states.append(np.frombuffer(key, start.dtype))
            transitions.append(numbers[key])
        done += len(some)
    return np.array(states), np.array(transitions, np.int16).reshape(len(states), -1)


def minimize(transitions: Table, outputs: Table, budget: Budget) -> tuple[Table, Int64s]:
    """Merges the states that no input tells apart by their outputs (Moore's algorithm).

    Returns the new transitions, and an old state for each new one. State 0 stays state 0.
    """
    labels, kept = number_rows(outputs)
    while True:
        budget.spend(transitions.size + len(transitions) * _ROW_COST // 2)
        count, small = len(kept), labels.astype(np.int16)
        labels, kept = number_rows(small, small[transitions])
        if len(kept) == count:
            return small[transitions[kept]], kept
