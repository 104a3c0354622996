"""Carrying a pattern from one engine of regular expressions to another.

We run the `regex` package, Hugging Face runs Oniguruma, and tiktoken runs fancy-regex. They read
the same text differently in places: `\\p{N}{1,3}+` is possessive in two and a repeat in the third.
So a pattern is parsed, and only constructs known to mean the same are written out again.
"""

import sys
from enum import Enum
from functools import lru_cache
from typing import NamedTuple, NoReturn

import regex

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import quoted
from bpe_studio.splitting.splits import SPLITS, Split, pattern_split


class Engine(Enum):
    OURS = "BPE Studio"
    HUGGING_FACE = "Hugging Face"
    TIKTOKEN = "tiktoken"


# Spellings, as the three engines share them, that cut every text as a named split does.
# cl100k_base's with `\s++$` is not among them: unlike llama3, it keeps a last "\n " in one piece.
_GPT2_WORDS = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+"
_OTHER_SPELLINGS = {
    _GPT2_WORDS + r"|\s+(?!\S)|\s+": "gpt2",
    _GPT2_WORDS.replace("+", "++") + r"|\s++(?![\s\S])|\s+(?!\S)|\s": "gpt2",
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*"
    r"|\s*[\r\n]|\s+(?!\S)|\s+": "llama3",
}

_PROPERTIES = frozenset(
    """L Lu Ll Lt Lm Lo M Mn Mc Me N Nd Nl No P Pc Pd Ps Pe Pi Pf Po S Sm Sc Sk So Z Zs Zl Zp
    Cc Cf Co Letter Mark Number Punctuation Separator Alphabetic Lowercase Uppercase White_Space
    Arabic Armenian Bengali Bopomofo Cyrillic Devanagari Ethiopic Georgian Greek Gujarati Gurmukhi
    Han Hangul Hebrew Hiragana Kannada Katakana Khmer Lao Latin Malayalam Mongolian Myanmar Oriya
    Sinhala Tamil Telugu Thai Tibetan""".split()  # noqa: SIM905
)
_WORD = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}"
_JOINERS = r"\u200c\u200d"
_LATIN_NUMBERS = "²³¹¼½¾"
_ANCHORS = {
    (Engine.HUGGING_FACE, "^"): r"(?:(?<![\s\S])|(?<=\n)(?=[\s\S]))",
    (Engine.HUGGING_FACE, "$"): r"(?![^\n])",
    (Engine.HUGGING_FACE, r"\z"): r"(?![\s\S])",
    (Engine.TIKTOKEN, "$"): r"(?![\s\S])",
    (Engine.TIKTOKEN, r"\z"): r"(?![\s\S])",
}

_QUANTIFIER = regex.compile(r"([*+?]|\{([0-9]{1,3})(,[0-9]{0,3})?\})([+?]?)")
_GROUP = regex.compile(r"\((?:\?(?:[:>=!]|<[=!]|i:)|(?![?*]))")
_ESCAPE = regex.compile(
    r"\\(?:[pP]\{(?<property>\w+)\}|x\{(?<code>[0-9a-fA-F]{1,6})\}|U(?<code>[0-9a-fA-F]{8})"
    r"|x[0-7][0-9a-fA-F]|u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|[sSdDwWrntfv]|[ -/:;=?@\[-`{-~])"
)
_INNER_CLASS = regex.compile(r"\[[^:^\[\]\\&|~-]+\](?![&|~])")
_VARIABLE = regex.compile(r"[*+|,]|(?<!\()\?")
_FIXED_CHARACTERS = regex.compile(r"(?:\[(?:\\.|[^\]])++\]|\\[pP]\{\w+\}|\\.|[^|()*+?{])++\)")
# Letters whose case folds alike everywhere: not i (Turkish), nor pairs with a ligature (ß, ﬆ, ﬂ).
_PLAIN_CASELESS = regex.compile(r"(?:(?!s\]?\[?[st]|f\]?\[?[fl])[a-hj-z'|]|\[[a-hj-z]+\])+\)")


class _Part(NamedTuple):
    text: str
    can_be_empty: bool = False
    looks_around: bool = False
    """Whether it might match a character alone, and yet nothing where more text follows."""


class _Translation:
    def __init__(self, pattern: str, source: Engine, target: Engine) -> None:
        self._pattern, self._source, self._target = pattern, source, target
        self._at = 0
        try:
            self.alternatives = self._alternatives()
        except RecursionError:
            raise BpeError("the pattern is nested too deeply") from None
        if self._at < len(pattern):
            self._refuse()
        if any(part.can_be_empty for part in self.alternatives):
            raise BpeError(f"the pattern {quoted(pattern)} can match empty text")
        self.text = "|".join(part.text for part in self.alternatives)

    def _refuse(self) -> NoReturn:
        other = self._target if self._source is Engine.OURS else self._source
        raise BpeError(
            f"the pattern's part from {self._pattern[self._at : self._at + 12]!r} "
            f"is not known to mean the same in {other.value} and {Engine.OURS.value}"
        )

    def _involves(self, engine: Engine) -> bool:
        return engine in (self._source, self._target)

    def _ahead(self, *texts: str) -> bool:
        return self._pattern.startswith(texts, self._at)

    def _take(self, syntax: "regex.Pattern[str]") -> "regex.Match[str]":
        found = syntax.match(self._pattern, self._at) or self._refuse()
        self._at = found.end()
        return found

    def _take_character(self) -> str:
        self._at += 1
        return self._pattern[self._at - 1]

    def _alternatives(self) -> list[_Part]:
        start, alternatives = self._at, []
        while True:
            parts = []
            while self._at < len(self._pattern) and not self._ahead("|", ")"):
                parts.append(self._quantified(self._atom()))
            alternatives.append(
                _Part(
                    "".join(part.text for part in parts),
                    all(part.can_be_empty for part in parts),
                    any(part.looks_around for part in parts),
                )
            )
            if not self._ahead("|"):
                break
            self._at += 1
        # tiktoken's engine factors out a start that all alternatives share. If that start can
        # match in several ways, a later alternative may then win.
        variable = _VARIABLE.search(alternatives[0].text)
        shared = variable and all(
            part.text.startswith(variable.string[: variable.end()]) for part in alternatives
        )
        if shared and alternatives[1:] and self._involves(Engine.TIKTOKEN):
            self._at = start
            self._refuse()
        return alternatives

    def _atom(self) -> _Part:
        for (engine, anchor), spelled_out in _ANCHORS.items():
            if engine is self._source and self._ahead(anchor):
                self._at += len(anchor)
                return _Part(spelled_out, can_be_empty=True, looks_around=True)
        if self._ahead("("):
            return self._group()
        if self._ahead("["):
            return _Part(self._class())
        if self._ahead("\\"):
            return _Part(self._escape(in_class=False))
        if self._ahead(*"^$*+?{}]"):
            self._refuse()
        return _Part(self._take_character())

    def _group(self) -> _Part:
        start = self._at
        opening = self._take(_GROUP)[0]
        content = {"(?i:": _PLAIN_CASELESS, "(?<=": _FIXED_CHARACTERS, "(?<!": _FIXED_CHARACTERS}
        plain = opening not in content or content[opening].match(self._pattern, self._at)
        inner = self._alternatives()
        if not plain or not self._ahead(")"):
            self._at = start
            self._refuse()
        self._at += 1
        is_lookaround = opening[-1] in "=!"
        return _Part(
            f"{opening}{'|'.join(part.text for part in inner)})",
            is_lookaround or any(part.can_be_empty for part in inner),
            is_lookaround or opening == "(?>" or any(part.looks_around for part in inner),
        )

    def _class(self) -> str:
        text = self._take_character() + (self._take_character() if self._ahead("^") else "")
        if self._ahead("]"):
            self._refuse()
        after_set = after_range = False
        while not self._ahead("]"):
            if self._source is not Engine.OURS and not after_range and self._nests_a_class():
                text, after_set = text + self._class()[1:-1], True
                continue
            if self._at == len(self._pattern) or self._ahead("[", "&&", "--", "~~", "||", r"\W"):
                self._refuse()
            is_set = self._ahead(*(f"\\{letter}" for letter in "pPsSdDw"))
            is_range = self._ahead("-") and not self._ahead("-]") and text not in ("[", "[^")
            if (is_range and after_set) or (is_set and after_range):
                self._refuse()
            text += self._escape(in_class=True) if self._ahead("\\") else self._take_character()
            # The end of a range can no more start another than a set can.
            after_set, after_range = is_set or after_range, is_range
        return text + self._take_character()

    def _nests_a_class(self) -> bool:
        """The other engines read `[a[bc]]` as `[abc]`."""
        return bool(_INNER_CLASS.match(self._pattern, self._at))

    def _escape(self, *, in_class: bool) -> str:
        start = self._at
        escape = self._take(_ESCAPE)
        code = int(escape["code"] or "0", 16)
        unknown = escape["property"] and escape["property"] not in _PROPERTIES
        foreign = escape[0][1] == "U" and self._source is Engine.HUGGING_FACE
        if unknown or foreign or code > sys.maxunicode or 0xD800 <= code < 0xE000:
            self._at = start
            self._refuse()
        if escape["code"]:
            return chr(code) if code > 0xFFFF else f"\\u{code:04x}"
        if escape[0] not in (r"\w", r"\W") or not self._involves(Engine.HUGGING_FACE):
            return escape[0]
        if self._source is not Engine.HUGGING_FACE:
            members = _WORD + _JOINERS
        else:
            members = _WORD if in_class else _WORD + _LATIN_NUMBERS
        return members if in_class else f"[{'^' if escape[0].isupper() else ''}{members}]"

    def _quantified(self, atom: _Part) -> _Part:
        if not self._ahead(*"*+?{"):
            return atom
        if atom.can_be_empty:
            self._refuse()
        start = self._at
        repeat, least, most, mode = self._take(_QUANTIFIER).groups()
        text = atom.text + repeat + mode
        if least and mode and self._involves(Engine.HUGGING_FACE):
            if mode == "+":
                inner = atom.text + repeat
                text = f"(?:{inner})+" if self._target is Engine.OURS else f"(?>{inner})"
            elif not most:
                self._at = start
                self._refuse()
        return _Part(
            text,
            repeat in ("*", "?") or (least is not None and int(least) == 0),
            atom.looks_around or (mode == "+" and atom.text.startswith("(")),
        )


def imported_split(pattern: str, source: Engine) -> Split:
    """The split that cuts text as `source` does with this pattern, gaps aside."""
    text = _Translation(pattern, source, Engine.OURS).text
    return SPLITS[_OTHER_SPELLINGS[text]] if text in _OTHER_SPELLINGS else pattern_split(text)


def exported_pattern(split: Split, target: Engine) -> str:
    return _Translation(split.pattern, Engine.OURS, target).text


@lru_cache(maxsize=16)
def leaves_no_gaps(split: Split) -> bool:
    """Whether the pattern is known to match at every place in every text."""
    if split.name:
        return True
    parts = _Translation(split.pattern, Engine.OURS, Engine.OURS).alternatives
    alone = regex.compile("|".join(part.text for part in parts if not part.looks_around))
    return all(map(alone.fullmatch, map(chr, range(sys.maxunicode + 1))))


def escaped(text: str) -> str:
    return "".join(f"\\{each}" if each in "\\.^$*+?()[]{}|" else each for each in text)


def unmatched_run(pattern: str) -> str:
    """A pattern for the text between two matches."""
    return rf"(?:(?!{pattern})[\s\S])+"
