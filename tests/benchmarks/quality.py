"""Tokens on held-out text, beside plain BPE and tokenizers' `ParityBpeTrainer`, with the times.

    python -m tests.benchmarks.quality FOLDER [CORPUS...]

`tests.benchmarks.languages` makes FOLDER. Phrases are also timed on each further corpus.
"""

import sys
import time
from pathlib import Path
from statistics import mean, median

import tokenizers
from tokenizers import pre_tokenizers

import bpe_studio as bpe
from bpe_studio import warmup
from bpe_studio.splitting.splits import SPLITS

MERGES = 16_000


def timed(work, rounds=3):
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return result, median(seconds)


def parity_trainer(sources):
    """With its defaults, but for our split and number of merges."""
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    split = pre_tokenizers.Split(tokenizers.Regex(SPLITS["qwen3.5"].pattern), "isolated")
    byte_map = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([split, byte_map])
    trainer = tokenizers.trainers.ParityBpeTrainer(
        num_merges=MERGES, initial_alphabet=byte_map.alphabet(), show_progress=False
    )
    trainer.train_from_iterator(
        tokenizer,
        train_iterators=[one.path.read_text("utf-8").splitlines(True) for one in sources],
        dev_iterators=[one.parallel.read_text("utf-8").splitlines(True) for one in sources],
    )
    return tokenizer


def balance(folder):
    paths = sorted((folder / "train").iterdir())
    sources = [bpe.Source(path, parallel=folder / "parallel" / path.name) for path in paths]
    texts = [(folder / "held-out" / path.name).read_text("utf-8") for path in paths]
    size = sum(path.stat().st_size for path in paths)
    print(f"{len(paths)} languages, {size / 1e6:.0f} MB, {MERGES:,} merges")
    ways = {
        "plain BPE": lambda: bpe.train(sources, merges=MERGES),
        "balanced": lambda: bpe.train(bpe.balance(sources, merges=MERGES), merges=MERGES),
        "ParityBpeTrainer": lambda: parity_trainer(sources),
    }
    for name, work in ways.items():
        tokenizer, seconds = timed(work, 1 if name == "ParityBpeTrainer" else 5)
        costs = [len(tokenizer.encode(text)) for text in texts]
        print(f"{name:18}dearest {max(costs):7,}  mean {mean(costs):7,.0f}  {seconds:6.2f} s")


def phrases(corpus, vocab_size):
    found = []
    for phrase_tokens in (0, vocab_size // 5):
        options = {"vocab_size": vocab_size, "phrase_tokens": phrase_tokens}
        tokenizer, training = timed(lambda options=options: bpe.train(corpus, **options))
        _, encoding = timed(lambda model=tokenizer.model: bpe.Tokenizer(model).encode_file(corpus))
        project = bpe.Project(corpus, hold_out=0.05, **options)
        found.append((bpe.evaluate(bpe.train(project), project)[0].tokens, training, encoding))
    (tokens, training, encoding), (fewer, slower_training, slower_encoding) = found
    print(
        f"{corpus.name:12}{vocab_size:7,}: {tokens:,} tokens, with phrases {fewer:,} "
        f"({fewer / tokens - 1:+.1%}); training {slower_training:.2f} s "
        f"({slower_training / training:.1f}x), encoding {slower_encoding / encoding:.1f}x"
    )


if __name__ == "__main__":
    folder, *corpora = map(Path, sys.argv[1:])
    warmup.load()
    balance(folder)
    phrases(folder / "english.txt", 64_000)
    for corpus in (folder / "english.txt", *corpora):
        phrases(corpus, 32_000)
