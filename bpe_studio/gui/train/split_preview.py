"""The chosen split, cutting the corpus's first lines."""

from functools import partial

import numpy as np
from PySide6.QtWidgets import QWidget

from bpe_studio.gui.inspector.boxes import Spans
from bpe_studio.gui.inspector.token_text import TokenText
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.train.form import set_lines_tall
from bpe_studio.gui.widgets import Notice, column, named
from bpe_studio.recipes import Recipe
from bpe_studio.splitting.splits import chosen_split

_WITHOUT_CORPUS = "It's 2048 words: don't split किताब!"


def _cut(recipe: Recipe, split: str | None, pattern: str | None, text: str) -> tuple[str, Spans]:
    from bpe_studio.splitting.pipeline import split_text

    pieces = split_text(chosen_split(split, pattern) or recipe.split, text)
    gap = " " if recipe.marker else ""
    lengths = np.array([len(piece) for piece in pieces], np.int64)
    ends = np.cumsum(lengths + len(gap)) - len(gap)
    return gap.join(pieces), Spans(np.arange(len(pieces)), ends - lengths, ends)


class SplitPreview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._text = named(TokenText(), "Split preview", "No token crosses from piece to piece")
        self._text.setReadOnly(True)
        self._text.set_whitespace_shown(True)
        set_lines_tall(self._text, 4)
        self._problem = Notice("Split message")
        self._job = Job(self, failed=self._fail)
        self.setLayout(column(self._problem, self._text, spacing=4))

    def cut(self, recipe: Recipe, split: str | None, pattern: str | None, text: str) -> None:
        self._job.run(partial(_cut, recipe, split, pattern, text or _WITHOUT_CORPUS), self._show)

    def _show(self, result: tuple[str, Spans]) -> None:
        self._problem.dismiss()
        self._text.set_text(result[0])
        self._text.set_tokens(result[1])

    def _fail(self, message: str) -> None:
        self._problem.show_error(message)
        self._text.set_tokens(None)
