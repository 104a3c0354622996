"""Shards, against `encode` on each document and a reader written from the layouts' description."""

import errno
import gzip
import json
import random
import struct
import tracemalloc
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

import bpe_studio as bpe
from bpe_studio.analysis.inputs import open_corpora
from bpe_studio.shards import LAYOUTS, documents, layouts, sharding_steps
from tests.analysis.samples import KINDS_OF_MODEL, TEXT, by_merges, published, tokenizer, write
from tests.references import made_up_text

EOS = "<|endoftext|>"
both_layouts = pytest.mark.parametrize("layout", LAYOUTS)


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def records(name, texts, field="text"):
    data = "".join(json.dumps({field: text}) + "\n" for text in texts).encode()
    Path(name).write_bytes(gzip.compress(data, 1) if name.endswith(".gz") else data)
    return name


def made_up_documents(seed, size):
    text, rng = made_up_text(seed, size), random.Random(seed)
    cuts = sorted(rng.sample(range(1, len(text)), size // 400))
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def read_megatron(stem):
    index = stem.with_suffix(".idx").read_bytes()
    magic, version, code, count, bounds = struct.unpack_from("<9sQBQQ", index)
    assert (magic, version, bounds, len(index)) == (b"MMIDIDX\0\0", 1, count + 1, 42 + 20 * count)
    ids = np.fromfile(stem.with_suffix(".bin"), {8: "<u2", 4: "<i4"}[code])
    lengths = struct.unpack_from(f"<{count}i", index, 34)
    starts = [0, *accumulate(lengths)]
    rest = struct.unpack_from(f"<{2 * count + 1}q", index, 34 + 4 * count)
    assert rest == (*(ids.itemsize * start for start in starts[:-1]), *range(count + 1))
    return ids, starts[1:]


def read_shards(folder="out"):
    """Each shard's documents without their separators, checked against the manifest."""
    manifest = json.loads(Path(folder, "manifest.json").read_text())
    shards = []
    for number, listed in enumerate(manifest["shards"]):
        stem = Path(folder, f"{number:05}")
        ids, ends = (
            read_megatron(stem) if manifest["layout"] == "megatron" else (np.load(f"{stem}.npy"), 0)
        )
        found = (np.flatnonzero(ids == manifest["separator"]["id"]) + 1).tolist()
        assert ends in (0, found) and ids.dtype == manifest["dtype"]
        assert (listed["tokens"], listed["documents"]) == (len(ids), len(found))
        assert found[-1] == len(ids)
        shards.append([part[:-1].tolist() for part in np.split(ids, found[:-1])])
    names = {name for listed in manifest["shards"] for name in listed["files"]}
    assert {path.name for path in Path(folder).iterdir()} == {"manifest.json", *names}
    assert manifest["documents"] == sum(map(len, shards))
    assert manifest["tokens"] == sum(len(one) + 1 for shard in shards for one in shard)
    return shards


def texts_in(folder="out"):
    return [tokenizer().decode(ids) for shard in read_shards(folder) for ids in shard]


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@both_layouts
@pytest.mark.parametrize("blocks_ahead", [1, 24])
def test_every_kind_of_source_in_order(monkeypatch, layout, blocks_ahead):
    monkeypatch.setattr("bpe_studio.shards.steps.PART_BYTES", 20_000)
    monkeypatch.setattr(documents, "PART_BYTES", 20_000)
    monkeypatch.setattr(documents, "_MOST_BLOCKS_AHEAD", blocks_ahead)
    monkeypatch.setattr(layouts, "_INDEX_ROWS_AT_ONCE", 7)
    monkeypatch.setattr(layouts, "_SYNC_BYTES", 1000)
    lines, packed, rows = (made_up_documents(seed, 200_000) for seed in range(3))
    packed[9] = long = made_up_text(3, 50_000) * 50
    pa.parquet.write_table(pa.table({"text": rows}), "c.parquet", row_group_size=50)
    corpus = [records("a.jsonl", lines), records("b.jsonl.gz", packed), "c.parquet"]
    corpus.append(write(Path(), "d.txt", f"{long}{EOS}{long}"))
    for threads in 1, 3:
        options = {"layout": layout, "shard_tokens": 30_000, "threads": threads}
        manifest = bpe.shard(tokenizer(), corpus, f"out{threads}", **options)
    assert contents("out1") == contents("out3")
    shards = read_shards("out3")
    expected = [*lines, *packed, *rows, long, long]
    assert [ids for shard in shards for ids in shard] == list(map(tokenizer().encode, expected))
    for shard in shards[:-1]:
        sizes = list(accumulate(len(ids) + 1 for ids in shard))
        assert [0, *sizes][-2] < 30_000 <= sizes[-1]
    assert manifest == json.loads(contents("out3")["manifest.json"])
    assert manifest["sources"][2:] == [
        {"name": "c.parquet", "fields": ["text"], "documents": len(rows)},
        {"name": "d.txt", "fields": [], "documents": 2},
    ]


@both_layouts
def test_only_a_text_files_separator_is_special(layout):
    Path("mixed").mkdir()
    write(Path("mixed"), "a.txt", f"{EOS}one{EOS}{EOS}two <|padding|>{EOS}")
    records("mixed/b.jsonl", [f"three{EOS}", "", None, "<|padding|>"])
    write(Path("mixed"), "c.txt", "")
    write(Path("mixed"), "d.txt", f"four{EOS}five")
    corpus = ["mixed", bpe.Source(text=f"six{EOS}seven")]
    bpe.shard(tokenizer(), corpus, "out", layout=layout, shard_tokens=1)
    expected = ["one", "two <|padding|>", f"three{EOS}", "<|padding|>", "four", "five"]
    assert read_shards() == [[tokenizer().encode(text)] for text in [*expected, "six", "seven"]]


def test_the_separator():
    corpus = write(Path(), "a.txt", f"a{EOS}b<|padding|>c")
    bpe.shard(tokenizer().configured(eos_token="<|padding|>"), corpus, "role")
    bpe.shard(tokenizer(), corpus, "named", separator="<|padding|>")
    assert texts_in("role") == texts_in("named") == [f"a{EOS}b", "c"]
    with pytest.raises(bpe.BpeError, match="no eos token"):
        bpe.shard(tokenizer("longest-match"), corpus, "out")
    # An ordinary token, or the unknown one, may also come from inside a document.
    for kind, name in ("longest-match", "<0x62>"), ("characters", "<unk>"):
        model = tokenizer(kind)
        assert bpe.shard(model, corpus, kind, separator=name)["documents"] == 1
        expected = [*model.encode(corpus.read_text()), model.vocab[name]]
        assert np.load(f"{kind}/00000.npy").tolist() == expected


def test_a_published_tokenizer_keeps_its_added_tokens_and_normalizer():
    texts = ["the ﬁrst keeper", "2", "tower"]  # It has no token for "2".
    bpe.shard(published(), records("a.jsonl", texts), "out", separator="<|end|>")
    assert read_shards() == [[published().encode(texts[0]), published().encode(texts[2])]]


@pytest.mark.parametrize(
    ("highest", "npy", "megatron"),
    [
        (65_498, "uint16", "uint16"),
        (65_499, "uint16", "int32"),
        (65_535, "uint16", "int32"),
        (65_536, "uint32", "int32"),
    ],
)
def test_the_type_follows_the_highest_id(highest, npy, megatron):
    model = bpe.train_from_texts([TEXT], merges=0, special_tokens={EOS: highest - 256})
    assert max(model.vocab.values()) == highest
    for layout, dtype in ("npy", npy), ("megatron", megatron):
        manifest = bpe.shard(model, bpe.Source(text=TEXT), layout, layout=layout)
        assert manifest["dtype"] == dtype and read_shards(layout) == [[model.encode(TEXT)]]


def test_a_project_leaves_out_only_its_held_out_text():
    texts = [f"record {number} of many" for number in range(5000)]
    corpus = [records("a.jsonl", texts, "body"), write(Path(), "b.txt", "\n".join(texts))]
    sources = [bpe.Source(path, share=1, sample=2000) for path in corpus]
    project = bpe.Project(sources, hold_out=0.1)
    bpe.shard(tokenizer(), project, "out")
    *kept, text = texts_in()
    whole = bpe.Project(corpus, hold_out=0.1)
    for found, held_out in zip([kept, text.splitlines()], open_corpora(whole), strict=True):
        blocks = (block for part in held_out.parts() for block in part.read())
        lines = [
            line for block in blocks for one in block.batch.segments() for line in one.splitlines()
        ]
        assert 250 < len(lines) < 1000
        assert sorted([*found, *map(bytes.decode, lines)]) == sorted(texts)
    bpe.shard(tokenizer(), bpe.Source(corpus[0], weight=0, sample=10), "all")
    assert texts_in("all") == texts


def test_the_checksum_tells_tokenizers_apart():
    tokenizer().save("model")
    manifest = bpe.shard(tokenizer(), bpe.Source(text="a"), "out")
    assert manifest["tokenizer_checksum"] == bpe.load("model").checksum
    others = [tokenizer().truncated(300), tokenizer().configured(added_tokens=["zzz"])]
    others += [bpe.train_from_texts([TEXT], merges=0, split=name) for name in ("gpt2", "qwen2")]
    others += [by_merges(), by_merges(ignore_merges=True), by_merges(add_prefix_space=True)]
    assert len({model.checksum for model in [tokenizer(), *others]}) == 8


@pytest.mark.parametrize("kind", KINDS_OF_MODEL)
def test_saving_keeps_the_checksum(kind):
    tokenizer(kind).save("model")
    assert bpe.load("model").checksum == tokenizer(kind).checksum


def test_earlier_shards_are_replaced_only_on_request():
    corpus = records("a.jsonl", ["one", "two", "three"])
    bpe.shard(tokenizer(), corpus, "out", layout="megatron", shard_tokens=1)
    with pytest.raises(bpe.BpeError, match="already holds shards"):
        bpe.shard(tokenizer(), "absent.txt", "out")
    notes = write(Path("out"), "notes.txt", "mine")
    Path("out/.bpe-studio-shards.part").mkdir()
    Path("out/.bpe-studio-shards.part/00007.npy").touch()
    bpe.shard(tokenizer(), corpus, "out", overwrite=True)
    notes.unlink()
    assert len(read_shards()) == 1


@pytest.mark.parametrize("name", ["manifest.json", "00003.bin"])
def test_other_files_are_never_replaced(name):
    Path("out").mkdir()
    write(Path("out"), name, '{"shards": []}')
    with pytest.raises(bpe.BpeError, match=f"{name} there is not"):
        bpe.shard(tokenizer(), bpe.Source(text="a"), "out", overwrite=True)
    assert contents("out") == {name: b'{"shards": []}'}


@both_layouts
@pytest.mark.parametrize("step", ["os.fsync", "pathlib.Path.write_bytes", "pathlib.Path.rename"])
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failure_changes_nothing(monkeypatch, layout, step, error):
    corpus = records("a.jsonl", ["one", "two", "three"])
    bpe.shard(tokenizer(), corpus, "out", layout=layout)
    before, rename = contents("out"), Path.rename

    def fail(*arguments):
        if step.endswith("rename") and "00002" not in arguments[0].name:
            return rename(*arguments)
        raise error

    monkeypatch.setattr(step, fail)
    for folder in "out", "new/out":
        with pytest.raises((bpe.BpeError, KeyboardInterrupt)) as raised:
            bpe.shard(tokenizer(), corpus, folder, layout=layout, shard_tokens=1, overwrite=True)
        assert raised.value is error or f"{Path(folder)}: No space left" in str(raised.value)
    assert contents("out") == before and not Path("new").exists()


def test_stopping_and_a_second_writer():
    steps = sharding_steps(tokenizer(), records("a.jsonl", [TEXT] * 999), "out", shard_tokens=9999)
    report = next(report for report in steps if report.done)
    assert (report.phase, report.total) == ("sharding", Path("a.jsonl").stat().st_size)
    assert not list(Path("out").glob("[!.]*"))
    with pytest.raises(bpe.BpeError, match="another program"):
        bpe.shard(tokenizer(), "a.jsonl", "out")
    assert next(steps).done >= report.done
    steps.close()
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("corpus", "options", "cause"),
    [
        ("absent.txt", {}, "absent.txt"),
        ([], {}, "no text"),
        ("empty.txt", {}, "no text"),
        ("bad.txt", {}, "bad.txt is not valid utf-8"),
        ("bad.jsonl", {}, "line 2"),
        ("counts.parquet", {}, "piece counts"),
        (".", {}, "outside"),
        ("a.jsonl", {"field": "body"}, "body"),
        ("a.jsonl", {"layout": "arrow"}, "megatron"),
        ("a.jsonl", {"shard_tokens": 0}, "shard_tokens"),
        ("a.jsonl", {"separator": "</s>"}, "</s>"),
        ("a.jsonl", {"seperator": EOS}, "'separator'"),
        ("a.jsonl", {"layout": "megatron"}, "a.jsonl has over 9 tokens"),
    ],
)
def test_bad_input_is_named(monkeypatch, corpus, options, cause):
    monkeypatch.setattr(layouts.MegatronShard, "longest_document", 9)
    bpe.count(records("a.jsonl", [TEXT]), "counts.parquet")
    Path("bad.txt").write_bytes(b"caf\xe9 au lait")
    write(Path(), "bad.jsonl", '{"text": "a"}\n{"text": \n')
    write(Path(), "empty.txt", EOS)
    with pytest.raises(bpe.BpeError, match=cause):
        bpe.shard(tokenizer(), corpus, "out", **options)
    assert not Path("out").exists()


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz"])
def test_memory_does_not_grow_with_the_corpus(monkeypatch, name):
    monkeypatch.setattr("bpe_studio.shards.steps.PART_BYTES", 1 << 19)
    monkeypatch.setattr(documents, "_MOST_BLOCKS_AHEAD", 4)
    # The caches start larger for a larger corpus, up to a bound that is far above these sizes.
    monkeypatch.setattr("bpe_studio.kernels.tables._MOST_EXPECTED", 1000)

    def peak(megabytes):
        records(name, [TEXT] * (megabytes * 10**6 // len(TEXT)))
        tracemalloc.start()
        bpe.shard(tokenizer(), name, "out", layout="megatron", threads=2, overwrite=True)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(5) + 5_000_000 > peak(30)


def test_each_document_of_a_sentencepiece_model_gains_its_space():
    model, texts = bpe.train_from_texts([TEXT], recipe="sentencepiece"), ["the tower", " a", "猫"]
    corpus = [records("a.jsonl", texts), write(Path(), "b.txt", "</s>".join(texts))]
    bpe.shard(model, corpus, "out")
    assert read_shards() == [list(map(model.encode, texts * 2))]
