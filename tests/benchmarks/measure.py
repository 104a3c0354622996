"""One measurement in a process of its own: `measure.py JOB`, where JOB is JSON. Prints JSON.

Each task imports its tool, warms up on a tiny text, and returns the work to time with a way to
sum up the result. It runs in the project's environment or in the peers'. Memory is read as Linux
reports it.
"""

import hashlib
import json
import os
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import numpy as np

SENTENCE = (
    "The harbour master lists 1,204 crates in the ledger, "
    "and the crew say they'll load them by noon, ok."
)
SHORT_CALLS = 20_000
SCRATCH = tempfile.TemporaryDirectory()
TINY = Path(SCRATCH.name, "tiny.txt")


def digest(value):
    if isinstance(value, str | bytes):
        data = value if isinstance(value, bytes) else value.encode()
    elif isinstance(value, dict):
        data = json.dumps(value, sort_keys=True).encode()
    else:
        data = np.asarray(value).astype(np.uint32, copy=False)
    return hashlib.sha256(data).hexdigest()[:12]


def read(path):
    return Path(path).read_bytes().decode()


def joined_digest(arrays):
    return digest(np.concatenate([np.asarray(array, np.uint32) for array in arrays]))


def studio():
    import bpe_studio
    from bpe_studio import warmup

    warmup.load()
    return bpe_studio


def opened(tool, model):
    """The tool's tokenizer, with its calls for one text and for many."""
    if tool == "ours":
        tokenizer = studio().load(model)
        calls = tokenizer.encode, tokenizer.encode_batch
    elif tool == "gigatoken":
        import gigatoken

        if Path(model).is_dir():
            tokenizer = gigatoken.Tokenizer(f"{model}/tokenizer.json")
        elif model.endswith(".json"):
            tokenizer = gigatoken.Tokenizer(model)
        elif model.endswith(".tiktoken"):
            tokenizer = gigatoken.Tokenizer.from_tiktoken(model, special_tokens={})
        else:
            tokenizer = gigatoken.Tokenizer.from_sentencepiece(model)
        calls = tokenizer.encode, tokenizer.encode_batch
    elif tool == "tokenizers":
        import tokenizers

        tokenizer = tokenizers.Tokenizer.from_file(f"{model}/tokenizer.json")
        many = tokenizer.encode_batch_fast
        calls = (
            (lambda text: tokenizer.encode(text).ids),
            lambda texts: [e.ids for e in many(texts)],
        )
    else:
        import base64

        import tiktoken

        folder = Path(f"{model}-tiktoken")
        rows = map(bytes.split, (folder / "tokenizer.tiktoken").read_bytes().splitlines())
        ranks = {base64.b64decode(token): int(rank) for token, rank in rows}
        pattern = json.loads(read(folder / "tiktoken.json"))["pat_str"]
        tokenizer = tiktoken.Encoding("", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
        calls = tokenizer.encode_ordinary, lambda texts: [*map(tokenizer.encode_ordinary, texts)]
    tokenizer.decode(calls[0]("warm up"))
    return tokenizer, *calls


def train(tool, path, **options):
    options.setdefault("vocab_size", 32_000)
    if tool == "ours":
        bpe = studio()
        if "base" in options:
            options["base"] = bpe.load(options["base"])
        # Sets up the split, and imports the reader of this format.
        from bpe_studio.corpus import open_corpus, preview
        from bpe_studio.source import Source

        preview(open_corpus(Source(Path(path))))
        bpe.train(TINY, **options)
        return lambda: bpe.train(path, **options), len
    import gigabpe

    def run(file):
        threads = options.get("threads")
        return gigabpe.train_bpe(
            [str(file)], options["vocab_size"], pretokenizer="bytelevel", threads=threads
        )

    run(TINY)
    return lambda: run(path), lambda result: len(result[0])


def train_exactly(tool, path, split, expression):
    """The same whole document for both, since Hugging Face would read a file by lines."""
    text = read(path)
    if tool == "ours":
        bpe = studio()
        return (
            lambda: bpe.train_from_texts([text], split=split),
            lambda result: digest({"vocab": result.vocab, "merges": result.merges}),
        )
    from tests.references import hugging_face_model

    return (
        lambda: hugging_face_model([text], expression, 32_000),
        lambda result: digest({key: result[key] for key in ("vocab", "merges")}),
    )


def train_sentencepiece(tool, path):
    """Both get the same documents, without the last newlines that sentencepiece would strip."""
    text = read(path)
    texts = [text[start : start + 2000].rstrip("\r\n") for start in range(0, len(text), 2000)]
    if tool == "ours":
        bpe = studio()
        bpe.train_from_texts([SENTENCE], recipe="sentencepiece")
        return (
            lambda: bpe.train_from_texts(texts, recipe="sentencepiece"),
            lambda result: digest("\0".join(result.vocab)),
        )
    from tests.sentencepiece_reference import AS_LLAMA, their_model, tokens_of

    options = AS_LLAMA | {"max_sentence_length": 8000, "num_threads": len(os.sched_getaffinity(0))}
    return (
        lambda: their_model(texts, 32_000, **options),
        lambda result: digest("\0".join(tokens_of(result))),
    )


def read_files(tool, path):
    return lambda: sum(len(file.read_bytes()) for file in Path(path).iterdir()), lambda _: None


def count(tool, path):
    """Sums up as the share of the processor time that is not in the steps that threads share."""
    studio()
    from bpe_studio.corpus.stream import Stream
    from bpe_studio.counting import counter
    from bpe_studio.counting.listing import list_sources
    from bpe_studio.counting.sources import count_sources
    from bpe_studio.progress import run_to_end
    from bpe_studio.project import Project
    from bpe_studio.splitting import literals

    shared = []

    def timed(function):
        def call(*arguments, **options):
            start = time.thread_time()
            result = function(*arguments, **options)
            shared.append(time.thread_time() - start)
            return result

        return call

    def run(file):
        shared.clear()
        start = time.process_time()
        run_to_end(count_sources(*run_to_end(list_sources(Project(file, split="gpt2")))))
        return 1 - sum(shared) / (time.process_time() - start)

    steps = {
        "count_pieces": counter,
        "with_room": counter,
        "find_literals": literals,
        "_read_batch": Stream,
    }
    for name, owner in steps.items():
        setattr(owner, name, timed(getattr(owner, name)))
    run(TINY)
    return lambda: run(path), lambda share: f"{share:.1%} serial"


def encode_file(tool, model, path, **options):
    tokenizer, _, _ = opened(tool, model)

    def run(file):
        if tool == "ours":
            return tokenizer.encode_file(file, **options)
        return tokenizer.encode_files([str(file)], parallel=options.get("threads") != 1)

    run(TINY)
    return lambda: run(path), digest if tool == "ours" else joined_digest


def shard(tool, model, path):
    """We also write the IDs to disk, where gigatoken keeps them in memory."""
    tokenizer, _, _ = opened(tool, model)
    TINY.with_suffix(".jsonl").write_text(json.dumps({"text": SENTENCE}))
    folder = Path(SCRATCH.name, "shards")

    def written_ids(manifest):
        arrays = (np.load(folder / one["files"][0]) for one in manifest["shards"])
        return joined_digest(ids[ids != manifest["separator"]["id"]] for ids in arrays)

    if tool == "ours":
        bpe = studio()
        bpe.shard(tokenizer, TINY.with_suffix(".jsonl"), folder.with_name("tiny"))
        return lambda: bpe.shard(tokenizer, path, folder), written_ids
    import awkward
    from gigatoken import JsonlFileSource

    tokenizer.encode_files(JsonlFileSource([TINY.with_suffix(".jsonl")]))
    return (
        lambda: tokenizer.encode_files(JsonlFileSource([path])),
        lambda documents: digest(awkward.flatten(documents)),
    )


def encode_batch(tool, model, path):
    _, _, many = opened(tool, model)
    lines = read(path).splitlines(keepends=True)
    many([SENTENCE] * 2)
    return lambda: many(lines), lambda arrays: joined_digest(map(list, arrays[::50]))


def encode_short(tool, model):
    _, one, _ = opened(tool, model)
    return lambda: deque(map(one, [SENTENCE] * SHORT_CALLS), maxlen=1)[0], digest


def decode(tool, model, path, form="array", to="bytes"):
    tokenizer, one, many = opened(tool, model)
    ids = np.asarray(many([read(path)])[0]) if form == "array" else [*map(int, one(read(path)))]
    if tool == "ours":
        return lambda: (tokenizer.decode_bytes if to == "bytes" else tokenizer.decode)(ids), digest
    return (
        lambda: tokenizer.decode(ids) if to == "bytes" else tokenizer.decode(ids).decode(),
        digest,
    )


def load(tool, model, file=""):
    """Up to the first IDs, so that no work is put off."""
    tokenizer, _, _ = opened(tool, model)
    if tool == "ours":
        bpe = studio()
        return lambda: bpe.load(Path(model, file)).encode(SENTENCE), digest
    return lambda: tokenizer.from_file(f"{model}/tokenizer.json").encode(SENTENCE).ids, digest


def save(tool, model):
    tokenizer, _, _ = opened(tool, model)
    return lambda: tokenizer.save(f"{SCRATCH.name}/saved"), lambda _: None


def study(tool, model, other, path, what):
    bpe = studio()
    tokenizer, second, text = bpe.load(model), bpe.load(other), read(path)[:1_000_000]
    tokenizer.encode("warm up")
    work = {
        "truncate": lambda: tokenizer.truncated(len(tokenizer) // 2).spans(SENTENCE),
        "explain": lambda: bpe.explain(tokenizer, SENTENCE),
        "compare": lambda: bpe.compare([tokenizer, second], text),
        "evaluate": lambda: bpe.evaluate(tokenizer, path),
        "health": lambda: bpe.health(tokenizer, path),
        "extend": lambda: bpe.train([path, TINY], base=tokenizer, merges=5000, weights=[1, 2.5]),
        "count": lambda: bpe.count(path, f"{SCRATCH.name}/counts.parquet"),
    }
    return work[what], lambda _: None


def megabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def main():
    job = json.loads(sys.argv[1])
    TINY.write_text(SENTENCE * 3)
    work, sum_up = globals()[job.pop("task")](**job)
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    idle, start = megabytes("VmRSS"), time.perf_counter()
    result = work()
    seconds, peak = time.perf_counter() - start, megabytes("VmHWM")
    print(
        json.dumps(
            {"seconds": seconds, "peak": peak, "added": peak - idle, "result": sum_up(result)}
        )
    )


if __name__ == "__main__":
    main()
