"""Models that the real sentencepiece trains, and texts that try them."""

from functools import cache

import sentencepiece

from tests.formats.support import CORPUS, mixed_texts
from tests.references import made_up_text
from tests.sentencepiece_reference import AS_LLAMA, their_model

SYMBOLS = ["[REF]", "[REF]!", "▁ferry", "ＡB", "\n"]
TEXTS = mixed_texts(
    400, [*SYMBOLS, "▁", "▁▁", " " * 19, "<0x41>", "=" * 21, "Ω", "𝒜", "\xad", "e\u0323\u0302", "¨"]
)


def documents(seed=0, length=60_000):
    """Without last newlines, which sentencepiece would strip."""
    text = made_up_text(seed, length) + (CORPUS + " " * 20 + "=" * 30) * 9
    return [text[start : start + 500].rstrip("\r\n") for start in range(0, len(text), 500)]


VARIANTS = {
    "as Llama": AS_LLAMA,
    "defaults": {},
    "symbols": AS_LLAMA | {"user_defined_symbols": SYMBOLS, "control_symbols": ["[INST]"]},
    "case folding and symbols": {
        "normalization_rule_name": "nmt_nfkc_cf",
        "user_defined_symbols": SYMBOLS,
    },
    "as Gemma": AS_LLAMA | {"add_dummy_prefix": False, "user_defined_symbols": ["\n", "▁▁"]},
    "across spaces": AS_LLAMA | {"split_by_whitespace": False, "remove_extra_whitespaces": True},
    "other names": {"unk_piece": "[UNK]", "bos_piece": "[GO]", "unk_id": 5, "pad_id": 0},
}


@cache
def variant(name):
    return their_model(documents(), 1200, **VARIANTS[name])


def variant_file(folder, name="as Llama"):
    (path := folder / "theirs.model").write_bytes(variant(name))
    return path


def processor(path):
    return sentencepiece.SentencePieceProcessor(str(path))
