"""The stretch of a text that Qt is given, and positions between the two."""

import re
from bisect import bisect_left
from itertools import takewhile
from operator import eq

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_STAND_INS = {
    **{code: 0x2400 + code for code in range(0x20) if chr(code) not in "\t\n"},
    0x7F: ord("␡"),
    **dict.fromkeys((0x85, 0x2028, 0x2029), ord("␤")),
    **dict.fromkeys((*range(0xD800, 0xE000), 0xFDD0, 0xFDD1, 0xFEFF, 0xFFFC, 0xFFFE), 0xFFFD),
}
"""One visible character for each that Qt would hide, drop or take as a paragraph break."""


def stand_ins(text: str) -> str:
    return text.translate(_STAND_INS)


class Page:
    """An offset counts code points in the whole text; a position, UTF-16 units in the page."""

    def __init__(self, start: int = 0, shown: str = "") -> None:
        self.start, self.end, self.shown = start, start + len(shown), shown
        self._astral = [match.start() for match in _ASTRAL.finditer(shown)]
        self._astral_positions = [place + index for index, place in enumerate(self._astral)]

    def clamp(self, offset: int) -> int:
        return min(max(offset, self.start), self.end)

    def position(self, offset: int) -> int:
        place = self.clamp(offset) - self.start
        return place + bisect_left(self._astral, place)

    def offset(self, position: int) -> int:
        return self.clamp(self.start + position - bisect_left(self._astral_positions, position))

    def between(self, start: int, end: int) -> str:
        return self.shown[start - self.start : end - self.start]


def narrowed(start: int, removed: str, inserted: str) -> tuple[int, int, str]:
    """Qt may report a wider change than it made. What is still there keeps its true text."""
    same_before = _shared_start(removed, inserted)
    removed, inserted = removed[same_before:], inserted[same_before:]
    same_after = _shared_start(removed[::-1], inserted[::-1])
    start += same_before
    return start, start + len(removed) - same_after, inserted[: len(inserted) - same_after]


def _shared_start(one: str, other: str) -> int:
    return len(list(takewhile(bool, map(eq, one, other))))
