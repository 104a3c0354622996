import numpy as np
import pytest

from bpe_studio import BpeError
from bpe_studio.id_text import format_ids, id_spans, parse_ids


@pytest.mark.parametrize(
    "ids", [[], [0], [10, 0, 100, 4_000_000], [*range(1001)] * 300], ids=lambda ids: str(len(ids))
)
def test_ids_are_spelled_and_read_back(ids):
    text = format_ids(np.array(ids, np.uint32))
    assert text == " ".join(map(str, ids))
    assert parse_ids(text, "it").tolist() == parse_ids(str(ids), "it").tolist() == ids


def test_separators():
    text = " [(1, 22);\r\n\t333\N{NO-BREAK SPACE}04] "
    assert parse_ids(text, "it").tolist() == [1, 22, 333, 4]
    assert [text[start:end] for start, end in id_spans(text).T] == ["1", "22", "333", "04"]


@pytest.mark.parametrize(
    "word", ["-1", "1.5", "x7", "7x", "٣", "9" * 19, "\f", "\ud83e"], ids=ascii
)
@pytest.mark.parametrize("before", [0, 131_072])
def test_what_is_no_id_is_named(word, before):
    with pytest.raises(BpeError) as caught:
        parse_ids("5 " * before + f"{word} 6", "the list")
    assert f"the list holds {word!r}" in str(caught.value)
