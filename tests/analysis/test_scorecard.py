"""Each number of the scorecard against a plain computation from `encode`."""

import math
from collections import Counter
from pathlib import Path

import pytest

import bpe_studio as bpe
from bpe_studio.analysis.scorecard import Entrant
from bpe_studio.analysis.scoring import Ledger
from bpe_studio.analysis.texts import Text, texts_of
from bpe_studio.measures import MEASURES
from bpe_studio.progress import run_to_end
from tests.analysis.samples import HELD_OUT, SAID, TEXT, by_merges, tokenizer, write

PLAIN = {"seen": TEXT, "new": HELD_OUT}


def models():
    return {"large": tokenizer(), "small": tokenizer().truncated(300), "bytes": by_merges()}


def typed(texts):
    return [bpe.Source(text=text, name=name) for name, text in texts.items()]


def values(section):
    return {line.name: [score.value for score in line.scores] for line in section.lines}


def lengths(text):
    return [len(one.encode(text)) for one in models().values()]


@pytest.fixture(scope="module")
def card():
    return bpe.scorecard(models(), typed(PLAIN), parallel=typed(SAID))


@pytest.mark.parametrize(("against", "column"), [(None, 0), ("bytes", 2)])
def test_tokens_relative_to_a_model(card, against, column):
    found = values(card.table(against=against)[0])
    expected = {
        name: [tokens / lengths(text)[column] for tokens in lengths(text)]
        for name, text in PLAIN.items()
    }
    means = [math.sqrt(a * b) for a, b in zip(*expected.values(), strict=True)]
    assert found == expected | {"Mean": pytest.approx(means)}
    hindi = values(card.table("relative_to_model", against)[1])["Hindi"]
    assert hindi == [n / lengths(SAID["Hindi"])[column] for n in lengths(SAID["Hindi"])]


@pytest.mark.parametrize("language", [None, "Greek"])
def test_parallel_texts_cost_relative_to_a_language(card, language):
    section = card.table(language=language)[1]
    *lines, dearest, gini = section.lines
    assert section.title == "Added parallel text"
    for column, one in enumerate(models().values()):
        tokens = {name: len(one.encode(text)) for name, text in SAID.items()}
        costs = {name: count / tokens[language or "English"] for name, count in tokens.items()}
        assert {line.name: line.scores[column].value for line in lines} == costs
        name = max(costs, key=costs.get)
        assert (dearest.scores[column].subject, dearest.scores[column].value) == (name, costs[name])
        # By ranks, where the product sums differences.
        rising, n = sorted(tokens.values()), len(tokens)
        by_rank = sum((2 * rank - n - 1) * x for rank, x in enumerate(rising, 1))
        assert gini.scores[column].value == pytest.approx(by_rank / (n * sum(rising)))


@pytest.mark.parametrize("metric", MEASURES)
def test_fairness_is_judged_by_tokens_whatever_the_metric(card, metric):
    assert card.table(metric)[1].lines[-2:] == card.table()[1].lines[-2:]


def test_the_other_measures(card):
    for column, one in enumerate(models().values()):
        ids, spans = one.encode(HELD_OUT), one.spans(HELD_OUT)
        shares = [count / len(ids) for count in Counter(ids).values()]
        covering = Counter(place for start, end in spans for place in range(start, end))
        expected = {
            "tokens": len(ids),
            "bytes_per_token": len(HELD_OUT.encode()) / len(ids),
            "characters_per_token": len(HELD_OUT) / len(ids),
            "tokens_per_word": len(ids) / len(HELD_OUT.split()),
            "vocabulary_used": len(set(ids)) / len(one),
            "renyi_efficiency": math.log(sum(p**2.5 for p in shares)) / -1.5 / math.log(len(one)),
            "cut_characters": sum(times > 1 for times in covering.values()),
            "unknown_tokens": 0,
            "dropped_bytes": 0,
        }
        assert {*expected, "relative", "relative_to_model"} == set(MEASURES)
        found = {name: values(card.table(name)[0])["new"][column] for name in expected}
        assert found == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["relative", "tokens", "bytes_per_token"])
def test_colours_run_from_best_to_worst(card, metric):
    large, small, single = (score.shade for score in card.table(metric)[0].lines[0].scores)
    assert 0 == large < small < single == 1


@pytest.mark.parametrize("language", SAID)
def test_fairness_has_the_same_colours_whichever_language_is_chosen(card, language):
    tokens = list(zip(*map(lengths, SAID.values()), strict=True))
    gaps = [[1 - min(column) / count for count in column] for column in tokens]
    lines = card.table(language=language)[1].lines[: len(SAID)]
    for model, column in enumerate(gaps):
        expected = [gap / max(map(max, gaps)) for gap in column]
        assert [line.scores[model].shade for line in lines] == pytest.approx(expected)


def test_a_small_difference_is_not_coloured_as_the_worst():
    close = {"a": tokenizer(), "b": tokenizer().truncated(len(tokenizer()) - 1)}
    [section] = bpe.scorecard(close, bpe.Source(text=TEXT)).table()
    assert 0 < section.lines[0].scores[1].shade < 0.2


def test_lost_text_is_flagged_where_it_flatters():
    lossy = {name: tokenizer(name) for name in ("classroom", "characters")} | models()
    card = bpe.scorecard(lossy, typed(PLAIN))
    seen, new, mean = card.table()[0].lines
    assert [bool(score.warning) for score in seen.scores] == [True, False, False, False, False]
    assert "drops" in new.scores[0].warning and "does not know" in new.scores[1].warning
    assert seen.scores[0].value < seen.scores[2].value and seen.scores[0].shade is None
    assert mean.scores[1].warning and not mean.scores[2].warning
    assert card.table("dropped_bytes")[0].lines[0].scores[0].shade == 1


def test_a_project_brings_its_held_out_and_parallel_texts(tmp_path):
    english, greek = (write(tmp_path, f"{name}.txt", SAID[name]) for name in ("English", "Greek"))
    lines = "".join(f"line {number} of the tower\n" for number in range(2000))
    sources = [
        bpe.Source(write(tmp_path, "web.txt", lines), name="Web", parallel=english),
        bpe.Source(write(tmp_path, "books.txt", lines), parallel=english),
        bpe.Source(text="μία γραμμή", name="Greek", parallel=greek),
    ]
    project = bpe.Project(sources, hold_out=0.1)
    card = bpe.scorecard(models(), project, parallel=typed(SAID))
    held, own, added = card.table("tokens")
    assert [section.title for section in (held, own, added)] == [
        "Held-out text",
        "Parallel text",
        "Added parallel text",
    ]
    assert values(held)["Web"][0] == bpe.evaluate(tokenizer(), project)[0].tokens
    assert values(held)["Greek"] == [None] * 3
    assert list(values(own))[:-2] == ["Web", "Greek"]
    assert values(own)["Greek"] == lengths(SAID["Greek"])
    assert card.samples[0] != lines[: len(card.samples[0])] and "of the tower" in card.samples[0]
    with pytest.raises(bpe.BpeError, match="hold_out"):
        bpe.scorecard(models(), bpe.Project(english))


def test_parallel_texts_that_cannot_say_the_same_are_pointed_out(card):
    assert "cannot say the same" not in card.table()[1].meaning
    odd = bpe.scorecard(models(), parallel=typed({"long": TEXT, "short": "Hello."}))
    assert "cannot say the same" in odd.table()[0].meaning


@pytest.mark.parametrize(
    ("trained_on", "hold_outs", "is_seen"),
    [
        ({}, (None, None), True),
        ({}, (0.1, None), True),
        ({}, (None, 0.1), True),
        ({}, (0.1, 0.1), False),
        ({"weight": 0}, (None, None), False),
        ({"field": ["de", "en"]}, (None, None), True),
        ({"field": "de"}, (None, None), False),
    ],
)
def test_what_a_model_has_seen(trained_on, hold_outs, is_seen):
    project = bpe.Project(bpe.Source("a.jsonl", **trained_on), hold_out=hold_outs[0])
    text = Text("a", bpe.Source("a.jsonl", field="en"), hold_outs[1])
    assert Entrant("m", tokenizer(), 300, project=project).has_seen(text) == is_seen


def test_equal_names_are_told_apart_without_a_path(tmp_path):
    sources = [bpe.Source(tmp_path / language / "test" / "a.txt") for language in ("en", "ja")]
    names = [text.name for text in texts_of(None, [*sources, *typed({"": "a"}) * 2])]
    assert names == ["a.txt (en)", "a.txt (ja)", "Typed text (1)", "Typed text (2)"]


def test_only_what_has_changed_is_measured_again(tmp_path):
    ledger, whole = Ledger(), tokenizer()
    texts = texts_of(None, [bpe.Source(write(tmp_path, name, TEXT)) for name in ("a", "b")])

    def measured(card):
        reports = []
        card = run_to_end(ledger.steps(card), reports.append)
        return card, [(row.vocab_size, row.source[-1]) for row in reports[-1].rows]

    def at(*sizes, earlier=None):
        return ledger.card([Entrant("m", whole, size) for size in sizes], texts, earlier=earlier)

    assert [score.text for score in at(300, 380).table()[0].lines[0].scores] == ["", ""]
    first, trials = measured(at(300, 380))
    assert len(trials) == 4 and first.is_complete

    moved = at(300, 320, earlier=first)
    assert [score.is_stale for score in moved.table()[0].lines[-1].scores] == [False, True]
    assert at(300, 380, earlier=moved).is_complete and not moved.is_complete
    assert measured(moved)[1] == [(320, "a"), (320, "b")]

    write(tmp_path, "b", HELD_OUT)
    ledger.look_at(texts[1])
    assert set(at(300, 380, earlier=first).stale) == {(1, 0), (1, 1)}
    card, trials = measured(at(300, 380))
    assert trials == [(300, "b"), (380, "b")]
    assert card.results[1, 1].tokens == len(whole.encode(HELD_OUT))


def test_a_text_that_was_trained_on_is_known_by_another_spelling_of_its_path():
    model = Entrant("m", tokenizer(), 300, project=bpe.Project("a.txt"))
    assert model.has_seen(Text("a", bpe.Source(Path.cwd() / "a.txt")))
