"""The further sizes at which a model stands in the scorecard: asking for them, and keeping them."""

import json
import re
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import msgspec
from PySide6.QtCore import QObject, QSettings
from PySide6.QtWidgets import QLineEdit, QWidget

from bpe_studio.errors import BpeError
from bpe_studio.gui.dialogs import Question
from bpe_studio.gui.messages import Notice
from bpe_studio.gui.open_model import OpenModel
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import named
from bpe_studio.sizes import parse_size

_KEY = "scorecard/sizes"
_MOST_KEPT = 50
_SEPARATORS = re.compile(r"[\s;]+|,(?![0-9]{3}(?![0-9k]))")
"""A comma before just three digits belongs to its number."""


class ExtraSizes(QObject):
    """A later launch knows a model by the file that it opens from, or else by its name."""

    def __init__(self, parent: QObject, state: State) -> None:
        super().__init__(parent)
        self._chosen: WeakKeyDictionary[OpenModel, list[int]] = WeakKeyDictionary()
        state.models_changed.connect(self._store)  # An export or a new name changes the key.

    def of(self, model: OpenModel) -> list[int]:
        if model not in self._chosen and (stored := _stored().get(model.origin or model.name)):
            least, most = model.full.model.minimum_size, len(model.full)
            self._chosen[model] = [size for size in stored if least <= size <= most]
        return self._chosen.get(model, [])

    def set(self, model: OpenModel, sizes: list[int]) -> None:
        self._chosen[model] = sizes
        self._store()

    def _store(self) -> None:
        if chosen := {model.origin or model.name: sizes for model, sizes in self._chosen.items()}:
            earlier = [entry for entry in _stored().items() if entry[0] not in chosen]
            QSettings().setValue(_KEY, json.dumps(dict(earlier[-_MOST_KEPT:]) | chosen))


def _stored() -> dict[str, list[int]]:
    try:
        return msgspec.json.decode(str(QSettings().value(_KEY, "{}")), type=dict[str, list[int]])
    except msgspec.DecodeError:
        return {}


class SizesDialog(Question):
    def __init__(self, parent: QWidget, model: OpenModel, sizes: Sequence[int]) -> None:
        typed = "  ".join(f"{size:,}" for size in sizes)
        box = named(QLineEdit(typed, placeholderText="Such as  8k  16k  32,768"), "Sizes to show")
        problem = Notice("Problem with the sizes")
        text = f"Besides the slider's size, show {model.name} cut to these sizes:"
        super().__init__(parent, "Sizes", text, "Show", box, problem)
        self.sizes = list(sizes)
        self._box, self._problem = box, problem
        self._least, self._most = model.full.model.minimum_size, len(model.full)

    def accept(self) -> None:
        try:
            words = filter(None, _SEPARATORS.split(self._box.text()))
            self.sizes = sorted(set(map(self._size, words)), reverse=True)
        except BpeError as error:
            self._problem.show_error(str(error))
        else:
            super().accept()

    def _size(self, word: str) -> int:
        try:
            size = parse_size(word.replace(",", ""))
        except BpeError:
            raise BpeError(f"“{word:.40}” is not a size: write it like 8000 or 16k.") from None
        if not self._least <= size <= self._most:
            bounds = f"{self._least:,} to {self._most:,}"
            raise BpeError(f"This model can have {bounds} tokens, not {size:,}.")
        return size
