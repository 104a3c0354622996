"""Changing an open model's roles, template and added tokens, without training."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QLayout, QLineEdit, QPlainTextEdit, QWidget

from bpe_studio.chat.configuring import configured
from bpe_studio.chat.roles import current_settings
from bpe_studio.chat.settings import Changes
from bpe_studio.gui import dialogs
from bpe_studio.gui.binding import Bound, Form, Link
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.layouts import row
from bpe_studio.gui.on_demand import Deferred
from bpe_studio.gui.open_model import OpenModel
from bpe_studio.gui.settings.chat import ChatPreview, add_chat_options
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import Combo, label, named
from bpe_studio.model import Model
from bpe_studio.options import declared
from bpe_studio.tokenizer import Tokenizer

_CLEARED: dict[object, object] = {str: "", bool: False}
"""How `configured` is told to remove a setting, since None would leave it as it is."""


def _names(changes: Bound[Changes], field: str, title: str) -> QPlainTextEdit:
    box = named(QPlainTextEdit(tabChangesFocus=True, placeholderText="One on each line"), title)
    box.setFixedHeight(2 * box.fontMetrics().lineSpacing() + 12)
    link = Link(box, changes, field, lambda names: box.setPlainText("\n".join(names or ())))

    def write() -> None:
        link.write(tuple(name for name in box.toPlainText().split("\n") if name) or None)

    box.textChanged.connect(write)
    return box


class _Renaming(QWidget):
    """Each token keeps its new name while another is chosen, so several can be renamed at once."""

    def __init__(self, changes: Bound[Changes], model: Model) -> None:
        super().__init__()
        self._changes = changes
        self._old, self._new = Combo("Token to rename"), named(QLineEdit(), "New name")
        self._old.addItems([token.text for token in model.added_tokens])
        self.setLayout(row((self._old, 1), label("to", "muted"), (self._new, 1)))
        self._old.currentTextChanged.connect(self._show)
        self._new.textChanged.connect(self._write)

    def _show(self, old: str) -> None:
        with QSignalBlocker(self._new):
            self._new.setText((self._changes.value.rename or {}).get(old, ""))

    def _write(self, new: str) -> None:
        names = {**(self._changes.value.rename or {}), self._old.currentText(): new}
        self._changes.edit(rename={old: new for old, new in names.items() if new} or None)


class ChangesPage(Deferred):
    applied = Signal()

    def __init__(self, state: State, entry: OpenModel) -> None:
        super().__init__(self._lay_out)
        self._state, self._entry, self._model = state, entry, entry.shown.model
        settings = current_settings(self._model).given()
        self._present = Changes(**{name: value for name, value in settings.items() if value})
        self.wanted = Bound(self, self._present)
        self._job = Job(self, failed=partial(dialogs.tell, self))

    def _lay_out(self) -> QLayout:
        form = Form(self.wanted, Changes)
        for field, title in (("special_tokens", "Add special"), ("added_tokens", "Add ordinary")):
            form.add_option(field, title, _names(self.wanted, field, f"{title} tokens"))
        form.add_option("rename", "Rename", _Renaming(self.wanted, self._model))
        add_chat_options(form, self.wanted)
        preview = ChatPreview(self._work)
        form.show_defaults(dict.fromkeys(("bos_token", "eos_token", "pad_token"), "None"))
        self.wanted.changed.connect(preview.invalidate)
        return form.with_preview(preview)

    @property
    def has_changes(self) -> bool:
        return self.wanted.value != self._present

    def apply(self) -> None:
        self._job.run(self._work(), self._add)

    def _work(self) -> Callable[[], Model]:
        """Only what differs from the model is asked for."""
        changes: dict[str, Any] = {}
        for name, option in declared(Changes).items():
            if (value := getattr(self.wanted.value, name)) != getattr(self._present, name):
                changes[name] = _CLEARED.get(option.type) if value is None else value
        return partial(configured, self._model, Changes(**changes))

    def _add(self, model: Model) -> None:
        name = f"{self._entry.name.removesuffix('-edited')}-edited"
        tokenizer = Tokenizer(model, self._entry.full.source)
        training = self._entry.training and replace(self._entry.training, is_edited=True)
        self._state.add_model(
            OpenModel(
                name, tokenizer, saved=False, training=training, original=self._entry.original
            )
        )
        self.applied.emit()
