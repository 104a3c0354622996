"""Project files, per-source options, the chat settings and shards on the command line."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bpe_studio as bpe
from bpe_studio.command_line import command_line
from tests.analysis.samples import HELD_OUT, TEXT, tokenizer
from tests.references import made_up_text

TEMPLATE = "{% for m in messages %}\n{{ m['content'] }} \"$HOME\" `x` \\n!\n{% endfor %}\n"


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def trained(project):
    bpe.train(project).save("expected", overwrite=True)
    return files("expected")


@pytest.fixture(autouse=True)
def _forum(run):
    posts = made_up_text(0, 40_000).split("\n")
    rows = ({"title": f"tea {n}", "post": {"body": post}} for n, post in enumerate(posts))
    for name, lines in ("forum.jsonl", [*rows]), ("it's -odd.dat", [{"a=b": HELD_OUT}]):
        Path(name).write_text("".join(json.dumps(row) + "\n" for row in lines))


def test_a_command_line_becomes_a_project_file_that_gives_the_same_model(run):
    arguments = "corpus.txt forum.jsonl --name Prose --name Forum --share 1 --share 3 --sample 20kB"
    arguments += " --field title --field post.body --hold-out 0.1 --vocab-size 400 --normalizer NFC"
    arguments += (
        " --chat-template chatml --reserved-tokens 2 --bos-token <s> --add-bos --no-add-eos"
    )
    shared = {"sample": 20_000, "field": ["title", "post.body"]}
    project = bpe.Project(
        [
            bpe.Source("corpus.txt", name="Prose", share=1, **shared),
            bpe.Source("forum.jsonl", name="Forum", share=3, **shared),
        ],
        **{"hold_out": 0.1, "vocab_size": 400, "normalizer": "NFC", "chat_template": "chatml"},
        **{"reserved_tokens": 2, "bos_token": "<s>", "add_bos": True, "add_eos": False},
    )
    assert run("train", *arguments.split(), "--write-project", "p.toml").text == ""
    assert bpe.Project.read("p.toml") == project
    result = run("train", "--project", "p.toml", "-o", "out")
    assert files("out") == trained(project)
    [forum] = [line for line in result.err.splitlines() if line.startswith("Forum")]
    assert "title" in forum and "post.body" in forum and "75.0%" in forum
    assert "fewer than ten times" in result.err and "bos <s>" in result.err


def test_options_override_a_project(run):
    prose, forum = bpe.Source("corpus.txt", share=1), bpe.Source("forum.jsonl", share=2)
    start = bpe.Project([prose, replace(forum, field="title")], vocab_size=300, split="gpt2")
    start.write("p.toml")

    def overridden(arguments):
        write = ["--write-project", "q.toml", "--overwrite"]
        assert run("train", "--project", "p.toml", *arguments.split(), *write).status == 0
        return bpe.Project.read("q.toml")

    assert overridden("--merges 5") == replace(start, vocab_size=None, merges=5)
    assert overridden("corpus.txt") == replace(start, sources=["corpus.txt"])
    assert overridden("--field post.body").sources[1].field == "post.body"
    assert overridden("--set 2.field= --set 1.share=9").sources == (replace(prose, share=9), forum)
    weighted = overridden("--weight 2 --weight 1").sources
    assert [(source.weight, source.share) for source in weighted] == [(2, None), (1, None)]


def test_a_project_file_is_replaced_only_on_request_or_by_itself(run):
    run("train", "corpus.txt", "--merges", 3, "--write-project", "p.toml", "-o", "out")
    assert len(bpe.load("out").merges) == 3
    assert "--overwrite" in run("train", "corpus.txt", "--write-project", "p.toml").error
    assert (
        "input" in run("train", "corpus.txt", "--write-project", "corpus.txt", "--overwrite").error
    )
    run("train", "--project", "p.toml", "--merges", 4, "--write-project", "p.toml")
    assert bpe.Project.read("p.toml").merges == 4


def test_the_project_goes_beside_the_model_only_on_request(run):
    run("train", "corpus.txt", "-o", "plain")
    run("train", "corpus.txt", "-o", "out", "--with-project")
    assert files("out").keys() - files("plain").keys() == {"tokenizer.toml"}
    assert trained(bpe.Project.read("out/tokenizer.toml")) == files("plain")

    run("train", "--project", "out/tokenizer.toml", "-o", "out", "--merges", 3, "--overwrite")
    assert bpe.Project.read("out/tokenizer.toml").merges == len(bpe.load("out").merges) == 3
    run("train", "corpus.txt", "-o", "out", "--overwrite")
    assert files("out") == files("plain")


def test_evaluating_knows_the_sources_of_a_model_saved_with_its_project(run):
    sources = "corpus.txt forum.jsonl --set 2.field=post.body --set 2.name=<Forum>"
    run("train", *sources.split(), "--share", 1, "--share", 3, "-o", "out", "--with-project")
    evaluate = ["evaluate", "out", "model", "--on", "corpus.txt", "-o", "report.html"]
    assert "! out on corpus.txt" in run(*evaluate).text
    page = Path("report.html").read_text("utf-8")
    assert "&lt;Forum&gt;" in page and "post.body" in page and "share 3" in page
    assert Path.cwd().name not in page

    with Path("out/tokenizer.toml").open("a") as file:
        file.write("sample = 10\n")  # Now it may describe another model.
    assert "!" not in run(*evaluate).text
    assert "Forum" not in Path("report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-o out", "CORPUS"),
        ("corpus.txt", "--output"),
        ("--project absent.toml -o out", "absent.toml"),
        ("--project typo.toml -o out", "vocab_size"),
        ("corpus.txt --recipe none --write-project out", "recipe"),
        ("absent.txt -o model2 --write-project out", "absent.txt"),
        ("corpus.txt -o out --share 1 --weight 1", "weight"),
        ("corpus.txt -o out --share 1 --share 2", "one --share for each"),
        ("corpus.txt -o out --share half", "--share"),
        ("corpus.txt -o out --sample 2gigs", "not a size"),
        ("corpus.txt -o out --hold-out 5", "hold_out"),
        ("corpus.txt -o out --set field=a", "N.KEY=VALUE"),
        ("corpus.txt -o out --set 2.field=a", "from 1 to 1"),
        ("corpus.txt -o out --set 1.feild=a", "'field'"),
        ("forum.jsonl -o out --field absent", "absent"),
        ("corpus.txt forum.jsonl -o out", "--set N.field=NAME"),
        ("corpus.txt -o out --chat-template {%", "template"),
        ("corpus.txt -o out --chat-template-file absent.jinja", "absent.jinja"),
    ],
)
def test_bad_settings_write_nothing(run, arguments, cause):
    Path("typo.toml").write_text('vocab_sise = 9\n[[sources]]\npath = "corpus.txt"')
    assert cause in run("train", *arguments.split()).error
    assert not Path("out").exists()


def test_the_other_commands_take_a_project(run):
    project = bpe.Project(bpe.Source("forum.jsonl", field="post.body"), hold_out=0.2, merges=9)
    project.write("p.toml")
    result = run("evaluate", "model", "--project", "p.toml", "--json")
    assert json.loads(result.text)[0]["tokens"] == bpe.evaluate(tokenizer(), project)[0].tokens
    assert "input" in run("evaluate", "model", "--project", "p.toml", "-o", "p.toml").error
    assert "--project" in run("evaluate", "model").error

    run("count", "--project", "p.toml", "-o", "counts.parquet")
    assert bpe.train("counts.parquet", merges=9).merges == bpe.train(project).merges

    arguments = ["--project", "p.toml", "-o", "out", "--layout", "megatron", "--shard-tokens", "5k"]
    assert "tokens to out" in run("shard", "model", *arguments).err
    bpe.shard(tokenizer(), project, "expected", layout="megatron", shard_tokens=5000)
    assert files("out") == files("expected") and "00001.idx" in files("out")
    assert "--overwrite" in run("shard", "model", "corpus.txt", "-o", "out").error
    run("shard", "model", "corpus.txt", "-o", "out", "--overwrite", "--separator", "<|padding|>")
    assert np.load("out/00000.npy").tolist() == [*tokenizer().encode(TEXT), 1]


@pytest.mark.parametrize(
    "command",
    [
        *("count -o c.parquet", "shard model -o out", "prune model"),
        *("evaluate model --on", "health model --on", "vocabulary model --on"),
        "candidates model --on",
    ],
)
def test_the_field_that_was_read_is_told(run, command):
    assert "it's -odd.dat: a=b" in run(*command.split(), "it's -odd.dat", "--format", "jsonl").err


def test_configure(run):
    run("train", "corpus.txt", "-o", "chat", "--reserved-tokens", 1, "--special", "a=b", "--words")
    Path("t.jinja").write_bytes(TEMPLATE.encode())
    before = bpe.load("chat")
    arguments = "--rename <|reserved_0|>=<think> --rename a=b=c=d --special <x> --added-tokens zzz"
    arguments += " --eos-token <x> --add-eos --chat-template-file t.jinja --model-max-length 512"
    assert "--overwrite" in run("configure", "chat", "-o", "chat", *arguments.split()).error
    assert (
        "eos <x>" in run("configure", "chat", "-o", "chat", "--overwrite", *arguments.split()).err
    )
    before.configured(
        rename={"<|reserved_0|>": "<think>", "a=b": "c=d"},
        **{"special_tokens": ["<x>"], "added_tokens": ["zzz"], "eos_token": "<x>", "add_eos": True},
        **{"chat_template": TEMPLATE, "model_max_length": 512},
    ).save("expected", words=True)
    assert files("chat") == files("expected")
    assert "something to change" in run("configure", "chat", "-o", "new").error
    assert "OLD=NEW" in run("configure", "chat", "-o", "new", "--rename", "<x>").error


def projects():
    return {
        "mixed": bpe.Project(
            [
                bpe.Source(text="-typed 'text' $PATH\ntyped again", share=0.1),
                bpe.Source("forum.jsonl", field=["title", "post.body"], share=1 / 3, sample=9000),
                bpe.Source(
                    "it's -odd.dat", name="--odd; one", format="jsonl", field="a=b", share=2
                ),
                bpe.Source("corpus.txt", encoding="latin-1", parallel="forum.jsonl", share=1e-7),
            ],
            pattern=r"'\w+|[!\"$*]|\S+|\s+",
            special_tokens=["[PAD]", "<a b>", "-o"],
            **{"hold_out": 0.05, "chat_template": TEMPLATE, "eos_token": "-o", "add_eos": True},
        ),
        "ids": bpe.Project(
            [bpe.Source("corpus.txt", weight=2.5), "forum.jsonl"],
            **{"special_tokens": {"a=b": 7}, "field": "title", "merges": 0, "add_bos": False},
        ),
        "none": bpe.Project("corpus.txt", special_tokens=[], max_token_length=0),
        "base": bpe.Project("forum.jsonl", field="title", base=bpe.load("model"), merges=3),
    }


@pytest.mark.skipif(os.name != "posix", reason="runs a POSIX shell")
@pytest.mark.parametrize("name", ["mixed", "ids", "none", "base"])
def test_a_project_as_a_command_gives_the_same_model(name):
    project = projects()[name]
    Path("elsewhere").mkdir()
    program = f'bpe-studio() {{ "{sys.executable}" -m bpe_studio "$@"; }}; '
    subprocess.run(["bash", "-c", program + command_line(project)], cwd="elsewhere", check=True)
    assert files("elsewhere/tokenizer") == trained(project)


def test_quoting_for_powershell_and_what_cannot_be_quoted(monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Windows")
    line = command_line(bpe.Project(bpe.Source(text="it's ‘$x’"), special_tokens=["@a,b"]))
    assert line == "bpe-studio train --text 'it''s ‘‘$x’’' --special '@a,b' -o tokenizer"
    for text in "a\0b", "long " * 9999:
        with pytest.raises(bpe.BpeError, match="--project"):
            command_line(bpe.Project(bpe.Source(text=text)))


def test_phrases_take_a_size_and_say_what_they_read(run):
    arguments = "forum.jsonl --field post.body --vocab-size 400 --phrase-tokens 20 -o out"
    result = run("train", *arguments.split(), "--phrase-sample", "20kB", "--with-project")
    assert "kB of the text" in result.err
    assert bpe.Project.read("out/tokenizer.toml").phrase_sample == 20_000


def test_no_output_replaces_the_project_or_a_parallel_text(run):
    bpe.Project(bpe.Source("corpus.txt", parallel="forum.jsonl")).write("p.toml")
    for command in "count -o p.toml", "count -o forum.jsonl", "train --write-project forum.jsonl":
        assert "input" in run(*command.split(), "--project", "p.toml", "--overwrite").error
