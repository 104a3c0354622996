"""The Health tab: which of the current model's tokens earn their place."""

from collections.abc import Generator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QTabWidget

from bpe_studio.analysis.health import CONCERNS, ScriptShare, can_tell, script_shares
from bpe_studio.analysis.texts import Text
from bpe_studio.analysis.usage import Usage, UsageReport, usage_steps
from bpe_studio.analysis.vocabulary import KINDS, VocabularyTable, write_vocabulary_csv
from bpe_studio.gui import dialogs
from bpe_studio.gui.decide.corpus_tab import CorpusTab, open_texts
from bpe_studio.gui.decide.prune_dialog import PruneDialog
from bpe_studio.gui.inspector.spans import NO_SPANS, Spans
from bpe_studio.gui.inspector.token_text import TokenText
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.layouts import Splitter, column, holder, row
from bpe_studio.gui.messages import Hint
from bpe_studio.gui.plotting.plot import Plot
from bpe_studio.gui.state import State
from bpe_studio.gui.tables import Cell, Column, Rows, rows_view
from bpe_studio.gui.vocabulary_tables import VocabularyTables
from bpe_studio.gui.widgets import button, icon_button, label, named
from bpe_studio.gui.wording import counted, shortened, skipped_summary
from bpe_studio.model import Model
from bpe_studio.tokenizer import Tokenizer

_MOST_BARS = 14
_USES = 2
"""The column of the tokens' table that is empty until uses are counted."""
_KINDS_SHOWN = ("all", *CONCERNS)


class _Group(NamedTuple):
    title: str
    ids: NDArray[np.intp] | None
    """The most used first. None where that cannot be told."""


class _Findings(NamedTuple):
    table: VocabularyTable
    usage: Usage | None
    groups: list[_Group]
    scripts: list[ScriptShare]


def _examine(
    tables: VocabularyTables, whole: Model, shown: Model, usage: Usage | None
) -> _Findings:
    table = tables.of(whole, shown)
    select = partial(table.select, sort="uses", descending=True) if usage else table.select
    groups = [
        _Group(
            KINDS[kind].title,
            select(kind=kind, usage=usage) if can_tell(kind, table, usage) else None,
        )
        for kind in _KINDS_SHOWN
    ]
    return _Findings(table, usage, groups, script_shares(table, usage))


def _count(
    tokenizer: Tokenizer, texts: Sequence[Text], specials: bool
) -> Generator[UsageReport, None, UsageReport]:
    return usage_steps(tokenizer, open_texts(texts), specials=specials)


def _token_cells(findings: _Findings, ids: NDArray[np.intp], row: int) -> list[Cell]:
    id_ = int(ids[row])
    uses = None if findings.usage is None else int(findings.usage.counts[id_])
    return [str(id_), (findings.table.text(id_),), uses]


def _examples_of(token: int, usage: Usage) -> tuple[str, Spans]:
    """A paragraph for each example, and where the token stands in them."""
    text, spans = "", []
    for before, shown, after in usage.examples(token):
        start = len(text) + len(before)
        spans.append((token, start, start + len(shortened(shown))))
        text += f"{before}{shortened(shown)}{after}\n\n"
    return text.removesuffix("\n\n"), Spans.of(spans)


class HealthTab(CorpusTab):
    def __init__(self, state: State) -> None:
        super().__init__(state, "Health", "Count uses", self._run)
        self._findings: _Findings | None = None
        self._group = 0
        self._examining = Job(self, failed=self._notice.show_error)
        self._exporting = dialogs.FileExport(self, state)
        self._kinds = Rows(self, [Column("Show", 100), Column("Tokens", 64, numeric=True)])
        self._kinds_view = rows_view("Kinds of token", self._kinds)
        columns = [Column("ID", 60, True, True), Column("Token", 130), Column("Uses", 80, True)]
        self._tokens = Rows(self, columns)
        self._tokens_view = rows_view("Token uses", self._tokens, stretched=1)
        self._hint = Hint(self._tokens_view)
        self._chart = Plot(state, "Script chart", "Tokens by script")
        self._examples = named(TokenText(), "Examples")
        self._examples.setReadOnly(True)
        self._examples_hint = Hint(self._examples)
        self._details = named(QTabWidget(), "Health details")
        self._details.addTab(self._chart, "Scripts")
        self._details.addTab(self._examples, "Examples")
        self._export = icon_button("save", "Export these tokens as CSV", self._ask_export)
        self._meaning = named(label("", "muted", wrap=True), "What these tokens are")
        self._meaning.setMargin(6)
        rows = self._kinds_view.verticalHeader().defaultSectionSize() * (len(_KINDS_SHOWN) + 1)
        self._kinds_view.setMaximumHeight(rows + 8)
        self._kinds_pane = holder(column((self._kinds_view, 100), self._meaning, None))
        panes = (self._kinds_pane, 22), (self._tokens_view, 38), (self._details, 40)
        self._prune = button("Prune…", self._ask_prune)
        self._prune.setToolTip(
            "Remove the tokens that the project's sources, or added texts, need least"
        )
        actions = holder(row(self._prune, self._export))
        self._lay_out([self._sources], [self._status, actions], Splitter("health", *panes))

        self._kinds_view.selectionModel().currentRowChanged.connect(self._choose_group)
        self._tokens_view.selectionModel().currentRowChanged.connect(self._choose_token)
        state.tokenizer_changed.connect(self._follow_model)
        state.usage_changed.connect(self.invalidate)
        state.selection_changed.connect(self._show_examples)

    def refresh(self) -> None:
        super().refresh()
        state, findings = self._state, self._findings
        whole, shown = state.full_tokenizer, state.tokenizer
        self._start.setEnabled(bool(shown and self.texts and not state.training))
        has_text = bool(state.sources or state.extra_sources.value)
        self._prune.setEnabled(has_text and state.current is not None and state.snapshot is None)
        if whole is None or shown is None or state.training:
            self._examining.cancel()
            self._show(None)
        elif findings and findings.table.model is shown.model and findings.usage is state.usage:
            self._examining.cancel()
        else:
            work = partial(_examine, state.tables, whole.model, shown.model, state.usage)
            self._examining.run(work, self._show)
            if findings is None:
                self._hint.setText("Examining the vocabulary…")
        if state.usage is None and not self._job.busy:
            next_step = "Count uses" if self.texts else "Add or drop text"
            self._status.setText(f"{next_step} to see which tokens are used." if shown else "")

    def _follow_model(self) -> None:
        self._job.cancel()
        self.invalidate()

    def _run(self) -> None:
        if (tokenizer := self._state.tokenizer) is not None:
            self._notice.dismiss()
            work = partial(_count, tokenizer, self.texts, self._state.match_specials)
            self._job.follow(work, self._bar.show_report, self._finish)
            self._status.setText("Counting…")

    def _finish(self, report: UsageReport | None) -> None:
        if report is None or report.usage is None:
            self._status.setText("Stopped. The counts are as they were.")
            return
        counts = report.usage.counts
        self._state.set_usage(report.usage)
        share = np.count_nonzero(counts) / report.usage.model.size
        self._status.setText(
            f"{counted(int(counts.sum()), 'token')} of text use {share:.1%} of the vocabulary. "
            + skipped_summary(report.skipped)
        )

    def _show(self, findings: _Findings | None) -> None:
        self._findings = findings
        groups, scripts = (findings.groups, findings.scripts) if findings else ([], [])
        for pane in (self._kinds_pane, self._tokens_view.horizontalHeader(), self._details):
            pane.setVisible(findings is not None)
        self._kinds.set_list([[title, "–" if ids is None else len(ids)] for title, ids in groups])
        bars = [(share.script, float(share.tokens)) for share in scripts]
        if len(bars) > _MOST_BARS:
            rest = bars[_MOST_BARS - 1 :]
            bars[_MOST_BARS - 1 :] = [(f"{len(rest)} others", sum(tokens for _, tokens in rest))]
        self._chart.set_bars(bars)
        self._chart.setToolTip("\n".join(f"{one.script}: {one.tokens:,}" for one in scripts))
        self._kinds_view.setCurrentIndex(self._kinds.index(self._group, 0))
        self._list_tokens()
        self._show_examples()

    def _ids(self) -> NDArray[np.intp] | None:
        return self._findings.groups[self._group].ids if self._findings else None

    def _choose_group(self, current: QModelIndex) -> None:
        if current.isValid() and current.row() != self._group:
            self._group = current.row()
            self._list_tokens()
            self._tokens_view.scrollToTop()

    def _list_tokens(self) -> None:
        findings, ids = self._findings, self._ids()
        self._tokens_view.setColumnHidden(_USES, findings is None or findings.usage is None)
        self._meaning.setText(CONCERNS.get(_KINDS_SHOWN[self._group], ""))
        self._export.setEnabled(ids is not None and len(ids) > 0)
        if findings is not None and ids is not None:
            self._tokens.set_rows(len(ids), partial(_token_cells, findings, ids))
            self._hint.setText("" if len(ids) else "This model has no such tokens.")
            return
        self._tokens.set_list([])
        if findings is not None and _KINDS_SHOWN[self._group] == "rare":
            self._hint.setText("This model came without the counts of its training.")
        elif findings is not None:
            self._hint.setText("This depends on a corpus. Add text, and count uses.")
        elif self._state.training:
            self._hint.setText("The vocabulary is examined when training ends or is paused.")
        else:
            self._hint.setText("Train or open a model to examine its vocabulary.")

    def _choose_token(self, current: QModelIndex) -> None:
        ids = self._ids()
        if current.isValid() and ids is not None:
            self._state.select_token(int(ids[current.row()]))
            if self._state.usage is not None:
                self._details.setCurrentWidget(self._examples)

    def _show_examples(self) -> None:
        usage, token = self._state.usage, self._state.selected_token
        text, spans = "", NO_SPANS
        if usage is None:
            self._examples_hint.setText("Count uses to see tokens in their context.")
        elif token is None or token >= len(usage.counts):
            self._examples_hint.setText("Select a token to see it in its context.")
        else:
            text, spans = _examples_of(token, usage)
            self._examples_hint.setText("" if text else "The text never uses this token.")
        self._examples.set_text(text)
        self._examples.set_tokens(spans, dim_rest=False)

    def _ask_prune(self) -> None:
        state = self._state
        if state.current is not None:
            PruneDialog(self, state, state.current).open()

    def _ask_export(self) -> None:
        findings, ids = self._findings, self._ids()
        if findings is not None and ids is not None:
            write = partial(write_vocabulary_csv, findings.table, ids, usage=findings.usage)
            self._exporting.ask("Export these tokens", "tokens.csv", write)
