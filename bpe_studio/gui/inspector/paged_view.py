"""Showing text of any length, and keeping it exact.

Qt lays a whole paragraph out again at each keystroke, and rewrites line ends and no-break spaces.
So the true text stays in a `Buffer`, and Qt is given only a `Page` of it: a few screens around what
is visible, which moves as the user scrolls. A short text is one page.
"""

from PySide6.QtCore import QPoint, Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QScrollBar

from bpe_studio.gui.inspector.buffer import Buffer
from bpe_studio.gui.inspector.page import Page, stand_ins

_SMALLEST_SCREEN = 1500
"""In characters."""
_SPARE_LINES = 40


class PagedView(QPlainTextEdit):
    view_moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.page = Page()
        self._buffer = Buffer()
        self._anchor = self._caret = 0
        self._loading = False
        self._long_bar = QScrollBar(self)
        self._long_bar.hide()
        self._long_bar.valueChanged.connect(self._follow_long_bar)
        self._settle_timer = QTimer(self, singleShot=True, interval=0)
        self._settle_timer.timeout.connect(self._settle)
        self.cursorPositionChanged.connect(self._take_selection)
        self.selectionChanged.connect(self._take_selection)
        self.verticalScrollBar().valueChanged.connect(self._settle_soon)

    @property
    def text(self) -> str:
        return self._buffer.text

    @property
    def caret(self) -> int:
        return self._caret

    @property
    def selection(self) -> tuple[int, int]:
        return min(self._anchor, self._caret), max(self._anchor, self._caret)

    def set_text(self, text: str) -> None:
        """Show another text, with a new history. It stays scrolled about as far as it was."""
        top = self.visible_range()[0]
        self._buffer = Buffer(text)
        self._anchor = self._caret = 0
        self._load(min(top, len(text)))

    def select(self, anchor: int, caret: int) -> None:
        self._anchor, self._caret = anchor, caret
        self._load(self.visible_range()[0])
        self.reveal(caret)

    def visible_range(self) -> tuple[int, int]:
        corner = self.viewport().rect().bottomRight()
        first, last = self.cursorForPosition(QPoint(0, 5)), self.cursorForPosition(corner)
        first.movePosition(QTextCursor.MoveOperation.StartOfLine)
        last.movePosition(QTextCursor.MoveOperation.EndOfLine)
        return self.page.offset(first.position()), self.page.offset(last.position())

    def reveal(self, offset: int) -> None:
        top, bottom = self.visible_range()
        if not top <= offset <= bottom:
            self._load(offset)
            bar = self.verticalScrollBar()
            if bar.value() < bar.maximum():
                bar.setValue(bar.value() - bar.pageStep() // 2)

    def scroll_to(self, top: int) -> None:
        if top != self.visible_range()[0]:
            self._load(top)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        area = self.viewport().geometry()
        width = self._long_bar.sizeHint().width()
        self._long_bar.setGeometry(area.right() + 1, area.top(), width, area.height())
        self._settle_soon()

    def _return_to_caret(self) -> None:
        """Before Qt handles a key, the page must hold the characters around the caret."""
        before, after = max(self._caret - 1, 0), min(self._caret + 1, len(self.text))
        if before < self.page.start or after > self.page.end:
            self._load(self._caret)

    def _take_selection(self) -> None:
        """Follow Qt's cursor. An end of the selection that lies beyond the page stays there."""
        if self._loading:
            return
        cursor, page = self.textCursor(), self.page
        anchor, caret = page.offset(cursor.anchor()), page.offset(cursor.position())
        if (anchor, caret) != (page.clamp(self._anchor), page.clamp(self._caret)):
            if anchor == caret or anchor != page.clamp(self._anchor):
                self._anchor = anchor
            self._caret = min(caret, len(self.text))

    def _screen(self) -> tuple[int, int]:
        """The most characters and lines that can be visible, about."""
        metrics, size = self.fontMetrics(), self.viewport().size()
        lines = size.height() // metrics.height() + 1
        characters = lines * size.width() // metrics.horizontalAdvance("t")
        return max(characters, _SMALLEST_SCREEN), lines + _SPARE_LINES

    def _page_around(self, top: int) -> Page:
        text, (characters, lines) = self.text, self._screen()
        if len(text) <= 3 * characters and text.count("\n") <= 3 * lines:
            return Page(0, stand_ins(text))
        before = text[max(top - characters, 0) : top].split("\n")
        after = text[top : top + 2 * characters].split("\n")
        start = top - len("\n".join(before[-lines:]))
        end = top + len("\n".join(after[: 2 * lines]))
        return Page(start, stand_ins(text[start:end]))

    def _load(self, top: int) -> None:
        """Give Qt the page for a view that starts at `top`."""
        self._loading = True
        page = self._page_around(top)
        if page.shown != self.page.shown:
            super().setPlainText(page.shown)
        self.page = page
        self._use_long_bar(len(page.shown) < len(self.text))
        cursor = self.textCursor()
        cursor.setPosition(page.position(self._anchor))
        cursor.setPosition(page.position(self._caret), QTextCursor.MoveMode.KeepAnchor)
        self.setTextCursor(cursor)
        block = self.document().findBlock(page.position(top))
        self.blockBoundingRect(block)  # Lays it out.
        line = block.layout().lineForTextPosition(page.position(top) - block.position())
        self.verticalScrollBar().setValue(block.firstLineNumber() + line.lineNumber())
        self._loading = False
        self._settle_soon()

    def _use_long_bar(self, used: bool) -> None:
        """Qt's scroll bar spans only the page, so a longer text gets one that spans it all."""
        if used == self._long_bar.isHidden():
            policy = Qt.ScrollBarPolicy
            self._long_bar.setVisible(used)
            self.setVerticalScrollBarPolicy(
                policy.ScrollBarAlwaysOff if used else policy.ScrollBarAsNeeded
            )
            self.setViewportMargins(0, 0, self._long_bar.sizeHint().width() if used else 0, 0)

    def _settle_soon(self) -> None:
        self._settle_timer.start()

    def _settle(self) -> None:
        """After scrolling or typing, move the page if the view has come near its edge."""
        page, (top, bottom) = self.page, self.visible_range()
        characters, lines = self._screen()
        near_start = page.start > 0 and _is_short(page.between(page.start, top))
        near_end = page.end < len(self.text) and _is_short(page.between(bottom, page.end))
        overgrown = len(page.shown) > 4 * characters or self.blockCount() > 4 * lines
        untrue = page.shown != stand_ins(self.text[page.start : page.end])
        if near_start or near_end or overgrown or untrue:
            self._load(min(top, len(self.text)))
            self._settle_timer.stop()
            top, bottom = self.visible_range()
        if not self._long_bar.isSliderDown():
            self._long_bar.blockSignals(True)
            self._long_bar.setRange(0, len(self.text) - (bottom - top))
            self._long_bar.setPageStep(bottom - top)
            self._long_bar.setSingleStep((bottom - top) // 4 + 1)
            self._long_bar.setValue(top)
            self._long_bar.blockSignals(False)
        self.view_moved.emit()

    def _follow_long_bar(self, top: int) -> None:
        self._load(len(self.text) if top == self._long_bar.maximum() else top)


def _is_short(text: str) -> bool:
    return len(text) < _SMALLEST_SCREEN // 2 and text.count("\n") < _SPARE_LINES // 2
