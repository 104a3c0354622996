import gzip

from bpe_studio.corpus import Candidate, Preview, open_corpus, preview
from bpe_studio.progress import Skipped
from bpe_studio.source import Source
from tests.corpus.reading import write


def look(path, **options):
    return preview(open_corpus(Source(path, **options)), documents=2, characters=4)


def test_records(tmp_path):
    lines = '{"id": 1, "text": "猫猫猫猫猫"}\n\n{"text": "b"}\n{"text": "c"}\n'
    assert look(write(tmp_path / "a.json.gz", gzip.compress(lines.encode("utf-16")))) == Preview(
        format="JSON Lines, gzip",
        files=1,
        encoding="utf-16-le",
        candidates=(Candidate("id", 0, ""), Candidate("text", 17, "猫猫猫猫猫")),
        chosen=("text",),
        in_doubt=False,
        documents=("猫猫猫猫", "b"),
        skipped=Skipped(records=1),
        problem=None,
    )


def test_only_the_start_is_read(tmp_path):
    seen = look(write(tmp_path / "a.txt", "猫".encode() * 2_000_000 + b"\xff"))
    assert (seen.format, seen.documents, seen.problem) == ("Text", ("猫猫猫猫",), None)


def test_a_large_record_is_shown_once(tmp_path):
    path = write(tmp_path / "a.json", f'["{"a" * 3_000_000}", "b"]')
    assert look(path).documents == ("aaaa", "b")


def test_fields_are_offered_when_none_is_the_default(tmp_path):
    path = write(tmp_path / "a.csv", "title,body\none,two\n")
    seen = look(path)
    assert seen.candidates == (Candidate("title", 3, "one"), Candidate("body", 3, "two"))
    assert (seen.in_doubt, seen.chosen, seen.documents) == (True, (), ())
    assert "set field" in seen.problem
    assert look(path, field="body").documents == ("two",)


def test_a_wrong_encoding_is_a_problem_until_it_is_set(tmp_path):
    path = write(tmp_path / "a.txt", b"caf\xe9")
    assert "encoding" in look(path).problem
    seen = look(path, encoding="cp1252")
    assert (seen.documents, seen.encoding, seen.problem) == (("café",), "cp1252", None)


def test_the_number_of_files_does_not_depend_on_how_far_the_look_went(tmp_path):
    for number in range(20):
        write(tmp_path / f"{number:02}", b"\0" if number % 2 else b"text")
    corpus = open_corpus(Source(tmp_path))
    assert [preview(corpus, documents=most).files for most in (1, 4, 99)] == [20, 20, 20]


def test_a_mixed_folder(tmp_path):
    hidden, binary = write(tmp_path / ".x", "x"), write(tmp_path / "0.bin", b"\0")
    for name in "abc":
        write(tmp_path / f"{name}.txt", name)
    write(tmp_path / "z.tsv", "id\tcontent\n1\tz\n")
    seen = look(tmp_path)
    assert (seen.format, seen.files, seen.documents) == ("Mixed", 5, ("a", "b"))
    assert ([each.name for each in seen.candidates], seen.chosen) == (
        ["id", "content"],
        ("content",),
    )
    assert seen.skipped.files == ((hidden, "hidden"), (binary, "binary"))


def test_binary_files_do_not_make_a_folder_mixed(tmp_path):
    write(tmp_path / "a.bmp", b"\0")
    assert look(tmp_path).problem.startswith("there is no text")
    write(tmp_path / "b.csv", "text\nb\n")
    assert look(tmp_path).format == "CSV"
