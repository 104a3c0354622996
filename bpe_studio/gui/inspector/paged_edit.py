"""An editor for text of any length that keeps it exact.

Qt lays a whole paragraph out again at each keystroke, and rewrites line ends and no-break spaces.
So the true text stays in a `Buffer`, and Qt edits only a `Page` of it: a few screens around what
is visible, which moves as the user scrolls. A short text is one page.
"""

from collections.abc import Callable

from PySide6.QtCore import QMimeData, QPoint, Qt, QTimer, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QGuiApplication,
    QInputMethodEvent,
    QKeyEvent,
    QKeySequence,
    QResizeEvent,
    QTextCursor,
)
from PySide6.QtWidgets import QMenu, QPlainTextEdit, QScrollBar

from bpe_studio.errors import BpeError
from bpe_studio.gui.inspector.buffer import Buffer, Edit
from bpe_studio.gui.inspector.page import Page, narrowed, stand_ins

_Key = QKeySequence.StandardKey
_MODIFIERS = (Qt.Key.Key_Shift, Qt.Key.Key_Control, Qt.Key.Key_Alt, Qt.Key.Key_Meta)
_SMALLEST_SCREEN = 1500
_SPARE_LINES = 40


class PagedEdit(QPlainTextEdit):
    edited = Signal(object)
    """An `Edit` was made to `text`, other than by `set_text`."""
    refused = Signal(str)
    view_moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.page = Page()
        self._buffer = Buffer()
        self._anchor = self._caret = 0
        self._loading = False
        self.setUndoRedoEnabled(False)
        self.setAcceptDrops(False)
        self.setTabChangesFocus(True)
        self._long_bar = QScrollBar(self)
        self._long_bar.hide()
        self._long_bar.valueChanged.connect(self._follow_long_bar)
        self._settle_timer = QTimer(self, singleShot=True, interval=0)
        self._settle_timer.timeout.connect(self._settle)
        self.document().contentsChange.connect(self._take_change)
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

    def replace(self, start: int, end: int, inserted: str) -> None:
        try:
            self._show_edit(self._buffer.replace(start, end, inserted))
        except BpeError as error:
            self.refused.emit(str(error))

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

    # Qt's own versions of these would see only the page.

    def toPlainText(self) -> str:
        return self.text

    def setPlainText(self, text: str) -> None:
        self.replace(0, len(self.text), text)
        self.select(0, 0)

    def clear(self) -> None:
        self.setPlainText("")

    def insertPlainText(self, text: str) -> None:
        self.replace(*self.selection, text)

    def selectAll(self) -> None:
        self._anchor, self._caret = 0, len(self.text)
        self._load(self.visible_range()[0])

    def undo(self) -> None:
        self._show_edit(self._buffer.undo())

    def redo(self) -> None:
        self._show_edit(self._buffer.redo())

    def copy(self) -> None:
        if self._anchor != self._caret:
            QGuiApplication.clipboard().setText(self.text[slice(*self.selection)])

    def cut(self) -> None:
        self.copy()
        if self._anchor != self._caret and not self.isReadOnly():
            self.insertPlainText("")

    def paste(self) -> None:
        self._take_pasted(QGuiApplication.clipboard().text())

    def insertFromMimeData(self, source: QMimeData) -> None:
        self._take_pasted(source.text())

    def createMimeDataFromSelection(self) -> QMimeData:
        data = QMimeData()
        data.setText(self.text[slice(*self.selection)])
        return data

    def keyPressEvent(self, event: QKeyEvent) -> None:
        for _, key, command, _ in self._commands():
            if event.matches(key):
                command()
                return
        start, end = self.selection
        moves = [
            (_Key.MoveToStartOfDocument, 0, 0),
            (_Key.MoveToEndOfDocument, len(self.text), len(self.text)),
            (_Key.SelectStartOfDocument, self._anchor, 0),
            (_Key.SelectEndOfDocument, self._anchor, len(self.text)),
        ]
        if self._selection_leaves_page() and start != end:
            moves += [(_Key.MoveToPreviousChar, start, start), (_Key.MoveToNextChar, end, end)]
        for key, anchor, caret in moves:
            if event.matches(key):
                self.select(anchor, caret)
                return
        if event.key() not in _MODIFIERS:
            self._return_to_caret()
        if event.matches(_Key.InsertLineSeparator) and not self.isReadOnly():
            self.insertPlainText("\n")
        else:
            super().keyPressEvent(event)

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        if event.commitString() or event.preeditString():
            self._return_to_caret()
        super().inputMethodEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for title, key, command, possible in self._commands():
            menu.addAction(title, QKeySequence(key), command).setEnabled(possible)
        menu.popup(event.globalPos())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        area = self.viewport().geometry()
        width = self._long_bar.sizeHint().width()
        self._long_bar.setGeometry(area.right() + 1, area.top(), width, area.height())
        self._settle_soon()

    def _commands(self) -> list[tuple[str, _Key, Callable[[], None], bool]]:
        selected = self._anchor != self._caret
        return [
            ("Undo", _Key.Undo, self.undo, bool(self._buffer.undoable)),
            ("Redo", _Key.Redo, self.redo, bool(self._buffer.redoable)),
            ("Cut", _Key.Cut, self.cut, selected and not self.isReadOnly()),
            ("Copy", _Key.Copy, self.copy, selected),
            ("Paste", _Key.Paste, self.paste, self._takes_paste()),
            ("Select all", _Key.SelectAll, self.selectAll, bool(self.text)),
        ]

    def _takes_paste(self) -> bool:
        return not self.isReadOnly()

    def _take_pasted(self, text: str) -> None:
        if text and self._takes_paste():
            self.insertPlainText(text)

    def _show_edit(self, edit: Edit | None) -> None:
        if edit is not None:
            top, bottom = self.visible_range()
            self._anchor = self._caret = edit.end
            near = top <= edit.start <= bottom and len(edit.inserted) < _SMALLEST_SCREEN
            self._load(top if near else edit.end)
            self.reveal(edit.end)
            self.edited.emit(edit)

    def _return_to_caret(self) -> None:
        if not self._holds(self._caret, self._caret, spare=1):
            self._load(self._caret)

    def _selection_leaves_page(self) -> bool:
        return any(self.page.clamp(end) != end for end in self.selection)

    def _take_change(self, position: int, removed: int, added: int) -> None:
        """Copy into the buffer what Qt has just done to the page."""
        if self._loading:
            return
        page, shown = self.page, self.document().toRawText().replace("\u2029", "\n")
        start, end = page.offset(position), page.offset(position + removed)
        first, last = map(page.clamp, self.selection)
        if shown == page.shown and (start, end) != (first, last):
            return  # Only the formatting, or an input method's draft.
        before, after = page.between(page.start, first), page.between(last, page.end)
        if shown.startswith(before) and shown[len(before) :].endswith(after):
            (start, end), inserted = self.selection, shown[len(before) : len(shown) - len(after)]
        else:
            inserted = shown[start - page.start : len(shown) - (page.end - end)]
            start, end, inserted = narrowed(start, page.between(start, end), inserted)
        self.page = Page(min(page.start, start), shown)
        self._settle_soon()
        try:
            edit = self._buffer.replace(start, end, inserted, typed=True)
        except BpeError as error:
            self.refused.emit(str(error))
        else:
            self._anchor = self._caret = edit.end
            self.edited.emit(edit)

    def _take_selection(self) -> None:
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

    def _holds(self, start: int, end: int, *, spare: int) -> bool:
        """Whether the page goes on for `spare` characters around a range, where the text does."""
        wanted = max(start - spare, 0), min(end + spare, len(self.text))
        return self.page.start <= wanted[0] and wanted[1] <= self.page.end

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
