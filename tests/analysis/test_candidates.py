"""Candidates against pairs that are counted the slow way, and against training itself."""

import random
from collections import Counter
from itertools import pairwise

import pytest

import bpe_studio as bpe
from bpe_studio.analysis.candidates import TIE_RULES, counting_steps
from bpe_studio.progress import run_to_end
from bpe_studio.recipes import RECIPES, TIES
from bpe_studio.splitting.splits import SPLITS
from bpe_studio.training.steps import training_steps
from tests import oracle
from tests.analysis.samples import HELD_OUT, TEXT, by_merges, tokenizer, write

WITH_MERGES = [name for name in RECIPES if name != "longest-match"]
CLASS = bpe.Source(text="low " * 5 + "lower " * 2 + "newest " * 6 + "widest " * 3)


def made_up(seed, words=120):
    chance = random.Random(seed)
    known = ["".join(chance.choices("aaabbcé猫", k=chance.randint(1, 7))) for _ in range(25)]
    return " ".join(chance.choices(known, k=words))


def pieces(text, recipe):
    return Counter(oracle.pieces(text, recipe, SPLITS["qwen3.5"].pattern))


def slow_pairs(counts, recipe, merges, longest=None):
    pairs = Counter()
    for piece, count in counts.items():
        for left, right in pairwise(oracle.encode(piece, recipe, merges)):
            if longest is None or oracle.byte_length(left + right) <= longest:
                pairs[oracle.name(left, recipe), oracle.name(right, recipe)] += count
    return pairs


def at_step(whole, step):
    return whole.truncated(whole.model.minimum_size + step)


@pytest.mark.parametrize("recipe", ["byte-level", "end-of-word", "characters", "classroom"])
@pytest.mark.parametrize("seed", range(6))
def test_every_step_in_any_order_equals_the_oracle(recipe, seed):
    chance, text = random.Random(seed), made_up(seed)
    rules = {
        "ties": ["oldest", "first-name", "last-name"][seed % 3],
        "min_count": chance.randint(1, 4),
        "max_token_length": chance.choice([None, 3, 5]),
    }
    counts, source = pieces(text, recipe), bpe.Source(text=text)
    merges = oracle.train(counts, recipe, merges=30, **rules)[0]
    whole = bpe.train(source, recipe=recipe, merges=30, **rules)
    candidates = run_to_end(counting_steps(whole, bpe.Project(source)))
    steps = list(range(len(merges) + 1))
    for step in steps + chance.sample(steps, len(steps)):
        round_ = run_to_end(candidates.round_steps(at_step(whole, step).model, 1000))
        found = round_.named()
        slow = slow_pairs(counts, recipe, merges[:step], rules["max_token_length"])
        assert {(a, b): n for a, b, n in found} == {
            pair: n for pair, n in slow.items() if n >= rules["min_count"]
        }
        assert [n for *_, n in found] == sorted((n for *_, n in found), reverse=True)
        if step == len(merges):
            continue
        assert found[0] == (*whole.merges[step], whole.merge_counts[step])
        assert round_.tied == Counter(slow.values())[found[0][2]]
        row = chance.randrange(len(found))
        spelled = {
            piece: [oracle.name(t, recipe) for t in oracle.encode(piece, recipe, merges[:step])]
            for piece in counts
        }
        expected = [
            (spelled[piece], counts[piece])
            for piece in sorted(counts, key=lambda piece: (-counts[piece], piece))
            if found[row][:2] in pairwise(spelled[piece])
        ]
        holders, total = candidates.holders(round_.pairs[row], 3)
        names = round_.model.names
        assert [([names[id_] for id_ in ids], n) for ids, n in holders] == expected[:3]
        assert total == len(expected)


@pytest.mark.parametrize("recipe", WITH_MERGES)
@pytest.mark.parametrize(
    "amounts", [({}, {}), ({"weight": 0.3}, {"weight": 2}), ({"share": 1}, {"share": 9})]
)
def test_the_winner_is_the_projects_next_merge(recipe, amounts, tmp_path):
    lines = "\n".join(made_up(seed, 6) for seed in range(200))
    sources = [
        bpe.Source(write(tmp_path, "long.txt", lines), **amounts[0]),
        bpe.Source(text=TEXT + HELD_OUT, **amounts[1]),
    ]
    project = bpe.Project(sources, recipe=recipe, merges=60, hold_out=0.2, reserved_tokens=2)
    whole = bpe.train(project)
    names, counts = whole.model.names, whole.model.history.counts
    for step in range(0, 60, 7):
        left, right, count = bpe.candidates(at_step(whole, step), project, top=1)[0]
        assert (left, right) == tuple(names[id_] for id_ in whole.model.merges[step, :2])
        assert count == counts[step]


@pytest.mark.parametrize("phrase_sample", [None, 3000])
def test_both_stages_of_phrases(phrase_sample, tmp_path):
    lines = "".join(f"{made_up(seed % 9, 8)}, {made_up(seed, 2)}\n" for seed in range(300))
    path = write(tmp_path, "a.txt", lines)
    project = bpe.Project(path, merges=40, phrase_tokens=15, phrase_sample=phrase_sample)
    whole = bpe.train(project)
    candidates = run_to_end(counting_steps(whole, project))
    for step in [*range(40), 26, 24, 39, 0]:
        cut, expected = at_step(whole, step), (*whole.merges[step], whole.merge_counts[step])
        assert run_to_end(candidates.round_steps(cut.model, 1)).named() == [expected]
        if step in (24, 25, 26):
            assert bpe.candidates(cut, project, 1) == [expected]
        if step in (24, 26):
            assert bpe.candidates(cut, path, 1, phrase_sample=phrase_sample) == [expected]
    never_words = bpe.train(path, split="phrases", merges=40)
    assert bpe.candidates(at_step(never_words, 39), path)[0][:2] == never_words.merges[39]


def test_whole_characters_rule_pairs_out():
    source = bpe.Source(text=TEXT)
    whole = bpe.train(source, merges=30, whole_characters=True)
    assert whole.merges != bpe.train(source, merges=30).merges
    for step, merge in enumerate(whole.merges):
        assert bpe.candidates(at_step(whole, step), source, 1)[0][:2] == merge
    start = at_step(whole, 0)
    assert set(bpe.candidates(start, source, 999)) < set(
        bpe.candidates(start, source, 999, whole_characters=False)
    )


def test_with_shares_a_pair_seen_once_does_not_compete():
    sources = [bpe.Source(text="ab ab cd cd" * 20, share=1), bpe.Source(text="xy", share=99)]
    found = bpe.candidates(bpe.train(sources, merges=0), sources)
    assert found and ("x", "y") not in [one[:2] for one in found]


def test_a_character_that_never_merges_leaves_a_gap_in_its_word():
    project = bpe.Project(
        bpe.Source(text="ab " * 50 + "zab"), recipe="sentencepiece", character_coverage=0.99
    )
    start = bpe.train(project, merges=0)
    candidates = run_to_end(counting_steps(start, project))
    round_ = run_to_end(candidates.round_steps(start.model, 20))
    assert round_.named() == [("a", "b", 51), ("▁", "a", 50)]
    space, a, b = (start.vocab[name] for name in "▁ab")
    assert candidates.holders(round_.pairs[0], 5)[0] == [
        ([space, a, b], 50),
        ([space, -1, a, b], 1),
    ]


def test_the_textbooks_tie():
    start = bpe.train(CLASS, recipe="characters", merges=0)
    assert bpe.candidates(start, CLASS, 4) == [
        ("e", "s", 9),
        ("s", "t", 9),
        ("t", "</w>", 9),
        ("w", "e", 8),
    ]
    assert bpe.candidates(start, CLASS, 1, ties="last-name") == [("t", "</w>", 9)]
    candidates = run_to_end(counting_steps(start, bpe.Project(CLASS)))
    verdict = run_to_end(candidates.round_steps(start.model, 1)).verdict()
    assert verdict.startswith("3 pairs tie at 9") and "first-name" in verdict


def test_every_tie_rule_is_explained():
    assert set(TIES) <= set(TIE_RULES)


@pytest.mark.parametrize("kind", [*WITH_MERGES, "published"])
def test_on_another_corpus_the_winner_is_what_extending_learns(kind):
    base, source = tokenizer(kind), bpe.Source(text=HELD_OUT * 3 + "quiz quiz quiz quiz")
    extended = bpe.train(source, base=base, merges=3)
    count = extended.model.history.counts[-3]
    assert bpe.candidates(base, source)[0] == (*extended.merges[-3], count)
    assert (
        bpe.candidates(extended.truncated(len(extended) - 1), source)[0][:2] == extended.merges[-1]
    )


def test_a_pair_that_spells_an_existing_token_does_not_compete():
    odd = by_merges((b"b", b"c"), (b"a", b"b"), (b"ab", b"c"))
    assert bpe.candidates(odd, bpe.Source(text="abc\nabc\nxy\nxy")) == [("x", "y", 2)]


def test_the_counts_of_training_serve_again(tmp_path):
    project, cache = bpe.Project(write(tmp_path, "a.txt", TEXT), merges=5), {}
    whole = run_to_end(training_steps(project, cache=cache))
    reports = []
    run_to_end(counting_steps(whole, project, cache), reports.append)
    assert not any(report.total for report in reports)


@pytest.mark.parametrize(
    ("kind", "corpus", "top", "cause"),
    [
        ("longest-match", CLASS, 20, "has no merges"),
        ("byte-level", CLASS, 0, "top must be at least 1"),
        ("byte-level", "missing.txt", 20, "missing.txt"),
        ("byte-level", bpe.Source(text=""), 20, "no text"),
    ],
)
def test_refusals(kind, corpus, top, cause):
    with pytest.raises(bpe.BpeError, match=cause):
        bpe.candidates(tokenizer(kind), corpus, top)


@pytest.mark.parametrize("recipe", WITH_MERGES)
def test_on_another_corpus_each_step_equals_a_fresh_look(recipe):
    chance, project = random.Random(0), bpe.Project(bpe.Source(text=made_up(9) + " ü"))
    whole = bpe.train(bpe.Source(text=made_up(0)), recipe=recipe, merges=24)
    last = len(whole) - whole.model.minimum_size
    candidates = run_to_end(counting_steps(whole, project))
    for step in [*range(last, -1, -1), *(chance.randint(0, last) for _ in range(6))]:
        model, fresh = at_step(whole, step).model, run_to_end(counting_steps(whole, project))
        found, expected = (run_to_end(one.round_steps(model, 1000)) for one in (candidates, fresh))
        assert found.pairs == expected.pairs
        for pair in found.pairs[:2]:
            assert candidates.holders(pair, 99) == fresh.holders(pair, 99)
