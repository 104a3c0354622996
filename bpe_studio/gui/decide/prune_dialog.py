"""The Prune dialog: what each smaller size costs on some text, before one is chosen."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from bpe_studio.analysis.pruning import Pruning, open_needs, pruning_steps
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.layouts import column, row
from bpe_studio.gui.messages import Notice
from bpe_studio.gui.open_model import OpenModel
from bpe_studio.gui.plotting.charts import Line
from bpe_studio.gui.plotting.plot import Plot
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import Combo, ProgressBar, button, label, named, number_box
from bpe_studio.gui.wording import counted
from bpe_studio.progress import Steps
from bpe_studio.project import Project
from bpe_studio.source import has_shares
from bpe_studio.tokenizer import Tokenizer

_EXPLANATION = (
    "Pruning removes the tokens that the chosen text needs least, so other kinds of text may "
    "grow far more. It makes a new model, in which the IDs have moved."
)
_CHOOSE = "Type a smaller size, or click the curve."
_PLOTTED_COST = 1.0
"""Past twice the tokens, the curve would only flatten the sizes that are worth choosing from."""


def _ordering_steps(tokenizer: Tokenizer, project: Project, specials: bool) -> Steps[Pruning]:
    return pruning_steps(tokenizer, open_needs(project), specials=specials, threads=project.threads)


def _texts_to_prune_for(state: State) -> dict[str, Project]:
    """By title, the default first. The held-out text is left for judging the result."""
    draft, added, choices = state.draft.value, state.extra_sources.value, {}
    if added:
        title = f"The {counted(len(added), 'text')} added on this page"
        choices[title] = Project([replace(one.reading, name=one.name) for one in added])
    if draft.sources:
        amount = "share" if has_shares(draft.sources) else "weight"
        own = {f"The project's {counted(len(draft.sources), 'source')}, by {amount}": draft}
        is_trained_here = state.current is not None and state.current.training is not None
        return own | choices if is_trained_here else choices | own
    return choices


class PruneDialog(QDialog):
    def __init__(self, parent: QWidget, state: State, entry: OpenModel) -> None:
        super().__init__(parent)
        self.setWindowTitle("Prune")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._state, self._entry, self._texts = state, entry, _texts_to_prune_for(state)
        self._pruning: Pruning | None = None
        self._notice, self._bar = Notice("Prune message"), ProgressBar("Prune progress")
        self._job = Job(self, failed=self._fail, delay=0.05)
        self._text = Combo("Text to prune for")
        self._text.addItems(list(self._texts))
        title = "How much longer the text gets, in %, by vocabulary size"
        self._plot = Plot(state, "Pruning cost plot", title)
        self._size = number_box("Pruned size", len(entry.shown), step=128)
        self._size.setKeyboardTracking(False)
        self._cost = named(label(wrap=True), "Pruning cost")
        self._prune = named(button("Prune", self._start, "primary"), "Prune to this size")
        self._lay_out()
        self._text.currentIndexChanged.connect(self._count)
        self._size.valueChanged.connect(self._show_cost)
        self._plot.clicked.connect(lambda size: self._size.setValue(round(size)))
        self._job.busy_changed.connect(self._enable)
        self.finished.connect(self._job.cancel)
        self._count()

    def _lay_out(self) -> None:
        parts = (
            label(_EXPLANATION, "muted", wrap=True),
            column(row(label("Keep what is needed by"), (self._text, 1)), self._bar),
            (self._plot, 1),
            row(label("Vocabulary size"), self._size, (self._cost, 1)),
            self._notice,
            row(None, button("Cancel", self.reject), self._prune),
        )
        self.setLayout(column(*parts, spacing=12, margin=20))
        self.resize(680, 520)
        self._prune.setDefault(True)

    def _count(self) -> None:
        self._pruning, project = None, self._texts[self._text.currentText()]
        self._notice.dismiss()
        self._cost.clear()
        self._plot.clear("Counting how often each token is used…")
        steps = partial(_ordering_steps, self._entry.shown, project, self._state.match_specials)
        self._job.run_steps(steps, self._bar.show_report, self._offer)

    def _fail(self, message: str) -> None:
        self._plot.clear("")
        self._notice.show_error(message)

    def _enable(self) -> None:
        for widget in (self._size, self._prune):
            widget.setEnabled(self._pruning is not None and not self._job.busy)

    def _offer(self, pruning: Pruning | None) -> None:
        assert pruning is not None  # Nothing stops the counting without cancelling it.
        self._bar.setValue(self._bar.maximum())
        self._pruning, whole = pruning, len(pruning.tokenizer)
        costs = pruning.lengths / pruning.lengths[0] - 1
        costs = costs[costs <= _PLOTTED_COST]
        self._plot.set_lines([Line(np.arange(whole - len(costs), whole) + 1, 100 * costs[::-1])])
        self._size.setRange(pruning.minimum_size, whole)
        self._size.setValue(pruning.free_size)
        self._show_cost()
        self._enable()
        self._size.setFocus()
        self._size.selectAll()

    def _show_cost(self) -> None:
        if (pruning := self._pruning) is not None:
            size = self._size.value()
            cost = pruning.cost(size)
            effect = f"takes about {cost:.2%} more" if cost else "takes no more"
            removed = counted(len(pruning.tokenizer) - size, "token")
            outcome = f"Removes {removed}. The text {effect} tokens."
            self._cost.setText(_CHOOSE if size == len(pruning.tokenizer) else outcome)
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
