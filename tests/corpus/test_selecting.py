"""Samples and held-out text."""

import csv
import gzip
import io
import json
import lzma
import random
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bpe_studio.corpus import Tally, open_corpus
from bpe_studio.errors import BpeError
from bpe_studio.source import Source
from tests.corpus.reading import read_part, write


def made_lines(count):
    chance = random.Random(count)
    return [
        f"{n} " + chance.randbytes(chance.randrange(5, 60)).hex(" ", 3) + " é\n"
        for n in range(count)
    ]


def json_lines(lines):
    return "".join(json.dumps({"text": line, "meta": "x" * 50}) + "\n" for line in lines)


def table(lines):
    output = io.StringIO()
    csv.writer(output).writerows([("id", "text"), *enumerate(lines)])
    return output.getvalue()


def arrow(path, lines):
    with pa.ipc.new_stream(path, pa.schema({"text": pa.string()})) as file:
        file.write_table(pa.table({"text": lines}), 500)


def folder(count, name, content):
    def save(path, lines):
        for k in range(count):
            own = lines[len(lines) * k // count : len(lines) * (k + 1) // count]
            write(path / f"{k:04}.{name}", content(own))

    return save


SAVERS = {
    "a.txt": lambda path, lines: write(path, "\ufeff" + "".join(lines)),
    "a.txt.gz": lambda path, lines: write(path, gzip.compress("".join(lines).encode(), 1)),
    "wide.txt": lambda path, lines: write(path, "".join(lines).encode("utf-16")),
    "a.jsonl": lambda path, lines: write(path, json_lines(lines)),
    "a.jsonl.xz": lambda p, lines: write(p, lzma.compress(json_lines(lines).encode(), preset=0)),
    "a.json": lambda path, lines: write(path, json.dumps(lines)),
    "wrapper.json": lambda path, lines: write(path, json.dumps({"rows": lines}) + "\n"),
    "a.csv": lambda path, lines: write(path, table(lines)),
    "a.parquet": lambda p, lines: pq.write_table(pa.table({"text": lines}), p, row_group_size=300),
    "a.arrow": arrow,
    "few": folder(5, "txt", "".join),
    "short": folder(1000, "txt", "".join),
    "shards": folder(40, "jsonl.gz", lambda lines: gzip.compress(json_lines(lines).encode(), 1)),
}
LINES = made_lines(20_000)
TOTAL = len("".join(LINES).encode())


@pytest.fixture(scope="module", params=SAVERS)
def path(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("selecting") / request.param
    SAVERS[request.param](path, LINES)
    return path


@pytest.fixture(params=["small", "large"])
def either_size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr("bpe_studio.corpus.selecting.SMALL_SOURCE_BYTES", 0)
        monkeypatch.setattr("bpe_studio.corpus.selecting.MIB", 1000)


def documents(corpus, find_cut=None, part_bytes=None):
    parts, found, goes_on = corpus.parts(find_cut, part_bytes), [], False
    assert sum(part.stored_bytes for part in parts) == corpus.stored_bytes
    for part in parts:
        segments = read_part(part)[0]
        assert part.starts_at_cut == goes_on
        if goes_on:
            found[-1] += segments.pop(0)
        found += segments
        goes_on = part.ends_at_cut
    return [document.decode() for document in found]


def numbers(corpus):
    """Of the lines that are read, which must be whole and in order, however it is divided."""
    whole = documents(corpus)
    assert documents(corpus, lambda window: 1, 20_000) == whole
    lines = "".join(whole).splitlines(keepends=True)
    found = [int(line.split()[0]) for line in lines]
    assert found == sorted(set(found)) and lines == [LINES[number] for number in found]
    return found


def size(found):
    return sum(len(LINES[number].encode()) for number in found)


def assert_even(found):
    tenths = Counter(10 * number // len(LINES) for number in found)
    assert all(0.05 < tenths[tenth] / len(found) < 0.16 for tenth in range(10))


def test_the_two_sides_add_up(path, either_size):
    corpus = open_corpus(Source(path), hold_out=0.05)
    training, held = numbers(corpus), numbers(corpus.held_out())
    assert sorted(training + held) == list(range(len(LINES)))
    assert size(held) == pytest.approx(0.05 * TOTAL, rel=0.1)
    assert_even(held)


def test_a_sample_is_even_and_never_held_out(path, either_size):
    all_held = set(numbers(open_corpus(Source(path), hold_out=0.2).held_out()))
    corpus = open_corpus(Source(path, sample=100_000), hold_out=0.2)
    training, held = numbers(corpus), numbers(corpus.held_out())
    assert all_held.isdisjoint(training) and all_held.issuperset(held)
    for found in (training, held):
        assert size(found) == pytest.approx(100_000, rel=0.15)
        assert_even(found)


def test_the_estimate_and_a_sample_larger_than_the_source(path):
    corpus = open_corpus(Source(path, sample=int(1.1 * TOTAL)))
    assert corpus.text_estimate() == pytest.approx(TOTAL, rel=0.08)
    assert "".join(documents(corpus)) == "".join(LINES)


@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz"])
def test_a_text_with_lines_held_out_is_one_document(tmp_path, either_size, name):
    SAVERS[name](tmp_path / name, LINES)
    corpus = open_corpus(Source(tmp_path / name), hold_out=0.1)
    for side in (corpus, corpus.held_out()):
        blocks = [block for part in side.parts(lambda _: 1, 20_000) for block in part.read()]
        assert sum((block.tally for block in blocks), Tally()) == Tally(1, size(numbers(side)))


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.parquet", "short"])
def test_what_is_left_out_is_not_read(tmp_path, monkeypatch, name):
    monkeypatch.setattr("bpe_studio.corpus.selecting.SMALL_SOURCE_BYTES", 0)
    if name == "a.parquet":
        pq.write_table(pa.table({"text": LINES}), tmp_path / name, row_group_size=40)
    else:
        SAVERS[name](tmp_path / name, LINES)
    parts = open_corpus(Source(tmp_path / name, sample=TOTAL // 50)).parts()
    reads = []

    class Counting(io.FileIO):
        def readinto(self, buffer):
            reads.append(super().readinto(buffer))
            return reads[-1]

    opened = lambda path, _: io.BufferedReader(Counting(path), 256)  # noqa: E731
    monkeypatch.setattr("bpe_studio.corpus.stream.open", opened, raising=False)
    assert all(read_part(part)[0] for part in parts)
    whole = open_corpus(Source(tmp_path / name)).stored_bytes
    assert max(sum(reads), sum(part.stored_bytes for part in parts)) < whole / 4


@pytest.mark.parametrize(("count", "fraction"), [(2, 0.01), (10, 0.1), (20, 0.25), (100, 0.1)])
def test_a_small_source_has_both_sides(count, fraction):
    text = "".join(f"line {number}\n\n" for number in range(count))
    corpus = open_corpus(Source(text=text), hold_out=fraction)
    [training], [held] = documents(corpus), documents(corpus.held_out())
    assert held.count("line") == pytest.approx(count * fraction, abs=1) and held.endswith("\n\n")
    assert sorted((training + held).split("\n")) == sorted(text.split("\n"))


@pytest.mark.parametrize("unit", ["wörd ", "猫"])
def test_one_endless_line_is_divided(tmp_path, either_size, unit):
    text = unit * 1_000_000
    corpus = open_corpus(Source(write(tmp_path / "a.txt", text)), hold_out=0.1)
    [training], [held] = documents(corpus), documents(corpus.held_out())
    assert len(training + held) == len(text) and len(held) == pytest.approx(len(text) / 10, rel=0.3)
    assert set((training + " " + held).split()) <= {unit.strip(), training, held}


def test_a_record_of_several_blocks_stays_whole(tmp_path):
    texts = [letter * 2_500_000 for letter in "abcde"]
    path = write(tmp_path / "a.json.gz", gzip.compress(json.dumps(texts).encode(), 1))
    corpus = open_corpus(Source(path), hold_out=0.4)
    training, held = documents(corpus), documents(corpus.held_out())
    assert training and held and sorted(training + held) == texts


def test_nothing_is_held_out_by_default(tmp_path):
    corpus = open_corpus(Source(write(tmp_path / "a.txt", "a\nb\n")))
    assert (documents(corpus), documents(corpus.held_out())) == (["a\nb\n"], [])


@pytest.mark.parametrize("fraction", [-0.1, 1, 5, float("nan")])
def test_hold_out_is_a_fraction(fraction):
    with pytest.raises(BpeError, match="hold_out is a fraction"):
        open_corpus(Source(text="a"), hold_out=fraction)


def test_the_fingerprint_follows_the_selection_but_not_the_mix():
    def fingerprint(hold_out=0, **options):
        return open_corpus(Source(text="a", **options), hold_out=hold_out).fingerprint

    assert fingerprint() == fingerprint(name="A", share=3) == fingerprint(weight=2)
    held = open_corpus(Source(text="a"), hold_out=0.1).held_out().fingerprint
    assert len({fingerprint(), fingerprint(sample=5), fingerprint(0.1), held}) == 4


def test_a_source_of_typed_text():
    assert documents(open_corpus(Source(text="é\0\ud83e", encoding="cp1252"))) == ["é\0\ufffd"]
    assert documents(open_corpus(Source(text='"a"\n"b"', format="jsonl"))) == ["a", "b"]


def test_a_sources_values(tmp_path):
    assert Source("a", sample="2 GB") == Source("a", sample=2e9) == Source("a", sample=2 * 10**9)
    assert [Source(tmp_path / "x" / "..").title, Source("a", name="B").title] == [
        tmp_path.name,
        "B",
    ]
    for options in ({}, {"path": "a", "text": "b"}, {"path": "a", "sample": 0.1}):
        with pytest.raises(BpeError):
            Source(**options)
    with pytest.raises(BpeError, match="sample must be at least 1"):
        open_corpus(Source(text="a", sample=0))
