import subprocess
import sys

PROGRAM = """
import os, sys
import bpe_studio as bpe
from bpe_studio import warmup
from bpe_studio.recipes import RECIPES
from tests.references import made_up_text

def signatures():
    modules = [m for name, m in sys.modules.items() if name.startswith("bpe_studio.kernels.")]
    found = (getattr(f, "built", None) for module in modules for f in vars(module).values())
    return {(f.__name__, signature) for f in found for signature in getattr(f, "overloads", [])}

# On one core, so that no kernel is left to the luck of a second thread.
os.environ["SLURM_CPUS_PER_TASK"] = "1"
warmup.load()
del os.environ["SLURM_CPUS_PER_TASK"]
before, text = signatures(), made_up_text(0, 300_000)
for recipe in RECIPES:
    tokenizer = bpe.train_from_texts([text], recipe=recipe, ties="last-name")
    tokenizer.decode(tokenizer.encode(text * 3, specials=True))
    tokenizer.truncated(len(tokenizer) - 9).spans(text[:999], specials=True)
    bpe.explain(tokenizer, text[:9])
    bpe.health(tokenizer)
    if tokenizer.merges:
        bpe.train_from_texts([text], base=tokenizer, merges=5)
numbers = " ".join(map(str, range(90_000)))
wide = bpe.train_from_texts([numbers], split="gpt2", min_count=1, merges=70_000)
assert len(wide) > 70_000
bpe.train_from_texts([text], base=wide, merges=5)
for pattern in r"\\w+|\\s", r"(?s).{1,200}":
    bpe.train_from_texts([text], pattern=pattern, merges=5).encode(text)
sources = [bpe.Source(text=text, share=1), bpe.Source(text=text[:9999] + "e\\u0301", share=9)]
tokenizer = bpe.train(sources, normalizer="NFC", hold_out=0.1, merges=5)
bpe.shard(tokenizer, sources, sys.argv[1])
print(len(before) > 20, signatures() - before)
"""


def test_nothing_is_left_to_compile_after_warming_up(request, tmp_path):
    command = [sys.executable, "-c", PROGRAM, tmp_path]
    output = subprocess.check_output(command, cwd=request.config.rootpath)
    assert output.decode().strip() == "True set()"
