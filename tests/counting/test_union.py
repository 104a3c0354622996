from collections import Counter

import numpy as np
import pytest

from bpe_studio.batch import Batch
from bpe_studio.counting import counter
from bpe_studio.counting.counts import PieceCounts


def as_counts(given):
    data, _, ends = Batch.of(list(given))
    return PieceCounts(data, np.append(0, ends), np.array(list(given.values()), np.int64), 0)


@pytest.mark.parametrize("reserved", [0, 100_000])
def test_each_part_finds_its_own_pieces_even_if_the_table_grew(monkeypatch, reserved):
    monkeypatch.setattr(counter, "_MOST_RESERVED", reserved)
    draw = np.random.default_rng(0)
    numbers = [draw.integers(50_000, size=size).tolist() for size in (3, 5000, 0, 40_000, 9)]
    parts = [Counter(b"%d" % number * (1 + number % 5) for number in some) for some in numbers]
    union = counter.union_of(list(map(as_counts, parts)))
    pieces = union.pieces.batch(0, len(union.pieces)).segments()
    assert sorted(pieces) == sorted(set().union(*parts))
    for part, rows, counts in zip(parts, union.rows, union.counts, strict=True):
        assert {pieces[row]: count for row, count in zip(rows, counts, strict=True)} == part
