"""Writes resources/unicode-classes.json. Run it with regex==2024.11.6 and tokenizers 0.23.

That `regex` has Unicode 16. The two classes that must be as in Hugging Face are asked of
tokenizers itself, whose tables for them are older. A class is stored as the lengths of the runs
of code points that are outside it and inside it, in turn.
"""

import itertools
import json
import sys
from collections.abc import Callable
from pathlib import Path

import regex
from tokenizers import normalizers, pre_tokenizers

PROPERTIES = """
    L Lu Ll Lt Lm Lo M Mn Mc Me N Nd Nl No P Pc Pd Ps Pe Pi Pf Po S Sm Sc Sk So Z Zs Zl Zp
    C Cc Cf Cn Co Letter Mark Number Punctuation Separator Symbol
    Alphabetic Cased Lowercase Uppercase White_Space
    Arabic Armenian Bengali Bopomofo Cyrillic Devanagari Ethiopic Georgian Greek Gujarati Gurmukhi
    Han Hangul Hebrew Hiragana Kannada Katakana Khmer Lao Latin Malayalam Mongolian Myanmar Oriya
    Sinhala Tamil Telugu Thai Tibetan
"""
LETTER_SINCE_16, LETTER_SINCE_17 = "\u1c89", "\ua7ce"
FIRST_MARK, LAST_MARK = "\u0334", "\u0345"
"""They have the lowest and the highest combining class."""


def is_punctuation(character: str) -> bool:
    pieces = pre_tokenizers.Punctuation().pre_tokenize_str("a" + character)
    return len(pieces) == 2


def is_normalized(character: str) -> bool:
    """Whether the character decomposes, or is a mark that is sorted among others."""
    texts = (LAST_MARK + character, character + FIRST_MARK)
    return any(normalizers.NFKD().normalize_str(text) != text for text in texts)


def run_lengths(test: Callable[[str], object], *, surrogates: bool = True) -> list[int]:
    def is_member(point: int) -> bool:
        return (surrogates or not 0xD800 <= point < 0xE000) and bool(test(chr(point)))

    runs = itertools.groupby(range(sys.maxunicode + 1), is_member)
    lengths = [0] * is_member(0) + [len(list(run)) for _, run in runs]
    return lengths[: len(lengths) // 2 * 2]


def main() -> None:
    if not regex.match(r"\p{L}\P{L}", LETTER_SINCE_16 + LETTER_SINCE_17):
        sys.exit("This regex does not follow Unicode 16: install regex==2024.11.6.")
    tests = [r"\s", r"\d", r"\w", *(rf"\p{{{name}}}" for name in PROPERTIES.split())]
    classes = {test: run_lengths(regex.compile(test).match) for test in tests}
    classes["punctuation"] = run_lengths(is_punctuation, surrogates=False)
    classes["normalized"] = run_lengths(is_normalized, surrogates=False)
    text = json.dumps(classes, separators=(",", ":")).replace("],", "],\n")
    path = Path(__file__).parent.parent / "resources" / "unicode-classes.json"
    path.write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    main()
