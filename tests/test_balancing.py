"""Balancing, on made-up languages that spell the same sentences with other words."""

import json
import random
from dataclasses import replace

import pytest

import bpe_studio as bpe
from bpe_studio.balancing import BOUND, advice, balancing_steps
from bpe_studio.cli import main
from bpe_studio.progress import run_to_end

SCRIPTS = {"latin": (0x61, 300_000), "greek": (0x3B1, 60_000), "deva": (0x915, 20_000)}
SIZE = {"merges": 900}


def written(language, seed, words):
    spelling = random.Random(language)
    letters = [chr(SCRIPTS[language][0] + number) for number in range(17)]
    lexicon = ["".join(spelling.choices(letters, k=2 + rank % 5)) for rank in range(1500)]
    ranks = random.Random(seed).choices(range(1500), [1 / (n + 3) for n in range(1500)], k=words)
    return " ".join(lexicon[rank] for rank in ranks)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("languages")
    for language, (_, words) in SCRIPTS.items():
        (folder / language).write_bytes(written(language, language, words).encode())
        (folder / f"{language}.txt").write_bytes(written(language, "parallel", 3000).encode())
    return [bpe.Source(folder / name, parallel=folder / f"{name}.txt") for name in SCRIPTS]


def held_out_costs(tokenizer):
    return [len(tokenizer.encode(written(language, "held out", 3000))) for language in SCRIPTS]


def test_balancing_levels_the_costs_on_held_out_text(sources):
    plain = held_out_costs(bpe.train(sources, **SIZE))
    balanced = held_out_costs(bpe.train(bpe.balance(sources, **SIZE), **SIZE))
    assert max(plain) > 1.4 * min(plain)
    assert max(balanced) < min(1.04 * min(balanced), 0.85 * max(plain))


def test_the_shares_give_the_model_that_was_measured_and_the_corpus_is_counted_once(sources):
    reports = []
    steps = balancing_steps(bpe.Project(sources, **SIZE), with_before=True)
    found = run_to_end(steps, reports.append)
    for given, measured in ((found.sources, found.best), (sources, found.before)):
        tokenizer = bpe.train(given, **SIZE)
        costs = {source.title: len(tokenizer.encode_file(source.parallel)) for source in sources}
        assert costs == pytest.approx(measured.costs, rel=0 if measured is found.best else 0.01)
    assert found.best.dearest == min(each.dearest for each in found.rounds)
    assert sum(source.share for source in found.sources) == pytest.approx(100, abs=0.1)
    phases = [report.phase for report in reports]
    assert "counting" not in phases[phases.index("balancing") :]
    assert advice(found) is None


def test_other_sources_keep_their_share_and_a_language_may_have_two(sources):
    latin, greek, deva = sources
    more = bpe.Source(text=written("greek", 5, 5000), parallel=greek.parallel, share=1)
    code = bpe.Source(text="x = f(y);\n" * 100, share=5)
    given = [replace(latin, share=6), replace(greek, share=3), more, code, replace(deva, share=0)]
    shares = [source.share for source in bpe.balance(given, **SIZE)]
    assert shares[3:] == [5, 0]
    assert (sum(shares[:3]), shares[1] / shares[2]) == pytest.approx((10, 3), rel=0.01)
    in_percent = bpe.balance([latin, greek, code], **SIZE)
    assert sum(source.share for source in in_percent[:2]) == pytest.approx(95, rel=0.01)


def test_a_language_with_too_little_text_is_named(sources):
    tiny = bpe.Source(text=written("deva", 1, 60), name="Tiny", parallel=sources[2].parallel)
    found = run_to_end(balancing_steps(bpe.Project([*sources[:2], tiny], **SIZE)))
    assert found.short_of_text == ("Tiny",)
    assert "Tiny" in advice(found)
    starts = found.rounds[0].shares
    for each in found.rounds:
        ratios = [share / start for share, start in zip(each.shares, starts, strict=True)]
        assert 0.99 / BOUND < min(ratios) <= max(ratios) < 1.01 * BOUND


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"other\.txt is empty"),
        (" \n", r"other\.txt is empty"),
        (written("greek", 9, 300), r"cannot say the same: .*latin\.txt holds .* as .*other\.txt"),
    ],
    ids=["empty", "blank", "shorter"],
)
def test_a_text_that_is_not_parallel_is_refused(sources, tmp_path, text, message):
    (tmp_path / "other.txt").write_bytes(text.encode())
    with pytest.raises(bpe.BpeError, match=message):
        bpe.balance([sources[0], replace(sources[1], parallel=tmp_path / "other.txt")])


def test_one_language_is_refused(sources):
    for second in (None, sources[0].parallel):
        with pytest.raises(bpe.BpeError, match="two languages or more, and found 1"):
            bpe.balance([sources[0], replace(sources[1], parallel=second)])


def test_the_command_prints_the_costs_and_writes_only_when_asked(sources, tmp_path, capfd):
    file, project = tmp_path / "p.toml", bpe.Project(sources, **SIZE)
    project.write(file)
    assert main(["balance", "--project", str(file)]) == 0
    assert bpe.Project.read(file) == project
    *_, before, after = capfd.readouterr().out.replace(",", "").split()
    assert int(after) < 0.85 * int(before)
    assert main(["balance", "--project", str(file), "--write"]) == 0
    assert list(bpe.Project.read(file).sources) == bpe.balance(project)


def shares(sources):
    return [source.share for source in bpe.balance(sources, merges=200)]


def test_one_parallel_file_may_hold_each_language_in_its_sources_field(sources, tmp_path):
    path = tmp_path / "parallel.jsonl"
    path.write_text(json.dumps({one.title: one.parallel.read_text("utf-8") for one in sources}))
    in_fields = [replace(one, field=one.title, parallel=path) for one in sources]
    assert shares(in_fields) == shares(sources)
    card = bpe.scorecard(bpe.train(sources, merges=5), bpe.Project(in_fields))
    assert [text.name for text in card.texts] == list(SCRIPTS)


def test_a_parallel_text_that_is_not_utf8_has_its_sources_encoding(sources, tmp_path):
    latin, greek, _ = sources
    for path in greek.path, greek.parallel:
        (tmp_path / path.name).write_bytes(path.read_text("utf-8").encode("cp1253"))
    legacy = bpe.Source(tmp_path / "greek", encoding="cp1253", parallel=greek.parallel)
    wanted = shares([latin, greek])
    assert shares([latin, legacy]) == wanted
    assert shares([latin, replace(legacy, parallel=tmp_path / "greek.txt")]) == wanted


def test_phrases_that_training_would_refuse_are_refused_before_balancing(sources):
    with pytest.raises(bpe.BpeError, match="phrase_tokens needs the split phrases"):
        bpe.balance(sources, phrase_tokens=10, split="gpt2")


def test_a_parallel_text_in_another_sources_folder_is_not_trained_on(sources, tmp_path):
    for name in "text.txt", "parallel.txt":
        (tmp_path / name).write_text("low lower")
    other = replace(sources[0], parallel=tmp_path / "parallel.txt")
    with pytest.raises(bpe.BpeError, match=r"holds the parallel text .*parallel.txt"):
        bpe.train([tmp_path, other])
    own = bpe.Source(tmp_path, parallel=other.parallel)
    assert bpe.train(own, merges=1).model.history.text_bytes == len("low lower")
