"""Parsing a pattern, which `regex` has already accepted, to a tree.

Whatever is not known here to mean what it does in `regex` is refused with `CannotCompile`, and
the pattern then runs on `regex`.
"""

from functools import cache, lru_cache
from typing import NamedTuple, NoReturn

import numpy as np
import regex

from bpe_studio.splitting import unicode
from bpe_studio.splitting.unicode import EVERYTHING, CharacterSet, complement, stored_classes


class CannotCompile(Exception):
    """The message is the reason, worded to follow "because"."""


class Character(NamedTuple):
    test: int
    """Which of the pattern's sets the character must be in."""


class Series(NamedTuple):
    parts: tuple["Tree", ...]


class Choice(NamedTuple):
    branches: tuple["Tree", ...]


class Repeat(NamedTuple):
    body: "Tree"
    least: int
    most: int | None
    lazy: bool


class Atomic(NamedTuple):
    body: "Tree"


class LookAround(NamedTuple):
    body: "Tree"
    behind: bool
    negated: bool


Tree = Character | Series | Choice | Repeat | Atomic | LookAround

_LONGEST_PATTERN = 20_000
_DEEPEST_NESTING = 40
_MOST_TESTS = 250
_MOST_OTHER_PROPERTIES = 8
"""A property that is not stored is asked of `regex` for every code point, which takes 20 ms."""

_FLAGS = regex.compile(r"\(\?([imsu]+)\)")
_GROUP = regex.compile(r"\((?:\?(?:(?<flags>[imsu]*):|(?<kind>>|<?[=!])|P?<\w+>)|(?![?*]))")
_QUANTIFIER = regex.compile(r"(?:([*+?])|\{(?=,?[0-9])([0-9]{0,9})(,[0-9]{0,9})?\})([+?]?)")
_ANCHOR = regex.compile(r"[$^]|\\[AZzbB]")
_PROPERTY = regex.compile(
    r"\\[sSdDwW]|\\[pP](?:\{\^?[A-Za-z][-0-9A-Za-z_ ]*(?:=[0-9A-Za-z_]+)?\}|[CLMNPSZ])"
)
_LITERAL = regex.compile(
    r"\\(?:x(?<code>[0-9a-fA-F]{2})|u(?<code>[0-9a-fA-F]{4})|U(?<code>[0-9a-fA-F]{8})"
    r"|(?<control>[afnrtv])|[^0-9A-Za-z])|[^\\]"
)
_CONTROLS = dict(zip("afnrtv", "\a\f\n\r\t\v", strict=True))
_REPEATS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_ANCHORS = {
    "^": r"(?<![\s\S])",
    "$": r"(?=\n?(?![\s\S]))",
    r"\A": r"(?<![\s\S])",
    r"\Z": r"(?![\s\S])",
    r"\z": r"(?![\s\S])",
    r"\b": r"(?<=\w)(?!\w)|(?<!\w)(?=\w)",
    r"\B": r"(?<=\w)(?=\w)|(?<!\w)(?!\w)",
}
_LINE_ANCHORS = _ANCHORS | {"^": r"(?<![^\n])", "$": r"(?![^\n])"}


def parse(pattern: str) -> tuple[Tree, list[CharacterSet]]:
    """The tree, and the sets of characters that it tests."""
    if len(pattern) > _LONGEST_PATTERN:
        raise CannotCompile(f"it has over {_LONGEST_PATTERN:,} characters")
    parser = _Parser()
    return parser.whole(pattern), parser.sets


class _Parser:
    def __init__(self) -> None:
        self.sets: list[CharacterSet] = []
        self._tests: dict[tuple[str, str], Character] = {}
        self._other_properties: set[str] = set()
        self._text, self._at, self._depth = "", 0, 0

    def whole(self, pattern: str) -> Tree:
        outer = self._text, self._at
        self._text, self._at = pattern, 0
        flags = self._take(_FLAGS)
        tree = self._choice(flags[1] if flags else "")
        self._text, self._at = outer
        return tree

    def _refuse(self) -> NoReturn:
        part = self._text[self._at : self._at + 12]
        raise CannotCompile(f"its part from {part!r} uses syntax that is not compiled")

    def _take(self, syntax: "regex.Pattern[str]") -> "regex.Match[str] | None":
        if found := syntax.match(self._text, self._at):
            self._at = found.end()
        return found

    def _ahead(self, *texts: str) -> bool:
        return self._text.startswith(texts, self._at)

    def _skip(self, text: str) -> bool:
        found = self._ahead(text)
        self._at += len(text) * found
        return found

    def _choice(self, flags: str) -> Tree:
        """Reads up to the end of the group or of the pattern."""
        self._depth += 1
        if self._depth > _DEEPEST_NESTING:
            raise CannotCompile("its groups are nested too deeply")
        branches: list[list[Tree]] = [[]]
        while self._at < len(self._text) and not self._skip(")"):
            if self._skip("|"):
                branches.append([])
            else:
                branches[-1].append(self._repeated(self._atom(flags)))
        self._depth -= 1
        return Choice(tuple(Series(tuple(parts)) for parts in branches))

    def _repeated(self, body: Tree) -> Tree:
        if not (quantifier := self._take(_QUANTIFIER)):
            return body
        sign, first, second, mode = quantifier.groups()
        if sign:
            least, most = _REPEATS[sign]
        else:
            least = int(first or 0)
            most = least if not second else None if second == "," else int(second[1:])
        repeat = Repeat(body, least, most, lazy=mode == "?")
        return Atomic(repeat) if mode == "+" else repeat

    def _atom(self, flags: str) -> Tree:
        if anchor := self._take(_ANCHOR):
            return self.whole((_LINE_ANCHORS if "m" in flags else _ANCHORS)[anchor[0]])
        if group := self._take(_GROUP):
            body, kind = self._choice(flags + (group["flags"] or "")), group["kind"]
            if kind == ">":
                return Atomic(body)
            return LookAround(body, "<" in kind, "!" in kind) if kind else body
        if self._ahead(*"({*+?"):
            self._refuse()
        return self._character(flags)

    def _character(self, flags: str) -> Character:
        start, negated = self._at, False
        if self._skip("["):
            negated = self._skip("^")
            parts = self._class_members()
        elif self._skip("."):
            parts = [EVERYTHING if "s" in flags else complement(_run(ord("\n"), ord("\n")))]
        else:
            member = self._member()
            parts = [_run(member, member) if isinstance(member, int) else member]
        spelling = self._text[start : self._at]
        if (spelling, flags) not in self._tests:
            if len(self.sets) == _MOST_TESTS:
                raise CannotCompile(f"it has over {_MOST_TESTS} different characters and classes")
            characters = complement(unicode.union(parts)) if negated else unicode.union(parts)
            self._tests[spelling, flags] = Character(len(self.sets))
            is_caseless = "i" in flags and spelling != "."
            self.sets.append(_ignoring_case(characters, spelling) if is_caseless else characters)
        return self._tests[spelling, flags]

    def _class_members(self) -> list[CharacterSet]:
        parts: list[CharacterSet] = []
        properties: dict[int, CharacterSet] = {}  # By identity, so that repeats cost nothing.
        while not (parts or properties) or not self._skip("]"):
            first = last = self._class_member()
            if not isinstance(first, int):
                properties[id(first)] = first
                continue
            if not self._ahead("-]") and self._skip("-"):
                last = self._class_member()
            if not isinstance(last, int):
                self._refuse()
            parts.append(_run(first, last))
        return [*parts, *properties.values()]

    def _class_member(self) -> int | CharacterSet:
        return self._refuse() if self._ahead("[:") else self._member()

    def _member(self) -> int | CharacterSet:
        """One character's code point, or the set that an escape names."""
        if named := self._take(_PROPERTY):
            escape, name = named[0][1], named[0][2:].strip("{}")
            spelling = f"\\{escape.lower()}" + (f"{{{name}}}" if name else "")
            if spelling not in stored_classes():
                self._other_properties.add(spelling)
            if len(self._other_properties) > _MOST_OTHER_PROPERTIES:
                raise CannotCompile("it uses too many rare Unicode properties")
            return _property(spelling, negated=escape.isupper())
        literal = self._take(_LITERAL) or self._refuse()
        if literal["code"]:
            return int(literal["code"], 16)
        return ord(_CONTROLS[literal["control"]] if literal["control"] else literal[0][-1])


def _run(first: int, last: int) -> CharacterSet:
    return np.array([first, last + 1], np.int64)


@lru_cache(maxsize=256)
def _property(spelling: str, *, negated: bool) -> CharacterSet:
    if negated:
        return complement(_property(spelling, negated=False))
    if spelling in stored_classes():
        return stored_classes()[spelling]
    runs = regex.finditer(spelling + "+", unicode.as_text(unicode.members(EVERYTHING)))
    return unicode.from_runs([bound for run in runs for bound in run.span()])


def _ignoring_case(characters: CharacterSet, spelling: str) -> CharacterSet:
    """Ignoring case can change the answer only for a cased character, so `regex` is asked those."""
    cased = stored_classes()[r"\p{Cased}"]
    matched = unicode.set_of("".join(regex.findall(f"(?i:{spelling})", _cased_text())))
    uncased = complement(unicode.union([complement(characters), cased]))
    return unicode.union([uncased, matched])


@cache
def _cased_text() -> str:
    return unicode.as_text(unicode.members(stored_classes()[r"\p{Cased}"]))
