import base64

import pytest
import tiktoken

import bpe_studio as bpe
from bpe_studio.splitting.splits import SPLITS
from tests.formats.support import (
    assert_same_model,
    each_transformers,
    edit_json,
    mixed_texts,
    trained,
    write_json,
)

PATTERN, SPECIALS, KEPT = SPLITS["qwen2"].pattern, 24, 350


def ordinary_tokens():
    return trained(split="qwen2", special_tokens=()).model.tokens


def tekken_json(path, **more):
    vocab = [
        {"rank": rank, "token_bytes": base64.b64encode(token).decode(), "token_str": None}
        for rank, token in enumerate(ordinary_tokens())
    ]
    sizes = {"default_vocab_size": SPECIALS + KEPT, "default_num_special_tokens": SPECIALS}
    return write_json(path, {"config": {"pattern": PATTERN, **sizes}, "vocab": vocab, **more})


@each_transformers
def test_the_ranks_are_cut_to_size_and_follow_the_special_tokens(ask, tmp_path):
    opened = bpe.load(tekken_json(tmp_path / "any name"))
    ranks = {token: rank + SPECIALS for rank, token in enumerate(ordinary_tokens()[:KEPT])}
    peer = tiktoken.Encoding("any", pat_str=PATTERN, mergeable_ranks=ranks, special_tokens={})
    texts = mixed_texts(100)
    assert [opened.encode(text) for text in texts] == [peer.encode(text) for text in texts]
    assert opened.encode("<s>[INST]<pad><SPECIAL_23>", specials=True) == [1, 3, 11, 23]
    opened.save(tmp_path / "saved")
    assert_same_model(bpe.load(tmp_path / "saved"), opened)
    assert ask(tmp_path / "saved", "t.encode('ferry')") == [1, *peer.encode("ferry")]


def test_a_file_may_list_its_special_tokens(tmp_path):
    listed = [{"rank": rank, "token_str": name} for rank, name in enumerate(["</s>", "[THINK]"])]
    tekken_json(tmp_path / "tekken.json", special_tokens=listed)
    assert list(bpe.load(tmp_path).special_tokens)[:3] == ["</s>", "[THINK]", "<SPECIAL_2>"]
    assert bpe.load(tmp_path).roles == {"eos": "</s>"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d["config"].update(default_vocab_size=900), "asks for 876 tokens"),
        (lambda d: d["config"].update(default_num_special_tokens=10**9), "1000000"),
        (lambda d: d["config"].update(default_num_special_tokens=5), "5 special tokens"),
        (lambda d: d["config"].update(pattern="("), "pattern"),
        (lambda d: d["vocab"].pop(7), "entry 7 of vocab has the rank 8"),
        (lambda d: d["vocab"][300].update(token_bytes="YQ=="), "b'a' is listed twice"),
        (lambda d: d["vocab"][300].update(token_bytes="*"), r"base64.*vocab\[300\]"),
        (lambda d: d["vocab"][0].update(token_bytes="AAAAAA=="), "every byte"),
    ],
)
def test_damage_is_named(change, message, tmp_path):
    edit_json(tekken_json(tmp_path / "tekken.json"), change)
    with pytest.raises(bpe.BpeError, match=rf"tekken\.json: .*{message}"):
        bpe.load(tmp_path)
