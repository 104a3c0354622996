"""Models, texts and peers that the tests of formats share. The texts are model-written."""

import atexit
import base64
import json
import os
import random
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import bpe_studio as bpe
from bpe_studio.recipes.naming import BYTE_MAP

BPE_RECIPES = ["byte-level", "end-of-word", "characters", "classroom"]
RECIPES = [*BPE_RECIPES, "longest-match"]

CORPUS = """The ferry leaves at 6:45, and it's never late; they'll tell you 12345 times.
Паром уходит рано утром, и паром не ждёт. 渡し船は朝早く出ます。渡し船は待ちません。
नाव सुबह जल्दी चलती है। تغادر العَبّارة مبكرًا. Die Fähre fährt früh! 🦊⛴️ café café
def depart(ferry):\r
    if ferry.is_ready():
        return {"time": 645, "path": "a/b\\\\c"}   # WE'RE OFF

"""
_ODDMENTS = [
    *("  ", "   ", "\n\n", " \n ", "\t", "\r\n", "\x1c", "\x85", "\xa0", "\u2003", "\u200d", "\0"),
    *("'S", "'ſ", "K", "İ", "ß", "e\u0301", "ﬁ", "²", "½", "٣", "007", "_", "</w>", "Ġ", "\x04"),
]


@cache
def trained(recipe="byte-level", **options):
    return bpe.train_from_texts([CORPUS * 2], recipe=recipe, **{"merges": 150} | options)


def exportable_to(format, **options):
    if format == "sentencepiece":
        return trained("sentencepiece", **options)
    return trained(split="gpt2", **options)


def mixed_texts(count, extra=(), *, seed=0, longest=30):
    """Words of the corpus, awkward characters and `extra`, in random order."""
    chance = random.Random(seed)
    pools = [CORPUS.split(), [" "], _ODDMENTS, list(extra) or [" "]]
    return ["", " ", CORPUS] + [
        "".join(chance.choice(chance.choice(pools)) for _ in range(chance.randrange(longest)))
        for _ in range(count)
    ]


def assert_same_model(first, second):
    a, b = first.model, second.model
    assert (a.recipe, a.split, a.conventions) == (b.recipe, b.split, b.conventions)
    assert (a.tokens, a.names, a.shadowed) == (b.tokens, b.names, b.shadowed)
    assert np.array_equal(a.merges, b.merges)
    assert first.special_tokens == second.special_tokens


def contents(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def read_json(path):
    return json.loads(path.read_bytes())


def write_json(path, value):
    path.write_text(json.dumps(value), encoding="ascii")
    return path


def edit_json(path, change):
    value = read_json(path)
    change(value)
    write_json(path, value)


def byte_level(**options):
    step = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    return step | {"use_regex": True} | options


def added(content, token_id, **flags):
    unset = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)
    return {"id": token_id, "content": content} | unset | flags


def tokenizer_json(path, tokens=(), merges=(), *, model=None, **parts):
    """A `tokenizer.json` with the 256 bytes, then `tokens`."""
    vocab = {name: token_id for token_id, name in enumerate([*BYTE_MAP, *tokens])}
    bpe_model = {"type": "BPE", "vocab": vocab, "merges": list(merges)} | (model or {})
    document = {"version": "1.0", "added_tokens": [], "pre_tokenizer": byte_level()}
    return write_json(path, document | {"decoder": byte_level(), "model": bpe_model} | parts)


def ranks_file(path, tokens):
    """A `.tiktoken` file with the 256 bytes, then `tokens`. Returns the ranks."""
    ranks = {token: rank for rank, token in enumerate([*(bytes([b]) for b in range(256)), *tokens])}
    path.write_bytes(b"".join(b"%b %d\n" % (base64.b64encode(t), r) for t, r in ranks.items()))
    return ranks


def in_tokenizers(path, texts):
    """Each text's IDs and decoded text in tokenizers 0.23."""
    from tokenizers import Tokenizer

    peer = Tokenizer.from_file(str(path))
    ids = [peer.encode(text, add_special_tokens=False).ids for text in texts]
    return ids, [peer.decode(row, skip_special_tokens=False) for row in ids]


_TOKENIZERS_1 = """
import json, sys, tokenizers
assert tokenizers.__version__.startswith("1.")
peer = tokenizers.Tokenizer.from_file(sys.argv[1]).compile()
ids = [list(peer.encode(text, add_special_tokens=False).ids) for text in json.load(sys.stdin)]
json.dump([ids, [peer.decode(row, skip_special_tokens=False) for row in ids]], sys.stdout)
"""


def unavailable(why):
    """A test that cannot run is skipped, except in CI, which must run them all."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


def environment_with(apart):
    """For a process that imports the libraries which packaging/setup.sh installs apart."""
    installed = Path(sys.prefix, apart)
    if not installed.is_dir():
        unavailable(f"{installed} is not installed")
    return os.environ | {"PYTHONPATH": str(installed)}


def in_tokenizers_1(path, texts):
    """The same in tokenizers 1.x, which cannot share a process with 0.23."""
    result = subprocess.run(
        [sys.executable, "-c", _TOKENIZERS_1, str(path)],
        input=json.dumps(texts),
        env=environment_with("tokenizers-1"),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


_EVALUATE_EACH_LINE = """
for line in sys.stdin:
    expression, names = json.loads(line)
    try:
        answer = [eval(expression, globals() | names), None]
    except Exception as error:
        answer = [None, f"{type(error).__name__}: {error}"]
    print(json.dumps(answer), flush=True)
"""


class OtherPython:
    """A process that stays for many questions, since importing its libraries takes seconds."""

    def __init__(self, setup, environment):
        command = [sys.executable, "-c", f"import json, sys\n{setup}\n{_EVALUATE_EACH_LINE}"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, env=environment, text=True, **pipes)
        atexit.register(self.process.communicate)

    def __call__(self, expression, **names):
        print(json.dumps([expression, names], default=str), file=self.process.stdin, flush=True)
        value, error = json.loads(self.process.stdout.readline())
        if error:
            raise RuntimeError(error)
        return value


@cache
def _transformers_4():
    setup = "import transformers; assert transformers.__version__.startswith('4.57.')"
    return OtherPython(setup, environment_with("transformers-4"))


def ask_transformers_4(folder, expression, **names):
    """The value of `expression` in transformers 4.57, where `t` is the folder's tokenizer."""
    opened = "transformers.AutoTokenizer.from_pretrained(folder)"
    return _transformers_4()(f"(lambda t: {expression})({opened})", folder=folder, **names)


def ask_transformers_5(folder, expression, **names):
    names = json.loads(json.dumps(names, default=str)) | {"folder": str(folder)}
    return eval(expression, names | {"t": auto_tokenizer(folder)})


each_transformers = pytest.mark.parametrize("ask", [ask_transformers_4, ask_transformers_5])


def auto_tokenizer(folder):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder)


_IDS_AND_TEXTS = (
    "[ids := [t.encode(x, add_special_tokens=False) for x in texts], list(map(t.decode, ids))]"
)


def in_transformers(path, texts):
    return ask_transformers_5(path.parent, _IDS_AND_TEXTS, texts=texts)


def in_transformers_4(path, texts):
    return ask_transformers_4(path.parent, _IDS_AND_TEXTS, texts=texts)


HUGGING_FACE_PEERS = [in_tokenizers, in_tokenizers_1, in_transformers, in_transformers_4]


def our_ids(tokenizer, texts):
    return [tokenizer.encode(text, specials=True) for text in texts]


def run_snippet(format, folder):
    """The names that the Export dialog's lines of Python define."""
    from bpe_studio.formats import FORMATS

    names = {}
    exec(FORMATS[format].snippet(folder), names)
    return names
