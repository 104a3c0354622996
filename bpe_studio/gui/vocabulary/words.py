"""The Words view: the corpus's most frequent pieces, as the current model splits them."""

from functools import partial

from PySide6.QtCore import QModelIndex

from bpe_studio.analysis.words import WordRow, word_rows
from bpe_studio.batch import utf8
from bpe_studio.display import readable, token_text
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.layouts import column
from bpe_studio.gui.messages import Hint
from bpe_studio.gui.on_demand import OnDemand
from bpe_studio.gui.state import State
from bpe_studio.gui.tables import Cell, Column, Rows, rows_view
from bpe_studio.gui.vocabulary.zooming import follow_zoom
from bpe_studio.model import Model
from bpe_studio.tokenizer import Tokenizer


def _split_words(tokenizer: Tokenizer) -> tuple[Model, list[WordRow]]:
    return tokenizer.model, word_rows(tokenizer)


def _cells(model: Model, words: list[WordRow], row: int) -> list[Cell]:
    piece, count, ids = words[row]
    tokens = tuple(token_text(model, id_) for id_ in ids[:100])
    return [readable(utf8(piece)), count, len(ids), tokens]


class WordsPanel(OnDemand):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._words: list[WordRow] = []
        columns = [
            Column("Word", 170),
            Column("Count", 100, numeric=True),
            Column("Tokens", 70, numeric=True, muted=True),
            Column("Split", 200),
        ]
        self._rows = Rows(self, columns)
        self._view = rows_view("Words", self._rows)
        self._view.activated.connect(self._select)
        self._hint = Hint(self._view)
        self._job = Job(self, failed=self._show_nothing)
        self.setLayout(column(self._view, margin=8))
        follow_zoom(state, self._view)
        state.tokenizer_changed.connect(self.invalidate)

    def refresh(self) -> None:
        tokenizer = self._state.tokenizer
        if tokenizer is None:
            self._job.cancel()
            self._show_nothing("Train a model to see its corpus's most frequent words.")
        else:
            self._job.run_next(partial(_split_words, tokenizer), self._show)

    def _show_nothing(self, hint: str) -> None:
        self._rows.set_list([])
        self._hint.setText(hint)

    def _show(self, result: tuple[Model, list[WordRow]]) -> None:
        self._words = result[1]
        self._rows.set_rows(len(self._words), partial(_cells, *result))
        self._hint.setText("" if self._words else "This model was saved without its words.")

    def _select(self, index: QModelIndex) -> None:
        self._state.select_token(next(iter(self._words[index.row()].ids), None))
