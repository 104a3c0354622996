"""Where the visible tokens are on the screen.

Boxes are measured on text that Qt has shaped whole, so Arabic and Indic letters still join.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, cast

import regex
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QTextBlock, QTextLine

from bpe_studio.gui.inspector.paged_edit import PagedEdit
from bpe_studio.gui.inspector.spans import Spans

_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}\u202b\u202e\u2067]")
_MAY_JOIN = regex.compile(r"(?:[^\p{GCB=Other}\p{GCB=Control}]++.?)+")
"""Matches where several code points may be drawn as one character, which is slow to ask Qt."""
_MARKER_WIDTH = 4


class Box(NamedTuple):
    rect: QRectF
    number: int
    """The token's place in the whole text."""
    id: int
    offset: int


@dataclass
class Layout:
    boxes: list[Box] = field(default_factory=list)
    shared: list[tuple[QRectF, int]] = field(default_factory=list)
    """Each character that several tokens make up, and how many."""
    dropped: list[QRectF] = field(default_factory=list)
    newlines: list[QRectF] = field(default_factory=list)


@dataclass
class Measures:
    """What has been measured on a line, which holds for any tokens until the view changes."""

    xs: dict[int, float] = field(default_factory=dict)
    rects: dict[tuple[int, int], list[QRectF]] = field(default_factory=dict)
    edges: dict[int, tuple[int, int]] | None = None


class VisibleLine:
    """One line on the screen. Its `end` is past its newline, if it has one.

    Never keep one: it points into Qt's layout, which the next edit frees.
    """

    def __init__(
        self,
        edit: PagedEdit,
        block: QTextBlock,
        line: QTextLine,
        at: QPointF,
        known: dict[int, Measures],
    ) -> None:
        self._page, self._layout, self._line = edit.page, block.layout(), line
        self._base, self._left = block.position(), at.x()
        self._top, self._height = at.y() + line.y() + 1, line.height() - 2
        self._newline_width = self._height / 2
        position = self._base + line.textStart()
        self.start = self._page.offset(position)
        self.text_end = self._page.offset(position + line.textLength())
        self.end = self.text_end + self._page.between(self.text_end, self.text_end + 1).count("\n")
        if line.lineNumber() < self._layout.lineCount() - 1:
            self.end = self.text_end
        text = self._page.between(self.start, self.text_end)
        measures = known.setdefault(self.start, Measures())
        if measures.edges is None:
            measures.edges = self._character_edges(text)
        self._xs, self._rects, self._edges = measures.xs, measures.rects, measures.edges
        self._backwards = block.textDirection().name == "RightToLeft"
        self._mixed = self._backwards or bool(_RIGHT_TO_LEFT.search(text))

    def x(self, offset: int) -> float:
        if offset not in self._xs:
            x, _ = cast(tuple[float, int], self._line.cursorToX(self._position(offset)))
            self._xs[offset] = self._left + x + self._newline_width * (offset > self.text_end)
        return self._xs[offset]

    def rect(self, left: float, right: float) -> QRectF:
        return QRectF(left, self._top, right - left, self._height)

    def rects(self, start: int, end: int) -> list[QRectF]:
        """One, unless the range changes direction."""
        if (start, end) not in self._rects:
            self._rects[start, end] = self._measure(start, end)
        return self._rects[start, end]

    def _measure(self, start: int, end: int) -> list[QRectF]:
        if not self._mixed:
            return [self.rect(self.x(start), self.x(end))]
        position = self._position(start)
        length = self._position(min(end, self.text_end)) - position
        runs = self._line.glyphRuns(position, length) if length else []
        rects: list[QRectF] = []
        for bounds in sorted((run.boundingRect() for run in runs), key=QRectF.left):
            rect = self.rect(self._left + bounds.left(), self._left + bounds.right())
            if rects and rect.left() <= rects[-1].right() + 1:
                rect = rect.united(rects.pop())
            rects.append(rect)
        if end > self.text_end:
            text, width = self._line.naturalTextRect(), self._newline_width
            left = self._left + (text.left() - width if self._backwards else text.right())
            rects.append(self.rect(left, left + width))
        return rects

    def is_right_to_left(self, offset: int) -> bool:
        return self._mixed and bool(_RIGHT_TO_LEFT.match(self._page.between(offset, offset + 1)))

    def edges(self, offset: int) -> tuple[int, int]:
        """The nearest edges of a drawn character, backwards and forwards."""
        offset = self.start if offset < self.start else self.end if offset > self.end else offset
        return self._edges.get(offset) or (offset, offset)

    def _character_edges(self, text: str) -> dict[int, tuple[int, int]]:
        """For each offset inside a drawn character, where that starts and ends."""
        edges: dict[int, tuple[int, int]] = {}
        for match in _MAY_JOIN.finditer(text):
            first, last = max(match.start() - 1, 0), min(match.end() + 1, len(text))
            between = range(self.start + first + 1, self.start + last)
            stops = [at for at in between if self._layout.isValidCursorPosition(self._position(at))]
            for start, end in pairwise([self.start + first, *stops, self.start + last]):
                edges |= dict.fromkeys(range(start + 1, end), (start, end))
        return edges

    def _position(self, offset: int) -> int:
        return self._page.position(min(offset, self.text_end)) - self._base


def visible_lines(edit: PagedEdit, known: dict[int, Measures]) -> Iterator[VisibleLine]:
    block, height = edit.firstVisibleBlock(), edit.viewport().height()
    at = edit.blockBoundingGeometry(block).topLeft() + edit.contentOffset()
    while block.isValid() and at.y() < height:
        block_height, layout = edit.blockBoundingRect(block).height(), block.layout()
        for line in map(layout.lineAt, range(layout.lineCount())):
            if -line.height() < at.y() + line.y() < height:
                yield VisibleLine(edit, block, line, at, known)
        at, block = at + QPointF(0, block_height), block.next()


def lay_out(lines: Iterator[VisibleLine], spans: Spans) -> Layout:
    layout = Layout()
    for line in lines:
        _lay_out_line(line, spans.overlapping(line.start, line.end), layout)
        if line.end > line.text_end:
            layout.newlines += line.rects(line.text_end, line.end)
    return layout


def _lay_out_line(line: VisibleLine, spans: Spans, layout: Layout) -> None:
    """Give each token its boxes. Tokens that share a drawn character divide its box evenly."""
    tokens = []
    shared: set[int] = set()
    covered = line.start
    columns = spans.ids.tolist(), spans.starts.tolist(), spans.ends.tolist()
    for number, (token_id, start, end) in enumerate(zip(*columns, strict=True), spans.first):
        if start == end and line.start < start <= line.text_end:  # A marker on its own.
            rect = line.rect(line.x(start), line.x(start) + _MARKER_WIDTH)
            layout.boxes.append(Box(rect, number, token_id, start - 1))
        start, end = line.edges(start)[0], line.edges(end)[1]
        if start < end:
            tokens.append((number, token_id, start, end))
            if start < covered:
                shared.add(start)
            elif start > covered:
                layout.dropped += line.rects(covered, start)
            covered = end
    if covered < line.text_end:
        layout.dropped += line.rects(covered, line.text_end)

    # Only a token's first and last character can be shared. The rest is a box of its own.
    sharers = defaultdict(list)
    for number, token_id, start, end in tokens:
        if start in shared:
            sharers[start].append((number, token_id))
            start = line.edges(start + 1)[1]
        if shared and start < end and (last := line.edges(end - 1)[0]) in shared:
            sharers[last].append((number, token_id))
            end = last
        if start < end:
            layout.boxes += [Box(rect, number, token_id, start) for rect in line.rects(start, end)]
    for start, parts in sharers.items():
        for whole in line.rects(start, line.edges(start + 1)[1])[:1]:
            layout.shared.append((whole, len(parts)))
            width = whole.width() / len(parts)
            for place, part in enumerate(parts[::-1] if line.is_right_to_left(start) else parts):
                left = whole.left() + place * width
                layout.boxes.append(Box(line.rect(left, left + width), *part, start))
