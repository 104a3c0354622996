"""A perfect hash table from a pair of tokens to its merge's rank.

    entry     left: 22 bits | right: 22 bits | rank: 20 bits

A pair's hash picks a group, and the group's *pilot* is mixed into the hash to pick the slot. Each
pilot is searched for so that no two pairs share a slot. A lookup thus reads one entry and never
branches, which made encoding 10% faster than buckets did.
"""

import random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe_studio.kernels.arrays import Int32s, Int64s, power_of_two
from bpe_studio.kernels.intrinsics import choose, raw
from bpe_studio.kernels.runtime import inline, kernel

ID_BITS = 22
RANK_BITS = 20
NO_RANK = (1 << RANK_BITS) - 1
NO_ID = (1 << ID_BITS) - 1

_KEY_MASK = (1 << (2 * ID_BITS)) - 1
_EMPTY = -1
_PILOTS = 1 << 16
_FIRST_SPREAD, _SECOND_SPREAD = 0x4F1B_BCDC_BFA5_3E0B, 0x2C9F_B3E5_71D8_46A3


class RankTable(NamedTuple):
    entries: Int64s
    pilots: NDArray[np.uint16]
    spread: int
    """The odd number by which a key is multiplied to hash it."""


class _Groups(NamedTuple):
    """Linked lists of each group's entries, which are numbered from 1 as they were given."""

    entries: Int64s
    newest: Int32s
    older: Int32s


class RankTableBuilder:
    def __init__(self, most_pairs: int) -> None:
        self._entries, self._count = np.empty(most_pairs + 1, np.int64), 0
        self._start_over(_FIRST_SPREAD)

    def add(self, lefts: Int32s, rights: Int32s, ranks: Int64s) -> RankTable:
        """A pair that is already there keeps its rank."""
        first, self._count = self._count + 1, self._count + len(ranks)
        keys = (lefts.astype(np.int64) << ID_BITS) | rights
        self._entries[first : self._count + 1] = (keys << RANK_BITS) | ranks
        # Very rarely, no pilot suits some large group. Another hash forms other groups.
        while not _insert(self.table, self._groups, first, self._count):
            self._start_over(random.SystemRandom().getrandbits(63) | 1)
            first = 1
        return self.table

    def _start_over(self, spread: int) -> None:
        size = len(self._entries)
        pilots = np.zeros(power_of_two(size // 2), np.uint16)
        self.table = RankTable(np.full(2 * size, _EMPTY, np.int64), pilots, spread)
        newest, older = np.zeros(len(pilots), np.int32), np.empty(size, np.int32)
        self._groups = _Groups(self._entries, newest, older)


@inline
def _group(table: RankTable, key: int) -> int:
    return ((key * table.spread) >> (2 * ID_BITS)) & (len(table.pilots) - 1)


@inline
def slot_of(table: RankTable, key: int) -> int:
    """The one slot in which the pair can be."""
    pilot = raw(table.pilots)[_group(table, key)]
    fraction = ((((key * table.spread) ^ (pilot << 16)) * _SECOND_SPREAD) >> 32) & 0xFFFF_FFFF
    return int((fraction * len(table.entries)) >> 32)


@inline
def rank_at(table: RankTable, slot: int, key: int) -> int:
    rest = raw(table.entries)[slot] ^ (key << RANK_BITS)
    return int(choose((rest >> RANK_BITS) == 0, rest, NO_RANK))


@inline
def rank_of(table: RankTable, key: int) -> int:
    return rank_at(table, slot_of(table, key), key)


@inline
def _key_of(entry: int) -> int:
    return (entry >> RANK_BITS) & _KEY_MASK


@inline
def _take_out(table: RankTable, groups: _Groups, entry: int, until: int) -> None:
    while entry != until:
        table.entries[slot_of(table, _key_of(groups.entries[entry]))] = _EMPTY
        entry = groups.older[entry]


@inline
def _put_in(table: RankTable, groups: _Groups, newest: int) -> bool:
    """Puts in a whole group, or none of it."""
    entry = newest
    while entry:
        slot = slot_of(table, _key_of(groups.entries[entry]))
        if table.entries[slot] != _EMPTY:
            _take_out(table, groups, newest, entry)
            return False
        table.entries[slot], entry = groups.entries[entry], groups.older[entry]
    return True


@kernel
def _insert(table: RankTable, groups: _Groups, first: int, last: int) -> bool:
    """Adds a range of the entries. False if some group fits with no pilot."""
    slots, entries, older = raw(table.entries), raw(groups.entries), raw(groups.older)
    for new in range(first, last + 1):
        key = _key_of(entries[new])
        if rank_of(table, key) != NO_RANK:
            continue
        group, slot = _group(table, key), slot_of(table, key)
        older[new], groups.newest[group] = groups.newest[group], new
        if slots[slot] == _EMPTY:
            slots[slot] = entries[new]
            continue
        _take_out(table, groups, older[new] + 0, 0)
        while not _put_in(table, groups, new):
            if table.pilots[group] == _PILOTS - 1:
                return False
            table.pilots[group] += 1
    return True
