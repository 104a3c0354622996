"""Times BPE Studio beside its peers, and checks that their results agree.

    python -m tests.benchmarks.run CORPUS... [--only training,encoding] [--rounds 3]

The peers are installed in `.venv-peers`. Every measurement is a new process; ours and the peer's
take turns, and a ratio is the median of the rounds' ratios. The first corpus, of about 100 MB,
also gives the inputs of other sizes and formats. Linux only.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from statistics import geometric_mean, median

from bpe_studio.recipes import RECIPES
from bpe_studio.splitting.splits import SPLITS
from tests.benchmarks.inputs import MEGABYTE, SHAPES, Inputs
from tests.benchmarks.measure import SHORT_CALLS
from tests.splitting.patterns import CL100K, NANOCHAT, O200K

ROOT = Path(__file__).parents[2]
PEERS = ["gigabpe==0.1.0", "gigatoken==0.10.0", "tokenizers==0.23.*", "tiktoken==0.14.*", "numpy"]
PEERS += ["sentencepiece==0.2.3"]
PEERS_PYTHON = ROOT / ".venv-peers" / "bin" / "python"
PATIENCE_SECONDS = 120
GPT2 = {"split": "gpt2"}


def install_peers():
    if not PEERS_PYTHON.exists():
        venv.create(PEERS_PYTHON.parents[1], with_pip=True)
    subprocess.run([PEERS_PYTHON, "-m", "pip", "install", "--quiet", *PEERS], check=True)


def measure(job):
    """None if a peer fails, or outlasts our patience."""
    is_ours = job["tool"] == "ours"
    command = [sys.executable if is_ours else PEERS_PYTHON, "-m", "tests.benchmarks.measure"]
    start = time.perf_counter()
    try:
        output = subprocess.check_output(
            [*command, json.dumps(job)], cwd=ROOT, timeout=PATIENCE_SECONDS
        )
    except subprocess.SubprocessError:
        if is_ours:
            raise
        return None
    return json.loads(output.splitlines()[-1]) | {"process": time.perf_counter() - start}


def describe(runs):
    seconds, process, peak, added = (
        median(run[key] for run in runs) for key in ("seconds", "process", "peak", "added")
    )
    return (
        f"{seconds:8.3f} s (process {process:5.1f} s, peak {peak:4.0f} MB, {added:+5.0f} over idle)"
    )


class Benchmark:
    def __init__(self, corpora, published, inputs, rounds):
        self.corpora, self.first, self.inputs, self.rounds = corpora, corpora[0], inputs, rounds
        self.published, self.disagreements = published, []

    def _turns(self, *jobs):
        runs = [[] for _ in jobs]
        for _ in range(self.rounds):
            for job, own in zip(jobs, runs, strict=True):
                if None not in own:
                    own.append(measure(job))
        return runs

    def beside(self, label, peer, task, *, agree=True, **job):
        """Prints and returns how many times as fast we are."""
        ours, theirs = self._turns(
            *({"task": task, "tool": tool, **job} for tool in ("ours", peer))
        )
        if None in theirs:
            print(f"{label:46}{describe(ours)} | {peer} failed, or took over {PATIENCE_SECONDS} s")
            return None
        ratio = median(b["seconds"] / a["seconds"] for a, b in zip(ours, theirs, strict=True))
        same = len({run["result"] for run in ours + theirs}) == 1
        if agree and not same:
            self.disagreements.append(label)
        verdict = ("  same result" if same else "  DIFFERENT RESULT") if agree else ""
        figures = f"{describe(ours)} | {peer:10}{describe(theirs)}"
        print(f"{label:46}{figures} | {ratio:5.2f}x as fast{verdict}")
        return ratio

    def against(self, label, job, name, reference):
        """Prints our time for a job as a multiple of ours for another."""
        ours, others = self._turns({"tool": "ours", **job}, {"tool": "ours", **reference})
        ratio = median(a["seconds"] / b["seconds"] for a, b in zip(ours, others, strict=True))
        print(f"{label:46}{describe(ours)} | {ratio:5.2f}x the time of {name}")

    def alone(self, label, task, **job):
        [runs] = self._turns({"task": task, "tool": "ours", **job})
        print(f"{label:46}{describe(runs)}  {runs[-1]['result'] or ''}")

    def _training(self, label, path, **options):
        # gigabpe reads by lines, so its merges differ: `exactness` has the comparison.
        return self.beside(label, "gigabpe", "train", agree=False, path=path, **GPT2, **options)

    def training(self):
        ratios = [self._training(Path(corpus).name, corpus) for corpus in self.corpora]
        if None not in ratios:
            print(f"geometric mean: {geometric_mean(ratios):.2f}x as fast")

    def exactness(self):
        for corpus in self.corpora:
            for split in ("gpt2", "qwen3.5"):
                job = {"path": self.inputs.sized(corpus, 20 * MEGABYTE), "split": split}
                label = f"20 MB of {Path(corpus).name}, {split}"
                self.beside(
                    label, "tokenizers", "train_exactly", expression=SPLITS[split].pattern, **job
                )

    def encoding(self):
        model = self.inputs.gpt2()
        for corpus in self.corpora:
            self.beside(Path(corpus).name, "gigatoken", "encode_file", model=model, path=corpus)
        lines = self.inputs.sized(self.first, 10 * MEGABYTE)
        for peer in ("gigatoken", "tiktoken", "tokenizers"):
            self.beside(
                "the lines of 10 MB, as a batch", peer, "encode_batch", model=model, path=lines
            )
            self.beside(f"100 characters, {SHORT_CALLS:,} times", peer, "encode_short", model=model)

    def shards(self):
        files = self.inputs.formats(self.first)
        for name in ("records.jsonl", "million-records.jsonl", "records.jsonl.gz"):
            self.beside(name, "gigatoken", "shard", model=self.inputs.gpt2(), path=files[name])

    def families(self):
        ratios = []
        for model in [self.inputs.gpt2(), self.inputs.pythia(), *self.published]:
            name = Path(model.removesuffix("tokenizer.json")).name
            for corpus in self.corpora:
                label = f"{name}, {Path(corpus).name}"
                path = self.inputs.without_specials(corpus)
                ratios.append(
                    self.beside(label, "gigatoken", "encode_file", model=model, path=path)
                )
        if None not in ratios:
            print(f"geometric mean: {geometric_mean(ratios):.2f}x as fast")
        for corpus in self.corpora:
            path = self.inputs.sized(corpus, min(Path(corpus).stat().st_size, 100 * MEGABYTE))
            label = f"train sentencepiece, {Path(corpus).name}"
            self.beside(
                label,
                "sentencepiece",
                "train_sentencepiece",
                path=self.inputs.without_specials(path),
            )

    def patterns(self):
        variants = {
            "cl100k's pattern": {"pattern": CL100K},
            "nanochat's pattern": {"pattern": NANOCHAT},
            "o200k's pattern": {"pattern": O200K},
            "NFC": {"normalizer": "NFC"},
            "NFKC": {"normalizer": "NFKC"},
        }
        for corpus in self.corpora[:2]:
            job, file = {"task": "train", "path": corpus}, Path(corpus).name
            for name, options in variants.items():
                self.against(f"train {file}, {name}", job | options, "the default", job)
            changing = job | {"path": self.inputs.decomposed(corpus), "normalizer": "NFC"}
            self.against(f"train {file} in NFD, NFC", changing, "the default", job)
        sample = self.inputs.sized(self.first, 10 * MEGABYTE)
        self.alone(
            "train 10 MB, a pattern that is not compiled",
            "train",
            path=sample,
            pattern=r" ?\w+(?#)",
        )

    def extending(self):
        for corpus in self.corpora[:2]:
            job = {"task": "train", "path": corpus, "vocab_size": None, "merges": 10_000}
            label = f"extend GPT-2 on {Path(corpus).name}"
            self.against(label, job | {"base": self.inputs.gpt2()}, "training afresh", job | GPT2)

    def decoding(self):
        for corpus in self.corpora:
            path = self.inputs.sized(corpus, min(Path(corpus).stat().st_size, 100 * MEGABYTE))
            for form, to in [("array", "bytes"), ("array", "str"), ("list", "bytes")]:
                job = {"model": self.inputs.gpt2(), "path": path, "form": form, "to": to}
                self.beside(f"{Path(corpus).name}, {form} to {to}", "gigatoken", "decode", **job)

    def files(self):
        gpt2 = self.inputs.gpt2()
        self.beside(
            "load GPT-2's tokenizer.json", "tokenizers", "load", model=gpt2, file="tokenizer.json"
        )
        for size in (1000, 50_000, 250_000):
            model = self.inputs.model(self.first, vocab_size=size)
            self.beside(f"load a folder of {size:,} tokens", "tokenizers", "load", model=model)
            self.beside(f"save {size:,} tokens", "tokenizers", "save", agree=False, model=model)
        for recipe in RECIPES:
            model = self.inputs.model(self.first, recipe=recipe)
            for task in ("load", "save"):
                self.alone(f"{task} {recipe}", task, model=model)

    def recipes(self):
        variants = [{"split": split} for split in SPLITS if split != "gpt2"]
        variants += [{"recipe": recipe} for recipe in RECIPES if recipe != "byte-level"]
        variants += [{"ties": "first-name", **GPT2}]
        for corpus in self.corpora[:2]:
            for options in variants:
                name = f"{Path(corpus).name}, {next(iter(options.values()))}"
                job = {"task": "train", "path": corpus}
                self.against(f"train {name}", job | options, "gpt2", job | GPT2)
                if "ties" not in options:
                    jobs = [
                        {
                            "task": "encode_file",
                            "path": corpus,
                            "model": self.inputs.model(corpus, **o),
                        }
                        for o in (options, GPT2)
                    ]
                    self.against(f"encode {name}", jobs[0], "gpt2", jobs[1])

    def formats(self):
        plain = {"task": "train", "path": self.first, **GPT2}
        for name, path in self.inputs.formats(self.first).items():
            self.against(name, plain | {"path": path}, "plain text", plain)
            if Path(path).is_dir():
                self.alone("just reading those files", "read_files", path=path)

    def sizes(self):
        for size in (1000, MEGABYTE, 100 * MEGABYTE, 1000 * MEGABYTE):
            path = self.inputs.sized(self.first, size)
            self._training(f"train {size:,} bytes", path)
            self.beside(
                f"encode {size:,} bytes",
                "gigatoken",
                "encode_file",
                model=self.inputs.gpt2(),
                path=path,
            )
        for size in (1000, 250_000):
            self._training(f"train {size:,} tokens", self.first, vocab_size=size)
            job = {
                "model": self.inputs.model(self.first, vocab_size=size, **GPT2),
                "path": self.first,
            }
            self.beside(f"encode with {size:,} tokens", "gigatoken", "encode_file", **job)

    def threads(self):
        self._training("train on one thread", self.first, threads=1)
        job = {"model": self.inputs.gpt2(), "path": self.first, "threads": 1}
        self.beside("encode on one thread", "gigatoken", "encode_file", **job)
        for corpus in self.corpora:
            self.alone(f"count {Path(corpus).name}", "count", path=corpus)

    def shapes(self):
        for name in SHAPES:
            small, large = (self.inputs.shape(name, size * MEGABYTE) for size in (2, 20))
            job = {"task": "train", **GPT2}
            self.against(
                f"train 20 MB: {name}", job | {"path": large}, "2 MB", job | {"path": small}
            )
            for options in (GPT2, {"recipe": "longest-match"}):
                job = {"task": "encode_file", "model": self.inputs.model(small, **options)}
                label = f"encode 20 MB: {name}, {next(iter(options.values()))}"
                self.against(label, job | {"path": large}, "2 MB", job | {"path": small})

    def studying(self):
        model, other = self.inputs.gpt2(), self.inputs.model(self.first, **GPT2)
        job = {"model": model, "path": self.first}
        for what in ("evaluate", "health"):
            study = job | {"task": "study", "other": other, "what": what}
            self.against(what, study, "encode_file", job | {"task": "encode_file"})
        for what in ("truncate", "explain", "compare", "extend", "count"):
            self.alone(what, "study", other=other, what=what, **job)

    def commands(self):
        model, tiny = self.inputs.gpt2(), self.inputs.sized(self.first, 1000)
        with tempfile.TemporaryDirectory() as out:
            commands = {"--help": ["--help"], "encode 1 KB": ["encode", model, tiny]}
            for corpus in [tiny, *self.corpora]:
                commands[f"train {Path(corpus).name}"] = ["train", corpus, "-o", out, "--overwrite"]
            commands[f"encode {Path(self.first).name}"] = ["encode", model, self.first]
            commands["the same, to .npy"] = ["encode", model, self.first, "-o", f"{out}/ids.npy"]
            commands["decode that"] = ["decode", model, f"{out}/ids.npy"]
            for label, arguments in commands.items():
                seconds = median(self._whole_process(arguments) for _ in range(self.rounds))
                print(f"{label:46}{seconds:8.3f} s")

    @staticmethod
    def _whole_process(arguments):
        start, silent = time.perf_counter(), subprocess.DEVNULL
        command = [sys.executable, "-m", "bpe_studio", *arguments]
        subprocess.run(command, stdout=silent, stderr=silent, check=True)
        return time.perf_counter() - start

    def window(self):
        display = {} if "DISPLAY" in os.environ else {"QT_QPA_PLATFORM": "offscreen"}
        command = [sys.executable, Path(__file__).with_name("window.py"), *self.corpora]
        subprocess.run(command, env=os.environ | display, check=True)


SECTIONS = [
    *[
        "training",
        "exactness",
        "encoding",
        "families",
        "patterns",
        "extending",
        "decoding",
        "files",
        "recipes",
        "formats",
    ],
    *["shards", "sizes", "threads", "shapes", "studying", "commands", "window"],
]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "corpora", nargs="+", type=lambda path: str(Path(path).resolve(strict=True))
    )
    parser.add_argument("--only", default=",".join(SECTIONS), help="of: " + ", ".join(SECTIONS))
    parser.add_argument(
        "--published",
        nargs="+",
        default=[],
        type=lambda path: str(Path(path).resolve(strict=True)),
        help="more tokenizers for families: a tokenizer.json, cl100k_base.tiktoken or a .model",
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the inputs made")
    arguments = parser.parse_args()
    if unknown := set(arguments.only.split(",")) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    sys.stdout.reconfigure(line_buffering=True)
    install_peers()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        folder.mkdir(exist_ok=True)
        benchmark = Benchmark(
            arguments.corpora, arguments.published, Inputs(folder), arguments.rounds
        )
        for section in arguments.only.split(","):
            print(f"\n{section.upper()}")
            getattr(benchmark, section)()
    if benchmark.disagreements:
        sys.exit(f"Results differ: {'; '.join(benchmark.disagreements)}")


if __name__ == "__main__":
    main()
