import numba
import numpy as np
import pytest

from bpe_studio.kernels import rank_table
from bpe_studio.kernels.rank_table import ID_BITS, NO_RANK, RankTableBuilder, rank_of


@numba.njit
def look_up(table, keys):
    for index in range(len(keys)):
        keys[index] = rank_of(table, keys[index])


# With the hash 1, small IDs all fall into one group, which no pilot can place.
@pytest.mark.parametrize("spread", [rank_table._FIRST_SPREAD, 1])
@pytest.mark.parametrize(("count", "ids"), [(0, 9), (1, 9), (500, 9), (50_000, 1 << 21)])
def test_each_pair_has_its_first_rank_and_no_other_has_one(monkeypatch, spread, count, ids):
    monkeypatch.setattr(rank_table, "_FIRST_SPREAD", spread)
    pairs = np.random.default_rng(count).integers(ids, size=(2 * count + 50, 2), dtype=np.int32)
    builder = RankTableBuilder(count)
    for rows in np.array_split(np.arange(count), 3):
        builder.add(pairs[rows, 0], pairs[rows, 1], rows)
    keys = [(left << ID_BITS) | right for left, right in pairs.tolist()]
    expected = {key: rank for rank, key in reversed(list(enumerate(keys[:count])))}
    found = np.array(keys)
    look_up(builder.table, found)
    assert found.tolist() == [expected.get(key, NO_RANK) for key in keys]
    assert (builder.table.spread == spread) == (spread != 1 or count <= 500)
