"""Roles and the chat template, for a project that is yet to be trained or for an open model."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from bpe_studio.chat.roles import current_settings, guessed_roles, roles
from bpe_studio.chat.settings import CHATML
from bpe_studio.chat.templates import render_chat
from bpe_studio.gui.binding import Bound, Form, Link, Switch, line
from bpe_studio.gui.inspector.spans import Spans
from bpe_studio.gui.inspector.token_text import TokenText
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.layouts import column
from bpe_studio.gui.messages import Hint, Notice
from bpe_studio.gui.on_demand import OnDemand
from bpe_studio.gui.tables import Cell, Column, Rows, rows_view
from bpe_studio.gui.theme import fixed_font
from bpe_studio.gui.widgets import Combo, label, named
from bpe_studio.model import Model

_ROLES = {"bos": "BOS", "eos": "EOS", "pad": "Padding", "unk": "Unknown"}
_TYPING_SECONDS = 0.2


class TemplateBox(QWidget):
    def __init__(self, settings: Bound[Any]) -> None:
        super().__init__()
        self._kind = Combo("Chat template")
        self._kind.addItem("Not set", None)
        self._kind.addItem("ChatML", CHATML)
        self._kind.addItem("My own, in Jinja", "own")
        self._text = named(QPlainTextEdit(tabChangesFocus=True), "Template text")
        self._text.setFont(fixed_font())
        self._text.setPlaceholderText("{% for message in messages %}…{% endfor %}")
        self._text.setFixedHeight(7 * self._text.fontMetrics().lineSpacing() + 12)
        self.setLayout(column(self._kind, self._text, spacing=4))
        self._link = Link(self._kind, settings, "chat_template", self._show)
        self._kind.currentIndexChanged.connect(self._write)
        self._text.textChanged.connect(self._write)

    def _write(self) -> None:
        kind = self._kind.currentData()
        self._text.setVisible(kind == "own")
        self._link.write((self._text.toPlainText() or None) if kind == "own" else kind)

    def _show(self, template: str | None) -> None:
        kind = (template or None) if template in (None, "", CHATML) else "own"
        self._kind.setCurrentIndex(self._kind.findData(kind))
        self._text.setVisible(kind == "own")
        with QSignalBlocker(self._text):
            self._text.setPlainText(template if template and kind == "own" else "")


def add_chat_options(form: Form, settings: Bound[Any]) -> None:
    form.add_option("reserved_tokens", "Reserved tokens")
    for role in ("bos", "eos"):
        name = line(settings, f"{role}_token", f"{_ROLES[role]} token")
        added = Switch(settings, f"add_{role}", f"Add {_ROLES[role]}")
        added.setMinimumWidth(added.fontMetrics().horizontalAdvance("Add BOS") + 24)
        form.add_option(f"{role}_token", name.accessibleName(), name, beside=(f"add_{role}", added))
    form.add_option("pad_token", "Padding token")
    form.add_option("model_max_length", "Longest input")
    form.add_option("chat_template", "Chat template", TemplateBox(settings))
    form.show_defaults({"reserved_tokens": 0, "model_max_length": "No limit"})


class _Outcome(NamedTuple):
    tokens: list[list[Cell]]
    role_names: dict[str, object]
    """What each role's option stands for while it is unset."""
    conversation: str
    spans: Spans


def _examine(make: Callable[[], Model]) -> _Outcome:
    model = make()
    names, guessed = roles(model), guessed_roles(model)
    mark = {role: " (guessed)" if role in guessed else "" for role in _ROLES}
    tokens: list[list[Cell]] = [
        [
            str(token.id),
            token.text,
            ", ".join(_ROLES[role] + mark[role] for role in names if names[role] == token.text),
        ]
        for token in sorted(model.added_tokens, key=lambda token: token.id)
    ]
    template = current_settings(model).chat_template
    text = render_chat(template, names) if template else ""
    role_names: dict[str, object] = {
        f"{role}_token": names[role] + mark[role] if role in names else "None" for role in _ROLES
    }
    return _Outcome(tokens, role_names, text, _added_tokens_in(text, model))


def _added_tokens_in(text: str, model: Model) -> Spans:
    """Found by their text, since an encoder for a large model takes too long at each keystroke."""
    ids = {token.text: token.id for token in model.added_tokens if token.text in text}
    longest_first = "|".join(map(re.escape, sorted(ids, key=len, reverse=True)))
    found = [(ids[m[0]], *m.span()) for m in re.finditer(longest_first, text)] if ids else []
    return Spans.of(found)


class ChatPreview(OnDemand):
    """The special tokens that result, and a conversation through the template."""

    roles_found = Signal(object)

    def __init__(self, prepare: Callable[[], Callable[[], Model]]) -> None:
        """`prepare` gives the work that makes the model, which is then done in the background."""
        super().__init__()
        self._prepare = prepare
        self._rows = Rows(
            self, [Column("ID", 64, True, True), Column("Token", 0), Column("Role", 190)]
        )
        self._text = named(TokenText(), "Chat preview")
        self._text.setReadOnly(True)
        self._hint = Hint(self._text)
        self._problem = Notice("Chat message")
        self._job = Job(self, failed=self._fail, delay=_TYPING_SECONDS)
        tokens = rows_view("Special tokens and roles", self._rows, stretched=1)
        caption = label(
            "A conversation through the template. Special tokens are coloured.", "caption"
        )
        self.setLayout(column((tokens, 2), caption, (self._text, 3), self._problem, spacing=6))

    def refresh(self) -> None:
        self._job.run(partial(_examine, self._prepare()), self._show)

    def _show(self, outcome: _Outcome) -> None:
        self._problem.dismiss()
        self._rows.set_list(outcome.tokens)
        self._text.set_text(outcome.conversation)
        self._text.set_tokens(outcome.spans, dim_rest=False)
        self._hint.setText("" if outcome.conversation else "Choose a chat template to see it here.")
        self.roles_found.emit(outcome.role_names)

    def _fail(self, message: str) -> None:
        self._text.set_text("")
        self._hint.clear()
        self._problem.show_error(message)
