"""The selected token: what it is made of, and what is made of it."""

from functools import partial

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QWidget

from bpe_studio.analysis.vocabulary import VocabularyTable
from bpe_studio.gui.layouts import column
from bpe_studio.gui.messages import Hint
from bpe_studio.gui.state import State
from bpe_studio.gui.tables import Cell, Column, Rows, rows_view
from bpe_studio.gui.vocabulary.tree import Branch, MergeTree, shows_parts
from bpe_studio.gui.widgets import ElidedLabel, named
from bpe_studio.gui.wording import counted, shortened


class TokenDetails(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._table: VocabularyTable | None = None
        self._users: list[int] = []
        self._title = named(ElidedLabel("figure"), "Selected token")
        self._facts = ElidedLabel("muted")
        self._tree = MergeTree(state, "Merge tree")
        columns = [Column("Used in", 140), Column("ID", 62, True, True), Column("Count", 62, True)]
        self._rows = Rows(self, columns)
        self._view = rows_view("Used in", self._rows, stretched=0)
        self._view.activated.connect(self._follow)
        self._view.setMinimumHeight(52)  # The tree comes first.
        self._hint = Hint(self._view)
        parts = self._title, self._facts, (self._tree, 100), (self._view, 1)
        self.setLayout(column(*parts, spacing=2, margin=10))
        state.selection_changed.connect(self._refresh)
        self._refresh()

    def set_table(self, table: VocabularyTable | None) -> None:
        if table is not self._table:
            self._table = table
            self._refresh()

    def _follow(self, index: QModelIndex) -> None:
        self._state.select_token(self._users[index.row()])

    def _refresh(self) -> None:
        table, token_id = self._table, self._state.selected_token
        if table is None or token_id is None:
            self._show_nothing("Select a token to see how it was made.")
        elif token_id >= len(table.present) or not table.present[token_id]:
            self._show_nothing(f"Token {token_id} is not in the vocabulary at this size.")
        else:
            self._show(table, token_id)

    def _show_nothing(self, hint: str) -> None:
        self._set_filled(False)
        self._tree.set_roots([])
        self._rows.set_list([])
        self._view.horizontalHeader().hide()
        self._hint.setText(hint)

    def _set_filled(self, filled: bool) -> None:
        for widget in (self._title, self._facts):
            widget.setVisible(filled)

    def _show(self, table: VocabularyTable, token_id: int) -> None:
        self._set_filled(True)
        self._title.setText(shortened(table.text(token_id)))
        facts = [f"ID {token_id}", counted(table.byte_length(token_id), "byte")]
        if count := table.count(token_id):
            facts.append(f"count {count:,}")
        self._facts.setText("  ·  ".join(facts))
        self._tree.set_roots([_branch(table, token_id, 1)] if table.parts(token_id) else [])
        self._users = table.used_in(token_id).tolist()
        self._rows.set_rows(len(self._users), partial(_user_row, table, self._users))
        alone = "It is part of no other token." if len(table.model.merges) else ""
        self._hint.setText("" if self._users else alone)
        self._view.horizontalHeader().setVisible(bool(self._users))


def _user_row(table: VocabularyTable, users: list[int], row: int) -> list[Cell]:
    return [(table.text(users[row]),), str(users[row]), table.count(users[row])]


def _branch(table: VocabularyTable, token_id: int, level: int) -> Branch:
    parts = table.parts(token_id) if shows_parts(table.text(token_id), level) else None
    branches = tuple(_branch(table, part, level + 1) for part in parts or ())
    return Branch(token_id, table.text(token_id), parts=branches)
