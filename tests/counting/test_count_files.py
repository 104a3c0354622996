from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bpe_studio as bpe
from bpe_studio.counting import files
from bpe_studio.counting.files import describe
from bpe_studio.splitting.conventions import AddedToken, Conventions
from tests.references import made_up_text, saved_files


@pytest.fixture
def texts(tmp_path):
    paths = [tmp_path / f"text {seed}.txt" for seed in range(2)]
    for seed, path in enumerate(paths):
        path.write_bytes((made_up_text(seed, 5000) + "<|doc|> Tail").encode())
    return paths


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"split": "gpt2", "special_tokens": ["<|doc|>"]},
        {"pattern": r"\w+"},
        {"recipe": "end-of-word", "special_tokens": ["<mask>"]},
        {"recipe": "characters"},
        {"recipe": "classroom", "special_tokens": ["<mask>"]},
        {"recipe": "longest-match"},
    ],
    ids=str,
)
def test_counts_train_the_model_that_their_text_does(tmp_path, texts, settings):
    expected = saved_files(bpe.train(texts, merges=200, **settings), tmp_path / "model")
    (tmp_path / "counts").mkdir()
    files = [tmp_path / "counts" / f"{number}.parquet" for number in range(2)]
    for text, file in zip(texts, files, strict=True):
        bpe.count(text, file, **settings)
    for corpus, given in [(files, settings), (files[0].parent, {}), ([files[0], texts[1]], {})]:
        assert saved_files(bpe.train(corpus, merges=200, **given), tmp_path / "model") == expected


def test_weights_carry_through_a_count_file(tmp_path, texts):
    bpe.count(texts, tmp_path / "mix", weights=[0.5, 3])
    trained = bpe.train(tmp_path / "mix", weights=[2], merges=200)
    expected = bpe.train(texts, weights=[1, 6], merges=200)
    assert (trained.merges, trained.merge_counts) == (expected.merges, expected.merge_counts)


def test_the_file_is_a_plain_table(tmp_path):
    (tmp_path / "a.txt").write_text("to be or not to be")
    bpe.count(tmp_path / "a.txt", tmp_path / "c.parquet", recipe="classroom")
    table = pq.read_table(tmp_path / "c.parquet").to_pydict()
    assert table == {"piece": ["be", "to", "not", "or"], "count": [2, 2, 1, 1]}
    assert describe(tmp_path / "c.parquet") == "Counts of 4 pieces: classroom"
    assert describe(tmp_path / "a.txt") is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"split": "qwen2"}, "split 'gpt2', not 'qwen2'"),
        ({"recipe": "characters"}, "recipe 'byte-level', not 'characters'"),
        ({"special_tokens": ["<s>"]}, "special_tokens .*endoftext.*<s>"),
    ],
)
def test_other_settings_are_refused(tmp_path, texts, settings, message):
    bpe.count(texts, tmp_path / "c.parquet", split="gpt2")
    with pytest.raises(bpe.BpeError, match=message):
        bpe.train(tmp_path / "c.parquet", **settings)


def test_counts_extend_a_base_unless_its_flags_would_change_the_pieces(tmp_path, texts):
    def base(**flags):
        model = bpe.train(texts[0], special_tokens=["<|doc|>"], merges=20).model
        conventions = Conventions((AddedToken("<|doc|>", 0, **flags),))
        return bpe.Tokenizer(replace(model, conventions=conventions))

    counts = tmp_path / "c.parquet"
    bpe.count(texts[1], counts, special_tokens=["<|doc|>"])
    like_gpt2 = base(normalized=True)
    expected = bpe.train(texts[1], base=like_gpt2, merges=50)
    assert bpe.train(counts, base=like_gpt2, merges=50).merges == expected.merges
    with pytest.raises(bpe.BpeError, match="base prepares text in its own way"):
        bpe.train(counts, base=base(lstrip=True), merges=50)


def test_counts_beside_their_text_are_not_counted_twice(tmp_path, texts):
    bpe.count(texts, tmp_path / "c.parquet")
    with pytest.raises(bpe.BpeError, match="both text and the count file"):
        bpe.train(tmp_path)


@pytest.mark.parametrize(
    "columns",
    [
        {"piece": ["ab"], "count": [-1]},
        {"piece": ["ab", None], "count": [1, 1]},
        {"piece": ["ab"], "count": [1.5]},
        {"piece": ["ab"]},
        {"piece": pa.array([b"\xff"]), "count": [1]},
    ],
)
def test_a_damaged_count_file_is_named(tmp_path, texts, columns):
    path = tmp_path / "c.parquet"
    bpe.count(texts, path)
    pq.write_table(pa.table(columns, metadata=pq.read_schema(path).metadata), path)
    with pytest.raises(bpe.BpeError, match=r"c\.parquet is a damaged count file"):
        bpe.train(path)


def test_counting_replaces_nothing_unasked(tmp_path, texts):
    before = texts[1].read_bytes()
    with pytest.raises(bpe.BpeError, match="already exists"):
        bpe.count(texts[0], texts[1])
    with pytest.raises(bpe.BpeError, match="one of the inputs"):
        bpe.count(texts, texts[1], overwrite=True)
    with pytest.raises(bpe.BpeError, match="one of the inputs"):
        bpe.count(tmp_path, texts[1], overwrite=True)
    assert texts[1].read_bytes() == before


@pytest.mark.parametrize("weight", [0.1, 0.003, 7**-0.5, 2.5])
def test_a_finely_weighted_count_file_takes_the_weight_asked_for(tmp_path, weight):
    paths = [tmp_path / f"{word}.txt" for word in ("ab", "cd", "ef")]
    for path in paths:
        path.write_text(f"{path.stem}\n" * 100_000)
    inner = [0.7**0.3, 0.3**0.3]
    bpe.count(paths[:2], tmp_path / "mix.parquet", weights=inner)
    trained = bpe.train([tmp_path / "mix.parquet", paths[2]], weights=[weight, 1])
    counts = dict(zip(map("".join, trained.merges), trained.merge_counts, strict=True))
    expected = {"ab": 1e5 * inner[0] * weight, "cd": 1e5 * inner[1] * weight, "ef": 1e5}
    assert counts == pytest.approx(expected, abs=1)


def test_a_file_written_in_slices_is_sorted_throughout(tmp_path, texts, monkeypatch):
    monkeypatch.setattr(files, "_ROWS_SORTED_AT_ONCE", 7)
    reports = []
    bpe.count(texts, tmp_path / "c.parquet", progress=reports.append)
    table = pq.read_table(tmp_path / "c.parquet")
    assert table == table.sort_by([("count", "descending"), ("piece", "ascending")])
    saving = [report.done for report in reports if report.phase == "saving"]
    assert len(saving) >= len(table) / 7
    assert max(saving) == len(table)
