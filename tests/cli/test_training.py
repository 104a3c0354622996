import json
from pathlib import Path

import pytest

import bpe_studio as bpe
from bpe_studio.formats import export_formats
from bpe_studio.options import declared
from tests.analysis.samples import HELD_OUT, TEXT, tokenizer, write


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


FIVE = {"<unk>": 0, "<pad>": 1, "<s>": 2, "</s>": 3, "</w>": 9}


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ("--vocab-size 300 --split gpt2 --threads 1", {"vocab_size": 300, "split": "gpt2"}),
        (r"--pattern \w+ --max-token-length 3", {"pattern": r"\w+", "max_token_length": 3}),
        (
            "--recipe characters --merges 9 --ties last-name --min-count 4",
            {"recipe": "characters", "merges": 9, "ties": "last-name", "min_count": 4},
        ),
        ("--special [b] --special a,b", {"special_tokens": ["[b]", "a,b"]}),
        ("--no-specials --weight 2.5", {"special_tokens": [], "weights": [2.5]}),
        (
            "--recipe end-of-word " + " ".join(f"--special-id {n}={i}" for n, i in FIVE.items()),
            {"recipe": "end-of-word", "special_tokens": FIVE},
        ),
        ("--base model --merges 5", {"base": "model", "merges": 5}),
    ],
)
def test_options_are_the_apis(run, arguments, options):
    assert run("train", "corpus.txt", "-o", "out", *arguments.split()).text == ""
    if "base" in options:
        options = options | {"base": bpe.load("model")}
    bpe.train("corpus.txt", **options).save("expected")
    assert files("out") == files("expected")


def test_reading_options_and_what_is_reported(run, tmp_path):
    (tmp_path / "größe 1").mkdir()
    (tmp_path / "größe 1" / "a.dat").write_bytes(b'{"body": "caf\xe9 caf\xe9"}\n{"body": null}\n')
    (tmp_path / "größe 1" / ".[red]hidden").write_text("secret")
    reading = ["--format", "jsonl", "--field", "body", "--encoding", "cp1252"]
    result = run("train", "größe 1", "-o", "out", *reading)
    assert len(bpe.load("out").encode("café")) == 1
    for told in (".[red]hidden", "records: 1", "min-count", "Saved 262 tokens to out"):
        assert told in result.err


def test_words_are_saved_only_on_request(run):
    run("train", "corpus.txt", "-o", "plain")
    run("train", "corpus.txt", "-o", "teaching", "--words")
    assert not bpe.load("plain").model.history.words
    assert bpe.load("teaching").model.history.words


def test_a_bad_output_is_refused_before_the_corpus_is_read(run):
    before = files("model")
    assert "--overwrite" in run("train", "absent.txt", "-o", "model").error
    assert "not a folder" in run("train", "absent.txt", "-o", "corpus.txt").error
    assert "not a folder" in run("train", "absent.txt", "-o", "corpus.txt/a/b").error
    assert "absent.txt" in run("train", "absent.txt", "-o", "model", "--overwrite").error
    assert files("model") == before
    run("train", "corpus.txt", "-o", "model", "--overwrite", "--merges", 1)
    assert len(bpe.load("model")) == 259


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--vocab-size 10", "258"),
        ("--vocab-size 300 --merges 3", "merges"),
        ("--vocab-size many", "--vocab-size"),
        ("--recipe [bold]", "[bold]"),
        ("--weight 1 --weight 2", "--weight"),
        ("--weight nan", "weight"),
        ("--threads 0", "threads"),
        ("--encoding nonsense", "nonsense"),
        ("--special-id x", "NAME=ID"),
        ("--special a --no-specials", "only one"),
        ("--base model --split gpt2", "gpt2"),
        ("--nonsense", "--nonsense"),
    ],
)
def test_bad_settings_are_one_line_and_write_nothing(run, arguments, cause):
    assert cause in run("train", "corpus.txt", "-o", "new/out", *arguments.split()).error
    assert not Path("new").exists()


def test_counts_train_like_their_corpus(run, tmp_path):
    write(tmp_path, "more.txt", HELD_OUT)
    weighted = ["corpus.txt", "more.txt", "--weight", 1, "--weight", 3, "--split", "gpt2"]
    assert run("count", *weighted, "-o", "counts.parquet").text == ""
    assert "overwrite" in run("count", "corpus.txt", "-o", "counts.parquet").error
    run("train", "counts.parquet", "-o", "counted", "--split", "gpt2")
    run("train", *weighted, "-o", "direct")
    assert files("counted")["merges.json"] == files("direct")["merges.json"]


def test_export_at_a_size(run):
    run("export", "model", "-o", "hf", "--format", "huggingface", "--vocab-size", 300)
    assert bpe.load("hf").encode(TEXT) == tokenizer().truncated(300).encode(TEXT)
    assert "--overwrite" in run("export", "model", "-o", "hf", "--format", "gct").error
    assert "conversion" in run("export", "model", "-o", "gct", "--format", "gct").err
    assert json.loads(files("gct")["tokenizer.json"])["vocab"]["<0x41>"] == 65
    assert "huggingface" in run("export", "model", "-o", "x", "--format", "gpt2").error
    assert "tiktoken" in run("export", "model", "-o", "x", "--format", "onnx").error


@pytest.mark.parametrize("source", ["model", "model/tokenizer.json"])
def test_an_export_does_not_replace_its_own_source(run, source):
    before = files("model")
    result = run("export", source, "-o", "model", "--format", "gct", "--overwrite")
    assert "being exported" in result.error
    assert files("model") == before


def test_a_bare_tiktoken_file_takes_a_split(run):
    run("export", "model", "-o", "ranks", "--format", "tiktoken")
    Path("ranks/tokenizer.tiktoken").rename("bare.tiktoken")
    assert "split" in run("encode", "bare.tiktoken", "corpus.txt").error
    split = ["--split", "qwen3.5"]
    expected = run("encode", "model", "corpus.txt").text
    assert run("encode", "bare.tiktoken", "corpus.txt", *split).text == expected
    compared = run("compare", "model", "bare.tiktoken", "--text", HELD_OUT, *split)
    assert "alike" in compared.text
    extend = ["train", "corpus.txt", "-o", "more", "--base", "bare.tiktoken", *split]
    assert "special" in run(*extend).error
    assert run(*extend, "--no-specials").status == 0


def test_every_declared_option_is_on_the_command_line(run):
    shown = {command: run(command, "--help").text for command in ("train", "count")}
    for name, option in (declared(bpe.Project) | declared(bpe.Source)).items():
        flag = f"--{name.replace('_', '-')}"
        is_for_counting = option.affects_counts or name in declared(bpe.Source)
        assert flag in shown["train"] and (flag in shown["count"]) == is_for_counting


@pytest.mark.parametrize(
    ("name", "content"), [("model.json", "{}"), ("config.json", '{"model_type": "qwen2"}')]
)
def test_another_programs_file_is_refused_before_counting(run, name, content):
    Path("out").mkdir()
    Path("out", name).write_text(content)
    Path("bad.txt").write_bytes(b"caf\xe9 is never read")
    assert name in run("train", "bad.txt", "-o", "out", "--split", "gpt2").error


def test_exports_help_lists_every_format(run):
    shown = run("export", "--help").text
    assert [name for name in export_formats() if name not in shown] == []


def test_export_renumbered(run):
    run("train", "corpus.txt", "-o", "gaps", "--special-id", "<a>=0", "--special-id", "<b>=10")
    run("export", "gaps", "-o", "hf", "--format", "huggingface", "--renumbered")
    closed = bpe.load("hf")
    assert list(closed.vocab.values()) == list(range(len(bpe.load("gaps"))))
