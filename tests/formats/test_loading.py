import contextlib
import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bpe_studio as bpe
from bpe_studio.chat.roles import current_settings
from bpe_studio.formats import export_formats, identify
from tests.formats.support import (
    CORPUS,
    RECIPES,
    added,
    assert_same_model,
    byte_level,
    contents,
    edit_json,
    exportable_to,
    in_tokenizers,
    ranks_file,
    tokenizer_json,
    trained,
    write_json,
)
from tests.formats.test_tekken import tekken_json


@pytest.mark.parametrize("recipe", RECIPES)
def test_any_of_a_folders_files_opens_the_whole_model(recipe, tmp_path):
    trained(recipe).save(tmp_path)
    for path in (tmp_path, *tmp_path.iterdir()):
        assert identify(path)
        assert_same_model(bpe.load(str(path)), trained(recipe))
        assert bpe.load(path).stop_reason == trained(recipe).stop_reason


def test_an_edited_tokenizer_json_opens_as_what_it_now_says(tmp_path):
    trained().save(tmp_path)
    edit_json(tmp_path / "tokenizer.json", lambda d: d["added_tokens"].append(added("new!", 0)))
    assert bpe.load(tmp_path / "tokenizer.json").encode("new!") == [len(trained())]


def test_a_pair_of_files_takes_its_split_from_the_tokenizer_json_beside_it(tmp_path):
    trained(split="gpt2").export(tmp_path, format="gpt2")
    tokenizer_json(tmp_path / "tokenizer.json", pre_tokenizer=byte_level(use_regex=False))
    assert bpe.load(tmp_path / "merges.txt").pieces("a b") == ["a b"]
    assert bpe.load(tmp_path / "merges.txt", split="gpt2").pieces("a b") == ["a", " b"]


def test_corpora_do_not_look_like_models(tmp_path):
    write_json(tmp_path / "records.json", [{"text": "hi", "vocab": {}}])
    write_json(tmp_path / "training.json", [{"text": "hi"}])
    (tmp_path / "lines.json").write_text('{"text": "hi", "model": "x"}\n' * 2)
    (tmp_path / "scores.txt").write_text("abcd 1\n")
    for path in (tmp_path, tmp_path / "absent", *tmp_path.iterdir()):
        assert not identify(path)
        with pytest.raises(bpe.BpeError, match=path.name):
            bpe.load(path)


def test_tokenizer_model_opens_as_ranks_and_is_refused_as_sentencepiece(tmp_path):
    path = tmp_path / "tokenizer.model"
    ranks_file(path, [b"hi"])
    assert bpe.load(path, split="llama3").encode("hi") == [256]
    path.write_bytes(b"\n\x0e\n\x05<unk>\x15\0\0\0\0")
    with pytest.raises(bpe.BpeError, match="SentencePiece"):
        bpe.load(path)


def test_a_split_that_contradicts_the_files_is_refused(tmp_path):
    trained().save(tmp_path)
    assert_same_model(bpe.load(tmp_path, split="qwen3.5"), trained())
    with pytest.raises(bpe.BpeError, match="leave out split"):
        bpe.load(tmp_path, split="gpt2")


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """The files of a small model in every layout."""
    root = tmp_path_factory.mktemp("samples")
    for recipe in RECIPES:
        trained(recipe, merges=30).save(root / recipe, words=True)
    for format in export_formats():
        exportable_to(format, merges=30).export(root / format, format=format)
    (root / "published").mkdir()
    splits = [
        {"type": "Split", "pattern": {"Regex": r"\d{1,3}"}, "behavior": "Isolated"},
        {"type": "Digits", "individual_digits": True},
    ]
    tokenizer_json(
        root / "published/tokenizer.json",
        ["er", "fer"],
        ["e r", "f er"],
        added_tokens=[added("<m>", 258, special=True, lstrip=True), added("er", 256)],
        normalizer={"type": "Sequence", "normalizers": [{"type": "NFC"}]},
        pre_tokenizer={"type": "Sequence", "pretokenizers": [*splits, byte_level()]},
    )
    config = {"eos_token": "<m>", "added_tokens_decoder": {"259": {"content": "<n>"}}}
    write_json(root / "published/tokenizer_config.json", config)
    bpe.load(root / "published").save(root / "published and saved")
    (root / "tekken").mkdir()
    tekken_json(root / "tekken/tekken.json", special_tokens=[{"rank": 0, "token_str": "<s>"}])
    (root / "version 2").mkdir()
    template = [{"ids": [256], "type_id": 0}, {"seq": "A"}]
    tokenizer_json(
        root / "version 2/tokenizer.json",
        model={"byte_level": True},
        version="2.0",
        added_tokens=[added("<m>", 256, control=True)],
        pre_tokenizer={"type": "Split", "pattern": {"Regex": {"pattern": r"\S+", "syntax": ""}}},
        post_processor={"type": "TemplateProcessing", "single": template, "pair": template},
        role_to_token={"bos_token": "<m>"},
    )
    assert bpe.load(root / "version 2").roles == {"bos": "<m>"}
    return [contents(folder) for folder in sorted(root.iterdir())]


_VALUES = st.sampled_from(
    [
        *(None, True, -1, 0, 1, 5, 256, 257, 1.5, 70_000, 2**31, 2**64),
        *(
            "",
            " ",
            "a",
            "e",
            "er",
            "e r",
            "32",
            "</w>",
            "<unk>",
            "\ud800",
            "猫",
            "<0x41>",
            "(",
            "\n",
        ),
        *([], {}, [[]], [0], ["e", "r"], {"type": "Sequence"}, {"pattern": "a"}, {"": 0}),
    ]
)


def damaged_value(data, value):
    """The JSON value with one entry replaced, removed, renamed or repeated."""
    if not isinstance(value, dict | list) or not value or data.draw(st.integers(0, 15)) == 15:
        return data.draw(_VALUES)
    entries = list(value.items() if isinstance(value, dict) else enumerate(value))
    at = -1 - data.draw(st.integers(0, len(entries) - 1))
    key, inner = entries[at]
    match data.draw(st.sampled_from(["change", "change", "change", "remove", "rename", "repeat"])):
        case "change":
            entries[at] = key, damaged_value(data, inner)
        case "remove":
            del entries[at]
        case "rename":
            entries[at] = str(data.draw(_VALUES)), inner
        case "repeat":
            entries.insert(0, (f"{key} ", inner))
    return dict(entries) if isinstance(value, dict) else [inner for _, inner in entries]


def damaged(data, name, content):
    if name.endswith(".json") and data.draw(st.integers(0, 3)) < 3:
        return json.dumps(damaged_value(data, json.loads(content))).encode()
    start = data.draw(st.integers(0, len(content)))
    length = data.draw(st.sampled_from([0, 1, 7, len(content)]))
    patch = data.draw(st.binary(max_size=2) | st.sampled_from([b"9", b" ", b"\n", b'"', b"["]))
    return content[:start] + patch + content[start + length :]


@settings(max_examples=250, derandomize=True, deadline=None)
@given(st.data())
def test_a_damaged_file_gives_a_sound_model_or_a_one_line_error(samples, tmp_path_factory, data):
    files = dict(samples[data.draw(st.integers(0, len(samples) - 1))])
    name = data.draw(st.sampled_from(sorted(files)))
    files[name] = damaged(data, name, files[name])
    folder = tmp_path_factory.mktemp("damaged")
    for name, content in files.items():
        (folder / name).write_bytes(content)
    try:
        tokenizer = bpe.load(folder)
    except bpe.BpeError as error:
        assert str(folder) in str(error)
        assert len(str(error).splitlines()) == 1
        return
    tokens = tokenizer.model.tokens
    assert b"" not in tokens
    assert all(tokens[a] + tokens[b] == tokens[c] for a, b, c in tokenizer.model.merges.tolist())
    ids = tokenizer.encode(CORPUS + "<m> <unk>", specials=True)
    assert set(ids) <= set(tokenizer.vocab.values())
    tokenizer.decode([*ids, *tokenizer.vocab.values()], specials=True)
    current_settings(tokenizer.model)
    tokenizer.save(folder / "saved")
    assert_same_model(bpe.load(folder / "saved"), tokenizer)
    for export in export_formats().values():
        with contextlib.suppress(bpe.BpeError):
            export.write(tokenizer.model)


_CLIP = b'"bpe_simple_vocab_16e6.txt#version: 0.2\ni n\nt h\nth e</w>\n'
_LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"a" * 64 + b"\nsize 1355256\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("vocab.txt", b"[PAD]\n[unused0]\n[unused1]\nthe\n", "WordPiece"),
        ("bpe.txt.gz", gzip.compress(_CLIP), "CLIP"),
        ("spm.vocab", b"<unk>\t0\n<s>\t0\n</s>\t0\n", "SentencePiece"),
        ("tokenizer.json", _LFS, "Git LFS"),
        ("tokenizer.model", _LFS, "Git LFS"),
        ("mine.tiktoken", _LFS, "Git LFS"),
    ],
)
def test_a_file_that_cannot_be_opened_is_refused_by_name(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    for path in (tmp_path, tmp_path / name):
        with pytest.raises(bpe.BpeError, match=f"{name}.*{message}"):
            bpe.load(path)


def test_an_empty_token_and_a_name_listed_twice_are_read_as_the_owner_does(tmp_path):
    path = tokenizer_json(tmp_path / "t.json", ["", "hi"], ["h i"], added_tokens=[added("<a>", 0)])
    path.write_text(path.read_text().replace('"vocab": {', '"vocab": {"hi": 900, '))
    assert [bpe.load(path).encode("hi<a>")] == in_tokenizers(path, ["hi<a>"])[0] == [[257, 258]]


def test_a_folder_of_several_models_is_refused_with_their_names(tmp_path):
    for name in ("a.tiktoken", "b.tiktoken"):
        ranks_file(tmp_path / name, [])
    with pytest.raises(bpe.BpeError, match=r"one of a\.tiktoken, b\.tiktoken"):
        bpe.load(tmp_path, split="gpt2")


def test_a_missing_path_that_looks_like_a_name_on_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(bpe.BpeError, match=r"no such file or folder; .* write hf:owner/name$"):
        bpe.load("owner/name")
