import pytest
from tokenizers import ByteLevelBPETokenizer

import bpe_studio as bpe
from bpe_studio.recipes.naming import BYTE_MAP
from tests.formats.support import (
    assert_same_model,
    auto_tokenizer,
    mixed_texts,
    our_ids,
    trained,
    write_json,
)


def write_pair(folder, tokens, merges, prefix=""):
    vocab = {name: token_id for token_id, name in enumerate([*BYTE_MAP, *tokens])}
    write_json(folder / f"{prefix}vocab.json", vocab)
    (folder / f"{prefix}merges.txt").write_bytes(merges)


@pytest.mark.parametrize("specials", [None, (), ("[go]", "stop here")])
def test_an_export_gives_our_ids_and_opens_again(specials, tmp_path):
    tokenizer = trained(split="gpt2", special_tokens=specials)
    tokenizer.export(tmp_path, format="gpt2")
    pair = ByteLevelBPETokenizer(str(tmp_path / "vocab.json"), str(tmp_path / "merges.txt"))
    texts = mixed_texts(100)
    assert [pair.encode(text).ids for text in texts] == our_ids(tokenizer, texts)

    peer, texts = auto_tokenizer(tmp_path), mixed_texts(100, tokenizer.special_tokens)
    ids = our_ids(tokenizer, texts)
    assert [peer.encode(text) for text in texts] == ids == our_ids(bpe.load(tmp_path), texts)
    assert [peer.decode(row) for row in ids] == texts
    assert len(peer) == len(tokenizer)
    assert bpe.load(tmp_path).special_tokens == tokenizer.special_tokens


@pytest.mark.parametrize(
    "merges",
    [
        b"# #\n## #",
        b"# #\r\n## #\r\n",
        b"#version: 0.2\r# # \r  \r## #\r",
        b"\xef\xbb\xbf# #\n## #\n",
        b"\xef\xbb\xbf#version: 0.2 - Trained by hand\r\n# #\r\n## #\r\n\r\n",
        "# #\n## #\n".encode("utf-16"),
    ],
)
def test_both_merges_load_however_the_file_was_saved(merges, tmp_path):
    write_pair(tmp_path, ["##", "###"], merges)
    assert bpe.load(tmp_path).merges == [("#", "#"), ("##", "#")]


@pytest.mark.parametrize("prefix", ["", "mine-"])
def test_either_file_opens_the_pair(prefix, tmp_path):
    write_pair(tmp_path, ["hi"], b"h i\n", prefix)
    by_vocab = bpe.load(tmp_path / f"{prefix}vocab.json")
    assert_same_model(by_vocab, bpe.load(tmp_path / f"{prefix}merges.txt"))
    assert by_vocab.encode("hi") == [256]


def test_specials_are_the_bracketed_names_that_no_merge_makes(tmp_path):
    write_pair(tmp_path, ["<a", "<a>", "filler", "<|endoftext|>"], b"< a\n<a >\n")
    assert bpe.load(tmp_path).special_tokens == {"<|endoftext|>": 259}


def test_the_split_follows_the_option_then_the_tokenizer_class(tmp_path):
    write_pair(tmp_path, [], b"")
    assert bpe.load(tmp_path).pieces("1234") == ["1234"]
    write_json(tmp_path / "tokenizer_config.json", {"tokenizer_class": "Qwen2Tokenizer"})
    assert bpe.load(tmp_path).pieces("1234") == ["1", "2", "3", "4"]
    write_json(tmp_path / "tokenizer_config.json", {"tokenizer_class": "OtherTokenizer"})
    with pytest.raises(bpe.BpeError, match=r"OtherTokenizer.*give split"):
        bpe.load(tmp_path)
    assert bpe.load(tmp_path, split="llama3").pieces("1234") == ["123", "4"]


def test_older_companion_files_name_the_added_tokens(tmp_path):
    write_pair(tmp_path, ["END"], b"")
    write_json(tmp_path / "special_tokens_map.json", {"eos_token": "END", "pad_token": "PAD"})
    write_json(tmp_path / "added_tokens.json", {"PAD": 258, "word": 257})
    opened = bpe.load(tmp_path)
    assert opened.special_tokens == {"END": 256, "PAD": 258}
    assert opened.encode("word") == [257]


@pytest.mark.parametrize(
    ("tokens", "merges", "message"),
    [
        ([], b"h i\n", "merge 1.*'hi' is not in vocab.json"),
        (["hi"], b"", "cut off.*'hi'"),
        (["hi", *map(str, range(100, 300))], b"h i\n", "cut off.*'100' or 199 more"),
        (["hi"], b"h i\nh i j\n", "merge 2: 'h i j'"),
        (["e</w>", "he</w>"], b"h e</w>\n", "end_of_word_suffix"),
    ],
)
def test_a_bad_merge_is_named(tokens, merges, message, tmp_path):
    write_pair(tmp_path, tokens, merges)
    with pytest.raises(bpe.BpeError, match=rf"merges\.txt: .*{message}"):
        bpe.load(tmp_path)
