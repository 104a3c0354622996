"""The two plots of a model's training."""

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from bpe_studio.display import token_text
from bpe_studio.gui.layouts import column
from bpe_studio.gui.plotting.canvas import Mark
from bpe_studio.gui.plotting.charts import Line
from bpe_studio.gui.plotting.plot import Plot
from bpe_studio.gui.state import State
from bpe_studio.gui.wording import shortened
from bpe_studio.model import RESULT, Model

_LAG_MILLISECONDS = 45
_NO_MODEL = "Drawn as you train."
_NO_HISTORY = "This model came without its training history."


class TrainingPlots(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._model: Model | None = None
        self._bytes_per_token = np.empty(0)
        self._counts = Plot(state, "Merge count plot", "Count of each merge", log=True)
        self._compression = Plot(state, "Compression plot", "Bytes per token")
        self.setLayout(column(self._counts, self._compression, spacing=4))
        self._counts.hovered.connect(self._name_merge)
        self._compression.hovered.connect(self._read_compression)
        for plot in (self._counts, self._compression):
            plot.clicked.connect(self._select)
        # A moment after the other panels, so that one repaint does not have to do them all.
        self._timer = QTimer(self, singleShot=True, interval=_LAG_MILLISECONDS)
        self._timer.timeout.connect(self._draw)
        state.tokenizer_changed.connect(self._refresh)
        self._draw()

    def _wanted(self) -> Model | None:
        full = self._state.full_tokenizer
        return None if full is None else full.model

    def _refresh(self) -> None:
        if self._wanted() is self._model:
            self._show_size()
        elif not self._timer.isActive():
            self._timer.start()

    def _show_size(self) -> None:
        self._name_merge(None)
        self._read_compression(None)

    def _draw(self) -> None:
        self._model = self._wanted()
        history = self._model.history if self._model else None
        self._bytes_per_token = history.bytes_per_token() if history else np.empty(0)
        self._show_size()
        if history is None or not history.counts.any():
            hint = "No merges yet." if history else _NO_HISTORY if self._model else _NO_MODEL
            self._counts.clear(hint)
            self._compression.clear(hint)
            return
        known, total = np.flatnonzero(history.counts), len(history.counts)
        self._counts.set_lines([Line(known + 1, history.counts[known])])
        steps = np.arange(total - len(history.saved), total) + 1
        self._compression.set_lines([Line(steps, self._bytes_per_token, color=2)])
        first = history.first_phrase
        for plot, height in ((self._counts, 0.75), (self._compression, 0.2)):
            plot.set_mark(None if first is None else Mark(first + 1, "phrases start", height))

    def _step(self, x: float | None) -> int:
        """The number of the merge at x, or with None of the last one at the size shown."""
        shown, history = self._state.tokenizer, self._model.history if self._model else None
        if shown is None or history is None or self._timer.isActive():
            return 0
        if x is None:
            return len(shown.model.history.counts) if shown.model.history else 0
        return min(max(round(x), 1), len(history.counts))

    def _place_cursor(self, plot: Plot, x: float | None) -> int:
        step = self._step(x)
        whole = self._state.tokenizer is self._state.full_tokenizer
        plot.set_cursor(None if x is None and whole else step)
        plot.readout.clear()
        return step

    def _name_merge(self, x: float | None) -> None:
        step, model = self._place_cursor(self._counts, x), self._model
        if x is not None and step and model and model.history:
            ids = model.merges[step - 1 : step, :RESULT].ravel()
            parts = (token_text(model, int(id_)) for id_ in ids)
            name = " + ".join(parts) or token_text(model, int(model.steps[step - 1]))
            count = model.history.counts[step - 1]
            self._counts.readout.setText(f"#{step:,}   {shortened(name, 24)}   {count:,}×")

    def _read_compression(self, x: float | None) -> None:
        step, model = self._place_cursor(self._compression, x), self._model
        if model and model.history:
            place = step - 1 - (len(model.history.counts) - len(model.history.saved))
            if place >= 0:
                value = self._bytes_per_token[place]
                self._compression.readout.setText(f"{value:.2f} at merge {step:,}")

    def _select(self, x: float) -> None:
        if self._model is not None and (step := self._step(x)):
            self._state.select_token(int(self._model.steps[step - 1]))
