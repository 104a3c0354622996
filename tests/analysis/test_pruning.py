import json
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from transformers import AutoTokenizer

import bpe_studio as bpe
from bpe_studio.analysis.pruning import open_needs, pruning_steps
from bpe_studio.progress import run_to_end
from tests.references import made_up_text


def slowly_pruned(tokenizer, text, vocab_size):
    """The names and merges that are left, by the rule as the manual gives it."""
    ids, results = tokenizer.vocab, tokenizer.model.merges[:, 2].tolist()
    names = {id_: name for name, id_ in ids.items()}
    merges = [(*pair, names[id_]) for pair, id_ in zip(tokenizer.merges, results, strict=True)]
    counts = Counter(names[id_] for id_ in tokenizer.encode(text))
    while len(ids) > vocab_size:
        used = {part for left, right, _ in merges for part in (left, right)}
        free = {result for *_, result in merges} - used - set(tokenizer.special_tokens)
        gone = min(free, key=lambda name: (counts[name], -ids[name]))
        for part in next(merge[:2] for merge in merges if merge[2] == gone):
            counts[part] += counts[gone]
        merges = [merge for merge in merges if merge[2] != gone]
        del ids[gone]
    return {name: id_ for id_, name in enumerate(ids)}, [merge[:2] for merge in merges]


def with_every_split(tokenizer):
    """As in Llama 3, a token has a merge for each way of cutting it into two tokens."""
    model = tokenizer.model
    ids = {token: id_ for id_, token in enumerate(model.tokens) if token}
    merges = [
        (ids[token[:cut]], ids[token[cut:]], id_)
        for token, id_ in ids.items()
        for cut in range(1, len(token))
        if token[:cut] in ids and token[cut:] in ids
    ]
    return bpe.Tokenizer(replace(model, merges=np.array(merges, np.int32), history=None))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("recipe", ["byte-level", "every split", "characters", "classroom"])
def test_pruning_follows_the_slow_rule(recipe, seed):
    chance = random.Random(seed)
    training, needed = ("".join(chance.choices("aab c", k=size)) for size in (3000, 300))
    if recipe == "every split":
        tokenizer = with_every_split(bpe.train_from_texts([training], merges=60))
    else:
        tokenizer = bpe.train_from_texts([training], recipe=recipe, merges=60)
    size = len(tokenizer) - chance.randint(1, 50)
    pruned = tokenizer.pruned(bpe.Source(text=needed), vocab_size=size)
    assert (pruned.vocab, pruned.merges) == slowly_pruned(tokenizer, needed, size)
    assert pruned.decode(pruned.encode(training)) == tokenizer.decode(tokenizer.encode(training))


@pytest.fixture(scope="module")
def tokenizer():
    return bpe.train_from_texts([made_up_text(1, 30_000)], merges=400)


NEEDED = made_up_text(2, 1500)


def test_the_cost_of_each_size_is_known_beforehand(tokenizer):
    pruning = run_to_end(pruning_steps(tokenizer, open_needs(bpe.Source(text=NEEDED))))
    before = tokenizer.tokenize(NEEDED)
    assert pruning.minimum_size == 258 < pruning.free_size < len(tokenizer)
    assert pruning.pruned(pruning.free_size).tokenize(NEEDED) == before
    assert pruning.pruned(pruning.free_size - 1).tokenize(NEEDED) != before
    for size in (258, 300, 350):
        real = len(pruning.pruned(size).encode(NEEDED)) / len(before) - 1
        assert real <= pruning.cost(size) + 1e-9 and real == pytest.approx(pruning.cost(size), 0.1)


@pytest.mark.parametrize("seed", range(8))
def test_sentencepiece_keeps_every_token_on_the_way_to_a_used_one(seed):
    chance = random.Random(seed)
    training, needed = ("".join(chance.choices("aab ", k=size)) for size in (5000, 200))
    whole = bpe.train_from_texts([training], recipe="sentencepiece", merges=150)
    pruning = run_to_end(pruning_steps(whole, open_needs(bpe.Source(text=needed))))
    assert pruning.free_size < len(whole)
    assert pruning.pruned(pruning.free_size).tokenize(needed) == whole.tokenize(needed)
    assert pruning.pruned(pruning.minimum_size).merges == []


def test_ids_close_up_in_the_settings_too(tokenizer, tmp_path):
    configured = tokenizer.configured(
        bos_token="<s>",
        pad_token="<pad>",
        add_bos=True,
        added_tokens=["zqx"],
        chat_template="chatml",
    )
    pruned = configured.pruned(bpe.Source(text=NEEDED), vocab_size=320)
    assert sorted(pruned.vocab.values()) == list(range(320)) and pruned.roles == configured.roles
    pruned.save(tmp_path)
    text = f"{made_up_text(3, 500)} zqx"
    assert bpe.load(tmp_path).encode(text) == pruned.encode(text)
    theirs = AutoTokenizer.from_pretrained(tmp_path)
    short, long = theirs(["zqx", text], padding=True)["input_ids"]
    bos, pad, added = (pruned.vocab[name] for name in ("<s>", "<pad>", "zqx"))
    assert (short[:3], long) == ([bos, added, pad], [bos, *pruned.encode(text)])
    assert len(theirs) == 320


def test_a_learned_token_that_the_settings_name_stays_with_its_parts(tmp_path):
    bpe.train_from_texts(["kettle kettle tea tea"]).export(tmp_path, format="huggingface")
    whole = bpe.load(tmp_path)
    content = json.loads((tmp_path / "tokenizer.json").read_text(encoding="utf-8"))
    content["padding"] = {"strategy": "BatchLongest", "direction": "Right", "pad_type_id": 0}
    content["padding"] |= {"pad_to_multiple_of": None, "pad_token": "kettle"}
    content["padding"]["pad_id"] = whole.vocab["kettle"]
    (tmp_path / "tokenizer.json").write_text(json.dumps(content), encoding="utf-8")
    padded, needed = bpe.load(tmp_path), bpe.Source(text="tea tea")
    with pytest.raises(bpe.BpeError, match="and 263 must stay"):
        padded.pruned(needed, vocab_size=262)
    pruned = padded.pruned(needed, vocab_size=263)
    assert pruned.encode("kettle") == [pruned.model.conventions.extras["padding"]["pad_id"]]


def test_weights_and_shares_decide_between_sources():
    tokenizer = bpe.train_from_texts(["ab", "ab", "cd", "cd"])

    def kept(few, many):
        sources = [bpe.Source(text="ab", **few), bpe.Source(text="cd\ncd\ncd", **many)]
        return tokenizer.pruned(sources, vocab_size=259).merges

    assert kept({}, {}) == [("c", "d")]
    assert kept({"weight": 4}, {}) == kept({"share": 1}, {"share": 1}) == [("a", "b")]


def test_a_project_gives_its_training_text():
    tokenizer = bpe.train_from_texts(["ab", "ab", "cd", "cd"])
    project = bpe.Project(bpe.Source(text="cd\nab\tab\n"), hold_out=0.1)
    assert tokenizer.pruned(project, vocab_size=259).merges == [("c", "d")]


def test_refusals_come_before_the_corpus_is_read(tokenizer, tmp_path):
    for size in (257, len(tokenizer) + 1):
        with pytest.raises(bpe.BpeError, match="658 tokens, and 258 must stay"):
            tokenizer.pruned(tmp_path / "missing", vocab_size=size)
    longest = bpe.train_from_texts(["tea tea"], recipe="longest-match")
    with pytest.raises(bpe.BpeError, match="longest-match has none"):
        longest.pruned(tmp_path / "missing", vocab_size=256)
    bpe.count(bpe.Source(text=NEEDED), tmp_path / "counts.parquet")
    with pytest.raises(bpe.BpeError, match="holds piece counts"):
        tokenizer.pruned(tmp_path / "counts.parquet", vocab_size=300)
    with pytest.raises(bpe.BpeError, match="no text"):
        tokenizer.pruned(bpe.Source(text=""), vocab_size=300)


def test_pruning_tells_which_field_it_read():
    reports = []
    source = bpe.Source(text='{"body": "ab cd"}', format="jsonl", name="posts")
    bpe.train_from_texts(["ab", "ab"]).pruned(source, vocab_size=258, progress=reports.append)
    assert reports[-1].fields == {"posts": ("body",)}
