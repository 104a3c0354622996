"""The tables by which the scanner runs a bimachine, one or two bytes a step.

The backward pass knows a step's bytes and the right state after them. Those decide what the step
does in every left state: its marks, and the left state after it. So the backward pass notes only
which of these effects the step has, and the forward pass reads nothing else.
"""

import numpy as np

from bpe_studio.kernels.arrays import Bytes, Int64s, UInt32s, power_of_two
from bpe_studio.kernels.scan import (
    AT_END,
    CONTINUATION_CODES,
    GAP,
    GAP_CODE,
    HALF_BITS,
    STARTS_PIECE,
)
from bpe_studio.splitting.bimachine import Bimachine
from bpe_studio.splitting.states import Table, number_rows

_HALF_MASK = (1 << HALF_BITS) - 1
_MOST_EFFECTS = {2: 1 << 19, 1: 1 << 22}
"""By stride. It bounds the time and memory of making the tables."""


def step_tables(
    machine: Bimachine, kinds: Int64s, fates: Bytes, stride: int
) -> tuple[Bytes, UInt32s, UInt32s] | None:
    """The scanner's `units`, `backward` and `forward`; None if they would be too large.

    `kinds` is by code, and `fates` by kind.
    """
    # Two more kinds: a continuation byte leaves both automata as they are, and a gap resets them.
    inside, gap, count = range(len(fates), len(fates) + 3)
    kinds = kinds.copy()
    kinds[CONTINUATION_CODES], kinds[GAP_CODE] = inside, gap
    left, right = _with_two_kinds(machine.left), _with_two_kinds(machine.right)
    if len(left) * len(right) * count**stride > _MOST_EFFECTS[stride]:
        return None
    marks = np.zeros((len(left), count, len(right)), np.uint32)
    marks[:, :inside] = machine.cuts[:, None] * (fates | STARTS_PIECE)[:, None]
    marks[:, gap] = STARTS_PIECE | GAP

    # A step of one byte is a step of two whose second byte does nothing.
    second, first = np.divmod(np.arange(count**stride), count)
    unit_of = kinds[:, None] * count * (stride - 1) + kinds
    if stride == 1:
        second = np.full_like(first, inside)
    right_between, left_between = right[:, second], left[:, first]
    right_before, left_after = right[right_between, first], left[left_between, second]
    effects = marks[:, first, right_before] | (left_after[:, None] << HALF_BITS)
    effects |= marks[left_between[:, None], second, right_between] << 8

    columns, distinct = number_rows(effects.reshape(len(left), -1).T)
    columns = columns.reshape(right_before.shape)
    units, distinct_units = number_rows(right_before.T, columns.T)
    backward = _packed(columns[:, distinct_units], right_before[:, distinct_units])
    chosen = effects.reshape(len(left), -1)[:, distinct]
    forward = _packed(chosen & _HALF_MASK, chosen >> HALF_BITS)
    if max(backward.size, forward.size) > 1 << HALF_BITS or len(distinct_units) > 256:
        return None
    return units.astype(np.uint8)[unit_of], backward, forward


def _packed(outputs: Table, next_states: Table) -> UInt32s:
    """Rows are padded to a power of two."""
    table = np.zeros((len(outputs), power_of_two(outputs.shape[1])), np.uint32)
    table[:, : outputs.shape[1]] = outputs | ((next_states * table.shape[1]) << HALF_BITS)
    return table


def _with_two_kinds(transitions: Table) -> UInt32s:
    states = np.arange(len(transitions))
    return np.column_stack([transitions, states, np.full_like(states, AT_END)]).astype(np.uint32)
