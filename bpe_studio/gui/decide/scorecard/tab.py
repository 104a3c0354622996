"""The Scorecard tab: the open models on held-out and parallel texts."""

from collections.abc import Generator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from bpe_studio.analysis.evaluation import EvaluationReport, write_evaluation_csv
from bpe_studio.analysis.report import write_report
from bpe_studio.analysis.scorecard import Entrant, Scorecard
from bpe_studio.analysis.scoring import Ledger
from bpe_studio.analysis.texts import Text
from bpe_studio.errors import BpeError
from bpe_studio.gui import dialogs
from bpe_studio.gui.decide.corpus_tab import CorpusTab
from bpe_studio.gui.decide.model_picker import ModelPicker
from bpe_studio.gui.decide.scorecard.cell_details import CellDetails
from bpe_studio.gui.decide.scorecard.scores import FLAG
from bpe_studio.gui.decide.scorecard.sizes import ExtraSizes, SizesDialog
from bpe_studio.gui.decide.scorecard.view import ScorecardView
from bpe_studio.gui.jobs import Job, stop_check
from bpe_studio.gui.layouts import Splitter, column, holder
from bpe_studio.gui.messages import Hint, Notice
from bpe_studio.gui.open_model import OpenModel
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import Combo, button, icon_button, label, named
from bpe_studio.gui.wording import counted, skipped_summary
from bpe_studio.measures import MEASURES, RELATIVE

_Column = tuple[OpenModel, int | None]
"""A model at a size that was typed, or else at the slider's."""

_FILLING_MILLISECONDS = 250
_SEEN = "Trained before this text was held out, so the figures flatter it: {}. Train again."


def _entrant(model: OpenModel, size: int | None) -> Entrant:
    size, training = len(model.shown) if size is None else size, model.training
    if training is None:
        return Entrant(model.name, model.full, size)
    return Entrant(model.name, model.full, size, training.summary, training.project)


def _measure(ledger: Ledger, card: Scorecard) -> Generator[EvaluationReport, None, Scorecard]:
    return ledger.steps(card, curves=True, cancelled=stop_check())


def _look_for_changes(ledger: Ledger, texts: Sequence[Text]) -> None:
    for text in texts:
        with suppress(BpeError):  # Evaluate will tell.
            ledger.look_at(text, stop_check())


def _fill(box: Combo, items: Sequence[str], chosen: int) -> None:
    with QSignalBlocker(box):
        if [box.itemText(index) for index in range(box.count())] != list(items):
            box.clear()
            box.addItems(items)
        box.setCurrentIndex(chosen)
    # It takes the spare room of its row, but no more than its longest entry needs.
    box.setMaximumWidth(max(box.full_width() + 2, box.minimumSizeHint().width()))


def _place_of(item: object, items: Sequence[object]) -> int:
    return items.index(item) if item in items else 0


def _has_nothing_to_compare(card: Scorecard) -> bool:
    return len(card.models) == 1 and not card.languages


def _flattery_note(card: Scorecard) -> str:
    held_out = [text for text in card.texts if text.hold_out]
    names = (model.name for model in card.models if any(map(model.has_seen, held_out)))
    listed = ", ".join(dict.fromkeys(names))
    return _SEEN.format(listed) if listed else ""


class ScorecardTab(CorpusTab):
    def __init__(self, state: State) -> None:
        super().__init__(state, "Evaluation", "Evaluate", self._run)
        self._ledger = Ledger()
        self._card = Scorecard((), (), {})
        self._columns: list[_Column] = []
        self._sizes = ExtraSizes(self, state)
        self._is_metric_chosen = False
        self._flattered = Notice("Held-out message")
        self._ending = ""
        """What there is to say about the last run."""
        self._filling = QTimer(self, singleShot=True, interval=_FILLING_MILLISECONDS)
        self._filling.timeout.connect(self.invalidate)
        self._watching = Job(self, failed=self._notice.show_error, needs_engine=False)
        self._exporting = dialogs.FileExport(self, state)
        self._models = ModelPicker(state, "Models to evaluate")
        self._more = button("Sizes…", self._ask_sizes)
        self._metric = Combo("Metric", "What the cells show.", characters=14)
        self._metric.addItems([measure.title for measure in MEASURES.values()])
        self._against = Combo("Against", "The model that counts as 1.00×.")
        self._language = Combo("Language", "The parallel text that counts as 1.00×.")
        self._labels = {
            self._against: label("against", "muted"),
            self._language: label("and", "muted"),
        }
        self._report = button("Report…", self._ask_report)
        self._export = icon_button("save", "Export the evaluation as CSV", self._ask_export)
        self._view, self._details = ScorecardView(), CellDetails(state)
        self._hint = Hint(self._view)
        views: list[QWidget | tuple[QWidget, int]] = [self._metric]
        for box, text in self._labels.items():
            views += [text, (box, 100)]
        table = holder(column(self._flattered, self._view, self._status, spacing=2))
        self._lay_out(
            [self._models, self._more, self._sources],
            [None, *views, self._report, self._export],
            Splitter("scorecard", (table, 72), (self._details, 28)),
        )

        for box in (self._metric, self._against, self._language):
            box.currentIndexChanged.connect(self._show_table)
        self._metric.activated.connect(self._keep_metric)
        self._view.horizontalHeader().sectionClicked.connect(self._against.setCurrentIndex)
        self._view.selectionModel().currentChanged.connect(self._show_cell)
        for changed in (self._models.changed, state.tokenizer_changed, state.text_changed):
            changed.connect(self.invalidate)

    @property
    def texts(self) -> list[Text]:
        return self.all_texts

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self._card.results and not self._job.busy:
            work = partial(_look_for_changes, self._ledger, self._card.texts)
            self._watching.run(work, lambda _: self.invalidate())

    def refresh(self) -> None:
        super().refresh()
        columns: list[_Column] = [
            (model, size)
            for model in self._models.chosen
            for size in (None, *self._sizes.of(model))
            if size != len(model.shown)
        ]
        # An entrant keeps its truncated tokenizer, so an equal one is used again.
        known = {model: model for model in self._card.models}
        models = [known.get(new, new) for new in (_entrant(*each) for each in columns)]
        card = self._ledger.card(models, self.texts, self._state.match_specials, self._card)
        if card != self._card:
            self._take_card(card, columns)
        self._show_readiness()

    def _take_card(self, card: Scorecard, columns: list[_Column]) -> None:
        """The chosen model and language stay chosen, if they are still there."""
        baseline = self._columns[self._against.currentIndex()] if self._columns else None
        self._card, self._columns = card, columns
        _fill(self._against, card.titles, _place_of(baseline, columns))
        _fill(
            self._language, card.languages, _place_of(self._language.currentText(), card.languages)
        )
        if not self._is_metric_chosen:
            metric = "bytes_per_token" if _has_nothing_to_compare(card) else RELATIVE
            with QSignalBlocker(self._metric):
                self._metric.setCurrentText(MEASURES[metric].title)
        self._flattered.show_note(_flattery_note(card))
        self._show_table()

    def _keep_metric(self) -> None:
        self._is_metric_chosen = True

    @property
    def _metric_name(self) -> str:
        return list(MEASURES)[self._metric.currentIndex()]

    def _choices(self) -> dict[str, Any]:
        return {
            "metric": self._metric_name,
            "against": self._against.currentText() or None,
            "language": self._language.currentText() or None,
        }

    def _show_table(self) -> None:
        self._view.show_table(self._card, self._card.table(**self._choices()))
        self._show_cell()
        self._show_readiness()

    def _show_cell(self) -> None:
        if (place := self._view.place) is not None:
            self._details.show_cell(self._card, place)

    def _show_readiness(self) -> None:
        card, is_filled = self._card, bool(self._card.models and self._card.texts)
        metric = self._metric_name
        self._start.setEnabled(is_filled)
        self._more.setEnabled(self._state.current in self._models.chosen)
        self._report.setEnabled(card.is_complete and not self._job.busy)
        self._export.setEnabled(bool(card.rows))
        self._details.setVisible(is_filled)
        self._metric.setVisible(is_filled)
        wanted = {
            self._against: MEASURES[metric].is_relative,
            self._language: metric == RELATIVE and bool(card.languages),
        }
        for box, text in self._labels.items():
            for widget in (box, text):
                widget.setVisible(is_filled and wanted[box])
        if not card.models:
            self._hint.setText("Train or open a model, then measure it on text it has not seen.")
        elif not card.texts:
            self._hint.setText(
                "Add or drop text that the models have not seen,\n"
                "or set Hold out on the Corpus page and train again."
            )
        else:
            self._hint.clear()
        self._status.setText(self._advice() if is_filled else "")

    def _advice(self) -> str:
        card = self._card
        missing = len(card.models) * len(card.texts) - len(card.rows)
        if self._job.busy:
            return "Evaluating…" if missing else "Measuring smaller sizes, for the curves…"
        if card.stale:
            return "Figures in italics are stale: a size or a text has changed. Click Evaluate."
        if missing:
            return f"{self._ending} Click Evaluate to measure {counted(missing, 'cell')}.".lstrip()
        if _has_nothing_to_compare(card):
            return f"Add sizes or open another model, to compare it with. {self._ending}"
        is_flagged = any(map(card.warning, card.results))
        flags = f" {FLAG} marks a figure that flatters its model." if is_flagged else ""
        return f"Blue is best and orange worst.{flags} Click a cell to see its text. {self._ending}"

    def _run(self) -> None:
        self._watching.cancel()
        self._ending = ""
        self._notice.dismiss()
        self._job.follow(partial(_measure, self._ledger, self._card), self._follow, self._finish)

    def _follow(self, report: EvaluationReport) -> None:
        self._bar.show_report(report)
        # Painting holds up the measuring, so the table is filled in only a few times a second.
        if not self._filling.isActive():
            self._filling.start()

    def _finish(self, report: EvaluationReport | None) -> None:
        self._ending = skipped_summary(report.skipped) if report and report.finished else "Stopped."
        self.invalidate()

    def _ask_sizes(self) -> None:
        model = self._state.current
        assert model is not None
        dialog = SizesDialog(self, model, self._sizes.of(model))
        if dialog.is_accepted():
            self._sizes.set(model, dialog.sizes)
            self.invalidate()

    def _ask_report(self) -> None:
        box = named(QCheckBox("Quote a line of each text, coloured by token"), "Quote samples")
        text = (
            "One web page with this table, the curves and how each model was trained. "
            "It names the texts but no paths, and quotes nothing unless you tick the box."
        )
        if dialogs.Question(self, "Report", text, "Save…", box).is_accepted():
            write = partial(write_report, self._card, samples=box.isChecked(), **self._choices())
            self._exporting.ask("Save the report", "report.html", write)

    def _ask_export(self) -> None:
        write = partial(write_evaluation_csv, self._card.rows)
        self._exporting.ask("Export the evaluation", "evaluation.csv", write)
