"""The Inspect panel."""

from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QCheckBox

from bpe_studio.batch import utf8
from bpe_studio.gui import dialogs
from bpe_studio.gui.inspector.boxes import Box
from bpe_studio.gui.inspector.html_page import write_html
from bpe_studio.gui.inspector.ids_box import MOST_LISTED, Decoded, IdsBox, decode
from bpe_studio.gui.inspector.spans import NO_SPANS, Spans
from bpe_studio.gui.inspector.token_text import TokenText
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.layouts import PADDING, Card, Splitter, column, holder, row
from bpe_studio.gui.messages import Notice
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import ElidedLabel, button, icon_button, label, named
from bpe_studio.gui.wording import counted
from bpe_studio.id_text import format_ids
from bpe_studio.tokenizer import Tokenizer


class _Result(NamedTuple):
    tokenizer: Tokenizer
    text: str
    spans: Spans
    text_bytes: int


def _annotate(tokenizer: Tokenizer, text: str, specials: bool) -> _Result:
    spans = Spans(*tokenizer.annotate(text, specials=specials))
    return _Result(tokenizer, text, spans, len(text) if text.isascii() else len(utf8(text)))


class InspectorPanel(Card):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._result: _Result | None = None
        self._typed: Spans | None = None
        """The IDs in the box, while they are the user's own; `NO_SPANS` until they decode."""
        self.editor = named(TokenText(), "Text to inspect")
        self.editor.setPlaceholderText("Type or paste text to see its tokens.")
        self.ids = named(IdsBox(), "Token IDs")
        self.ids.setPlaceholderText("Token IDs. Paste some here to decode them.")
        self.whitespace = named(QCheckBox("Whitespace"), "Show whitespace", "Show ·, → and ↵")
        self._specials = named(
            QCheckBox("Special tokens"),
            "Match special tokens",
            "Read text such as <|endoftext|> as that special token",
        )
        self._counts = named(ElidedLabel(), "Counts")
        self._excerpt = ElidedLabel("caption")
        self._copy = button("Copy IDs", self.copy_ids, "quiet")
        self._export = icon_button("save", "Export the coloured text as HTML", self.export_html)
        self._notice = Notice("Inspector message")
        self._encoding = Job(self, failed=self._fail)
        self._decoding = Job(self, failed=self._notice.show_error)
        self._copying = Job(self, failed=self._notice.show_error)
        self._exporting = dialogs.FileExport(self, state)
        self._zoom()
        self._lay_out()
        self._connect()
        self._refresh()

    def _lay_out(self) -> None:
        self._counts.setMinimumHeight(self._copy.sizeHint().height())
        text = holder(column(self.editor, self._counts, spacing=4))
        ids_footer = row(self._excerpt, self._copy)
        ids = holder(column(self.ids, ids_footer, spacing=4))
        boxes = Splitter("inspector", (text, 70), (ids, 30))
        title = label("Inspect", "heading")
        header = row(title, None, self.whitespace, self._specials, self._export, spacing=14)
        self.setLayout(column(header, self._notice, (boxes, 1), spacing=6, margin=PADDING))

    def _connect(self) -> None:
        state, editor = self._state, self.editor
        state.text_changed.connect(self._refresh)
        state.tokenizer_changed.connect(self._follow_model)
        state.zoom_changed.connect(self._zoom)
        state.selection_changed.connect(self._show_selection)
        editor.edited.connect(self._take_text)
        editor.view_moved.connect(self._list_visible_ids)
        editor.token_hovered.connect(self._link_id)
        editor.token_clicked.connect(self._explain)
        self.ids.edited.connect(self._decode)
        self.ids.token_hovered.connect(self._link_token)
        self.ids.token_clicked.connect(self._select)
        for box in (editor, self.ids):
            box.refused.connect(self._notice.show_error)
        self.whitespace.toggled.connect(editor.set_whitespace_shown)
        self._specials.toggled.connect(state.set_match_specials)

    def copy_ids(self) -> None:
        if self._result is not None:
            self._copying.run(partial(format_ids, self._result.spans.ids), self._put_on_clipboard)

    def export_html(self) -> None:
        if result := self._result:
            write = partial(write_html, result.text, result.spans)
            self._exporting.ask("Export the text", "tokens.html", write)

    def explain_at_caret(self) -> None:
        if self.editor.text:
            self._state.word_clicked.emit(min(self.editor.caret, len(self.editor.text) - 1))

    def _zoom(self) -> None:
        self.editor.set_scale(1.4 * self._state.zoom)
        self.ids.set_scale(self._state.zoom)

    def _put_on_clipboard(self, text: str) -> None:
        QGuiApplication.clipboard().setText(text)
        self._state.announced.emit("Copied the token IDs.")

    def _take_text(self) -> None:
        if self._typed is None or self.editor.hasFocus():
            self._forget_typed()
        self._state.set_text(self.editor.text)

    def _forget_typed(self) -> None:
        self._typed = None
        self._decoding.cancel()
        self._notice.dismiss()

    def _follow_model(self) -> None:
        self._forget_typed()
        self._refresh()

    def _refresh(self) -> None:
        state = self._state
        if state.text is not self.editor.text and state.text != self.editor.text:
            self._forget_typed()
            self.editor.setPlainText(state.text)
        self._specials.setChecked(state.match_specials)
        if state.tokenizer is None:
            self._encoding.cancel()
            self._clear("Train or open a model to see this text's tokens." if state.text else "")
        else:
            work = partial(_annotate, state.tokenizer, self.editor.text, state.match_specials)
            self._encoding.run_next(work, self._show)

    def _clear(self, hint: str) -> None:
        self._result = None
        self.editor.set_tokens(None)
        self.ids.list_ids(NO_SPANS, whole=True)
        self._counts.setText(hint)
        self._excerpt.clear()
        self._copy.setEnabled(False)
        self._export.setEnabled(False)

    def _fail(self, message: str) -> None:
        self._clear("")
        self._notice.show_error(message)

    def _show(self, result: _Result) -> None:
        if result.text is not self.editor.text:
            return
        self._result = result
        self.editor.set_tokens(result.spans, result.tokenizer.model)
        tokens = len(result.spans.ids)
        counts = [
            counted(tokens, "token"),
            counted(len(result.text), "character"),
            counted(result.text_bytes, "byte"),
        ]
        if tokens:
            counts.append(f"{result.text_bytes / tokens:.2f} bytes per token")
        self._counts.setText("  ·  ".join(counts))
        self._copy.setEnabled(tokens > 0)
        self._export.setEnabled(tokens > 0)
        if self._typed is not None:
            if self._typed is not NO_SPANS:
                self._compare_typed(self._typed, result.spans)
        elif tokens <= MOST_LISTED:
            self.ids.list_ids(result.spans, whole=True)
            self._excerpt.clear()
        else:
            self._list_visible_ids()

    def _compare_typed(self, typed: Spans, encoded: Spans) -> None:
        self._excerpt.clear()
        self._notice.dismiss()
        if not np.array_equal(typed.ids, encoded.ids):
            self.ids.set_tokens(None)
            self._notice.show_note(
                "Decoded. The model would encode this text with other IDs, which the colours show."
            )
        elif len(encoded.ids) <= MOST_LISTED:
            self.ids.link_typed(encoded)
        else:
            self._typed = None
            self._list_visible_ids()

    def _list_visible_ids(self) -> None:
        spans = self.editor.spans
        if self._typed is None and self.editor.fresh and len(spans.ids) > MOST_LISTED:
            start, end = self.editor.visible_range()
            visible = spans.overlapping(start + 1, end)
            self.ids.list_ids(visible, whole=False)
            last = visible.first + len(visible.ids)
            self._excerpt.setText(f"Tokens {visible.first + 1:,} to {last:,}")

    def _decode(self) -> None:
        self._typed = NO_SPANS
        if self._state.tokenizer is None:
            self._notice.show_error("Train or open a model to decode these IDs.")
        else:
            work = partial(decode, self._state.tokenizer, self.ids.text)
            self._decoding.run(work, self._show_decoded)

    def _show_decoded(self, decoded: Decoded) -> None:
        typed = NO_SPANS._replace(ids=decoded.ids)
        self._notice.dismiss()
        if decoded.has_specials:
            self._state.set_match_specials(True)
        self.editor.setPlainText(decoded.text)
        self._typed = typed if self.editor.text == decoded.text else None
        self._refresh()

    def _link_id(self, box: Box | None) -> None:
        self.ids.show_linked(box.number if box else None)

    def _link_token(self, box: Box | None) -> None:
        self.editor.set_linked(box.number if box else None)
        if box and self.editor.fresh and not self.ids.isReadOnly():
            self.editor.reveal(int(self.editor.spans.starts[box.number]))

    def _select(self, box: Box | None) -> None:
        if box is not None:
            self._state.select_token(box.id)

    def _explain(self, box: Box | None) -> None:
        if box is not None:
            self._state.select_token(box.id)
            self._state.word_clicked.emit(box.offset)

    def _show_selection(self) -> None:
        for box in (self.editor, self.ids):
            box.set_selected(self._state.selected_token)
