import csv
import json
import math
import threading
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bpe_studio as bpe
from bpe_studio.analysis.evaluation import evaluation_steps, write_evaluation_csv
from bpe_studio.analysis.metrics import TextTally
from bpe_studio.api import evaluate
from bpe_studio.batch import Batch
from bpe_studio.corpus import open_corpus
from bpe_studio.source import Source
from tests.analysis.samples import HELD_OUT, KINDS_OF_MODEL, TEXT, by_merges, tokenizer, write
from tests.references import made_up_text

WHITESPACE = [chr(code) for code in range(0x3001) if chr(code).isspace()]


def worked_out(one, documents):
    """The metrics from their definitions, by way of `encode` and `spans`."""
    ids = [id_ for text in documents for id_ in one.encode(text)]
    size = sum(len(text.encode()) for text in documents)
    characters = sum(map(len, documents))
    words = sum(len(text.split()) for text in documents)
    cut = 0
    for text in documents:
        covered = Counter(place for start, end in one.spans(text) for place in range(start, end))
        cut += sum(tokens > 1 for tokens in covered.values())
    entropy = math.log2(sum((n / len(ids)) ** 2.5 for n in Counter(ids).values())) / (1 - 2.5)
    has_unknown = one.model.recipe.name in ("characters", "classroom")
    return {
        "vocab_size": len(one),
        "bytes": size,
        "characters": characters,
        "words": words,
        "tokens": len(ids),
        "bytes_per_token": size / len(ids),
        "characters_per_token": characters / len(ids),
        "tokens_per_word": len(ids) / words,
        "vocabulary_used": len(set(ids)) / len(one),
        "unknown_tokens": ids.count(one.vocab["<unk>"]) if has_unknown else 0,
        "cut_characters": cut,
        "renyi_efficiency": entropy / math.log2(len(one)),
    }


def assert_worked_out(row, one, documents):
    expected = worked_out(one, documents)
    assert {name: getattr(row, name) for name in expected} == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("kind", KINDS_OF_MODEL)
def test_metrics_equal_their_definitions(kind, tmp_path):
    documents = [HELD_OUT, "x", TEXT, "no space", "at the end"]
    records = write(tmp_path, "held.jsonl", "\n".join(json.dumps({"text": d}) for d in documents))
    [row] = evaluate(tokenizer(kind), records)
    assert_worked_out(row, tokenizer(kind), documents)


@pytest.mark.parametrize("kind", ["byte-level", "longest-match", "characters"])
def test_a_file_of_several_chunks_on_any_threads(kind, tmp_path):
    text = (HELD_OUT + "猫" * 301) * 2400
    path = write(tmp_path, "long.txt", text)
    [row] = evaluate(tokenizer(kind), path, threads=1)
    assert evaluate(tokenizer(kind), path, threads=3) == [row]
    counted = (len(text.encode()), len(text), len(text.split()), len(tokenizer(kind).encode(text)))
    assert (row.bytes, row.characters, row.words, row.tokens) == counted


@settings(max_examples=300)
@given(
    st.text([*WHITESPACE, *"a猫、\u200b\u2060¡🦊\x1b\x08ᚁ"], max_size=30),
    st.lists(st.integers(0, 60), max_size=12),
)
def test_text_may_be_cut_at_any_byte(text, cuts):
    data, tally = text.encode(), TextTally()
    for start, end in pairwise([0, *sorted(cuts), 999]):
        tally.add(Batch.whole(data[start:end]), continues=end < 999)
        tally.add(Batch.of([]), continues=False)
    tally.add(Batch.of([b"next", b"", b"last"]), continues=False)
    assert (tally.characters, tally.words) == (len(text) + 8, len(text.split()) + 2)


def test_small_case_by_hand(tmp_path):
    [row] = evaluate(by_merges((b"a", b"b")), write(tmp_path, "a.txt", "ab ab é"))
    assert (row.bytes, row.characters, row.words, row.tokens, row.cut_characters) == (8, 7, 3, 6, 1)
    collision = 2 * (2 / 6) ** 2.5 + 2 * (1 / 6) ** 2.5
    assert row.renyi_efficiency == pytest.approx(-math.log(collision) / 1.5 / math.log(257))


def test_dropped_and_unknown_text(tmp_path):
    path = write(tmp_path, "a.txt", "the 2 猫, 22\n")
    kinds = {kind: tokenizer(kind) for kind in KINDS_OF_MODEL}
    dropped = {row.model: row.dropped_bytes for row in evaluate(kinds, path)}
    assert dropped == dict.fromkeys(kinds, 0) | {"classroom": 4, "published": 3}
    [row] = evaluate(kinds["characters"], write(tmp_path, "b.txt", "the ΩΩ"))
    assert row.unknown_tokens == 2
    [row] = evaluate(kinds["classroom"], write(tmp_path, "c.txt", "猫"), curves=True)
    assert (row.tokens, row.bytes_per_token, row.renyi_efficiency) == (0, None, None)


ODD_MODELS = {
    "two merges for a token": ((b"h", b"e"), (b"T", b"h"), (b"Th", b"e"), (b"T", b"he")),
    "plain": ((b"h", b"e"), (b"T", b"he")),
}


@pytest.mark.parametrize("kind", [*KINDS_OF_MODEL, *ODD_MODELS])
def test_the_curve_equals_encoding_at_each_size(kind, tmp_path):
    one = by_merges(*ODD_MODELS[kind]) if kind in ODD_MODELS else tokenizer(kind)
    [row] = evaluate(one, write(tmp_path, "a.txt", HELD_OUT), curves=True)
    sizes = row.curve.sizes
    assert (sizes[0], sizes[-1]) == (one.model.minimum_size, len(one)) and len(sizes) > 2
    direct = [row.bytes / len(one.truncated(size).encode(HELD_OUT)) for size in sizes]
    assert list(row.curve.bytes_per_token) == direct


def test_a_row_for_each_model_and_source_with_progress(tmp_path):
    paths = [write(tmp_path, "a.txt", TEXT), write(tmp_path, "b.txt", HELD_OUT)]
    reports = []
    rows = evaluate({"=1+1": tokenizer(), "bytes": by_merges()}, paths, progress=reports.append)
    names = [(model, str(path)) for model in ("=1+1", "bytes") for path in paths]
    assert [(row.model, row.source) for row in rows] == names
    done = [report.done for report in reports]
    assert done == sorted(done) and done[-1] == reports[-1].total == sum(r.bytes for r in rows)
    write_evaluation_csv(rows, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        first, _, third, _ = csv.DictReader(file)
    assert (first["model"], float(first["bytes_per_token"])) == ("'=1+1", rows[0].bytes_per_token)
    assert int(third["tokens"]) == len(TEXT.encode())


def test_special_tokens_on_request(tmp_path):
    path = write(tmp_path, "a.txt", "<|endoftext|>")
    assert evaluate(tokenizer(), path, specials=True)[0].tokens == 1
    assert evaluate(tokenizer(), path)[0].tokens > 1


@pytest.mark.parametrize("measure", [bpe.evaluate, bpe.health])
def test_running_out_of_memory_gives_advice(monkeypatch, tmp_path, measure):
    def refuse(*_):
        raise MemoryError

    (tmp_path / "a.txt").write_bytes(b"some text")
    one = tokenizer()
    monkeypatch.setattr(type(one.encoder), "encode_chunk", refuse)
    with pytest.raises(bpe.BpeError, match="not enough free memory: break"):
        measure(one, tmp_path / "a.txt")


def test_closing_stops_every_thread(tmp_path):
    corpus = open_corpus(Source(write(tmp_path, "a.txt", TEXT * 5000)))
    threads = threading.active_count()
    steps = evaluation_steps([("one", tokenizer())], [corpus])
    report = next(steps)
    steps.close()
    assert report.done < report.total and report.rows == ()
    assert threading.active_count() == threads


def test_bad_input(tmp_path):
    (tmp_path / "old.txt").write_bytes(b"tea caf\xe9 tea")
    bpe.count(write(tmp_path, "a.txt", TEXT), tmp_path / "counts.parquet")
    for models, paths, message in [
        (tokenizer(), write(tmp_path, "empty.txt", ""), "no text"),
        (tokenizer(), tmp_path / "absent.txt", "absent.txt"),
        (tokenizer(), tmp_path / "old.txt", "encoding"),
        (tokenizer(), tmp_path / "counts.parquet", "piece counts"),
        (tokenizer(), [], "no corpus"),
        (tokenizer(), np.int64(3), "path"),
        ([], tmp_path, "no tokenizer"),
        ("folder", tmp_path, "expected a tokenizer"),
    ]:
        with pytest.raises(bpe.BpeError, match=message):
            evaluate(models, paths)
    assert evaluate(tokenizer(), tmp_path / "old.txt", encoding="cp1252")[0].characters == 12


def test_an_extensions_curve_has_a_point_where_it_begins(tmp_path):
    (tmp_path / "new.txt").write_bytes(made_up_text(1, 50_000).encode())
    base = bpe.train_from_texts([made_up_text(0, 50_000)], vocab_size=2000)
    extended = bpe.train(tmp_path / "new.txt", base=base, merges=7)
    [row] = bpe.evaluate(extended, tmp_path / "new.txt", curves=True)
    assert row.curve.sizes[-8:] == tuple(range(2000, 2008))
