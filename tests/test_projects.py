"""Projects and their file."""

import tomllib
import unicodedata
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bpe_studio as bpe
from tests.references import made_up_text, saved_files


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["a.txt", "b.txt"]):
        (tmp_path / name).write_bytes(made_up_text(seed, 20_000).encode())
    return tmp_path


def test_the_file_has_only_what_was_set_and_paths_relative_to_itself(here):
    sources = [
        bpe.Source(here / "a.txt", share=70, sample=10_000),
        bpe.Source("b.txt", name="Zweite", field=["post.body", 2], share=30.5),
    ]
    (here / "runs").mkdir()
    bpe.Project(sources, vocab_size=400, normalizer="NFC", hold_out=0.01).write("runs/p.toml")
    assert tomllib.loads((here / "runs/p.toml").read_text("utf-8")) == {
        "format_version": 1,
        "vocab_size": 400,
        "normalizer": "NFC",
        "hold_out": 0.01,
        "sources": [
            {"path": "../a.txt", "share": 70, "sample": 10_000},
            {"path": "../b.txt", "name": "Zweite", "field": ["post.body", 2], "share": 30.5},
        ],
    }


def test_a_moved_project_trains_the_same_folder(here, tmp_path_factory, monkeypatch):
    bpe.train("a.txt", merges=20).save("base")
    sources = [bpe.Source("a.txt", share=1), bpe.Source(text="typed in, typed in", share=2)]
    project = bpe.Project(sources, base=bpe.load("base"), merges=30, hold_out=0.1)
    project.write("p.toml")
    expected = saved_files(bpe.train(project), here / "model")
    monkeypatch.chdir(elsewhere := tmp_path_factory.mktemp("elsewhere"))
    moved = here.rename(elsewhere / "moved")
    assert saved_files(bpe.train(bpe.Project.read(moved / "p.toml")), moved / "again") == expected


awkward = st.text("a'\"\\\n\r\t\x1b\x7f\x00 #[]=é🦊\u2028", max_size=12)


@given(awkward, awkward.filter(bool), st.booleans())
def test_any_text_comes_back_as_it_was_written(here, text, name, is_numbered):
    specials = {name: 3} if is_numbered else [name]
    sources = [bpe.Source(text=f"x{text}", name=name), "./~odd", "hf:odd"]
    project = bpe.Project(sources, pattern=text, special_tokens=specials, base="hf:owner/name")
    project.write("p.toml")
    assert bpe.Project.read("p.toml") == project


def test_a_link_above_the_file_does_not_lead_astray(here):
    (here / "deep" / "down").mkdir(parents=True)
    (here / "link").symlink_to(here / "deep" / "down")
    bpe.Project("a.txt").write("link/p.toml")
    assert bpe.Project.read("link/p.toml").sources[0].path.samefile("a.txt")


def test_saving_again_keeps_comments(here):
    lines = ["# For the chat model.", "format_version = 1", "merges = 9 # small", "ties = 'oldest'"]
    lines += ["", "[[sources]]", "# From the archive.", "path = 'a.txt'", "share = 3 # a guess"]
    (here / "p.toml").write_text("\r\n".join(lines), "utf-8-sig", newline="")
    project = bpe.Project.read("p.toml")
    sources = (bpe.Source("b.txt", share=1), replace(project.sources[0], share=4))
    changed = replace(project, sources=sources, ties=None, min_count=3)
    changed.write("p.toml")
    text = (here / "p.toml").read_text("utf-8")
    assert all(note in text for note in ("# For the chat", "# small", "# From the", "# a guess"))
    assert bpe.Project.read("p.toml") == changed


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("vocabsize = 3", "unknown key 'vocabsize': the nearest is 'vocab_size'"),
        ("[[source]]\npath = 'a.txt'", "the nearest is 'sources'"),
        ("[[sources]]\npath = 'a.txt'\nshares = 1", "source 1: .*nearest is 'share'"),
        ("[[sources]]\npath = 'a.txt'\nvocab_size = 300", "put it above the first"),
        ("[[sources]]\npath = 3", "source 1: path must be given as a path"),
        ('[[sources]]\npath = "C:\\data"', "line 2.* single quotes"),
        ("sources = 'a.txt'", r"\[\[sources\]\] table"),
        ("vocab_size = '32k'", "vocab_size must be a whole number"),
        ("recipe = 'bytelevel'", "unknown recipe"),
        ("merges = 3\nmerges = 4", "not valid TOML.*line 2"),
        ("format_version = 2", "upgrade BPE Studio"),
        ("a = " + "[" * 5000, "not valid TOML"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_in_the_file_is_named(here, content, message):
    (here / "p.toml").write_text(content, "utf-8")
    with pytest.raises(bpe.BpeError, match=rf"p\.toml: .*{message}"):
        bpe.Project.read("p.toml")


def test_a_missing_source_is_named_only_when_it_is_needed(here):
    bpe.Project(["a.txt", "gone.txt"]).write("p.toml")
    with pytest.raises(bpe.BpeError, match=r"gone\.txt: it does not exist"):
        bpe.train(bpe.Project.read("p.toml"))


def test_writing_harms_nothing(here):
    with pytest.raises(bpe.BpeError, match="one of the inputs"):
        bpe.Project("a.txt").write("a.txt")
    bpe.train("a.txt", merges=20).save("base")
    for base in (bpe.train("a.txt", merges=1), bpe.load("base").truncated(260)):
        with pytest.raises(bpe.BpeError, match="base is not saved"):
            bpe.Project("a.txt", base=base).write("p.toml")
    assert not (here / "p.toml").exists()


def test_options_override_a_project(here):
    project = bpe.Project("a.txt", vocab_size=300, split="gpt2")
    assert len(bpe.train(project, vocab_size=280)) == 280
    trained = bpe.train(project, merges=5, pattern=r"\w+")
    assert (len(trained.merges), trained.pieces("a, b")) == (5, ["a", ", ", "b"])


def test_a_project_is_evaluated_on_the_text_that_training_left_out(here):
    lines = [f"line{number:04}x\n" for number in range(1000)]
    (here / "lines.txt").write_text("".join(lines), newline="")
    source = bpe.Source("lines.txt", name="Lines")
    project = bpe.Project(source, hold_out=0.1, pattern=r".+\n", min_count=1, vocab_size=5000)
    tokenizer = bpe.train(project)
    unseen = [line for line in lines if len(tokenizer.encode(line)) > 1]
    [row] = bpe.evaluate(tokenizer, project)
    assert 80 <= len(unseen) <= 120
    assert (row.source, row.bytes) == ("Lines", len("".join(unseen)))
    assert row.tokens == len(tokenizer.encode("".join(unseen)))
    with pytest.raises(bpe.BpeError, match="holds no text out"):
        bpe.evaluate(tokenizer, replace(project, hold_out=None))


@pytest.mark.parametrize("recipe", ["byte-level", "end-of-word", "characters"])
@pytest.mark.parametrize("form", ["NFC", "NFKC"])
def test_a_normalizer_applies_in_training_and_in_encoding(here, recipe, form):
    text = "cafe\u0301 caf\u00e9 \ufb01n fin \u1112\u1161\u11ab " * 5
    plain = unicodedata.normalize(form, text)
    (here / "n.txt").write_bytes(text.encode())
    expected = bpe.train_from_texts([plain], recipe=recipe)
    bpe.count("n.txt", "n.parquet", recipe=recipe, normalizer=form)
    for tokenizer in (bpe.train("n.txt", recipe=recipe, normalizer=form), bpe.train("n.parquet")):
        assert tokenizer.merges == expected.merges
        assert tokenizer.encode(text) == expected.encode(plain)
    other = "NFKC" if form == "NFC" else "NFC"
    with pytest.raises(bpe.BpeError, match=f"counted with normalizer '{form}'"):
        bpe.train("n.parquet", normalizer=other)
    with pytest.raises(bpe.BpeError, match=f"base has {form}"):
        bpe.train("n.txt", base=tokenizer, merges=1, normalizer=other)
    given = bpe.train_from_counts({"e\u0301e": 2, "\u00e9e": 3}, recipe=recipe, normalizer=form)
    assert given.merge_counts[0] == 5


def test_a_field_beside_a_project_overrides_its_sources(here):
    (here / "r.jsonl").write_text('{"title": "aa aa", "body": "bb bb"}')
    project = bpe.Project("r.jsonl", field="title", merges=1)
    assert list(bpe.train(project, field="body").merges) == [("b", "b")]


def test_a_project_file_is_not_taken_for_a_corpus(here):
    bpe.Project("a.txt").write("p.toml")
    with pytest.raises(bpe.BpeError, match=r"p.toml is a project file.*Project.read"):
        bpe.train("p.toml")
    assert len(bpe.train("p.toml", format="text", merges=1).merges) == 1


@pytest.mark.parametrize(
    "project", [bpe.Project(bpe.Source("a.txt", parallel="b.txt")), bpe.Project(base="b.txt")]
)
def test_a_project_is_not_written_over_its_parallel_text_or_base(here, project):
    before = (here / "b.txt").read_bytes()
    with pytest.raises(bpe.BpeError, match="one of the inputs"):
        project.write("b.txt")
    assert (here / "b.txt").read_bytes() == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[[sources]]\npath = "C:\\Users"', "single quotes"),
        ('[[sources]]\nname = "German"', "source 1: it needs a path"),
        ('format_version = "1"', "must be a whole number"),
    ],
)
def test_slips_in_editing_the_file_are_named(here, content, cause):
    (here / "p.toml").write_text(content)
    with pytest.raises(bpe.BpeError, match=cause):
        bpe.Project.read("p.toml")


@pytest.mark.parametrize("recipe", ["byte-level", "longest-match"])
def test_a_project_and_its_model_in_the_corpus_folder_are_not_trained_on(here, recipe):
    (here / "Cargo.toml").write_text("[package]\n" * 500)
    project = bpe.Project(".", recipe=recipe, vocab_size=400, hold_out=0.1)
    first = bpe.train(project)
    assert any("package" in name for name in first.vocab)
    project.write("tokenizer.toml")
    first.save("model")
    again = bpe.train(bpe.Project.read("tokenizer.toml"))
    assert again.vocab == first.vocab
    assert again.model.history.text_bytes == first.model.history.text_bytes


def test_a_base_that_would_open_with_another_split_is_not_written(here):
    bpe.train("a.txt", split="gpt2", merges=5).export("pair", format="gpt2")
    bpe.Project("b.txt", base=bpe.load("pair")).write("p.toml")
    with pytest.raises(bpe.BpeError, match="not saved as it is now"):
        bpe.Project("b.txt", base=bpe.load("pair", split="llama3")).write("p.toml")


@pytest.mark.parametrize("option", [{"hold_out": 0.5}, {"field": "body"}, {"sources": "a.txt"}])
def test_options_that_need_a_source_are_refused_for_text_in_memory(option):
    for train in bpe.train_from_texts, bpe.train_from_counts:
        with pytest.raises(bpe.BpeError, match="give it to train"):
            train({"low": 2}, **option)


def test_comments_stay_above_their_sources_however_often_the_file_is_saved(tmp_path):
    def text(setting, share):
        tables = (
            f'\n# About {name}\n[[sources]] # here\npath = "{name}"\n{share}' for name in "ab"
        )
        return f"# Mine\nformat_version = 1\n{setting}{''.join(tables)}# The end\n"

    path = tmp_path / "tokenizer.toml"
    path.write_text(text("", ""))
    project = bpe.Project.read(path)
    project = replace(project, merges=5, sources=[replace(one, share=3) for one in project.sources])
    for _ in range(2):
        project.write(path)
        assert path.read_text() == text("merges = 5\n", "share = 3\n")
    replace(project, sources=project.sources[1:]).write(path)
    assert "About a" not in path.read_text() and "# About b\n[[sources]]" in path.read_text()


def test_a_windows_path_whose_backslash_became_a_tab(tmp_path):
    (tmp_path / "p.toml").write_text('[[sources]]\npath = "data\\train.txt"')
    with pytest.raises(bpe.BpeError, match="write paths with / or in single quotes"):
        bpe.Project.read(tmp_path / "p.toml")
