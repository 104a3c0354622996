import hashlib

import pytest
import tiktoken
from hypothesis import given, settings
from hypothesis import strategies as st

import bpe_studio as bpe
from bpe_studio.formats import FORMATS, check_extendable, identify
from bpe_studio.formats.tiktoken import known
from bpe_studio.splitting.splits import SPLITS
from tests.formats.support import (
    HUGGING_FACE_PEERS,
    added,
    assert_same_model,
    in_tokenizers,
    mixed_texts,
    our_ids,
    ranks_file,
    run_snippet,
    tokenizer_json,
    trained,
    write_json,
)

GPT2 = SPLITS["gpt2"].pattern


@pytest.mark.parametrize("split", SPLITS)
def test_an_export_gives_our_ids_and_opens_as_the_same_model(split, tmp_path):
    tokenizer = trained(split=split)
    tokenizer.export(tmp_path, format="tiktoken")
    peer = run_snippet("tiktoken", tmp_path)["tokenizer"]
    texts = mixed_texts(200, tokenizer.special_tokens)
    ids = our_ids(tokenizer, texts)
    assert [peer.encode(text, allowed_special="all") for text in texts] == ids
    assert [peer.decode(row) for row in ids] == texts
    for path in (tmp_path, tmp_path / "tokenizer.tiktoken", tmp_path / "tiktoken.json"):
        assert not identify(path).needs_split
        assert_same_model(bpe.load(path), tokenizer)


@pytest.mark.parametrize("peer", HUGGING_FACE_PEERS)
def test_ranks_become_the_merges_that_tiktoken_makes(peer, tmp_path):
    ranks_file(tmp_path / "r.tiktoken", [b"bc", b"ab", b"abc"])
    opened = bpe.load(tmp_path / "r.tiktoken", split="gpt2")
    assert opened.merges == [("b", "c"), ("a", "b"), ("a", "bc")]
    assert opened.tokenize("abcd") == ["abc", "d"]
    opened.export(tmp_path / "out", format="huggingface")
    assert peer(tmp_path / "out/tokenizer.json", ["abcd"])[0] == [[258, ord("d")]]


_words = st.text("abc", min_size=2, max_size=5)
_texts = st.lists(st.text("abc\n", max_size=14), min_size=10, max_size=10)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(_words, unique=True, min_size=5, max_size=40), _texts)
def test_any_ranks_encode_as_in_tiktoken(tmp_path_factory, words, texts):
    folder = tmp_path_factory.mktemp("ranks")
    ranks = ranks_file(folder / "r.tiktoken", [word.encode() for word in words])
    peer = tiktoken.Encoding("any", pat_str=GPT2, mergeable_ranks=ranks, special_tokens={})
    texts = [*texts, *words, "".join(words)]
    expected = [peer.encode(text) for text in texts]
    opened = bpe.load(folder / "r.tiktoken", split="gpt2")
    assert our_ids(opened, texts) == expected
    opened.save(folder / "saved")
    assert in_tokenizers(folder / "saved/tokenizer.json", texts)[0] == expected
    assert FORMATS["tiktoken"].refusal(opened.model) is None


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.data(), st.booleans(), _texts)
def test_any_merges_are_refused_or_encode_alike(tmp_path_factory, data, ignore_merges, texts):
    known, merges = ["a", "b", "c"], []
    for _ in range(data.draw(st.integers(1, 6))):
        merges.append([data.draw(st.sampled_from(known)) for _ in range(2)])
        known = list(dict.fromkeys([*known, "".join(merges[-1])]))
    merges = data.draw(st.just(merges) | st.permutations(merges))
    folder, model = tmp_path_factory.mktemp("merges"), {"ignore_merges": ignore_merges}
    opened = bpe.load(tokenizer_json(folder / "t.json", known[3:], merges, model=model))
    if refusal := FORMATS["tiktoken"].refusal(opened.model):
        assert refusal.endswith("export to huggingface")
        return
    opened.export(folder / "out", format="tiktoken")
    peer, texts = run_snippet("tiktoken", folder / "out")["tokenizer"], [*texts, *known]
    assert [peer.encode(text) for text in texts] == our_ids(opened, texts)


def test_very_long_tokens_go_out_and_come_back(tmp_path):
    tokenizer = bpe.train_from_texts(["=" * 300_000], min_count=1)
    tokenizer.export(tmp_path, format="tiktoken")
    assert_same_model(bpe.load(tmp_path), tokenizer)


def test_the_split_must_be_given_unless_it_is_beside_the_file(tmp_path):
    ranks_file(tmp_path / "r.tiktoken", [b"ab"])
    assert identify(tmp_path / "r.tiktoken").needs_split and identify(tmp_path).needs_split
    with pytest.raises(bpe.BpeError, match=r"r\.tiktoken: .*give split or pattern"):
        bpe.load(tmp_path / "r.tiktoken")
    assert bpe.load(tmp_path / "r.tiktoken", pattern="a").pieces("bab") == ["b", "a", "b"]


def test_a_pattern_in_tiktokens_spelling_is_not_written_so_for_hugging_face(tmp_path):
    pattern = r"\p{N}{1,3}+|\s++$|\s|[^\s\p{N}]+"
    ranks = ranks_file(tmp_path / "r.tiktoken", [b"34", b"12", b"\n ", b"123"])
    peer = tiktoken.Encoding("any", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    texts = ["1234", "a\n \n ", "a\n \nb"]
    opened = bpe.load(tmp_path / "r.tiktoken", pattern=pattern)
    opened.export(tmp_path / "out", format="huggingface")
    expected = [peer.encode(text) for text in texts]
    assert our_ids(opened, texts) == expected
    assert in_tokenizers(tmp_path / "out/tokenizer.json", texts)[0] == expected


def test_a_stored_pattern_that_drops_text_is_refused(tmp_path):
    ranks_file(tmp_path / "r.tiktoken", [])
    write_json(tmp_path / "tiktoken.json", {"pat_str": r"\w+"})
    with pytest.raises(bpe.BpeError, match=r"tiktoken\.json: .*unmatched"):
        bpe.load(tmp_path)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (b"YWI= 3\n", "share the ID 3"),
        (b"YQ== 300\n", "line 257: .*'YQ==' is listed twice"),
        (b"YW*I 300\n", "line 257"),
        (b"YWI=", "line 257"),
        (b"YWI= -1\n", "limit"),
        (b"YWI= 4000001\n", "limit"),
    ],
)
def test_a_damaged_line_is_named(lines, message, tmp_path):
    path = tmp_path / "r.tiktoken"
    ranks_file(path, [])
    path.write_bytes(path.read_bytes() + lines)
    with pytest.raises(bpe.BpeError, match=rf"r\.tiktoken: .*{message}"):
        bpe.load(path, split="gpt2")


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        ({"tokens": ["pq", "pqr"], "merges": ["p q"]}, "would produce 'pqr'"),
        ({"tokens": ["ab", "bc"], "merges": ["b c", "a b"]}, "order of IDs"),
        ({"model": {"vocab": {"a": 0}}}, "every byte"),
        ({"normalizer": {"type": "NFC"}}, "normalizer"),
        ({"added_tokens": [added("  ", 256)]}, "not special"),
        ({"added_tokens": [added("<m>", 256, special=True, lstrip=True)]}, "'<m>'"),
        ({"added_tokens": [added(t, 0, special=True) for t in ("<t>", "<t>x")]}, "'<t>x'"),
    ],
)
def test_a_model_that_tiktoken_would_encode_otherwise_is_refused(parts, reason, tmp_path):
    opened = bpe.load(tokenizer_json(tmp_path / "t.json", **parts))
    with pytest.raises(bpe.BpeError, match=f"{reason}.*export to huggingface"):
        opened.export(tmp_path / "out", format="tiktoken")
    assert not (tmp_path / "out").exists()


def test_a_known_file_brings_its_owners_pattern_and_special_tokens(monkeypatch, tmp_path):
    path = tmp_path / "any name"
    ranks = ranks_file(path, [b"12", b"123", b"\n "])
    checksum = hashlib.sha256(path.read_bytes()).hexdigest()
    owners = list(known.BY_SHA256.values())
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    for owner in owners:
        monkeypatch.setitem(known.BY_SHA256, checksum, owner)
        peer = tiktoken.Encoding(
            "any", pat_str=owner.pattern, mergeable_ranks=ranks, special_tokens=owner.special_tokens
        )
        text = "1234\n " + "".join(owner.special_tokens) + "\n "
        assert not identify(path).needs_split
        assert bpe.load(path).encode(text, specials=True) == peer.encode(
            text, allowed_special="all"
        )
        check_extendable(bpe.load(path).model)


def test_an_unknown_file_is_extended_only_once_its_special_tokens_are_stated(tmp_path):
    ranks_file(path := tmp_path / "r.tiktoken", [b"ab"])
    bpe.load(path, split="gpt2").save(tmp_path / "saved")
    for base in (bpe.load(path, split="gpt2"), bpe.load(tmp_path / "saved")):
        with pytest.raises(bpe.BpeError, match="state its special_tokens"):
            bpe.train_from_texts(["xy xy"], base=base, merges=1)
    for specials, new_id in [({}, 257), ({"<s>": 257, "</s>": 258}, 259)]:
        base = bpe.load(path, split="gpt2", special_tokens=specials)
        assert bpe.train_from_texts(["xy xy"], base=base, merges=1).encode("xy") == [new_id]


@pytest.mark.parametrize(
    ("specials", "message"),
    [(["<s>"], "map names to IDs"), ({"<s>": 5}, "share the ID 5"), ({"<s>": -1}, "limit")],
)
def test_bad_special_tokens_are_refused(specials, message, tmp_path):
    ranks_file(tmp_path / "r.tiktoken", [])
    with pytest.raises(bpe.BpeError, match=message):
        bpe.load(tmp_path / "r.tiktoken", split="gpt2", special_tokens=specials)
