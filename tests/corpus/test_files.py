import os
import subprocess
import sys

import pytest

from bpe_studio.corpus import open_corpus
from bpe_studio.errors import BpeError
from bpe_studio.source import Source
from tests.corpus.reading import read, read_all, refusal, write

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and permissions")


def reasons(skipped):
    return {path.name: reason for path, reason in skipped.files}


def test_a_folder_is_read_by_name_at_any_depth_and_in_any_format(tmp_path):
    write(tmp_path / "d.csv", "id,text\n1,four\n")
    write(tmp_path / "b" / "deep" / "b.JSONL", '{"text": "two"}\n')
    write(tmp_path / "c.py", b"\xef\xbb\xbfthree")
    write(tmp_path / "a", "one")
    write(tmp_path / "json", "five")
    assert read(tmp_path) == ["one", "two", "three", "four", "five"]


def test_hidden_and_binary_files_are_skipped_and_listed(tmp_path):
    write(tmp_path / ".env", "secret")
    write(tmp_path / ".git" / "config", "secret")
    write(tmp_path / "photo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    write(tmp_path / "noise.dat", b"\x93\x02\xf7\x11abc")
    write(tmp_path / "large.bin", bytes(range(256)) * 20_000)
    write(tmp_path / "paper.pdf", "%PDF-1.4\n")
    write(tmp_path / "log.txt", "\x1b[1mbold\x08\x0c")
    documents, skipped = read_all(tmp_path, find_cut=lambda window: 1)
    assert documents == ["\x1b[1mbold\x08\x0c"]
    binary = dict.fromkeys(["photo.png", "noise.dat", "large.bin", "paper.pdf"], "binary")
    assert reasons(skipped) == {".env": "hidden", ".git": "hidden", **binary}


def test_what_the_user_names_is_never_skipped(tmp_path):
    assert read(write(tmp_path / ".notes", "with\0nul")) == ["with\0nul"]
    assert read(write(tmp_path / ".cache" / "a.txt", "inside").parent) == ["inside"]
    assert "is binary" in refusal(write(tmp_path / "photo.png", b"\x89PNG\0\0"))
    assert "unpack it" in refusal(write(tmp_path / "texts.tar.gz", "x"))
    assert read(write(tmp_path / "paper.pdf", "%PDF"), format="text") == ["%PDF"]


def test_format_overrides_the_extension(tmp_path):
    write(tmp_path / "package.json", '{"name": "a", "main": "b"}')
    assert "format" in refusal(tmp_path)
    assert read(tmp_path, format="text") == ['{"name": "a", "main": "b"}']
    assert read(write(tmp_path / "shard.txt", '{"text": "a"}'), format="jsonl") == ["a"]


def test_many_small_files_share_blocks(tmp_path):
    texts = [f"file {number}" for number in range(2100)]
    for number, text in enumerate(texts):
        write(tmp_path / f"{number:04}.txt", text.encode("utf-16" if number == 700 else "utf-8"))
    assert read(tmp_path) == texts
    parts = open_corpus(Source(tmp_path)).parts()
    assert len([block for part in parts for block in part.read()]) < 10
    assert [path for part in parts for path in part.paths] == sorted(tmp_path.iterdir())


def test_nothing_to_read(tmp_path):
    assert refusal(tmp_path / "gone.txt").endswith("gone.txt: it does not exist")
    assert f"no text in {tmp_path}" in refusal(tmp_path)
    write(tmp_path / ".hidden", "a")
    assert "skipped (hidden)" in refusal(tmp_path)


@pytest.mark.parametrize("other_files", [0, 1])
def test_a_file_that_goes_after_listing_is_an_error(tmp_path, other_files):
    gone, *_ = [write(tmp_path / f"{number}.txt", "a") for number in range(1 + other_files)]
    (part,) = open_corpus(Source(tmp_path)).parts()
    gone.unlink()
    with pytest.raises(BpeError, match=r"0\.txt: it does not exist"):
        list(part.read())


def test_a_file_that_grows_after_listing_is_read_whole(tmp_path):
    for name in "ab":
        write(tmp_path / name, name)
    (part,) = open_corpus(Source(tmp_path)).parts()
    write(tmp_path / "a", "a longer text")
    assert [s for block in part.read() for s in block.batch.segments()] == [b"a longer text", b"b"]


@posix_only
def test_links_are_followed_but_not_in_circles(tmp_path):
    root = write(tmp_path / "root" / "a.txt", "a").parent
    (root / "b").symlink_to(write(tmp_path / "elsewhere" / "b.txt", "b").parent)
    write(tmp_path / "neighbour.txt", "not asked for")
    links = {"again": root, "up": tmp_path, "dangling": "nowhere", "loop": "loop"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    documents, skipped = read_all(root)
    assert documents == ["a", "b"]
    assert set(reasons(skipped)) == {*links, "pipe"}
    assert "pipe" in refusal(root / "pipe")
    assert "does not exist" in refusal(root / "dangling")
    assert "loop" in refusal(root / "loop")


@pytest.mark.parametrize("call", ["scandir", "open"])
def test_what_cannot_be_read_is_an_error_not_a_skip(tmp_path, monkeypatch, call):
    write(tmp_path / "a.txt", "a")
    write(tmp_path / "private" / "b.txt", "b")
    real = getattr(os, call)

    def guarded(path, *arguments, **options):
        if str(path).startswith(str(tmp_path / "private")):
            raise PermissionError(13, "Permission denied", path)
        return real(path, *arguments, **options)

    monkeypatch.setattr(os, call, guarded)
    message = refusal(tmp_path)
    assert "private" in message and "Permission denied" in message


@posix_only
def test_non_latin_names_work_in_an_ascii_locale(tmp_path):
    import pyarrow.parquet

    write(tmp_path / "größe 1" / "猫.txt", "größe")
    pyarrow.parquet.write_table(pyarrow.table({"text": ["猫"]}), tmp_path / "größe 1" / "я.parquet")
    script = (
        "import sys, pathlib; from bpe_studio.corpus import *; from bpe_studio import Source;"
        "print(ascii(preview(open_corpus(Source(pathlib.Path(sys.argv[1])))).documents))"
    )
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-c", script, tmp_path / "größe 1"]
    output = subprocess.check_output(command, env=os.environ | locale, text=True)
    assert output.strip() == ascii(("猫", "größe"))


def test_reading_text_imports_no_arrow(tmp_path):
    script = (
        "import sys, pathlib; from bpe_studio.corpus import *; from bpe_studio import Source;"
        "preview(open_corpus(Source(pathlib.Path(sys.argv[1]))));"
        "sys.exit('pyarrow' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, write(tmp_path / "a.txt", "a")], check=True)


def test_the_fingerprint_follows_files_and_options(tmp_path):
    def fingerprint(**options):
        return open_corpus(Source(tmp_path, **options)).fingerprint

    path = write(tmp_path / "a.txt", "old")
    seen = {fingerprint(), fingerprint()}
    assert len(seen) == 1
    seen.add(fingerprint(encoding="cp1252"))
    os.utime(write(path, "new"), (1, 1))
    seen.add(fingerprint())
    write(tmp_path / "b.txt", "")
    seen.add(fingerprint())
    assert len(seen) == 4


def test_listing_can_be_cancelled(tmp_path):
    write(tmp_path / "a.txt", "a")
    with pytest.raises(BpeError, match="cancelled"):
        open_corpus(Source(tmp_path), cancelled=lambda: True)
