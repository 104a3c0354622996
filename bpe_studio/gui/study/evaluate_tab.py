"""The Evaluate tab: the open models on held-out text."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import Qt

from bpe_studio.analysis.evaluation import EvaluationReport, evaluation_steps, write_evaluation_csv
from bpe_studio.analysis.metrics import Curve, Evaluation
from bpe_studio.gui import dialogs
from bpe_studio.gui.plot import Line, Plot
from bpe_studio.gui.state import OpenModel, State
from bpe_studio.gui.study.held_out import (
    CorpusTab,
    Text,
    open_texts,
)
from bpe_studio.gui.study.parts import ModelPicker, side_by_side
from bpe_studio.gui.tables import Cell, Column, Rows, rows_view, shortened
from bpe_studio.gui.widgets import Hint, Notice, column, holder, icon_button, tooltip
from bpe_studio.gui.wording import counted, skipped_summary
from bpe_studio.tokenizer import Tokenizer

_AS_NEEDED, _NEVER = Qt.ScrollBarPolicy.ScrollBarAsNeeded, Qt.ScrollBarPolicy.ScrollBarAlwaysOff
_WIDEST_TITLE = 240
_SEEN = "Trained before this text was held out, so the figures flatter it: {}. Train again."
_OUTDATED = "These figures are from before a size, a model or a source changed. Evaluate again."


class _Metric(NamedTuple):
    field: str
    title: str
    width: int
    style: str
    meaning: str


_METRICS = (
    _Metric("model", "Model", 110, "", "At the size that the slider showed."),
    _Metric("source", "Source", 130, "", "A file or folder."),
    _Metric("bytes_per_token", "Bytes/\ntoken", 58, ".2f", "UTF-8 bytes. Higher is cheaper."),
    _Metric("tokens", "Tokens", 92, ",", "The length of the encoded source."),
    _Metric("characters_per_token", "Chars/\ntoken", 58, ".2f", "Code points. Higher is cheaper."),
    _Metric("tokens_per_word", "Tokens/\nword", 62, ".2f", "Words lie between whitespace."),
    _Metric("vocabulary_used", "Vocab.\nused", 60, ".1%", "The share of tokens that occur."),
    _Metric("renyi_efficiency", "Rényi\neffic.", 56, ".3f", "How evenly tokens are used, 0 to 1."),
    _Metric("cut_characters", "Cut\ncharacters", 80, ",", "Characters spread over several tokens."),
    _Metric("unknown_tokens", "Unknown\ncharacters", 88, ",", "Those encoded as <unk>."),
    _Metric("dropped_bytes", "Dropped\nbytes", 84, ",", "Text that no token stands for."),
    _Metric("vocab_size", "Vocab.\nsize", 70, ",", "All tokens, special ones too."),
    _Metric("bytes", "Bytes", 110, ",", "The length of the source's text in UTF-8."),
)


class _MetricRows(Rows):
    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(_METRICS[section].meaning)
        return super().headerData(section, orientation, role)


def _evaluate(
    models: Sequence[tuple[str, Tokenizer]], texts: Sequence[Text], specials: bool
) -> Generator[EvaluationReport, None, EvaluationReport]:
    return evaluation_steps(models, open_texts(texts), specials=specials, curves=True)


def _title(model: OpenModel) -> str:
    return model.name if model.shown is model.full else f"{model.name} at {len(model.shown):,}"


def _has_seen(model: OpenModel, texts: Sequence[Text]) -> bool:
    """Whether the model is known to have been trained on text that now counts as held out."""
    if model.training is None:
        return False
    project = model.training.project
    trained_on = {(one.path, one.text) for one in project.sources}
    return any(
        (source.path, source.text) in trained_on and project.hold_out != hold_out
        for _, source, hold_out in texts
        if hold_out
    )


def _base_size(tokenizer: Tokenizer) -> int:
    """The size of the model that this one extends, or else its own."""
    history = tokenizer.model.history
    extends = history is not None and len(history.counts) > len(history.saved)
    return len(tokenizer) - (len(history.saved) if history and extends else 0)


def _line_from(start: float, curve: Curve, name: str) -> Line:
    sizes = np.unique(np.maximum(curve.sizes, start))
    return Line(sizes, np.interp(sizes, curve.sizes, curve.bytes_per_token), name)


class EvaluateTab(CorpusTab):
    def __init__(self, state: State) -> None:
        super().__init__(state, "Evaluation", "Evaluate", self._run)
        self._results: tuple[Evaluation, ...] = ()
        self._listed: list[Evaluation] = []
        self._titles: dict[str, str] = {}
        self._base_sizes: dict[str, int] = {}
        self._models = ModelPicker(state, "Models to evaluate")
        columns = [Column(one.title, one.width, numeric=bool(one.style)) for one in _METRICS]
        self._rows = _MetricRows(self, columns)
        self._table = rows_view("Evaluation", self._rows)
        self._hint = Hint(self._table)
        self._plot = Plot(
            state,
            "Compression by size plot",
            "Bytes per token by size",
            "Shows what a smaller vocabulary would cost.",
        )
        self._export = icon_button("save", "Export the evaluation as CSV", self._ask_export)
        self._exporting = dialogs.FileExport(self, state)
        self._outdated = Notice("Outdated figures")
        self._measured: tuple[list[Tokenizer], list[Text]] = [], []
        figures = holder(column(self._outdated, self._table))
        body = side_by_side("evaluation", (figures, 66), (self._plot, 34))
        self._lay_out([self._models, self._sources], self._export, body)

        header = self._table.horizontalHeader()
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.sortIndicatorChanged.connect(self._list)
        self._table.selectionModel().currentRowChanged.connect(self._draw)
        self._plot.hovered.connect(self._read_out)
        self._plot.clicked.connect(self._choose_size)
        self._models.changed.connect(self.invalidate)
        state.tokenizer_changed.connect(self.invalidate)

    def refresh(self) -> None:
        super().refresh()
        models, sources = self._models.chosen, self.texts
        self._start.setEnabled(bool(models and sources))
        self._export.setEnabled(bool(self._results))
        self._outdated.dismiss()
        if self._results and self._measured != ([model.shown for model in models], sources):
            self._outdated.show_note(_OUTDATED)
        for pane in (self._table.horizontalHeader(), self._plot):
            pane.setVisible(bool(self._results) or self._job.busy)
        self._table.setHorizontalScrollBarPolicy(_AS_NEEDED if self._results else _NEVER)
        if self._results or self._job.busy:
            self._hint.clear()
        elif not models:
            self._hint.setText("Train or open a model, then measure it on text it has not seen.")
        elif not sources:
            self._hint.setText(
                "Add or drop text that the models have not seen,\n"
                "or set Hold out on the Corpus page and train again."
            )
        else:
            self._hint.setText("Click Evaluate to measure each model on each source.")
        current = self._state.current
        self._plot.set_cursor(len(current.shown) if current and self._plots_current() else None)

    def _run(self) -> None:
        models = [(model.name, model.shown) for model in self._models.chosen]
        self._titles = {model.name: _title(model) for model in self._models.chosen}
        sources = self.texts
        self._measured = [tokenizer for _, tokenizer in models], sources
        self._base_sizes = {name: _base_size(tokenizer) for name, tokenizer in models}
        seen = [model.name for model in self._models.chosen if _has_seen(model, sources)]
        self._notice.show_note(_SEEN.format(", ".join(seen)) if seen else "")
        self._status.setText("Evaluating…")
        self._show(())
        work = partial(_evaluate, models, sources, self._state.match_specials)
        self._job.follow(work, self._follow, partial(self._finish, len(models) * len(sources)))

    def _follow(self, report: EvaluationReport) -> None:
        self._show_progress(report)
        self._show(report.rows)

    def _finish(self, expected: int, report: EvaluationReport | None) -> None:
        self._show(report.rows if report else ())
        if report is None or not report.finished:
            self._status.setText(
                f"Stopped after {len(self._results)} of {counted(expected, 'row')}."
            )
        else:
            self._status.setText(f"Click the plot to try a size. {skipped_summary(report.skipped)}")

    def _show(self, rows: tuple[Evaluation, ...]) -> None:
        names = cycle(text.name for text in self._measured[1])  # Each model has a row for each.
        rows = tuple(replace(row, source=name) for row, name in zip(rows, names, strict=False))
        if rows != self._results:
            self._results = rows
            self._list()

    def _list(self) -> None:
        header = self._table.horizontalHeader()
        self._listed = list(self._results)
        if 0 <= header.sortIndicatorSection() < len(_METRICS):
            field = _METRICS[header.sortIndicatorSection()].field
            descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
            self._listed.sort(key=lambda one: getattr(one, field) or 0, reverse=descending)
        self._rows.set_list([self._cells(one) for one in self._listed])
        widths = map(self.fontMetrics().horizontalAdvance, self._titles.values())
        self._table.setColumnWidth(0, min(max([*widths, 70]) + 20, _WIDEST_TITLE))
        self._draw()

    def _cells(self, result: Evaluation) -> list[Cell]:
        names = {"model": self._titles[result.model]}
        values = result.as_dict() | names
        shown = ((values[metric.field], metric.style) for metric in _METRICS)
        return ["–" if value is None else format(value, style) for value, style in shown]

    def _plotted(self) -> list[Evaluation]:
        """One model on all sources, or else all models on the selected row's source."""
        results = [one for one in self._results if one.curve is not None]
        if len({one.model for one in self._results}) < 2:
            return results
        source = self._listed[max(self._table.currentIndex().row(), 0)].source
        # The smaller model is drawn last, since one that extends it starts with the same curve.
        results.sort(key=lambda one: -one.vocab_size)
        return [one for one in results if one.source == source]

    def _first_size(self, plotted: list[Evaluation]) -> float:
        """Where the plot starts. An extension's new tokens would otherwise fill only a sliver."""
        sizes = [self._base_sizes[one.model] for one in plotted]
        least, most = min(sizes, default=0), max((one.vocab_size for one in plotted), default=0)
        is_extension = any(self._base_sizes[one.model] < one.vocab_size for one in plotted)
        return least - (most - least) / 4 if is_extension else 0

    def _plots_current(self) -> bool:
        current = self._state.current
        return current is not None and any(one.model == current.name for one in self._plotted())

    def _draw(self) -> None:
        by_model = len({one.model for one in self._results}) > 1
        plotted = self._plotted()
        start = self._first_size(plotted)
        self._plot.set_lines(
            [
                _line_from(start, one.curve, shortened(name, 24))
                for one in plotted
                if one.curve and (name := one.model if by_model else one.source)
            ]
        )
        self._read_out(None)
        self.invalidate()

    def _read_out(self, size: float | None) -> None:
        if size is None:
            sources = {one.source for one in self._plotted()}
            self._plot.readout.setText(f"on {sources.pop()}" if len(sources) == 1 else "")
            return
        values = [
            np.interp(size, np.asarray(line.x), np.asarray(line.y), np.nan, np.nan)
            for line in self._plot.lines
        ]
        shown = "  ".join("–" if np.isnan(value) else f"{value:.2f}" for value in values)
        self._plot.readout.setText(f"{size:,.0f}:  {shown}")

    def _choose_size(self, size: float) -> None:
        current = self._state.current
        if current is not None and self._state.snapshot is None and self._plots_current():
            least, most = current.full.model.minimum_size, len(current.full)
            self._state.set_size(min(max(round(size), least), most))

    def _ask_export(self) -> None:
        write = partial(write_evaluation_csv, tuple(self._listed))
        self._exporting.ask("Export the evaluation", "evaluation.csv", write)
