"""Small tokenizers of every kind, over model-written text."""

from functools import cache

import numpy as np

import bpe_studio as bpe
from bpe_studio.model import Model
from bpe_studio.recipes import BYTE_LEVEL, RECIPES
from bpe_studio.splitting.conventions import AddedToken, Conventions
from bpe_studio.splitting.splits import SPLITS
from bpe_studio.tokenizer import Tokenizer

TEXT = (
    "The lowest tower is lower than the newest tower, and the newer towers are the widest.\n"
    "In 1999 and 2019 the tower's keeper counted 1999 steps; the other keeper counted them too.\n"
    "Кошка спит на башне, а другая кошка смотрит на башню.\n"
    "猫が塔の上で寝ている。\u3000別の猫が塔を見ている。\n"
) * 3
HELD_OUT = (
    "The newest keeper\u00a0lowered 2999 towers.\r\n"
    "Кошка и собака: 犬が塔で寝る 🦊\u2003Ω\x1fend <unk>\n"
)
SAID = {
    "English": "The cat sleeps on the newest tower.",
    "Greek": "Η γάτα κοιμάται στον νεότερο πύργο.",
    "Hindi": "बिल्ली सबसे नई मीनार पर सोती है।",
    "Arabic": "تنام القطة على أحدث برج.",
}
KINDS_OF_MODEL = [*RECIPES, "published"]


@cache
def tokenizer(kind="byte-level"):
    if kind == "published":
        return published()
    return bpe.train_from_texts([TEXT], recipe=kind, vocab_size=80 if kind == "classroom" else 380)


def by_merges(*merges, extra=(), **conventions):
    """Byte `b` has ID `b`; then come the merges' results, then `extra`."""
    tokens = [bytes([byte]) for byte in range(256)]
    rows = []
    for left, right in merges:
        if left + right not in tokens:
            tokens.append(left + right)
        rows.append([tokens.index(part) for part in (left, right, left + right)])
    merge_rows = np.array(rows, np.int32).reshape(-1, 3)
    tokens = (*tokens, *extra)
    return Tokenizer(
        Model(BYTE_LEVEL, SPLITS["gpt2"], tokens, merge_rows, {}, Conventions(**conventions))
    )


def published():
    """No history, a gap in its IDs, an added token, a normalizer, and no byte for "2"."""
    model = by_merges((b"t", b"o"), (b"w", b"e"), (b"to", b"we"), (b"towe", b"r")).model
    tokens = (*(None if token == b"2" else token for token in model.tokens), *[None] * 11)
    conventions = Conventions(
        added_tokens=(AddedToken("keeper", 265, special=False),), normalizers=("NFKC",)
    )
    return Tokenizer(
        Model(BYTE_LEVEL, model.split, tokens, model.merges, {"<|end|>": 270}, conventions)
    )


def write(folder, name, text):
    path = folder / name
    path.write_bytes(text.encode())
    return path
