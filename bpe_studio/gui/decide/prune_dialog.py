"""The Prune dialog: what each smaller size costs on the counted text, before one is chosen."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from bpe_studio.analysis.pruning import Pruning, check_size, order_of_removal
from bpe_studio.analysis.usage import Usage
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.layouts import column, row
from bpe_studio.gui.messages import Notice
from bpe_studio.gui.open_model import OpenModel
from bpe_studio.gui.plotting.charts import Line
from bpe_studio.gui.plotting.plot import Plot
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import button, label, named, number_box
from bpe_studio.gui.wording import counted
from bpe_studio.tokenizer import Tokenizer

_EXPLANATION = (
    "Pruning removes the tokens that the counted text needs least, so other kinds of text may "
    "grow far more. It makes a new model, in which the IDs have moved."
)
_PLOTTED_COST = 1.0
"""Past twice the tokens, the curve would only flatten the sizes that are worth choosing from."""


def _ordered(tokenizer: Tokenizer, usage: Usage) -> Pruning:
    check_size(tokenizer.model, None)
    return order_of_removal(tokenizer, usage.counts)


class PruneDialog(QDialog):
    def __init__(self, parent: QWidget, state: State, entry: OpenModel, usage: Usage) -> None:
        super().__init__(parent)
        self.setWindowTitle("Prune")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._state, self._entry = state, entry
        self._pruning: Pruning | None = None
        notice = Notice("Prune message")
        self._job = Job(self, failed=notice.show_error, delay=0.05)
        self._plot = Plot(state, "Pruning cost plot", "More tokens in %, by vocabulary size")
        self._size = number_box("Pruned size", step=128)
        self._size.setKeyboardTracking(False)
        self._cost = named(label(wrap=True), "Pruning cost")
        self._prune = named(button("Prune", self._start, "primary"), "Prune to this size")
        choice = row(label("Vocabulary size"), self._size, self._cost)
        choice.setStretch(2, 1)
        buttons = row(None, button("Cancel", self.reject), self._prune)
        explanation = label(_EXPLANATION, "muted", wrap=True)
        layout = column(explanation, self._plot, choice, notice, buttons, spacing=12, margin=20)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.resize(680, 460)
        self._prune.setDefault(True)
        self._size.valueChanged.connect(self._show_cost)
        self._plot.clicked.connect(lambda size: self._size.setValue(round(size)))
        self._job.busy_changed.connect(self._enable)
        self.finished.connect(self._job.cancel)
        self._job.run(partial(_ordered, entry.shown, usage), self._offer)

    def _enable(self) -> None:
        for widget in (self._size, self._prune):
            widget.setEnabled(self._pruning is not None and not self._job.busy)

    def _offer(self, pruning: Pruning) -> None:
        self._pruning, whole = pruning, len(pruning.tokenizer)
        costs = pruning.lengths / pruning.lengths[0] - 1
        costs = costs[costs <= _PLOTTED_COST]
        self._plot.set_lines([Line(np.arange(whole - len(costs), whole) + 1, 100 * costs[::-1])])
        self._size.setRange(pruning.minimum_size, whole)
        self._size.setValue(pruning.free_size)
        self._show_cost()
        self._enable()
        self._size.setFocus()

    def _show_cost(self) -> None:
        if (pruning := self._pruning) is not None:
            size = self._size.value()
            cost = pruning.cost(size)
            effect = f"takes about {cost:.2%} more" if cost else "takes no more"
            removed = counted(len(pruning.tokenizer) - size, "token")
            self._cost.setText(f"Removes {removed}. The text {effect} tokens.")
            self._plot.set_cursor(size)

    def _start(self) -> None:
        self._size.interpretText()
        if self._pruning is not None:
            self._job.run(partial(self._pruning.pruned, self._size.value()), self._finish)

    def _finish(self, pruned: Tokenizer) -> None:
        entry = self._entry
        if pruned is not entry.shown:
            name, original = f"{entry.name}-pruned", entry.original or entry
            self._state.add_model(OpenModel(name, pruned, saved=False, original=original))
            self._state.announced.emit(f"Pruned to {counted(len(pruned), 'token')}.")
        self.accept()
