"""GGUF against llama.cpp's own Python package, and against `llama-tokenize` if it is installed."""

import json
import shutil
import struct
import subprocess

import gguf
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bpe_studio as bpe
from bpe_studio.chat.roles import current_settings
from bpe_studio.formats import identify
from bpe_studio.formats.gguf.metadata import dump_header, read_header
from bpe_studio.formats.gguf.splits import splitters
from tests.formats.support import (
    CORPUS,
    added,
    contents,
    in_tokenizers,
    mixed_texts,
    our_ids,
    tokenizer_json,
    trained,
)

NAMES = {"qwen3.5": "qwen35", "qwen2": "qwen2", "llama3": "dbrx", "gpt2": "gpt-2"}
ONE_OF_EACH = sorted({each[:2]: name for name, each in reversed(splitters().items())}.values())
CHAT = {"bos_token": "<b>", "add_bos": True, "chat_template": "chatml", "model_max_length": 99}


def in_llama_cpp(path, text):
    if (program := shutil.which("llama-tokenize")) is None:
        pytest.skip("llama-tokenize is not installed")
    command = [program, "-m", path, "--stdin", "--ids", "--no-bos", "--no-escape", "--log-disable"]
    return json.loads(subprocess.check_output(command, input=text.encode()))


def edited(folder, tokenizer=None, **changes):
    """An exported file with other values under `tokenizer.ggml`. None removes one."""
    (tokenizer or trained()).export(folder, format="gguf")
    entries = read_header(path := folder / "tokenizer.gguf")
    entries |= {f"tokenizer.ggml.{key}": value for key, value in changes.items()}
    path.write_bytes(dump_header({k: v for k, v in entries.items() if v is not None}))
    return path


@pytest.mark.parametrize("split", NAMES)
def test_an_export_has_the_vocabulary_roles_and_template_and_opens_again(split, tmp_path):
    tokenizer = trained(split=split).configured(**CHAT, added_tokens=["ferryman"])
    assert repr(NAMES[split]) in tokenizer.export(tmp_path, format="gguf")
    fields = gguf.GGUFReader(tmp_path / "tokenizer.gguf").fields
    theirs = {key.rpartition(".")[2]: field.contents() for key, field in fields.items()}
    assert (theirs["pre"], theirs["tokens"]) == (NAMES[split], list(tokenizer.vocab))
    assert theirs["merges"] == list(map(" ".join, tokenizer.merges))
    assert theirs["token_type"][:3] + theirs["token_type"][-2:] == [3, 3, 1, 3, 4]
    assert (theirs["bos_token_id"], theirs["eos_token_id"]) == (tokenizer.vocab["<b>"], 0)
    opened, texts = bpe.load(tmp_path), mixed_texts(50, ["<b>", "ferryman"])
    assert our_ids(opened, texts) == our_ids(tokenizer, texts)
    assert current_settings(opened.model) == current_settings(tokenizer.model)


@pytest.mark.parametrize("split", NAMES)
def test_llama_cpp_gives_our_ids(split, tmp_path):
    tokenizer = bpe.train_from_texts([CORPUS * 2], split=split, special_tokens={"<e>": 4})
    tokenizer = tokenizer.configured(added_tokens=["ferryman"])
    tokenizer.export(tmp_path, format="gguf")
    text = "".join(mixed_texts(300, ["<e>", "ferryman", "<unused 1>"]))
    assert in_llama_cpp(tmp_path / "tokenizer.gguf", text) == tokenizer.encode(text, specials=True)


def test_llama_cpp_gives_our_ids_for_phrases(tmp_path):
    (corpus := tmp_path / "corpus.txt").write_bytes(CORPUS.encode() * 3)
    tokenizer = bpe.train(corpus, merges=200, phrase_tokens=30)
    assert "'exaone-moe'" in tokenizer.export(tmp_path / "out", format="gguf")
    text = "".join(mixed_texts(300))
    assert bpe.load(tmp_path / "out").encode(text) == tokenizer.encode(text)
    assert in_llama_cpp(tmp_path / "out/tokenizer.gguf", text) == tokenizer.encode(text)


def test_the_sentencepiece_recipe_goes_out_as_scores_and_comes_back(tmp_path):
    tokenizer = trained("sentencepiece").configured(**CHAT)
    assert tokenizer.export(tmp_path, format="gguf") is None
    fields = gguf.GGUFReader(path := tmp_path / "tokenizer.gguf").fields
    assert fields["tokenizer.ggml.model"].contents() == "llama"
    opened, texts = bpe.load(path), mixed_texts(300, ["<b>"])
    assert (opened.vocab, opened.roles) == (tokenizer.vocab, tokenizer.roles)
    assert our_ids(opened, texts) == our_ids(tokenizer, texts)
    assert in_llama_cpp(path, "".join(texts)) == tokenizer.encode("".join(texts), specials=True)


def test_llama_cpp_treats_a_user_defined_token_unlike_sentencepiece(tmp_path):
    with pytest.raises(bpe.BpeError, match="spaces around 'ferryman'"):
        trained("sentencepiece").configured(added_tokens=["ferryman"]).export(
            tmp_path, format="gguf"
        )
    tokenizer = trained("sentencepiece").configured(special_tokens=["two words"])
    kinds = read_header(edited(tmp_path / "a", tokenizer))["tokenizer.ggml.token_type"]
    opened = bpe.load(path := edited(tmp_path / "b", tokenizer, token_type=[*kinds[:-1], 4]))
    text = "the two wordsferry two words ferry"
    assert opened.encode(text) == tokenizer.encode(text, specials=True)
    opened.export(tmp_path / "c", format="gguf")
    assert contents(tmp_path / "c") == contents(tmp_path / "b")
    assert in_llama_cpp(path, text) == opened.encode(text)


def test_gemma_4s_kind_follows_its_list_of_merges(tmp_path):
    tokenizer = trained("sentencepiece")
    merges = list(map(" ".join, tokenizer.merges))
    path = edited(tmp_path, tokenizer, model="gemma4", scores=None, merges=merges)
    assert bpe.load(path).tokenize(" ferry") == tokenizer.tokenize("ferry")
    assert bpe.load(path).decode(ids := bpe.load(path).encode(CORPUS)) == CORPUS
    assert in_llama_cpp(path, CORPUS) == ids


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_each_of_llama_cpps_splits_survives_saving_and_cuts_as_it_does_there(name, tmp_path):
    # Its merges cross every boundary, so that each cut in a text shows in the IDs.
    donor = bpe.train_from_texts(mixed_texts(200), pattern=r"[\s\S]+", merges=1500)
    merges = list(map(" ".join, donor.merges))
    types = [3, 3] + [1] * (len(donor) - 2)
    path = edited(tmp_path, pre=name, tokens=list(donor.vocab), merges=merges, token_type=types)
    opened, text = bpe.load(path), "".join(mixed_texts(200))
    assert opened.save(tmp_path / "saved") is None
    assert in_tokenizers(tmp_path / "saved/tokenizer.json", [text])[0] == [opened.encode(text)]
    assert repr(name) in bpe.load(tmp_path / "saved").export(tmp_path / "again", format="gguf")
    assert in_llama_cpp(path, text) == opened.encode(text)


@pytest.mark.parametrize("order", gguf.GGUFEndian)
def test_a_model_file_opens_without_its_tensors_and_is_never_replaced(order, tmp_path):
    writer = gguf.GGUFWriter(path := tmp_path / "tokenizer.gguf", "llama", endianess=order)
    writer.add_float64("other.number", 1.5)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("qwen35")
    writer.add_token_list(list(trained().vocab))
    writer.add_token_types([3, 3] + [1] * (len(trained()) - 2))
    writer.add_token_merges(list(map(" ".join, trained().merges)))
    writer.add_chat_template([{"name": n, "template": n} for n in ("default", "tool_use")])
    writer.add_tensor("weights", np.zeros(8, np.float32))
    for step in ("header", "kv_data", "tensors"):
        getattr(writer, f"write_{step}_to_file")()
    writer.close()
    with pytest.raises(bpe.BpeError, match=r"tokenizer\.gguf there is not part"):
        trained().export(tmp_path, format="gguf", overwrite=True)
    trained().save(tmp_path, overwrite=True)
    with path.open("ab") as file:
        file.truncate(3 << 30)
    assert bpe.load(path).encode(CORPUS) == trained().encode(CORPUS)
    bpe.load(path).export(tmp_path / "out", format="gguf")
    assert read_header(tmp_path / "out/tokenizer.gguf")["tokenizer.chat_template.tool_use"]


def test_a_split_that_we_do_not_know_must_be_given(tmp_path):
    path = edited(tmp_path, pre="tomorrow")
    assert identify(path).needs_split
    with pytest.raises(bpe.BpeError, match=r"'tomorrow'.*give split or pattern"):
        bpe.load(path)
    assert bpe.load(path, split="qwen3.5").encode(CORPUS) == trained().encode(CORPUS)


def test_a_model_with_a_normalizer_is_exported_with_a_warning(tmp_path):
    parts = {"normalizer": {"type": "NFC"}, "added_tokens": [added("<e>", 256, special=True)]}
    opened = bpe.load(tokenizer_json(tmp_path / "t.json", **parts))
    assert "first, by NFC" in opened.export(tmp_path / "out", format="gguf")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "gpt4o"}, "nothing equal to the gpt4o split"),
        ({"pattern": r"\S+"}, "nothing equal to this model's split"),
        ({"recipe": "characters"}, "recipe characters"),
        ({"special_tokens": ()}, "eos_token"),
        ({"special_tokens": ("ab", "bcd")}, "'bcd' where the text has 'ab'"),
    ],
)
def test_what_llama_cpp_would_encode_otherwise_is_refused(options, message, tmp_path):
    with pytest.raises(bpe.BpeError, match=message):
        trained(**options).export(tmp_path, format="gguf")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "bert"}, "WordPiece"),
        ({"model": "t5"}, "Unigram"),
        ({"model": None}, "no tokenizer.ggml.model"),
        ({"tokens": [1, 2]}, "tokens: Expected `str`"),
        ({"tokens": ["a", "a"]}, "'a' is listed twice"),
        ({"token_type": [1]}, "only 1 of their types"),
        ({"merges": ["a b c"]}, "merge 1"),
    ],
)
def test_a_bad_entry_is_named(changes, message, tmp_path):
    with pytest.raises(bpe.BpeError, match=rf"tokenizer\.gguf: .*{message}"):
        bpe.load(edited(tmp_path, **changes))


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (struct.pack("<IIQ", 9, 8, 10**9), "claims 1,000,000,000 items"),
        (struct.pack("<IIQ", 9, 5, 999), "cut off"),
        (struct.pack("<IQ", 8, 2**63), "cut off"),
        (struct.pack("<IIQ", 9, 9, 1), "type 9"),
    ],
)
def test_a_length_that_a_file_only_claims_is_refused(value, message, tmp_path):
    path = tmp_path / "model.gguf"
    path.write_bytes(b"GGUF" + struct.pack("<IQQQ", 3, 0, 1, 3) + b"key" + value)
    with pytest.raises(bpe.BpeError, match=rf"model\.gguf: 'key': .*{message}"):
        bpe.load(path)


@settings(max_examples=200)
@given(st.data())
def test_a_damaged_file_gives_a_model_or_a_one_line_error(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("damaged")
    recipe = data.draw(st.sampled_from(["byte-level", "sentencepiece"]))
    trained(recipe, merges=5).configured(**CHAT).export(folder, format="gguf")
    content = contents(folder)["tokenizer.gguf"]
    # Most of the file is the 256 bytes' tokens and types, so its two ends are chosen more often.
    start = data.draw(st.integers(0, 250) | st.integers(-700, -1) | st.integers(0, len(content)))
    patch = data.draw(st.binary(max_size=2))
    rest = data.draw(st.sampled_from([content[start:][len(patch) :], content[start:], b""]))
    (folder / "tokenizer.gguf").write_bytes(content[:start] + patch + rest)
    try:
        opened = bpe.load(folder)
    except bpe.BpeError as error:
        assert "tokenizer.gguf" in str(error) and len(str(error).splitlines()) == 1
        return
    assert set(opened.encode(CORPUS, specials=True)) <= set(opened.vocab.values())
    opened.save(folder / "saved")
