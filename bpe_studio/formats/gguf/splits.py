"""What llama.cpp's names in `tokenizer.ggml.pre` stand for. A GGUF file holds only the name."""

from functools import cache
from typing import NamedTuple

from bpe_studio.splitting.splits import EACH_DIGIT, SPLITS, Split, pattern_split

_GPT2, _LLAMA3, _QWEN2 = (SPLITS[name].pattern for name in ("gpt2", "llama3", "qwen2"))
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_DIGIT = EACH_DIGIT.pattern
# In llama.cpp a range never matches the spaces that lie in it, so the ranges here leave those out.
_IDEOGRAPHS = r"(?:(?!\s)[\u0800-\u9fa5\uac00-\ud7ff])+"
_BLOOM = r" ?[^(\s|.,!?\u2026\u3002\uff0c\u3001\u0964\u06d4\u060c)]+"
_DEEPSEEK_LETTERS = (
    r"A-Za-z\u00b5\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u01ba\u01bc-\u01bf\u01c4-\u0293\u0295-\u02af"
    r"\u0370-\u0373\u0376\u0377\u037b-\u037d\u037f\u0386\u0388-\u038a\u038c\u038e-\u03a1"
    r"\u03a3-\u03f5\u03f7-\u0481\u048a-\u052f\u0531-\u0556\u10a0-\u10c5\u13a0-\u13f5\u13f8-\u13fd"
    r"\u1c90-\u1cba\u1cbd-\u1cbf\u1d00-\u1d2b\u1d6b-\u1d77\u1d79-\u1d9a\u1e00-\u1f15\u1f18-\u1f1d"
    r"\u1f20-\u1f45\u1f48-\u1f4d\u1f50-\u1f57\u1f59\u1f5b\u1f5d\u1f5f-\u1f7d\u1f80-\u1fb4"
    r"\u1fb6-\u1fbc\u1fbe\u1fc2-\u1fc4\u1fc6-\u1fcc\u1fd0-\u1fd3\u1fd6-\u1fdb\u1fe0-\u1fec"
    r"\u1ff2-\u1ff4\u1ff6-\u1ffc\u2102\u2107\u210a-\u2113\u2115\u2119-\u211d\u2124\u2126\u2128"
    r"\u212a-\u212d\u212f-\u2134\u2139\u213c-\u213f\u2145-\u2149\u214e\u2183\u2184\u2c00-\u2c7b"
    r"\u2c7e-\u2ce4\u2ceb-\u2cee\u2cf2\u2cf3\ua640-\ua66d\ua680-\ua69b\ua722-\ua76f\ua771-\ua787"
    r"\ua78b-\ua78e\uab70-\uabbf\ufb00-\ufb06\ufb13-\ufb17\uff21-\uff3a\uff41-\uff5a"
    "\U00010400-\U0001044f\U000104b0-\U000104d3\U000104d8-\U000104fb\U00010c80-\U00010cb2"
    "\U00010cc0-\U00010cf2\U000118a0-\U000118df\U0001e900-\U0001e943"
)


def _by_case(suffix: str, digits: str) -> str:
    """llama.cpp's stand-in for GPT-4o's and Tekken's patterns, in which only ASCII has case."""
    upper, lower = r"(?:(?=\p{L})[^a-z])", r"(?:(?=\p{L})[^A-Z])"
    words = f"{_LEAD}{upper}*{lower}+{suffix}|{_LEAD}{upper}+{lower}*{suffix}"
    return rf"{words}|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"


_PATTERNS = {
    # An export takes the first name that fits.
    "qwen35": [SPLITS["qwen3.5"].pattern],
    "qwen2 deepseek-r1-qwen kormo f2llmv2 stablelm2 megrez hunyuan solar-open grok-2": [_QWEN2],
    "dbrx smaug-bpe chatglm-bpe": [_LLAMA3],
    "llama-bpe llama3 llama-v3 falcon3 falcon-h1 pixtral midm-2.0 lfm2 jina-v5-nano": [_LLAMA3],
    "glm4 glm5": [_LLAMA3],
    "gpt-2 phi-2 mpt olmo jais trillion gigachat mellum exaone4 a.x-4.0 granite-docling": [_GPT2],
    "roberta-bpe modern-bert jina-es jina-de jina-v1-en": [_GPT2],
    "starcoder refact command-r smollm codeshell exaone minerva-7b mellum2": [_DIGIT, _GPT2],
    "exaone-moe": [SPLITS["phrases"].pattern],
    "gpt-4o llama4 kanana2 talkie minimax-m2": [_by_case(f"{_CONTRACTION}?", r"\p{N}{1,3}")],
    "tekken": [_by_case("", r"\p{N}")],
    "deepseek-v3 hunyuan-dense joyai-llm hy_v4": [
        r"\p{N}{1,3}",
        "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
        r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+"""
        "|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*|\\s*[\r\n]+"
        r"|\s+(?!\S)|\s+",
    ],
    "deepseek-coder": [r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _IDEOGRAPHS, _DIGIT],
    "deepseek-llm": [
        r"[\r\n]",
        rf"\s?[{_DEEPSEEK_LETTERS}]+",
        r"\s?[!-/:-~\uff01-\uff0f\uff1a-\uff5e\u2018-\u201f\u3001\u3002]+",
        r"\s+(?![\s\S])",
        _IDEOGRAPHS,
        r"\p{N}+",
    ],
    "falcon": [r"[\p{P}$+<=>^~|`]+", _GPT2, "[0-9]{3}"],
    "bloom poro-chat gpt3-finnish": [_BLOOM],
    "viking": [_BLOOM, _DIGIT],
    "default": [r"[\p{P}$+<=>^~|]+", _GPT2, r"\p{N}+", "[0-9]{3}"],
}
_IGNORING_MERGES = ("llama-bpe", "tekken", "glm4")
_ADDING_BOS = ("llama-bpe", "tekken")


class Splitter(NamedTuple):
    steps: tuple[Split, ...]
    ignore_merges: bool = False
    adds_bos: bool = False
    """Whether llama.cpp does so when the file does not say."""


@cache
def splitters() -> dict[str, Splitter]:
    by_name: dict[str, Splitter] = {}
    for group, patterns in _PATTERNS.items():
        steps = tuple(EACH_DIGIT if each == _DIGIT else pattern_split(each) for each in patterns)
        names = group.split()
        splitter = Splitter(steps, names[0] in _IGNORING_MERGES, names[0] in _ADDING_BOS)
        by_name |= dict.fromkeys(names, splitter)
    return by_name
