import gzip
import io
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from bpe_studio import BpeError
from bpe_studio.cli import streams
from tests.analysis.samples import HELD_OUT, TEXT, tokenizer


def line(values):
    return " ".join(map(str, values)) + "\n"


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [HELD_OUT, "", "a\0b", "\r"])
def test_a_file_and_standard_input_encode_alike(run, codec, text):
    Path("in.txt").write_bytes(text.encode(codec))
    expected = line(tokenizer().encode(text))
    assert run("encode", "model", "in.txt").text == expected
    assert run("encode", "model", stdin=text.encode(codec)).text == expected
    assert run("encode", "model", "in.txt", "--tokens").text == line(tokenizer().tokenize(text))
    assert run("decode", "model", stdin=expected.encode(codec)).text == text


def test_text_that_does_not_decode(run):
    Path("old.txt").write_bytes(old := b"tea caf\xe9 tea")
    assert "old.txt" in run("encode", "model", "old.txt").error
    assert "old.txt" in run("encode", "model", "old.txt", "--tokens").error
    assert (
        "standard input is not valid utf-8 at line 1, byte 7"
        in run("encode", "model", stdin=old).error
    )
    expected = line(tokenizer().encode("tea café tea"))
    assert run("encode", "model", "-", "--encoding", "cp1252", stdin=old).text == expected


def test_specials_on_request(run):
    assert run("encode", "model", "--specials", stdin=b"<|endoftext|>").text == "0\n"
    assert run("encode", "model", stdin=b"<|endoftext|>").text != "0\n"
    assert run("decode", "model", stdin=b"0").text == ""
    assert run("decode", "model", "--specials", stdin=b"0").text == "<|endoftext|>"


def test_names_are_quoted_where_spaces_would_hide_their_ends(run):
    text = 'the "tower"\n'
    names = run("encode", "model", "--tokens", stdin=text.encode()).text
    assert names == line(tokenizer().tokenize(text))
    Path("in.txt.gz").write_bytes(gzip.compress(text.encode("utf-16")))
    assert run("encode", "model", "in.txt.gz", "--tokens").text == names
    tokenizer("end-of-word").save("words")
    assert run("encode", "words", "--tokens", stdin=b"the Q").text == '"116 104 101 256" 81 </w>\n'


def test_npy_round_trip(run):
    assert run("encode", "model", "corpus.txt", "-o", "ids.npy").text == ""
    assert np.load("ids.npy").tolist() == tokenizer().encode(TEXT)
    assert run("decode", "model", "ids.npy").text == TEXT
    np.save("batch.npy", np.load("ids.npy").astype(">i8")[None])
    run("decode", "model", "-o", "back.txt", stdin=Path("batch.npy").read_bytes())
    assert Path("back.txt").read_bytes() == TEXT.encode()


def test_decode_takes_pasted_lists_and_keeps_half_characters(run):
    ids = tokenizer().encode("the tower")
    assert run("decode", "model", stdin=f"{ids}\r\n".encode()).text == "the tower"
    half = line(tokenizer().encode_bytes(b"\xf0\x9f"))
    assert run("decode", "model", stdin=half.encode()).out == b"\xf0\x9f"


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"5 9999", "9999"),
        (b"5 -1", "'-1'"),
        (b"5 1.5", "'1.5'"),
        (b"5 x7 6", "'x7'"),
        (b"9" * 30, "9" * 30),
        (npy(np.array([5, -3])), "-3"),
        (npy(np.array([2**32 + 5])), str(2**32 + 5)),
        (npy(np.array([1.0])), "float64"),
        (npy(np.ones((2, 2), int)), "one row"),
        (npy(np.array([None])), "not object"),
        (npy(np.arange(99))[:-5], "not a readable"),
    ],
)
def test_bad_ids_are_named(run, data, cause):
    assert cause in run("decode", "model", stdin=data).error


def test_bad_outputs_lose_nothing(run):
    assert "input" in run("encode", "model", "corpus.txt", "-o", "./corpus.txt").error
    assert "part of a model" in run("encode", "model", "corpus.txt", "-o", "model/vocab.json").error
    assert "folder" in run("encode", "model", "corpus.txt", "-o", "model").error
    assert "cannot write" in run("encode", "model", "corpus.txt", "-o", "absent/ids.npy").error
    assert "--tokens" in run("encode", "model", "corpus.txt", "--tokens", "-o", "a.npy").error
    assert "absent.txt" in run("encode", "model", "absent.txt", "-o", "corpus.txt").error
    assert Path("corpus.txt").read_bytes() == TEXT.encode()


@pytest.mark.parametrize("recipe", ["byte-level", "end-of-word", "characters", "longest-match"])
def test_input_that_comes_in_many_parts(run, monkeypatch, tiny_chunks, recipe):
    model, text = tokenizer(recipe), f"{HELD_OUT} Ω{'é' * 99}   \n" * 3
    model.save("parts")
    ids, names = model.encode(text), run("encode", "parts", "--tokens", stdin=text.encode()).text
    monkeypatch.setattr(streams, "MIB", 7)
    tiny_chunks(7)
    assert run("encode", "parts", stdin=text.encode("utf-16")).text == line(ids)
    assert run("encode", "parts", "--tokens", stdin=text.encode()).text == names
    assert ("Ω" in names) == (recipe == "characters")
    run("encode", "parts", "-o", "ids.npy", stdin=text.encode())
    assert np.load("ids.npy").tolist() == ids
    assert run("decode", "parts", "ids.npy").out == model.decode_bytes(ids)
    assert run("decode", "parts", stdin=line(ids).encode()).out == model.decode_bytes(ids)


@pytest.mark.parametrize(
    "command", ["encode", "encode -o out.npy", "encode -o out --tokens", "decode -o out"]
)
def test_memory_does_not_grow_with_the_input(run, monkeypatch, command):
    text = TEXT if "encode" in command else line(tokenizer().encode(TEXT))
    monkeypatch.setattr(streams, "MIB", 1 << 14)
    # Each further thread gets buffers of its own, but only if it happens to overlap with another.
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")

    def peak(size):
        data = text.encode() * (size // len(text))
        tracemalloc.start()
        with monkeypatch.context() as patch:
            patch.setattr("bpe_studio.cli.terminal.write", len)
            assert run(*command.split(), "model", stdin=data).status == 0
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1 << 16)  # The first run in a process also sets the engine up.
    assert peak(3 << 20) < peak(1 << 20) + (1 << 19)


def test_records_are_encoded_as_text_only_on_request(run):
    Path("data.jsonl").write_text(record := '{"text": "caf\\u00e9"}\n')
    for more in [], ["--tokens"], ["-o", "ids.npy"]:
        refusal = run("encode", "model", "data.jsonl", *more).error
        assert "shard" in refusal and "--format text" in refusal
    with pytest.raises(BpeError, match="shard"):
        tokenizer().encode_file("data.jsonl")
    ids = tokenizer().encode(record)
    assert run("encode", "model", "data.jsonl", "--format", "text").text == line(ids)
    assert tokenizer().encode_file("data.jsonl", format="text").tolist() == ids
    assert "text" in run("encode", "model", "--format", "jsonl", stdin=b"{}").error
