"""Published files of ranks, with what their owners keep in code: the pattern and special tokens."""

import hashlib
from typing import NamedTuple

from bpe_studio.splitting.conventions import Normalizer
from bpe_studio.splitting.splits import SPLITS


class Known(NamedTuple):
    pattern: str
    """As tiktoken reads it."""
    special_tokens: dict[str, int]
    normalizers: tuple[Normalizer, ...] = ()


def _from(first_id: int, words: str, *more: str) -> dict[str, int]:
    return {f"<|{word}|>": id_ for id_, word in enumerate([*words.split(), *more], first_id)}


_CL100K = Known(
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s",
    _from(100_257, "endoftext fim_prefix fim_middle fim_suffix") | _from(100_276, "endofprompt"),
)
_O200K = Known(SPLITS["gpt4o"].pattern, _from(199_999, "endoftext") | _from(200_018, "endofprompt"))
_LLAMA_3 = Known(
    SPLITS["llama3"].pattern,
    _from(
        128_000,
        "begin_of_text end_of_text reserved_special_token_0 reserved_special_token_1 "
        "finetune_right_pad_id step_id start_header_id end_header_id eom_id eot_id "
        "python_tag image",
        *(f"reserved_special_token_{number}" for number in range(2, 246)),
    ),
)
_QWEN = Known(
    SPLITS["qwen2"].pattern,
    _from(151_643, "endoftext im_start im_end", *(f"extra_{number}" for number in range(205))),
    ("NFC",),
)
BY_SHA256 = {
    "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7": _CL100K,
    "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d": _O200K,
    "82e9d31979e92ab929cd544440f129d9ecd797b69e327f80f17e1c50d5551b55": _LLAMA_3,
    "b2b1b8dfb5cc5f024bafc373121c6aba3f66f9a5a0269e243470a1de16a33186": _QWEN,
}


def known_ranks(text: str) -> Known | None:
    """The file is known even if Git or an editor has changed its line ends."""
    as_published = text.replace("\r\n", "\n").strip() + "\n"
    return BY_SHA256.get(hashlib.sha256(as_published.encode()).hexdigest())
