"""Beside the scorecard: the chosen cell's text as its model cuts it, and every model's curve."""

from functools import partial

import numpy as np
from PySide6.QtWidgets import QWidget

from bpe_studio.analysis.curves import series_on
from bpe_studio.analysis.metrics import Evaluation
from bpe_studio.analysis.scorecard import Entrant, Place, Scorecard
from bpe_studio.gui.inspector.spans import Spans
from bpe_studio.gui.inspector.token_text import TokenText
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.layouts import column, with_any_height
from bpe_studio.gui.messages import Hint, Notice
from bpe_studio.gui.plotting.charts import Line
from bpe_studio.gui.plotting.plot import Plot
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import label, named
from bpe_studio.gui.wording import counted, wrappable
from bpe_studio.measures import OF_ONE_ROW
from bpe_studio.model import Model
from bpe_studio.sizes import byte_size


def _cut(model: Entrant, text: str, specials: bool) -> tuple[str, Spans, Model]:
    return text, Spans(*model.tokenizer.annotate(text, specials=specials)), model.tokenizer.model


def _figures(row: Evaluation) -> str:
    ratios = (OF_ONE_ROW[field] for field in ("bytes_per_token", "tokens_per_word"))
    shown = ", ".join(f"{one.shown(one.of(row))} {one.title.lower()}" for one in ratios)
    return f"{byte_size(row.bytes)} in {counted(row.tokens, 'token')}\n{shown}"


class CellDetails(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._wanted: tuple[Entrant, str, bool] | None = None
        self._drawn: object = None
        self._title = named(label(wrap=True), "Chosen cell")
        self._figures = named(label(role="muted", wrap=True), "Figures of the cell")
        for each in (self._title, self._figures):
            each.setMinimumWidth(1)
        self._warning = Notice("Warning about the cell")
        self._text = named(TokenText(), "Text of the cell")
        self._text.setReadOnly(True)
        self._hint = Hint(self._text)
        title, hint = "Bytes per token by size", "Shows what a smaller vocabulary would cost."
        self._plot = Plot(state, "Compression by size plot", title, hint, log=True)
        self._job = Job(self, failed=self._warning.show_error)
        heading = column(self._title, self._figures, spacing=0)
        panes = ((with_any_height(pane), 1) for pane in (self._text, self._plot))
        self.setLayout(column(heading, self._warning, *panes, spacing=6))
        self._plot.hovered.connect(self._read_out)
        self._plot.clicked.connect(lambda size: state.set_size(round(size)))
        state.zoom_changed.connect(self._zoom)
        self._zoom()

    def show_cell(self, card: Scorecard, place: Place) -> None:
        number, index = place
        text, row = card.texts[number], card.results.get(place)
        name = f"\u2068{text.title}\u2069"  # Isolated, or an Arabic name would turn the line.
        self._title.setText(wrappable(f"\u200e{name}, cut by {card.titles[index]}"))
        is_fresh = row is not None and place not in card.stale
        self._figures.setText(_figures(row) if row and is_fresh else "Not yet measured\n")
        self._warning.show_error(card.warning(place) if is_fresh else "")
        sample = card.samples.get(number)
        self._hint.setText(
            "Evaluate to see this text." if sample is None else "" if sample else "It has no text."
        )
        wanted = card.models[index], sample or "", card.specials
        if wanted != self._wanted:
            self._wanted = wanted
            self._job.run_next(partial(_cut, *wanted), self._show_cuts)
        series = series_on(card, number)
        if (drawn := [one[:4] for one in series]) != self._drawn:
            self._drawn = drawn
            self._plot.set_lines([Line(x.sizes, x.values, x.color, x.name) for x in series])
        self._plot.set_cursor(card.models[index].size if series else None)

    def _show_cuts(self, cuts: tuple[str, Spans, Model]) -> None:
        text, spans, model = cuts
        if text != self._text.text:
            self._text.set_text(text)
            self._text.select(0, 0)  # Another text is read from its start.
        self._text.set_tokens(spans, model)

    def _zoom(self) -> None:
        self._text.set_scale(1.1 * self._state.zoom)

    def _read_out(self, size: float | None) -> None:
        if size is None:
            self._plot.readout.clear()
            return
        values = [
            np.interp(size, np.asarray(line.x), np.asarray(line.y), np.nan, np.nan)
            for line in self._plot.lines
        ]
        shown = "  ".join("–" if np.isnan(value) else f"{value:.2f}" for value in values)
        self._plot.readout.setText(f"{size:,.0f}:  {shown}")
