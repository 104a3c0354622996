import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bpe_studio as bpe
from bpe_studio.encoding import decoder, workspace
from bpe_studio.model import NO_MERGES, Model
from bpe_studio.recipes import LONGEST_MATCH, RECIPES
from bpe_studio.splitting.splits import SPLITS
from tests import oracle
from tests.references import made_up_text
from tests.strategies import BPE_RECIPES, awkward_text, corpora, repetitive_text

TEXT = made_up_text(0, 60_000)


@pytest.fixture(scope="module", params=RECIPES)
def tokenizer(request):
    return bpe.train_from_texts([TEXT], recipe=request.param, merges=500)


@pytest.fixture(scope="module")
def bytes_only():
    return bpe.train_from_texts(["x"], special_tokens=["<t>", "<t>x", "señor", "<|im_end|>"])


@pytest.mark.parametrize(
    "options",
    [*({"split": s} for s in SPLITS), {"pattern": r"\w\w"}, {"recipe": "longest-match"}],
    ids=str,
)
@given(texts=corpora, data=st.binary() | awkward_text.map(str.encode))
def test_lossless_recipes_round_trip_any_bytes(options, texts, data):
    tokenizer = bpe.train_from_texts(texts, min_count=1, **options)
    ids = tokenizer.encode_bytes(data)
    assert tokenizer.decode_bytes(ids) == data
    assert tokenizer.decode(ids) == data.decode(errors="replace")


def assert_one_piece_as_oracle(piece, size):
    tokenizer = bpe.train_from_texts([piece], merges=size, min_count=1)
    merges = [tuple(tuple(name.encode()) for name in pair) for pair in tokenizer.merges]
    expected = oracle.encode(piece, "byte-level", merges)
    assert tokenizer.tokenize(piece) == [oracle.name(token, "byte-level") for token in expected]


@pytest.mark.parametrize("length", [31, 32, 33, 1023, 1024, 1025, 2047, 2813, 2814, 28_768, 70_000])
def test_long_pieces_merge_as_in_the_oracle(length):
    piece = "".join(random.Random(length).choices("aab", k=length))
    assert_one_piece_as_oracle(piece, 25)


@given(
    st.lists(
        st.tuples(st.text("ab", min_size=1, max_size=3), st.integers(1, 1500)),
        min_size=3,
        max_size=9,
    )
)
def test_long_runs_merge_as_in_the_oracle(runs):
    assert_one_piece_as_oracle("".join(unit * times for unit, times in runs), 2 * len(runs))


@given(
    st.sets(repetitive_text.map(lambda text: text[:6]) | awkward_text.map(lambda text: text[:3])),
    st.lists(
        repetitive_text.map(str.encode) | awkward_text.map(str.encode) | st.binary(max_size=2)
    ),
)
def test_longest_match_equals_the_oracle(words, parts):
    tokens = (
        *(bytes([byte]) for byte in range(256)),
        *sorted(w.encode() for w in words if len(w.encode()) > 1),
    )
    tokenizer = bpe.Tokenizer(Model(LONGEST_MATCH, None, tokens, NO_MERGES, {}))
    data = b"".join([*parts, *tokens[256:]])
    expected = oracle.longest_match(data, {token: id_ for id_, token in enumerate(tokens)})
    assert tokenizer.encode_bytes(data) == expected


@pytest.mark.parametrize("recipe", ["byte-level", "longest-match"])
@pytest.mark.parametrize("unit", ["=", " ", "\n ", "ACGT"])
def test_long_repeats_round_trip(recipe, unit):
    text = unit * (1_200_000 // len(unit))
    tokenizer = bpe.train_from_texts([text], recipe=recipe, max_token_length=0)
    ids = tokenizer.encode(text)
    assert len(ids) < 50
    assert tokenizer.decode(ids) == text


@pytest.mark.parametrize("size", [7, 1000, 1 << 20])
def test_batches_and_files_equal_single_calls(tokenizer, tiny_chunks, tmp_path, size):
    texts = [
        "",
        TEXT[:3000],
        "",
        "<|endoftext|>",
        " <unk>a<|padding|>",
        *TEXT[:2000].split("\n"),
        "",
    ]
    expected = {s: [tokenizer.encode(text, specials=s) for text in texts] for s in (False, True)}
    tiny_chunks(size)
    for specials, ids in expected.items():
        assert [a.tolist() for a in tokenizer.encode_batch(texts, specials=specials)] == ids
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        (tmp_path / "a.json").write_bytes(texts[1].encode(encoding))
        assert tokenizer.encode_file(tmp_path / "a.json").tolist() == expected[False][1]


def test_a_large_file_encodes_as_its_text_even_when_the_cache_is_emptied(
    tokenizer, tmp_path, monkeypatch
):
    text = made_up_text(1, 300_000) * 8
    (tmp_path / "a.txt").write_bytes(text.encode())
    expected = tokenizer.annotate(text).ids
    monkeypatch.setattr(workspace, "_MOST_CACHED_PIECES", 5000)
    assert np.array_equal(bpe.Tokenizer(tokenizer.model).encode_file(tmp_path / "a.txt"), expected)


def test_a_file_that_does_not_decode_is_named(tokenizer, tmp_path):
    (tmp_path / "tea.txt").write_bytes(b"tea caf\xe9 tea")
    assert tokenizer.encode_file(
        tmp_path / "tea.txt", encoding="cp1252"
    ).tolist() == tokenizer.encode("tea café tea")
    if not tokenizer.model.is_longest_match:
        for work in (tokenizer.encode_file, bpe.train):
            with pytest.raises(bpe.BpeError, match=r"tea\.txt.*encoding"):
                work(tmp_path / "tea.txt")
    else:
        assert (
            tokenizer.decode_bytes(tokenizer.encode_file(tmp_path / "tea.txt"))
            == b"tea caf\xe9 tea"
        )


def test_ids_beyond_sixteen_bits():
    tokenizer = bpe.train_from_texts([TEXT], special_tokens={"<s>": 70_000}, merges=300)
    narrow = bpe.train_from_texts([TEXT], special_tokens=["<s>"], merges=300)
    assert tokenizer.encode(TEXT) == [id_ + 70_000 for id_ in narrow.encode(TEXT)]
    assert tokenizer.decode(tokenizer.encode_batch([TEXT])[0]) == TEXT


def test_a_tokenizer_is_picklable_immutable_and_shared_safely(tokenizer):
    texts = [made_up_text(seed, 3000) for seed in range(6)]
    copy = pickle.loads(pickle.dumps(tokenizer))
    copy.vocab.clear()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(copy.encode, texts * 5)) == [tokenizer.encode(t) for t in texts] * 5
    assert copy.vocab == tokenizer.vocab


@given(text=awkward_text | repetitive_text)
def test_spans_cover_what_their_tokens_spell(tokenizer, text):
    model, spans = tokenizer.model, tokenizer.spans(text)
    assert spans == sorted(spans)
    kept = "".join(tokenizer.pieces(text))
    covered = sorted({place for start, end in spans for place in range(start, end)})
    if model.conventions.metaspace and text:  # The space that is put first has no width.
        text, covered = " " + text, [0, *(place + 1 for place in covered)]
        spans = [(start + (index > 0), end + 1) for index, (start, end) in enumerate(spans)]
        ids = tokenizer.encode(text[1:])
    else:
        ids = tokenizer.encode(text)
    assert "".join(text[place] for place in covered).lower() == kept.lower()
    for token_id, (start, end) in zip(ids, spans, strict=True):
        if token_id != model.unknown_id:
            spelled = model.tokens[token_id].removesuffix(model.recipe.spacing.marker)
            assert spelled.lower() in text[start:end].encode().lower()
            assert end - start <= len(spelled)


def test_tokens_within_a_character_share_its_span(bytes_only):
    assert bytes_only.spans("a🦊b") == [(0, 1), *[(1, 2)] * 4, (2, 3)]
    assert bytes_only.spans("é<t>b", specials=True) == [(0, 1), (0, 1), (1, 4), (4, 5)]
    words = bpe.train_from_texts(["ab"], recipe="characters", merges=0)
    assert words.spans(" é b") == [(1, 2), (2, 2), (3, 4), (4, 4)]


def test_unseen_text_does_not_vanish():
    lossless = bpe.train_from_texts(["red deer"])
    assert lossless.decode(lossless.encode("red Ω deer")) == "red Ω deer"
    characters = bpe.train_from_texts(["red deer"], recipe="characters")
    ids = characters.encode("red Ω deer")
    assert characters.tokenize("red Ω deer") == ["red</w>", "Ω", "</w>", "deer</w>"]
    assert characters.decode(ids) == "red \ufffd deer"
    assert characters.decode(ids, specials=True) == "red <unk> deer"


def test_a_lone_surrogate_is_a_replacement_character(tokenizer):
    for method in (tokenizer.encode, tokenizer.tokenize, tokenizer.spans, tokenizer.pieces):
        assert method("ok\ud83e!") == method("ok\ufffd!")


def test_special_tokens_are_text_unless_asked_for(bytes_only):
    text = "say <|im_end|> now"
    assert len(bytes_only.encode(text)) == len(text)
    ids = bytes_only.encode(text, specials=True)
    assert ids == [*bytes_only.encode("say "), 3, *bytes_only.encode(" now")]
    assert (bytes_only.decode(ids), bytes_only.decode(ids, specials=True)) == ("say  now", text)
    assert bytes_only.encode("<t>x<t>", specials=True) == [1, 0]
    assert bytes_only.decode([2], specials=True) == "señor"


@pytest.mark.parametrize("recipe", BPE_RECIPES[:3])
@pytest.mark.parametrize(
    "text", ["!</w>! !</w>! !</w> !</w>", "<unk> <unk> <unk>x", "a an an 97 110"]
)
def test_text_that_spells_a_marker_or_special_stays_distinct(tmp_path, recipe, text):
    specials = ["Ġan", "97 110", "an</w>"]
    tokenizer = bpe.train_from_texts([text], recipe=recipe, special_tokens=specials, min_count=1)
    tokenizer.save(tmp_path)
    for model in (tokenizer, bpe.load(tmp_path)):
        assert model.decode(model.encode(text)) == text
        assert len(model.vocab) == len(tokenizer)


def test_the_marker_is_never_matched_in_text():
    tokenizer = bpe.train_from_texts(["a"], recipe="end-of-word")
    assert tokenizer.encode("a</w>b", specials=True) == tokenizer.encode("a</w>b")


@pytest.mark.parametrize("form", [list, tuple, iter, np.array])
@pytest.mark.parametrize("bad", [9999, -1, 2**32 + 5, 2**63 - 1])
def test_an_unknown_id_is_named(bytes_only, form, bad):
    with pytest.raises(bpe.BpeError, match=f"ID {bad} is not"):
        bytes_only.decode(form([10, bad]))


def test_decoding_in_chunks(tokenizer, monkeypatch):
    ids = tokenizer.encode(TEXT)
    expected = tokenizer.decode(ids)
    monkeypatch.setattr(decoder, "_CHUNK_IDS", 1001)
    for form in (ids, *(np.array(ids, kind) for kind in ("u2", "i4", "i8", ">u4"))):
        assert tokenizer.decode(form) == expected


@pytest.mark.parametrize(
    ("method", "value"),
    [
        ("encode", b"a"),
        ("encode", None),
        ("encode_bytes", "a"),
        ("encode_batch", "a"),
        ("decode", [1.5]),
        ("decode", "1"),
        ("decode", 1),
    ],
)
def test_a_wrong_type_is_a_clear_error(bytes_only, method, value):
    with pytest.raises(bpe.BpeError):
        getattr(bytes_only, method)(value)
