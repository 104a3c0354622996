"""Asking at which further sizes a model should stand in the scorecard."""

import re
from collections.abc import Sequence

from PySide6.QtWidgets import QLineEdit, QWidget

from bpe_studio.errors import BpeError
from bpe_studio.gui.dialogs import Question
from bpe_studio.gui.messages import Notice
from bpe_studio.gui.open_model import OpenModel
from bpe_studio.gui.widgets import named
from bpe_studio.sizes import parse_size

_SEPARATORS = re.compile(r"[\s;]+|,(?![0-9]{3}(?![0-9k]))")
"""A comma before just three digits belongs to its number."""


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
            raise BpeError(f"{word:.40} is not a size: write it like 8000 or 16k.") from None
        if not self._least <= size <= self._most:
            bounds = f"{self._least:,} to {self._most:,}"
            raise BpeError(f"This model can have {bounds} tokens, not {size:,}.")
        return size
