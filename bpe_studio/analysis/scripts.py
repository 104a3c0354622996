"""The writing system that each token belongs to."""

from functools import cache

import regex

SPECIAL = "Special"
_SCRIPTS = """
    Latin Cyrillic Greek Han Hiragana Katakana Hangul Bopomofo Arabic Hebrew Syriac Thaana Nko
    Devanagari Bengali Gurmukhi Gujarati Oriya Tamil Telugu Kannada Malayalam Sinhala Ol_Chiki
    Meetei_Mayek Thai Lao Khmer Myanmar Tibetan Mongolian Javanese Balinese Yi Armenian Georgian
    Ethiopic Tifinagh Adlam Vai Coptic Cherokee Canadian_Aboriginal
"""
_LETTER = regex.compile(r"(?V1)[[\p{L}\p{M}]--[\p{Script=Common}\p{Script=Inherited}]]")
_WITHOUT_LETTERS = {
    "Digits": regex.compile(r"\p{N}"),
    "Emoji": regex.compile(r"\p{Emoji_Presentation}"),
}


def script_of(text: str, *, partial: bool) -> str:
    """The script of the first letter or, for a token without one, what it holds instead."""
    if partial:
        return "Partial UTF-8"
    if letter := _LETTER.search(text, concurrent=False):
        return _script_of_letter(letter[0])
    if not text.strip():
        return "Whitespace"
    found = (
        name for name, pattern in _WITHOUT_LETTERS.items() if pattern.search(text, concurrent=False)
    )
    return next(found, "Symbols")


@cache
def _script_of_letter(letter: str) -> str:
    found = (name for name in _SCRIPTS.split() if regex.match(rf"\p{{Script={name}}}", letter))
    return next(found, "Other scripts").replace("_", " ")
