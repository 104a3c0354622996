import gzip
import os
import subprocess
import sys

import pytest

from bpe_studio.corpus import open_as_text, open_corpus
from bpe_studio.errors import BpeError
from bpe_studio.source import Source
from tests.corpus.reading import divide_finely, read, read_all, read_part, refusal, write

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
    assert "is binary" in refusal(write(tmp_path / "photo.bmp", b"\x89PNG\0\0"))
    assert "unpack it" in refusal(write(tmp_path / "texts.tar.gz", "x"))
    assert read(write(tmp_path / "paper.pdf", "%PDF"), format="text") == ["%PDF"]


def test_format_overrides_the_extension(tmp_path):
    write(tmp_path / "package.json", '{"name": "a", "main": "b"}')
    assert "format to text" not in refusal(tmp_path)
    for name in ("index.js", "main.js"):
        write(tmp_path / name, "code")
    assert "other text and not a dataset, set format to text" in refusal(tmp_path)
    assert read(tmp_path, format="text") == ["code", "code", '{"name": "a", "main": "b"}']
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


@pytest.mark.parametrize(
    "name",
    [
        *["a.jsonl.7", "a.jsonl.00001", "a.jsonl-00007-of-00128", "a.json_3", "a.jsonl07"],
        *["a.jsonl.part2", "a.jsonl.003.gz", "a.jsonl.gz.1", "a.00001-of-01024.json.gz"],
    ],
)
def test_a_shard_number_does_not_hide_the_format(tmp_path, name):
    line = b'{"text": "a"}\n'
    assert read(write(tmp_path / name, gzip.compress(line) if ".gz" in name else line)) == ["a"]


CARD = "---\nlicense: mit\nsize_categories:\n- n<1K\n---\n# Tea\n"
RECORD = '{"text": "data"}\n'


@pytest.mark.parametrize(
    ("data", "others"),
    [
        ({"data/a.jsonl": RECORD}, {"README.md": "# Tea", "LICENSE": "MIT"}),
        ({"train.txt": "data"}, {"README.md": CARD, "tea.py": "import datasets"}),
        ({"train.txt": "data"}, {"README.md": "# Tea", "dataset_infos.json": "{}"}),
        (
            {"train/a.jsonl": RECORD},
            {
                "dataset_dict.json": '{"splits": ["train"]}',
                "train/dataset_info.json": '{"description": "About tea"}',
                "train/state.json": '{"_fingerprint": "abc"}',
                "train/cache-1f2e.arrow": "rows again",
            },
        ),
        ({"day=1/part-00000": "data"}, {"_SUCCESS": "", "_temporary/0/part-00001": "again"}),
    ],
)
def test_a_dataset_folder_is_read_as_its_data_alone(tmp_path, data, others):
    for name, content in (data | others).items():
        write(tmp_path / "tea" / name, content)
    documents, skipped = read_all(tmp_path / "tea")
    assert documents == ["data"]
    listed = {path.relative_to(tmp_path / "tea").as_posix() for path, _ in skipped.files}
    assert listed == {name.partition("/0/")[0] for name in others}


def test_the_parallel_text_is_not_read_with_its_source(tmp_path):
    write(tmp_path / "a.txt", "data")
    same = write(tmp_path / "parallel" / "same.txt", "same")
    for parallel in (same, same.parent, tmp_path / "parallel" / ".." / "parallel"):
        documents, skipped = read_all(tmp_path, parallel=parallel)
        assert (documents, skipped.files) == (["data"], ((same, "the parallel text"),))
    assert "skipped (the parallel text)" in refusal(same, parallel=same)


def test_a_readme_is_text_outside_a_dataset(tmp_path):
    page = "---\ntitle: Notes\n---\nconfigs: none"
    assert read(write(tmp_path / "README.md", page).parent) == [page]
    write(tmp_path / "state.json", RECORD)
    write(tmp_path / "tea.py", "code")
    assert read(tmp_path) == [page, "data", "code"]


@pytest.mark.parametrize("name", ["train.txt", "a.jsonl", "a.csv", "a.parquet", "a.json.zst", "a"])
def test_a_git_lfs_pointer_is_refused_by_name(tmp_path, name):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'4d' * 32}\nsize 12345\n"
    path = write(tmp_path / name, pointer)
    write(tmp_path / "0.txt", "fine")
    for given in (path, tmp_path):
        assert f"{path} is only a Git LFS pointer" in refusal(given)


LINES = "".join(f'{{"text": "line {number}"}}\n' for number in range(100_000))


@pytest.mark.parametrize("change", ["cut", "grow", "rewrite", "replace"])
@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.tsv"])
def test_a_file_that_changes_while_it_is_read_is_an_error(tmp_path, monkeypatch, name, change):
    divide_finely(monkeypatch, 1_200_000)
    content = ("text\n" if name == "a.tsv" else "") + LINES
    path = write(tmp_path / name, content)
    os.utime(path, (1, 1))
    parts = open_corpus(Source(path)).parts(lambda window: 1)
    blocks = (block for part in parts for block in part.read())
    texts = next(blocks).batch.segments()
    if change == "replace":
        write(tmp_path / "new", content.upper()).replace(path)
    else:
        with path.open("r+b") as file:
            file.write(content.upper().encode())
            file.truncate(len(content) + {"cut": -500_007, "grow": 9, "rewrite": 0}[change])
    if change == "replace" and len(parts) == 1:
        # The open file is still the old one.
        texts += [text for block in blocks for text in block.batch.segments()]
        assert texts == LINES.encode().splitlines()
    else:
        with pytest.raises(BpeError, match="changed while it was being read"):
            list(blocks)


@pytest.mark.parametrize(
    ("name", "content", "is_refused"),
    [
        ("a.jsonl", RECORD, True),
        ("a.json", RECORD * 2, True),
        ("a.parquet", "PAR1", True),
        ("a.arrow", "ARROW1", True),
        ("package.json", RECORD, False),
        ("a.csv", "text\na\n", False),
        ("a.txt", RECORD * 2, True),
    ],
)
def test_records_are_opened_as_text_only_on_request(tmp_path, name, content, is_refused):
    def text(**options):
        [part] = open_as_text(Source(write(tmp_path / name, content), **options)).parts()
        return b"".join(read_part(part)[0]).decode()

    assert text(format="text") == content
    if is_refused:
        with pytest.raises(BpeError, match=r"use shard .*--format text"):
            text()
    else:
        assert text() == content


def test_a_picture_does_not_make_a_datasets_readme_part_of_it(tmp_path):
    for name, content in {
        "a.jsonl": RECORD,
        "README.md": "About",
        "logo.png": b"\x89PNG\0",
    }.items():
        write(tmp_path / name, content)
    assert read(tmp_path) == ["data"]
