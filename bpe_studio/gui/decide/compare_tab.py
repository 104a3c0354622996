"""The Compare tab: the inspector's text under several models, and the tokens they share."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QWidget

from bpe_studio.analysis.comparison import Overlap, overlap, own_boundaries
from bpe_studio.display import token_text
from bpe_studio.encoding.spans import Annotation
from bpe_studio.gui.decide.model_picker import ModelPicker
from bpe_studio.gui.inspector.paged_edit import PagedEdit
from bpe_studio.gui.inspector.spans import Spans
from bpe_studio.gui.inspector.token_text import TokenText
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.layouts import (
    PADDING,
    Splitter,
    column,
    holder,
    row,
    scrolling,
    with_any_height,
)
from bpe_studio.gui.messages import Hint, Notice
from bpe_studio.gui.on_demand import OnDemand
from bpe_studio.gui.state import State
from bpe_studio.gui.tables import Cell, Column, Rows, rows_view
from bpe_studio.gui.widgets import Combo, ElidedLabel, label, named
from bpe_studio.gui.wording import counted
from bpe_studio.tokenizer import Tokenizer

Models = dict[str, Tokenizer]


class _Cuts(NamedTuple):
    models: Models
    text: str
    annotations: dict[str, Annotation]
    boundaries: dict[str, NDArray[np.intp]]
    differing: int


class _TokenList(NamedTuple):
    """`ids` are those of the model called `owner`."""

    title: str
    owner: str
    ids: list[int]


def _cut(models: Models, text: str, specials: bool) -> _Cuts:
    annotations = {name: one.annotate(text, specials=specials) for name, one in models.items()}
    boundaries = own_boundaries(annotations, len(text))
    differing = np.count_nonzero(np.bincount(np.concatenate(list(boundaries.values()))))
    return _Cuts(models, text, annotations, boundaries, int(differing))


def _token_cells(tokenizer: Tokenizer, ids: list[int], row: int) -> list[Cell]:
    return [str(ids[row]), (token_text(tokenizer.model, ids[row]),)]


class _Pane(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title = ElidedLabel()
        self.count = label(role="muted")
        self.text = with_any_height(TokenText())
        self.text.setReadOnly(True)
        self.text.setMinimumHeight(44)
        self.setLayout(column(row(self.title, self.count), (self.text, 1), spacing=1))

    def show_cuts(self, cuts: _Cuts, name: str) -> None:
        annotation = cuts.annotations[name]
        tokens = len(annotation.ids)
        fewest = min(len(other.ids) for other in cuts.annotations.values())
        more = f"  ·  +{tokens / fewest - 1:.1%}" if tokens > fewest > 0 else ""
        self.title.setText(name)
        self.count.setText(counted(tokens, "token") + more)
        named(self.count, f"Tokens under {name}")
        named(self.text, f"Text under {name}")
        if self.text.text is not cuts.text:
            self.text.set_text(cuts.text)
        self.text.set_tokens(Spans(*annotation), cuts.models[name].model)
        self.text.set_marks(cuts.boundaries[name])


class CompareTab(OnDemand):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._panes: list[_Pane] = []
        self._compared: Models = {}
        """The models whose tokens are listed, or soon will be."""
        self._listed: Models = {}
        self._lists: list[_TokenList] = []
        self._models = ModelPicker(state, "Models to compare")
        self._summary = named(ElidedLabel("muted"), "Differences")
        self._notice = Notice("Comparison message")
        self._cutting = Job(self, failed=self._notice.show_error)
        self._listing = Job(self, failed=self._notice.show_error)
        self._stack = column(spacing=6)
        self._texts = scrolling(self._stack)
        self._editor = named(PagedEdit(), "Text to compare")
        self._editor.setPlaceholderText("Type or paste text. The inspector shows the same text.")
        self._editor.setFixedHeight(4 * self.fontMetrics().lineSpacing() + 12)
        self._hint = Hint(self._texts)
        self._which = Combo("Tokens to list", characters=12)
        self._rows = Rows(self, [Column("ID", 64, numeric=True, muted=True), Column("Token", 100)])
        self._table = rows_view("Compared tokens", self._rows)
        self._table_hint = Hint(self._table)
        self._vocabularies = holder(column(self._which, self._table, spacing=4))
        header = row(self._models, self._summary)
        texts = holder(column(header, self._editor, self._notice, self._texts, spacing=6))
        panes = Splitter("comparison", (texts, 76), (self._vocabularies, 24))
        self.setLayout(column(panes, margin=PADDING))

        self._editor.edited.connect(lambda: state.set_text(self._editor.text))
        self._editor.refused.connect(self._notice.show_error)
        self._which.currentIndexChanged.connect(self._list_tokens)
        self._table.selectionModel().currentRowChanged.connect(self._select_token)
        for changed in (
            self._models.changed,
            state.tokenizer_changed,
            state.text_changed,
            state.zoom_changed,
        ):
            changed.connect(self.invalidate)

    def refresh(self) -> None:
        state = self._state
        if self._editor.text != state.text:
            self._editor.set_text(state.text)
        models = {model.name: model.shown for model in self._models.chosen}
        if len(models) < 2:
            models = {}
        self._vocabularies.setVisible(bool(models))
        if models != self._compared:
            self._compared = models
            if models:
                self._listing.run(partial(overlap, models), partial(self._show_overlap, models))
            else:
                self._listing.cancel()
        if models and state.text:
            work = partial(_cut, models, state.text, state.match_specials)
            self._cutting.run_next(work, self._show_cuts)
            return
        self._cutting.cancel()
        self._keep_panes(0)
        self._summary.clear()
        if models:
            self._hint.setText("Type or paste text above to see how each model cuts it.")
        elif len(state.models) < 2:
            self._hint.setText(
                "Open or train two models to compare them: how each cuts the text above, "
                "and which tokens they share."
            )
        else:
            self._hint.setText("Choose two or more models to compare.")

    def _keep_panes(self, count: int) -> None:
        while len(self._panes) < count:
            self._panes.append(pane := _Pane())
            pane.text.view_moved.connect(self._scroll_together)
            self._stack.addWidget(pane, 1)
        while len(self._panes) > count:
            pane = self._panes.pop()
            pane.hide()
            pane.deleteLater()

    def _show_cuts(self, cuts: _Cuts) -> None:
        self._hint.clear()
        self._notice.dismiss()
        self._keep_panes(len(cuts.models))
        for pane, name in zip(self._panes, cuts.models, strict=True):
            pane.text.set_scale(1.3 * self._state.zoom)
            pane.show_cuts(cuts, name)
        self._summary.setText(
            f"Red wedges mark {counted(cuts.differing, 'place')} where not all of them cut."
            if cuts.differing
            else "Between characters, they all cut in the same places."
        )

    def _scroll_together(self) -> None:
        leader = self.sender()
        if isinstance(leader, TokenText) and (leader.underMouse() or leader.hasFocus()):
            for pane in self._panes:
                pane.text.scroll_to(leader.visible_range()[0])

    def _show_overlap(self, models: Models, found: Overlap) -> None:
        current = self._state.current
        owner = current.name if current and current.name in models else next(iter(models))
        self._listed = models
        self._lists = [_TokenList("shared", owner, found.shared[owner])]
        self._lists += [_TokenList(f"only in {n}", n, ids) for n, ids in found.only.items()]
        chosen = self._which.currentIndex()
        self._which.clear()
        self._which.addItems([f"{len(ids):,} {title}" for title, _, ids in self._lists])
        self._which.setCurrentIndex(chosen if 0 <= chosen < len(self._lists) else 0)

    def _list_tokens(self, index: int) -> None:
        if index >= 0:
            _, owner, ids = self._lists[index]
            self._rows.set_rows(len(ids), partial(_token_cells, self._listed[owner], ids))
            self._table_hint.setText("" if ids else "No such tokens.")

    def _select_token(self, current: QModelIndex) -> None:
        if current.isValid():
            _, owner, ids = self._lists[self._which.currentIndex()]
            if self._listed[owner] is self._state.tokenizer:
                self._state.select_token(ids[current.row()])
