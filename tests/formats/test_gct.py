import pytest

import bpe_studio as bpe
from bpe_studio.formats import identify
from tests.formats.support import (
    BPE_RECIPES,
    CORPUS,
    assert_same_model,
    read_json,
    trained,
    write_json,
)

BYTES = {f"<0x{byte:02X}>": byte for byte in range(256)}


def write_gct(folder, vocab, **more):
    folder.mkdir(exist_ok=True)
    return write_json(folder / "tokenizer.json", {"vocab": vocab, **more})


@pytest.mark.parametrize(
    ("vocab", "produced"),
    [(BYTES | {"A": 256}, 256), ({"A": 256} | BYTES, 65), (BYTES | {"A": 300, "<0x41>": 65}, 300)],
)
def test_the_later_of_two_names_is_produced_also_after_saving(vocab, produced, tmp_path):
    opened = bpe.load(write_gct(tmp_path, vocab))
    opened.save(tmp_path / "saved")
    assert opened.encode("A") == bpe.load(tmp_path / "saved").encode("A") == [produced]
    assert_same_model(bpe.load(tmp_path / "saved"), opened)


def test_missing_bytes_are_listed_even_if_their_text_is_a_token(tmp_path):
    vocab = {name: byte for name, byte in BYTES.items() if byte not in (0x41, 0xFE)} | {"A": 65}
    with pytest.raises(bpe.BpeError, match=r"tokenizer\.json: .*missing: <0x41> <0xFE>$"):
        bpe.load(write_gct(tmp_path, vocab))


def test_another_type_is_refused_by_name(tmp_path):
    with pytest.raises(bpe.BpeError, match="'Trie'"):
        bpe.load(write_gct(tmp_path, BYTES, type="Trie"))


@pytest.mark.parametrize("recipe", BPE_RECIPES)
def test_any_model_converts(recipe, tmp_path):
    trained(recipe).export(tmp_path, format="gct")
    document = read_json(tmp_path / "tokenizer.json")
    assert document["type"] == "GCT"
    assert list(document["vocab"].items())[:256] == list(BYTES.items())
    ids = bpe.load(tmp_path).encode(CORPUS)
    assert bpe.load(tmp_path).decode(ids) == CORPUS
    assert len(ids) < len(CORPUS.encode())


def test_tiers_open_together_in_order_of_size(tmp_path):
    for extra, tier in enumerate(["S", "M", "L", "XL"]):
        write_gct(tmp_path / tier, BYTES | {"ab" * (n + 1): 256 + n for n in range(extra)})
    assert identify(tmp_path).tiers and identify(tmp_path) and not identify(tmp_path / "S").tiers
    sizes = [(tier, len(tokenizer)) for tier, tokenizer in bpe.load_tiers(tmp_path).items()]
    assert sizes == [("S", 256), ("M", 257), ("L", 258), ("XL", 259)]
    with pytest.raises(bpe.BpeError, match="load_tiers"):
        bpe.load(tmp_path)
    (tmp_path / "L/tokenizer.json").write_text("{")
    with pytest.raises(bpe.BpeError, match=r"L.tokenizer\.json"):
        bpe.load_tiers(tmp_path)


def test_a_folder_without_tiers_says_so(tmp_path):
    with pytest.raises(bpe.BpeError, match="S, M, L, XL"):
        bpe.load_tiers(tmp_path)
