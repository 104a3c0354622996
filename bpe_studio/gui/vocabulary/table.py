"""The vocabulary as a table to search, filter and sort."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QCheckBox, QHeaderView, QLineEdit, QWidget

from bpe_studio.analysis.usage import Usage
from bpe_studio.analysis.vocabulary import KINDS, VocabularyTable, write_vocabulary_csv
from bpe_studio.gui import dialogs
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.layouts import column, row
from bpe_studio.gui.messages import Hint, Notice
from bpe_studio.gui.state import State
from bpe_studio.gui.tables import Cell, Column, Rows, rows_view
from bpe_studio.gui.vocabulary_tables import VocabularyTables
from bpe_studio.gui.widgets import Combo, icon_button, label, named
from bpe_studio.gui.wording import counted
from bpe_studio.model import Model

_COLUMNS = {
    "id": Column("ID", 58, numeric=True, muted=True),
    "text": Column("Token", 116),
    "name": Column("Stored name", 100, muted=True),
    "bytes": Column("Bytes", 54, numeric=True),
    "count": Column("Count", 78, numeric=True),
    "uses": Column("Uses", 70, numeric=True),
    "parts": Column("Made from", 84),
}
_SORTS = list(_COLUMNS)


class _Listing(NamedTuple):
    table: VocabularyTable
    ids: NDArray[np.intp]
    usage: Usage | None

    def cells(self, row: int) -> list[Cell]:
        table, id_ = self.table, int(self.ids[row])
        parts = table.parts(id_)
        return [
            str(id_),
            table.text(id_),
            table.name(id_),
            table.byte_length(id_),
            table.count(id_),
            int(self.usage.counts[id_]) if self.usage else None,
            tuple(map(table.text, parts)) if parts else None,
        ]


def _select(
    tables: VocabularyTables, whole: Model, shown: Model, choice: dict[str, Any]
) -> _Listing:
    table = tables.of(whole, shown)
    return _Listing(table, table.select(**choice), choice["usage"])


class VocabularyPanel(QWidget):
    table_changed = Signal(object)
    """The `VocabularyTable` on show, or None."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._wanted: Model | None = None
        self._listing: _Listing | None = None
        self._following = False
        """Whether the table's row is being moved to the selected token, and not by the user."""
        self.search = named(QLineEdit(clearButtonEnabled=True), "Search vocabulary")
        self.search.setPlaceholderText("Search by text or ID")
        self.search.setAcceptDrops(False)
        self._regex = named(QCheckBox("Regex"), "Regular expression", "Search by expression")
        self._kind = Combo("Show", "The kind of token to list", characters=10)
        self._kind.addItem("All", "all")
        self._total = named(label("", "muted"), "Tokens listed")
        self._export = icon_button("save", "Export the listed tokens as CSV", self.export_csv)
        self._notice = Notice("Vocabulary message")
        self._rows = Rows(self, list(_COLUMNS.values()))
        self._view = rows_view("Vocabulary", self._rows)
        self._hint = Hint(self._view)
        self._header = self._view.horizontalHeader()
        for name in ("text", "name", "parts"):
            self._header.setSectionResizeMode(_SORTS.index(name), QHeaderView.ResizeMode.Stretch)
        self._header.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        self._building = Job(self, failed=self._notice.show_error, delay=0.12)
        self._selecting = Job(self, failed=self._notice.show_error)
        self._exporting = dialogs.FileExport(self, state)
        tools = row(self.search, self._regex, self._kind, self._total, self._export, spacing=10)
        self.setLayout(column(tools, self._notice, self._view, spacing=4, margin=8))

        self.search.textChanged.connect(self._search)
        for key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Down):
            shortcut = QShortcut(key, self.search, self._go_to_results)
            shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
        self._regex.toggled.connect(self._search)
        self._kind.activated.connect(self._search)
        self._header.sortIndicatorChanged.connect(self._search)
        self._view.selectionModel().currentRowChanged.connect(self._take_row)
        state.tokenizer_changed.connect(self._follow_model)
        state.usage_changed.connect(self._follow_usage)
        state.selection_changed.connect(self._show_selection)
        self._follow_model()

    @property
    def sort_titles(self) -> list[str]:
        return [column.title for column in _COLUMNS.values()]

    def sort_by(self, section: int) -> None:
        """As a click on the column's header does."""
        again = self._header.sortIndicatorSection() == section and not self._descending()
        order = Qt.SortOrder.DescendingOrder if again else Qt.SortOrder.AscendingOrder
        self._header.setSortIndicator(section, order)

    def export_csv(self) -> None:
        if listing := self._listing:
            write = partial(write_vocabulary_csv, listing.table, listing.ids, usage=listing.usage)
            self._exporting.ask("Export tokens", "vocabulary.csv", write)

    def _descending(self) -> bool:
        return self._header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder

    def _follow_model(self) -> None:
        state, full = self._state, self._state.full_tokenizer
        wanted = None if full is None or state.training else full.model
        if wanted is not None and wanted is self._wanted:
            self._list()
            return
        self._wanted = wanted
        self._building.cancel()
        self._selecting.cancel()
        if state.training:
            self._show_nothing("Training. Pause to browse the tokens so far.")
        elif wanted is None:
            self._show_nothing("Train a model, or open one, to list its tokens.")
        else:
            self._show_nothing("Listing the tokens…")
            if wanted in state.tables:
                self._start_listing()
            else:
                self._building.run(partial(state.tables.of, wanted, wanted), self._start_listing)

    def _start_listing(self, _: object = None) -> None:
        self._follow_usage()

    def _follow_usage(self) -> None:
        chosen = self._kind.currentData()
        self._kind.clear()
        for name, kind in KINDS.items():
            if self._state.usage is not None or not kind.needs_usage:
                self._kind.addItem(kind.title, name)
        self._kind.setCurrentIndex(max(self._kind.findData(chosen), 0))
        self._list()

    def _search(self) -> None:
        self._list()
        self._view.scrollToTop()

    def _go_to_results(self) -> None:
        if self._rows.rowCount():
            self._view.setCurrentIndex(self._rows.index(0, 0))
            self._view.setFocus()

    def _list(self) -> None:
        shown, full, usage = self._state.tokenizer, self._state.full_tokenizer, self._state.usage
        if shown is None or full is None or full.model not in self._state.tables:
            return
        sort = _SORTS[self._header.sortIndicatorSection()]
        choice = {
            "query": self.search.text(),
            "regex": self._regex.isChecked(),
            "kind": self._kind.currentData(),
            "sort": "id" if sort == "uses" and usage is None else sort,
            "descending": self._descending(),
            "usage": usage,
        }
        work = partial(_select, self._state.tables, full.model, shown.model, choice)
        self._selecting.run_next(work, self._show)

    def _show_nothing(self, hint: str) -> None:
        self._listing = None
        self._rows.set_list([])
        self._total.clear()
        self._update_controls(hint)

    def _show(self, listing: _Listing) -> None:
        self._listing = listing
        titles = self.sort_titles
        titles[self._header.sortIndicatorSection()] += " ↓" if self._descending() else " ↑"
        self._rows.retitle(titles)
        self._rows.set_rows(len(listing.ids), listing.cells)
        self._total.setText(counted(len(listing.ids), "token"))
        self._update_controls("" if len(listing.ids) else "No token matches.")
        self._show_selection()

    def _update_controls(self, hint: str) -> None:
        listing = self._listing
        self._notice.dismiss()
        self._hint.setText(hint)
        self._export.setEnabled(listing is not None)
        model = listing.table.model if listing else None
        empty_columns = {
            "count": model is not None and model.history is None,
            "uses": listing is None or listing.usage is None,
            "parts": model is not None and model.is_longest_match,
        }
        for name, is_empty in empty_columns.items():
            self._view.setColumnHidden(_SORTS.index(name), is_empty)
        self.table_changed.emit(listing.table if listing else None)

    def _take_row(self, index: QModelIndex) -> None:
        if index.isValid() and self._listing is not None and not self._following:
            self._state.select_token(int(self._listing.ids[index.row()]))

    def _show_selection(self) -> None:
        token_id, listing = self._state.selected_token, self._listing
        rows = np.flatnonzero(listing.ids == token_id if listing and token_id is not None else [])
        self._following = True
        if not len(rows):
            self._view.selectionModel().clear()
        elif rows[0] != self._view.currentIndex().row():
            index = self._rows.index(int(rows[0]), 0)
            if not self._view.viewport().rect().contains(self._view.visualRect(index)):
                self._view.scrollTo(index, self._view.ScrollHint.PositionAtCenter)
            self._view.setCurrentIndex(index)
        self._following = False
