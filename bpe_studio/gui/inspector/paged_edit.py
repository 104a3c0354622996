"""Editing a paged text: keys, the clipboard and undo all work on the whole text."""

from collections.abc import Callable

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QGuiApplication,
    QInputMethodEvent,
    QKeyEvent,
    QKeySequence,
)
from PySide6.QtWidgets import QMenu

from bpe_studio.errors import BpeError
from bpe_studio.gui.inspector.buffer import Edit
from bpe_studio.gui.inspector.page import Page, narrowed
from bpe_studio.gui.inspector.paged_view import PagedView

_Key = QKeySequence.StandardKey
_MODIFIERS = (Qt.Key.Key_Shift, Qt.Key.Key_Control, Qt.Key.Key_Alt, Qt.Key.Key_Meta)
_SHORT_EDIT = 1500
"""After an edit of fewer characters, the view stays where it is."""


class PagedEdit(PagedView):
    edited = Signal(object)
    """An `Edit` was made to `text`, other than by `set_text`."""
    refused = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setUndoRedoEnabled(False)
        self.setAcceptDrops(False)
        self.setTabChangesFocus(True)
        self.document().contentsChange.connect(self._take_change)

    def replace(self, start: int, end: int, inserted: str) -> None:
        try:
            self._show_edit(self._buffer.replace(start, end, inserted))
        except BpeError as error:
            self.refused.emit(str(error))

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
            near = top <= edit.start <= bottom and len(edit.inserted) < _SHORT_EDIT
            self._load(top if near else edit.end)
            self.reveal(edit.end)
            self.edited.emit(edit)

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
        # If only the selection was replaced, all of it goes, also where it lies beyond the page.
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
