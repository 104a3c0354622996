"""The Corpus page: the sources as a table, beside the selected one's documents."""

from dataclasses import replace

from PySide6.QtCore import QLocale
from PySide6.QtWidgets import QDoubleSpinBox, QWidget

from bpe_studio.gui.binding import Link
from bpe_studio.gui.corpus import adding
from bpe_studio.gui.corpus.balancing import Balancer
from bpe_studio.gui.corpus.details import SourceDetails
from bpe_studio.gui.corpus.history import SourceHistory
from bpe_studio.gui.corpus.looks import Looks
from bpe_studio.gui.corpus.table import SourceTable
from bpe_studio.gui.layouts import PADDING, Splitter, card, column, row
from bpe_studio.gui.messages import Notice
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import CONTROL_MARGINS, ElidedLabel, button, label, named
from bpe_studio.gui.wording import counted
from bpe_studio.options import declared
from bpe_studio.project import Project
from bpe_studio.sizes import byte_size
from bpe_studio.source import has_shares

_WHY_BALANCE = "Find the shares at which each source's parallel text takes about as many tokens"


class _PercentBox(QDoubleSpinBox):
    def textFromValue(self, value: float) -> str:
        return f"{value:.4f}".rstrip("0").rstrip(".")


def _hold_out_box(state: State) -> QDoubleSpinBox:
    box = _PercentBox(suffix="%", decimals=4, maximum=99)
    named(box, "Hold out", declared(Project)["hold_out"].help)
    box.setLocale(QLocale.c())
    box.setFixedWidth(box.fontMetrics().horizontalAdvance("10.25%") + CONTROL_MARGINS)
    link = Link(box, state.draft, "hold_out", lambda fraction: box.setValue(100 * (fraction or 0)))
    box.valueChanged.connect(lambda percent: link.write(round(percent / 100, 6) or None))
    return box


class CorpusPage(QWidget):
    def __init__(
        self, state: State, looks: Looks, history: SourceHistory, *actions: QWidget
    ) -> None:
        """`actions` are the buttons for the project as a whole."""
        super().__init__()
        self._state, self._looks, self._history = state, looks, history
        self._balancer = Balancer(self, state)
        table, self._notice = SourceTable(state, looks, self._balancer), Notice("Sources message")
        self._balance = named(button("Balance", self._start_or_stop), "Balance", _WHY_BALANCE)
        self._undo = named(
            button("Undo", history.undo, "quiet"), "Undo", "Undo the last change to the sources"
        )
        self._total = named(ElidedLabel("muted"), "Corpus total")
        self._advice = named(label("", "caption", wrap=True), "Mix status")
        self._remove = button("Remove", state.remove_source, "quiet")
        self._clear = button("Clear shares", self._clear_shares, "quiet")
        type_ = button("Type…", lambda: adding.type_source(self, state))
        header = row(label("Sources", "heading"), self._total, *actions, spacing=10)
        tools = row(
            *adding.buttons(self, state),
            type_,
            self._remove,
            None,
            label("Hold out"),
            _hold_out_box(state),
            self._balance,
        )
        advice = row((self._advice, 1), self._undo, self._clear)
        advice.addStrut(self._clear.sizeHint().height())
        sources = card(
            column(header, table, self._notice, advice, tools, spacing=6, margin=PADDING)
        )
        self.setLayout(column(Splitter("corpus", (sources, 62), (SourceDetails(state, looks), 38))))
        self.table = table
        table.refused.connect(self._notice.show_error)
        state.sources_changed.connect(self._notice.dismiss)
        self._balancer.failed.connect(self._notice.show_error)
        self._balancer.changed.connect(self._refresh)
        history.changed.connect(self._refresh)
        looks.changed.connect(self._refresh)
        self._refresh()

    def _start_or_stop(self) -> None:
        self._notice.dismiss()
        (self._balancer.stop if self._balancer.running else self._balancer.start)()

    def _clear_shares(self) -> None:
        self._state.draft.edit(sources=[replace(one, share=None) for one in self._state.sources])

    def _refresh(self) -> None:
        sources = self._state.sources
        size = sum(self._looks.of(source).size or 0 for source in sources)
        self._total.setText(
            f"{counted(len(sources), 'source')}, {byte_size(size)}" if sources else ""
        )
        self._remove.setEnabled(bool(sources))
        self._clear.setVisible(has_shares(sources))
        self._undo.setVisible(bool(self._history.undoable))
        self._balance.setEnabled(len(sources) > 1)
        self._balance.setText("Stop" if self._balancer.running else "Balance")
        if self._balancer.status:
            self._advice.setText(self._balancer.status)
        elif has_shares(sources):
            self._advice.setText("Shares are in any unit. Changing one reads no text again.")
        else:
            advice = "Each source counts by its size and weight. Type a share to set the mix."
            self._advice.setText(advice if sources[1:] else "")
