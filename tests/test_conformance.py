"""Expected values from independent implementations."""

import json
from pathlib import Path

import pytest

import bpe_studio as bpe

DATA = Path(__file__).parent / "data" / "conformance"
RECIPES = ["byte-level", "end-of-word", "characters", "classroom", "longest-match"]

KEYS = {"texts", "options", "files", "merges", "merge_counts", "vocab", "encode"}


def read(name):
    return json.loads((DATA / f"{name}.json").read_text("utf-8"))


CASES = [
    pytest.param(case, id=f"{recipe}-{number}")
    for recipe in RECIPES
    for number, case in enumerate(read(recipe))
]


def check(tokenizer, case):
    assert case.keys() <= KEYS
    if "merges" in case:
        assert tokenizer.merges == [tuple(merge) for merge in case["merges"]]
    if "vocab" in case:
        assert tokenizer.vocab == case["vocab"]
        assert len(tokenizer) == len(case["vocab"])
    for row in case["encode"]:
        if "hex" in row:
            data = bytes.fromhex(row["hex"])
            ids = tokenizer.encode_bytes(data)
            assert tokenizer.decode_bytes(ids) == data
            got = {"hex": row["hex"], "tokens": [tokenizer.model.names[id_] for id_ in ids]}
        else:
            ids = tokenizer.encode(row["text"])
            got = {"text": row["text"], "tokens": tokenizer.tokenize(row["text"])}
        got |= {"ids": ids, "decoded": tokenizer.decode(ids)}
        assert {key: got[key] for key in row} == row


@pytest.mark.parametrize("case", CASES)
def test_case(case, tmp_path):
    files = {name: text.encode() for name, text in case.get("files", {}).items()}
    if "texts" in case:
        trained = bpe.train_from_texts(case["texts"], **case["options"])
        check(trained, case)
        if "merge_counts" in case:
            assert trained.merge_counts == case["merge_counts"]
        trained.save(tmp_path / "saved")
        check(bpe.load(tmp_path / "saved"), case)
        assert {name: (tmp_path / "saved" / name).read_bytes() for name in files} == files
    if files:
        (tmp_path / "given").mkdir()
        for name, content in files.items():
            (tmp_path / "given" / name).write_bytes(content)
        check(bpe.load(tmp_path / "given"), case)


@pytest.mark.parametrize(("split", "rows"), read("splits").items())
def test_split(split, rows):
    tokenizer = bpe.train_from_texts(["a"], split=split)
    for row in rows:
        assert tokenizer.pieces(row["text"]) == row["pieces"]
