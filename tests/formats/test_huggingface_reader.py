import pytest

import bpe_studio as bpe
from bpe_studio.recipes.naming import BYTE_MAP
from bpe_studio.splitting.splits import SPLITS
from tests.formats.support import (
    CORPUS,
    OtherPython,
    added,
    assert_same_model,
    auto_tokenizer,
    byte_level,
    edit_json,
    environment_with,
    in_tokenizers,
    in_tokenizers_1,
    mixed_texts,
    our_ids,
    read_json,
    tokenizer_json,
    trained,
    write_json,
)


def sequence(*steps):
    return {"type": "Sequence", "pretokenizers": list(steps)}


def split(pattern, behavior="Isolated", *, invert=False, kind="Regex"):
    return {"type": "Split", "pattern": {kind: pattern}, "behavior": behavior, "invert": invert}


def digits(individual):
    return {"type": "Digits", "individual_digits": individual}


BYTES = byte_level(use_regex=False)
FLAGGED = [
    added("<l>", 900, special=True, lstrip=True),
    added("<r>", 901, special=True, rstrip=True),
    added("ferry", 902, single_word=True),
    added("   ", 903, normalized=True),
    added("café", 904, normalized=True),
    added("é", 905),
]
VARIANTS = {
    "prefix space": {"pre_tokenizer": byte_level(add_prefix_space=True)},
    "no split": {"pre_tokenizer": BYTES},
    "each digit": {"pre_tokenizer": sequence(digits(True), byte_level())},
    "digit runs": {"pre_tokenizer": sequence(digits(False), BYTES)},
    "space after a split": {
        "pre_tokenizer": sequence(digits(True), byte_level(add_prefix_space=True, use_regex=False))
    },
    "nested splits": {
        "pre_tokenizer": sequence(sequence(split(r"\p{N}{1,3}+"), split(r"\s+$|^\w")), byte_level())
    },
    "matches only": {
        "pre_tokenizer": sequence(split(SPLITS["llama3"].pattern, "Removed", invert=True), BYTES)
    },
    **{
        behavior: {"pre_tokenizer": sequence(split(r"[ .]|r", behavior), BYTES)}
        for behavior in ("Contiguous", "MergedWithPrevious", "MergedWithNext")
    },
    **{
        f"punctuation {behavior}": {
            "pre_tokenizer": sequence({"type": "Punctuation", "behavior": behavior}, byte_level())
        }
        for behavior in ("Isolated", "Contiguous", "MergedWithPrevious", "MergedWithNext")
    },
    "nested class": {"pre_tokenizer": sequence(split(r" ?[^(\s|[.,!。])]+"), BYTES)},
    "string": {"pre_tokenizer": sequence(split(".", kind="String"), BYTES)},
    **{form: {"normalizer": {"type": form}} for form in ("NFC", "NFD", "NFKC", "NFKD")},
    "no normalizers": {"normalizer": {"type": "Sequence", "normalizers": []}},
    "flags": {"added_tokens": FLAGGED},
    "everything": {
        "added_tokens": FLAGGED,
        "normalizer": {"type": "Sequence", "normalizers": [{"type": "NFKD"}, {"type": "NFC"}]},
        "pre_tokenizer": sequence(digits(True), byte_level(add_prefix_space=True)),
    },
}


@pytest.mark.parametrize("parts", VARIANTS.values(), ids=VARIANTS)
def test_ids_equal_the_owners_when_opened_saved_and_exported(parts, tmp_path):
    # Its merges cross every boundary, so that each cut in a text shows in the IDs.
    donor = trained(pattern=r"[\s\S]+", special_tokens=())
    source = tokenizer_json(tmp_path / "t.json", list(donor.vocab)[256:], donor.merges, **parts)
    texts = mixed_texts(200, ["<l>", "<r>", "ferry", "cafe\u0301", "12345"])
    expected, _ = in_tokenizers(source, texts)
    opened = bpe.load(source)
    assert our_ids(opened, texts) == expected
    assert opened.save(tmp_path / "saved") is None
    assert_same_model(bpe.load(tmp_path / "saved"), opened)
    assert in_tokenizers(tmp_path / "saved/tokenizer.json", texts)[0] == expected


_SAVE_AS_VERSION_2 = "tokenizers.Tokenizer.from_file(source).save(target)"


@pytest.fixture(scope="module")
def tokenizers_1():
    return OtherPython("import tokenizers", environment_with("tokenizers-1"))


@pytest.mark.parametrize("name", sorted(VARIANTS.keys() - {"space after a split", "everything"}))
def test_version_2_opens_as_the_same_model(name, tokenizers_1, tmp_path):
    source, target = tokenizer_json(tmp_path / "1.json", **VARIANTS[name]), tmp_path / "2.json"
    tokenizers_1(_SAVE_AS_VERSION_2, source=source, target=target)
    assert read_json(target)["version"] == "2.0"
    assert_same_model(
        *(bpe.load(path).configured(special_tokens=["<x>"]) for path in (source, target))
    )


def test_version_2_keeps_its_post_processor_roles_and_own_syntax(tokenizers_1, tmp_path):
    trained().configured(bos_token="<b>", add_bos=True).export(tmp_path, format="huggingface")
    source, target = tmp_path / "tokenizer.json", tmp_path / "2.json"
    tokenizers_1(_SAVE_AS_VERSION_2, source=source, target=target)
    pattern = {"Regex": {"pattern": r"\p{N}{1,3}+|\s++$|\S+", "syntax": "fancy_regex"}}
    changes = {
        "role_to_token": {"sep_token": "<b>"},
        "pre_tokenizer": split("") | {"pattern": pattern},
    }
    edit_json(target, lambda document: document.update(changes))
    opened, texts = bpe.load(target), mixed_texts(100)
    assert our_ids(opened, texts) == in_tokenizers_1(target, texts)[0]
    opened.save(tmp_path / "saved")
    peer = auto_tokenizer(tmp_path / "saved")
    assert (peer.sep_token, peer.encode(CORPUS)) == (
        "<b>",
        opened.encode(f"<b>{CORPUS}", specials=True),
    )


def test_both_spellings_of_merges_give_one_model(tmp_path):
    joined = bpe.load(tokenizer_json(tmp_path / "a.json", ["hi"], ["h i"]))
    assert_same_model(joined, bpe.load(tokenizer_json(tmp_path / "b.json", ["hi"], [["h", "i"]])))
    assert joined.tokenize("hi") == ["hi"]


@pytest.mark.parametrize(("flag", "tokens"), [(True, ["pqr"]), (False, ["pq", "r"])])
def test_whole_word_lookup_follows_ignore_merges_and_survives_saving(flag, tokens, tmp_path):
    model = {"vocab": {"p": 0, "q": 1, "r": 2, "pq": 3, "pqr": 4}, "ignore_merges": flag}
    opened = bpe.load(tokenizer_json(tmp_path / "t.json", merges=["p q"], model=model))
    opened.save(tmp_path / "saved")
    assert opened.tokenize("pqr") == bpe.load(tmp_path / "saved").tokenize("pqr") == tokens
    assert in_tokenizers(tmp_path / "saved/tokenizer.json", ["pqr"])[0] == [opened.encode("pqr")]


@pytest.mark.parametrize(
    "merges",
    [
        ["a b", "b c", "a b"],
        ["ab c", "a bc", "b c", "a b"],
        ["a b", "b c", "a bc", "ab c"],
        ["#version: 0.2", "a b"],
    ],
)
def test_repeated_and_oddly_ordered_merges_act_as_in_hugging_face(merges, tmp_path):
    source = tokenizer_json(tmp_path / "t.json", ["abc", "bc", "ab"], merges)
    texts = ["abc", "abcabc", "aabbcc", "bcab"]
    assert our_ids(bpe.load(source), texts) == in_tokenizers(source, texts)[0]


def test_added_tokens_outside_the_vocabulary_are_numbered_as_hugging_face_does(tmp_path):
    source = tokenizer_json(tmp_path / "t.json", added_tokens=[added("<a>", 299), added("<b>", 7)])
    assert [bpe.load(source).encode("<a><b>")] == in_tokenizers(source, ["<a><b>"])[0]


def test_a_special_that_merging_also_makes_stays_reachable(tmp_path):
    tokens = [added("hi", 256, special=True)]
    source = tokenizer_json(
        tmp_path / "t.json", ["hi", "hit"], ["h i", "hi t"], added_tokens=tokens
    )
    bpe.load(source).save(tmp_path / "saved")
    opened = bpe.load(tmp_path / "saved")
    assert (opened.encode("hit"), opened.encode("hit", specials=True)) == ([257], [256, ord("t")])


def test_missing_bytes_are_dropped_as_by_the_owner(tmp_path):
    source = tokenizer_json(tmp_path / "t.json", ["pq"], ["p q"])
    edit_json(source, lambda document: document["model"]["vocab"].pop("z"))
    bpe.load(source).save(tmp_path / "saved")
    assert our_ids(bpe.load(tmp_path / "saved"), ["pzq"]) == in_tokenizers(source, ["pzq"])[0]


@pytest.mark.parametrize("ignore_merges", [False, True])
def test_a_name_outside_the_byte_map_only_decodes(ignore_merges, tmp_path):
    # Command R has such names, some with the same bytes as an ordinary token.
    tokens, options = ["猫 x", "Ã©", "Ω", "Î©", " "], {"ignore_merges": ignore_merges}
    source = tokenizer_json(tmp_path / "t.json", tokens, ["Î ©"], model=options)
    bpe.load(source).save(tmp_path / "saved")
    opened, texts = bpe.load(tmp_path / "saved"), ["猫 x", "Ω", " ", "é"]
    assert_same_model(opened, bpe.load(source))
    assert opened.decode([256, 258]) == "猫 xΩ"
    assert our_ids(opened, texts) == in_tokenizers(source, texts)[0]


@pytest.mark.parametrize(
    ("parts", "named"),
    [
        ({"model": {"type": "WordPiece"}}, "WordPiece"),
        ({"model": {"type": "Unigram", "vocab": [["a", -1.0]]}}, "Unigram"),
        ({"model": {"type": "WordLevel"}}, "WordLevel"),
        ({"model": {"dropout": 0.1}}, "dropout"),
        ({"model": {"end_of_word_suffix": "</w>"}}, "end_of_word_suffix"),
        ({"model": {"continuing_subword_prefix": "##"}}, "continuing_subword_prefix"),
        ({"model": {"vocab": {"a": 0, "<unk>": 1}, "unk_token": "<unk>"}}, "unk_token"),
        ({"model": {"vocab": {"a": 0}, "byte_fallback": True}}, "byte_fallback"),
        ({"model": {"byte_fallback": True}, "pre_tokenizer": None}, "BPE on characters"),
        ({"model": {"vocab": {"▁": 0, "a": 1, "▁a": 2}, "merges": ["▁ a"]}}, "byte map"),
        ({"normalizer": {"type": "Lowercase"}}, "Lowercase"),
        ({"pre_tokenizer": {"type": "Metaspace"}}, "Metaspace"),
        ({"pre_tokenizer": None}, "ByteLevel"),
        ({"pre_tokenizer": sequence(byte_level(), digits(True))}, "'Digits' .* after ByteLevel"),
        ({"pre_tokenizer": sequence(split(" ", "Removed"), BYTES)}, "Removed"),
        ({"pre_tokenizer": sequence(split("a", "Removed", invert=True), BYTES)}, "Removed"),
        ({"pre_tokenizer": sequence(split("[[:alpha:]]+"), BYTES)}, ":alpha:"),
        ({"version": "3.0"}, "version '3.0'"),
        ({"version": "2.0", "piece_normalizer": {"type": "Other"}}, "'Other'"),
        ({"decoder": {"type": "WordPiece"}}, "decoder: 'WordPiece'"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(parts, named, tmp_path):
    with pytest.raises(bpe.BpeError, match=rf"t\.json: .*{named}"):
        bpe.load(tokenizer_json(tmp_path / "t.json", **parts))


@pytest.mark.parametrize(
    ("model", "named"),
    [
        ({"unk_token": "[UNK]", "continuing_subword_prefix": "##", "vocab": {}}, "WordPiece"),
        ({"unk_id": 0, "vocab": [["<unk>", 0.0]]}, "Unigram"),
    ],
)
def test_older_files_without_a_type_are_refused_by_name_too(model, named, tmp_path):
    with pytest.raises(bpe.BpeError, match=named):
        bpe.load(write_json(tmp_path / "tokenizer.json", {"model": model}))


def test_settings_beside_the_file_survive_saving_truncating_and_extending(tmp_path):
    post_processor = {"type": "RobertaProcessing", "sep": ["</s>", 258], "cls": ["<s>", 257]}
    tokenizer_json(
        tmp_path / "tokenizer.json",
        ["hi"],
        ["h i"],
        added_tokens=[added("<s>", 257, special=True), added("</s>", 258, special=True)],
        post_processor=post_processor | {"trim_offsets": True, "add_prefix_space": False},
    )
    config = {
        "model_max_length": 77,
        "name_or_path": str(tmp_path),
        "pad_token": {"__type": "AddedToken", "content": "</s>"},
        "added_tokens_decoder": {"259": {"content": "<tool>", "special": False}},
    }
    write_json(tmp_path / "tokenizer_config.json", config)
    (tmp_path / "chat_template.jinja").write_text("<tool>{{ messages[0].content }}")
    opened = bpe.load(tmp_path)
    smaller, larger = opened.truncated(259), bpe.train_from_texts([CORPUS], base=opened, merges=9)
    for name, tokenizer in {"same": opened, "smaller": smaller, "larger": larger}.items():
        tokenizer.save(tmp_path / name)
        assert_same_model(bpe.load(tmp_path / name), tokenizer)
        assert "name_or_path" not in read_json(tmp_path / name / "tokenizer_config.json")
        peer = auto_tokenizer(tmp_path / name)
        assert (peer.model_max_length, peer.pad_token_id) == (77, 258)
        assert peer.apply_chat_template([{"content": "hi"}], tokenize=False) == "<tool>hi"
        assert peer.encode(f"<tool>hi {CORPUS}") == [
            257,
            259,
            *tokenizer.encode(f"hi {CORPUS}"),
            258,
        ]
    assert set(BYTE_MAP) < set(smaller.vocab)
