import lzma
import random

import pytest
from xopen import xopen

from bpe_studio.corpus import decode_stream, open_corpus
from bpe_studio.errors import BpeError
from bpe_studio.source import Source
from tests.corpus.reading import divide_finely, read, read_part, refusal, write

TEXT = "Tea at the café\r\nЧай 猫 🦊\n\n\nend\r"
COMPRESSIONS = ["gz", "bz2", "xz", "zst"]


def packed(path, data):
    with xopen(path, "wb", threads=0, format=path.suffix[1:].lower()) as file:
        file.write(data)
    return path


@pytest.mark.parametrize("repeats", [0, 1, 70_000])
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_the_mark_decides_and_is_not_text(tmp_path, codec, repeats):
    write(tmp_path / "a.txt", ("\ufeff" + TEXT * repeats).encode(codec))
    assert read(tmp_path, encoding="cp1252") == read(tmp_path) == [TEXT * repeats]


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_only_the_first_mark_is_dropped(tmp_path, codec):
    data = "\ufeffa".encode("utf-8-sig" if codec == "utf-8" else codec)
    assert read(write(tmp_path / "a.txt", data), encoding=codec) == ["\ufeffa"]


@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("cp1252", "tea café tea"),
        ("latin-1", "\x80 is not the euro here"),
        ("shift_jis", "猫が好き" * 300_001),
        ("iso2022_jp", "a猫" * 200_000),
        ("utf-16-be", TEXT),
    ],
    ids=lambda value: value[:10],
)
def test_encoding_takes_any_python_codec(tmp_path, codec, text):
    write(tmp_path / "a.txt", text.encode(codec))
    write(tmp_path / "b.txt", "plain".encode(codec))
    assert read(tmp_path, encoding=codec) == [text, "plain"]


@pytest.mark.parametrize(
    ("data", "encoding", "place"),
    [
        (b"tea caf\xe9 tea", "utf-8", "line 1, byte 7 "),
        (b"\xef\xbb\xbfa\nb\xff", "utf-8", "line 2, byte 6 "),
        (b"cut \xe7\x8c", "utf-8", "line 1, byte 4 "),
        ("猫\n".encode() * 500_000 + b"\xc0", "utf-8", "line 500001, byte 2,000,000 "),
        (b"a\n\x81", "cp1252", "line 2, byte 2 "),
        ("\ufeff上\nb".encode("utf-16-le") + b"c", "utf-8", "line 2, byte 8 "),
    ],
    ids=range(6),
)
def test_a_decoding_error_names_file_place_and_setting(tmp_path, data, encoding, place):
    write(tmp_path / "a.bin", b"\0\xff")
    write(tmp_path / "fine.txt", "fine")
    path = write(tmp_path / "wrong.txt", data)
    message = refusal(tmp_path, encoding=encoding)
    assert str(path) in message and place in message and "encoding" in message


@pytest.mark.parametrize("text", ["plain English text", "Русский текст без метки"])
@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_wide_text_without_a_mark_is_neither_misread_nor_skipped(tmp_path, codec, text):
    path = write(tmp_path / "a.txt", text.encode(codec))
    assert f"set encoding to {codec}" in refusal(path)
    assert f"set encoding to {codec}" in refusal(tmp_path)
    assert read(tmp_path, encoding=codec) == [text]
    assert "encoding" in refusal(path, encoding="utf-16")


def test_a_named_file_passes_unchecked_as_text(tmp_path):
    data = b"a\0b\0c\0d\0e\0" + bytes(range(128, 256))
    (part,) = open_corpus(Source(write(tmp_path / "a", data), format="text")).parts()
    assert read_part(part)[0] == [data]


@pytest.mark.parametrize("name", ["utf-9", "base64", "rot13", "zlib", "undefined", "", "a\0"])
def test_an_encoding_must_be_a_text_codec(tmp_path, name):
    assert "unknown text encoding" in refusal(write(tmp_path / "a.txt", "a"), encoding=name)


def test_other_bad_options(tmp_path):
    path = write(tmp_path / "a.txt", "a")
    assert "jsonl" in refusal(path, format="xml")
    assert "field" in refusal(path, field=1.5)
    assert "at least 1" in refusal(path, field=["a", 0])


def test_a_stream_decodes_as_a_file_does():
    def decoded(data):
        return "".join(decode_stream((bytes([byte]) for byte in data), Source("-"), "input"))

    assert decoded(TEXT.encode("utf-32")) == decoded(TEXT.encode("utf-8-sig")) == TEXT
    assert (decoded(b""), decoded(b"a")) == ("", "a")
    with pytest.raises(BpeError, match="input is not valid utf-8 at line 1, byte 3"):
        decoded(b"caf\xe9")


def test_a_large_file_is_divided_only_where_the_caller_says(tmp_path, monkeypatch):
    divide_finely(monkeypatch, 10_000)
    text = "\ufeffwörd " * 20_000
    path = write(tmp_path / "a.txt", text)
    ranges = read(path, find_cut=lambda window: window.index(b" ") + 1)
    assert len(ranges) > 10 and "".join(ranges) == text[1:]
    assert all(piece.endswith(" ") for piece in ranges)
    assert read(path) == read(path, find_cut=lambda window: None) == [text[1:]]
    assert read(write(path, text.encode("utf-16")), find_cut=lambda window: 1) == [text]


@pytest.mark.parametrize("extension", [*COMPRESSIONS, "GZ"])
def test_compressed_files(tmp_path, extension):
    packed(tmp_path / f"a.txt.{extension}", (TEXT * 30_000).encode())
    packed(tmp_path / f"b.csv.{extension}", "id,text\n1,two\n".encode("utf-16"))
    packed(tmp_path / f"c.jsonl.{extension}", b'{"text": "three"}\n')
    assert read(tmp_path) == [TEXT * 30_000, "two", "three"]


@pytest.mark.parametrize("extension", COMPRESSIONS)
def test_joined_archives_are_read_to_the_end(tmp_path, extension):
    path = tmp_path / f"a.{extension}"
    data = packed(path, b"one ").read_bytes() + packed(path, b"two").read_bytes()
    assert read(write(path, data)) == ["one two"]


@pytest.mark.parametrize("extension", COMPRESSIONS)
def test_a_damaged_archive_is_an_error(tmp_path, extension):
    path = packed(tmp_path / f"a.{extension}", random.Random(1).randbytes(40_000).hex().encode())
    whole = path.read_bytes()
    for data in (whole[:-3], whole[:20_000], whole[:5], whole[:12] + whole[900:], b"plain text"):
        write(path, data)
        assert f"{path} is cut short, damaged or not" in refusal(tmp_path)


@pytest.mark.parametrize("size", [10, 100_000])
@pytest.mark.parametrize("extension", COMPRESSIONS)
def test_damage_to_a_later_stream_is_not_taken_for_the_end(tmp_path, extension, size):
    path = tmp_path / f"a.{extension}"
    first = packed(path, b"first").read_bytes()
    later = packed(path, random.Random(1).randbytes(size).hex().encode()).read_bytes()
    for damaged in (b"??" + later[2:], later[:8] + later[14:], later[:-5], later[:3]):
        assert "damaged" in refusal(write(path, first + damaged))


def test_zeros_between_xz_streams_are_padding(tmp_path):
    data = lzma.compress(b"one ") + bytes(8) + lzma.compress(b"two") + bytes(4)
    assert read(write(tmp_path / "a.xz", data)) == ["one two"]
