import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bpe_studio as bpe
from bpe_studio import limits
from tests.formats.support import (
    BPE_RECIPES,
    CORPUS,
    RECIPES,
    assert_same_model,
    contents,
    edit_json,
    read_json,
    trained,
    write_json,
)


@pytest.mark.parametrize("recipe", RECIPES)
def test_saving_then_loading_changes_nothing(recipe, tmp_path):
    tokenizer = trained(recipe)
    assert tokenizer.save(tmp_path / "größe 1") is None
    opened = bpe.load(tmp_path / "größe 1")
    assert_same_model(opened, tokenizer)
    assert (opened.merge_counts, opened.stop_reason) == (
        tokenizer.merge_counts,
        tokenizer.stop_reason,
    )
    histories = (each.model.history.bytes_per_token() for each in (opened, tokenizer))
    assert np.array_equal(*histories)
    pickle.loads(pickle.dumps(opened)).save(tmp_path / "again")
    assert contents(tmp_path / "again") == contents(tmp_path / "größe 1")


@pytest.mark.parametrize("recipe", RECIPES)
def test_an_opened_model_truncates_and_extends_as_the_trained_one(recipe, tmp_path):
    trained(recipe).save(tmp_path / "saved")
    pair = (trained(recipe), bpe.load(tmp_path / "saved"))
    changes = [lambda tokenizer: tokenizer.truncated(len(tokenizer) - 20)]
    if recipe in BPE_RECIPES:
        changes.append(lambda base: bpe.train_from_texts(["quiz Ω quiz"], base=base, merges=3))
    for change in changes:
        change(pair[1]).save(tmp_path / "changed", overwrite=True)
        assert_same_model(bpe.load(tmp_path / "changed"), change(pair[0]))


_SPELLINGS = ["</w>", "<unk>", "!", "a", "_", "Ġa", "97 97", "256", "é", '"', "\\"]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.sampled_from(BPE_RECIPES),
    st.lists(st.sampled_from([*_SPELLINGS, " ", " "]), max_size=30).map("".join),
    st.lists(
        st.sampled_from(["aa", "aa ", "a</w>", "a</w> ", "a_", "Ġa", "97 97", "97 256", "  "]),
        unique=True,
    ),
)
def test_text_that_spells_a_marker_or_special_stays_distinct(
    tmp_path_factory, recipe, text, specials
):
    folder, text = tmp_path_factory.mktemp("spelled"), f"a {text} !</w>! a</w>a <unk>x"
    tokenizer = bpe.train_from_texts([text], recipe=recipe, special_tokens=specials, min_count=1)
    tokenizer.save(folder)
    opened = bpe.load(folder)
    assert_same_model(opened, tokenizer)
    assert opened.decode(opened.encode(text)) == tokenizer.decode(tokenizer.encode(text))


def test_words_are_saved_only_on_request(tmp_path):
    trained().save(tmp_path / "plain")
    trained().save(tmp_path / "words", words=True)
    assert "words" not in read_json(tmp_path / "plain/training.json")
    assert bpe.load(tmp_path / "words").model.history.words == trained().model.history.words != ()


def test_huge_counts_come_back_exactly(tmp_path):
    bpe.train_from_counts({"of": 2**60 + 1, "up": 9}).save(tmp_path)
    assert bpe.load(tmp_path).merge_counts == [2**60 + 1, 9]


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_again_by_a_windows_editor_open(recipe, encoding, tmp_path):
    trained(recipe).save(tmp_path)
    for name, content in contents(tmp_path).items():
        (tmp_path / name).write_bytes(content.decode().replace("\n", "\r\n").encode(encoding))
    for path in (tmp_path, tmp_path / "tokenizer.json"):
        assert_same_model(bpe.load(path), trained(recipe))
    trained().save(tmp_path, overwrite=True)


def assign(key, value):
    return lambda content: content.__setitem__(key, value)


def without(key):
    return lambda content: content.pop(key)


@pytest.mark.parametrize(
    ("recipe", "name", "change", "message"),
    [
        ("byte-level", "vocab.json", without("er"), r"merges\.json: merge \d+, \['e', 'r'\]"),
        ("byte-level", "vocab.json", without("Z"), r"vocab\.json: the starting token 'Z'"),
        ("byte-level", "vocab.json", assign("Z", 5), r"vocab\.json: .*'Z' share the ID 5"),
        ("byte-level", "vocab.json", assign("Z", True), r"vocab\.json: the ID of 'Z'"),
        ("byte-level", "vocab.json", assign("Z", 59.0), r"vocab\.json: the ID of 'Z'"),
        ("byte-level", "vocab.json", assign("Z", "59"), r"vocab\.json: the ID of 'Z'"),
        ("byte-level", "vocab.json", assign("Z", -1), r"vocab\.json: the ID of 'Z'"),
        ("byte-level", "vocab.json", assign("Z", 4_000_001), r"'Z'.*4,000,000"),
        ("byte-level", "vocab.json", assign("Z", 10**30), r"'Z'.*4,000,000"),
        ("byte-level", "vocab.json", assign("", 900), r"vocab\.json: .*900 is empty"),
        ("byte-level", "vocab.json", assign("Z ", 900), r"'Z' and 'Z ' are one token"),
        ("byte-level", "vocab.json", assign("x\ud800", 900), r"vocab\.json: .*surrogate.*x"),
        ("byte-level", "merges.json", assign(3, ["a"]), r"merges\.json: merge 4"),
        ("byte-level", "merges.json", assign(3, ["a", "zq"]), r"merge 4.*'zq' is not in"),
        ("byte-level", "merges.json", assign(0, ["<|padding|>", "a"]), "cannot be merged"),
        ("byte-level", "special_tokens.json", assign("<x>", 9), r"special_tokens\.json: .*'<x>'"),
        ("byte-level", "special_tokens.json", assign("<|padding|>", 900), "900, but 1"),
        ("byte-level", "model.json", assign("format_version", 2), r"model\.json: .*2 is newer"),
        ("byte-level", "model.json", assign("recipe", "unigram"), r"model\.json: .*'unigram'"),
        ("byte-level", "model.json", assign("split", "gpt9"), r"model\.json: .*'gpt9'"),
        ("byte-level", "model.json", without("split"), r"model\.json: .*split"),
        ("byte-level", "model.json", assign("added_tokens", [{"text": "q", "id": 9**9}]), "'q'"),
        ("byte-level", "training.json", assign("counts", [1]), r"training\.json: .*'counts'"),
        ("byte-level", "training.json", assign("saved", [2**63]), r"training\.json: .*saved"),
        ("end-of-word", "vocab.json", without("101 114"), r"'101 114' is not in vocab\.json"),
        ("end-of-word", "vocab.json", without("32"), "starting token '32'"),
        ("end-of-word", "vocab.json", without("200"), "starting token '200'"),
        ("end-of-word", "vocab.json", assign("256 97", 900), r"vocab\.json: '256 97'"),
        ("end-of-word", "merges.json", assign(0, ["101", "32"]), "'32' cannot be merged"),
        ("end-of-word", "merges.json", assign(0, ["</w>", "101"]), "merge 1.*not in vocab"),
        ("characters", "vocab.json", without("</w>"), "starting token '</w>'"),
        ("characters", "vocab.json", without("e"), "starting token 'e'"),
        ("characters", "vocab.json", assign("a b", 900), "'a b' holds whitespace"),
        ("classroom", "special_tokens.json", without("<unk>"), "'<unk>' is missing"),
        ("classroom", "model.json", assign("ignore_merges", True), "only byte-level"),
    ],
)
def test_damage_is_named_by_file_and_entry(recipe, name, change, message, tmp_path):
    trained(recipe).save(tmp_path)
    edit_json(tmp_path / name, change)
    with pytest.raises(bpe.BpeError, match=message):
        bpe.load(tmp_path)


@pytest.mark.parametrize(
    "name", ["vocab.json", "merges.json", "special_tokens.json", "model.json", "training.json"]
)
@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[: len(content) // 2],
        lambda content: b"",
        lambda content: b"\xff" + content,
        lambda content: b"[" * 100_000 + b"]" * 100_000,
        lambda content: b'{"a":' * 100_000,
    ],
    ids=["cut off", "empty", "not text", "nested lists", "nested objects"],
)
def test_a_broken_file_is_named_and_can_be_saved_over(name, damage, tmp_path):
    trained().save(tmp_path)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(bpe.BpeError, match=f"{name}: "):
        bpe.load(tmp_path)
    trained().save(tmp_path, overwrite=True)
    assert_same_model(bpe.load(tmp_path), trained())


@pytest.mark.parametrize(("name", "key"), [("vocab.json", "\\"), ("model.json", "split")])
def test_a_key_given_twice_is_refused(name, key, tmp_path):
    trained().save(tmp_path)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(b"{%b: 900," % json.dumps(key).encode() + content[1:])
    with pytest.raises(bpe.BpeError, match=f"{name}: .* is listed 2 times"):
        bpe.load(tmp_path)


@pytest.mark.parametrize("name", ["vocab.json", "merges.json", "special_tokens.json", "model.json"])
def test_a_missing_file_is_named(name, tmp_path):
    trained().save(tmp_path)
    (tmp_path / name).unlink()
    with pytest.raises(bpe.BpeError, match=name):
        bpe.load(tmp_path)


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "tokenizer.json").open("wb") as file:
        file.truncate(limits.MODEL_FILE_BYTES + 1)
    with pytest.raises(bpe.BpeError, match="1 GiB"):
        bpe.load(tmp_path)


def test_too_many_tokens_are_refused(tmp_path):
    trained().save(tmp_path)
    write_json(tmp_path / "vocab.json", {str(n): n for n in range(limits.VOCABULARY_SIZE + 1)})
    with pytest.raises(bpe.BpeError, match="limit of 1,000,000"):
        bpe.load(tmp_path)


@pytest.mark.parametrize("recipe", RECIPES)
def test_too_much_token_text_is_refused(recipe, monkeypatch, tmp_path):
    bpe.train_from_texts([CORPUS], recipe=recipe, merges=5).save(tmp_path)
    monkeypatch.setattr(limits, "TOKEN_TEXT_BYTES", 10)
    with pytest.raises(bpe.BpeError, match="text is over the limit"):
        bpe.load(tmp_path)
