"""Why this split? The merges behind a word of the inspected text."""

from functools import partial

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QWidget

from bpe_studio.analysis.explanation import Explanation, Node, explain
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.layouts import column
from bpe_studio.gui.messages import Hint, Notice
from bpe_studio.gui.state import State
from bpe_studio.gui.tables import Cell, Column, Rows, rows_view
from bpe_studio.gui.vocabulary.tree import Branch, MergeTree, shows_parts


class WhyPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._position: int | None = None
        self._ids: list[int] = []
        self._tree = MergeTree(state, "Split tree")
        self._note = Notice("Split note")
        columns = [Column("Rank", 58, True, True), Column("Merge", 120), Column("Count", 80, True)]
        self._rows = Rows(self, columns)
        self._view = rows_view("Merges in order", self._rows, stretched=1)
        self._view.activated.connect(self._select)
        self._hint = Hint(self._view)
        self.setLayout(column(self._note, (self._tree, 100), (self._view, 1), spacing=2, margin=10))
        self._job = Job(self, failed=self._show_nothing)
        state.word_clicked.connect(self._take_position)
        state.text_changed.connect(self._forget)
        state.tokenizer_changed.connect(self._refresh)
        self._refresh()

    def _take_position(self, position: int) -> None:
        self._position = position
        self._refresh()

    def _forget(self) -> None:
        if self._position is not None:
            self._position = None
            self._refresh()

    def _refresh(self) -> None:
        state = self._state
        if self._position is None or state.tokenizer is None or state.training:
            self._job.cancel()
            self._show_nothing("Click a word in the inspector to see the merges that built it.")
        else:
            work = partial(explain, state.tokenizer, state.text, position=self._position)
            self._job.run_next(partial(work, specials=state.match_specials), self._show)

    def _show_nothing(self, hint: str) -> None:
        self._note.dismiss()
        self._tree.set_roots([])
        self._list([], [])
        self._hint.setText(hint)

    def _show(self, explanation: Explanation) -> None:
        tokens = explanation.tokens
        if not tokens:
            self._show_nothing("This model drops the text at this place.")
            return
        self._tree.set_roots([_branch(token, 1) for token in tokens])
        notes = dict.fromkeys(f"{token.text}: {token.note}" for token in tokens if token.note)
        self._note.dismiss()
        if candidates := [(token, each) for token in tokens for each in token.candidates]:
            notes["At each place the longest candidate wins."] = None
            rows: list[list[Cell]] = [
                ["wins" if c.id == t.id else None, (c.text,), c.count] for t, c in candidates
            ]
            self._list([each.id for _, each in candidates], rows, ("", "Candidate"))
        else:
            merges = explanation.merges
            rows = [[m.rank, tuple(part.text for part in m.parts), m.count] for m in merges]
            self._list([merge.id for merge in merges], rows)
        if notes:
            self._note.show_note("\n".join(notes))
        self._hint.setText("" if rows else "No merge applies here.")

    def _list(
        self, ids: list[int], rows: list[list[Cell]], titles: tuple[str, ...] = ("Rank", "Merge")
    ) -> None:
        self._ids = ids
        self._rows.retitle(titles)
        self._rows.set_list(rows)
        self._view.horizontalHeader().setVisible(bool(rows))

    def _select(self, index: QModelIndex) -> None:
        self._state.select_token(self._ids[index.row()])


def _branch(node: Node, level: int) -> Branch:
    shown = node.parts if shows_parts(node.text, level) else ()
    parts = tuple(_branch(part, level + 1) for part in shown)
    return Branch(node.id, node.text, f"{node.rank:,}" if node.rank else "", parts)
